"""The rows that the quantizer fits tables to."""

import copy

import numpy as np
from scipy.spatial import KDTree

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.dataset import Dataset
from wavelut.model.network import Network
from wavelut.model.train.problem import Goal

FEWEST_ROWS = 4096
MOST_ROWS = 8192
NEIGHBOURS = 8
# An exact search among many rows takes seconds. With this slack it finds nearly as close ones.
ROUGHNESS = 5
REACH = 0.7
STRETCHED_ROWS = 512


class CalibrationRows:
    """Some of the `learning` rows. If they are few, synthetic rows between neighbours are added.

    Only the first `len(targets)` rows of `x` are real. `whole_inputs` and `whole_targets` tell
    which columns hold only whole numbers. `labels` has each input's labels, if it is a category.
    """

    def __init__(
        self,
        data: Dataset,
        goal: Goal,
        learning: Ints,
        fewest: int = FEWEST_ROWS,
        most: int = MOST_ROWS,
    ) -> None:
        random = np.random.default_rng(0)
        rows = random.permutation(learning)[:most]
        self.goal, self.columns, self.x = goal, data.columns, data.x[rows]
        self.targets, self.weights = goal.targets[rows], goal.weights[rows]
        self.whole_inputs, self.whole_targets = _whole(self.x), _whole(data.y[rows])
        self.labels = [data.categories.get(column, ()) for column in data.columns]
        self._drifts = data.series is not None
        if len(rows) < fewest:
            self._add_synthetic(fewest - len(rows), random)

    def lags(self, signal: int) -> list[int]:
        """The inputs that come from the same column as input `signal`, itself included."""
        return [other for other, name in enumerate(self.columns) if name == self.columns[signal]]

    def stretched(self, network: Network) -> "CalibrationRows":
        """With further rows that reach as far past the data as the network follows it.

        No real row shows what a core loses if it saturates where the data ends.
        """
        known, ranges = network.data_ranges, network.ranges[: len(network.inputs)]
        if np.array_equal(known, ranges):
            return self
        picked = self._at_even_levels() if self._drifts else np.arange(STRETCHED_ROWS)
        centre, x = known.mean(axis=1), self.x[picked]
        beyond = np.where(x < centre, known[:, 0] - ranges[:, 0], ranges[:, 1] - known[:, 1])
        factor = beyond / np.maximum(known[:, 1] - centre, 1e-300)
        shares = np.sqrt(np.linspace(0, 1, len(x)))[:, None]
        longer = copy.copy(self)
        longer._append(x + (x - centre) * factor * shares, self.weights[picked])
        return longer

    def _at_even_levels(self) -> Ints:
        """Rows in which each input in turn lies anywhere in its range.

        A series may stay at a level that was rare so far.
        """
        x, random = self.x[: len(self.targets)], np.random.default_rng(0)
        columns = np.resize(np.arange(x.shape[1]), STRETCHED_ROWS)
        levels = random.uniform(x.min(axis=0)[columns], x.max(axis=0)[columns])
        return np.abs(x[:, columns] - levels).argmin(axis=0)

    def _add_synthetic(self, count: int, random: np.random.Generator) -> None:
        """Add rows whose values lie between those of a row and a neighbour, or somewhat beyond."""
        unit = (self.x - self.x.min(axis=0)) / np.maximum(np.ptp(self.x, axis=0), 1e-300)
        ranks = np.arange(min(NEIGHBOURS, len(unit))) + 1
        near = KDTree(unit).query(unit[:count], ranks, ROUGHNESS * (len(unit) > FEWEST_ROWS))[1]
        own = np.resize(np.arange(len(unit)), count)
        partner = near[own, random.integers(near.shape[1], size=count)]
        shares = random.normal(0.5, REACH, (count, self.x.shape[1]))
        # A column with few distinct values gets no new ones.
        few = [len(np.unique(column)) <= 32 for column in self.x.T]
        coarse = np.logical_or(few, list(map(bool, self.labels)))
        shares[:, coarse] = shares[:, coarse] > 0.5
        self._append(self.x[own] * (1 - shares) + self.x[partner] * shares, self.weights[own])

    def _append(self, x: Floats, weights: Floats) -> None:
        self.x = np.r_[self.x, np.where(self.whole_inputs, np.round(x), x)]
        self.weights = np.r_[self.weights, weights]


def _whole(values: Floats) -> Mask:
    # Every huge float is whole, without being a count.
    return np.all((values == np.round(values)) & (np.abs(values) < 2**40), axis=0)
