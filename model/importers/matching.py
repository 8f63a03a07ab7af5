"""Which columns feed a model's inputs, and which class each of its outputs stands for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.read.categories import finder
from wavelut.model.read.layout import Note, fold, listing
from wavelut.model.scores import rmse


class ForeignModel(Protocol):
    """A model that was trained elsewhere. If it `classifies`, it answers with a score per class.

    `names` and `labels` are those of its inputs and classes, where it knows them.
    """

    @property
    def input_count(self) -> int: ...
    @property
    def width(self) -> int: ...
    @property
    def classifies(self) -> bool: ...
    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def labels(self) -> tuple[str, ...]: ...
    def answer(self, x: Floats) -> Floats: ...
    def logits(self) -> "ForeignModel": ...


@dataclass(frozen=True)
class BlackBox:
    """A ForeignModel that can only be asked. `obstacle` says why it is no perceptron."""

    answer: Callable[[Floats], Floats]
    input_count: int
    width: int
    obstacle: str
    classifies: bool = False
    names: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    def logits(self) -> "BlackBox":
        """A lone output is the probability of the second class, or its score if it exceeds one."""

        def scores(x: Floats) -> Floats:
            own = self.answer(x)
            return np.c_[np.full(len(x), 0.5 * ((own >= 0) & (own <= 1)).all()), own]

        both = replace(self, answer=scores, width=2) if self.width == 1 else self
        return replace(both, classifies=True)


def with_all_classes(model: ForeignModel, data: Dataset, given: Sequence[str] | None) -> Dataset:
    """`data`, with the classes that the model knows and that none of its rows has."""
    labels = given or model.labels or list(map(str, range(model.width)))
    if not data.classes or len(labels) != max(model.width, 2) or len(labels) <= len(data.classes):
        return data
    positions = list(map(finder(labels), data.classes))
    if None in positions:
        return data
    return replace(data, classes=tuple(labels), y=np.array(positions, float)[data.labels, None])


def match(
    model: ForeignModel,
    data: Dataset,
    inputs: Sequence[str] | None,
    classes: Sequence[str] | None,
    note: Note,
) -> tuple[list[int], Floats]:
    """The column of each input, and a matrix from the outputs to the table's targets or classes.

    `inputs` and `classes` are in the model's order. `note` is told how they were matched.
    """
    if model.classifies and not data.classes:
        raise WavelutError("the network is a classifier: add --task classification")
    sources = _match_inputs(model, data, inputs)
    feeds = (f"{number} = {data.inputs[source]!r}" for number, source in enumerate(sources))
    note(f"the network's inputs are {', '.join(feeds)}")
    order = list(range(model.width))
    if data.classes:
        order = _match_classes(model, data, classes or model.labels)
        note(f"the network's classes are {listing([data.classes[index] for index in order])}")
    elif classes:
        raise WavelutError("--classes is for a classifier, and this is a regression")
    elif model.width != len(data.targets):
        raise WavelutError(
            f"the network has {model.width} outputs, and the targets are {listing(data.targets)}"
        )
    outputs = np.eye(len(order))[order]
    with np.errstate(all="ignore"):
        _refuse_useless(model.answer(data.x[:, sources]) @ outputs, data)
    return sources, outputs


def _match_inputs(model: ForeignModel, data: Dataset, given: Sequence[str] | None) -> list[int]:
    positions = {fold(name): index for index, name in enumerate(data.inputs)}
    positions |= {name: index for index, name in enumerate(data.inputs)}
    named = any(fold(name) in positions for name in model.names)
    names = given or (model.names if named else data.inputs)
    if unknown := [name for name in names if fold(name) not in positions]:
        raise WavelutError(
            f"the table has no input {listing(unknown)}; name the network's inputs with --inputs, "
            f"from {listing(data.inputs)}"
        )
    sources = [positions.get(name, positions[fold(name)]) for name in names]
    if not len(set(sources)) == len(sources) == model.input_count:
        raise WavelutError(
            f"the network has {model.input_count} inputs, but there are {len(set(sources))} "
            f"columns, {listing(names)}: name each once, in the network's order, with --inputs"
        )
    return sources


def _match_classes(model: ForeignModel, data: Dataset, labels: Sequence[str]) -> list[int]:
    """The class of `data` for each output. Numbered outputs are the classes in sorted order."""
    count = len(data.classes)
    if model.width != count:
        raise WavelutError(
            f"the network tells {model.width} classes apart, and the table has {count}: "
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


def _refuse_useless(predictions: Floats, data: Dataset) -> None:
    if not np.isfinite(predictions).all():
        raise WavelutError("the network gives values that are not finite on these rows")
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
