"""A network while it is being trained."""

import copy
from typing import NamedTuple

import numpy as np

from . import descent
from .arrays import Floats, Ints, Mask
from .axis import HIDDEN_LIMIT, KNOTS, SHAPES
from .descent import BATCH, Batches, Charges, Graph
from .loss import probes
from .network import Network, Neuron, Synapse
from .problem import Problem

SURVEY_ROWS = 2048
# Fine detail is worth its time only in synapses that go straight from an input to an output.
INNER_SHAPES = 12
# Finer shapes learn more slowly, so a synapse takes on its outline first.
PACE = 1 / np.arange(1.0, SHAPES + 1)
DITHER = np.random.default_rng(0).standard_normal(1 << 16)


class Survey(NamedTuple):
    """Per synapse and knot: its value, the curvature of the loss, and the share of the rows."""

    tables: Floats
    curvature: Floats
    mass: Floats


class Draft:
    """Synapse `s` carries signal `source[s]` to neuron `target[s]`. Hidden neurons come first.

    It learns from the rows `learning` alone.
    """

    def __init__(self, problem: Problem, learning: Ints, random: np.random.Generator) -> None:
        self.problem, self.learning, self.random = problem, learning, random
        self.source = self.target = np.zeros(0, np.int64)
        self.amounts = np.zeros((0, SHAPES))
        self.bias = np.zeros(problem.outputs)
        self.noise, self.blur = np.zeros(problem.outputs), np.zeros(problem.inputs)

    def fork(self) -> "Draft":
        """A copy with random numbers of its own."""
        twin = copy.copy(self)
        twin.amounts, twin.bias = self.amounts.copy(), self.bias.copy()
        twin.random = self.random.spawn(1)[0]
        return twin

    @property
    def hidden(self) -> int:
        return len(self.bias) - self.problem.outputs

    @property
    def depths(self) -> Ints:
        """For each signal, the number of neurons on the longest path to it, itself included."""
        inputs = self.problem.inputs
        depths = np.zeros(inputs + len(self.bias), np.int64)
        for source, target in zip(self.source, self.target + inputs, strict=True):
            depths[target] = max(depths[target], depths[source] + 1)
        return depths

    def add_neurons(self, count: int, position: int) -> Ints:
        """Insert hidden neurons without synapses before neuron `position`."""
        self.source = self.source + count * (self.source >= self.problem.inputs + position)
        self.target = self.target + count * (self.target >= position)
        self.bias = np.insert(self.bias, position, np.zeros(count))
        self.noise = np.insert(self.noise, position, np.zeros(count))
        return position + np.arange(count)

    def connect(self, source: Ints, target: Ints, ramps: Floats | float = 0.0) -> None:
        """Add synapses that start as ramps with the given standard deviations."""
        amounts = np.zeros((len(source), SHAPES))
        amounts[:, 0] = ramps
        self.source, self.target = np.r_[self.source, source], np.r_[self.target, target]
        self.amounts = np.r_[self.amounts, amounts]
        self._keep(np.lexsort((self.source, self.target)))

    def remove(self, doomed: Mask, means: Floats) -> None:
        """Replace synapses by their means, and drop the neurons that no longer matter."""
        inputs, neurons = self.problem.inputs, len(self.bias)
        kept = ~doomed
        while True:
            fed = np.bincount(self.target[kept], minlength=neurons) > 0
            read = np.bincount(self.source[kept], minlength=inputs + neurons)[inputs:] > 0
            alive = np.r_[np.ones(inputs, bool), fed & read]
            alive[inputs + self.hidden :] = True
            useful = kept & alive[self.source] & alive[inputs + self.target]
            if (useful == kept).all():
                break
            kept = useful
        np.add.at(self.bias, self.target[~kept], means[~kept])
        self._keep(kept)
        renumbered = np.cumsum(alive) - 1
        self.source, self.target = (
            renumbered[self.source],
            renumbered[inputs + self.target] - inputs,
        )
        self.bias, self.noise = self.bias[alive[inputs:]], self.noise[alive[inputs:]]

    def _keep(self, synapses: Ints | Mask) -> None:
        self.source, self.target = self.source[synapses], self.target[synapses]
        self.amounts = self.amounts[synapses]

    def descend(self, charges: Charges, rates: Floats) -> None:
        """Refine all weights jointly, with one batch for each of the step sizes `rates`."""
        wanted = len(rates) * BATCH
        if wanted < len(self.learning):
            order = self.random.choice(self.learning, wanted)
        else:
            epochs = -(-wanted // len(self.learning))
            order = self.random.permuted(np.tile(self.learning, (epochs, 1)), axis=1).ravel()
        batches = self._batches(order[:wanted])
        descent.descend(self._graph(True), self.problem.rows, batches, charges, rates, PACE)

    def predict(self, rows: Ints, *, rounded: bool = False) -> Floats:
        """Standardized outputs (rows, outputs), with the noise of rounding if `rounded`."""
        return self._outputs(self._graph(rounded), self._batches(rows))[: len(rows)]

    def survey(self) -> Survey:
        goal = self.problem.goal
        rows = np.resize(self.random.permutation(self.learning[: 4 * SURVEY_ROWS]), SURVEY_ROWS)
        graph, batches = self._graph(True), self._batches(rows)
        errors = probes(
            self._outputs(graph, batches), goal.weights[rows], goal.classify, self.random
        )
        errors = errors.reshape(-1, BATCH, self.problem.outputs).transpose(0, 2, 1).copy()
        tables, curvature, mass = descent.survey(graph, self.problem.rows, batches, errors)
        return Survey(tables, curvature, mass[self.source])

    def _outputs(self, graph: Graph, batches: Batches) -> Floats:
        outputs = descent.evaluate(graph, self.problem.rows, batches)
        return outputs.transpose(0, 2, 1).reshape(batches.rows.size, -1)

    def _batches(self, rows: Ints) -> Batches:
        count = -(-len(rows) // BATCH)
        offsets = self.random.integers(len(DITHER), size=count)
        return Batches(np.resize(rows, (count, BATCH)), offsets, DITHER)

    def _graph(self, rounded: bool) -> Graph:
        problem = self.problem
        axes = problem.axes + [problem.hidden_axis] * self.hidden
        direct = (self.source < problem.inputs) & (self.target >= self.hidden)
        return Graph(
            np.searchsorted(self.target, np.arange(len(self.bias) + 1)),
            self.source,
            np.where(direct, SHAPES, INNER_SHAPES),
            self.amounts,
            self.bias,
            np.array([axis.samples for axis in axes]).reshape(-1, SHAPES, KNOTS),
            np.unique(self.source[self.source < problem.inputs]),
            self.noise * rounded,
            self.blur * rounded,
        )

    def network(self) -> Network:
        """The wavelet network, in the columns' own units."""
        problem, data = self.problem, self.problem.data
        axes = problem.axes + [problem.hidden_axis] * self.hidden
        spread = np.r_[np.ones(self.hidden), problem.goal.spread]
        biases = np.r_[np.zeros(self.hidden), problem.goal.centre] + spread * self.bias
        synapses: list[list[Synapse]] = [[] for _ in biases]
        for source, target, amounts in zip(self.source, self.target, self.amounts, strict=True):
            weights = spread[target] * (axes[source].mixing @ amounts)
            synapses[target].append(Synapse(int(source), axes[source].bank, weights))
        neurons = tuple(map(Neuron, biases.tolist(), map(tuple, synapses)))
        ranges = np.r_[problem.ranges, np.tile([-HIDDEN_LIMIT, HIDDEN_LIMIT], (self.hidden, 1))]
        return Network(data.inputs, data.targets, data.classes, neurons, ranges)
