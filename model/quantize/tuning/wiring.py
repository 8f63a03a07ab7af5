"""A Program's plain tables as flat arrays, for the compiled loops that tune their entries."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.program import Output, Program, Sum, Table, Window
from wavelut.model.train.problem import Goal


class Examples(NamedTuple):
    """Rows `x` of the named `columns`, with targets in the form of the goal's."""

    x: Floats
    columns: Sequence[str]
    targets: Floats
    weights: Floats

    def first(self, count: int) -> "Examples":
        return Examples(self.x[:count], self.columns, self.targets[:count], self.weights[:count])


class Wiring(NamedTuple):
    """Neuron `n` owns tables `first[n]` to `first[n + 1]`, and its code is signal `n`.

    Signals are the hidden neurons, then the outputs, then the codes that tuning leaves as they are.
    A table's entries are multiples of its `step`, from 0 to its `limit`.
    """

    first: Ints
    source: Ints
    target: Ints
    shift: Ints
    size: Ints
    step: Ints
    limit: Ints
    entries: Ints
    window_shift: Ints
    window_top: Ints
    readers: Ints
    first_reader: Ints


class Scoring(NamedTuple):
    """An output's standardized value is `offset + scale * sum`."""

    scale: Floats
    offset: Floats
    targets: Floats
    weights: Floats
    classify: bool


class TableNetwork:
    """Those of the `plain` tables whose results reach the outputs through plain tables alone."""

    def __init__(self, program: Program, plain: Sequence[int], goal: Goal) -> None:
        self._program, self._goal, operations = program, goal, program.operations
        readers: dict[int, set[int]] = {}
        for position, step in enumerate(operations):
            for source in step.sources:
                readers.setdefault(source, set()).add(position)
        self.neurons = [output.source for output in program.outputs]
        tunable = set(plain)
        tuned = tunable.intersection(t for n in self.neurons for t in operations[n].sources)
        windows: list[Window] = []
        self.signals = self.neurons.copy()
        for position, step in reversed(list(enumerate(operations))):
            if isinstance(step, Window) and readers.get(position, set()) <= tuned:
                total = operations[step.source]
                if isinstance(total, Sum) and total.meaning:
                    tuned.update(tunable.intersection(total.sources))
                    windows.insert(0, step)
                    self.neurons.insert(0, step.source)
                    self.signals.insert(0, position)
        owned = [[t for t in operations[neuron].sources if t in tuned] for neuron in self.neurons]
        self.tables = {
            t: step for own in owned for t in own if isinstance(step := operations[t], Table)
        }
        self.signals += sorted({table.source for table in self.tables.values()} - set(self.signals))
        self.wiring = self._wired(list(map(len, owned)), windows)

    def _wired(self, counts: list[int], windows: list[Window]) -> Wiring:
        tables = self.tables.values()
        size = np.array([len(table.entries) for table in tables], np.int64)
        entries = np.zeros((len(tables), size.max(initial=1)), np.int64)
        for row, table in zip(entries, tables, strict=True):
            row[: len(table.entries)] = table.entries
        used_bits = np.bitwise_or.reduce(entries, axis=1)
        source = np.array([self.signals.index(table.source) for table in tables], np.int64)
        readers = np.argsort(source, kind="stable")
        return Wiring(
            np.cumsum([0, *counts]),
            source,
            np.repeat(np.arange(len(counts)), counts),
            np.array([table.shift for table in tables], np.int64),
            size,
            np.maximum(used_bits & -used_bits, 1),
            np.array([(1 << int(bits).bit_length()) - 1 for bits in used_bits], np.int64),
            entries,
            np.array([window.shift for window in windows], np.int64),
            np.array([(1 << window.bits) - 1 for window in windows], np.int64),
            readers,
            np.searchsorted(source[readers], np.arange(len(counts) + 1)),
        )

    def run(self, examples: Examples) -> tuple[Scoring, Ints, Ints]:
        """The examples' scoring, their sums (neurons, rows) and codes (signals, rows)."""
        program, goal = self.program(), self._goal
        trace = program.trace(program.encode(examples.x, examples.columns))
        sums, codes = (np.array([trace[k] for k in part]) for part in (self.neurons, self.signals))
        ports = [output.port for output in program.outputs]
        scoring = Scoring(
            np.array([port.scale for port in ports]) / goal.spread,
            goal.standardized(np.array([port.offset for port in ports])),
            np.ascontiguousarray(examples.targets),
            examples.weights,
            goal.classify,
        )
        return scoring, sums, codes

    def program(self) -> Program:
        """The Program with the wiring's present entries."""
        operations = list(self._program.operations)
        for (position, table), row in zip(self.tables.items(), self.wiring.entries, strict=True):
            operations[position] = replace(table, entries=tuple(row[: len(table.entries)].tolist()))
        ranges = Program(tuple(operations), ()).ranges
        outputs = [Output.fitted(out.source, out.port, ranges) for out in self._program.outputs]
        return Program(tuple(operations), tuple(outputs))
