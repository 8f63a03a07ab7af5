"""Adds many one-bit tables, the votes, in a tree of counters.

All bits lie on a heap, each in the column of its weight. A counter takes some and puts back their
sum, which has fewer, until no column has more than one. There are two kinds of counter.

A table counts as many bits as a LUT reads, and takes a LUT for each bit of the sum. Six bits become
three, so each bit that leaves the heap costs a site.

An adder has a smaller table of that kind in its own LUTs, and takes one more bit in each column.
Its carry input occupies a site too, but that can hold a LUT which has to be built anyway: a vote,
or a bit of a table. Seven bits then become three in three further sites.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import product
from typing import NamedTuple

from wavelut.flow.sites import Packing
from wavelut.hw.compile.builder import Builder, registered
from wavelut.hw.compile.cells import ZERO
from wavelut.hw.compile.values import START, Number, PendingTable, varying_bits
from wavelut.model.program import Range

# For each column: one-bit tables. One that is only a wire, or its inverse, is on the heap.
Columns = defaultdict[int, list[PendingTable]]
# A table that counts so many bits of its own column, and so many of the next.
Group = tuple[int, int]


class CounterShape(NamedTuple):
    """A counter whose columns are numbered from its lowest, and whose sum has `width` bits.

    `tables` have their lowest column and their Group. An adder also takes a bit from each of the
    columns `singles`, and may have a `carry`. It `takes` so many bits from each column in all.
    """

    tables: tuple[tuple[int, Group], ...]
    singles: tuple[int, ...]
    carry: bool
    takes: tuple[int, ...]
    width: int
    sites: int

    @property
    def removed(self) -> int:
        return sum(self.takes) - self.width


def count_votes(
    builder: Builder, name: str, votes: Sequence[PendingTable], bias: int, *, held: bool
) -> Number:
    """`bias + sum(votes)`. If `held`, a register follows every table that another one reads."""
    whole = Range(bias + sum(v.low for v in votes), bias + sum(v.high for v in votes))
    tree = _Tree(builder, name, varying_bits(*whole), held)
    tree.put(PendingTable(name, (), (whole.low,)), 0, tree.spare)
    arriving: defaultdict[int, Columns] = defaultdict(lambda: defaultdict(list))
    for vote in votes:
        if vote.address:
            tree.put(vote.offset(-vote.low), 0, arriving[vote.ready.stage])
    for stage in range(min(arriving, default=0), max(arriving, default=-1) + 1):
        for column, bits in arriving[stage].items():
            for bit in bits:
                tree.put(bit, column, tree.spare)
        tree.next_level(is_complete=False)
    while max(tree.heights(), default=0) > 1:
        tree.next_level(is_complete=True)
    return tree.result(whole)


class _Tree:
    """`heap` has the bits that are on wires, and `spare` those whose LUT is still to be built."""

    def __init__(self, builder: Builder, name: str, width: int, held: bool) -> None:
        self.builder, self.name, self.width, self.held = builder, name, width, held
        self.heap: Columns = defaultdict(list)
        self.spare: Columns = defaultdict(list)
        family = builder.family
        self.fabric = family.lut_inputs, family.packing
        # The sites that plain tables take for each bit that they remove.
        self.rate = 1 if family.folds else 2

    def put(self, table: PendingTable, column: int, columns: Columns) -> None:
        """Splits a table into bits. Those beyond the width of the whole sum do not count."""
        for position in range(self.width - column):
            bit = table.holding([entry >> position & 1 for entry in table.entries])
            if bit.high:
                is_wire = columns is self.spare and len(bit.address) <= 1
                (self.heap if is_wire else columns)[column + position].append(bit)

    def heights(self) -> list[int]:
        return [len(self.heap[column]) + len(self.spare[column]) for column in range(self.width)]

    def next_level(self, *, is_complete: bool) -> None:
        """One layer of counters. Unless the heap `is_complete`, more votes are to come."""
        sums: Columns = defaultdict(list)
        for bits in self.heap.values():
            # Adders take from the end, where the plain wires are. Tables invert at no cost.
            bits.sort(key=lambda bit: bit.entries == (0, 1))
        is_stuck = is_complete and not any(self.spare.values())
        if is_complete and (last := self._last_adder()):
            self._build(*last, sums)
            is_stuck = False
        for column in range(self.width):
            while (shape := self._best(column)) and self._waste(shape) <= 0:
                self._build(column, shape, sums)
                is_stuck = False
        if is_stuck:
            found = [(at, shape) for at in range(self.width) if (shape := self._best(at))]
            self._build(*min(found, key=lambda own: self._waste(own[1])), sums)
        for column in range(self.width):
            self.heap[column] += sums[column]
            # A vote that waits for the next level can be the carry input of an adder there.
            waiting = 0 if is_complete or self.rate > 1 else self.heights()[column] // 7
            while len(self.spare[column]) > waiting:
                wires = self.builder.wires(self.spare[column].pop())
                self._onto(self.heap, column, registered(wires) if self.held else wires)

    def result(self, whole: Range) -> Number:
        bits = [
            self.builder.wires(own[0]) if (own := self.heap[k] + self.spare[k]) else None
            for k in range(self.width)
        ]
        ready = max((bit.ready for bit in bits if bit), default=START)
        return Number.of(tuple(bit.bits[0] if bit else ZERO for bit in bits), *whole, ready)

    def _shapes(self, column: int) -> tuple[CounterShape, ...]:
        most = self.fabric[0] + 1
        heights = tuple(min(len(self.heap[k]), most) for k in range(column, self.width))
        return _shapes(heights, bool(self.spare[column]), *self.fabric)

    def _waste(self, shape: CounterShape) -> int:
        return shape.sites - self.rate * shape.removed

    def _best(self, column: int) -> CounterShape | None:
        useful = (shape for shape in self._shapes(column) if shape.removed > 0)
        return min(useful, key=lambda own: (self._waste(own), -own.takes[0]), default=None)

    def _last_adder(self) -> tuple[int, CounterShape] | None:
        """A counter that leaves no column with two bits, and its lowest column."""
        heights = self.heights()
        column = next(k for k, height in enumerate(heights) if height > 1)
        rest = heights[column:]

        def finishes(shape: CounterShape) -> bool:
            left = (height - taken for height, taken in zip(rest, shape.takes, strict=True))
            return all(bits <= (k >= shape.width) for k, bits in enumerate(left))

        found = min(filter(finishes, self._shapes(column)), key=lambda s: s.sites, default=None)
        return found and (column, found)

    def _build(self, column: int, shape: CounterShape, sums: Columns) -> None:
        heap, tables = self.heap, []
        for start, group in shape.tables:
            bits = [
                _raised(heap[column + start + k].pop(0), start + k)
                for k, count in enumerate(group)
                for _ in range(count)
            ]
            tables.append(reduce(PendingTable.plus, bits, PendingTable(self.name, (), (0,))))
        if not shape.singles:
            self.put(tables[0], column, self.spare)
            return
        singles = {k: self.builder.wires(heap[column + k].pop()) for k in shape.singles}
        word = tuple(singles[k].bits[0] if k in singles else ZERO for k in range(max(singles) + 1))
        ready = max(single.ready for single in singles.values())
        first = Number(word, 0, sum(1 << k for k in singles), ready)
        carry = (self.spare[column] or heap[column]).pop(0) if shape.carry else None
        within = Range(0, (1 << shape.width) - 1)
        total = self.builder.add(self.name, first, *tables, carry=carry, within=within)
        self._onto(sums, column, total)

    def _onto(self, columns: Columns, column: int, number: Number) -> None:
        for position, wire in enumerate(number.bits, column):
            if wire != ZERO:
                bit = Number((wire,), 0, 1, number.ready)
                columns[position].append(PendingTable.of("", bit, (0, 1)))


def _raised(bit: PendingTable, shift: int) -> PendingTable:
    return PendingTable("", bit.address, tuple(e << shift for e in bit.entries), bit.ready)


@lru_cache(maxsize=4096)
def _shapes(
    heights: tuple[int, ...], has_spare: bool, lut_inputs: int, packing: Packing
) -> tuple[CounterShape, ...]:
    """The counters that start in the first column of a heap with these `heights`."""
    columns, found = len(heights), []
    for group in _groups(heights, lut_inputs):
        if group[0] > 1:
            width = min(_span(group), columns)
            padded = (*group, *[0] * columns)[:columns]
            found.append(CounterShape(((0, group),), (), False, padded, width, width))
    shares_carry = has_spare and packing.shared_inputs >= lut_inputs
    term_inputs = max(packing.shared_inputs - 1, 1)
    for carry in (False, True):
        left = [heights[0] - (carry and not has_spare) - 1, *heights[1:]]
        for tables in _rows(tuple(left), 0, term_inputs) if left[0] > 0 else ():
            counted = [0] * (columns + 1)
            for start, (own, above) in tables:
                counted[start] += own
                counted[start + 1] += above
            start, group = tables[-1]
            for end in range(start + 1, min(start + _span(group), columns) + 1):
                singles = (0, *(k for k in range(1, end) if counted[k] < heights[k]))
                takes = [counted[k] + (k in singles) + (carry and not k) for k in range(columns)]
                width = min(sum(n << k for k, n in enumerate(takes)).bit_length(), columns)
                chain = width + carry
                sites = chain + -chain % packing.chain_step + packing.chain_ends
                sites -= carry and shares_carry
                own_tables = tuple(table for table in tables if any(table[1]))
                found.append(CounterShape(own_tables, singles, carry, tuple(takes), width, sites))
    return tuple(found)


def _rows(
    heights: tuple[int, ...], start: int, inputs: int
) -> Iterator[tuple[tuple[int, Group], ...]]:
    """Tables that lie side by side from column `start` up. Only the first cannot be empty."""
    for group in _groups(heights[start:], inputs):
        # A table that could count one more bit in the same LUTs is never the best.
        more = (group[0] + 1, group[1])
        has_room = more[0] < heights[start] and sum(more) <= inputs and _span(more) == _span(group)
        if has_room or not (group[0] or (start and not group[1])):
            continue
        yield ((start, group),)
        if (end := start + _span(group)) < len(heights):
            yield from (((start, group), *rest) for rest in _rows(heights, end, inputs))


def _groups(heights: tuple[int, ...], inputs: int) -> Iterator[Group]:
    """The tables of up to `inputs` bits whose sum has at most three."""
    own, above = (*heights, 0)[:2]
    for group in product(range(own + 1), range(above + 1)):
        if sum(group) <= inputs and _span(group) <= 3:
            yield group


def _span(group: Group) -> int:
    """The columns that a table's sum reaches. An empty table leaves one column out."""
    return max((group[0] + 2 * group[1]).bit_length(), 1)
