"""A perceptron that was trained elsewhere, as a Network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.read.categories import finder
from wavelut.model.read.layout import fold, listing
from wavelut.model.scores import rmse
from wavelut.model.wavelets import FUNCTIONS, Bank

MAX_WEIGHTS = 20_000
# A signal's range exceeds its values on the given rows by this share of their span, at each end.
MARGIN = 0.1


class DenseLayer(NamedTuple):
    """`activation(x @ weights + bias)`, with the name of one of `wavelets.FUNCTIONS`."""

    weights: Floats
    bias: Floats
    activation: str


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Hidden `layers`, and then `x @ weights + bias`.

    If it `classifies`, its outputs are logits. `names` and `labels` are those of its inputs and
    classes, where it knows them.
    """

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

    def scaled(self, factor: Floats | float = 1.0, offset: Floats | float = 0.0) -> "Perceptron":
        return replace(self, weights=self.weights * factor, bias=self.bias * factor + offset)

    def dense(self, weights: Floats) -> "Perceptron":
        _check_size(len(self.weights) * weights.shape[1])
        return replace(self, weights=self.weights @ weights, bias=self.bias @ weights)

    def activated(self, activation: str) -> "Perceptron":
        if activation == "identity":
            return self
        _check_size(self.width * 10)
        layers = (*self.layers, DenseLayer(self.weights, self.bias, activation))
        return replace(self, layers=layers, weights=np.eye(self.width), bias=np.zeros(self.width))

    def logits(self) -> "Perceptron":
        """This network with a logit for each class. A lone output is that of the second class."""
        found = self
        if self.layers and self.layers[-1].activation in ("sigmoid", "tanh"):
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
        raise WavelutError(f"the network is too large: the limit is {MAX_WEIGHTS:,} weights")


def to_network(
    perceptron: Perceptron,
    data: Dataset,
    *,
    inputs: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    note: Callable[[str], None],
) -> Network:
    """The perceptron over the columns of `data`, whose rows set the range of each signal.

    `inputs` and `classes` are in the perceptron's order. `note` is told how they were matched.
    """
    if perceptron.classifies and not data.classes:
        raise WavelutError("the network is a classifier: add --task classification")
    sources = _match_inputs(perceptron, data, inputs)
    feeds = (f"{number} = {data.inputs[source]!r}" for number, source in enumerate(sources))
    note(f"the network's inputs are {', '.join(feeds)}")
    if data.classes:
        perceptron = perceptron if perceptron.classifies else perceptron.logits()
        order = _match_classes(perceptron, data, classes or perceptron.labels)
        note(f"the network's classes are {listing([data.classes[index] for index in order])}")
        perceptron = perceptron.dense(np.eye(len(order))[order])
    elif classes:
        raise WavelutError("--classes is for a classifier, and this is a regression")
    elif perceptron.width != len(data.targets):
        raise WavelutError(
            f"the network has {perceptron.width} outputs, and the targets are "
            f"{listing(data.targets)}"
        )
    network = _build(perceptron, data, sources)
    _refuse_useless(network, data)
    return network


def _match_inputs(perceptron: Perceptron, data: Dataset, given: Sequence[str] | None) -> list[int]:
    positions = {fold(name): index for index, name in enumerate(data.inputs)}
    positions |= {name: index for index, name in enumerate(data.inputs)}
    named = any(fold(name) in positions for name in perceptron.names)
    names = given or (perceptron.names if named else data.inputs)
    if unknown := [name for name in names if fold(name) not in positions]:
        raise WavelutError(
            f"the table has no input {listing(unknown)}; name the network's inputs with --inputs, "
            f"from {listing(data.inputs)}"
        )
    sources = [positions.get(name, positions[fold(name)]) for name in names]
    if not len(set(sources)) == len(sources) == perceptron.input_count:
        raise WavelutError(
            f"the network has {perceptron.input_count} inputs, but there are {len(set(sources))} "
            f"columns, {listing(names)}: name each once, in the network's order, with --inputs"
        )
    return sources


def _match_classes(perceptron: Perceptron, data: Dataset, labels: Sequence[str]) -> list[int]:
    """The class of `data` for each output. Numbered outputs are the classes in sorted order."""
    count = len(data.classes)
    if perceptron.width != count:
        raise WavelutError(
            f"the network tells {perceptron.width} classes apart, and the table has {count}: "
            f"{listing(data.classes)}"
        )
    order = list(map(finder(data.classes), labels))
    if len(order) == count and set(order) == set(range(count)):
        return [index for index in order if index is not None]
    if list(labels) in ([], [str(index) for index in range(count)]):
        return list(range(count))
    raise WavelutError(
        f"the network's classes {listing(labels)} are not the table's, {listing(data.classes)}: "
        "name the table's in the network's order with --classes"
    )


def _build(perceptron: Perceptron, data: Dataset, sources: list[int]) -> Network:
    layers = (*perceptron.layers, DenseLayer(perceptron.weights, perceptron.bias, "identity"))
    _check_size(sum(int(np.count_nonzero(layer.weights)) for layer in layers))
    neurons: list[Neuron] = []
    ranges = [_range(column, "identity") for column in data.x.T]
    signals, values, bank = np.array(sources), data.x[:, sources], Bank.single("identity")
    for layer in layers:
        with np.errstate(all="ignore"):
            sums = values @ layer.weights + layer.bias
        if not np.isfinite(sums).all():
            raise WavelutError("the network gives values that are not finite on these rows")
        first = len(data.inputs) + len(neurons)
        for weights, bias in zip(layer.weights.T, layer.bias, strict=True):
            synapses = (
                Synapse(int(signals[index]), bank, weights[index : index + 1].copy())
                for index in np.flatnonzero(weights)
            )
            neurons.append(Neuron(float(bias), tuple(synapses)))
        ranges += [_range(column, layer.activation) for column in sums.T]
        signals, bank = first + np.arange(len(layer.bias)), Bank.single(layer.activation)
        values = FUNCTIONS[layer.activation].value(sums, 0.0)
    clamps = np.array(ranges[: -perceptron.width])
    return Network(data.inputs, data.targets, data.classes, tuple(neurons), clamps)


def _range(values: Floats, activation: str) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    margin = MARGIN * (high - low or abs(high) or 1)
    low, high = low - margin, high + margin
    return (max(low, 0) if activation == "relu" and high > 0 else low), high


def _refuse_useless(network: Network, data: Dataset) -> None:
    predictions = network.predict(data.x)
    causes = "Its scaling was probably left behind: export the scaler with it. Or its inputs"
    if data.classes:
        share = np.bincount(data.labels).max() / len(data)
        standard_error = np.sqrt(share * (1 - share) / len(data))
        # A network trained with class weights may be right less often than a constant is.
        hits = predictions.argmax(axis=1) == data.labels
        recall = np.mean([hits[data.labels == label].mean() for label in np.unique(data.labels)])
        if hits.mean() > share + standard_error or recall > (1 + 1 / len(data.classes)) / 2:
            return
        comparison = f"{hits.mean():.1%} right, against {share:.1%}"
        causes += " or classes are in another order (--inputs, --classes)"
    else:
        error, constant = rmse(predictions - data.y), rmse(data.y - data.y.mean(axis=0))
        if error < constant:
            return
        comparison = f"an RMSE of {error:.4g}, against {constant:.4g}"
        causes += " are in another order (--inputs)"
    raise WavelutError(f"the network does no better than a constant here: {comparison}. {causes}")
