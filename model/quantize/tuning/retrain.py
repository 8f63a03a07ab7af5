"""Train the entries of coarse tables anew, through the integer network itself.

Each entry is a float, rounded for every forward pass. The gradient passes straight through that
rounding, and through a table by its slope over a few addresses. No table grows wider.

Entries have none of the smoothness of wavelets, so this needs far more examples than most tables
of measurements have rows. With too few it does worse than polishing alone.
"""

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.compiled import compiled

from .wiring import Examples, Scoring, TableNetwork, Wiring

STEPS, BATCH = 500, 512
# The first learning rate, in steps of a table. It falls to 0.
RATE = 0.035
MOMENTUM, MEMORY = 0.8, 0.95
# Gradients alone leave entries hovering between two levels, so each is drawn towards the nearer.
PULL = 3.0
# A slope is taken over this share of a table's addresses to either side.
REACH = 1 / 16


def retrain(tables: TableNetwork, examples: Examples) -> None:
    wiring = tables.wiring
    scoring, fixed, codes = tables.run(examples)
    for table, entries in enumerate(wiring.entries):
        fixed[wiring.target[table]] -= entries[codes[wiring.source[table]] >> wiring.shift[table]]
    levels = wiring.entries / wiring.step[:, None]
    # Levels that a table has not used so far would widen its sum.
    wiring.limit[:] = wiring.entries.max(axis=1)
    top = (wiring.limit // wiring.step)[:, None]
    addresses, last = np.arange(levels.shape[1]), wiring.size[:, None] - 1
    reach = np.maximum((REACH * wiring.size).astype(np.int64), 1)[:, None]
    below, above = (np.clip(addresses + side * reach, 0, last) for side in (-1, 1))
    hidden = np.flatnonzero(wiring.source < len(wiring.window_top))
    every, below, above = hidden[:, None], below[hidden], above[hidden]
    shifts = wiring.shift[every] + wiring.window_shift[wiring.source[every]]
    per_count = wiring.step[every] / (np.maximum(above - below, 1) << shifts)
    (slopes, momentum), power = np.zeros((2, *levels.shape)), np.zeros(len(levels))
    by_row = np.ascontiguousarray(fixed.T), np.ascontiguousarray(codes.T)
    for step in range(STEPS):
        slopes[hidden] = (levels[every, above] - levels[every, below]) * per_count
        gradient = _gradient(wiring, scoring, *by_row, slopes, step * BATCH)
        # This is Adam, with one scale for all entries of a table: a rare one then moves little.
        momentum += (1 - MOMENTUM) * (gradient - momentum)
        power += (1 - MEMORY) * ((gradient**2).sum(axis=1) / wiring.size - power)
        scale = np.sqrt(power / (1 - MEMORY ** (step + 1)))[:, None] + 1e-300
        done = step / STEPS
        levels -= RATE * (1 - done) * (momentum / scale + PULL * done * (levels - levels.round()))
        np.clip(levels, -0.49, top + 0.49, out=levels)
        wiring.entries[:] = levels.round() * wiring.step[:, None]


@compiled
def _gradient(
    wiring: Wiring, scoring: Scoring, fixed: Ints, codes: Ints, slopes: Floats, start: int
) -> Floats:
    """The loss's gradient by each entry, on a batch of rows from `start` on.

    `fixed` (rows, neurons) is what the tables are added to. The hidden `codes` are overwritten.
    """
    hidden, neurons = len(wiring.window_top), fixed.shape[1]
    gradient, addresses = np.zeros(slopes.shape), np.empty(len(slopes), np.int64)
    errors, inside = np.empty(neurons), np.ones(neurons, np.bool_)
    for index in range(start, start + BATCH):
        row, highest = index % len(fixed), -1e300
        for neuron in range(neurons):
            total = fixed[row, neuron]
            for table in range(wiring.first[neuron], wiring.first[neuron + 1]):
                addresses[table] = codes[row, wiring.source[table]] >> wiring.shift[table]
                total += wiring.entries[table, addresses[table]]
            if neuron < hidden:
                code = total >> wiring.window_shift[neuron]
                codes[row, neuron] = min(max(code, 0), wiring.window_top[neuron])
                errors[neuron], inside[neuron] = 0.0, code == codes[row, neuron]
            else:
                output = neuron - hidden
                errors[neuron] = scoring.offset[output] + scoring.scale[output] * total
                highest = max(highest, errors[neuron])
        mass = 0.0 if scoring.classify else 1.0
        for neuron in range(hidden, neurons if scoring.classify else hidden):
            errors[neuron] = np.exp(errors[neuron] - highest)
            mass += errors[neuron]
        for output in range(neurons - hidden):
            miss = errors[hidden + output] / mass - scoring.targets[row, output]
            errors[hidden + output] = miss * scoring.scale[output] * scoring.weights[row]
        for table in range(len(slopes) - 1, -1, -1):
            neuron, source = wiring.target[table], wiring.source[table]
            error = errors[neuron] * inside[neuron]
            gradient[table, addresses[table]] += error
            if source < hidden:
                errors[source] += error * slopes[table, addresses[table]]
    return gradient
