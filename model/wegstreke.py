"""Whether a forecast gets the direction of a series right."""

import numpy as np

from .arrays import Floats


def wegstreke(y: Floats, forecast: Floats, latest: Floats) -> float:
    """How much of its way `y` moves in the forecast direction, less the way against it.

    Moves are from the `latest` known values. The score runs from -1 (always wrong) to 1. Repeating
    `latest` scores 0, as does a constant series.
    """
    moves = y - latest
    way = np.abs(moves).sum()
    return float((np.sign(forecast - latest) * moves).sum() / way) if way else 0.0
