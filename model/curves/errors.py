"""The largest error of each target, where it lies, and how the errors spread over the inputs."""

from dataclasses import dataclass

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset

from .bound import extremes

MAX_TARGETS, NAMED_INPUTS = 8, 4
# The bins of each input in a plot over one input, and over two.
_BINS = {1: 160, 2: 20}


@dataclass(frozen=True)
class LargestError:
    """`error` is predicted minus actual in `row`, counted from 1, whose first inputs are `at`.

    With one or two inputs, `ranges` has their ends, which are cut into `bins` equal parts each.
    Each of `cells` is a bin of each input, then the least and the greatest error there.
    """

    target: str
    error: float
    row: int
    at: dict[str, float]
    ranges: list[list[float]]
    bins: int
    cells: list[list[float]]


def largest_errors(rows: Dataset, predictions: Floats, numbers: Ints) -> list[LargestError]:
    """For a regression's `predictions` on `rows`, which have these `numbers` in their table."""
    if rows.classes:
        return []
    errors = (predictions - rows.y).T
    worst = np.sort(np.argsort(-np.abs(errors).max(axis=1), kind="stable")[:MAX_TARGETS])
    bins = _BINS.get(len(rows.inputs), 0)
    ranges = [[float(x.min()), float(x.max())] for x in rows.x.T] if bins else []
    found = []
    for target in worst:
        row = np.abs(errors[target]).argmax()
        at = dict(zip(rows.inputs[:NAMED_INPUTS], rows.x[row].tolist(), strict=False))
        cells = _cells(rows.x, errors[target], bins) if bins else []
        where = float(errors[target, row]), int(numbers[row]) + 1, at
        found.append(LargestError(rows.targets[target], *where, ranges, bins, cells))
    return found


def _cells(x: Floats, errors: Floats, bins: int) -> list[list[float]]:
    halves = x / 2 - x.min(axis=0) / 2
    shares = halves / np.where(halves.any(axis=0), halves.max(axis=0), 1)
    shape = (bins,) * x.shape[1]
    cells = np.ravel_multi_index(tuple((shares.T * bins).astype(np.int64)), shape, "clip")
    least, greatest = extremes(cells, errors, bins ** x.shape[1])
    return [
        [
            *map(int, np.unravel_index(cell, shape)),
            *(float(f"{e[cell]:.4g}") for e in (least, greatest)),
        ]
        for cell in np.unique(cells)
    ]
