"""How far a core's outputs lie from the float network's, in the units of the planned loss."""

import numpy as np
from scipy.special import log_softmax

from wavelut.model.arrays import Floats
from wavelut.model.train.problem import Goal

# The plan counts on errors that spread evenly over a step. Errors of half a step add 3 times that.
PLAN_MARGIN = 3.0
# Tuning moves a core towards the real targets. It may add this share of the criterion.
TUNED_SHARE = 0.01


def divergence(goal: Goal, outputs: Floats, exact: Floats, weights: Floats) -> float:
    """The loss that `outputs` add if `exact` is the truth. Both are standardized."""
    if goal.classify:
        ours, theirs = log_softmax(outputs, axis=1), log_softmax(exact, axis=1)
        losses = np.exp(theirs) * (theirs - ours)
    else:
        losses = (outputs - exact) ** 2 / 2
    return float(np.average(losses.sum(axis=1), weights=weights))


def allowed_divergence(planned: float, criterion: float) -> float:
    """On the calibration rows, for rounding steps that are expected to add the loss `planned`."""
    return PLAN_MARGIN * planned + TUNED_SHARE * criterion
