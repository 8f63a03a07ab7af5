"""Any elementwise function, as the banks that synapses are made of."""

from collections.abc import Callable

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.wavelets import FUNCTIONS, PIECES_PER_UNIT, Bank, function_from_json

# From sums (rows, neurons) to as many values. Each neuron may have a function of its own.
Activation = Callable[[Floats], Floats]

REACH = 16
PIECES = 2 * REACH * PIECES_PER_UNIT
# Where a piece's cubic meets the function, as fractions of the piece.
NODES = np.linspace(0.001, 0.999, 4)
_KINKED = Bank(np.zeros(2), np.array([1.0, -1.0]), np.ones(2), FUNCTIONS["relu"])
_SINGLE = {name: Bank.single(name) for name in ("identity", "relu", "sigmoid", "tanh")}


def named(name: str) -> Activation:
    return lambda sums: FUNCTIONS[name].value(sums, 0.0)


def is_like(activation: Activation, width: int, name: str) -> bool:
    sums = np.tile(np.c_[np.linspace(-9, 9, 37)], width)
    with np.errstate(all="ignore"):
        return np.allclose(activation(sums), named(name)(sums), atol=1e-6)


def as_banks(activation: Activation, ranges: Floats, name: str) -> list[tuple[Bank, Floats]]:
    """For each neuron a bank and its weights, which give the activation within `ranges`.

    What is not built in is kept as cubic pieces, of which one ends at each round number.
    """
    stretches = 2 ** np.ceil(np.log2(np.abs(ranges).max(axis=1) / REACH))
    grid = (np.arange(PIECES)[:, None] + NODES).ravel() / PIECES_PER_UNIT - REACH
    sums = grid[:, None] * stretches
    with np.errstate(all="ignore"):
        values = np.nan_to_num(activation(sums), posinf=0, neginf=0)
    pieced: dict[bytes, Bank] = {}
    found: list[tuple[Bank, Floats]] = []
    for t, y, stretch in zip(sums.T, values.T, stretches, strict=True):
        slopes = np.array([y[-1] / t[-1], -y[0] / t[0]])
        if own := [
            b for b in _SINGLE.values() if np.allclose(b.responses(t)[:, 0], y, 1e-7, 1e-12)
        ]:
            found.append((own[0], np.ones(1)))
        elif np.allclose(_KINKED.responses(t) @ slopes, y, 1e-6, 1e-12):
            found.append((_KINKED, slopes))
        else:
            if (key := y.tobytes()) not in pieced:
                pieces = np.linalg.solve(np.vander(NODES, increasing=True), y.reshape(PIECES, -1).T)
                stored = {"name": f"{name}_{len(pieced)}", "width": 1.0, "pieces": pieces.T}
                scales = np.array([1 / stretch])
                pieced[key] = Bank(np.zeros(1), scales, np.ones(1), function_from_json(stored))
            found.append((pieced[key], np.ones(1)))
    return found
