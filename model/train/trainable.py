"""A network in training. Adam, Newton's method and the simple models all fit this one class."""

import copy
from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.network import Network, Neuron, Synapse, connected
from wavelut.model.wavelets import Bank

from .adam.descent import RowArrays
from .basis import SHAPES
from .problem import Problem


class Space(ABC):
    """The shapes that synapses are made of. Each optimiser has those that suit its steps.

    Inputs are clamped to `ranges` (inputs, 2), and hidden neurons to plus and minus `hidden_limit`.
    """

    hidden_limit = 1.0

    def __init__(self, problem: Problem, ranges: Floats) -> None:
        self.problem, self.ranges = problem, ranges

    @abstractmethod
    def outputs(self, net: "TrainableNetwork", rows: Ints, rounded: bool) -> Floats:
        """See `TrainableNetwork.predict`."""

    @abstractmethod
    def curve(self, source: int, amounts: Floats, size: int) -> tuple[Bank, Floats]:
        """The functions and weights of a synapse with `amounts` of the first `size` shapes."""


Shapes = TypeVar("Shapes", bound=Space)


class Lessons(NamedTuple):
    """Those `drawn` of some `rows` count as `worth` times the evidence of the learning rows."""

    rows: RowArrays
    drawn: Ints
    worth: float = 1


class TrainableNetwork(Generic[Shapes]):
    """Synapse `s` carries signal `source[s]` to neuron `target[s]`. Hidden neurons come first.

    It is a sum of the first `sizes[s]` shapes of the `space`, with the coefficients `amounts[s]`.
    `smoothing[s]` scales the prior against its roughness.

    The network learns from the rows `learning` alone, to which a teacher may add `lessons`. Noise
    stands in for rounding: `noise` is its standard deviation on each neuron, and `blur` on each
    input. Second-order steps and cuts carry their damping from one refinement to the next.
    """

    def __init__(self, space: Shapes, learning: Ints, random: np.random.Generator) -> None:
        self.space, self.problem, self.learning = space, space.problem, learning
        self.random, self.lessons = random, Lessons(space.problem.rows, learning)
        self.source = self.target = self.sizes = np.zeros(0, np.int64)
        self.amounts, self.smoothing = np.zeros((0, SHAPES)), np.zeros(0)
        self.bias: Floats = np.zeros(self.problem.outputs)
        self.noise, self.blur = np.zeros(self.problem.outputs), np.zeros(self.problem.inputs)
        self.damping, self.pruning_damping = 1e-3, 1e-2

    def fork(self) -> Self:
        """A copy with random numbers of its own."""
        twin = copy.copy(self)
        # Training changes these arrays in place, and replaces the others.
        for name in "amounts", "bias", "sizes", "smoothing":
            setattr(twin, name, getattr(self, name).copy())
        twin.random = self.random.spawn(1)[0]
        return twin

    @property
    def hidden(self) -> int:
        return len(self.bias) - self.problem.outputs

    @property
    def evidence(self) -> float:
        """The number of independent rows that it learns from."""
        return len(self.learning) * self.problem.distinct * self.lessons.worth

    @property
    def depths(self) -> Ints:
        """The layer of each hidden neuron: 1 if it reads only inputs, and so on."""
        inputs = self.problem.inputs
        depths = np.zeros(inputs + len(self.bias), np.int64)
        for source, target in zip(self.source, self.target + inputs, strict=True):
            depths[target] = max(depths[target], depths[source] + 1)
        return depths[inputs : inputs + self.hidden]

    @property
    def active(self) -> Mask:
        return np.arange(SHAPES) < self.sizes[:, None]

    @property
    def starts(self) -> Ints:
        """Where each synapse's amounts lie among the weights."""
        return len(self.bias) + np.cumsum(self.sizes) - self.sizes

    @property
    def weights(self) -> Floats:
        """The biases, and then each synapse's amounts."""
        return np.r_[self.bias, self.amounts[self.active]]

    @weights.setter
    def weights(self, weights: Floats) -> None:
        self.amounts[self.active] = weights[len(self.bias) :]
        self.bias = weights[: len(self.bias)].copy()

    def add_neurons(self, count: int, position: int) -> Ints:
        """Insert hidden neurons without synapses before neuron `position`."""
        self.source = self.source + count * (self.source >= self.problem.inputs + position)
        self.target = self.target + count * (self.target >= position)
        self.bias = np.insert(self.bias, position, np.zeros(count))
        self.noise = np.insert(self.noise, position, np.zeros(count))
        return position + np.arange(count)

    def connect(self, sources: Ints, targets: Ints, size: int, ramps: Floats | float = 0.0) -> None:
        """Add a synapse of `size` shapes from every source to every target, at first a ramp."""
        count = len(sources) * len(targets)
        amounts = np.zeros((count, SHAPES))
        amounts[:, 0] = ramps
        self.source = np.r_[self.source, np.tile(sources, len(targets))]
        self.target = np.r_[self.target, np.repeat(targets, len(sources))]
        self.amounts = np.r_[self.amounts, amounts]
        self.sizes = np.r_[self.sizes, np.full(count, size)]
        self.smoothing = np.r_[self.smoothing, np.ones(count)]
        self.keep(np.lexsort((self.source, self.target)))

    def remove(self, removed: Mask, means: Floats) -> None:
        """Replace synapses by their means, and drop the neurons that no longer matter."""
        inputs = self.problem.inputs
        kept = connected(self.source, self.target, ~removed, inputs, self.hidden)
        alive = np.isin(np.arange(inputs + len(self.bias)), self.source[kept])
        alive[:inputs] = alive[inputs + self.hidden :] = True
        np.add.at(self.bias, self.target[~kept], means[~kept])
        self.keep(kept)
        renumbered = np.cumsum(alive) - 1
        self.source = renumbered[self.source]
        self.target = renumbered[inputs + self.target] - inputs
        self.bias, self.noise = self.bias[alive[inputs:]], self.noise[alive[inputs:]]

    def keep(self, synapses: Ints | Mask) -> None:
        for name in "source", "target", "amounts", "sizes", "smoothing":
            setattr(self, name, getattr(self, name)[synapses])

    def predict(self, rows: Ints, *, rounded: bool = False) -> Floats:
        """Standardized outputs (rows, outputs), with the noise of rounding if `rounded`."""
        return self.space.outputs(self, rows, rounded)

    def network(self) -> Network:
        """The wavelet network, in the columns' own units."""
        goal, data = self.problem.goal, self.problem.data
        spread = np.r_[np.ones(self.hidden), goal.spread]
        biases = np.r_[np.zeros(self.hidden), goal.centre] + spread * self.bias
        synapses: list[list[Synapse]] = [[] for _ in biases]
        for index, (source, target) in enumerate(zip(self.source, self.target, strict=True)):
            bank, weights = self.space.curve(int(source), self.amounts[index], self.sizes[index])
            synapses[target].append(Synapse(int(source), bank, spread[target] * weights))
        neurons = tuple(map(Neuron, biases.tolist(), map(tuple, synapses)))
        hidden_ranges = self.space.hidden_limit * np.tile([-1.0, 1.0], (self.hidden, 1))
        ranges = np.r_[self.space.ranges, hidden_ranges]
        coded = Network(data.inputs, data.targets, data.classes, neurons, ranges)
        return self.problem.coding.restore(coded)
