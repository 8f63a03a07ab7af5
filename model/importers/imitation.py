"""Rows that a model labels itself, so that a wavelet network can learn to answer as it does."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.scores import rmse

ROWS = 12_000
# A column with at most so many values gets no others.
FEW_VALUES = 16
# How far a made-up row strays from a given one. At 1 it keeps only the columns' correlations.
LEAST_STRAY = 0.2


def answered(data: Dataset, answer: Callable[[Floats], Floats], x: Floats) -> Dataset:
    """The rows `x`, with the targets or the classes that `answer` gives them."""
    y = answer(x)
    finite = np.flatnonzero(np.isfinite(y).all(axis=1))
    y = y.argmax(axis=1)[:, None].astype(float) if data.classes else y
    return replace(data, x=x, y=y, weights=None).take(finite)


def rows_like(x: Floats, count: int, seed: int = 0) -> Floats:
    """Rows around those of `x` and between them, with the same distribution in each column.

    The noise is added to normal scores, where it can follow the correlations of the columns.
    """
    from scipy.special import ndtr, ndtri
    from scipy.stats import rankdata

    random = np.random.default_rng(seed)
    x = x[random.permutation(len(x))[:count]]
    scores = ndtri(rankdata(x, axis=0) / (len(x) + 1))
    scores /= np.maximum(scores.std(axis=0), 1e-9)
    # Few rows show correlations by chance, which these weights fade out.
    correlations = np.cov(scores.T, bias=True).reshape(x.shape[1], -1)
    strength, directions = np.linalg.eigh(correlations)
    doubt = min(x.shape[1] / len(x), 1.0)
    spread = directions * np.sqrt((1 - doubt) * np.maximum(strength, 0) + doubt)
    stray = random.uniform(LEAST_STRAY, 1, (count, 1))
    noise = random.standard_normal((count, x.shape[1])) @ spread.T
    shares = ndtr(np.sqrt(1 - stray**2) * scores[np.arange(count) % len(x)] + stray * noise)
    columns = []
    for given, share in zip(np.sort(x.T), shares.T, strict=True):
        if len(np.unique(given)) <= FEW_VALUES:
            columns.append(given[np.minimum(share * len(x), len(x) - 1).astype(int)])
            continue
        # The rows of a table end about one step short of those that will come.
        step = np.diff(np.quantile(given, [[0, 0.9], [0.1, 1]]), axis=0)[0] * 10 / len(x)
        knots = np.r_[given[0] - step[0], given, given[-1] + step[1]]
        knots = np.maximum(knots, 0) if given[0] >= 0 else knots
        column = np.interp(share, np.linspace(0, 1, len(knots)), knots)
        columns.append(column.round() if (given % 1 == 0).all() else column)
    return np.column_stack(columns)


def lessons(data: Dataset, answer: Callable[[Floats], Floats]) -> Dataset:
    """Made-up rows like those of `data`, with their answers."""
    rows = answered(data, answer, rows_like(data.x, ROWS))
    if not data.classes:
        return rows
    counts = np.bincount(rows.labels, minlength=len(data.classes))
    if counts.min() >= 2:
        return rows
    # Training needs two rows of each class, also of one that the model all but never gives.
    rare = np.repeat(np.flatnonzero(counts < 2), 2)
    nearest = answer(rows.x).argmax(axis=0)[rare]
    return replace(rows, x=np.r_[rows.x, rows.x[nearest]], y=np.r_[rows.y, np.c_[rare]])


def agreement(rows: Dataset, outputs: Floats) -> str:
    """How well `outputs` follow the `rows` that a model has answered."""
    if rows.classes:
        return f"gives the model's class on {np.mean(outputs.argmax(axis=1) == rows.labels):.1%}"
    error, spread = rmse(outputs - rows.y), rmse(rows.y - rows.y.mean(axis=0))
    return f"differs from the model by an RMS of {error:.4g}, {error / spread:.1%} of its spread"
