"""Saturates a sum with the synchronous set and reset of flip-flops, which take no LUT.

A flip-flop has only one of the two, so each limit takes a register. Where only tables read the
result, they can take it in any order, and the window can be *rotated*: it holds its result less a
constant, wrapped. That has two uses. An input's offset needs no adder. And a neuron that holds its
result plus 1 has 0 for its highest value and 1 for its lowest, so both limits fit one register.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

from wavelut.model.program import Delay, Input, Program, Sum, Table, Window

from .builder import Builder, next_stage
from .cells import Word
from .values import Number, PendingTable, Time, Value

# A neuron with a narrower window is saturated in fewer LUTs as it is.
_ROTATED_BITS = range(3, 7)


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


def saturate_input(
    builder: Builder, window: Window, code: Number, offset: int, registers: int
) -> Number:
    """The result of `window` for `code + offset`, less the offset, wrapped.

    The offset is a whole number of the window's steps.
    """
    code, first = code.shifted(window.shift), -offset >> window.shift
    last = first + (1 << window.bits) - 1
    sides = [("capped", last)] * (code.high > last) + [("clamped", first)] * (code.low < first)
    word, time = code.extended(window.bits), code.ready
    for position, (label, limit) in enumerate(sides):
        name = f"{label} {window.name}"
        outside = _beyond(builder, name, code, limit, above=limit == last)
        ready, forced = max(time, outside.ready), list(word)
        for level in 0, 1:
            places = [k for k in range(window.bits) if limit >> k & 1 == level]
            bits, done = builder.force(
                name, tuple(word[k] for k in places), outside.bits, level, ready
            )
            time = max(time, done)
            for place, bit in zip(places, bits, strict=True):
                forced[place] = bit
        word = tuple(forced)
        if len(sides) - position <= registers:
            time = next_stage(time)
    return Number(word, 0, last - first, time)


def _beyond(builder: Builder, name: str, code: Number, limit: int, *, above: bool) -> Number:
    """1 if `code` lies above or below a limit within its range, in as few LUTs as that takes."""
    # Flipping the sign bit makes a number unsigned.
    sign = (code.low < 0) << len(code.bits) - 1
    threshold = limit + above + sign
    start, flag = (threshold & -threshold).bit_length() - 1, Number((), 0, 0, code.ready)
    while start < len(code.bits):
        # Each LUT compares some bits, and leaves a tie to the one before it.
        own = code.bits[start : start + builder.family.lut_inputs - len(flag.bits)]
        mask, tie = (1 << len(own)) - 1, len(flag.bits)
        wanted, flip = threshold >> start & mask, sign >> start & mask

        def passes(index: int, wanted: int = wanted, flip: int = flip, tie: int = tie) -> bool:
            value = index >> tie ^ flip
            return bool(index & 1) if tie and value == wanted else (value >= wanted) == above

        flag, start = _gate(builder, name, flag.bits + own, flag.ready, passes), start + len(own)
    return flag


def _gate(
    builder: Builder, name: str, wires: Word, ready: Time, function: Callable[[int], bool]
) -> Number:
    """One bit, a `function` of the number that the wires spell."""
    codes = range(1 << len(wires))
    index = Number(wires, 0, codes[-1], ready)
    return builder.wires(PendingTable.of(name, index, tuple(int(function(code)) for code in codes)))


def saturate_rotated(builder: Builder, window: Window, raised: Number) -> Number:
    """The result of `window` plus 1, wrapped. The sum has been `raised` by that step already."""
    source, bits, name = raised.shifted(window.shift), window.bits, f"rotated {window.name}"
    lowest, *upper = source.bits[:bits]
    flags, negative = source.bits[bits:], source.bits[-1]
    if _stays_near(source, bits):
        flags, negative = flags[:1], upper[-1]

    outside = Number(flags, 0, 1, source.ready)
    if len(flags) > 1:
        outside = _gate(builder, name, flags, source.ready, bool)
    others, ready = tuple(upper), outside.ready
    if len({lowest, negative, *outside.bits, *upper}) > builder.family.lut_inputs:
        any_set = _gate(builder, name, others, source.ready, bool)
        others, ready = any_set.bits, max(ready, any_set.ready)

    def is_odd(code: int) -> bool:
        """Below 2 the result is 1, and above the window it is 0."""
        is_outside, is_negative, is_set, rest = code & 1, code & 2, code & 4, code >> 3
        return bool(is_negative if is_outside else is_set or not rest)

    odd = _gate(builder, name, (*outside.bits, negative, lowest, *others), ready, is_odd)
    word, time = builder.force(name, tuple(upper), outside.bits, 0, outside.ready)
    return Number((*odd.extended(1), *word), 0, (1 << bits) - 1, next_stage(max(time, odd.ready)))


def rotatable_inputs(program: Program) -> set[int]:
    """The Windows on an input with an offset that tables can take over."""
    return {
        position
        for position, window, total, shift in _read_by_tables(program)
        if len(total.sources) == 1
        and isinstance(program.operations[total.sources[0]], Input | Delay)
        and total.bias
        and not total.bias % (1 << window.shift + shift)
        and shift < window.bits == program.ranges[position].high.bit_length()
        and program.ranges[position].low < program.ranges[position].high
    }


def rotatable_neurons(program: Program) -> set[int]:
    """The Windows that limit a Sum of several terms on both sides, which one register can do."""
    found = set()
    for position, window, total, shift in _read_by_tables(program):
        low, high = (end >> window.shift for end in program.ranges[window.source])
        narrow = (
            window.bits in _ROTATED_BITS and low >> window.bits > -8 and high >> window.bits < 8
        )
        if narrow and low < -1 and high >> window.bits > 0 and total.sources[1:] and not shift:
            found.add(position)
    return found


def _read_by_tables(program: Program) -> Iterator[tuple[int, Window, Sum, int]]:
    """The Windows that have a Sum to themselves and only address tables.

    Each comes with its position, that Sum, and the most bits that one of the tables skips.
    """
    steps, readers = program.operations, defaultdict(list)
    for step in steps:
        for source in step.sources:
            readers[source].append(step)
    shown = {output.source for output in program.outputs}
    for position, window in enumerate(steps):
        if isinstance(window, Window) and isinstance(total := steps[window.source], Sum):
            shifts = [step.shift for step in readers[position] if isinstance(step, Table)]
            alone = len(readers[window.source]) == 1 and not {position, window.source} & shown
            if alone and len(shifts) == len(readers[position]):
                yield position, window, total, max(shifts, default=0)


def _stays_near(source: Number, bits: int) -> bool:
    """Whether `source` leaves a window by less than half its span, and so needs no sign bit.

    Past either limit, the bit above the window is then set, and the window's top bit tells which.
    """
    half = 1 << bits - 1
    return -half <= source.low and source.high < 3 * half
