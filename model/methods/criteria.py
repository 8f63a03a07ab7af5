"""The criteria that judge a fit by its learning rows alone."""

import numpy as np

from wavelut.model.arrays import Floats, Ints

# Smaller mean squares of a standardized target are rounding noise, and count as exact fits.
EXACT = 1e-12


def aic(mean_square: Floats | float, rows: int, weights: Ints | int) -> Floats:
    """Akaike's criterion. `weights` includes the bias."""
    return rows * np.log(np.maximum(mean_square, EXACT)) + 2 * weights


def pss(errors: Floats, leverages: Floats) -> Floats:
    """The sum over the last axis of the squared errors that rows have when they are left out."""
    # A row that decides its own fit cannot be predicted from the others, however small its error.
    return ((errors**2 + EXACT) / np.maximum(1 - leverages, EXACT) ** 2).sum(axis=-1)
