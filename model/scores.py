"""How good predictions are, and what the simplest models reach."""

from dataclasses import dataclass, field, replace

import numpy as np

from .arrays import Floats, Ints
from .dataset import Dataset
from .wegstreke import wegstreke

BLOCK_ROWS = 16384


@dataclass(frozen=True)
class Scores:
    """RMSE for regression, pooled and by target. For classes, accuracy and recall in percent.

    A class without rows has no recall. Only the forecast of a series has a `wegstreke`.
    """

    rmse: float | None = None
    target_rmse: dict[str, float] = field(default_factory=dict)
    accuracy: float | None = None
    log_loss: float | None = None
    recall: dict[str, float | None] = field(default_factory=dict)
    wegstreke: float | None = None


def rmse(errors: Floats) -> float:
    """The root of the mean square of all entries."""
    peak = np.abs(errors).max() or 1.0  # keeps the squares finite
    return float(peak * np.sqrt(np.mean(np.square(errors / peak))))


def log_loss(logits: Floats, labels: Ints) -> float:
    """The mean of -ln(probability of the true class) under the softmax of `logits`."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    true = shifted[np.arange(len(labels)), labels]
    return float(np.mean(np.log(np.exp(shifted).sum(axis=1)) - true))


def score(data: Dataset, predictions: Floats) -> Scores:
    """Scores of `predictions` (rows, outputs): targets, or one logit per class."""
    if not data.classes:
        errors = predictions - data.y
        by_target = dict(zip(data.targets, map(rmse, errors.T), strict=True))
        direction = None if data.latest is None else wegstreke(data.y, predictions, data.latest)
        return Scores(rmse(errors), by_target, wegstreke=direction)
    labels = data.labels
    hits = predictions.argmax(axis=1) == labels
    recall = {
        label: 100 * float(hits[rows].mean()) if (rows := labels == index).any() else None
        for index, label in enumerate(data.classes)
    }
    accuracy = 100 * float(hits.mean())
    return Scores(accuracy=accuracy, log_loss=log_loss(predictions, labels), recall=recall)


def persistence(data: Dataset) -> Scores | None:
    """The scores of repeating the last known value of a series."""
    if data.latest is None:
        return None
    if not data.classes:
        return score(data, data.latest)
    chosen = data.latest == np.arange(len(data.classes))
    return replace(score(data, chosen.astype(float)), log_loss=None)


def baseline(learning: Dataset, x: Floats) -> Floats:
    """Predictions for `x` of a linear fit to `learning`, or for classes the log of their counts."""
    if learning.classes:
        counts = np.bincount(learning.labels, minlength=len(learning.classes))
        return np.broadcast_to(np.log(np.maximum(counts, 0.5)), (len(x), len(counts)))
    low, high = learning.x.min(axis=0) / 2, learning.x.max(axis=0) / 2
    reach = np.where(high > low, high - low, np.inf)
    unit = np.maximum(np.abs(learning.y).max(axis=0), np.finfo(float).tiny)

    def terms(rows: Floats) -> Floats:
        return np.column_stack([(rows - (low + high)) / reach, np.ones(len(rows))])

    # A running QR factor needs no copy of the table, and does not square its condition number.
    width = learning.x.shape[1] + 1
    factor = np.empty((0, width + len(unit)))
    for start in range(0, len(learning), BLOCK_ROWS):
        block = learning.take(slice(start, start + BLOCK_ROWS))
        stacked = np.vstack([factor, np.hstack([terms(block.x), block.y / unit])])
        factor = np.asarray(np.linalg.qr(stacked, mode="r"))
    weights = np.linalg.lstsq(factor[:, :width], factor[:, width:], rcond=1e-10)[0]
    return terms(x) @ weights * unit
