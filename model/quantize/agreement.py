"""How far a core's decoded outputs lie from the float network's."""

from collections.abc import Sequence

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.port import Port
from wavelut.model.program import Program


def deviation(ports: Sequence[Port], decoded: Floats, exact: Floats) -> Floats:
    """The distance (rows, ports) of decoded outputs from `exact`, the Network's predictions.

    For a class index it is how far the chosen class's float score lies below the best one.
    """
    if ports[0].classes:
        chosen = np.take_along_axis(exact, decoded.astype(np.int64), axis=1)
        return exact.max(axis=1, keepdims=True) - chosen
    return np.abs(decoded - exact)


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
