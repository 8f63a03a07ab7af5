"""Rows of measurements, as numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from .arrays import Floats, Ints, Mask
from .errors import InvalidInput

Labels = Mapping[str, Sequence[str]]


class Tap(NamedTuple):
    """The sample of `column` that came `lag` samples before the newest."""

    column: str
    lag: int

    @property
    def name(self) -> str:
        return f"{self.column}[k-{self.lag}]" if self.lag else f"{self.column}[k]"


@dataclass(frozen=True)
class Series:
    """Input `i` is `taps[i]`, and the targets lie `horizon` samples past the newest."""

    taps: tuple[Tap, ...]
    horizon: int

    @property
    def warmup(self) -> int:
        """The number of samples that must arrive before every tap has a value."""
        return max(tap.lag for tap in self.taps)

    @classmethod
    def from_json(cls, stored: dict[str, Any] | None) -> "Series | None":
        return None if stored is None else msgspec.convert(stored, cls)


class InputNames(tuple[str, ...]):
    """The names of a Dataset's inputs, with the `labels` behind the codes of each category.

    Each table numbers its labels itself, so a model needs these to read the rows of another table.
    """

    labels: Labels


@dataclass(frozen=True, eq=False)
class Dataset:
    """Finite inputs `x` (rows, inputs) and targets `y` (rows, targets).

    For classification there is one target, and `y` holds indices into `classes`. Likewise the
    inputs from a column that `categories` names are indices into its labels, which have no order.

    The rows of a `series` are in time order. Then `times` (rows,) numbers each row's newest sample,
    and `latest` (rows, targets) is what was last known of the targets: their newest sample, or the
    one before it if the horizon is 0.

    `weights` (rows,) says how much each row counts in training. They are positive, with mean 1.
    `units` has the unit of each column whose file states one.
    """

    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    x: Floats
    y: Floats
    classes: tuple[str, ...] = ()
    series: Series | None = None
    times: Ints | None = None
    latest: Floats | None = None
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    weights: Floats | None = None
    units: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.categories:
            names, columns = InputNames(self.inputs), zip(self.inputs, self.columns, strict=False)
            names.labels = {n: self.categories[own] for n, own in columns if own in self.categories}
            object.__setattr__(self, "inputs", names)

    def __len__(self) -> int:
        return len(self.x)

    @property
    def labels(self) -> Ints:
        """The class index of each row."""
        return self.y[:, 0].astype(np.int64)

    @property
    def columns(self) -> tuple[str, ...]:
        """The table's column behind each input."""
        return tuple(tap.column for tap in self.series.taps) if self.series else self.inputs

    @property
    def arrays(self) -> dict[str, Any]:
        """The fields that hold an entry per row, by name."""
        return {name: rows for name, rows in vars(self).items() if isinstance(rows, np.ndarray)}

    def take(self, rows: Ints | Mask | slice) -> "Dataset":
        return replace(self, **{name: array[rows] for name, array in self.arrays.items()})


def by_name(
    rows: Any, columns: Sequence[str] | None, wanted: Sequence[str], labels: Labels
) -> tuple[Floats, Sequence[str]]:
    """Rows as an array that has the `wanted` inputs, and its columns' names.

    `rows` is a Dataset, a data frame, or an array with these `columns`. Categories come back as
    positions among a model's `labels`.
    """
    if isinstance(rows, Dataset):
        rows, columns = rows.x, rows.inputs
    own = getattr(columns, "labels", {})
    is_frame = any(isinstance(name, str) for name in getattr(rows, "columns", ()))
    columns = list(rows.columns) if is_frame else columns
    if columns is None:
        raise InvalidInput("an array needs the names of its columns, such as data.inputs")
    if absent := [name for name in wanted if name not in columns]:
        raise InvalidInput(f"the rows have no column {absent[0]!r}")
    if is_frame:
        x = np.empty((len(rows), len(wanted)))
        for values, name in zip(x.T, wanted, strict=True):
            values[:] = _codes(name, rows[name], labels[name]) if name in labels else rows[name]
        return x, wanted
    x = np.asarray(rows, np.float64)
    if x.ndim != 2 or x.shape[1] != len(columns):
        raise InvalidInput(
            f"{len(columns)} columns are named, and the rows have the shape {x.shape}"
        )
    recoded = [n for n in wanted if n in own and n in labels and own[n] != labels[n]]
    x = x.copy() if recoded else x
    for name in recoded:
        codes = x[:, columns.index(name)]
        codes[:] = _codes(name, np.array(own[name])[codes.astype(int)], labels[name])
    return x, columns


def in_order(rows: Any, inputs: Sequence[str]) -> Floats:
    """An array as it is, or a Dataset or a data frame as an array of a network's `inputs`."""
    if not hasattr(rows, "columns"):
        return np.asarray(rows, np.float64)
    x, columns = by_name(rows, inputs, inputs, getattr(inputs, "labels", {}))
    return x[:, [columns.index(name) for name in inputs]]


def _codes(name: str, cells: Any, labels: Sequence[str]) -> Floats:
    from .read.categories import finder

    distinct, indices = np.unique(np.asarray(cells).astype(str), return_inverse=True)
    codes = list(map(finder(labels), distinct.tolist()))
    if None in codes:
        raise InvalidInput(f"training has not seen '{distinct[codes.index(None)]}' in {name!r}")
    return np.array(codes, float)[indices]
