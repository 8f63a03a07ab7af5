"""The multiplexers and memories of a Timetable, and the cheapest Timetable that was found."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy  # It loads its slow solvers only when they are used.

from wavelut.flow.family import Family
from wavelut.hw.compile.schedule import find_family, schedule
from wavelut.model.arrays import Ints
from wavelut.model.port import width_of
from wavelut.model.program import Program

from .jobs import Held, Job, Ranking, Term, Unfolded, lower
from .timetable import Timetable

_ADDRESS_BITS = (4, 5, 6)
_SEEDS = 6
# In LUTs: the price of a block RAM that is allowed and free, and of a clock of latency.
_BLOCK_PRICE, _CLOCK_PRICE = 4, 0.1
# The control bits that a block could hold would take this many LUTs.
_SCARCE_BLOCK_PRICE = 40


class MuxLine(NamedTuple):
    """Bit `place` of a `copy` of a word in a register, or without a `word`, of the RAM's data."""

    word: Held | None
    copy: int
    place: int


class Reader:
    """Bits of one word after another. `choices` has what each bit shows, by step.

    That is a MuxLine or a constant, and anything at a step that is left out. `fetches` has the job
    whose word the reader's own copy of the RAM gives, by time.
    """

    def __init__(self, timetable: Timetable, width: int) -> None:
        self.timetable = timetable
        self.choices: list[dict[int, MuxLine | int]] = [{} for _ in range(width)]
        self.fetches: dict[int, Job] = {}

    def lines(self, word: Held, bits: Iterable[int], time: int) -> list[MuxLine]:
        if isinstance(word, Job) and word in self.timetable.in_ram:
            self.fetches[time] = word
            return [MuxLine(None, 0, bit) for bit in bits]
        return [MuxLine(word, self.timetable.copy(word, time), bit) for bit in bits]

    def show(self, time: int, levels: Iterable[MuxLine | int], first: int = 0) -> None:
        for choices, level in zip(self.choices[first:], levels, strict=False):
            choices[time % self.timetable.fold] = level

    @property
    def options(self) -> list[set[MuxLine | int]]:
        return [set(choices.values()) for choices in self.choices]


class SharedTable(Reader):
    """A reader that addresses the `entries` of all its `terms`, which are given with their times.

    The upper address bits are the step, which costs no logic, unless the entries are `packed`.
    """

    def __init__(
        self, timetable: Timetable, terms: Sequence[tuple[int, Term | None]], *, packed: bool
    ) -> None:
        sizes = [len(term.bits) if term else 0 for _, term in terms]
        width = address_width(terms, timetable.fold, packed=packed)
        super().__init__(timetable, width)
        self.entries: Ints = np.zeros(1 << width, np.int64)
        self.in_ram = False
        end = 0
        for size, (time, term) in sorted(zip(sizes, terms, strict=True), key=lambda own: -own[0]):
            size = size if packed else max(sizes)
            start = end if packed else time % timetable.fold << size
            end = start + (1 << size)
            self.show(time, (start >> bit & 1 for bit in range(size, width)), size)
            if term:
                self.entries[start:end] = term.on(self._spread(term, time, size))
        for time, term in terms:
            self._settle(time, term)

    def _settle(self, time: int, term: Term | None) -> None:
        """Tie the address bits that do not matter to the term's own word, or else to a constant.

        Another sample's word may be undefined in a simulation, and would spoil this result.
        """
        own = self.lines(term.word, range(term.word.width), time) if term else []
        for place, choices in enumerate(self.choices):
            if time % self.timetable.fold not in choices:
                usable = (line for line in choices.values() if line in (0, 1, *own))
                self.show(time, [next(usable, 0)], place)

    def _spread(self, term: Term, time: int, size: int) -> list[int | None]:
        """Put each bit of a term on an address bit, if possible one that has its line already."""
        lines, options = self.lines(term.word, term.bits, time), self.options[:size]
        costs = [[(line not in own) * (100 + len(own)) for own in options] for line in lines]
        bits: list[int | None] = [None] * size
        for own, place in zip(*scipy.optimize.linear_sum_assignment(costs), strict=True):
            bits[place] = term.bits[own]
            self.show(time, [lines[own]], place)
        return bits

    @property
    def value_width(self) -> int:
        return width_of(min(int(self.entries.min()), -1), int(self.entries.max()))


def address_width(terms: Sequence[tuple[int, Term | None]], fold: int, *, packed: bool) -> int:
    sizes = [len(term.entries) if term else 1 for _, term in terms]
    return width_of(0, (sum(sizes) if packed else max(sizes) * fold) - 1)


@dataclass
class Layout:
    """`tables` are by lane. Of the `blocks` of RAM that it may take, it uses `used`."""

    timetable: Timetable
    family: Family
    blocks: int

    def __post_init__(self) -> None:
        timetable = self.timetable
        self.tables = [
            [self._table([*lane.terms(k)]) for k in range(lane.tables)] for lane in timetable.lanes
        ]
        self.rankings = {w: self._scores(w) for w in timetable.starts if isinstance(w, Ranking)}
        tables = [table for own in self.tables for table in own]
        self.readers: list[Reader] = [*tables, *self.rankings.values()]
        fetches = [(job, time) for own in self.readers for time, job in own.fetches.items()]
        self.page_bits = max((timetable.age(*own) for own in fetches), default=0).bit_length()
        self.ram_depth = 1 << width_of(0, timetable.fold - 1) + self.page_bits
        self.used = sum(
            blocks_for(self.family, self.ram_depth, len(ram_bits(own))) for own in self.readers
        )
        for table in sorted(tables, key=lambda table: -self._in_luts(table) / self._in_ram(table)):
            needed = self._in_ram(table)
            if self.used + needed <= self.blocks and self._in_luts(table) > _BLOCK_PRICE * needed:
                table.in_ram, self.used = True, self.used + needed

    def _table(self, terms: list[tuple[int, Term | None]]) -> SharedTable:
        fold = self.timetable.fold
        loose, tight = (1 << address_width(terms, fold, packed=own) for own in (False, True))
        packed = tight < loose and (not self.blocks or loose > min(self.family.ram_shapes))
        return SharedTable(self.timetable, terms, packed=packed)

    def _scores(self, ranking: Ranking) -> Reader:
        reader = Reader(self.timetable, width := max(score.width for score in ranking.scores))
        for time, score in enumerate(ranking.scores, self.timetable.starts[ranking]):
            reader.show(time, [*reader.lines(score, range(score.width), time), *[0] * width])
        return reader

    def _in_ram(self, table: SharedTable) -> int:
        return blocks_for(self.family, len(table.entries), table.value_width)

    def _in_luts(self, table: SharedTable) -> float:
        return table.value_width * bit_in_luts(self.family, len(table.entries))

    @property
    def control_room(self) -> int:
        """The control bits that fit into the blocks which are left."""
        shapes, left = self.family.ram_shapes.items(), self.blocks - self.used
        return max(left // math.ceil(self.timetable.fold / words) * bits for words, bits in shapes)

    def price(self) -> float:
        """A rough count of logic cells, which only serves to compare layouts."""
        if self.used > self.blocks:
            return math.inf
        timetable, per_input = self.timetable, self.family.multiplexer_luts
        options = [own for reader in self.readers for own in reader.options]
        muxes = [own for own in options if any(isinstance(line, MuxLine) for line in own)]
        copies: Counter[tuple[Held, int]] = Counter()
        for line in (line for own in muxes for line in own):
            if isinstance(line, MuxLine) and line.word:
                copies[line.word, line.place] = max(copies[line.word, line.place], line.copy + 1)
        control = sum((len(own) - 1).bit_length() for own in muxes)
        control += sum(bool(own.fetches) for own in self.readers) * self.ram_depth.bit_length()
        cells = per_input * sum(len(own) - 1 for own in muxes) + copies.total()
        cells += max(control - self.control_room, 0) * bit_in_luts(self.family, timetable.fold)
        for lane, tables in zip(timetable.lanes, self.tables, strict=True):
            stores = {job in timetable.in_ram for job in lane.starts}
            cells += lane.width * (lane.tables + per_input * len(stores))
            cells += sum(self._in_luts(table) for table in tables if not table.in_ram)
        return cells + _BLOCK_PRICE * self.used + _CLOCK_PRICE * timetable.latency


def blocks_for(family: Family, depth: int, width: int) -> int:
    shapes = family.ram_shapes.items()
    return min(math.ceil(depth / words) * math.ceil(width / bits) for words, bits in shapes)


def bit_in_luts(family: Family, depth: int) -> float:
    return max(depth / 2**family.lut_inputs * (1 + family.multiplexer_luts), 1)


def ram_bits(reader: Reader) -> list[int]:
    """The bits of the stored words that a reader takes from its RAM."""
    lines = (line for own in reader.options for line in own if isinstance(line, MuxLine))
    return sorted({line.place for line in lines if not line.word})


def lay_out(
    program: Program,
    fold: int,
    *,
    blocks: int,
    max_latency: int | None,
    clock_mhz: float | None,
    family: str | None,
) -> Layout:
    """The cheapest layout found within `max_latency`, or else the one with the least latency."""
    fabric = find_family(family)

    @cache
    def delay(word: Unfolded) -> int:
        return schedule(word.program, clock_mhz=clock_mhz, family=family).latency

    @cache
    def table_price(address_bits: int, width: int) -> float:
        depth = fold << address_bits
        in_ram = _SCARCE_BLOCK_PRICE * blocks_for(fabric, depth, width) if blocks else math.inf
        return min(in_ram, width * bit_in_luts(fabric, depth))

    def attempt(address_bits: int, ram_words: int, seed: int) -> Layout:
        work = lower(program, fold=fold, address_bits=address_bits, copy_inputs=ram_words > 0)
        search: dict = {"seed": seed, "table_price": table_price, "delay": delay}
        return Layout(Timetable(work, fold, ram_words=ram_words, **search), fabric, blocks)

    def rank(layout: Layout) -> tuple[bool, int, float]:
        late = max(layout.timetable.latency - max_latency, 0) if max_latency else 0
        return layout.used > blocks, late, layout.price()

    # With every step of the bus wanted, a word that is seldom read may take a busy one's step.
    ram_words = sorted({0, fold, fold - fold // 8} if blocks else {0})
    tried = {shape: attempt(*shape, 0) for shape in product(_ADDRESS_BITS, ram_words)}
    best = min(tried, key=lambda shape: rank(tried[shape]))
    return min(tried[best], *(attempt(*best, seed) for seed in range(1, _SEEDS)), key=rank)
