"""Generated data sets."""

import numpy as np

from wavelut.model.dataset import Dataset
from wavelut.model.series import lagged


def dataset(x, y, classes=()):
    y = np.asarray(y, float).reshape(len(x), -1)
    inputs = tuple(f"x{index}" for index in range(x.shape[1]))
    targets = tuple(f"y{index}" for index in range(y.shape[1]))
    return Dataset(inputs, targets, np.asarray(x, float), y, tuple(classes))


def uniform(rows, inputs, seed=0):
    """Inputs from 0 to 1, and unit Gaussian noise."""
    random = np.random.default_rng(seed)
    return random.random((rows, inputs)), random.standard_normal(rows)


def saddle(rows, seed=0):
    """An interaction, a ripple and two idle inputs, in awkward units. The noise is 0.1."""
    x, noise = uniform(rows, 5, seed)
    y = 8 * (x[:, 0] - 0.5) * (x[:, 1] - 0.5) + 0.5 * np.sin(6 * x[:, 2]) + 0.1 * noise
    return dataset(x * [1, 300, 0.01, 1, 1] + [-0.5, 1000, 0, 0, 0], y + 40)


def sectors(rows, seed=0):
    """Three classes around the origin, with ragged borders."""
    x, noise = uniform(rows, 2, seed)
    angle = np.arctan2(x[:, 0] - 0.5, x[:, 1] - 0.5) / (2 * np.pi) + 0.01 * noise
    return dataset(x, np.floor(angle % 1 * 3), "abc")


def curved(rows=300, noise=0.05):
    """A curve of the first input plus a line of the third. The other two are idle."""
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (rows, 4))
    return dataset(x, x[:, 0] ** 2 + 0.5 * x[:, 2] + random.normal(0, noise, rows))


def oscillation(rows=600):
    k = np.arange(rows)
    y = np.sin(0.3 * k) + 0.5 * np.sin(0.11 * k) + np.random.default_rng(0).normal(0, 0.02, rows)
    return lagged(dataset(np.empty((rows, 0)), y), 4, 1)


def switches(rows, inputs=80, seed=0):
    """Four classes, which follow from seven of many one-bit inputs."""
    x = uniform(rows, inputs, seed)[0] > 0.5
    first = np.where(x[:, 3], x[:, 11], x[:, 17] & x[:, 5])
    second = np.where(x[:, 14] ^ x[:, 3], x[:, 8], x[:, 19])
    return dataset(x, 2 * first + second, "abcd")
