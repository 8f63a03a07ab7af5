"""Choose how each table entry rounds, by search on the exact loss of the integer network.

Moving one entry by one step changes only the rows that address it, so all entries of a table can
be tried at once. No table grows wider, so the cost in logic stays as it was.
"""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.compiled import compiled

from .wiring import Examples, Scoring, TableNetwork, Wiring

# A sweep's time grows with rows times neurons times outputs, so many classes get fewer rows.
MOST_WORK = 4_000_000
CACHE_SLOTS = 8


class Polishing(NamedTuple):
    """A move must gain `significance` standard errors, or the entries would be fitted to noise."""

    sweeps: int
    significance: float


CAREFUL = Polishing(4, 1.5)
# The coarse tables of a tight budget have far more to gain than to lose to noise.
BOLD = Polishing(8, 0.5)
# Retraining has more rows.
AFTER_RETRAINING = Polishing(4, 0.3)


def polish(tables: TableNetwork, examples: Examples, how: Polishing = CAREFUL) -> None:
    rows = MOST_WORK // (len(tables.neurons) * examples.targets.shape[1]) + 1
    scoring, sums, codes = tables.run(examples.first(rows))
    for _ in range(how.sweeps):
        if not _sweep(tables.wiring, scoring, sums, codes, how.significance):
            break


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
def _sweep(wiring: Wiring, scoring: Scoring, sums: Ints, codes: Ints, significance: float) -> int:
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
                    gain = gains[move, address] - significance * np.sqrt(squares[move, address])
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
