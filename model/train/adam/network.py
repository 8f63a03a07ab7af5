"""A network that is trained by Adam."""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.train.basis import HIDDEN_LIMIT, KNOTS, SHAPES
from wavelut.model.train.objective import probes
from wavelut.model.train.problem import Problem
from wavelut.model.train.trainable import TrainableNetwork
from wavelut.model.wavelets import Bank

from . import descent
from .descent import BATCH, Batches, NetworkArrays, Penalties

MEASURED_ROWS = 2048
# Only a synapse from an input straight to an output gets all shapes. Elsewhere they gain too little
# for their time.
INNER_SHAPES = 12
# Finer shapes learn more slowly, so a synapse takes on its outline first.
PACE = 1 / np.arange(1.0, SHAPES + 1)
DITHER = np.random.default_rng(0).standard_normal(1 << 16)


class SynapseStatistics(NamedTuple):
    """Per synapse and knot: its value, the curvature of the loss, and the share of the rows."""

    tables: Floats
    curvature: Floats
    mass: Floats


class AdamNetwork(TrainableNetwork):
    """`blur` is the noise on each input, in knots, that stands in for its limited address bits."""

    def __init__(self, problem: Problem, learning: Ints, random: np.random.Generator) -> None:
        super().__init__(problem, learning, random)
        self.blur = np.zeros(problem.inputs)

    def descend(self, penalties: Penalties, rates: Floats) -> None:
        """Refine all weights jointly, with one batch for each of the step sizes `rates`."""
        wanted = len(rates) * BATCH
        if wanted < len(self.learning):
            order = self.random.choice(self.learning, wanted)
        else:
            epochs = -(-wanted // len(self.learning))
            order = self.random.permuted(np.tile(self.learning, (epochs, 1)), axis=1).ravel()
        batches = self._batches(order[:wanted])
        descent.descend(self._graph(True), self.problem.rows, batches, penalties, rates, PACE)

    def predict(self, rows: Ints, *, rounded: bool = False) -> Floats:
        return self._outputs(self._graph(rounded), self._batches(rows))[: len(rows)]

    def measure(self) -> SynapseStatistics:
        goal = self.problem.goal
        rows = np.resize(self.random.permutation(self.learning[: 4 * MEASURED_ROWS]), MEASURED_ROWS)
        graph, batches = self._graph(True), self._batches(rows)
        outputs = self._outputs(graph, batches)
        errors = probes(outputs, goal.weights[rows], goal.classify, self.random)
        errors = errors.reshape(-1, BATCH, self.problem.outputs).transpose(0, 2, 1).copy()
        tables, curvature, mass = descent.measure(graph, self.problem.rows, batches, errors)
        return SynapseStatistics(tables, curvature, mass[self.source])

    def _outputs(self, graph: NetworkArrays, batches: Batches) -> Floats:
        outputs = descent.evaluate(graph, self.problem.rows, batches)
        return outputs.transpose(0, 2, 1).reshape(batches.rows.size, -1)

    def _batches(self, rows: Ints) -> Batches:
        count = -(-len(rows) // BATCH)
        offsets = self.random.integers(len(DITHER), size=count)
        return Batches(np.resize(rows, (count, BATCH)), offsets, DITHER)

    def _graph(self, rounded: bool) -> NetworkArrays:
        problem = self.problem
        bases = problem.bases + [problem.hidden_basis] * self.hidden
        direct = (self.source < problem.inputs) & (self.target >= self.hidden)
        return NetworkArrays(
            np.searchsorted(self.target, np.arange(len(self.bias) + 1)),
            self.source,
            np.where(direct, SHAPES, INNER_SHAPES),
            self.amounts,
            self.bias,
            np.array([basis.samples for basis in bases]).reshape(-1, SHAPES, KNOTS),
            np.unique(self.source[self.source < problem.inputs]),
            self.noise * rounded,
            self.blur * rounded,
        )

    def ranges(self) -> Floats:
        return np.r_[self.problem.ranges, np.tile([-HIDDEN_LIMIT, HIDDEN_LIMIT], (self.hidden, 1))]

    def curve(self, synapse: int) -> tuple[Bank, Floats]:
        problem, source = self.problem, self.source[synapse]
        basis = problem.bases[source] if source < problem.inputs else problem.hidden_basis
        return basis.bank, basis.mixing @ self.amounts[synapse]
