"""Whether a forecast gets the direction of a series right."""

import numpy as np

from .arrays import Floats


def wegstreke(y: Floats, forecast: Floats, latest: Floats) -> float:
    """The share of the way that `y` moves from the `latest` known values in the forecast direction.

    It runs from -1 (always wrong) to 1. Repeating `latest` scores 0, as does a constant series.
    """
    moves = y - latest
    way = np.abs(moves).sum()
    return float((np.sign(forecast - latest) * moves).sum() / way) if way else 0.0
