"""How far a core's decoded outputs lie from the float network's."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from wavelut.model.arrays import Floats
from wavelut.model.port import Port
from wavelut.model.program import Program
from wavelut.model.scores import rmse


def deviation(ports: Sequence[Port], decoded: Floats, exact: Floats) -> Floats:
    """The distance (rows, ports) of decoded outputs from `exact`, the Network's predictions.

    For a class index it is how far the chosen class's float score lies below the best one.
    """
    if ports[0].classes:
        chosen = np.take_along_axis(exact, decoded.astype(np.int64), axis=1)
        return exact.max(axis=1, keepdims=True) - chosen
    return np.abs(decoded - exact)


def distance(ports: Sequence[Port], decoded: Floats, exact: Floats) -> Floats:
    """The RMS distance (ports,) of decoded outputs from `exact`, the Network's predictions.

    Class scores are compared as probabilities. For a class index it is how far the chosen class's
    float probability lies below the highest.
    """
    if ports[0].classes:
        exact = softmax(exact, axis=1)
    elif ports[0].label is not None:
        decoded, exact = softmax(decoded, axis=1), softmax(exact, axis=1)
    return np.array([rmse(column) for column in deviation(ports, decoded, exact).T])


def bounds(
    program: Program, x: Floats, columns: Sequence[str], exact: Floats
) -> tuple[Floats, float]:
    """The largest deviation of each output on the rows `x`, and that of a classifier's index."""

    def largest(finished: Program) -> Floats:
        ports = [output.port for output in finished.outputs]
        # The margin is for float arithmetic, which differs in the last digits between machines.
        margin = 1e-9 * np.abs(exact).max(axis=0)[: len(ports)]
        return deviation(ports, finished.predict(x, columns), exact).max(axis=0) + margin

    indexed = program.finished("index")
    return largest(program), 0.0 if indexed is program else float(largest(indexed)[0])
