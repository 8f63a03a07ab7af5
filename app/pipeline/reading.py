"""The tables that a command learns from, and the weights of their classes."""

import math
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.read import tables as reader
from wavelut.model.read.layout import listing

Progress = Callable[[str], None]


class TrainingTables:
    """The rows to learn from and those to test on, and the `notes` on how they were taken."""

    def __init__(self, path: Path, target: str, test: Path | None, say: Progress, **how: Any):
        self.notes: list[str] = []
        self._say = say
        self.data = reader.read(path, target, note=self.note, **how)
        self.test = reader.read_like(test, self.data, note=self.note) if test else None

    def note(self, message: str) -> None:
        self.notes.append(message.encode(errors="replace").decode())
        self._say(message)


def read_tables(arguments: Namespace, say: Progress) -> TrainingTables:
    """The tables as the flags of `train` describe them."""
    lags = dict(arguments.lags or ())
    how = {name: getattr(arguments, name) for name in ("task", "horizon", "inputs", "categories")}
    how |= {"ignore": arguments.ignore or (), "lags": lags.pop("", None), "column_lags": lags}
    return TrainingTables(arguments.data, arguments.target, arguments.test, say, **how)


def class_weights(text: str | None, data: Dataset) -> Floats | None:
    """One weight per class, from `balanced` or `LABEL=W,...`."""
    if text is None:
        return None
    if not data.classes:
        raise WavelutError("--class-weight is for classes, and this is a regression")
    if text == "balanced":
        return len(data) / len(data.classes) / np.bincount(data.labels)
    weights = np.ones(len(data.classes))
    for item in text.split(","):
        label, _, number = map(str.strip, item.rpartition("="))
        if label not in data.classes:
            raise WavelutError(
                f"--class-weight takes `balanced` or LABEL=W, not {item!r}; "
                f"the labels are {listing(data.classes)}"
            )
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not 0 < weight < math.inf:
            raise WavelutError(f"--class-weight: {number!r} is not a positive number")
        weights[data.classes.index(label)] = weight
    return weights
