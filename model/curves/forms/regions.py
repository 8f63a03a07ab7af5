"""Uneven segments: regions of the codes, each stretched to the same length by a shifter.

For a logarithm the regions are octaves, and this is normalising by leading zeros.
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wavelut.model.arrays import Ints

from .circuit import CurveCircuit

# The most bits of the code that one table reads to find the region, and the bits that each further
# table adds.
_FIRST_BITS, _FURTHER_BITS = 7, 4


@dataclass(frozen=True)
class Regions:
    """Aligned blocks of `2 ** level` codes, in order. Their number is a power of two."""

    levels: tuple[int, ...]

    @classmethod
    def split(
        cls, bits: int, count: int, need: Callable[[int, int], float], levels: range
    ) -> "Regions":
        """`count` regions, made by halving the one with the greatest `need(start, level)`.

        As far as their number allows, all have one of the `levels`.
        """

        def rank(start: int, level: int) -> float:
            if level <= levels.start:
                return math.inf
            return -need(start, level) if level in levels else -math.inf

        heap = [(0.0, -bits, 0)]
        while len(heap) < count:
            _, negated, start = heapq.heappop(heap)
            level = -negated - 1
            for half in start, start + (1 << level):
                heapq.heappush(heap, (rank(half, level), -level, half))
        return cls(tuple(-negated for _, negated, _ in sorted(heap, key=lambda own: own[2])))

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum([0, *(1 << level for level in self.levels)])[:-1]

    @property
    def index_bits(self) -> int:
        return len(self.levels).bit_length() - 1

    @property
    def code_bits(self) -> int:
        return sum(1 << level for level in self.levels).bit_length() - 1

    def first_codes(self, bits: int) -> Ints:
        """The first code of each of the `2 ** bits` places in each region, as one array.

        In a region with fewer codes than places, a code lands on the first of those that show it.
        """
        places, levels = np.arange(1 << bits), np.array(self.levels)[:, None]
        return (self.starts[:, None] + (places << levels >> bits)).ravel()

    def rough_sites(self, bits: int, lut_inputs: int) -> float:
        if len(self.levels) == 1:
            return 0.0
        stages = self._stages(lut_inputs)
        selects = sum((len(shifts) - 1).bit_length() for shifts, _ in stages)
        depth = self.code_bits - min(self.levels)
        lookup = (self.index_bits + selects) * max(1, (depth - lut_inputs) * 0.7 + 1)
        return lookup + sum(min(width, max(self.levels)) for width in self._widths(bits, stages))

    def _stages(self, lut_inputs: int) -> list[tuple[list[int], Ints]]:
        """For each rank of multiplexers, its shifts to the left and each region's choice."""
        ways = 4 if lut_inputs >= 6 else 2
        left, stages = max(self.levels) - np.array(self.levels), []
        while left.any():
            unit = 1
            while len(np.unique(left // unit)) > ways:
                unit *= ways
            shifts, choices = np.unique(left // unit * unit, return_inverse=True)
            stages.append((shifts.tolist(), choices))
            left = left % unit
        return stages

    @staticmethod
    def _widths(bits: int, stages: list[tuple[list[int], Ints]]) -> list[int]:
        """The bits that each stage passes on."""
        return [bits + sum(max(own) for own, _ in stages[at + 1 :]) for at in range(len(stages))]

    def build(self, circuit: CurveCircuit, name: str, code: int, bits: int, lut_inputs: int) -> int:
        """A word of the region's index above `bits` bits of the place in the region."""
        width = max(self.levels)
        if width == min(self.levels):
            return circuit.fields(name, code, (width - bits, self.index_bits + bits))
        address, regions = self._find(circuit, name, code)
        stages, word = self._stages(lut_inputs), code
        for rank, kept in enumerate(self._widths(bits, stages)):
            shifts, choices = stages[rank]
            choice = circuit.table(f"{name} shift{rank}", address, choices[regions])
            kept = min(kept, width)
            word = _shifted(circuit, f"{name} shifted{rank}", word, width, kept, choice, shifts)
            width = kept
        index = circuit.table(f"{name} region", address, regions)
        return circuit.joined(f"{name} stretched", index, word, bits)

    def _find(self, circuit: CurveCircuit, name: str, code: int) -> tuple[int, Ints]:
        """An address, and the region at each of its values.

        Where the top bits leave the region open, further tables count the regions below.
        """
        bits, finest = self.code_bits, min(self.levels)

        def region(codes: Ints) -> Ints:
            return np.searchsorted(self.starts, codes, "right") - 1

        level = finest if bits - finest <= _FIRST_BITS else bits - _FIRST_BITS + 1
        address = circuit.fields(f"{name} top", code, (level, bits - level))
        blocks = np.arange(1 << bits - level) << level
        if level == finest:
            return address, region(blocks)
        terms = circuit.term(f"{name} coarse region", address, region(blocks))
        while level > finest:
            is_open = region(blocks) < region(blocks + (1 << level) - 1)
            counted = np.where(is_open, np.cumsum(is_open), 0)
            numbers = circuit.table(f"{name} open{level}", address, counted)
            count = min(_FURTHER_BITS + (is_open.sum() == 1), level - finest)
            level -= count
            lower = circuit.fields(f"{name} from{level}", code, (level, count))
            address = circuit.joined(f"{name} block{level}", numbers, lower, count)
            # Number 0 is for codes whose region is settled: all its blocks are one single code.
            inner = blocks[is_open, None] + (np.arange(1 << count) << level)
            blocks = np.vstack([np.full(1 << count, self._settled_block(level)), inner])
            passed = region(blocks) - region(blocks[:, :1])
            terms = terms.plus(circuit.term(f"{name} region{level}", address, passed.ravel()))
            blocks = blocks.ravel()
        index = circuit.wrapped(f"{name} index", terms, self.index_bits)
        return index, np.arange(len(self.levels))

    def _settled_block(self, level: int) -> int:
        """The start of a block that no table needs to look into."""
        return int(self.starts[np.argmax(self.levels)])


def _shifted(
    circuit: CurveCircuit,
    name: str,
    word: int,
    width: int,
    kept: int,
    choice: int,
    shifts: list[int],
) -> int:
    """The top `kept` of the `width` lowest bits of `word << shifts[choice]`."""
    wires = circuit.joined(f"{name} inputs", choice, word, width)
    select, parts = (width, (len(shifts) - 1).bit_length()), []
    for bit in range(kept):
        sources = [width - kept + bit - shift for shift in shifts]
        read = [(source, 1) for source in sources if source >= 0]
        address = circuit.fields(f"{name} address", wires, *read, select)
        entries = np.arange(1 << len(read) + select[1])
        chosen = entries >> len(read)
        passed = (entries >> chosen & 1) * (chosen < len(read))
        parts.append(circuit.term(f"{name} bit{bit}", address, passed << bit))
    joined = circuit.word(name, parts)
    return joined.sources[0] if joined.sources else circuit.total(name, joined)
