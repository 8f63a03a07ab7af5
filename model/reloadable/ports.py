"""Number formats for the ports, with room for other networks on the same columns."""

import math
from dataclasses import replace

import numpy as np

from wavelut.model.dataset import Dataset, Tap
from wavelut.model.network import Network
from wavelut.model.port import Port, width_of
from wavelut.model.train.problem import Goal

from .arithmetic import FACTOR_BITS, FACTOR_LIMIT, SIGNAL_BITS, UNIT_BITS
from .design import WORD_BITS

# A column's range takes a quarter to a half of the codes that a clamped signal has.
SPAN_CODES = 1 << SIGNAL_BITS - 1


def read_taps(network: Network, data: Dataset) -> dict[int, Tap]:
    """The inputs that a network reads, by their position in it."""
    taps = data.series.taps if data.series else [Tap(name, 0) for name in data.inputs]
    used = network.used_inputs
    return {index: tap for index, tap in enumerate(taps) if network.inputs[index] in used}


def input_ports(network: Network, data: Dataset, widest: int = WORD_BITS) -> tuple[Port, ...]:
    """One for each column that the network reads."""
    signals: dict[str, list[int]] = {}
    for index, tap in read_taps(network, data).items():
        signals.setdefault(tap.column, []).append(index)
    ports = []
    for column, own in signals.items():
        low, high = network.ranges[own].min(), network.ranges[own].max()
        scale = 2.0 ** math.ceil(math.log2((high - low or 1) / SPAN_CODES))
        port = _port(column, (low + high) / 2, scale, SIGNAL_BITS, widest)
        ports.append(replace(port, classes=tuple(data.categories.get(column, ()))))
    return tuple(ports)


def output_ports(network: Network, data: Dataset, widest: int = WORD_BITS) -> tuple[Port, ...]:
    """One for each target, or for each class's score. Scores share a format."""
    goal = Goal.of(data, None)
    outputs = network.neurons[network.hidden_count :]
    heaviest = [max((np.abs(s.weights).max() for s in n.synapses), default=0) for n in outputs]
    exponents = np.maximum(
        np.rint(np.log2(goal.spread)) - UNIT_BITS,
        np.ceil(np.log2(2 * np.maximum(heaviest, goal.spread) / FACTOR_LIMIT)),
    ).tolist()
    if network.classes:
        score = _port(network.targets[0], 0, 2 ** max(exponents), FACTOR_BITS + 2, widest)
        return tuple(replace(score, label=label) for label in network.classes)
    return tuple(
        _port(name, centre, 2**exponent, FACTOR_BITS - 1, widest)
        for name, centre, exponent in zip(network.targets, goal.centre, exponents, strict=True)
    )


def _port(column: str, middle: float, scale: float, bits: int, widest: int) -> Port:
    """A signed word with `2 ** bits` codes around `middle`. It has an offset only if it must."""
    code = round(middle / scale)
    width = max(width_of(code - (1 << bits - 1), code + (1 << bits - 1) - 1), bits)
    width += code >= 1 << bits - 1
    if width <= widest:
        return Port(column, width, True, scale)
    return Port(column, bits, True, scale, code * scale)
