"""A data set in the form that training reads."""

from dataclasses import dataclass

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset
from wavelut.model.scores import rmse
from wavelut.model.wavelets import Wavelet

from .adam.descent import RowArrays
from .basis import MARGIN, WaveletBasis, hidden_basis, input_basis, input_ranges
from .coding import Coding
from .objective import row_losses


@dataclass(frozen=True, eq=False)
class Goal:
    """What the outputs should be. Targets are standardized: `(y - centre) / spread`."""

    targets: Floats
    weights: Floats
    centre: Floats
    spread: Floats
    classify: bool

    @classmethod
    def of(cls, data: Dataset, class_weights: Floats | None) -> "Goal":
        weights = np.ones(len(data)) if data.weights is None else data.weights
        if not data.classes:
            centre = data.y.mean(axis=0)
            # Dividing first keeps the squares of huge and tiny targets finite.
            size = np.abs(data.y - centre).max(axis=0)
            size[size == 0] = 1
            spread = size * np.maximum(((data.y - centre) / size).std(axis=0), 1e-6)
            return cls((data.y - centre) / spread, weights, centre, spread, False)
        count = len(data.classes)
        weights = weights * (1 if class_weights is None else class_weights[data.labels])
        targets = np.eye(count)[data.labels]
        return cls(targets, weights / weights.mean(), np.zeros(count), np.ones(count), True)

    def standardized(self, values: Floats) -> Floats:
        return (values - self.centre) / self.spread

    def losses(self, outputs: Floats, rows: Ints) -> Floats:
        """The weighted loss of each of `rows`, given the standardized `outputs` for them."""
        return self.weights[rows] * row_losses(outputs, self.targets[rows], self.classify)

    def criterion(self, predictions: Floats, rows: Ints) -> float:
        """The mean loss of `predictions`, in the targets' own units, for `rows`."""
        return float(self.losses(self.standardized(predictions), rows).mean())

    def error_increase(self, criterion: float, former: float) -> float:
        """The relative increase of the RMSE, or of the log-loss, from `former` to `criterion`."""
        return ((criterion + 1e-18) / (former + 1e-18)) ** (1 if self.classify else 0.5) - 1

    def scores(self, outputs: Floats, rows: Ints) -> tuple[float, float | None]:
        """The RMSE in the targets' own units, or the log-loss and the accuracy in percent."""
        if self.classify:
            hits = outputs.argmax(axis=1) == self.targets[rows].argmax(axis=1)
            return float(self.losses(outputs, rows).mean()), 100 * float(hits.mean())
        return rmse((outputs - self.targets[rows]) * self.spread), None


def column_ranges(x: Floats) -> tuple[Floats, Ints]:
    """Each column's least and greatest value, and the columns that are not constant."""
    ranges = np.column_stack([x.min(axis=0), x.max(axis=0)])
    return ranges, np.flatnonzero(ranges[:, 0] < ranges[:, 1])


class Problem:
    """The rows, and a wavelet basis for every input. Constant columns are not `usable`.

    A `coarse` column has so few values that a five-bit address can tell them apart. `distinct` is
    the share of the rows that are no copies.
    """

    def __init__(
        self, coding: Coding, class_weights: Floats | None, wavelet: Wavelet, distinct: float = 1.0
    ) -> None:
        self.coding, self.wavelet, self.distinct = coding, wavelet, distinct
        self.data = data = coding.data
        self.goal = Goal.of(data, class_weights)
        ends, self.usable = column_ranges(data.x)
        self.ranges = input_ranges(data, 0 if data.classes else MARGIN)
        self.centres, self.spreads = ends[:, 0].copy(), np.ones(len(ends))
        self.hidden_basis = hidden_basis(wavelet)
        self.bases: list[WaveletBasis] = [self.hidden_basis] * len(data.inputs)
        positions = np.zeros(data.x.shape, np.float32)
        self.coarse = np.zeros(len(data.inputs), bool)
        for index in self.usable:
            column = np.ascontiguousarray(data.x[:, index])
            self.bases[index] = input_basis(coding.outline(index), self.ranges[index], wavelet)
            low, span = ends[index, 0], np.ptp(ends[index])
            unit = (column - low) / span
            self.centres[index], self.spreads[index] = low + span * unit.mean(), span * unit.std()
            self.coarse[index] = len(np.unique(column[:4096])) <= 32
            positions[:, index] = self.bases[index].locate(column)
        self.rows = RowArrays(positions, self.goal.targets, self.goal.weights, self.goal.classify)
        self.inputs = len(data.inputs)
        self.outputs = self.goal.targets.shape[1]

    def standardized(self, rows: Ints) -> Floats:
        """The inputs of `rows`, with a mean of 0 and a deviation of 1 over all rows."""
        return (self.data.x[rows] - self.centres) / self.spreads
