"""How far a core's decoded outputs lie from the float network's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, softmax

from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.port import Port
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

    Class scores and log-odds are compared as probabilities. For a class index it is how far the
    chosen class's float probability lies below the highest.
    """
    if ports[0].classes:
        exact = softmax(exact, axis=1)
    elif ports[0].positive is not None:
        decoded, exact = expit(decoded), expit(exact)
    elif ports[0].label is not None:
        decoded, exact = softmax(decoded, axis=1), softmax(exact, axis=1)
    return np.array([rmse(column) for column in deviation(ports, decoded, exact).T])


def with_port_rounding(core: Core, x: Floats) -> Core:
    """`core` with bounds that also allow for the words on its ports, on the rows `x`.

    What the words cost is worked out on the float network alone.
    """
    network, program = core.point.network, core.program
    ports, coded = [output.port for output in program.outputs], x.copy()
    for port in program.inputs:
        column = network.inputs.index(port.column)
        coded[:, column] = port.decode(port.encode(x[:, column]))
    outputs, steps = network.predict(coded), np.zeros(len(ports))
    if not network.classes:
        outputs = np.clip(outputs, *np.transpose([port.limits for port in ports]))
        steps = np.abs([port.scale for port in ports]) / 2
    added = distance(ports, outputs, network.predict(x)) + steps
    index_bound = core.index_bound + float(added.sum()) * bool(network.classes)
    return replace(core, output_bounds=core.output_bounds + added, index_bound=index_bound)
