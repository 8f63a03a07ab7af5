"""Makes cells, and gives each the earliest pipeline stage in which it meets the clock."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from wavelut.flow.family import Family
from wavelut.model.program import Range

from .banks import in_banks, irregular_bits, selected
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
from .values import START, Number, PendingTable, PendingWord, Time, Value, low_zeros, varying_bits

# The delay of a DSP and of a block RAM, routing included, as a multiple of a LUT's delay.
# These were checked against nextpnr on an ECP5 only.
PRODUCT_LUT_DELAYS = 6.5
RAM_LUT_DELAYS = 7.0
# A bank's decoder, with its wires to the flip-flops, is as slow as a table of so many address bits.
_BANK_DELAY_BITS = 5
# Adders share a carry chain if that saves them at least this many sites each. The ripple through
# a shared chain may take this part of a clock period, up to a length that is still easy to place.
_WORTH_SHARING, _RIPPLE_SHARE, _LONGEST_CHAIN = 2, 0.14, 48


def longest_shared_chain(family: Family, period: float) -> int:
    """The most bits of a carry chain that several adders share, or 0 if none do."""
    bits = min(round(_RIPPLE_SHARE * period / family.delays.carry_bit), _LONGEST_CHAIN)
    return bits if family.packing.chain_ends >= _WORTH_SHARING else 0


class Builder:
    """Collects `cells` in the order of evaluation. New cells belong to `owner`."""

    def __init__(self, family: Family, period: float, bank_bits: int = 0) -> None:
        self.family = family
        self.bank_bits = bank_bits
        self.delays = family.delays
        self.budget = period - self.delays.register
        self.longest_chain = longest_shared_chain(family, period)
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
            return Time(ready.stage + 1, delay, delay)
        return Time(ready.stage, ready.ns + delay, delay)

    def place(self, cell: Cell, time: Time) -> Word:
        (cell.stage, cell.ns, cell.delay), cell.owner = time, self.owner
        self.cells.append(cell)
        return cell.word

    def earliest(self, value: Value, stage: int = 0) -> Time:
        """When `value` can be on wires, if any table for it lies in `stage` or later."""
        if isinstance(value, Number) or not value.address:
            return value.ready
        if isinstance(value, PendingTable) and self._banked_bits(value):
            first = self._read(value, 0, _BANK_DELAY_BITS).stage + 1
            if stage >= first or len(value.address) >= self.bank_bits:
                gates = 1 + (len(value.address) > self.family.lut_inputs + 2)
                return self.after(Time(max(first, stage)), gates * self.delays.lut)
        return self._read(value, stage, len(value.address))

    def _read(self, table: PendingTable | PendingWord, stage: int, address_bits: int) -> Time:
        delay = self.delays.table(address_bits, self.loads[table.address[-1]])
        return self.after(max(table.ready, Time(stage)), delay)

    def _banked_bits(self, table: PendingTable) -> tuple[int, ...]:
        if not self.bank_bits:
            return ()
        return irregular_bits(_varying(table), self.family.lut_inputs)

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
        delay = RAM_LUT_DELAYS * self.delays.lut
        return self._table(Ram, table, Time(stage + 1, delay, delay))

    def _table(self, kind: type[Lookup | Ram], table: PendingTable, time: Time) -> Number:
        low, high, zeros = table.low, table.high, table.zeros
        if low == high:
            return Number.of((), low, high)
        width = varying_bits(low, high) - zeros
        cell = kind(f"table {table.name}", width, (table.address,), _varying(table))
        if isinstance(cell, Lookup) and (banked := self._banked_bits(table)):
            read = self._read(table, time.stage - 1, _BANK_DELAY_BITS)
            if read.stage < time.stage:
                wires = in_banks(self.place, cell, banked, self.family.lut_inputs, read, time)
                if rest := [bit for bit in range(width) if bit not in wires]:
                    cell = replace(cell, width=len(rest), entries=selected(cell.entries, rest))
                    whole = self._read(table, read.stage, len(table.address))
                    wires |= dict(zip(rest, self.place(cell, whole), strict=True))
                    time = max(time, whole)
                word = tuple(wires[bit] for bit in range(width))
                return Number.of(constant(low, zeros) + word, low, high, time)
        return Number.of(constant(low, zeros) + self.place(cell, time), low, high, time)

    def folds(self, value: Value) -> bool:
        """Whether `value` is a table that can lie in the LUTs of an adder, and meet the clock."""
        if isinstance(value, Number) or not self.family.folds:
            return False
        delay = self.earliest(value, value.ready.stage + 1).ns + self._adder_delay(0)
        return len(value.address) <= self.family.term_inputs and delay <= self.budget

    def add(
        self,
        name: str,
        total: Value,
        *terms: Value,
        carry: PendingTable | None = None,
        within: Range | None = None,
    ) -> Number:
        """The sum of all the values, which may be known to lie `within` a narrower range.

        No two `terms` set the same bit, and `carry` is one bit that none of them is below.
        """
        values = [total, *terms, *filter(None, [carry])]
        low, high = within or (sum(v.low for v in values), sum(v.high for v in values))
        width = varying_bits(low, high)
        (first, *rest), time = self._addends(values, width)
        wraps = sum(v.high for v in values) >> width > 0 or min(v.low for v in values) < 0
        word = self._adder(name, first.extended(width), rest, carry, time, wraps)
        return Number.of(word, low, high, time)

    def add_short(
        self, name: str, total: Value, term: Value, carry: PendingTable | None, top: int
    ) -> tuple[Number, Number]:
        """`add` for values that are never negative, without the carry into bit `top`.

        That carry is the second result. The term lies below it.
        """
        values = [total, term, *filter(None, [carry])]
        (first, *rest), time = self._addends(values, top + 1)
        word = self._adder(name, (*first.extended(top), ZERO), rest, carry, time, wraps=False)
        bits = word[:top] + first.bits[top:]
        high = min(sum(value.high for value in values), (1 << len(bits)) - 1)
        return Number(bits, 0, high, time), Number(word[top:], 0, 1, time)

    def _adder_delay(self, width: int) -> float:
        return self.delays.add(max(width, self.longest_chain))

    def _addends(self, values: Sequence[Value], width: int) -> tuple[list[Number], Time]:
        """The values on wires, and when an adder is done with them."""
        delay = self._adder_delay(width)
        time = self.after(max(map(self.earliest, values)), delay)
        # Build each table as late as possible. Its address is then delayed, by registers that
        # other tables share, and its value needs none of its own.
        numbers = []
        for value in values:
            too_slow = self.after(self.earliest(value, time.stage), delay).stage > time.stage
            # Where a lone flip-flop takes a site, a word waits more cheaply than its factors.
            waits = isinstance(value, PendingWord) and not self.family.packing.bypass
            numbers.append(self.wires(value, max(time.stage - (too_slow or waits), 0)))
        return numbers, max(time, self.after(max(number.ready for number in numbers), delay))

    def _adder(
        self,
        name: str,
        left: Word,
        terms: list[Number],
        carry: PendingTable | None,
        time: Time,
        wraps: bool,
    ) -> Word:
        """The lowest bits of `left + sum(terms)`. With a `carry`, the last term is its wires."""
        width = len(left)
        start = min(carry.high.bit_length() - 1, width) if carry and carry.high else width
        bit = terms.pop().extended(width)[start : start + 1] if carry else ()
        right = _overlaid(terms, width)
        # Up to the first bit at which a carry can arise, the sum is only wires.
        passed = []
        for ours, theirs in zip(left[:start], right, strict=False):
            if ZERO not in (ours, theirs):
                break
            passed.append(theirs if ours == ZERO else ours)
        if len(passed) == width:
            return tuple(passed)
        pairs = list(zip(left, right, strict=True))[len(passed) :]
        pairs = [(self.one, ZERO) if {*pair} == {ONE, ZERO} else pair for pair in pairs]
        # A carry comes in as one more low bit, which is added to a 1.
        pairs = [(ONE, wire) for wire in bit] + pairs
        cell = Add(
            f"add {name}", len(pairs), tuple(zip(*pairs, strict=True)), self.family.folds, wraps
        )
        return (*passed, *self.place(cell, time)[len(bit) :])

    def subtract(self, name: str, total: Number, term: Number) -> Number:
        low, high = total.low - term.high, total.high - term.low
        width = varying_bits(low, high)
        left, right = total.extended(width), term.extended(width)
        skipped = low_zeros(right)
        time = self.after(max(total.ready, term.ready), self.delays.add(width - skipped))
        word = left[:skipped]
        if skipped < width:
            operands = (left[skipped:], right[skipped:])
            word += self.place(Subtract(f"add {name}", width - skipped, operands), time)
        return Number.of(word, low, high, time)

    def multiply(self, name: str, first: Number, second: Number) -> Number:
        corners = [a * b for a in (first.low, first.high) for b in (second.low, second.high)]
        low, high = min(corners), max(corners)
        factors = tuple(bits[low_zeros(bits) :] for bits in (first.bits, second.bits))
        zeros = low_zeros(first.bits) + low_zeros(second.bits)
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


def _varying(table: PendingTable) -> tuple[int, ...]:
    """The entries without the bits that are the same in all, at either end."""
    zeros, mask = table.zeros, (1 << varying_bits(table.low, table.high)) - 1
    return tuple([(entry & mask) >> zeros for entry in table.entries])


def joined(parts: Sequence[Number]) -> Number:
    """The sum of non-negative `parts`, of which no two can set the same bit."""
    low, high = sum(part.low for part in parts), sum(part.high for part in parts)
    return Number.of(_overlaid(parts, high.bit_length()), low, high, max(p.ready for p in parts))


def _overlaid(parts: Sequence[Number], width: int) -> Word:
    columns = zip(*(part.extended(width) for part in parts), strict=True)
    return tuple([next((bit for bit in column if bit != ZERO), ZERO) for column in columns])


def registered(number: Number) -> Number:
    """`number`, marked so that its readers take it from a register."""
    if number.ready == START:
        return number
    return replace(number, ready=next_stage(number.ready))


def next_stage(time: Time) -> Time:
    return Time(time.stage + 1) if time.ns else time
