"""Counts the LUT sites and flip-flops that a pipeline is expected to occupy."""

import math
from functools import lru_cache
from typing import NamedTuple

from wavelut.flow.family import Family

from .blocks import dsps_for
from .cells import (
    ZERO,
    Add,
    Bit,
    Cell,
    Force,
    Greater,
    Lookup,
    Multiply,
    Previous,
    Ram,
    Select,
    Source,
    Subtract,
    Word,
)
from .pipeline import Pipeline

# The average LUTs for each bit of a comparison, and of an adder that has no carry chain.
_COMPARED_BIT, _SOFT_ADDER_BIT = 0.7, 1.7


class AreaEstimate(NamedTuple):
    """`luts` are LUT sites, as in a netlist's Cost."""

    luts: int
    ffs: int


def count(pipeline: Pipeline, family: Family) -> AreaEstimate:
    tally = _Tally(pipeline, family)
    sites = sum(map(tally.sites, pipeline.cells))
    sites += sum(tally.carry_chain(chain.width) for chain in pipeline.shared)
    sites += len({adder.stage for adder in tally.shared})
    ffs = sum(mask.bit_count() for cell in pipeline.cells for mask in pipeline.waiting(cell))
    lines = (cell for cell in pipeline.cells if isinstance(cell, Previous))
    ffs += sum(pipeline.needed[cell].bit_count() for cell in lines)
    if not family.packing.bypass:
        sites += ffs - sum(map(tally.packed_ffs, pipeline.cells))
    return AreaEstimate(max(round(sites), math.ceil(ffs / family.ffs_per_lut)), ffs)


class _Tally:
    def __init__(self, pipeline: Pipeline, family: Family) -> None:
        self.pipeline = pipeline
        self.family = family
        self.shared = {adder for chain in pipeline.shared for adder in chain.widths}
        # For each table bit that feeds an adder, the most inputs with which it shares that site.
        self.beside_carry: dict[Bit, int] = {}
        inputs = family.packing.shared_inputs
        for cell in pipeline.cells:
            if isinstance(cell, Add) and cell.folded:
                for total, term in zip(*cell.operands, strict=True):
                    bit = total if term == ZERO else term
                    if bit[0] and bit[0].stage == cell.stage:
                        self.beside_carry[bit] = inputs - bool(total[0] and term[0])
        # The truth tables counted so far, by stage and address. Synthesis builds each only once.
        self.built: dict[tuple[int, Word], set[tuple[int, int]]] = {}

    def sites(self, cell: Cell) -> float:
        needed = self.pipeline.needed[cell]
        match cell:
            case Lookup():
                bits = len(cell.operands[0])
                return sum(
                    self.column(cell, truth)
                    for k, truth in enumerate(_columns(cell.entries, cell.width))
                    if needed >> k & 1
                    and _support(truth, bits) > self.beside_carry.get((cell, k), 0)
                )
            case Add() if cell not in self.shared:
                return self.adder(needed.bit_length())
            case Subtract():
                # Where the adder's LUTs invert the term, its lowest result is inverted back.
                inverters = sum(bool(bit[0]) for bit in cell.operands[1])
                inverters = 1 if self.family.folds else inverters * self.family.inverter_luts
                return self.adder(needed.bit_length()) + inverters
            case Multiply() if not dsps_for(cell, self.family):
                return math.prod(map(len, cell.operands))
            case Force():
                return self.force(cell, needed.bit_count())
            case Greater():
                width = len(cell.operands[0])
                if not cell.subtracts:
                    return _COMPARED_BIT * width
                return self.adder(width + 1) + width * self.family.inverter_luts * (
                    not self.family.folds
                )
            case Select():
                pairs = enumerate(zip(*cell.operands[1:], strict=True))
                return sum(needed >> k & 1 for k, (a, b) in pairs if a != b and (a[0] or b[0]))
        return 0

    def packed_ffs(self, cell: Cell) -> int:
        """The flip-flops that are the only readers of one of the cell's LUTs."""
        waiting = self.pipeline.waiting(cell)
        if not waiting or isinstance(cell, Source | Previous | Ram):
            return 0
        alone = waiting[0] & ~self.pipeline.read_at_once(cell)
        if isinstance(cell, Force):
            sources = (source for k, (source, _) in enumerate(cell.operands[0]) if alone >> k & 1)
            computed = (own for own in sources if not isinstance(own, Source | Previous | None))
            return sum(source.stage == cell.stage for source in computed)
        return alone.bit_count()

    def column(self, table: Lookup, truth: int) -> float:
        """The LUTs for one output bit of a table. It is halved until each piece fits a LUT."""
        (address,) = table.operands
        built = self.built.setdefault((table.stage, address), set())
        lut_inputs = self.family.lut_inputs
        beyond = _support(truth, len(address)) - lut_inputs
        is_joint = table.width == 1 and len({cell for cell, _ in address}) > 2
        if is_joint and beyond > 0 and self.family.multiplexer_luts < 1:
            # Such a table has no pieces in common with others, and the slice joins its LUTs.
            return 1 << beyond

        def piece(truth: int, bits: int) -> float:
            if truth in _trivial(bits) or (truth, bits) in built:
                return 0
            built.add((truth, bits))
            if _support(truth, bits) <= lut_inputs:
                return 1
            high, low = divmod(truth, 1 << (1 << bits - 1))
            halves = piece(low, bits - 1) + piece(high, bits - 1)
            return halves + self.family.multiplexer_luts * (high != low)

        luts = piece(truth, len(address))
        # A single two-way multiplexer has no other to share a LUT with, so it takes a whole one.
        return math.ceil(luts) if self.family.folds and len(address) == lut_inputs + 1 else luts

    def adder(self, width: int) -> float:
        if width > self.family.packing.soft_adder:
            return self.carry_chain(width)
        return width * (1 if self.family.folds else _SOFT_ADDER_BIT)

    def carry_chain(self, width: int) -> int:
        packing = self.family.packing
        return width + -width % packing.chain_step + packing.chain_ends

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
def _address_bits(bits: int) -> tuple[int, ...]:
    """The truth table of each bit of an address."""
    return _columns(tuple(range(1 << bits)), bits)


@lru_cache
def _trivial(bits: int) -> frozenset[int]:
    """The truth tables that need no LUT: the constants, and each address bit itself."""
    return frozenset((0, _all_ones(1 << bits), *_address_bits(bits)))


@lru_cache(maxsize=65536)
def _support(truth: int, bits: int) -> int:
    """The number of address bits on which a truth table depends."""
    return sum(
        (truth ^ truth << (1 << k)) & where_set != 0
        for k, where_set in enumerate(_address_bits(bits))
    )
