"""Rows of measurements, as numbers."""

from dataclasses import dataclass, replace

import numpy as np

from .arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Dataset:
    """Finite inputs `x` (rows, inputs) and targets `y` (rows, targets).

    For classification there is one target, and `y` holds indices into `classes`.
    """

    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    x: Floats
    y: Floats
    classes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.x)

    @property
    def labels(self) -> Ints:
        """The class index of each row."""
        return self.y[:, 0].astype(np.int64)

    def take(self, rows: Ints | Mask | slice) -> "Dataset":
        return replace(self, x=self.x[rows], y=self.y[rows])
