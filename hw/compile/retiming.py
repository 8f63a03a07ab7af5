"""Moves cells to the stages in which the pipeline needs the fewest flip-flops.

This is Leiserson and Saxe's retiming. Every constraint bounds the difference of two stages, so the
linear program has a solution in whole numbers.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from wavelut.flow.family import Family

from .cells import Add, Cell, Force, Lookup, Previous, Ram, Source

# For each cell: those that read it, each with the mask of the bits that it reads.
Readers = Mapping[Cell, Sequence[tuple[Cell, int]]]
# The stage of the second cell is at least that of the first, plus the number.
Lag = tuple[Cell, Cell, int]

# What a flip-flop behind a LUT costs, beside one that takes a site of its own.
_PACKED_FF = 0.125


def retime(
    cells: Sequence[Cell], readers: Readers, ports: Cell, family: Family, budget: float
) -> None:
    """Sets the stage and time of `cells`, so that no path takes more than `budget` nanoseconds.

    They are in the order of evaluation, and meet that budget already. `ports` reads the outputs.
    """
    # Loading the solver takes longer than generating a small core, which often needs none.
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import coo_array

    number = {cell: position for position, cell in enumerate([*cells, ports])}
    lags = [(number[u], number[v], lag) for u, v, lag in _lags(cells, readers, family, budget)]
    costs = [0.0] * len(number)
    for cell in cells:
        for group, bits in _read_together(cell, readers[cell]).items():
            delays = [(1.0, 0)]
            if not family.packing.bypass and not isinstance(cell, Source | Previous | Ram):
                delays = [(_PACKED_FF, 0), (1 - _PACKED_FF, 1)]
            for price, free in delays:
                # The bits wait until a stage that is a variable of its own.
                lags += [(number[r], len(costs), r.start - r.stage - free) for r in group]
                lags += [(number[cell], len(costs), 0)] * free
                costs.append(price * bits)
                costs[number[cell]] -= price * bits

    earliest, latest = np.zeros(len(costs)), np.full(len(costs), ports.stage)
    for cell, position in number.items():
        if isinstance(cell, Source) or cell is ports:
            earliest[position] = latest[position] = cell.stage
        elif isinstance(cell, Ram):
            earliest[position] = 1
    first, second, least = np.array(lags).T
    rows = np.tile(np.arange(len(lags)), 2)
    differences = coo_array((np.repeat([-1, 1], len(lags)), (rows, np.append(first, second))))
    # Of all the best solutions, only one is the earliest. So the result is the same everywhere.
    nudge = _PACKED_FF / (2 * len(costs))
    found = milp(
        np.array(costs) + nudge,
        constraints=LinearConstraint(differences, least),
        bounds=Bounds(earliest, latest),
    )
    for cell, stage in zip(cells, found.x, strict=False):
        cell.stage, cell.ns = round(stage), cell.delay
    for cell in cells:
        for reader, _ in readers[cell]:
            if reader.stage == cell.stage and not isinstance(reader, Previous):
                reader.ns = max(reader.ns, cell.ns + reader.delay)


def _read_together(cell: Cell, readers: Sequence[tuple[Cell, int]]) -> Counter[tuple[Cell, ...]]:
    """How many of the cell's bits each group of readers reads."""
    if len(readers) == 1:
        return Counter({(readers[0][0],): readers[0][1].bit_count()})
    groups = (tuple([r for r, mask in readers if mask >> bit & 1]) for bit in range(cell.width))
    return Counter(filter(None, groups))


def _lags(cells: Sequence[Cell], readers: Readers, family: Family, budget: float) -> Iterator[Lag]:
    # For each cell: those that can precede it in its stage, with the longest path from their start.
    paths: dict[Cell, dict[Cell, float]] = {cell: {} for cell in cells}
    for cell in cells:
        leading = {} if isinstance(cell, Ram | Previous) else paths[cell]
        done = {cell: cell.delay} if cell.delay else {}
        done |= {first: ns + cell.delay for first, ns in leading.items()}
        for reader, _ in readers[cell]:
            cycles, registered = reader.stage - reader.start, reader.start > cell.stage
            if reader not in paths or (registered and _needs_register(cell, reader)):
                yield cell, reader, cycles + 1
                continue
            yield cell, reader, cycles
            if not registered and _lies_in(cell, reader, family):
                yield reader, cell, 0
            delay = family.delays.lut if isinstance(reader, Ram) else reader.delay
            for first, ns in done.items():
                if ns + delay > budget and reader.start > first.stage:
                    yield first, reader, cycles + 1
                else:
                    paths[reader][first] = max(ns, paths[reader].get(first, 0))


def _needs_register(cell: Cell, reader: Cell) -> bool:
    """Whether a register between the two saves LUTs."""
    return isinstance(cell, Force) or (isinstance(cell, Lookup) and isinstance(reader, Lookup))


def _lies_in(table: Cell, adder: Cell, family: Family) -> bool:
    return (
        isinstance(table, Lookup)
        and isinstance(adder, Add)
        and adder.folded
        and len(table.operands[0]) <= family.lut_inputs
        and any(cell is table for cell, _ in adder.operands[1])
    )
