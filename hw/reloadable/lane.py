"""A lane evaluates one wavelet in each slot: subtract, scale, look up, weight."""

from collections.abc import Callable
from itertools import groupby

from amaranth.hdl import Mux

from wavelut.model.reloadable.arithmetic import (
    FACTOR_BITS,
    PIECE_BITS,
    SLOPE_POINT,
    SUM_POINT,
    UNIT_BITS,
    VALUE_BITS,
    VALUE_POINT,
    pieces,
)
from wavelut.model.reloadable.design import Design

from .control import any_of
from .pipeline import SlotPipeline, Timed, as_signed, magnitude, narrowed, saturated


def multiply(pipeline: SlotPipeline, name: str, first: Timed, second: Timed, shift: int) -> Timed:
    """A registered product, which takes one DSP block, shifted right by `shift`."""
    product = pipeline.step(name, lambda a, b: as_signed(a) * as_signed(b), first, second)
    return product.map(lambda value: value.shift_right(shift))


def select(pipeline: SlotPipeline, signals: list[Timed], stage: int) -> Timed:
    """A multiplexer that gives `signals[k]` in slot k, one stage after `stage`."""
    runs = [(signal, len(list(slots))) for signal, slots in groupby(signals)]
    if len(runs) == 1:
        return Timed(pipeline.at(signals[0], stage + 1), stage + 1, held=True)
    slot, start, choices = pipeline.slots(stage).number, 0, []
    for signal, length in runs:
        within = (slot >= start) & (slot < (start := start + length))
        choices.append(Mux(within, pipeline.at(signal, stage), 0))
    return Timed(pipeline.register("x", any_of(choices)), stage + 1)


class Lane:
    """`term` is the weighted wavelet, with SUM_POINT bits below the neuron's codes.

    `fetch(group, stage)` gives the parameters of a group at a stage. Each is fetched when it is
    first needed, so that none has to be carried along.
    """

    def __init__(
        self, pipeline: SlotPipeline, design: Design, x: Timed, fetch: Callable[[str, int], Timed]
    ) -> None:
        self._pipeline, self._design = pipeline, design
        step, table = pipeline.step, pieces(design.wavelet, design.reach).tolist()
        gap = step("gap", lambda x, c: narrowed(x - c, FACTOR_BITS), x, fetch("centre", x.stage))
        self._scale = fetch("scale", gap.stage)
        t = multiply(pipeline, "t", gap, self._scale, design.argument_shift)
        bits = (len(table[0]) - 1).bit_length() + PIECE_BITS
        distance = step("distance", lambda t: magnitude(t, bits), t)
        self._gap, self._negative = gap, t.map(lambda t: t[-1])
        self._piece = distance.map(lambda distance: distance[PIECE_BITS:])
        self._along = distance.map(lambda distance: distance[:PIECE_BITS])
        base, self._rise = self._interpolate("base", *table[:2])
        if design.wavelet == "rasp":
            value = step("value", lambda v, flip: Mux(flip, ~v, v), base, self._negative)
        else:
            self._bend, self._bend_rise = self._interpolate("bend", *table[2:])
            self._alpha = fetch("alpha", base.stage)
            value = self._with_alpha("value", base, self._bend)
        self._value = value.map(lambda value: narrowed(value, VALUE_BITS))
        self._weight = weight = fetch("weight", value.stage)
        self.term = multiply(pipeline, "term", weight, self._value, VALUE_POINT - SUM_POINT)

    def _interpolate(self, name: str, starts: list[int], rises: list[int]) -> tuple[Timed, Timed]:
        """A linearly interpolated table, and its slope. It multiplies by adders, to save DSPs."""
        pipeline = self._pipeline
        start, rise = (pipeline.look_up(entries, self._piece) for entries in (starts, rises))
        rows = [
            pipeline.gated(
                f"{name}_row",
                Timed(rise.value.shift_right(PIECE_BITS - position), rise.stage),
                Timed(bit, rise.stage),
            )
            for position, bit in enumerate(self._along.value)
        ]
        total = pipeline.sum(name, [*rows, pipeline.kept(f"{name}_start", start)])
        return total.map(lambda v: narrowed(as_signed(v), VALUE_BITS)), rise.map(as_signed)

    def _with_alpha(self, name: str, base: Timed, bend: Timed) -> Timed:
        bent = multiply(self._pipeline, "bent", self._alpha, bend, VALUE_POINT)
        return self._pipeline.step(name, lambda a, b: narrowed(a + b, VALUE_BITS), base, bent)

    def sensitivities(self, groups: tuple[str, ...]) -> dict[str, Timed]:
        """The derivative of `term` by the parameter of each of the groups, in that group's unit."""
        pipeline, weight = self._pipeline, self._weight

        def product(name: str, first: Timed, second: Timed, shift: int, sign: int = 1) -> Timed:
            exact = multiply(pipeline, name, first, second, shift)
            return pipeline.step(
                name, lambda v: saturated(v if sign > 0 else -v, FACTOR_BITS), exact
            )

        found = {"weight": self._value}
        if "centre" in groups or "scale" in groups:
            rise = product("rise", weight, self._slope(), SLOPE_POINT)
        if "centre" in groups:
            shift = 2 * UNIT_BITS - VALUE_POINT
            found["centre"] = product("by_centre", rise, self._scale, shift, -1)
        if "scale" in groups:
            shift = self._design.width_bits + UNIT_BITS - VALUE_POINT
            found["scale"] = product("by_scale", rise, self._gap, shift)
        if "alpha" in groups:
            found["alpha"] = product("by_alpha", weight, self._bend, UNIT_BITS)
        return found

    def _slope(self) -> Timed:
        if self._design.wavelet == "rasp":
            return self._rise
        slope = self._with_alpha("slope", self._rise, self._bend_rise)
        return self._pipeline.step("slope", lambda s, flip: Mux(flip, -s, s), slope, self._negative)
