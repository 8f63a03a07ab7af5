"""The bits that tables may read: an input against a threshold, or against one of its labels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset

# The inputs share about this many thresholds, and each has at most 2**5 - 1.
THRESHOLDS, MOST_HALVINGS = 512, 5
# Thresholds lie on a grid of at most this many cells, so that one LUT can compare.
CELLS = 64
# A bit must be 1, and 0, in at least this share of the rows.
RARE = 0.005
MOST_ROWS = 20_000

Bytes = NDArray[np.uint8]


class Interval(NamedTuple):
    """Whether `low <= input < high`. Those of a lower `rank` are coarser, and are offered first."""

    rank: int
    source: int
    low: float
    high: float = np.inf


class Comparisons:
    """The comparisons of a table's inputs, by rank, as one array for each of their fields."""

    def __init__(self, table: Dataset) -> None:
        sample = table.x[:: 1 + len(table) // MOST_ROWS]
        self.ranges = np.c_[table.x.min(axis=0), table.x.max(axis=0)]
        varying = np.flatnonzero(self.ranges[:, 0] < self.ranges[:, 1]).tolist()
        halvings = int(np.clip(np.log2(THRESHOLDS / max(len(varying), 1) + 1), 1, MOST_HALVINGS))
        columns, grids = np.array(table.columns), {}
        found: list[Interval] = []
        for source in varying:
            name = columns[source]
            if len(labels := table.categories.get(name, ())) > 2:
                found += [Interval(0, source, k - 0.5, k + 0.5) for k in range(len(labels))]
                continue
            # The lags of a column share a port, and so a grid.
            if name not in grids:
                grids[name] = _grid(table.x[:, columns == name])
            found += _thresholds(sample[:, source], source, halvings, *grids[name])
        kept = np.array(sorted(each for each in found if _splits(each, sample))).reshape(-1, 4)
        self.rank, self.source = kept[:, :2].T.astype(np.int64)
        self.low, self.high = kept[:, 2:].T.copy()

    def __len__(self) -> int:
        return len(self.source)

    def offered(self, wanted: float) -> int:
        """The number of comparisons in the coarsest ranks that have at most `wanted` together."""
        ends = np.cumsum(np.bincount(self.rank))
        return int(ends[ends <= wanted].max(initial=ends[ends > 0][0]))

    def bits(self, x: Floats) -> Bytes:
        """The results (comparisons, rows) for inputs `x` (rows, inputs)."""
        values = x[:, self.source]
        return np.ascontiguousarray(((values >= self.low) & (values < self.high)).T).view(np.uint8)

    @property
    def labelled(self) -> Ints:
        """The inputs whose values are labels."""
        return np.unique(self.source[np.isfinite(self.high)])


def _grid(values: Floats) -> tuple[float, float]:
    """The grid's cell, a power of two, and the last bit of the port that will carry `values`."""
    cell = 2.0 ** np.ceil(np.log2(np.ptp(values) / CELLS))
    return (max(cell, 1.0), 1.0) if (values == values.round()).all() else (cell, cell)


def _thresholds(
    values: Floats, source: int, halvings: int, cell: float, last_bit: float
) -> list[Interval]:
    """Each rank halves the gaps of those before it, midway between even steps and even shares."""
    ordered = np.sort(values)
    found: dict[int, Interval] = {}
    low, high = ordered[int(RARE * len(ordered))], ordered[-1 - int(RARE * len(ordered))]
    for rank in range(halvings):
        shares = np.arange(1, 2 << rank, 2) / (2 << rank)
        ideal = (low + shares * (high - low) + ordered[(shares * len(ordered)).astype(int)]) / 2
        for threshold in np.round((ideal + last_bit / 2) / cell) * cell - last_bit / 2:
            # Thresholds with no row between them are the same bit.
            below = int(np.searchsorted(ordered, threshold))
            found.setdefault(below, Interval(rank, source, threshold))
    return list(found.values())


def _splits(comparison: Interval, sample: Floats) -> bool:
    values = sample[:, comparison.source]
    return bool(
        RARE <= np.mean((values >= comparison.low) & (values < comparison.high)) <= 1 - RARE
    )
