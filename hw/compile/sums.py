"""Lowers a Sum to chains of adders, each of which holds one table in its own LUTs.

A chain starts with a table, its head, and adds the others one by one. A table that is added is
folded into the adder, which takes one input of each LUT. The head has all the inputs to itself.
"""

import heapq
from collections.abc import Sequence
from itertools import count

from .builder import Builder
from .values import Complement, Number, PendingTable, PendingWord, Value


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
    words = [term for term in terms if isinstance(term, PendingWord)]
    if words:
        terms = _with_words_added(builder, name, terms, words)
    numbers = [term for term in terms if isinstance(term, Number)]
    tables = [term for term in terms if isinstance(term, PendingTable)]
    if not tables:
        constants = [PendingTable(name, (), (bias,))] if bias or not numbers else []
        return _tree(builder, name, [*constants, *numbers])

    bias += sum(table.low for table in tables)
    tables = _merge(builder, [table.offset(-table.low) for table in tables])
    bias += sum(table.low for table in tables)
    chains = _chains(builder, [table.offset(-table.low) for table in tables], chain, patient)

    head = chains[0][0]
    # The bias is added into the head. Its bits above and below the head's own are constants, and
    # free. The bits between could widen the head, so as much of them as possible is moved into the
    # adders' carry inputs and into the unused range of the other tables.
    excess = bias % (1 << head.top) >> head.zeros << head.zeros
    excess = max(excess - _room(head), 0)
    shares = {}
    for table in sorted((t for rest in chains for t in rest[1:]), key=lambda t: -t.zeros):
        step = 1 << table.zeros
        share = min(excess // step * step, _room(table) + step)
        shares[id(table)] = (share - step, 1) if share else (share, 0)
        excess -= share
        bias -= share
    chains[0][0] = head.offset(bias)

    partials: list[Value] = []
    numbers.sort(key=lambda number: (number.ready.stage, number.high - number.low), reverse=True)
    for first, *rest in chains:
        total: Value = first
        # If a plain number is ready in time, it starts the chain, and the head is folded too.
        folds = builder.family.folds and len(first.address) <= builder.family.term_inputs
        if folds and numbers and numbers[-1].ready.stage <= first.ready.stage:
            total = builder.add(name, numbers.pop(), first)
        for table in rest:
            offset, carry = shares[id(table)]
            total = builder.add(name, total, table.offset(offset), carry)
        partials.append(total)
    return _tree(builder, name, [*numbers, *partials])


def _with_words_added(
    builder: Builder, name: str, terms: list[Value], words: list[PendingWord]
) -> list[Value]:
    """`terms`, with one chain, narrowest first, in place of the `words` and all that is narrower.

    A table of 0 and 1 enters by a carry input.
    """
    widest = max(word.high for word in words)
    narrow = [term for term in terms if term.low >= 0 and term.high <= widest]
    others = [term for term in terms if not (term.low >= 0 and term.high <= widest)]
    narrow.sort(key=lambda term: term.high)
    bits = sum(term.high == 1 for term in narrow)
    spare = min(bits, (len(narrow) - 1) // 2)
    carries, (total, *rest) = narrow[:spare], narrow[spare:]
    for term in rest:
        total = builder.add(name, total, term, carry_bit=carries.pop() if carries else None)
    return [*others, builder.wires(total)]


def _room(table: PendingTable) -> int:
    """What can be added to a table whose least entry is 0 before it needs another bit."""
    return (1 << table.top) - (1 << table.zeros) - table.high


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


def _chains(
    builder: Builder, tables: list[PendingTable], length: int, patient: bool
) -> list[list[PendingTable]]:
    """Distributes the tables over chains of at most `length`, the early and narrow ones first."""
    tables = sorted(tables, key=lambda table: (table.ready, table.top, table.zeros))

    def gain(table: PendingTable) -> int:
        waits = table.ready.stage > tables[0].ready.stage
        wide = len(table.address) > builder.family.term_inputs
        return table.value_bits if wide and (patient or not waits) else 0

    heads = sorted(tables, key=gain, reverse=True)[: -(-len(tables) // length)]
    chains = [[head] for head in heads]
    taken = set(map(id, heads))
    for position, table in enumerate(t for t in tables if id(t) not in taken):
        chains[position % len(chains)].append(table)
    return chains


def _tree(builder: Builder, name: str, partials: list[Value]) -> Value:
    """An adder tree. It always adds the two earliest values, and the narrower ones on a tie."""
    order = count()

    def entry(value: Value) -> tuple[object, ...]:
        return builder.earliest(value), value.high - value.low, next(order), value

    heap: list[tuple] = sorted(map(entry, partials))
    while len(heap) > 1:
        total, term = heapq.heappop(heap)[-1], heapq.heappop(heap)[-1]
        if isinstance(total, PendingTable) and total.address and not isinstance(term, PendingTable):
            total, term = term, total
        heapq.heappush(heap, entry(builder.add(name, total, term)))
    return heap[0][-1]
