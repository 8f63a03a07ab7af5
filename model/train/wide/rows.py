"""The rows that one network learns from, as blocks of bits, and variations of those rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.train.problem import Problem

from .comparisons import Bytes, Comparisons

# Each step of descent reads one block.
BLOCK_ROWS = 1024
MOST_ROWS = 400_000
# So many variations are made of each row, up to MOST_ROWS in all.
VARIATIONS = 40
# A variation adds the differences between so many pairs of the row's neighbours in its class, each
# times a normal factor with this deviation.
NEIGHBOURS, PAIRS, REACH = 10, 2, 0.4
# Neighbours are sought among at most this many rows, so that the time is linear in the rows.
MOST_SEARCHED = 6000


class RowBlocks(NamedTuple):
    """`bits` (blocks, comparisons, rows), `targets` (blocks, outputs, rows), and `weights`."""

    bits: Bytes
    targets: Floats
    weights: Floats


def plain_rows(problem: Problem, comparisons: Comparisons, learning: Ints) -> RowBlocks:
    """The rows `learning`, which must be in random order. The first ones fill the last block."""
    x = problem.coding.table.x
    return _blocks(problem, comparisons, learning[:MOST_ROWS], lambda rows: x[rows])


def varied_rows(
    problem: Problem, comparisons: Comparisons, learning: Ints, random: np.random.Generator
) -> RowBlocks:
    """Rows that are moved in the directions in which similar rows of their class differ.

    Those directions come from the data, so nothing is assumed about what the columns mean.
    """
    table, learning = problem.coding.table, learning[:MOST_ROWS]
    near = np.zeros((len(table), NEIGHBOURS), np.int32)
    for label in np.unique(table.labels[learning]):
        own = learning[table.labels[learning] == label]
        for rows in np.array_split(own, -(-len(own) // MOST_SEARCHED)):
            near[rows] = rows[_nearest(comparisons.bits(table.x[rows]))]
    fixed = comparisons.labelled

    def moved(rows: Ints) -> Floats:
        x = table.x[rows]
        for _ in range(PAIRS):
            first, second = near[rows, random.integers(NEIGHBOURS, size=(2, len(rows)))]
            difference = table.x[first]
            difference -= table.x[second]
            difference[:, fixed] = 0
            difference *= random.normal(0, REACH, (len(rows), 1))
            x += difference
        return x

    count = min(VARIATIONS * len(learning), MOST_ROWS)
    return _blocks(problem, comparisons, random.permutation(np.resize(learning, count)), moved)


def _nearest(bits: Bytes) -> Ints:
    """For each row (rows, NEIGHBOURS), those that differ in the fewest `bits` (bits, rows)."""
    values = bits.astype(np.float32)
    distances = values.sum(axis=0) - 2 * (values.T @ values)
    np.fill_diagonal(distances, np.inf)
    count = min(NEIGHBOURS, len(distances))
    # Ties are many, and the order among them would depend on the processor.
    ranked = distances.astype(np.float64) * len(distances) + np.arange(len(distances))
    nearest = np.sort(np.argpartition(ranked, count - 1, axis=1)[:, :count])
    return nearest[:, np.arange(NEIGHBOURS) % count]


def _blocks(
    problem: Problem, comparisons: Comparisons, rows: Ints, inputs: Callable[[Ints], Floats]
) -> RowBlocks:
    dealt = np.resize(rows, (-(-len(rows) // BLOCK_ROWS), BLOCK_ROWS))
    bits = np.empty((len(dealt), len(comparisons), BLOCK_ROWS), np.uint8)
    for block, own in zip(bits, dealt, strict=True):
        block[:] = comparisons.bits(inputs(own))
    targets = problem.goal.targets.astype(np.float32)[dealt].transpose(0, 2, 1).copy()
    return RowBlocks(bits, targets, problem.goal.weights[dealt].astype(np.float32))
