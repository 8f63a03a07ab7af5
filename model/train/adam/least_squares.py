"""The exact fit of a network without hidden neurons.

Descent is slow to find weights that cancel, as those of strongly correlated inputs do.
"""

import numpy as np
from scipy.linalg import solve

from wavelut.model.arrays import Floats
from wavelut.model.luts import MAX_ADDRESS_BITS
from wavelut.model.train.basis import KNOTS, SHAPES
from wavelut.model.train.trainable import TrainableNetwork

MOST_ROWS = 4096
MOST_WEIGHTS = 512
# The variance that the finest address adds to a unit ramp. Weights must not cancel beyond that.
ROUNDING = 4.0 ** (1 - MAX_ADDRESS_BITS)


def fit_outputs(net: TrainableNetwork, ridge: Floats) -> None:
    """Set the weights of a regression's outputs, with the penalty `ridge` (synapses, shapes)."""
    problem, rows = net.problem, net.learning[:MOST_ROWS]
    positions, knots = problem.rows.positions[rows], np.arange(KNOTS)
    weights = problem.goal.weights[rows] / problem.goal.weights[rows].mean()
    for output in np.unique(net.target):
        own = np.flatnonzero(net.target == output)
        size = int(np.clip(MOST_WEIGHTS // len(own), 1, SHAPES))
        shapes = [(s, shape) for s in net.source[own] for shape in problem.bases[s].samples[:size]]
        design = np.array([np.interp(positions[:, s], knots, shape) for s, shape in shapes])
        means, target = design @ weights / len(rows), problem.goal.targets[rows, output]
        design -= means[:, None]
        penalty = 2 * len(net.learning) * ridge[own, :size]
        penalty += len(rows) * ROUNDING * np.arange(1, size + 1) ** 2
        normal = design * weights @ design.T + np.diag(penalty.ravel())
        amounts = solve(normal, design * weights @ target, assume_a="pos")
        net.amounts[own] = 0
        net.amounts[own, :size] = amounts.reshape(len(own), size)
        net.bias[output] = np.mean(weights * target) - means @ amounts
