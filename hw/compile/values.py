"""The forms that a result takes while a Program is lowered: wires, or logic not yet built."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

from wavelut.model.port import width_of

from .cells import ZERO, Bit, Word, constant


class Time(NamedTuple):
    """A pipeline stage, and the nanoseconds of logic since its registers.

    The last cell took `delay` of them.
    """

    stage: int = 0
    ns: float = 0.0
    delay: float = 0.0


START = Time()


@dataclass(frozen=True)
class Number:
    """An integer from `low` to `high` on wires, in two's complement if `low` < 0."""

    bits: Word
    low: int
    high: int
    ready: Time = START

    @classmethod
    def of(cls, bits: Word, low: int, high: int, ready: Time = START) -> "Number":
        """The Number whose lowest bits are `bits`, and whose range fixes the others."""
        varying = varying_bits(low, high)
        fixed = constant(low >> varying, width_of(low, high) - varying)
        return cls(bits[:varying] + fixed, low, high, ready)

    @property
    def zeros(self) -> int:
        """How many of the lowest bits are always 0."""
        return low_zeros(self.bits)

    def extended(self, width: int) -> Word:
        fill = self.bits[-1] if self.low < 0 else ZERO
        return (self.bits + (fill,) * (width - len(self.bits)))[:width]

    def shifted(self, shift: int) -> "Number":
        bits = self.extended(len(self.bits) + shift)[shift:]
        return Number.of(bits, self.low >> shift, self.high >> shift, self.ready)


@dataclass(frozen=True)
class PendingTable:
    """`entries[address]`, not yet built, so it can still be merged. With no address, a constant."""

    name: str
    address: Word
    entries: tuple[int, ...]
    ready: Time = START

    @classmethod
    def of(cls, name: str, index: Number, entries: tuple[int, ...]) -> "PendingTable":
        """`entries[index]`, addressed by only those wires of `index` that matter."""
        wires = tuple(dict.fromkeys(bit for bit in index.bits if bit[0]))
        weights = tuple(_weight(index.bits, wire) for wire in wires)
        base = _weight(index.bits, (None, 1))
        kept, entries = _readdress(entries, base, weights, index.low, index.high)
        return cls(name, tuple(wires[k] for k in kept), entries, index.ready if kept else START)

    @property
    def zeros(self) -> int:
        """How many of the lowest bits are the same in all entries."""
        return _extent(self.entries)[0]

    @property
    def low(self) -> int:
        return _extent(self.entries)[1]

    @property
    def high(self) -> int:
        return _extent(self.entries)[2]

    @property
    def top(self) -> int:
        """The bits that the difference of any two entries needs."""
        return (self.high - self.low).bit_length()

    @property
    def value_bits(self) -> int:
        return self.top - self.zeros

    def holding(self, entries: Iterable[int]) -> "PendingTable":
        return replace(self, entries=tuple(entries))

    def offset(self, amount: int) -> "PendingTable":
        return self.holding([entry + amount for entry in self.entries]) if amount else self

    def coarse(self, bits: int) -> tuple["PendingTable", "PendingTable"]:
        """A table on the top `bits` of the address, and one of what it falls short by."""
        dropped = len(self.address) - bits
        least, lacking = _coarse(self.entries, dropped)
        return replace(self, address=self.address[dropped:], entries=least), self.holding(lacking)

    def with_bit(self, bit: Number, position: int) -> "PendingTable":
        """This table plus `bit << position`."""
        return self.plus(PendingTable.of("", bit, (0, 1 << position)))

    def plus(self, other: "PendingTable") -> "PendingTable":
        """One table for the sum of two."""
        address = tuple(dict.fromkeys(self.address + other.address))
        theirs = _subset_sums(0, [_weight(other.address, wire) for wire in address])
        ours = self.entries * (len(theirs) // len(self.entries))
        entries = tuple([entry + other.entries[k] for entry, k in zip(ours, theirs, strict=True)])
        name = f"{self.name} {other.name}".strip()
        return PendingTable(name, address, entries, max(self.ready, other.ready))


class PendingJoint(PendingTable):
    """A table of bits of several signals. A sum of these is counted, not chained."""


@dataclass(frozen=True)
class PendingWord:
    """Tables that each set other bits of one word, such as a row of a multiplier.

    Each has its own address, and together they fold into one adder.
    """

    parts: tuple[PendingTable, ...]

    @property
    def address(self) -> Word:
        """The widest address, which decides the delay and whether the word folds."""
        return max((part.address for part in self.parts), key=len)

    @property
    def ready(self) -> Time:
        return max(part.ready for part in self.parts)

    @property
    def zeros(self) -> int:
        """How many of the lowest bits are always 0."""
        used = reduce(or_, (entry for part in self.parts for entry in part.entries))
        return (used & -used).bit_length() - 1

    @property
    def low(self) -> int:
        return sum(part.low for part in self.parts)

    @property
    def high(self) -> int:
        return sum(part.high for part in self.parts)


Value = Number | PendingTable | PendingWord


class Complement(NamedTuple):
    """`ones - plain`: wires whose inversion is left to the adder or the table that reads them."""

    plain: Number
    ones: int


def varying_bits(low: int, high: int) -> int:
    """How many of the lowest bits it takes to tell apart the integers from `low` to `high`."""
    return width_of(low, high) if low < 0 <= high else (low ^ high).bit_length()


def low_zeros(word: Word) -> int:
    return next((position for position, bit in enumerate(word) if bit != ZERO), len(word))


def _weight(word: Word, wire: Bit) -> int:
    return sum([1 << position for position, bit in enumerate(word) if bit == wire])


def _subset_sums(base: int, weights: Iterable[int]) -> list[int]:
    sums = [base]
    for weight in weights:
        sums += [total + weight for total in sums]
    return sums


@lru_cache(maxsize=8192)
def _readdress(
    entries: tuple[int, ...], base: int, weights: tuple[int, ...], low: int, high: int
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The wires on which the entry depends, and the entries in the order that they address."""
    full = [entries[min(max(index, low), high)] for index in _subset_sums(base, weights)]
    kept = tuple(
        wire
        for wire in range(len(weights))
        if any(entry != full[index ^ 1 << wire] for index, entry in enumerate(full))
    )
    return kept, tuple(full[index] for index in _subset_sums(0, [1 << wire for wire in kept]))


@lru_cache(maxsize=8192)
def _extent(entries: tuple[int, ...]) -> tuple[int, int, int]:
    differing = 0
    for entry in entries:
        differing |= entry ^ entries[0]
    return max((differing & -differing).bit_length() - 1, 0), min(entries), max(entries)


@lru_cache(maxsize=8192)
def _coarse(entries: tuple[int, ...], dropped: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    step = 1 << dropped
    least = tuple([min(entries[start : start + step]) for start in range(0, len(entries), step)])
    return least, tuple([entry - least[k >> dropped] for k, entry in enumerate(entries)])
