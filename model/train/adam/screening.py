"""Of hundreds of inputs, those that are worth a curve of their own from the start."""

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.train.problem import Problem

# Up to so many inputs all are kept, and of more at least so many.
FEW_INPUTS = 64
MOST_SYNAPSES = 1024
BINS, MOST_ROWS = 8, 20_000
# Of many useless inputs, hardly one stands out by this many standard deviations.
STANDS_OUT = 5.0


def screened(problem: Problem, learning: Ints) -> Ints:
    """The usable inputs whose values alone tell most about the targets of the rows `learning`.

    Inputs that only matter together are left to the candidate neurons, which draw from all.
    """
    if len(problem.usable) <= FEW_INPUTS:
        return problem.usable
    rows = learning[:MOST_ROWS]
    targets = problem.goal.targets[rows] - problem.goal.targets[rows].mean(axis=0)
    targets /= np.sqrt(targets.var(axis=0).sum()) + 1e-12
    scores = np.empty(len(problem.usable))
    for number, source in enumerate(problem.usable):
        column = problem.data.x[rows, source]
        bins = np.searchsorted(np.quantile(column, np.arange(1, BINS) / BINS), column)
        sizes = np.bincount(bins)
        sums = np.array([np.bincount(bins, target) for target in targets.T])
        # Without an effect, the sum of squares between the bins is about chi-squared.
        freedom = max(int(np.count_nonzero(sizes)) - 1, 1)
        scores[number] = (np.sum(sums**2 / np.maximum(sizes, 1)) - freedom) / np.sqrt(2 * freedom)
    wanted = min(np.count_nonzero(scores > STANDS_OUT), MOST_SYNAPSES // problem.outputs)
    return np.sort(problem.usable[np.argsort(-scores, kind="stable")[: max(wanted, FEW_INPUTS)]])
