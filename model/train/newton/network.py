"""A network that is small enough for its full Jacobian. Most of its synapses are linear."""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.train.basis import MARGIN, SHAPES, input_ranges
from wavelut.model.train.problem import Problem
from wavelut.model.train.trainable import TrainableNetwork
from wavelut.model.wavelets import Bank

from .basis import CELLS, SmoothBasis

# The precisions of the Gaussian priors on a bias, on a ramp, and on the shapes after it.
BIAS_PRIOR = 1e-3
RAMP_PRIOR = 1.0
ROUGHNESS = np.arange(SHAPES) ** 3.0


class Space:
    """What all networks of one problem share: the basis, and the scaling of each input to ±1."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.basis = SmoothBasis(problem.wavelet)
        self.ranges = input_ranges(problem.data, MARGIN)
        self.centres, self.reaches = self.ranges.mean(axis=1), np.diff(self.ranges)[:, 0] / 2
        self.reaches[self.reaches == 0] = 1
        places = [*zip(self.centres, self.reaches, strict=True), (0.0, 1.0)]
        self.curved = [self.basis.bank(*place) for place in places]
        self.straight = [Bank.single("identity", centre, 1 / reach) for centre, reach in places]

    def inputs(self, rows: Ints) -> Floats:
        return ((self.problem.data.x[rows] - self.centres) / self.reaches).T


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


class NewtonNetwork(TrainableNetwork):
    """Synapse `s` has the first `sizes[s]` shapes, and `smoothing[s]` scales its roughness prior.

    The vector `weights` holds the biases, and then each synapse's amounts.
    """

    MUTABLE = ("amounts", "bias", "sizes", "smoothing")

    def __init__(self, space: Space, learning: Ints, random: np.random.Generator) -> None:
        super().__init__(space.problem, learning, random)
        self.space = space
        self.sizes, self.smoothing = np.zeros(0, np.int64), np.zeros(0)
        self.damping, self.pruning_damping = 1e-3, 1e-2

    def link(self, source: Ints, target: Ints, size: int, ramps: Floats | float = 0.0) -> None:
        """Add synapses of `size` shapes, from every source to every target."""
        count = len(source) * len(target)
        self.sizes = np.r_[self.sizes, np.full(count, size)]
        self.smoothing = np.r_[self.smoothing, np.ones(count)]
        self.connect(np.tile(source, len(target)), np.repeat(target, len(source)), ramps)

    def _keep(self, synapses: Ints | Mask) -> None:
        super()._keep(synapses)
        self.sizes, self.smoothing = self.sizes[synapses], self.smoothing[synapses]

    @property
    def active(self) -> Mask:
        return np.arange(SHAPES) < self.sizes[:, None]

    @property
    def starts(self) -> Ints:
        """Where each synapse's amounts lie among the weights."""
        return len(self.bias) + np.cumsum(self.sizes) - self.sizes

    @property
    def weights(self) -> Floats:
        return np.r_[self.bias, self.amounts[self.active]]

    @weights.setter
    def weights(self, weights: Floats) -> None:
        self.amounts[self.active] = weights[len(self.bias) :]
        self.bias = weights[: len(self.bias)].copy()

    @property
    def prior(self) -> Floats:
        """The precision of each weight's prior."""
        precision = np.outer(self.smoothing, ROUGHNESS)
        precision[:, 0] = RAMP_PRIOR
        return np.r_[np.full(len(self.bias), BIAS_PRIOR), precision[self.active]]

    def forward(self, x: Floats, *, rounded: bool = False) -> Pass:
        """Evaluate the scaled inputs `x` (inputs, rows)."""
        basis, inputs = self.space.basis, len(x)
        signals = np.r_[x, np.repeat(self.bias[:, None], x.shape[1], axis=1)]
        if rounded:
            signals[inputs:] += self.random.normal(0, self.noise[:, None], signals[inputs:].shape)
        readings: dict[int, Reading] = {}
        results = []
        for index, (source, size) in enumerate(np.c_[self.source, self.sizes].tolist()):
            if source not in readings:
                readings[source] = _read(signals[source])
            value, cell, along, _ = readings[source]
            amounts = self.amounts[index]
            if size == 1:
                result = amounts[0] * value
            else:
                result = (amounts @ basis.values)[cell] + along * (amounts @ basis.slopes)[cell]
            signals[inputs + self.target[index]] += result
            results.append(result)
        return Pass(signals[-self.problem.outputs :], readings, results)

    def jacobian(self, found: Pass, roots: Floats | float = 1.0) -> Floats:
        """The derivative (weights, outputs * rows) of `roots` times each output by each weight."""
        basis, inputs, outputs = self.space.basis, self.problem.inputs, self.problem.outputs
        jacobian = np.empty((len(self.bias) + self.sizes.sum(), *found.outputs.shape))
        by_sum = jacobian[: len(self.bias)]
        by_sum[: self.hidden], by_sum[self.hidden :] = 0, np.eye(outputs)[:, :, None] * roots
        tables: dict[int, Floats] = {}
        for index, start in reversed(list(enumerate(self.starts))):
            source, size, onward = self.source[index], self.sizes[index], by_sum[self.target[index]]
            value, cell, along, free = found.readings[source]
            if size > 1 and len(tables.get(source, ())) < size:
                tables[source] = basis.values[:size].take(cell, 1)
                tables[source] += along * basis.slopes[:size].take(cell, 1)
            shapes = value[None] if size == 1 else tables[source][:size]
            np.multiply(shapes[:, None], onward, out=jacobian[start : start + size])
            if source >= inputs:
                amounts = self.amounts[index]
                slope = amounts[0] if size == 1 else (amounts @ basis.slopes)[cell]
                by_sum[source - inputs] += onward * (slope * free)
        return jacobian.reshape(len(jacobian), -1)

    def predict(self, rows: Ints, *, rounded: bool = False) -> Floats:
        return self.forward(self.space.inputs(rows), rounded=rounded).outputs.T

    def ranges(self) -> Floats:
        return np.r_[self.space.ranges, np.tile([-1.0, 1.0], (self.hidden, 1))]

    def curve(self, synapse: int) -> tuple[Bank, Floats]:
        space, amounts = self.space, self.amounts[synapse]
        place = min(self.source[synapse], self.problem.inputs)
        if self.sizes[synapse] == 1:
            return space.straight[place], amounts[:1]
        return space.curved[place], space.basis.mixing @ amounts


def _read(signal: Floats) -> Reading:
    value = np.minimum(np.maximum(signal, -1), 1)
    position = (value + 1) * (CELLS / 2)
    cell = np.minimum(position.astype(np.int64), CELLS - 1)
    return Reading(value, cell, (position - cell) * (2 / CELLS), value == signal)
