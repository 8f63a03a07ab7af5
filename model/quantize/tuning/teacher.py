"""Enough examples to retrain a core on: the real rows, and more that a larger network labels."""

import numpy as np
from scipy.special import softmax

from wavelut.model.arrays import Ints
from wavelut.model.dataset import Dataset
from wavelut.model.network import Network
from wavelut.model.program import Program
from wavelut.model.quantize.calibration.divergence import divergence
from wavelut.model.quantize.calibration.rows import CalibrationRows
from wavelut.model.train.problem import Goal

from .wiring import Examples

ROWS, SPARE_ROWS = 32_768, 8192
# The real rows have at least this share of the weight, however few they are.
REAL_SHARE = 0.3
# With more inputs, a row has no near neighbours between which to add others.
MOST_INPUTS = 64


class TaughtRows:
    """`examples` are the rows `learning` and synthetic ones that `network` labels, shuffled."""

    def __init__(self, network: Network, data: Dataset, goal: Goal, learning: Ints) -> None:
        rows = CalibrationRows(data, goal, learning, fewest=ROWS + SPARE_ROWS, most=ROWS)
        real = len(rows.targets)
        x = np.clip(rows.x, rows.x[:real].min(axis=0), rows.x[:real].max(axis=0))
        labels = goal.standardized(network.predict(x[real:]))
        targets = np.r_[rows.targets, softmax(labels, axis=1) if goal.classify else labels]
        weights = rows.weights.copy()
        weights[:real] *= max(REAL_SHARE / (1 - REAL_SHARE) * (ROWS - real) / real, 1)
        order = np.random.default_rng(0).permutation(ROWS)
        shares = weights[order] / weights[order].sum()
        self.goal, self.examples = goal, Examples(x[order], data.inputs, targets[order], shares)
        self._spare = x[ROWS:], labels[-SPARE_ROWS:], weights[ROWS:]

    def loss(self, program: Program) -> float:
        """The divergence from the teacher, on synthetic rows that are not among the examples."""
        x, labels, weights = self._spare
        outputs = self.goal.standardized(program.predict(x, self.examples.columns))
        return divergence(self.goal, outputs, labels, weights)
