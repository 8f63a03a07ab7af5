"""Input ports that are fine enough for a bound."""

import math

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.port import MAX_WIDTH, Port, width_of

# The most bits that an input gets for the range of its rows.
MAX_ARGUMENT_BITS = 18
# Rows that fill this many points of a binary grid are taken to be codes already.
_GRID_ROWS = 200


def input_port(column: str, values: Floats, step: float, *, binary: bool) -> Port:
    """A port for `values` whose codes lie at most `step` apart, unless the values are codes."""
    span = float(np.ptp(values)) or 1.0
    finest = max(span / 2**MAX_ARGUMENT_BITS, np.abs(values).max() / 2 ** (MAX_WIDTH - 3))
    scale = 2.0 ** math.floor(math.log2(min(max(step, 2 * finest), span / 2)))
    levels = np.unique(values)
    if np.all(levels == np.round(levels)) and np.abs(levels).max() < 2 ** (MAX_WIDTH - 2):
        scale = 1.0
    elif len(levels) >= _GRID_ROWS:
        grid = float(np.diff(levels).min())
        if math.frexp(grid)[0] == 0.5 and grid >= finest and not np.any(levels % grid):
            scale = grid
    offset = 0.0 if binary else scale * math.floor(levels[0] / scale + 0.5)
    low, high = (math.floor((end - offset) / scale + 0.5) for end in levels[[0, -1]])
    return Port(column, width_of(low, high), low < 0, scale, offset)
