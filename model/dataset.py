"""Rows of measurements, as numbers."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from .arrays import Floats, Ints, Mask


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
