"""Candidate neurons: of many random directions, those along which the residual still bends."""

import numpy as np
from scipy.linalg import solve_triangular

from ..arrays import Floats, Ints
from .sketch import Sketch

FAN_IN = 16
DIRECTIONS = 64
SCREENING_ROWS = 2048
# A new neuron's sum starts within this share of its range.
FILL = 0.8
OUTPUT_SHAPES = 10
# A deep neuron also reads so many hidden ones, with so many shapes.
DEEP_FAN_IN = 4
DEEP_SHAPES = 5
FIRST_DAMPING = 1e-5


def weights_per_neuron(sketch: Sketch) -> int:
    problem = sketch.problem
    return min(FAN_IN, len(problem.usable)) + OUTPUT_SHAPES * problem.outputs + 1


def offer(sketch: Sketch, count: int, deep: int) -> None:
    """Add `count` neurons that do nothing yet. `deep` of them also read hidden neurons."""
    inputs = sketch.problem.inputs
    sketch.damping = max(sketch.damping, FIRST_DAMPING)
    for number, (sources, ramps, bias) in enumerate(_screen(sketch, count)):
        shallow = inputs + np.flatnonzero(sketch.depths[inputs : inputs + sketch.hidden] <= 1)
        neuron = sketch.add_neurons(1, sketch.hidden)
        sketch.bias[neuron] = bias
        sketch.link(sources, neuron, 1, ramps)
        if number >= count - deep:
            sketch.link(sketch.random.permutation(shallow)[:DEEP_FAN_IN], neuron, DEEP_SHAPES)
        sketch.link(inputs + neuron, np.arange(sketch.hidden, len(sketch.bias)), OUTPUT_SHAPES)


def _screen(sketch: Sketch, count: int) -> list[tuple[Ints, Floats, float]]:
    """The sources, ramps and bias of each of the `count` best directions."""
    rows = sketch.learning[:SCREENING_ROWS]
    x = sketch.space.inputs(rows)
    found = sketch.forward(x)
    residual = sketch.problem.goal.targets[rows].T - found.outputs
    ramps = _directions(sketch, x, count * DIRECTIONS)
    sums = ramps @ x
    scale = 2 * FILL / np.maximum(np.ptp(sums, axis=1), 1e-9)
    bias = -scale * (sums.max(axis=1) + sums.min(axis=1)) / 2
    sums = scale[:, None] * sums + bias[:, None]
    bends = np.cumprod(np.repeat(sums[:, None], 5, axis=1), axis=1)[:, 1:].copy()
    flat = bends.reshape(-1, len(rows))

    # Only what the present weights cannot do counts.
    known = sketch.jacobian(found)[:, : len(rows)]
    known = known[known.any(axis=1)]
    gram = known @ known.T
    gram += np.diag(1e-6 + 1e-10 * gram.diagonal())
    known = solve_triangular(np.linalg.cholesky(gram), known, lower=True)
    best = []
    for _ in range(count):
        flat -= flat @ known.T @ known
        fits = bends @ residual.T
        grams = bends @ bends.transpose(0, 2, 1) + 1e-4 * np.eye(bends.shape[1])
        index = (fits * np.linalg.solve(grams, fits)).sum(axis=(1, 2)).argmax()
        sources = np.flatnonzero(ramps[index])
        best.append((sources, scale[index] * ramps[index, sources], bias[index]))
        known = np.linalg.qr(bends[index].T)[0].T
        residual -= residual @ known.T @ known
    return best


def _directions(sketch: Sketch, x: Floats, count: int) -> Floats:
    """Random ramps (count, inputs), over a few inputs or many."""
    usable, random = sketch.problem.usable, sketch.random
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
