"""The length of a learning step: the normaliser, its reciprocal, and the error times that."""

from amaranth.hdl import Cat, Const, Mux, Signal, Value, signed

from wavelut.model.reloadable.arithmetic import (
    ERROR_BITS,
    FACTOR_BITS,
    LEAK_TERMS,
    MANTISSA_BITS,
    NORMALISER_LIMIT,
    PULLS,
    RECIPROCAL_POINT,
    RECIPROCALS,
    SQUARE_POINT,
    STEP_POINT,
    pulls,
)
from wavelut.model.reloadable.design import Design, Rule

from .pipeline import SlotPipeline, Timed, magnitude, narrowed, saturated


def divisor(
    pipeline: SlotPipeline, rule: Rule, square: Timed, most_square: int, is_sample: Timed
) -> Timed:
    """The normaliser, or more if the steps that are under way could together overshoot."""
    stage, m = square.stage, pipeline.m
    # Unless beta is near 1, the normaliser settles below its limit.
    settles_at = (most_square + LEAK_TERMS) / max(1 - rule.beta, 1e-9)
    normaliser = Signal(range(min(int(settles_at), NORMALISER_LIMIT) + 1), name="normaliser")
    kept = normaliser
    for sign, shift in rule.leak:
        part = normaliser.shift_right(shift)
        kept = kept - part if sign > 0 else kept + part
    grown = kept[: len(normaliser)] + square.value
    if settles_at > NORMALISER_LIMIT:
        grown = Mux(grown[len(normaliser) :].any(), NORMALISER_LIMIT, grown)
    with m.If(pipeline.pulse(stage) & pipeline.at(is_sample, stage)):
        m.d.sync += normaliser.eq(grown)
    least = square.map(lambda square: square.shift_left(rule.caution_shift))
    present = Timed(normaliser, stage + 1)
    return pipeline.step("divisor", lambda a, b: Mux(a > b, a, b), present, least)


def reciprocal(pipeline: SlotPipeline, divisor: Timed) -> tuple[Timed, Timed]:
    """1 / `divisor` as a mantissa and a right shift. The mantissa's leading 1 is left out."""

    def leading_one(divisor: Value) -> Value:
        exponent: Value = Const(0)
        for position, bit in enumerate(divisor[SQUARE_POINT + 1 :], 1):
            exponent = Mux(bit, position, exponent)
        return exponent

    def below_it(divisor: Value, exponent: Value) -> Value:
        return (divisor[SQUARE_POINT - MANTISSA_BITS :] >> exponent)[:MANTISSA_BITS]

    exponent = pipeline.step("exponent", leading_one, divisor)
    mantissa = pipeline.step("mantissa", below_it, divisor, exponent)
    lower = (RECIPROCALS % (1 << RECIPROCAL_POINT - 1)).tolist()
    return pipeline.look_up(lower, mantissa), exponent


def steps_for(
    pipeline: SlotPipeline,
    design: Design,
    truth: Signal,
    total: Timed,
    mantissa: Timed,
    exponent: Timed,
) -> Timed:
    """The step: the error over the divisor. A turning-point rule adds its own in the upper bits.

    A pass of the `pipeline` begins when a `truth` is taken.
    """
    error = pipeline.step("error", lambda y, guess: y - guess, Timed(truth, 0), total)
    error = error.map(lambda error: saturated(error, ERROR_BITS))
    rows = [
        pipeline.gated("row", Timed(error.value.shift_left(by), error.stage), Timed(bit, 0))
        for by, bit in enumerate(Cat(mantissa.value, 1))
    ]
    scaled = pipeline.sum("scaled", rows)
    step = narrowed(scaled.value, ERROR_BITS + RECIPROCAL_POINT)
    step = step.shift_left(STEP_POINT - RECIPROCAL_POINT) >> pipeline.at(exponent, scaled.stage)
    steps = [Timed(saturated(step, FACTOR_BITS), scaled.stage)]
    if design.rule and design.rule.turning:
        steps.append(_pull(pipeline, design, truth, total))
    # A true value at either end of its port has saturated, and teaches nothing.
    port = design.outputs[0]
    known = Timed((truth != port.low) & (truth != port.high), 0)
    both = Timed(Cat(pipeline.at(step, scaled.stage) for step in steps), scaled.stage)
    return pipeline.gated("step", both, known)


def _pull(pipeline: SlotPipeline, design: Design, truth: Signal, total: Timed) -> Timed:
    """The turning-point rule's step for the centres."""
    assert design.rule and design.rule.turning
    entries, shift = pulls(*design.rule.turning)
    latest = truth
    for _ in range(design.horizon or 1):
        newer, latest = latest, Signal(truth.shape(), name="latest")
        with pipeline.m.If(pipeline.pulse(0)):
            pipeline.m.d.sync += latest.eq(newer)
    rise = pipeline.step("truth_rise", lambda y: y - latest, Timed(truth, 0))
    lead = pipeline.step("lead", lambda guess: guess - latest, total)
    bits = (PULLS - 1).bit_length()
    index = pipeline.step("lead", lambda lead: magnitude(lead.shift_right(shift), bits), lead)
    size = pipeline.kept("pull", pipeline.look_up(entries.tolist(), index))
    zero = Const(0, signed(FACTOR_BITS))

    def directed(size: Value, rise: Value) -> Value:
        return Mux(rise.any(), Mux(rise[-1], -size, size), zero)

    return pipeline.step("pull", directed, size, rise)
