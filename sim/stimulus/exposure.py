"""A search for input codes with which an error in a table word would reach a port."""

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.program import Input, Program, Sum, Table, Warmup

from .vectors import trace_rows, traces, variations

MAX_SEARCHED = 10_000
_ROUNDS = 32
# A core with many long paths from tables to ports gets fewer rounds, for this many steps in all.
_STEPS = 200_000


def search_codes(
    program: Program, known: Ints, boundaries: list[Ints], random: np.random.Generator
) -> tuple[Ints, dict[int, np.ndarray]]:
    """Codes that, together with `known`, expose as many table words as a short search can.

    A word is exposed if an error of one step in it would show at a port. The second result marks
    those words, for each table.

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

    def exposing(codes: Ints) -> Ints:
        found = [codes[:0]]
        for block, trace in traces(program, codes):
            useful = np.zeros(len(block), bool)
            for index, unexposed in hidden.items():
                useful[_expose(program, trace, index, cones[index], unexposed)] = True
            found.append(block[useful])
        return np.vstack(found)

    parents, kept = exposing(known), known[:0]
    rounds = min(_ROUNDS, _STEPS // max(sum(map(len, cones.values())), 1) + 4)
    for _ in range(rounds if boundaries and len(parents) else 0):
        new = exposing(variations(parents, boundaries, trace_rows(program), random))
        kept, parents = np.vstack([kept, new]), np.vstack([parents, new])
        if not len(new) or len(kept) >= MAX_SEARCHED:
            break
    return kept, {index: ~(errors[0] | errors[1]) for index, errors in hidden.items()}


def _expose(
    program: Program, trace: list[Ints], index: int, cone: list[int], hidden: np.ndarray
) -> Ints:
    """For each (error, word) still `hidden`, the first row that exposes it. Updates `hidden`."""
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
        assert not isinstance(operation, Input | Warmup)
        if isinstance(operation, Sum):
            # Most terms are as they were, and fetching them would take most of the time.
            moves = (changed[s] - trace[s][rows] for s in operation.sources if s in changed)
            changed[later] = sum(moves, trace[later][rows])
            continue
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


def _downstream(program: Program, start: int) -> list[int]:
    reached = {start}
    for index in range(start + 1, len(program.operations)):
        if not reached.isdisjoint(program.operations[index].sources):
            reached.add(index)
    return sorted(reached - {start})
