"""Which rows each network learns from, and which validate it."""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.dataset import Dataset

FOLDS, SERIES_FOLDS = 5, 4
HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 20_000
# Tables with fewer rows are cross-validated.
HOLD_OUT_FROM = 2_500
# Equal rows are copies if there are this many times as many pairs of them as chance would give.
BEYOND_CHANCE = 10
# With fewer different rows, in all or in a class, each is a case of its own that must be learned.
FEWEST_DISTINCT, FEWEST_PER_CLASS = 20, FOLDS


class Partition(NamedTuple):
    """Network `k` learns from `learning[k]` and is validated on `checking[k]`.

    With cross-validation there is one more network than there are folds. It learns from all rows.
    """

    learning: list[Ints]
    checking: list[Ints]


def partition(data: Dataset, originals: Ints, random: np.random.Generator) -> Partition:
    """Divide the rows. Those that have the same entry in `originals` stay together."""
    order = random.permutation(len(data))
    if data.series:
        checking = _blocks(len(data))
        # The rows next to a block share samples with it, so they are left out.
        overlap = min(data.series.warmup + data.series.horizon, len(data) // (4 * FOLDS))
        unseen = [_with_neighbours(rows, overlap, len(data)) for rows in checking]
    else:
        checking = unseen = _dealt(data, originals, order)
    if len(checking) > 1:
        unseen = [*unseen, order[:0]]
    return Partition([order[~np.isin(order, rows)] for rows in unseen], checking)


def find_originals(data: Dataset) -> Ints:
    """For each row, the first row of which it is a copy, or else itself.

    Rows of a few discrete values are often equal by chance, and new rows will equal them too.
    """
    own = np.arange(len(data))
    if data.series:
        return own
    columns = [*data.x.T] if data.classes else [*data.x.T, *data.y.T]
    groups, chance = np.zeros(len(data), np.int64), 1.0
    for column in columns:
        codes, counts = np.unique(column, return_inverse=True, return_counts=True)[1:]
        chance *= np.sum((counts / len(data)) ** 2)
        first, groups = np.unique(groups * len(counts) + codes, True, True)[1:]
        if len(first) == len(data):
            return own
    sizes = np.bincount(groups)
    enough = len(sizes) >= FEWEST_DISTINCT
    if data.classes:
        enough &= np.bincount(data.labels[first], None, len(data.classes)).min() >= FEWEST_PER_CLASS
    copied = sizes @ (sizes - 1) > BEYOND_CHANCE * chance * len(data) ** 2
    return first[groups] if enough and copied else own


def _dealt(data: Dataset, originals: Ints, order: Ints) -> list[Ints]:
    dealt = order[originals[order] == order]
    if data.classes:
        # Dealing from rows sorted by class gives each part its share of every class.
        dealt = dealt[np.argsort(data.labels[dealt], kind="stable")]
    if len(data) < HOLD_OUT_FROM:
        hands = [dealt[fold::FOLDS] for fold in range(FOLDS)]
    else:
        hands = [dealt[:: max(round(1 / HELD_OUT_SHARE), len(data) // MAX_HELD_OUT)]]
    return [np.flatnonzero(np.isin(originals, hand)) for hand in hands]


def _blocks(rows: int) -> list[Ints]:
    """Blocks of time: each a fold of a short series, or the end of each fifth of a long one."""
    if rows < HOLD_OUT_FROM:
        return np.array_split(np.arange(rows), SERIES_FOLDS)
    blocks = np.array_split(np.arange(rows), FOLDS)
    length = round(min(HELD_OUT_SHARE * rows, MAX_HELD_OUT) / FOLDS)
    return [np.concatenate([block[-length:] for block in blocks])]


def _with_neighbours(rows: Ints, reach: int, count: int) -> Ints:
    every = np.arange(count)
    return every[np.searchsorted(rows, every - reach) < np.searchsorted(rows, every + reach + 1)]
