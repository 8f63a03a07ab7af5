"""Counts the LUTs and flip-flops that synthesis is expected to make of a pipeline."""

import math
from functools import lru_cache
from typing import NamedTuple

from wavelut.flow.family import Family

from .blocks import dsps_for
from .cells import (
    Add,
    Cell,
    Force,
    Greater,
    Lookup,
    Multiply,
    Previous,
    Select,
    Subtract,
    Word,
)
from .pipeline import Pipeline

# The average LUTs for each bit of a comparison.
_COMPARED_BIT = 0.6


class AreaEstimate(NamedTuple):
    luts: int
    ffs: int


def count(pipeline: Pipeline, family: Family) -> AreaEstimate:
    tally = _Tally(pipeline, family)
    luts = sum(map(tally.luts, pipeline.cells))
    ffs = sum(mask.bit_count() for cell in pipeline.cells for mask in pipeline.waiting(cell))
    lines = (cell for cell in pipeline.cells if isinstance(cell, Previous))
    return AreaEstimate(round(luts), ffs + sum(pipeline.needed[cell].bit_count() for cell in lines))


class _Tally:
    def __init__(self, pipeline: Pipeline, family: Family) -> None:
        self.pipeline = pipeline
        self.family = family
        self.folded = {
            bit
            for cell in pipeline.cells
            if isinstance(cell, Add) and cell.folded
            for bit in cell.operands[1]
        }
        # The truth tables counted so far, by stage and address. Synthesis builds each only once.
        self.built: dict[tuple[int, Word], set[tuple[int, int]]] = {}

    def luts(self, cell: Cell) -> float:
        needed = self.pipeline.needed[cell]
        match cell:
            case Subtract():
                inverters = sum(bool(bit[0]) for bit in cell.operands[1])
                inverters *= self.family.inverter_luts * (not self.family.folds)
                return self.chain(needed.bit_length()) + inverters
            case Lookup():
                return sum(
                    self.column(cell, truth)
                    for k, truth in enumerate(_columns(cell.entries, cell.width))
                    if needed >> k & 1 and (cell, k) not in self.folded
                )
            case Add():
                return self.chain(needed.bit_length())
            case Multiply() if not dsps_for(cell, self.family):
                return math.prod(map(len, cell.operands))
            case Force():
                return self.force(cell, needed.bit_count())
            case Greater():
                width = len(cell.operands[0])
                return width + 1 if cell.subtracts else _COMPARED_BIT * width
            case Select():
                pairs = enumerate(zip(*cell.operands[1:], strict=True))
                return sum(needed >> k & 1 for k, (a, b) in pairs if a != b and (a[0] or b[0]))
        return 0

    def column(self, table: Lookup, truth: int) -> float:
        """The LUTs for one output bit of a table. It is halved until each piece fits a LUT."""
        (address,) = table.operands
        built = self.built.setdefault((table.stage, address), set())
        lut_inputs = self.family.lut_inputs

        def piece(truth: int, bits: int) -> float:
            if truth in _trivial(bits) or (truth, bits) in built:
                return 0
            built.add((truth, bits))
            if bits <= lut_inputs:
                return 1
            high, low = divmod(truth, 1 << (1 << bits - 1))
            halves = piece(low, bits - 1) + piece(high, bits - 1)
            return halves + self.family.multiplexer_luts * (high != low)

        luts = piece(truth, len(address))
        # A single two-way multiplexer has no other to share a LUT with, so it takes a whole one.
        return math.ceil(luts) if self.family.folds and len(address) == lut_inputs + 1 else luts

    def chain(self, width: int) -> float:
        """The sites of a carry chain, with the low bit that brings in its carry."""
        return width + 1 + self.family.adder_extra_luts * 9

    def force(self, cell: Force, bits: int) -> float:
        flags = cell.operands[1]
        gate = -(-(len(flags) - 1) // (self.family.lut_inputs - 1))
        if self.pipeline.first_read(cell) > cell.stage:
            return gate
        return 0 if cell.follows_force else bits + gate * (gate > 1)


def _all_ones(bits: int) -> int:
    return (1 << bits) - 1


@lru_cache(maxsize=8192)
def _columns(entries: tuple[int, ...], width: int) -> tuple[int, ...]:
    """The truth table of each bit of the entries."""
    words = [f"{entry:0{width}b}" for entry in reversed(entries)]
    return tuple(int("".join(column), 2) for column in zip(*words, strict=True))[::-1]


@lru_cache
def _trivial(bits: int) -> frozenset[int]:
    """The truth tables that need no LUT: the constants, and each address bit itself."""
    return frozenset((0, _all_ones(1 << bits), *_columns(tuple(range(1 << bits)), bits)))
