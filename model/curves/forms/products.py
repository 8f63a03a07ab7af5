"""Truncated products of a coefficient and a position within a segment.

Each class computes its product in numpy for the search, and builds the same as operations.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.program import Product, Range

from .circuit import CurveCircuit, Field, Terms

# The rows to lower so that the origin lies nearest the middle: only the top one, or all others.
CENTRED = (1, ~1)


class Factor(NamedTuple):
    """An operation that has the two's complement bits of a number in the range `values`."""

    position: int
    values: Range


class _Row(NamedTuple):
    """The `bits` bits of the position from bit `start` on, less `offset`, are this row's digit."""

    start: int
    bits: int
    offset: int


@dataclass(frozen=True)
class BoothRows:
    """About `factor * (position - origin) >> shift`, for a position of `bits` bits, in LUTs.

    Two bits of the position choose among four multiples, from -1 to 2. They run from -2 to 1 in
    the rows whose bit is set in `lowered`, counted from the top. Each bit of a row depends on four
    wires, so it shares the LUT of its adder. Every row is truncated on its own. A negative one is a
    one's complement, which is up to 1 too low. If `rising`, a carry corrects that wherever it could
    make the product of a positive factor fall.
    """

    bits: int
    shift: int
    rising: bool = False
    lowered: int = CENTRED[0]

    @cached_property
    def rows(self) -> list[_Row]:
        starts = reversed(range(self.bits % 2, self.bits, 2))
        pairs = [_Row(start, 2, 1 + (self.lowered >> k & 1)) for k, start in enumerate(starts)]
        return [_Row(0, 1, 0)] * (self.bits % 2) + pairs[::-1]

    @property
    def origin(self) -> int:
        return sum(row.offset << row.start for row in self.rows)

    def __call__(self, factor: Ints, position: Ints) -> Ints:
        total = np.zeros((), np.int64)
        for row in self.rows:
            digit = (position >> row.start & (1 << row.bits) - 1) - row.offset
            total = total + self._multiple(row, factor, digit)
            if self._carries(row):
                total += self._carry(row, factor, digit)
        return total

    def _multiple(self, row: _Row, factor: Ints, digit: Ints) -> Ints:
        return np.abs(digit) * factor >> self.shift - row.start ^ digit >> 2

    def _carries(self, row: _Row) -> bool:
        return self.rising and row.bits == 2 and row.start + 2 < self.bits

    def _carry(self, row: _Row, factor: Ints, digit: Ints) -> Ints:
        return (digit < 0) & (factor >> self.shift - row.start - 2 & 3 == 0)

    def widths(self, factor_bits: int) -> list[int]:
        """The bits of each row."""
        return [max(factor_bits - self.shift + row.start, 0) + row.bits for row in self.rows]

    def build(
        self, circuit: CurveCircuit, name: str, factor: Factor, position: int, sign: int
    ) -> Terms:
        """The product times `sign`."""
        wires = circuit.joined(f"{name} factors", factor.position, position, self.bits)
        terms = Terms()
        for number, row in enumerate(self.rows):
            label = f"{name} row{number}"
            terms = terms.plus(self._build_row(circuit, label, wires, factor.values, row, sign))
        return terms

    def _build_row(
        self, circuit: CurveCircuit, name: str, wires: int, values: Range, row: _Row, sign: int
    ) -> Terms:
        shift, width = self.shift - row.start, values.width

        def reading(lowest: int, count: int) -> tuple[int, Ints, Ints]:
            """An address of the digit and some bits of the factor, and both for each entry."""
            start = min(max(lowest, 0), width - values.signed)
            read: Field = (self.bits + start, max(min(lowest + count, width) - start, 0))
            address = circuit.fields(f"{name} address", wires, (row.start, row.bits), read)
            entries = np.arange(1 << row.bits + read[1])
            factor = entries >> row.bits << start
            factor -= (factor >> width - 1 << width) * values.signed
            return address, factor, (entries & (1 << row.bits) - 1) - row.offset

        top, parts = max(width - shift, 0), []
        for bit in range(top + 1):
            address, factor, digit = reading(shift + bit - 1, 2)
            upper = self._multiple(row, factor, digit) >> bit
            entries = (upper if bit == top else upper & 1) << bit
            parts.append(circuit.term(f"{name} bit{bit}", address, sign * entries))
        terms = circuit.word(name, parts)
        if not self._carries(row):
            return terms
        address, factor, digit = reading(shift - 2, 2)
        carries = sign * self._carry(row, factor, digit)
        return terms.plus(circuit.term(f"{name} carry", address, carries))


@dataclass(frozen=True)
class DspProduct:
    """`factor * position >> shift` in a DSP block. It rounds so that `sign` times it is a floor."""

    bits: int
    shift: int
    sign: int
    origin = 0

    def __call__(self, factor: Ints, position: Ints) -> Ints:
        return self.sign * (self.sign * factor * position >> self.shift)

    def widths(self, factor_bits: int) -> list[int]:
        return [max(factor_bits + self.bits - self.shift, 1)]

    def build(self, circuit: CurveCircuit, name: str, factor: int, position: int) -> Terms:
        """The product times `sign`, of a `factor` that already has that sign."""
        return Terms((circuit.add(Product(name, (factor, position), self.shift)),))
