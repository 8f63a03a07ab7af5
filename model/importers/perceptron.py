"""A perceptron that was trained elsewhere, as a Network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network, Neuron, Synapse

from .activations import Activation, as_banks, is_like, named
from .reach import DenseLayer, ranges_of, widened

MAX_WEIGHTS = 20_000
# The Network may differ from the perceptron by this share of an output's spread.
EXACT = 1e-3


class NotExact(WavelutError):
    """The model cannot become a Network weight by weight, though it may be imitated."""


@dataclass(frozen=True, eq=False)
class Perceptron:
    """A ForeignModel of hidden `layers`, and then `x @ weights + bias`. Its scores are logits."""

    layers: tuple[DenseLayer, ...]
    weights: Floats
    bias: Floats
    classifies: bool = False
    names: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    @classmethod
    def identity(cls, width: int) -> "Perceptron":
        return cls((), np.eye(width), np.zeros(width))

    @property
    def input_count(self) -> int:
        return len(self.layers[0].weights if self.layers else self.weights)

    @property
    def width(self) -> int:
        return len(self.bias)

    def answer(self, x: Floats) -> Floats:
        for layer in self.layers:
            x = layer.activation(x @ layer.weights + layer.bias)
        return x @ self.weights + self.bias

    def scaled(self, factor: Floats | float = 1.0, offset: Floats | float = 0.0) -> "Perceptron":
        return replace(self, weights=self.weights * factor, bias=self.bias * factor + offset)

    def dense(self, weights: Floats) -> "Perceptron":
        _check_size(len(self.weights) * weights.shape[1])
        return replace(self, weights=self.weights @ weights, bias=self.bias @ weights)

    def activated(self, activation: Activation) -> "Perceptron":
        if is_like(activation, self.width, "identity"):
            return self
        _check_size(self.width * 10)
        layers = (*self.layers, DenseLayer(self.weights, self.bias, activation))
        return replace(self, layers=layers, weights=np.eye(self.width), bias=np.zeros(self.width))

    def logits(self) -> "Perceptron":
        """This network with a logit for each class. A lone output is that of the second class."""
        found = self
        closing = self.layers[-1].activation if self.layers else named("identity")
        if any(is_like(closing, len(self.weights), name) for name in ("sigmoid", "tanh")):
            tail = np.vstack([self.weights, self.bias])
            complementary = np.array_equal(tail, [[-1, 1], [1, 0]])
            if complementary or np.array_equal(tail, np.eye(self.width + 1, self.width)):
                *layers, last = self.layers
                found = replace(self, layers=tuple(layers), weights=last.weights, bias=last.bias)
        if found.width == 1:
            found = found.dense(np.array([[0.0, 1.0]]))
        elif found.width == 2:
            found = found.dense(np.array([[0.0, -1.0], [0.0, 1.0]]))
        return replace(found, classifies=True)


def _check_size(weights: int) -> None:
    if weights > MAX_WEIGHTS:
        raise NotExact(f"it is too large, with more than {MAX_WEIGHTS:,} weights")


def to_network(perceptron: Perceptron, data: Dataset, sources: Sequence[int]) -> Network:
    """The perceptron over the columns `sources` of `data`, whose rows set the inputs' ranges."""
    layers = (
        *perceptron.layers,
        DenseLayer(perceptron.weights, perceptron.bias, named("identity")),
    )
    _check_size(sum(int(np.count_nonzero(layer.weights)) for layer in layers))
    x, boxes = data.x[:, sources], widened(data.x.min(axis=0), data.x.max(axis=0))
    with np.errstate(all="ignore"):
        ranges = [boxes[sources], *ranges_of(perceptron.layers, boxes[sources], x)]
    if not all(np.isfinite(own).all() for own in ranges):
        raise NotExact("its values are not finite everywhere within the inputs' ranges")
    neurons: list[Neuron] = []
    signals, activation = np.array(sources), named("identity")
    for depth, layer in enumerate(layers):
        banks = as_banks(activation, ranges[depth], f"activation{depth}")
        first = len(data.inputs) + len(neurons)
        for weights, bias in zip(layer.weights.T, layer.bias, strict=True):
            synapses = (
                Synapse(int(signals[at]), banks[at][0], weights[at] * banks[at][1])
                for at in np.flatnonzero(weights)
            )
            neurons.append(Neuron(float(bias), tuple(synapses)))
        signals, activation = first + np.arange(len(layer.bias)), layer.activation
    clamps = np.vstack([boxes, *ranges[1:]])
    network = Network(data.inputs, data.targets, data.classes, tuple(neurons), clamps)
    exact = perceptron.answer(x)
    if not np.abs(network.predict(data.x) - exact).max() <= EXACT * np.ptp(exact, axis=0).max():
        raise NotExact("its activations are too steep for tables")
    return network
