"""How far a core's decoded outputs lie from the float network's."""

from collections.abc import Sequence

import numpy as np

from .arrays import Floats
from .port import Port


def deviation(ports: Sequence[Port], decoded: Floats, exact: Floats) -> Floats:
    """The distance (rows, ports) of decoded outputs from `exact`, the Network's predictions.

    For a class index it is how far the chosen class's float score lies below the best one.
    """
    if ports[0].classes:
        chosen = np.take_along_axis(exact, decoded.astype(np.int64), axis=1)
        return exact.max(axis=1, keepdims=True) - chosen
    return np.abs(decoded - exact)
