"""Candidate neurons: of many directions, those along which the residual still bends."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from wavelut.model.arrays import Floats, Ints

from .network import NewtonNetwork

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
# Each neuron that is there already is offered so many more inputs.
NEW_INPUTS = 3
FIRST_DAMPING = 1e-5


class Direction(NamedTuple):
    sources: Ints
    ramps: Floats
    bias: float


def weights_per_neuron(sketch: NewtonNetwork) -> int:
    """Of a wide neuron. A narrow one has half as many at most."""
    problem = sketch.problem
    return min(FAN_IN, len(problem.usable)) + WIDE_SHAPES * problem.outputs + 1


def offer(sketch: NewtonNetwork, wide: int, deep: int, narrow: int) -> None:
    """Add neurons that do nothing yet. `deep` of the `wide` ones also read hidden neurons.

    The `narrow` ones read one input, or GMDH's pair, and come only where they clearly gain.
    """
    inputs = sketch.problem.inputs
    sketch.damping = max(sketch.damping, FIRST_DAMPING)
    for neuron in np.arange(sketch.hidden)[:, None]:
        unread = np.setdiff1d(sketch.problem.usable, sketch.source[sketch.target == neuron])
        sketch.link(sketch.random.permutation(unread)[:NEW_INPUTS], neuron, 1)
    for direction in _screen(sketch, _pairs(sketch), NARROW_ROWS, narrow, SIGNIFICANCE):
        if len(direction.sources) == 1:
            _bend(sketch, direction.sources)
        else:
            _add(sketch, direction, NARROW_SHAPES)
    drawn = _random_ramps(sketch, wide * DIRECTIONS_PER_NEURON)
    for number, direction in enumerate(_screen(sketch, drawn, WIDE_ROWS, wide, 0.0)):
        shallow = inputs + np.flatnonzero(sketch.depths[inputs : inputs + sketch.hidden] <= 1)
        neuron = _add(sketch, direction, WIDE_SHAPES)
        if number >= wide - deep:
            sketch.link(sketch.random.permutation(shallow)[:DEEP_FAN_IN], neuron, NARROW_SHAPES)


def _add(sketch: NewtonNetwork, direction: Direction, shapes: int) -> Ints:
    neuron = sketch.add_neurons(1, sketch.hidden)
    sketch.bias[neuron] = direction.bias
    sketch.link(direction.sources, neuron, 1, direction.ramps)
    sketch.link(sketch.problem.inputs + neuron, np.arange(sketch.hidden, len(sketch.bias)), shapes)
    return neuron


def _bend(sketch: NewtonNetwork, source: Ints) -> None:
    """Give an input a curved synapse to every output."""
    direct = (sketch.source == source) & (sketch.target >= sketch.hidden)
    sketch.sizes[direct] = np.maximum(sketch.sizes[direct], NARROW_SHAPES)
    sketch.smoothing[direct] = np.minimum(sketch.smoothing[direct], 1)
    missing = np.setdiff1d(np.arange(sketch.hidden, len(sketch.bias)), sketch.target[direct])
    sketch.link(source, missing, NARROW_SHAPES)


def _screen(
    sketch: NewtonNetwork, ramps: Floats, most_rows: int, count: int, significance: float
) -> list[Direction]:
    """Up to `count` of the `ramps` (directions, inputs), each the best beside those before it."""
    rows = sketch.learning[:most_rows]
    x = sketch.space.inputs(rows)
    found = sketch.forward(x)
    residual = sketch.problem.goal.targets[rows].T - found.outputs
    sums = ramps @ x
    scale = 2 * FILL / np.maximum(np.ptp(sums, axis=1), 1e-9)
    bias = -scale * (sums.max(axis=1) + sums.min(axis=1)) / 2
    sums = scale[:, None] * sums + bias[:, None]
    bends = np.empty((len(sums), POWERS, len(rows)))
    for power in range(POWERS):
        np.multiply(sums, bends[:, power - 1] if power else sums, out=bends[:, power])

    # Only what the present weights cannot do counts.
    known = sketch.jacobian(found)[:, : len(rows)]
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


def _pairs(sketch: NewtonNetwork) -> Floats:
    """Ramps (directions, inputs) for single inputs, and for sums and differences of two."""
    problem = sketch.problem
    first, second = problem.usable[np.array(np.triu_indices(len(problem.usable)))]
    series = problem.data.series
    lags = np.array([tap.lag for tap in series.taps] if series else [0] * problem.inputs)
    # Samples of one moment are the likeliest to act together.
    apart = (first != second) * (0.5 + (lags[first] != lags[second]))
    chosen = np.argsort(apart + sketch.random.random(len(first)))[:MOST_PAIRS]
    one, other = np.eye(problem.inputs)[first[chosen]], np.eye(problem.inputs)[second[chosen]]
    ramps = np.r_[one + other, one - other]
    return ramps[ramps.any(axis=1)]


def _random_ramps(sketch: NewtonNetwork, count: int) -> Floats:
    """Ramps (count, inputs), over a few inputs or many."""
    usable, random = sketch.problem.usable, sketch.random
    x = sketch.space.inputs(sketch.learning[:WIDE_ROWS])
    # Lags are alike, so plain random weights would all point the same way.
    spreads, axes = np.linalg.eigh(np.atleast_2d(np.cov(x[usable])))
    evener = axes * (spreads + 1e-4 * spreads.max() + 1e-30) ** -0.25 @ axes.T
    drawn = random.standard_normal((count, len(usable))) @ evener
    in_use = np.isin(usable, sketch.source)
    ranks = (random.random(drawn.shape) - in_use / 2).argsort(axis=1).argsort(axis=1)
    fan_in = np.minimum(random.integers(2, 2 * len(usable) + 1, (count, 1)), FAN_IN)
    ramps = np.zeros((count, len(x)))
    ramps[:, usable] = drawn * (ranks < fan_in)
    return ramps
