"""Makes cells, and gives each the earliest pipeline stage in which it meets the clock."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from wavelut.flow.family import Family

from .cells import (
    ONE,
    ZERO,
    Add,
    Bit,
    Cell,
    Force,
    Greater,
    Lookup,
    Multiply,
    Owner,
    Previous,
    Ram,
    Select,
    Subtract,
    Valid,
    Word,
    constant,
)
from .values import START, Number, PendingTable, PendingWord, Time, Value, varying_bits

# The delay of a DSP and of a block RAM, routing included, as a multiple of a LUT's delay.
# These were checked against nextpnr on an ECP5 only.
PRODUCT_LUT_DELAYS = 6.5
RAM_LUT_DELAYS = 7.0


class Builder:
    """Collects `cells` in the order of evaluation. New cells belong to `owner`."""

    def __init__(self, family: Family, period: float) -> None:
        self.family = family
        self.delays = family.delays
        self.budget = period - self.delays.register
        self.valid = Valid("valid", 1, ())
        self.cells: list[Cell] = [self.valid]
        # Adders use the valid bit in place of a constant 1, since it is 1 whenever a result counts.
        # With a true constant, synthesis finds that an output of the carry chain is the inverse
        # of another signal, and spends a LUT on that inversion.
        self.one = self.valid.word[0] if family.folds else ONE
        self.owner: Owner | None = None
        # How many table bits each wire addresses.
        self.loads: Counter[Bit] = Counter()

    def after(self, ready: Time, delay: float) -> Time:
        """When logic of this `delay` is done. It moves to the next stage if it misses the clock."""
        if ready.ns and ready.ns + delay > self.budget:
            return Time(ready.stage + 1, delay)
        return Time(ready.stage, ready.ns + delay)

    def place(self, cell: Cell, time: Time) -> Word:
        cell.stage, cell.owner = time.stage, self.owner
        self.cells.append(cell)
        return cell.word

    def earliest(self, value: Value, stage: int = 0) -> Time:
        """When `value` can be on wires, if any table for it lies in `stage` or later."""
        if isinstance(value, Number) or not value.address:
            return value.ready
        delay = self.delays.table(len(value.address), self.loads[value.address[-1]])
        return self.after(max(value.ready, Time(stage)), delay)

    def wires(self, value: Value, stage: int = 0) -> Number:
        """`value` on wires. A table is built in `stage`, or as soon after as it can be."""
        if isinstance(value, Number):
            return value
        time = self.earliest(value, stage)
        if isinstance(value, PendingWord):
            return joined([self._table(Lookup, part, time) for part in value.parts])
        return self._table(Lookup, value, time)

    def ram(self, table: PendingTable) -> Number:
        stage = self.after(table.ready, self.delays.lut).stage
        return self._table(Ram, table, Time(stage + 1, RAM_LUT_DELAYS * self.delays.lut))

    def _table(self, kind: type[Lookup | Ram], table: PendingTable, time: Time) -> Number:
        low, high, zeros = table.low, table.high, table.zeros
        if low == high:
            return Number.of((), low, high)
        width = varying_bits(low, high) - zeros
        entries = tuple([entry >> zeros & (1 << width) - 1 for entry in table.entries])
        word = self.place(kind(f"table {table.name}", width, (table.address,), entries), time)
        return Number.of(constant(low, zeros) + word, low, high, time)

    def add(
        self, name: str, total: Value, term: Value, carry: int = 0, carry_bit: Value | None = None
    ) -> Number:
        """`total + term`, plus `carry` at the lowest bit of `term` that is not a constant 0.

        In place of that, `carry_bit` is a value of 0 or 1 to add.
        """
        span = (total.high + term.high - total.low - term.low).bit_length()
        delay = self.delays.add(span)
        addends = (total, term, carry_bit) if carry_bit else (total, term)
        time = self.after(max(map(self.earliest, addends)), delay)
        # Build each table as late as possible. Its address is then delayed, by registers that
        # other tables share, and its value needs none of its own.
        stages = [
            time.stage - (self.after(self.earliest(value, time.stage), delay).stage > time.stage)
            for value in addends
        ]
        folded = (
            self.family.folds
            and not isinstance(term, Number)
            and 0 < len(term.address) <= self.family.term_inputs
            and stages[1] == time.stage
        )
        total, term = self.wires(total, stages[0]), self.wires(term, stages[1])
        time = max(time, self.after(max(total.ready, term.ready), delay))

        if carry_bit:
            bit = self.wires(carry_bit, stages[2])
            low, high = total.low + term.low, total.high + term.high + 1
            width, time = varying_bits(low, high), max(time, self.after(bit.ready, delay))
            operands = (total.extended(width), term.extended(width), bit.bits)
            word = self.place(Add(f"add {name}", width, operands, folded), time)
            return Number.of(word, low, high, time)
        carried = carry << _low_zeros(term.bits)
        low, high = total.low + term.low + carried, total.high + term.high + carried
        width = varying_bits(low, high)
        left, right = total.extended(width), term.extended(width)
        skipped, passed = _low_zeros(right), left
        if not carry and _low_zeros(left) > skipped:
            skipped, passed = _low_zeros(left), right
        word = passed[:skipped]
        if not carry and _low_zeros(right[skipped:]) == len(right[skipped:]):
            word += left[skipped:]
        elif skipped < width:
            pairs = zip(left, right, strict=True)
            left = tuple([self.one if (a, b) == (ONE, ZERO) else a for a, b in pairs])
            operands = (left[skipped:], right[skipped:], (self.one if carry else ZERO,))
            word += self.place(Add(f"add {name}", width - skipped, operands, folded), time)
        return Number.of(word, low, high, time)

    def subtract(self, name: str, total: Number, term: Number) -> Number:
        low, high = total.low - term.high, total.high - term.low
        width = varying_bits(low, high)
        left, right = total.extended(width), term.extended(width)
        skipped = _low_zeros(right)
        time = self.after(max(total.ready, term.ready), self.delays.add(width - skipped))
        word = left[:skipped]
        if skipped < width:
            operands = (left[skipped:], right[skipped:])
            word += self.place(Subtract(f"add {name}", width - skipped, operands), time)
        return Number.of(word, low, high, time)

    def multiply(self, name: str, first: Number, second: Number) -> Number:
        corners = [a * b for a in (first.low, first.high) for b in (second.low, second.high)]
        low, high = min(corners), max(corners)
        factors = tuple(bits[_low_zeros(bits) :] for bits in (first.bits, second.bits))
        zeros = _low_zeros(first.bits) + _low_zeros(second.bits)
        width = varying_bits(low, high)
        if zeros >= width or not all(factors):
            return Number.of(constant(0, width), low, high)
        time = self.after(max(first.ready, second.ready), PRODUCT_LUT_DELAYS * self.delays.lut)
        cell = Multiply(f"product {name}", width - zeros, factors, (first.low < 0, second.low < 0))
        return Number.of(constant(0, zeros) + self.place(cell, time), low, high, time)

    def previous(self, name: str, number: Number, initial: int) -> Number:
        """`number` for the sample before, or `initial` for the first one after a reset."""
        width, time = varying_bits(number.low, number.high), Time(number.ready.stage)
        operands = (number.bits[:width], self.valid.word)
        word = self.place(Previous(name, width, operands, initial % (1 << width)), time)
        return Number.of(word, number.low, number.high, time)

    def force(
        self, name: str, word: Word, flags: Word, level: int, ready: Time
    ) -> tuple[Word, Time]:
        """`word`, with all bits at `level` if a flag is set. A repeated wire is forced once."""
        wires = [bit for bit in dict.fromkeys(word) if bit != (None, level)]
        if not wires:
            return word, ready
        gates = 1 + (len(flags) > 1)
        time = self.after(ready, gates * self.delays.lut + self.delays.spread(len(wires)))
        inputs = tuple(self.one if bit == ONE else bit for bit in wires)
        results = self.place(Force(name, len(wires), (inputs, flags), level), time)
        forced = dict(zip(wires, results, strict=True))
        return tuple(forced.get(bit, bit) for bit in word), time

    def greater(self, name: str, left: Number, right: Number) -> Number:
        """1 if `left > right`, else 0."""
        low, high = min(left.low, right.low), max(left.high, right.high)
        width = varying_bits(low, high)
        words = [left.extended(width), right.extended(width)]
        if low < 0 <= high:
            # Exchanging the sign bits turns a signed comparison into an unsigned one.
            words = [words[0][:-1] + words[1][-1:], words[1][:-1] + words[0][-1:]]
        # With six-input LUTs a comparison is smaller than a subtraction, though slower. With
        # four-input LUTs synthesis adds a slow test for equality, so there we always subtract.
        compare = self.delays.add(width) + self.delays.table(7, 0)
        subtracts = not self.family.folds or compare > self.budget
        delay = self.delays.add(width) if subtracts else compare
        time = self.after(max(left.ready, right.ready), delay)
        wins = self.place(Greater(f"wins {name}", 1, tuple(words), subtracts), time)
        return Number(wins, 0, 1, time)

    def select(self, name: str, condition: Number, chosen: Number, other: Number) -> Number:
        low, high = min(chosen.low, other.low), max(chosen.high, other.high)
        width = varying_bits(low, high)
        ready = max(condition.ready, chosen.ready, other.ready)
        time = self.after(ready, self.delays.table(3, width))
        operands = (condition.bits, chosen.extended(width), other.extended(width))
        return Number.of(self.place(Select(name, width, operands), time), low, high, time)


def joined(parts: Sequence[Number]) -> Number:
    """The sum of non-negative `parts`, of which no two can set the same bit."""
    low, high = sum(part.low for part in parts), sum(part.high for part in parts)
    columns = zip(*(part.extended(high.bit_length()) for part in parts), strict=True)
    word = tuple(next((bit for bit in column if bit != ZERO), ZERO) for column in columns)
    return Number.of(word, low, high, max(part.ready for part in parts))


def registered(number: Number) -> Number:
    """`number`, marked so that its readers take it from a register."""
    if number.ready == START:
        return number
    return replace(number, ready=next_stage(number.ready))


def next_stage(time: Time) -> Time:
    return Time(time.stage + 1) if time.ns else time


def _low_zeros(word: Word) -> int:
    return next((position for position, bit in enumerate(word) if bit != ZERO), len(word))
