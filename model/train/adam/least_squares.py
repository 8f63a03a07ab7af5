"""The exact fit of a network without hidden neurons.

Descent is slow to find weights that cancel, as those of strongly correlated inputs do.
"""

import numpy as np
from scipy.linalg import solve

from wavelut.model.arrays import Floats
from wavelut.model.luts import MAX_ADDRESS_BITS
from wavelut.model.train.basis import KNOTS, SHAPES

from .network import AdamNetwork

MOST_ROWS = 4096
MOST_WEIGHTS = 512
# The variance that the finest address adds to a unit ramp. Weights must not cancel beyond that.
ROUNDING = 4.0 ** (1 - MAX_ADDRESS_BITS)


def fit_outputs(draft: AdamNetwork, ridge: Floats) -> None:
    """Set the weights of a regression's outputs, with the penalty `ridge` (synapses, shapes)."""
    problem, rows = draft.problem, draft.learning[:MOST_ROWS]
    for output in np.unique(draft.target):
        own = np.flatnonzero(draft.target == output)
        size = int(np.clip(MOST_WEIGHTS // len(own), 1, SHAPES))
        design = np.array(
            [
                np.interp(problem.rows.positions[rows, source], np.arange(KNOTS), shape)
                for source in draft.source[own]
                for shape in problem.axes[source].samples[:size]
            ]
        )
        means, target = design.mean(axis=1), problem.goal.targets[rows, output]
        design -= means[:, None]
        penalty = 2 * len(draft.learning) * ridge[own, :size]
        penalty += len(rows) * ROUNDING * np.arange(1, size + 1) ** 2
        amounts = solve(
            design @ design.T + np.diag(penalty.ravel()), design @ target, assume_a="pos"
        )
        draft.amounts[own] = 0
        draft.amounts[own, :size] = amounts.reshape(len(own), size)
        draft.bias[output] = target.mean() - means @ amounts
