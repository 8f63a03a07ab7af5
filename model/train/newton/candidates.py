"""Candidate neurons, by projection pursuit: the directions that best explain the residual.

A *wide* neuron reads a random mix of inputs. A *narrow* one reads the sum or difference of two.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from wavelut.model.arrays import Floats, Ints
from wavelut.model.train.trainable import TrainableNetwork

from .passes import forward, jacobian_of

FAN_IN = 16
DIRECTIONS_PER_NEURON = 64
MOST_PAIRS = 160
WIDE_ROWS, NARROW_ROWS = 2048, 8192
FINALISTS = 96
POWERS = 4
# A narrow neuron must gain this many times what it would by fitting noise.
SIGNIFICANCE = 2.0
# A new neuron's sum starts within this share of its range.
FILL = 0.8
WIDE_SHAPES, NARROW_SHAPES = 10, 5
# A deep neuron also reads so many hidden ones.
DEEP_FAN_IN = 4
# In each round, every existing neuron gets this many more inputs.
NEW_INPUTS = 3
FIRST_DAMPING = 1e-5


class Direction(NamedTuple):
    sources: Ints
    ramps: Floats
    bias: float


def weights_per_neuron(net: TrainableNetwork) -> int:
    """The number of weights of a wide neuron. A narrow one has at most half as many."""
    problem = net.problem
    return min(FAN_IN, len(problem.usable)) + WIDE_SHAPES * problem.outputs + 1


def add_candidates(net: TrainableNetwork, wide: int, deep: int, narrow: int) -> None:
    """Add neurons that do not affect the outputs yet. `deep` of the `wide` also read hidden ones.

    Up to `narrow` narrow ones are added, but only those that gain significantly.
    """
    net.damping = max(net.damping, FIRST_DAMPING)
    for neuron in np.arange(net.hidden)[:, None]:
        unread = np.setdiff1d(net.problem.usable, net.source[net.target == neuron])
        net.connect(net.random.permutation(unread)[:NEW_INPUTS], neuron, 1)
    for direction in _screen(net, _pairs(net), NARROW_ROWS, narrow, SIGNIFICANCE):
        if len(direction.sources) == 1:
            _bend(net, direction.sources)
        else:
            _add(net, direction, NARROW_SHAPES)
    drawn = _random_ramps(net, wide * DIRECTIONS_PER_NEURON)
    for number, direction in enumerate(_screen(net, drawn, WIDE_ROWS, wide, 0.0)):
        shallow = net.problem.inputs + np.flatnonzero(net.depths <= 1)
        neuron = _add(net, direction, WIDE_SHAPES)
        if number >= wide - deep:
            net.connect(net.random.permutation(shallow)[:DEEP_FAN_IN], neuron, NARROW_SHAPES)


def _add(net: TrainableNetwork, direction: Direction, shapes: int) -> Ints:
    neuron = net.add_neurons(1, net.hidden)
    net.bias[neuron] = direction.bias
    net.connect(direction.sources, neuron, 1, direction.ramps)
    net.connect(net.problem.inputs + neuron, np.arange(net.hidden, len(net.bias)), shapes)
    return neuron


def _bend(net: TrainableNetwork, source: Ints) -> None:
    """Give an input a curved synapse to every output."""
    direct = (net.source == source) & (net.target >= net.hidden)
    net.sizes[direct] = np.maximum(net.sizes[direct], NARROW_SHAPES)
    net.smoothing[direct] = np.minimum(net.smoothing[direct], 1)
    missing = np.setdiff1d(np.arange(net.hidden, len(net.bias)), net.target[direct])
    net.connect(source, missing, NARROW_SHAPES)


def _screen(
    net: TrainableNetwork, ramps: Floats, most_rows: int, count: int, significance: float
) -> list[Direction]:
    """Greedily pick up to `count` of the `ramps` (directions, inputs) by their gain."""
    rows = net.learning[:most_rows]
    x = net.space.inputs(rows)
    found = forward(net, x)
    residual = net.problem.goal.targets[rows].T - found.outputs
    sums = ramps @ x
    scale = 2 * FILL / np.maximum(np.ptp(sums, axis=1), 1e-9)
    bias = -scale * (sums.max(axis=1) + sums.min(axis=1)) / 2
    sums = scale[:, None] * sums + bias[:, None]
    bends = np.empty((len(sums), POWERS, len(rows)))
    for power in range(POWERS):
        np.multiply(sums, bends[:, power - 1] if power else sums, out=bends[:, power])

    # Project out whatever the present weights could fit already.
    known = jacobian_of(net, found)[:, : len(rows)]
    known = known[known.any(axis=1)]
    gram = known @ known.T
    gram += np.diag(1e-6 + 1e-10 * gram.diagonal())
    known = solve_triangular(np.linalg.cholesky(gram), known, lower=True)
    best, numbers = [], np.arange(len(ramps))
    for _ in range(count):
        bends -= (bends.reshape(-1, len(rows)) @ known.T @ known).reshape(bends.shape)
        residual -= residual @ known.T @ known
        fits = bends @ residual.T
        grams = bends @ bends.transpose(0, 2, 1) + 1e-4 * np.eye(POWERS)
        gains = (fits * np.linalg.solve(grams, fits)).sum(axis=(1, 2))
        if gains.max() < significance * POWERS * residual.var(axis=1).sum():
            break
        if len(gains) > FINALISTS:
            finalists = np.argsort(-gains, kind="stable")[:FINALISTS]
            bends, numbers, gains = bends[finalists], numbers[finalists], gains[finalists]
        index = numbers[gains.argmax()]
        sources = np.flatnonzero(ramps[index])
        best.append(Direction(sources, scale[index] * ramps[index, sources], bias[index]))
        known = np.linalg.qr(bends[gains.argmax()].T)[0].T
    return best


def _pairs(net: TrainableNetwork) -> Floats:
    """Ramps (directions, inputs) for single inputs, and for sums and differences of two."""
    problem = net.problem
    first, second = problem.usable[np.array(np.triu_indices(len(problem.usable)))]
    series = problem.data.series
    lags = np.array([tap.lag for tap in series.taps] if series else [0] * problem.inputs)
    # Samples of one moment are the likeliest to act together.
    apart = (first != second) * (0.5 + (lags[first] != lags[second]))
    chosen = np.argsort(apart + net.random.random(len(first)))[:MOST_PAIRS]
    one, other = np.eye(problem.inputs)[first[chosen]], np.eye(problem.inputs)[second[chosen]]
    ramps = np.r_[one + other, one - other]
    return ramps[ramps.any(axis=1)]


def _random_ramps(net: TrainableNetwork, count: int) -> Floats:
    """Ramps (count, inputs), over a few inputs or many."""
    usable, random = net.problem.usable, net.random
    x = net.space.inputs(net.learning[:WIDE_ROWS])
    # Lags correlate, so without some whitening all random directions would give much the same sum.
    spreads, axes = np.linalg.eigh(np.atleast_2d(np.cov(x[usable])))
    evener = axes * (spreads + 1e-4 * spreads.max() + 1e-30) ** -0.25 @ axes.T
    drawn = random.standard_normal((count, len(usable))) @ evener
    in_use = np.isin(usable, net.source)
    ranks = (random.random(drawn.shape) - in_use / 2).argsort(axis=1).argsort(axis=1)
    fan_in = np.minimum(random.integers(2, 2 * len(usable) + 1, (count, 1)), FAN_IN)
    ramps = np.zeros((count, len(x)))
    ramps[:, usable] = drawn * (ranks < fan_in)
    return ramps
