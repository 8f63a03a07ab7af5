"""Get a Training: by one of the methods, or from a perceptron that was trained elsewhere."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.importers.perceptron import Perceptron, to_network
from wavelut.model.methods.options import ALL_METHODS, METHODS
from wavelut.model.training import Training
from wavelut.model.wavelets import define
from wavelut.options import DEFAULT_METHOD, flag

define_wavelet = define


def settings(method: str, **options: Any) -> dict[str, Any]:
    """Every option of a method, checked, with the defaults for those that are not given."""
    if method not in ALL_METHODS:
        raise WavelutError(f"there is no method {method!r}: choose from {', '.join(ALL_METHODS)}")
    names = ALL_METHODS[method].declared()
    if foreign := [name for name in options if name not in names]:
        raise WavelutError(
            f"method {method} has no option {flag(foreign[0])}; it has {' '.join(map(flag, names))}"
        )
    return asdict(ALL_METHODS[method](**options))


def train(
    data: Dataset,
    method: str = DEFAULT_METHOD,
    *,
    seed: int = 0,
    class_weights: Floats | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Training:
    """Train by `method`, with its `options`. The same data and seed give the same networks."""
    options = settings(method, **options)
    common: dict[str, Any] = {"seed": seed, "class_weights": class_weights, "progress": progress}
    if method in METHODS:
        from wavelut.model.methods.fit import fit

        return fit(data, METHODS[method](**options), **common)
    from wavelut.model.train.search import train

    return train(data, **common, **options)


def load_perceptron(model: Any) -> Perceptron:
    if isinstance(model, Perceptron):
        return model
    if isinstance(model, str | PathLike):
        from wavelut.model.importers.from_onnx import read_onnx

        return read_onnx(Path(model))
    from wavelut.model.importers.from_sklearn import from_sklearn

    return from_sklearn(model)


def import_perceptron(
    model: Any,
    data: Dataset,
    *,
    inputs: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    note: Callable[[str], None] = print,
) -> Training:
    """`model` is an ONNX file's path, or scikit-learn's MLP, alone or in a Pipeline.

    The rows of `data` set the range and the precision of each signal. `inputs` and `classes` list
    the names in `data` in the model's order. `note` is called with how they were matched.
    """
    from wavelut.model.methods.outcome import conclude

    network = to_network(load_perceptron(model), data, inputs=inputs, classes=classes, note=note)
    return conclude(network, data, np.zeros(0, np.int64))
