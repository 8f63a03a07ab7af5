"""The objective that training and quantizing minimise: half the squared error, or the log-loss."""

import numpy as np
from scipy.special import log_softmax, softmax

from wavelut.model.arrays import Floats


def row_losses(outputs: Floats, targets: Floats, classify: bool) -> Floats:
    """The loss (rows,) of `outputs` (rows, outputs). A classifier's targets are probabilities."""
    if classify:
        return -(targets * log_softmax(outputs, axis=1)).sum(axis=1)
    return 0.5 * ((outputs - targets) ** 2).sum(axis=1)


def probes(outputs: Floats, weights: Floats, classify: bool, random: np.random.Generator) -> Floats:
    """Random output errors (rows, outputs) whose covariance is the curvature of the loss."""
    errors = random.choice([-1.0, 1.0], outputs.shape)
    if classify:
        chances = softmax(outputs, axis=1)
        errors *= np.sqrt(chances)
        errors -= chances * errors.sum(axis=1, keepdims=True)
    return errors * np.sqrt(weights)[:, None]
