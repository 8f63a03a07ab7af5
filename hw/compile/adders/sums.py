"""Lowers a Sum to adders: chains of them where tables fold into their LUTs, and else a tree."""

import heapq
import math
from collections.abc import Sequence
from itertools import count

from wavelut.hw.compile.builder import Builder
from wavelut.hw.compile.values import (
    Complement,
    Number,
    PendingTable,
    PendingWord,
    Value,
    varying_bits,
)

from .chains import add_chain


def lower_sum(
    builder: Builder,
    name: str,
    terms: Sequence[Value | Complement],
    bias: int,
    *,
    chain: int,
    patient: bool,
) -> Value:
    """`bias + sum(terms)`, with at most `chain` tables in a row.

    If `patient`, a chain waits for a late table that is cheaper at its head than further on.
    """
    added = [term for term in terms if not isinstance(term, Complement)]
    inverted = [term for term in terms if isinstance(term, Complement)]
    bias += sum(term.low for term in added if term.low == term.high)
    bias += sum(term.ones for term in inverted)
    added = [term for term in added if term.low < term.high]
    if not inverted:
        return _total(builder, name, added, bias, chain, patient)
    taken = builder.wires(_tree(builder, name, [term.plain for term in inverted]))
    if bias or any(isinstance(term, PendingTable) for term in added):
        # Subtracting a constant 0 bit takes an inverter, and a constant 1 takes none. So the upper
        # bits of the subtrahend are made ones, and the bias makes up for that.
        lift = 1 << len(taken.bits)
        taken = Number.of(taken.bits, taken.low - lift, taken.high - lift, taken.ready)
        bias -= lift
    total = builder.wires(_total(builder, name, added, bias, chain, patient), taken.ready.stage)
    return builder.subtract(name, total, taken)


def _total(
    builder: Builder, name: str, terms: list[Value], bias: int, chain: int, patient: bool
) -> Value:
    if not builder.family.folds:
        terms = _with_rows_added(builder, name, terms)
    tables = [term for term in terms if isinstance(term, PendingTable)]
    others = [term for term in terms if not isinstance(term, PendingTable)]
    bias += sum(table.low for table in tables)
    tables = _merge(builder, [table.offset(-table.low) for table in tables])
    bias += sum(table.low for table in tables)
    terms = [*(table.offset(-table.low) for table in tables if table.top), *others]

    groups = [[term] for term in terms]
    if any(map(builder.folds, terms)):
        groups = _chains(builder, [term for term in terms if term.low >= 0], chain)
        groups += [[term] for term in terms if term.low < 0]
    host = min(groups, key=lambda group: _cost_of_bias(group, bias), default=[])
    partials: list[Value] = []
    for group in groups:
        offset, first = bias * (group is host), group[0]
        if len(group) > 1:
            partials.append(add_chain(builder, name, group, offset, patient))
        elif isinstance(first, PendingTable):
            partials.append(first.offset(offset))
        else:
            partials.append(first)
            continue
        bias -= offset
    if bias or not partials:
        partials.append(PendingTable(name, (), (bias,)))
    return _tree(builder, name, partials)


def _with_rows_added(builder: Builder, name: str, terms: list[Value]) -> list[Value]:
    """`terms`, with the rows of a product added up first, from the narrowest.

    Tables of 0 and 1 enter by the carry inputs.
    """
    widest = max((term.high for term in terms if isinstance(term, PendingWord)), default=-1)
    others = [term for term in terms if term.low < 0 or term.high > widest]
    rows = sorted((t for t in terms if t.low >= 0 and t.high <= widest), key=lambda t: t.high)
    if len(rows) < 2:
        return terms
    bits = [row for row in rows if isinstance(row, PendingTable) and row.high == 1]
    carries = bits[: (len(rows) - 1) // 2]
    total, *rest = (row for row in rows if not any(row is carry for carry in carries))
    for row in rest:
        total = builder.add(name, total, row, carry=carries.pop() if carries else None)
    return [*others, total]


def _cost_of_bias(group: list[Value], bias: int) -> tuple[float, int]:
    """Ranks the places for a bias: by the table bits that it adds, and then nearest the root."""
    first, high = group[0], sum(term.high for term in group)
    if len(group) > 1:
        return 0, -high
    if not isinstance(first, PendingTable):
        return math.inf, 0
    return varying_bits(bias, bias + high) - first.top, -high


def _merge(builder: Builder, tables: list[PendingTable]) -> list[PendingTable]:
    """Joins tables whose addresses fit one LUT together."""
    family = builder.family
    merged: list[PendingTable] = []
    for table in sorted(tables, key=lambda table: (-len(table.address), -table.top)):
        if not _join(merged, table, family.term_inputs):
            merged.append(table)
    if all(len(table.address) <= family.term_inputs for table in merged):
        # The head of a chain has the whole LUT to itself.
        for table in sorted(merged, key=lambda table: -table.value_bits):
            others = [other for other in merged if other is not table]
            if _join(others, table, family.lut_inputs):
                return others
    return merged


def _join(hosts: list[PendingTable], table: PendingTable, limit: int) -> bool:
    """Adds `table` into the host with which it saves the most bits, if there is one."""
    best, saving = None, -1
    wires = set(table.address)
    for position, host in enumerate(hosts):
        if len(wires.union(host.address)) <= max(limit, len(host.address)):
            span = host.high - host.low + table.high - table.low
            bits = span.bit_length() - min(host.zeros, table.zeros)
            if (saved := host.value_bits + table.value_bits - bits) > saving:
                best, saving = position, saved
    if best is not None:
        hosts[best] = hosts[best].plus(table)
    return best is not None


def _chains(builder: Builder, terms: list[Value], length: int) -> list[list[Value]]:
    """Deals the terms out to chains of at most `length`, first those that cannot fold."""
    terms = sorted(terms, key=lambda term: (builder.folds(term), term.ready, term.high))
    number = -(-len(terms) // length)
    return [terms[first::number] for first in range(number)]


def _tree(builder: Builder, name: str, partials: list[Value]) -> Value:
    """An adder tree. It always adds the two earliest values, and the narrower ones on a tie."""
    order = count()

    def entry(value: Value) -> tuple[object, ...]:
        return builder.earliest(value), value.high - value.low, next(order), value

    heap: list[tuple] = sorted(map(entry, partials))
    while len(heap) > 1:
        total, term = heapq.heappop(heap)[-1], heapq.heappop(heap)[-1]
        if not isinstance(total, Number) and total.address and isinstance(term, Number):
            total, term = term, total
        heapq.heappush(heap, entry(builder.add(name, total, term)))
    return heap[0][-1]
