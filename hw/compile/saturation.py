"""Saturates a sum with the synchronous set and reset of flip-flops, which take no LUT.

A flip-flop has only one of the two, so each limit takes a register. But where only tables read the
result, they can take it in any order. A *rotated* window holds the result plus 1, which makes its
highest value 0 and its lowest 1. One register then does for both limits, with one more LUT.
"""

from collections import defaultdict
from collections.abc import Callable

from wavelut.model.program import Program, Sum, Table, Window

from .builder import Builder, next_stage
from .cells import Word
from .values import Number, PendingTable, Time, Value

# A narrower window is saturated in fewer LUTs as it is.
_NARROWEST_ROTATED = 3


def saturate(builder: Builder, window: Window, source: Number, registers: int) -> Value:
    """The result of `window`. Its last limits have one of the `registers` each."""
    limit, source = (1 << window.bits) - 1, source.shifted(window.shift)
    low, high = (min(max(end, 0), limit) for end in (source.low, source.high))
    if low == high:
        return PendingTable(window.name, (), (low,))
    word, time = source.extended(high.bit_length()), source.ready
    negative = source.bits[-1:] if source.low < 0 else ()
    beyond = source.bits[window.bits : len(source.bits) - len(negative)]
    # The lower limit is applied last, since a negative source has bits set above the window.
    sides = [("capped", beyond, 1)] if source.high > limit else []
    sides += [("clamped", negative, 0)] if negative else []
    if len(sides) == registers == 2 and _stays_near(source, window.bits):
        above, _ = builder.force(f"above {window.name}", beyond[:1], word[-1:], 0, time)
        sides = [("clamped", beyond[:1], 0), ("capped", above, 1)]
    for position, (label, flags, level) in enumerate(sides):
        word, time = builder.force(f"{label} {window.name}", word, flags, level, time)
        if len(sides) - position <= registers:
            time = next_stage(time)
    return Number.of(word, low, high, time)


def saturate_rotated(builder: Builder, window: Window, raised: Number) -> Number:
    """The result of `window` plus 1, wrapped. The sum has been `raised` by that step already."""
    source, bits, name = raised.shifted(window.shift), window.bits, f"rotated {window.name}"
    lowest, *upper = source.bits[:bits]
    flags, negative = source.bits[bits:], source.bits[-1]
    if _stays_near(source, bits):
        flags, negative = flags[:1], upper[-1]

    def gate(wires: Word, ready: Time, function: Callable[[int], bool]) -> PendingTable:
        codes = range(1 << len(wires))
        index = Number(wires, 0, codes[-1], ready)
        return PendingTable.of(name, index, tuple(int(function(code)) for code in codes))

    outside = Number(flags, 0, 1, source.ready)
    if len(flags) > 1:
        outside = builder.wires(gate(flags, source.ready, bool))
    others, ready = tuple(upper), outside.ready
    if len({lowest, negative, *outside.bits, *upper}) > builder.family.lut_inputs:
        any_set = builder.wires(gate(others, source.ready, bool))
        others, ready = any_set.bits, max(ready, any_set.ready)

    def is_odd(code: int) -> bool:
        """Below 2 the result is 1, and above the window it is 0."""
        is_outside, is_negative, is_set, rest = code & 1, code & 2, code & 4, code >> 3
        return bool(is_negative if is_outside else is_set or not rest)

    odd = builder.wires(gate((*outside.bits, negative, lowest, *others), ready, is_odd))
    word, time = builder.force(name, tuple(upper), outside.bits, 0, outside.ready)
    return Number((*odd.extended(1), *word), 0, (1 << bits) - 1, next_stage(max(time, odd.ready)))


def rotatable(program: Program) -> set[int]:
    """The Windows that limit a Sum of their own on both sides, and that only address tables."""
    steps, readers = program.operations, defaultdict(list)
    for step in steps:
        for source in step.sources:
            readers[source].append(step)
    shown = {output.source for output in program.outputs}

    def qualifies(position: int, window: Window) -> bool:
        low, high = (end >> window.shift for end in program.ranges[window.source])
        return (
            _NARROWEST_ROTATED <= window.bits <= 6
            and low < -1
            and 0 < high >> window.bits < 8
            and low >> window.bits > -8
            and isinstance(total := steps[window.source], Sum)
            and len(total.sources) > 1
            and readers[window.source] == [window]
            and not {position, window.source} & shown
            and all(isinstance(step, Table) and not step.shift for step in readers[position])
        )

    return {k for k, step in enumerate(steps) if isinstance(step, Window) and qualifies(k, step)}


def _stays_near(source: Number, bits: int) -> bool:
    """Whether `source` leaves a window by less than half its span, and so needs no sign bit.

    Past either limit, the bit above the window is then set, and the window's top bit tells which.
    """
    half = 1 << bits - 1
    return -half <= source.low and source.high < 3 * half
