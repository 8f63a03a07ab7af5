"""Labels as whole numbers: the classes of a target, and the categories among the inputs."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset

from .layout import NUMBER, fold

MAX_LABELS = 256
# A rare label is placed as if it had this many more rows, all with the mean target.
PRIOR_ROWS = 3


def identity(label: str) -> tuple[float, str]:
    """What sorts a label. `1` and `1.0` are one, and so are texts that look the same."""
    if re.match(NUMBER, label):
        return float(label.replace(",", ".")), ""
    return np.inf, " ".join(unicodedata.normalize("NFC", label).split())


def finder(labels: Sequence[str]) -> Callable[[str], int | None]:
    """A function that gives a label's position, also if it is written another way."""
    exact = {identity(label): index for index, label in enumerate(labels)}
    loose: dict[tuple[float, str], int | None] = {}
    for index, label in enumerate(labels):
        key = identity(fold(label))
        loose[key] = None if key in loose else index
    return lambda label: exact.get(identity(label), loose.get(identity(fold(label))))


def in_effect_order(table: Dataset) -> Dataset:
    """The table with each category's labels in the order of their effect on the target.

    Similar labels become neighbours, so a smooth synapse can follow them and a table can merge
    them. Every label must be on a row without gaps.
    """
    if not table.categories:
        return table
    x, categories = table.x.copy(), {}
    complete = ~(np.isnan(x).any(axis=1) | np.isnan(table.y).any(axis=1))
    for name, labels in table.categories.items():
        codes = x[:, table.inputs.index(name)]
        rows = codes[complete].astype(np.int64), table.y[complete]
        order = by_effect(*rows, bool(table.classes), len(labels))
        known = ~np.isnan(codes)
        codes[known] = np.argsort(order)[codes[known].astype(np.int64)]
        categories[name] = tuple(labels[index] for index in order)
    return replace(table, x=x, categories=categories)


def by_effect(codes: Ints, y: Floats, classified: bool, count: int) -> Ints:
    """The `count` codes by their rows' mean `y` (rows, targets), where those differ most."""
    counts = np.bincount(codes, minlength=count)
    if classified:
        sums = np.zeros((len(counts), int(y.max()) + 1))
        np.add.at(sums, (codes, y[:, 0].astype(np.int64)), 1)
    else:
        y = y / np.maximum(np.abs(y).max(axis=0), np.finfo(float).tiny)
        y = y / np.maximum(y.std(axis=0), 1e-12)
        sums = np.column_stack([np.bincount(codes, target, count) for target in y.T])
    effects = (sums - np.outer(counts, sums.sum(axis=0) / len(codes))) / np.c_[counts + PRIOR_ROWS]
    direction = np.linalg.svd(effects * np.sqrt(np.c_[counts]), full_matrices=False)[2][0]
    rising = np.sign(direction[np.abs(direction).round(9).argmax()])
    return np.argsort((effects @ direction * rising).round(9), kind="stable")
