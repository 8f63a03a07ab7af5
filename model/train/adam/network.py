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
from .descent import BATCH, Batches, NetworkArrays, Penalties, RowArrays

# Extra rows from a teacher count as this many times the evidence of the real ones. A class says
# less than a number does, so a teacher's probabilities add more.
TAUGHT_EVIDENCE, TAUGHT_CLASS_EVIDENCE = 10, 24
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
        # The rows that descent draws from: the learning rows, and perhaps a teacher's.
        self.lessons, self.drawn = problem.rows, learning

    def teach(self, extra: RowArrays) -> None:
        """From now on, learn from the `extra` rows too."""
        real = self.problem.rows
        self.lessons = RowArrays(
            np.r_[real.positions[self.learning], extra.positions],
            np.r_[real.targets[self.learning], extra.targets],
            np.r_[real.weights[self.learning], extra.weights],
            real.classify,
        )
        self.drawn = np.arange(len(self.lessons.weights))

    @property
    def evidence(self) -> float:
        taught = TAUGHT_CLASS_EVIDENCE if self.lessons.classify else TAUGHT_EVIDENCE
        return super().evidence * (1 if self.drawn is self.learning else taught)

    def descend(self, penalties: Penalties, rates: Floats) -> None:
        """Refine all weights jointly, with one batch for each of the step sizes `rates`."""
        wanted = len(rates) * BATCH
        if wanted < len(self.drawn):
            order = self.random.choice(self.drawn, wanted)
        else:
            epochs = -(-wanted // len(self.drawn))
            order = self.random.permuted(np.tile(self.drawn, (epochs, 1)), axis=1).ravel()
        batches = self._batches(order[:wanted])
        descent.descend(self._graph(True), self.lessons, batches, penalties, rates, PACE)

    def predict(self, rows: Ints, *, rounded: bool = False) -> Floats:
        return _outputs(self._graph(rounded), self.problem.rows, self._batches(rows))[: len(rows)]

    def predict_at(self, positions: Floats) -> Floats:
        """The outputs for rows that are given by their inputs' positions among the knots."""
        rows, count = self.problem.rows._replace(positions=positions), len(positions)
        return _outputs(self._graph(False), rows, self._batches(np.arange(count)))[:count]

    def measure(self) -> SynapseStatistics:
        lessons, count = self.lessons, min(len(self.drawn), MEASURED_ROWS)
        rows = np.resize(self.random.choice(self.drawn, count, replace=False), MEASURED_ROWS)
        graph, batches = self._graph(True), self._batches(rows)
        outputs = _outputs(graph, lessons, batches)
        errors = probes(outputs, lessons.weights[rows], lessons.classify, self.random)
        errors = errors.reshape(-1, BATCH, self.problem.outputs).transpose(0, 2, 1).copy()
        tables, curvature, mass = descent.measure(graph, lessons, batches, errors)
        return SynapseStatistics(tables, curvature, mass[self.source])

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


def _outputs(graph: NetworkArrays, rows: RowArrays, batches: Batches) -> Floats:
    return descent.evaluate(graph, rows, batches).transpose(0, 2, 1).reshape(batches.rows.size, -1)
