"""The structure of a network in training, which the Adam and the Newton trainer share."""

import copy
from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.network import Network, Neuron, Synapse, connected
from wavelut.model.wavelets import Bank

from .basis import SHAPES
from .problem import Problem


class TrainableNetwork(ABC):
    """Synapse `s` carries signal `source[s]` to neuron `target[s]`. Hidden neurons come first.

    `amounts` (synapses, shapes) are the coefficients of the shapes (see `basis`). It learns from
    the rows `learning` alone. `noise` is the standard deviation that rounding will add to each
    neuron.
    """

    # The arrays that training changes in place, which a fork must not share.
    MUTABLE: tuple[str, ...] = ("amounts", "bias")

    def __init__(self, problem: Problem, learning: Ints, random: np.random.Generator) -> None:
        self.problem, self.learning, self.random = problem, learning, random
        self.source = self.target = np.zeros(0, np.int64)
        self.amounts = np.zeros((0, SHAPES))
        self.bias: Floats = np.zeros(problem.outputs)
        self.noise = np.zeros(problem.outputs)

    def fork(self) -> Self:
        """A copy with random numbers of its own."""
        twin = copy.copy(self)
        vars(twin).update({name: getattr(self, name).copy() for name in self.MUTABLE})
        twin.random = self.random.spawn(1)[0]
        return twin

    @property
    def hidden(self) -> int:
        return len(self.bias) - self.problem.outputs

    @property
    def evidence(self) -> float:
        """The number of independent rows that it learns from."""
        return len(self.learning) * self.problem.distinct

    @property
    def depths(self) -> Ints:
        """The layer of each hidden neuron: 1 if it reads only inputs, and so on."""
        inputs = self.problem.inputs
        depths = np.zeros(inputs + len(self.bias), np.int64)
        for source, target in zip(self.source, self.target + inputs, strict=True):
            depths[target] = max(depths[target], depths[source] + 1)
        return depths[inputs : inputs + self.hidden]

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

    def remove(self, removed: Mask, means: Floats) -> None:
        """Replace synapses by their means, and drop the neurons that no longer matter."""
        inputs = self.problem.inputs
        kept = connected(self.source, self.target, ~removed, inputs, self.hidden)
        alive = np.isin(np.arange(inputs + len(self.bias)), self.source[kept])
        alive[:inputs] = alive[inputs + self.hidden :] = True
        np.add.at(self.bias, self.target[~kept], means[~kept])
        self._keep(kept)
        renumbered = np.cumsum(alive) - 1
        self.source = renumbered[self.source]
        self.target = renumbered[inputs + self.target] - inputs
        self.bias, self.noise = self.bias[alive[inputs:]], self.noise[alive[inputs:]]

    def _keep(self, synapses: Ints | Mask) -> None:
        self.source, self.target = self.source[synapses], self.target[synapses]
        self.amounts = self.amounts[synapses]

    @abstractmethod
    def predict(self, rows: Ints, *, rounded: bool = False) -> Floats:
        """Standardized outputs (rows, outputs), with the noise of rounding if `rounded`."""

    @abstractmethod
    def ranges(self) -> Floats:
        """What each input and hidden neuron is clamped to (signals, 2)."""

    @abstractmethod
    def curve(self, synapse: int) -> tuple[Bank, Floats]:
        """A synapse's functions, and their weights."""

    def network(self) -> Network:
        """The wavelet network, in the columns' own units."""
        goal, data = self.problem.goal, self.problem.data
        spread = np.r_[np.ones(self.hidden), goal.spread]
        biases = np.r_[np.zeros(self.hidden), goal.centre] + spread * self.bias
        synapses: list[list[Synapse]] = [[] for _ in biases]
        for index, (source, target) in enumerate(zip(self.source, self.target, strict=True)):
            bank, weights = self.curve(index)
            synapses[target].append(Synapse(int(source), bank, spread[target] * weights))
        neurons = tuple(map(Neuron, biases.tolist(), map(tuple, synapses)))
        coded = Network(data.inputs, data.targets, data.classes, neurons, self.ranges())
        return self.problem.coding.restore(coded)
