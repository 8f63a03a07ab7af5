"""A model that was trained elsewhere: taken over weight by weight, or imitated."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from wavelut.model import scores
from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.importers.imitation import agreement, answered, lessons, rows_like
from wavelut.model.importers.matching import BlackBox, match, with_all_classes
from wavelut.model.importers.perceptron import NotExact, Perceptron, to_network
from wavelut.model.training import Training
from wavelut.options import Options

Note = Callable[[str], None]
# No weight that matters takes fewer sites, so a smaller budget need not try the exact network.
LEAST_SITES_PER_WEIGHT = 3
CHECKED_ROWS = 4000


class Imported(Training):
    """A Training with the rows that it is quantized on: made-up ones, unless it `is_exact`."""

    data: Dataset
    is_exact: bool

    @classmethod
    def of(cls, training: Training, data: Dataset, *, is_exact: bool = True) -> "Imported":
        made = cls(**vars(training))
        made.data, made.is_exact = data, is_exact
        return made


def load(model: Any) -> Perceptron | BlackBox:
    """`model` is an ONNX file's path, or a fitted model of scikit-learn."""
    try:
        if isinstance(model, str | PathLike):
            from wavelut.model.importers.from_onnx import read_onnx

            return read_onnx(Path(model))
        from wavelut.model.importers.from_sklearn import from_sklearn

        return from_sklearn(model)
    except NotExact as obstacle:
        if isinstance(model, str | PathLike):
            from wavelut.model.importers import onnx_file

            return onnx_file.as_black_box(Path(model), str(obstacle))
        from wavelut.model.importers.from_sklearn import as_black_box

        return as_black_box(model, str(obstacle))


def import_perceptron(
    model: Any,
    data: Dataset,
    *,
    inputs: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    note: Note = print,
    progress: Note | None = None,
) -> Imported:
    """`model` is an ONNX file's path, or a fitted model of scikit-learn.

    A perceptron is taken over exactly. For any other model a wavelet network learns its answers.
    The rows of `data` say where the inputs lie. `inputs` and `classes` list the names in `data` in
    the model's order. `note` is called with how they were matched.
    """
    from wavelut.model.methods.outcome import conclude

    found = model if isinstance(model, Perceptron | BlackBox) else load(model)
    found = found.logits() if data.classes and not found.classifies else found
    data = with_all_classes(found, data, classes)
    sources, outputs = match(found, data, inputs, classes, note)
    try:
        if isinstance(found, BlackBox):
            raise NotExact(found.obstacle)
        network = to_network(found.dense(outputs), data, sources)
        return Imported.of(conclude(network, data, np.zeros(0, np.int64)), data)
    except NotExact as obstacle:
        note(f"the model is not taken over weight by weight, because {obstacle}")

    def answer(x: Floats) -> Floats:
        return found.answer(x[:, sources]) @ outputs

    student = _imitate(data, answer, progress)
    rows = answered(data, answer, data.x)
    note(
        f"a wavelet network learned its answers to {len(student.data):,} made-up rows, which are "
        "the training and validation rows from here on. On the table's rows the best one "
        f"{agreement(rows, student.best.network.predict(rows.x))}"
    )
    return student


def _imitate(data: Dataset, answer: Callable[[Floats], Floats], progress: Note | None) -> Imported:
    from wavelut.model.train.search import train

    rows = lessons(data, answer)
    if progress:
        progress(f"Training a wavelet network on the model's answers to {len(rows):,} rows")
    return Imported.of(train(rows, progress=progress), rows, is_exact=False)


def quantize_imported(
    model: Imported,
    options: Options,
    quantize: Callable[[Training, Dataset], Core],
    progress: Note | None,
) -> Core:
    """Under a budget that the exact network cannot meet, a smaller one learns its answers."""
    network, data = model.best.network, model.data
    if not (model.is_exact and options.max_luts and options.core == "tables"):
        return quantize(model, data)
    cores = []
    if network.synapse_count * LEAST_SITES_PER_WEIGHT <= options.max_luts:
        cores.append(quantize(model, data))
        if cores[0].error_increase <= options.tolerance or cores[0].floored:
            return cores[0]
    student = _imitate(data, network.predict, progress)
    core = quantize(student, student.data)
    # Verification takes its rows from the given table.
    checked = np.arange(0, len(data), len(data) // CHECKED_ROWS + 1)
    cores.append(replace(core, check_rows=checked))
    rows = answered(data, network.predict, rows_like(data.x, CHECKED_ROWS, seed=1))

    def distance(core: Core) -> float:
        outputs = core.program.predict(rows)
        if rows.classes:
            return float(np.mean(outputs.argmax(axis=1) != rows.labels))
        return scores.rmse(outputs - rows.y)

    return min(cores, key=distance)


def imitation(model: Training, core: Core, rows: Dataset) -> str | None:
    """What to say of a core whose network is not the imported one, but has learned from it."""
    if not isinstance(model, Imported):
        return None
    if core.point.criterion == model.best.criterion:
        return None
    answers = answered(rows, model.best.network.predict, rows.x)
    return agreement(answers, core.program.predict(answers))
