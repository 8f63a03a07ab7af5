"""Choose how each table entry rounds, by search on the exact loss of the integer network.

Moving one entry by one step changes only the rows that address it, so all entries of a table can
be tried at once. No table grows wider, so the cost in logic stays as it was.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.compiled import compiled
from wavelut.model.program import Output, Program, Sum, Table, Window
from wavelut.model.train.problem import Goal

SWEEPS = 4
# A move must gain this many standard errors, or the entries would be fitted to noise.
SIGNIFICANCE = 1.5
# A sweep's time grows with rows times neurons times outputs, so many classes get fewer rows.
MOST_WORK = 4_000_000
CACHE_SLOTS = 8


class Wiring(NamedTuple):
    """The Program as flat arrays. Neuron `n` owns tables `first[n]` to `first[n + 1]`.

    Its code is signal `n`. Signals are the hidden neurons, then the outputs, then the inputs.
    """

    first: Ints
    source: Ints
    target: Ints
    shift: Ints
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


def polish(program: Program, codes: Ints, goal: Goal, targets: Floats, weights: Floats) -> Program:
    """`program` with entries that bring its outputs for `codes` closer to `targets`."""
    operations = list(program.operations)
    windows = {
        operation.source: index
        for index, operation in enumerate(operations)
        if isinstance(operation, Window) and _is_neuron(program, operation.source)
    }
    neurons = [*windows, *(output.source for output in program.outputs)]
    tables = [table for neuron in neurons for table in operations[neuron].sources]
    if not tables:
        return program
    signals = [windows.get(neuron, neuron) for neuron in neurons]
    signals += sorted({operations[table].sources[0] for table in tables} - set(signals))
    rows = slice(MOST_WORK // (len(neurons) * len(program.outputs)) + 1)
    codes, targets, weights = codes[rows], targets[rows], weights[rows]
    trace = program.trace(codes)
    sums, addresses = (np.array([trace[index] for index in part]) for part in (neurons, signals))
    wiring = _wiring(program, neurons, tables, signals)
    ports = [output.port for output in program.outputs]
    scoring = Scoring(
        np.array([port.scale for port in ports]) / goal.spread,
        goal.standardized(np.array([port.offset for port in ports])),
        np.ascontiguousarray(targets),
        weights,
        goal.classify,
    )
    for _ in range(SWEEPS):
        if not _sweep(wiring, scoring, sums, addresses):
            break
    for index, entries in zip(tables, wiring.entries, strict=True):
        table = operations[index]
        assert isinstance(table, Table)
        operations[index] = replace(table, entries=tuple(entries[: len(table.entries)].tolist()))
    ranges = Program(tuple(operations), ()).ranges
    outputs = [Output.fitted(out.source, out.port, ranges) for out in program.outputs]
    return Program(tuple(operations), tuple(outputs))


def _is_neuron(program: Program, index: int) -> bool:
    total = program.operations[index]
    return isinstance(total, Sum) and isinstance(program.operations[total.sources[0]], Table)


def _wiring(
    program: Program, neurons: list[int], table_indices: list[int], signals: list[int]
) -> Wiring:
    operations = program.operations
    tables = [table for index in table_indices if isinstance(table := operations[index], Table)]
    codes = [operations[index] for index in signals[: len(neurons)]]
    windows = [code for code in codes if isinstance(code, Window)]
    counts = [len(operations[neuron].sources) for neuron in neurons]
    entries = np.zeros((len(tables), max(len(table.entries) for table in tables)), np.int64)
    for row, table in zip(entries, tables, strict=True):
        row[: len(table.entries)] = table.entries
    used_bits = np.bitwise_or.reduce(entries, axis=1)
    step = used_bits & -used_bits
    source = np.array([signals.index(table.source) for table in tables])
    readers = np.argsort(source, kind="stable")
    return Wiring(
        np.cumsum([0, *counts]),
        source,
        np.repeat(np.arange(len(counts)), counts),
        np.array([table.shift for table in tables]),
        step,
        np.array([(1 << int(bits).bit_length()) - 1 for bits in used_bits]),
        entries,
        np.array([window.shift for window in windows], np.int64),
        np.array([(1 << window.bits) - 1 for window in windows], np.int64),
        readers,
        np.searchsorted(source[readers], np.arange(len(neurons) + 1)),
    )


@compiled
def _code(wiring: Wiring, neuron: int, total: int) -> int:
    if neuron >= len(wiring.window_top):
        return total
    return min(max(total >> wiring.window_shift[neuron], 0), wiring.window_top[neuron])


@compiled
def _losses(
    wiring: Wiring, scoring: Scoring, sums: Ints, codes: Ints, neuron: int, rows: Ints, trial: Ints
) -> Floats:
    """The loss of each of `rows` if the neuron's sum there were `trial`."""
    hidden, count = len(wiring.window_top), len(rows)
    change = np.zeros((len(sums), count), np.int64)
    touched = np.zeros(len(sums), np.bool_)
    touched[neuron] = True
    for index in range(count):
        change[neuron, index] = trial[index] - sums[neuron, rows[index]]
    for signal in range(neuron, hidden):
        if not touched[signal]:
            continue
        for table in wiring.readers[wiring.first_reader[signal] : wiring.first_reader[signal + 1]]:
            entries, shift = wiring.entries[table], wiring.shift[table]
            onward = change[wiring.target[table]]
            touched[wiring.target[table]] = True
            for index in range(count):
                code = _code(wiring, signal, sums[signal, rows[index]] + change[signal, index])
                old = codes[signal, rows[index]]
                onward[index] += entries[code >> shift] - entries[old >> shift]
    losses = np.empty(count)
    for index in range(count):
        row, loss, total = rows[index], 0.0, 0.0
        for output in range(len(scoring.scale)):
            code = sums[hidden + output, row] + change[hidden + output, index]
            value = scoring.offset[output] + scoring.scale[output] * code
            if scoring.classify:
                total += np.exp(min(value, 500.0))
                loss -= scoring.targets[row, output] * value
            else:
                loss += 0.5 * (value - scoring.targets[row, output]) ** 2
        losses[index] = scoring.weights[row] * (
            loss + np.log(total + 1e-300) if scoring.classify else loss
        )
    return losses


@compiled
def _sweep(wiring: Wiring, scoring: Scoring, sums: Ints, codes: Ints) -> int:
    """Try every entry one step up and one down. Returns the number of entries that moved."""
    count, moved = sums.shape[1], 0
    missing, trial = np.empty(count, np.int64), np.empty(count, np.int64)
    tags, cached = np.empty((count, CACHE_SLOTS), np.int64), np.empty((count, CACHE_SLOTS))
    losses = np.empty((3, count))
    for neuron in range(len(sums)):
        total = sums[neuron].copy()
        tags[:] = -(1 << 62)
        for table in range(wiring.first[neuron], wiring.first[neuron + 1]):
            entries, step = wiring.entries[table], wiring.step[table]
            addresses = codes[wiring.source[table]] >> wiring.shift[table]
            for move in range(3):
                # A row's loss depends only on the neuron's code, so it is cached by that code.
                misses = 0
                for row in range(count):
                    code = _code(wiring, neuron, total[row] + (move - 1) * step)
                    if tags[row, code % CACHE_SLOTS] == code:
                        losses[move, row] = cached[row, code % CACHE_SLOTS]
                    else:
                        missing[misses], trial[misses] = row, total[row] + (move - 1) * step
                        misses += 1
                found = _losses(wiring, scoring, sums, codes, neuron, missing[:misses], trial)
                for index in range(misses):
                    row, code = missing[index], _code(wiring, neuron, trial[index])
                    tags[row, code % CACHE_SLOTS] = code
                    cached[row, code % CACHE_SLOTS] = losses[move, row] = found[index]
            changes = np.zeros(len(entries), np.int64)
            gains, squares = np.zeros((3, len(entries))), np.zeros((3, len(entries)))
            for move in (0, 2):
                for row in range(count):
                    gain = losses[1, row] - losses[move, row]
                    gains[move, addresses[row]] += gain
                    squares[move, addresses[row]] += gain * gain
            for address in range(len(entries)):
                best = 1e-12
                for move in (0, 2):
                    entry = entries[address] + (move - 1) * step
                    gain = gains[move, address] - SIGNIFICANCE * np.sqrt(squares[move, address])
                    if gain > best and 0 <= entry <= wiring.limit[table]:
                        best, changes[address] = gain, (move - 1) * step
                entries[address] += changes[address]
                moved += changes[address] != 0
            for row in range(count):
                total[row] += changes[addresses[row]]
        _commit(wiring, sums, codes, neuron, total)
    return moved


@compiled
def _commit(wiring: Wiring, sums: Ints, codes: Ints, neuron: int, total: Ints) -> None:
    """Give the neuron its new sums, and bring everything that follows from them up to date."""
    for row in range(len(total)):
        sums[neuron, row] = total[row]
    for signal in range(neuron, len(wiring.window_top)):
        readers = wiring.readers[wiring.first_reader[signal] : wiring.first_reader[signal + 1]]
        for row in range(len(total)):
            old, code = codes[signal, row], _code(wiring, signal, sums[signal, row])
            if code != old:
                codes[signal, row] = code
                for table in readers:
                    entries, shift = wiring.entries[table], wiring.shift[table]
                    change = entries[code >> shift] - entries[old >> shift]
                    sums[wiring.target[table], row] += change
