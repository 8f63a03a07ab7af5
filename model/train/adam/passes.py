"""Passes through a network in batches of rows: for outputs, for curvature, and for descent."""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.train.basis import HIDDEN_LIMIT, KNOTS, SHAPES
from wavelut.model.train.objective import probes
from wavelut.model.train.problem import Problem
from wavelut.model.train.trainable import Space, TrainableNetwork
from wavelut.model.wavelets import Bank

from . import descent
from .descent import BATCH, Batches, NetworkArrays, Penalties, RowArrays

MEASURED_ROWS = 2048
# Finer shapes learn more slowly, so a synapse takes on its outline first.
PACE = 1 / np.arange(1.0, SHAPES + 1)
DITHER = np.random.default_rng(0).standard_normal(1 << 16)


class SynapseStatistics(NamedTuple):
    """Per synapse and knot: its value, the curvature of the loss, and the share of the rows."""

    tables: Floats
    curvature: Floats
    mass: Floats


class KnotSpace(Space):
    """Shapes that follow each input's rows, sampled at a few knots. `blur` counts in knots."""

    hidden_limit = HIDDEN_LIMIT

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, problem.ranges)

    def outputs(self, net: TrainableNetwork, rows: Ints, rounded: bool) -> Floats:
        return _outputs(_graph(net, rounded), self.problem.rows, _batches(net, rows))[: len(rows)]

    def curve(self, source: int, amounts: Floats, size: int) -> tuple[Bank, Floats]:
        problem = self.problem
        basis = problem.bases[source] if source < problem.inputs else problem.hidden_basis
        return basis.bank, basis.mixing @ amounts


def descend(net: TrainableNetwork, penalties: Penalties, rates: Floats) -> None:
    """Refine all weights jointly, with one batch for each of the step sizes `rates`."""
    wanted = len(rates) * BATCH
    if wanted < len(net.lessons.drawn):
        order = net.random.choice(net.lessons.drawn, wanted)
    else:
        epochs = -(-wanted // len(net.lessons.drawn))
        order = net.random.permuted(np.tile(net.lessons.drawn, (epochs, 1)), axis=1).ravel()
    batches = _batches(net, order[:wanted])
    descent.descend(_graph(net, True), net.lessons.rows, batches, penalties, rates, PACE)


def predict_at(net: TrainableNetwork, positions: Floats) -> Floats:
    """The outputs for rows that are given by their inputs' positions among the knots."""
    rows, count = net.problem.rows._replace(positions=positions), len(positions)
    return _outputs(_graph(net, False), rows, _batches(net, np.arange(count)))[:count]


def measure(net: TrainableNetwork) -> SynapseStatistics:
    lessons, count = net.lessons.rows, min(len(net.lessons.drawn), MEASURED_ROWS)
    rows = np.resize(net.random.choice(net.lessons.drawn, count, replace=False), MEASURED_ROWS)
    graph, batches = _graph(net, True), _batches(net, rows)
    outputs = _outputs(graph, lessons, batches)
    errors = probes(outputs, lessons.weights[rows], lessons.classify, net.random)
    errors = errors.reshape(-1, BATCH, net.problem.outputs).transpose(0, 2, 1).copy()
    tables, curvature, mass = descent.measure(graph, lessons, batches, errors)
    return SynapseStatistics(tables, curvature, mass[net.source])


def _batches(net: TrainableNetwork, rows: Ints) -> Batches:
    count = -(-len(rows) // BATCH)
    offsets = net.random.integers(len(DITHER), size=count)
    return Batches(np.resize(rows, (count, BATCH)), offsets, DITHER)


def _graph(net: TrainableNetwork, rounded: bool) -> NetworkArrays:
    problem = net.problem
    bases = problem.bases + [problem.hidden_basis] * net.hidden
    return NetworkArrays(
        np.searchsorted(net.target, np.arange(len(net.bias) + 1)),
        net.source,
        net.sizes,
        net.amounts,
        net.bias,
        np.array([basis.samples for basis in bases]).reshape(-1, SHAPES, KNOTS),
        np.unique(net.source[net.source < problem.inputs]),
        net.noise * rounded,
        net.blur * rounded,
    )


def _outputs(graph: NetworkArrays, rows: RowArrays, batches: Batches) -> Floats:
    return descent.evaluate(graph, rows, batches).transpose(0, 2, 1).reshape(batches.rows.size, -1)
