"""A search for input codes with which an error in a table word would reach a port."""

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.program import Input, Joint, Program, Sum, Table, Warmup

from .vectors import Lookup, addresses, trace_rows, traces, variations

MAX_SEARCHED = 10_000
_ROUNDS = 32
# A core with many long paths from tables to ports gets fewer rounds, for this many steps in all.
_STEPS = 200_000


def search_codes(
    program: Program, known: Ints, boundaries: list[Ints], random: np.random.Generator
) -> tuple[Ints, dict[int, np.ndarray]]:
    """Codes that, together with `known`, expose as many table words as a short search can.

    A word is exposed if an error of one step in it would show at a port. The second result marks
    those words, for each table. In a table of several signals that has only two values, the step
    is the one between those.

    Reading a word is not enough, since rounding or an argmax may hide a small error in it. So each
    table's output is moved one step up and one down, and rows are kept where that reaches a port.
    Where that fails, a row that shows a large error is kept, and failing that one that reads the
    word. Kept rows lie near thresholds, so the next candidates are variations on them.
    """
    readers: list[list[int]] = [[] for _ in program.operations]
    for index, step in enumerate(program.operations):
        for source in step.sources:
            readers[source].append(index)
    tables = [
        _HiddenWords(index, table, _downstream(readers, index))
        for index, table in enumerate(program.operations)
        if isinstance(table, Lookup)
    ]

    def exposing(codes: Ints) -> Ints:
        found = [codes[:0]]
        for block, trace in traces(program, codes):
            errors, useful = _ErrorTrace(program, trace), np.zeros(len(block), bool)
            for table in tables:
                useful[table.expose(errors)] = True
            found.append(block[useful])
        return np.vstack(found)

    parents, kept = exposing(known), known[:0]
    rounds = min(_ROUNDS, _STEPS // max(sum(len(table.cone) for table in tables), 1) + 4)
    for _ in range(rounds if boundaries and len(parents) else 0):
        new = exposing(variations(parents, boundaries, trace_rows(program), random))
        kept, parents = np.vstack([kept, new]), np.vstack([parents, new])
        if not len(new) or len(kept) >= MAX_SEARCHED:
            break
    return kept, {table.index: table.exposed for table in tables}


class _ErrorTrace:
    """Follows wrong results through a Program, in rows whose right results are in `trace`."""

    def __init__(self, program: Program, trace: list[Ints]) -> None:
        self.program, self.trace = program, trace
        self._addresses: dict[int, Ints] = {}

    def addresses(self, index: int, table: Lookup) -> Ints:
        if index not in self._addresses:
            self._addresses[index] = addresses(table, self.trace)
        return self._addresses[index]

    def reaches_a_port(self, index: int, cone: list[int], rows: Ints, errors: Ints) -> np.ndarray:
        """For each of the `rows`, whether its error in the result of operation `index` shows."""
        moves = {index: errors}
        for later in cone:
            step = self.program.operations[later]
            moved = [source for source in step.sources if source in moves]
            if moved and (move := self._move(later, moved, moves, rows)).any():
                moves[later] = move
        differs = np.zeros(len(rows), bool)
        for output in self.program.outputs:
            if output.source in moves:
                differs |= moves[output.source] != 0
        return differs

    def _move(self, index: int, moved: list[int], moves: dict[int, Ints], rows: Ints) -> Ints:
        """How far an operation's result moves. Fetching unmoved operands would take longest."""
        step, trace = self.program.operations[index], self.trace
        assert not isinstance(step, Input | Warmup)
        if isinstance(step, Sum):
            return sum((moves[source] for source in moved[1:]), moves[moved[0]])
        if isinstance(step, Joint):
            address = self.addresses(index, step)[rows].astype(np.int64)
            for place, (source, bit) in enumerate(zip(step.sources, step.bits, strict=True)):
                if source in moves:
                    right = trace[source][rows]
                    address ^= ((right + moves[source] ^ right) >> bit & 1) << place
            return np.take(step.entries, address) - trace[index][rows]
        operands = [trace[source][rows] + moves.get(source, 0) for source in step.sources]
        if isinstance(step, Table):
            operands = [np.clip(operands[0], *self.program.ranges[step.source])]
        return step.apply(operands) - trace[index][rows]


class _HiddenWords:
    """The errors in each word of one table that no row has shown yet. `cone` reads the table."""

    def __init__(self, index: int, table: Lookup, cone: list[int]) -> None:
        self.index, self.table, self.cone = index, table, cone
        entries = np.array(table.entries)
        low, high = entries.min(), entries.max()
        # The errors (levels, words), the hardest to see first. 0 stands for merely reading a word.
        if isinstance(table, Joint) and len(set(table.entries)) == 2:
            # Logic holds such a word as one bit, so its only error is the other value.
            self._errors, self._fine = np.array([low + high - 2 * entries, 0 * entries]), 1
        else:
            large = max((high - low) // 2, 2)
            self._errors, self._fine = np.outer([-1, 1, -large, large, 0], entries**0), 2
        self._hidden = np.ones(self._errors.shape, bool)

    @property
    def exposed(self) -> np.ndarray:
        return np.logical_not(self._hidden[: self._fine].any(axis=0))

    def expose(self, trace: _ErrorTrace) -> Ints:
        """For each error that is still hidden, the first row that shows it."""
        found = [np.zeros(0, np.int64)]
        for level, (errors, hidden) in enumerate(zip(self._errors, self._hidden, strict=True)):
            if not hidden.any():
                continue
            read = trace.addresses(self.index, self.table)
            rows = np.flatnonzero(hidden.take(read))
            if errors.any() and len(rows):
                rows = rows[trace.reaches_a_port(self.index, self.cone, rows, errors[read[rows]])]
            words, first = np.unique(read[rows], return_index=True)
            # A row that shows an error also stands for the coarser ones of its sign.
            self._hidden[level:, words] &= self._errors[level:, words] * errors[words] < 0
            found.append(rows[first])
        return np.concatenate(found)


def _downstream(readers: list[list[int]], start: int) -> list[int]:
    reached, pending = set[int](), [start]
    while pending:
        fresh = set(readers[pending.pop()]) - reached
        reached |= fresh
        pending += fresh
    return sorted(reached)
