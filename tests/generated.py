"""Small generated data sets for the tests of the published methods."""

import numpy as np

from wavelut.model.dataset import Dataset
from wavelut.model.series import lagged


def dataset(x, y, classes=()):
    y = np.asarray(y, float).reshape(len(x), -1)
    inputs = tuple(f"x{index}" for index in range(x.shape[1]))
    return Dataset(inputs, tuple(f"y{index}" for index in range(y.shape[1])), x, y, classes)


def curved(rows=300, noise=0.05):
    """A curve of the first input plus a line of the third. The other two are idle."""
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (rows, 4))
    return dataset(x, x[:, 0] ** 2 + 0.5 * x[:, 2] + random.normal(0, noise, rows))


def oscillation(rows=600):
    k = np.arange(rows)
    y = np.sin(0.3 * k) + 0.5 * np.sin(0.11 * k) + np.random.default_rng(0).normal(0, 0.02, rows)
    return lagged(dataset(np.empty((rows, 0)), y), 4, 1)
