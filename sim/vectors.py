"""Input codes that provoke faults: corners, and a search for codes that expose each table word."""

from dataclasses import dataclass

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.program import Input, Program, Table

MAX_SEARCHED = 10_000
_ROUNDS = 32
_CANDIDATES = 8192
# The most values of all operations that one trace may hold, which bounds memory and time.
_TRACE_VALUES = 8_000_000


def random_codes(program: Program, count: int, random: np.random.Generator) -> Ints:
    """Codes (count, inputs), uniform over each port."""
    low, high = _limits(program)
    return random.integers(low, high, (count, len(low)), endpoint=True)


def corner_codes(program: Program, random: np.random.Generator) -> Ints:
    """All ports at the same extreme, each port against the others, and mixtures of extremes."""
    low, high = _limits(program)
    levels = np.clip([low, high, low + 1, high - 1, low * 0, low * 0 - 1, low * 0 + 1], low, high)
    alone = np.eye(len(low), dtype=bool)
    mixed = np.take_along_axis(levels, random.integers(len(levels), size=(64, len(low))), axis=0)
    return np.vstack([levels, np.where(alone, high, low), np.where(alone, low, high), mixed])


def boundary_codes(program: Program) -> list[Ints]:
    """For each input, the codes on both sides of every step in the address of a table on it.

    Addresses rise with the code, so bisection finds the steps in a port of any width.
    """
    found = [np.array([port.low, port.high]) for port in program.inputs]
    tables = _tables_on_inputs(program)
    while found:
        rows = max(map(len, found))
        trace = program.trace(np.column_stack([np.resize(codes, rows) for codes in found]))
        settled = True
        for index, codes in enumerate(found):
            steps = np.zeros(len(codes) - 1, bool)
            for table in tables[index]:
                steps |= np.diff(trace[table.source][: len(codes)] >> table.shift) != 0
            below, above = codes[:-1][steps], codes[1:][steps]
            settled &= bool(np.all(above - below == 1))
            found[index] = np.unique(np.r_[codes[0], below, (below + above) >> 1, above, codes[-1]])
        if settled:
            break
    return found


def sweep_codes(boundaries: list[Ints], random: np.random.Generator) -> Ints:
    """Rows in which each input takes each of its boundary codes."""
    rows = max(map(len, boundaries), default=0)
    columns = [random.permutation(np.resize(codes, rows)) for codes in boundaries]
    return np.array(columns, np.int64).reshape(len(columns), rows).T


@dataclass(frozen=True)
class Search:
    """Codes for which an error of one step in `exposed` of the `words` changes an output."""

    codes: Ints
    exposed: int
    words: int


def search_codes(
    program: Program, known: Ints, boundaries: list[Ints], random: np.random.Generator
) -> Search:
    """Codes that, together with `known`, expose as many table words as a short search can.

    Reading a word is not enough, since rounding or an argmax may hide a small error in it. So each
    table's output is moved one step up and one down, and rows are kept where that reaches a port.
    Where that fails, a row that shows a large error is kept, and failing that one that reads the
    word. Kept rows lie near thresholds, so the next candidates are variations on them.
    """
    hidden = {
        index: np.ones((len(_errors(table)), len(table.entries)), bool)
        for index, table in enumerate(program.operations)
        if isinstance(table, Table)
    }
    cones = {index: _downstream(program, index) for index in hidden}
    count = min(_CANDIDATES, _TRACE_VALUES // len(program.operations))

    def exposing(codes: Ints) -> Ints:
        trace = program.trace(np.asfortranarray(codes))
        useful = np.zeros(len(codes), bool)
        for index, unexposed in hidden.items():
            useful[_expose(program, trace, index, cones[index], unexposed)] = True
        return codes[useful]

    parents = np.vstack([exposing(known[at : at + count]) for at in range(0, len(known), count)])
    kept = known[:0]
    for _ in range(_ROUNDS if boundaries and len(parents) else 0):
        candidates = np.column_stack([random.choice(codes, count) for codes in boundaries])
        candidates[::4] = random_codes(program, len(candidates[::4]), random)
        redrawn = random.choice([1 / len(boundaries), 2 / len(boundaries), 1], (count, 1))
        inherited = random.random(candidates.shape) > redrawn
        candidates[inherited] = random.choice(parents, count)[inherited]
        new = exposing(candidates)
        kept, parents = np.vstack([kept, new]), np.vstack([parents, new])
        if not len(new) or len(kept) >= MAX_SEARCHED:
            break
    words = exposed = 0
    for index, unexposed in hidden.items():
        table = program.operations[index]
        assert isinstance(table, Table)
        low, high = (end >> table.shift for end in program.ranges[table.source])
        words += high - low + 1
        exposed += int(np.sum(~unexposed[:2].any(axis=0)))
    return Search(kept, exposed, words)


def _expose(
    program: Program, trace: list[Ints], index: int, cone: list[int], hidden: np.ndarray
) -> Ints:
    """The first row to expose each `hidden` (error, word), which is then struck off."""
    table = program.operations[index]
    assert isinstance(table, Table)
    addresses = trace[table.source] >> table.shift
    errors = _errors(table)
    found = []
    for level, error in enumerate(errors):
        rows = np.flatnonzero(hidden[level][addresses])
        if error and len(rows):
            rows = rows[_reaches_a_port(program, trace, index, cone, rows, error)]
        words, first = np.unique(addresses[rows], return_index=True)
        for coarser in range(level, len(errors)):
            if errors[coarser] * error >= 0:
                hidden[coarser, words] = False
        found.append(rows[first])
    return np.concatenate(found)


def _errors(table: Table) -> tuple[int, ...]:
    """Errors in a word, the hardest to see first. 0 stands for merely reading it."""
    large = max((max(table.entries) - min(table.entries)) // 2, 2)
    return (-1, 1, -large, large, 0)


def _reaches_a_port(
    program: Program, trace: list[Ints], index: int, cone: list[int], rows: Ints, step: int
) -> np.ndarray:
    changed = {index: trace[index][rows] + step}
    for later in cone:
        operation = program.operations[later]
        assert not isinstance(operation, Input)
        operands = [
            changed[source] if source in changed else trace[source][rows]
            for source in operation.sources
        ]
        if isinstance(operation, Table):
            operands = [np.clip(operands[0], *program.ranges[operation.source])]
        changed[later] = operation.apply(operands)
    differs = np.zeros(len(rows), bool)
    for output in program.outputs:
        if output.source in changed:
            differs |= changed[output.source] != trace[output.source][rows]
    return differs


def _limits(program: Program) -> tuple[Ints, Ints]:
    limits = np.array([(port.low, port.high) for port in program.inputs], np.int64).reshape(-1, 2)
    return limits[:, 0], limits[:, 1]


def _downstream(program: Program, start: int) -> list[int]:
    reached = {start}
    for index in range(start + 1, len(program.operations)):
        if not reached.isdisjoint(program.operations[index].sources):
            reached.add(index)
    return sorted(reached - {start})


def _tables_on_inputs(program: Program) -> list[list[Table]]:
    """For each input, the tables whose address depends on that input alone."""
    tables: list[list[Table]] = []
    origins: list[set[int]] = []
    for operation in program.operations:
        origin = set().union(*(origins[source] for source in operation.sources))
        if isinstance(operation, Input):
            origin = {len(tables)}
            tables.append([])
        elif isinstance(operation, Table) and len(origin) == 1:
            tables[min(origin)].append(operation)
        origins.append(origin)
    return tables
