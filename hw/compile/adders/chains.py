"""Adds terms one after the other, in adders whose LUTs also hold the terms' tables.

A chain starts with its head, which needs no adder and so has all inputs of its LUTs to itself.
Every bit of an adder takes a site, even one that only passes a carry on. So most adders are short:
they end at the top of their term, and set their carry aside. The adder that closes a run of short
ones spans the whole sum, and adds their carries as one table in the bits above its own term.

Each adder's carry input takes one more bit, from a whole LUT. So a narrow table needs no adder at
all, and a table whose address is too wide can leave its finest steps to carry inputs, and fold.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from wavelut.hw.compile.builder import Builder
from wavelut.hw.compile.values import Number, PendingTable, Value
from wavelut.model.program import Range


class TermShape(NamedTuple):
    """What the plan knows of a term, which lies between 0 and `high`.

    It is ready in `stage`, and its lowest `zeros` bits are 0. If it `folds`, it takes no LUTs
    beside those of its adder. If it is a `table`, it can be split into bits, or take an offset.
    If `steps` is not 0, the table is one that folds plus that many steps of its lowest bit.
    """

    stage: int
    high: int
    zeros: int
    folds: bool
    table: bool
    steps: int

    @property
    def top(self) -> int:
        return self.high.bit_length()

    @property
    def room(self) -> int:
        """What can be added before the term needs another bit."""
        return (1 << self.top) - (1 << self.zeros) - self.high if self.table else 0


class ChainPlan(NamedTuple):
    """The order of a chain, by the positions of its terms. The last term of each run closes it.

    `carried` maps a term to the one whose bit or step enters its adder as the carry. A table that
    gives its steps away is still in the runs, and one that gives its bits away is not.
    """

    sites: float
    head: int
    runs: list[list[int]]
    carried: dict[int, int]


def add_chain(
    builder: Builder, name: str, terms: Sequence[Value], bias: int, patient: bool
) -> Value:
    """`bias + sum(terms)` for two or more terms that are never negative.

    If `patient`, the chain waits for a late term that is cheaper as its head than further on.
    """
    shapes = tuple(_shape(builder, term) for term in terms)
    _, head, runs, carried = _plan(shapes, bias, builder.family.term_inputs, patient)
    whole = Range(bias + sum(term.low for term in terms), bias + sum(term.high for term in terms))
    terms, carries = _split(terms, shapes, runs, carried, builder.family.term_inputs)
    for position, offset in _offsets(shapes, head, runs, bias).items():
        table = terms[position]
        assert isinstance(table, PendingTable)
        terms[position] = table.offset(offset)
        bias -= offset

    total, low, high = terms[head], terms[head].low, terms[head].high
    for run in runs:
        *shorts, closer = run
        low += sum(terms[k].low for k in run)
        high += sum(terms[k].high + (carries[k].high if k in carries else 0) for k in run)
        rider = PendingTable(f"carries {name}", (), (bias if run is runs[-1] else 0,))
        for position in shorts:
            term = terms[position]
            top = max(shapes[position].top, term.high.bit_length())
            total, aside = builder.add_short(name, total, term, carries.get(position), top)
            rider = rider.with_bit(aside, top)
        within = whole if run is runs[-1] else Range(low, high)
        total = _close(builder, name, total, terms[closer], rider, carries.get(closer), within)
    return total


def _shape(builder: Builder, term: Value) -> TermShape:
    folds, steps, inputs = builder.folds(term), 0, builder.family.term_inputs
    if isinstance(term, PendingTable) and len(term.address) == inputs + 1:
        coarse, lacking = term.coarse(inputs)
        if builder.folds(coarse) and lacking.high >> term.zeros < term.value_bits:
            steps = lacking.high >> term.zeros
    return TermShape(
        term.ready.stage, term.high, term.zeros, folds, isinstance(term, PendingTable), steps
    )


def _split(
    terms: Sequence[Value],
    shapes: Sequence[TermShape],
    runs: list[list[int]],
    carried: dict[int, int],
    inputs: int,
) -> tuple[list[Value], dict[int, PendingTable]]:
    """What is left of each term, and the table on the carry input of each adder that has one."""
    left, carries = list(terms), {}
    added, taken = {k for run in runs for k in run}, Counter[int]()
    for host, guest in carried.items():
        table, step = terms[guest], 1 << shapes[host].zeros
        assert isinstance(table, PendingTable)
        if guest in added:
            left[guest], lacking = table.coarse(inputs)
            carries[host] = lacking.holding([step * (e > taken[guest]) for e in lacking.entries])
            taken[guest] += step
        else:
            carries[host] = table.holding([entry & step for entry in table.entries])
    return left, carries


def _close(
    builder: Builder,
    name: str,
    total: Value,
    term: Value,
    rider: PendingTable,
    carry: PendingTable | None,
    within: Range,
) -> Number:
    """The sum of all four values, which lies `within` a range. One adder takes it, if it can."""
    if term.low >= 0 and not any(entry % (1 << term.high.bit_length()) for entry in rider.entries):
        return builder.add(name, total, term, rider, carry=carry, within=within)
    if isinstance(term, PendingTable) and not rider.address and not carry:
        return builder.add(name, total, term.offset(rider.low), within=within)
    return builder.add(name, builder.add(name, total, term, carry=carry), rider, within=within)


def _offsets(
    shapes: Sequence[TermShape], head: int, runs: list[list[int]], bias: int
) -> dict[int, int]:
    """What to add to which table, so that only bits above the last term are left of `bias`."""
    last = runs[-1][-1]
    # A term below a table of carries must not grow.
    tables = [k for run in runs for k in run[: -1 if run[1:] else 1] if shapes[k].table]
    offsets: dict[int, int] = {}
    if last in tables:
        rest = bias % (1 << shapes[last].zeros)
        offsets[last] = bias - rest
    else:
        rest = low_bits = bias % (1 << shapes[last].top)
        for position in reversed([k for run in runs for k in run]):
            shape = shapes[position]
            offsets[position] = min(rest >> shape.zeros << shape.zeros, shape.room)
            rest -= offsets[position]
        if tables and rest >> shapes[head].zeros << shapes[head].zeros > shapes[head].room:
            rest = low_bits % (1 << shapes[tables[-1]].zeros)
            offsets = {tables[-1]: low_bits - rest}
    if shapes[head].table:
        offsets[head] = rest
    return {position: offset for position, offset in offsets.items() if offset}


@lru_cache(maxsize=4096)
def _plan(shapes: tuple[TermShape, ...], bias: int, most_carries: int, patient: bool) -> ChainPlan:
    """The cheapest plan with the early and narrow terms first."""
    order = sorted(range(len(shapes)), key=shapes.__getitem__)
    early = [k for k in order if shapes[k].stage == shapes[order[0]].stage]
    wide = [k for k in (order if patient else early) if not shapes[k].folds]
    heads = dict.fromkeys([*wide[:2], *wide[-2:], *early[:2], early[-1]])
    plans = (
        _plan_from(shapes, head, [k for k in order if k != head], bias, most_carries)
        for head in heads
    )
    return min(plans, key=lambda plan: plan.sites)


def _plan_from(
    shapes: tuple[TermShape, ...], head: int, order: list[int], bias: int, most_carries: int
) -> ChainPlan:
    """The cheapest way to cut `order` into runs.

    Its `sites` serve only to compare plans. They leave out the tables that cannot fold, and count
    each term from bit 0.
    """
    carried, thinned = _carried(shapes, order)
    alone = {head, *carried.values()} - thinned
    order = [k for k in order if k not in alone]
    tops = [shapes[k].top for k in order]
    highs = (shapes[k].high + (carried.get(k) in alone) * (1 << shapes[k].zeros) for k in order)
    widths = [high.bit_length() for high in accumulate(highs, initial=shapes[head].high)]
    widths[-1] = Range(bias, bias + sum(shape.high for shape in shapes)).width
    room = sum(shapes[k].room for k in (head, *order))

    # For each number of terms: their least sites, and where their last run starts.
    best: list[tuple[float, int]] = [(0, 0)]
    for end in range(1, len(order) + 1):
        choices, shorts, closer = [(best[end - 1][0], end - 1)], 0.0, tops[end - 1]
        for start in reversed(range(max(end - 1 - most_carries, 0), end - 1)):
            # On a tie a whole adder wins, since a table of carries is slower.
            shorts += max(tops[start], closer) + 1.05
            closer = min(tops[start], closer)
            widens = end == len(order) and bias % (1 << closer) > room
            choices.append((best[start][0] + shorts + widens, start))
        sites, start = min(choices)
        best.append((sites + widths[end], start))

    runs: list[list[int]] = []
    end = len(order)
    while end:
        run = order[best[end][1] : end]
        last = min(reversed(run), key=lambda k: shapes[k].top)
        runs.insert(0, [*(k for k in run if k != last), last])
        end -= len(run)
    own = sum(shapes[k].top if shapes[k].folds else shapes[k].zeros for k in alone)
    own -= sum(shapes[k].top - shapes[k].zeros - shapes[k].steps for k in thinned)
    return ChainPlan(best[-1][0] + own, head, runs, carried)


def _carried(shapes: Sequence[TermShape], order: list[int]) -> tuple[dict[int, int], set[int]]:
    """Gives steps and bits of tables to adders that start at that bit, the best savings first.

    The second result has the tables that give steps.
    """
    hosts = Counter(shapes[k].zeros for k in order)
    columns: dict[int, Sequence[int]] = {}
    stepped = (k for k in order if shapes[k].steps)
    for position in sorted(stepped, key=lambda k: (shapes[k].steps, -shapes[k].high)):
        shape = shapes[position]
        if hosts[shape.zeros] >= shape.steps:
            hosts[shape.zeros] -= shape.steps
            columns[position] = [shape.zeros] * shape.steps
    thinned = set(columns)
    for position in sorted(order, key=lambda k: shapes[k].top - shapes[k].zeros):
        shape = shapes[position]
        bits = range(shape.zeros, shape.top)
        # A table that is split up is no host any more.
        fits = all(hosts[bit] > (bit == shape.zeros) for bit in bits)
        if fits and shape.table and position not in thinned:
            hosts.subtract([shape.zeros, *bits])
            columns[position] = bits
    free = [k for k in reversed(order) if k in thinned or k not in columns]
    carried = {}
    for guest, own in columns.items():
        for column in own:
            host = next(k for k in free if shapes[k].zeros == column)
            free.remove(host)
            carried[host] = guest
    return carried, thinned
