"""The two networks that Bodyanskiy et al. compare their neuron with, built as they describe."""

from itertools import pairwise

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset

RADIAL_UNITS = 9
RADIAL_RATES = (0.001, 0.01, 0.1)
PERCEPTRON_SIZES = (9, 9, 3, 1)
PERCEPTRON_ROWS = 500
EPOCHS = 100


def radial_network(data: Dataset, x: Floats) -> Floats:
    """Predictions for `x`, with the rate that forecast the last tenth of `data` best."""
    return min((_radial(data, x, rate) for rate in RADIAL_RATES), key=lambda run: run[0])[1]


def _radial(data: Dataset, x: Floats, rate: float) -> tuple[float, Floats]:
    """One pass: gradient descent on centres and radii, recursive least squares on the weights."""
    centres = np.random.default_rng(0).choice(data.x, RADIAL_UNITS)
    radii = np.full(RADIAL_UNITS, np.sqrt(data.x.var(axis=0).sum()))
    weights, covariance = np.zeros(RADIAL_UNITS + 1), 1e4 * np.eye(RADIAL_UNITS + 1)
    units, errors = np.ones(RADIAL_UNITS + 1), []
    for row, (target,) in zip(data.x, data.y, strict=True):
        gaps = row - centres
        squares = (gaps**2).sum(axis=1) / radii**2
        units[1:] = np.exp(-squares / 2)
        errors.append(target - weights @ units)
        pulls = rate * errors[-1] * weights[1:] * units[1:] / radii
        centres += (pulls / radii)[:, None] * gaps
        radii += pulls * squares
        gains = covariance @ units
        scale = 1 + units @ gains
        weights += gains * errors[-1] / scale
        covariance -= np.outer(gains, gains) / scale
    responses = np.exp(-((x[:, None] - centres) ** 2).sum(axis=2) / radii**2 / 2)
    return float(np.std(errors[-len(errors) // 10 :])), weights[0] + responses @ weights[1:, None]


def perceptron(data: Dataset, x: Floats, seed: int) -> Floats:
    """Predictions for `x` of two tanh layers, trained by RPROP on the last rows of `data`."""
    random, rows = np.random.default_rng(seed), data.take(slice(-PERCEPTRON_ROWS, None))
    layers = [random.normal(0, m**-0.5, (m + 1, n)) for m, n in pairwise(PERCEPTRON_SIZES)]
    steps = [np.full(layer.shape, 0.07) for layer in layers]
    signs = [np.zeros(layer.shape) for layer in layers]

    def forward(signal: Floats) -> tuple[list[Floats], Floats]:
        inputs = []
        for layer in layers:
            inputs.append(np.c_[np.tanh(signal) if inputs else signal, np.ones(len(signal))])
            signal = inputs[-1] @ layer
        return inputs, signal

    for _ in range(EPOCHS):
        inputs, outputs = forward(rows.x)
        errors = outputs - rows.y
        for k in reversed(range(len(layers))):
            sign = np.sign(inputs[k].T @ errors)
            errors = (errors @ layers[k].T * (1 - inputs[k] ** 2))[:, :-1]
            agreement = sign * signs[k]
            steps[k] *= np.select([agreement > 0, agreement < 0], [1.2, 0.5], 1.0)
            signs[k] = sign * (agreement >= 0)
            layers[k] -= steps[k] * signs[k]
    return forward(x)[1]
