"""How much loss each way of addressing a table, and of rounding its values, would add.

A signal's *readers* are the synapses that read it. With the rows sorted by that signal, `mass` is
the running sum of each reader's weights, and `moment` that of its weighted values. Both are
(readers, rows + 1), so the weighted mean over any bin of rows takes two subtractions.
"""

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.compiled import compiled
from wavelut.model.luts import MAX_ADDRESS_BITS

MAX_VALUE_BITS = 14
# Steps and window widths are `2 ** (k / PHASES)` for whole numbers k.
PHASES = 8


@compiled
def _explained(mass: Floats, moment: Floats, edges: Ints, reader: int) -> float:
    """The weighted sum of squares that one mean for each bin explains."""
    total = 0.0
    for index in range(len(edges) - 1):
        left, right = edges[index], edges[index + 1]
        weight = mass[reader, right] - mass[reader, left]
        if weight > 0:
            total += (moment[reader, right] - moment[reader, left]) ** 2 / weight
    return total


@compiled
def addressing(mass: Floats, moment: Floats, edges: Ints) -> Floats:
    """The explained sum of squares (windows, readers, address bits), from the finest `edges`."""
    explained = np.zeros((len(edges), len(mass), MAX_ADDRESS_BITS + 1))
    for window in range(len(edges)):
        for bits in range(MAX_ADDRESS_BITS + 1):
            coarse = edges[window, :: 1 << MAX_ADDRESS_BITS - bits].copy()
            for reader in range(len(mass)):
                explained[window, reader, bits] = _explained(mass, moment, coarse, reader)
    return explained


@compiled
def _merge_loss(mass: Floats, moment: Floats, left: int, middle: int, right: int) -> float:
    loss = 0.0
    for reader in range(len(mass)):
        first = mass[reader, middle] - mass[reader, left]
        second = mass[reader, right] - mass[reader, middle]
        if first > 0 and second > 0:
            gap = (moment[reader, middle] - moment[reader, left]) / first
            gap -= (moment[reader, right] - moment[reader, middle]) / second
            loss += gap * gap * first * second / (first + second)
    return loss


@compiled
def compand(mass: Floats, moment: Floats, edges: Ints, bits: int) -> tuple[Ints, Floats]:
    """Merge neighbouring bins, least loss first, until `bits` bits can number them.

    Returns which of the `edges` remain, and the sum of squares that the merged bins explain for
    each reader.
    """
    count = len(edges)
    before, after = np.arange(count) - 1, np.arange(count) + 1
    losses = np.full(count, 1e300)
    for edge in range(1, count - 1):
        losses[edge] = _merge_loss(mass, moment, edges[edge - 1], edges[edge], edges[edge + 1])
    for _ in range(count - 1 - (1 << bits)):
        gone = 0
        for edge in range(1, count - 1):
            if losses[edge] < losses[gone]:
                gone = edge
        after[before[gone]], before[after[gone]] = after[gone], before[gone]
        losses[gone] = 1e300
        for edge in (before[gone], after[gone]):
            if 0 < edge < count - 1:
                left, right = edges[before[edge]], edges[after[edge]]
                # Of equally cheap merges the narrowest goes first, so empty stretches stay even.
                tie = 1e-30 * (after[edge] - before[edge])
                losses[edge] = tie + _merge_loss(mass, moment, left, edges[edge], right)
    kept = np.zeros((1 << bits) + 1, np.int64)
    remaining = np.zeros(len(kept), np.int64)
    for index in range(1, len(kept)):
        kept[index] = after[kept[index - 1]]
        remaining[index] = edges[kept[index]]
    explained = np.empty(len(mass))
    for reader in range(len(mass)):
        explained[reader] = _explained(mass, moment, remaining, reader)
    return kept, explained


@compiled
def best_offset(values: Floats, weights: Floats, step: float, bits: int) -> tuple[float, float]:
    """The offset at which a word of `bits` rounds `values` best, and the squared error there."""
    top = (1 << bits) - 1
    slack = values.max() - values.min() - top * step
    best, least = 0.0, 1e300
    for start in range(5):
        offset = values.min() + slack * start / 4 + step * (start - 2) / 5
        for _ in range(3):
            error = pull = 0.0
            for index in range(len(values)):
                level = min(max(np.floor((values[index] - offset) / step + 0.5), 0.0), top)
                miss = values[index] - offset - level * step
                error += weights[index] * miss * miss
                pull += weights[index] * miss
            if error < least:
                best, least = offset, error
            offset += pull / weights.sum()
    return best, least


@compiled
def rounding(values: Floats, weights: Floats, steps: Floats) -> Floats:
    """The squared error (bits, steps) for the `steps` (bits, steps) of words of 1 bit and up."""
    errors = np.empty(steps.shape)
    span = values.max() - values.min()
    for index in range(len(steps)):
        for column in range(steps.shape[1]):
            step, levels = steps[index, column], 2 << index
            if levels <= 8:
                errors[index, column] = best_offset(values, weights, step, index + 1)[1]
                continue
            # With many levels, a few values cannot predict the real table's error: assume it is
            # uniform.
            errors[index, column] = weights.sum() * step * step / 12
            if levels * step < span:
                tiny_step = levels * step / (1 << 20)
                errors[index, column] += best_offset(values, weights, tiny_step, 20)[1]
    return errors
