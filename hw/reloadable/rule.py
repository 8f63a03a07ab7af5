"""The exponentially weighted rule: the normaliser, the step, and what waits for a true value."""

from collections.abc import Sequence

from amaranth.hdl import Cat, Const, Mux, Signal, Value, signed
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.memory import Memory, WritePort

from wavelut.model.reloadable.arithmetic import (
    CELL_BITS,
    ERROR_BITS,
    FACTOR_BITS,
    LEAK_TERMS,
    LEARNED_POINT,
    MANTISSA_BITS,
    NORMALISER_LIMIT,
    PULLS,
    RECIPROCAL_POINT,
    RECIPROCALS,
    SQUARE_POINT,
    SQUARE_SHIFT,
    STEP_POINT,
    VALUE_BITS,
    pulls,
)
from wavelut.model.reloadable.design import Design
from wavelut.model.reloadable.registers import Bank

from .lane import Lane, multiply
from .pipeline import Pipeline, Timed, magnitude, narrowed, saturated

# To read a sensitivity, to multiply it by the step, and to hand that over.
_CHANGE_STAGES = 3


class Teacher:
    """The pass of sample k also applies the step of sample k - 1 - delay.

    Sensitivities wait for that in a ring, and predictions wait for their true values in a queue.
    """

    def __init__(self, pipeline: Pipeline, design: Design, is_sample: Timed) -> None:
        assert design.rule
        self._pipeline, self._design, self._rule = pipeline, design, design.rule
        m, pending = pipeline.m, design.rule.delay + 1
        self._is_sample, self._depth = is_sample, pending * design.fold
        self._rings: dict[Bank, WritePort] = {}
        self._most_square = 1 << SQUARE_POINT
        width = FACTOR_BITS * (1 + bool(self._rule.turning))
        m.submodules.steps = self._steps = SyncFIFO(width=width, depth=pending)
        pointer = Signal(range(max(self._depth, 2)), name="pointer")
        with m.If(pipeline.slots(1).running.value & is_sample.value):
            m.d.sync += pointer.eq(Mux(pointer == self._depth - 1, 0, pointer + 1))
        self._pointer = Timed(pointer, 1)

    def admit(self, accepted: Value, commits: Value, frozen: Value) -> Value:
        """High once the step that the next sample applies is known, so no stall changes a result.

        A step is dropped unless all samples from its own on were `settled`: neither frozen, nor
        parted by a commit. The warm-up counts as frozen.
        """
        pipeline, steps = self._pipeline, self._steps
        m, pending = pipeline.m, self._rule.delay + 1
        counted = max(pending, self._design.warmup)
        samples, settled = Signal(range(counted + 1)), Signal(range(pending + 1))
        with m.If(accepted & (samples != counted)):
            m.d.sync += samples.eq(samples + 1)
        frozen, needs_step = frozen | (samples < self._design.warmup), samples >= pending
        with m.If(accepted & frozen):
            m.d.sync += settled.eq(0)
        with m.Elif(commits):
            m.d.sync += settled.eq(accepted)
        with m.Elif(accepted & (settled != pending)):
            m.d.sync += settled.eq(settled + 1)
        m.d.comb += steps.r_en.eq(accepted & needs_step)
        applies = accepted & ~frozen & ~commits & (settled == pending)
        applied = pipeline.hold("applied", Timed(Mux(applies, steps.r_data, 0), 0))
        self._step = applied.map(lambda both: both[:FACTOR_BITS].as_signed())
        self._centre_step = applied.map(lambda both: both[-FACTOR_BITS:].as_signed())
        return ~needs_step | steps.r_rdy

    @property
    def bias_change(self) -> Timed:
        return self._step.map(lambda step: step.shift_left(LEARNED_POINT - STEP_POINT + 1))

    def change(self, bank: Bank, stage: int) -> Timed | None:
        """Twice what is to be added to a bank's parameters at `stage`, if they are learned."""
        if bank.group not in self._rule.groups:
            return None
        pipeline, m = self._pipeline, self._pipeline.m
        shape = signed(VALUE_BITS if bank.group == "weight" else FACTOR_BITS)
        m.submodules += (ring := Memory(shape=shape, depth=self._depth, init=[]))
        read, self._rings[bank] = ring.read_port(domain="comb"), ring.write_port()
        m.d.comb += read.addr.eq(pipeline.at(self._pointer, stage - _CHANGE_STAGES))
        old = pipeline.kept("old", Timed(read.data, stage - _CHANGE_STAGES))
        step = self._centre_step if bank.group == "centre" else self._step
        shift = self._design.update_shift(bank.group) - 1
        return pipeline.kept("change", multiply(pipeline, "move", step, old, shift))

    def observe(self, lanes: Sequence[Lane], signals: Sequence[Timed]) -> Timed:
        """Remember the sensitivities, and return the sum of their squares."""
        pipeline, squares = self._pipeline, []
        moved = self._has_moved(signals) if len(self._rule.groups) > 1 else None
        for lane, own in zip(lanes, self._design.lanes(0), strict=True):
            for group, sensitivity in lane.sensitivities(self._rule.groups).items():
                sensitivity = self._without_padding(sensitivity, len(own))
                if moved and group != "weight":
                    sensitivity = pipeline.gated("if_moved", sensitivity, moved)
                self._remember(sensitivity, self._rings[Bank(group, own)])
                if group in self._rule.normalised:
                    squares.append(self._square(sensitivity))
        square = pipeline.accumulate("squares", pipeline.sum("squares", squares))
        bits = self._most_square.bit_length()
        return pipeline.step("square", lambda v: (v + (1 << SQUARE_POINT))[:bits], square)

    def finish(
        self, square: Timed, total: Timed, truth: Signal, valid: Value
    ) -> tuple[Value, int, int]:
        """Close the loop. Returns when a `truth` is taken, the cycles from a sample to then, and
        the cycles from then until the step can be applied."""
        pipeline = self._pipeline
        reciprocal, exponent = self._reciprocal(self._divisor(square))

        total = pipeline.hold("total", total)
        stage = max(reciprocal.stage, total.stage)
        sent = [pipeline.at(timed, stage) for timed in (total, reciprocal, exponent)]
        received = [Signal(value.shape(), name="waited") for value in sent]
        waiting = SyncFIFO(width=len(Cat(sent)), depth=self._rule.delay + 1)
        pipeline.m.submodules.waiting = waiting
        pipeline.m.d.comb += [
            waiting.w_data.eq(Cat(sent)),
            waiting.w_en.eq(pipeline.pulse(stage) & pipeline.at(self._is_sample, stage)),
            waiting.r_en.eq(valid),
            Cat(received).eq(waiting.r_data),
        ]
        cycles = self._make_step(valid & waiting.r_rdy, truth, *(Timed(v, 0) for v in received))
        return waiting.r_rdy, stage + 1, cycles

    def _has_moved(self, signals: Sequence[Timed]) -> Timed:
        pipeline, stage = self._pipeline, signals[0].stage
        cells = [signal.value[CELL_BITS:] for signal in signals]
        earlier = [Signal(len(cell), name="cell") for cell in cells]
        gaps = [now - then for now, then in zip(cells, earlier, strict=True)]
        moved = Cat((gap > 1) | (gap < -1) for gap in gaps).any()
        with pipeline.m.If(moved & pipeline.pulse(stage) & pipeline.at(self._is_sample, stage)):
            pipeline.m.d.sync += Cat(earlier).eq(Cat(cells))
        return pipeline.hold("moved", Timed(moved, stage))

    def _without_padding(self, sensitivity: Timed, wavelets: int) -> Timed:
        """A slot that holds no wavelet must learn nothing."""
        if wavelets == self._design.fold:
            return sensitivity
        slot = self._pipeline.slots(sensitivity.stage).number.value
        return sensitivity.map(lambda value: Mux(slot < wavelets, value, 0))

    def _remember(self, sensitivity: Timed, ring: WritePort) -> None:
        pipeline, stage = self._pipeline, sensitivity.stage
        pipeline.m.d.comb += [
            ring.addr.eq(pipeline.at(self._pointer, stage)),
            ring.data.eq(sensitivity.value),
            ring.en.eq(pipeline.slots(stage).running.value & pipeline.at(self._is_sample, stage)),
        ]

    def _square(self, sensitivity: Timed) -> Timed:
        top = sensitivity.map(lambda value: magnitude(value.shift_right(SQUARE_SHIFT)))
        entries = [index * (index + 1) for index in range(1 << len(top.value))]
        self._most_square += entries[-1] * self._design.fold
        return self._pipeline.kept("square", self._pipeline.look_up(entries, top))

    def _divisor(self, square: Timed) -> Timed:
        pipeline, stage, m = self._pipeline, square.stage, self._pipeline.m
        # Unless beta is near 1, the normaliser settles below its limit.
        settles_at = (self._most_square + LEAK_TERMS) / max(1 - self._rule.beta, 1e-9)
        normaliser = Signal(range(min(int(settles_at), NORMALISER_LIMIT) + 1), name="normaliser")
        kept = normaliser
        for sign, shift in self._rule.leak:
            part = normaliser.shift_right(shift)
            kept = kept - part if sign > 0 else kept + part
        grown = kept[: len(normaliser)] + square.value
        if settles_at > NORMALISER_LIMIT:
            grown = Mux(grown[len(normaliser) :].any(), NORMALISER_LIMIT, grown)
        with m.If(pipeline.pulse(stage) & pipeline.at(self._is_sample, stage)):
            m.d.sync += normaliser.eq(grown)
        least = square.map(lambda square: square.shift_left(self._rule.caution_shift))
        present = Timed(normaliser, stage + 1)
        return pipeline.step("divisor", lambda a, b: Mux(a > b, a, b), present, least)

    def _reciprocal(self, divisor: Timed) -> tuple[Timed, Timed]:
        def leading_one(divisor: Value) -> Value:
            exponent: Value = Const(0)
            for position, bit in enumerate(divisor[SQUARE_POINT + 1 :], 1):
                exponent = Mux(bit, position, exponent)
            return exponent

        def below_it(divisor: Value, exponent: Value) -> Value:
            return (divisor[SQUARE_POINT - MANTISSA_BITS :] >> exponent)[:MANTISSA_BITS]

        exponent = self._pipeline.step("exponent", leading_one, divisor)
        mantissa = self._pipeline.step("mantissa", below_it, divisor, exponent)
        # Each reciprocal's top bit is set.
        lower = (RECIPROCALS % (1 << RECIPROCAL_POINT - 1)).tolist()
        return self._pipeline.look_up(lower, mantissa), exponent

    def _make_step(
        self, taken: Value, truth: Signal, total: Timed, reciprocal: Timed, exponent: Timed
    ) -> int:
        pipeline = Pipeline(self._pipeline.m, taken, 1)
        error = pipeline.step("error", lambda y, guess: y - guess, Timed(truth, 0), total)
        error = error.map(lambda error: saturated(error, ERROR_BITS))
        rows = [
            pipeline.gated("row", Timed(error.value.shift_left(by), error.stage), Timed(bit, 0))
            for by, bit in enumerate(Cat(reciprocal.value, 1))
        ]
        scaled = pipeline.sum("scaled", rows)
        step = narrowed(scaled.value, ERROR_BITS + RECIPROCAL_POINT)
        step = step.shift_left(STEP_POINT - RECIPROCAL_POINT) >> pipeline.at(exponent, scaled.stage)
        steps = [Timed(saturated(step, FACTOR_BITS), scaled.stage)]
        if self._rule.turning:
            steps.append(self._pull(pipeline, taken, truth, total))
        # A true value at either end of its port has saturated, and teaches nothing.
        port = self._design.outputs[0]
        known = Timed((truth != port.low) & (truth != port.high), 0)
        steps = [pipeline.gated("step", step, known) for step in steps]
        stage = steps[0].stage
        pipeline.m.d.comb += [
            self._steps.w_data.eq(Cat(pipeline.at(step, stage) for step in steps)),
            self._steps.w_en.eq(pipeline.pulse(stage)),
        ]
        return stage + 1

    def _pull(self, pipeline: Pipeline, taken: Value, truth: Signal, total: Timed) -> Timed:
        """The turning-point rule's step for the centres."""
        assert self._rule.turning
        entries, shift = pulls(*self._rule.turning)
        latest = truth
        for _ in range(self._design.horizon or 1):
            newer, latest = latest, Signal(truth.shape(), name="latest")
            with pipeline.m.If(taken):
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
