"""Passes through a network that is small enough for its full Jacobian. Most synapses are linear."""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.train.basis import MARGIN, SHAPES, input_ranges
from wavelut.model.train.problem import Problem
from wavelut.model.train.trainable import Space, TrainableNetwork
from wavelut.model.wavelets import Bank

from .basis import CELLS, SmoothBasis

# The precisions of the Gaussian priors on a bias, on a ramp, and on the shapes after it.
BIAS_PRIOR = 1e-3
RAMP_PRIOR = 1.0
ROUGHNESS = np.arange(SHAPES) ** 3.0


class SmoothSpace(Space):
    """One smooth basis for all signals, each scaled to ±1. The first shape is exactly a line."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, input_ranges(problem.data, MARGIN))
        self.basis = SmoothBasis(problem.wavelet)
        self.centres, self.reaches = self.ranges.mean(axis=1), np.diff(self.ranges)[:, 0] / 2
        self.reaches[self.reaches == 0] = 1
        places = [*zip(self.centres, self.reaches, strict=True), (0.0, 1.0)]
        self.curved = [self.basis.bank(*place) for place in places]
        self.straight = [Bank.single("identity", centre, 1 / reach) for centre, reach in places]

    def inputs(self, rows: Ints) -> Floats:
        return ((self.problem.data.x[rows] - self.centres) / self.reaches).T

    def outputs(self, net: TrainableNetwork, rows: Ints, rounded: bool) -> Floats:
        return forward(net, self.inputs(rows), rounded=rounded).outputs.T

    def curve(self, source: int, amounts: Floats, size: int) -> tuple[Bank, Floats]:
        place = min(source, self.problem.inputs)
        if size == 1:
            return self.straight[place], amounts[:1]
        return self.curved[place], self.basis.mixing @ amounts


class Reading(NamedTuple):
    """A clamped signal: its grid `cell`, the position `along` it, and where it is unclamped."""

    value: Floats
    cell: Ints
    along: Floats
    free: Mask


class Pass(NamedTuple):
    """`outputs` (outputs, rows), every signal that is read, and each synapse's `results`."""

    outputs: Floats
    readings: dict[int, Reading]
    results: list[Floats]


def prior_of(net: TrainableNetwork[SmoothSpace]) -> Floats:
    """The precision of each weight's prior."""
    precision = np.outer(net.smoothing, ROUGHNESS)
    precision[:, 0] = RAMP_PRIOR
    return np.r_[np.full(len(net.bias), BIAS_PRIOR), precision[net.active]]


def forward(net: TrainableNetwork[SmoothSpace], x: Floats, *, rounded: bool = False) -> Pass:
    """Evaluate the scaled inputs `x` (inputs, rows)."""
    basis, inputs = net.space.basis, len(x)
    signals = np.r_[x, np.repeat(net.bias[:, None], x.shape[1], axis=1)]
    if rounded:
        signals[inputs:] += net.random.normal(0, net.noise[:, None], signals[inputs:].shape)
    readings: dict[int, Reading] = {}
    results = []
    for index, (source, size) in enumerate(np.c_[net.source, net.sizes].tolist()):
        if source not in readings:
            readings[source] = _read(signals[source])
        value, cell, along, _ = readings[source]
        amounts = net.amounts[index]
        if size == 1:
            result = amounts[0] * value
        else:
            result = (amounts @ basis.values)[cell] + along * (amounts @ basis.slopes)[cell]
        signals[inputs + net.target[index]] += result
        results.append(result)
    return Pass(signals[-net.problem.outputs :], readings, results)


def jacobian_of(
    net: TrainableNetwork[SmoothSpace], found: Pass, roots: Floats | float = 1.0
) -> Floats:
    """The derivative (weights, outputs * rows) of `roots` times each output by each weight."""
    basis, inputs, outputs = net.space.basis, net.problem.inputs, net.problem.outputs
    jacobian = np.empty((len(net.bias) + net.sizes.sum(), *found.outputs.shape))
    by_sum = jacobian[: len(net.bias)]
    by_sum[: net.hidden], by_sum[net.hidden :] = 0, np.eye(outputs)[:, :, None] * roots
    tables: dict[int, Floats] = {}
    for index, start in reversed(list(enumerate(net.starts))):
        source, size, onward = net.source[index], net.sizes[index], by_sum[net.target[index]]
        value, cell, along, free = found.readings[source]
        if size > 1 and len(tables.get(source, ())) < size:
            tables[source] = basis.values[:size].take(cell, 1)
            tables[source] += along * basis.slopes[:size].take(cell, 1)
        shapes = value[None] if size == 1 else tables[source][:size]
        np.multiply(shapes[:, None], onward, out=jacobian[start : start + size])
        if source >= inputs:
            amounts = net.amounts[index]
            slope = amounts[0] if size == 1 else (amounts @ basis.slopes)[cell]
            by_sum[source - inputs] += onward * (slope * free)
    return jacobian.reshape(len(jacobian), -1)


def _read(signal: Floats) -> Reading:
    value = np.minimum(np.maximum(signal, -1), 1)
    position = (value + 1) * (CELLS / 2)
    cell = np.minimum(position.astype(np.int64), CELLS - 1)
    return Reading(value, cell, (position - cell) * (2 / CELLS), value == signal)
