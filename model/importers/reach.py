"""How far each sum of a perceptron can go while its inputs stay in their ranges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats

from .activations import Activation

# A range exceeds the values that were found by this share of their span, at each end.
MARGIN = 0.1
STARTS, STEPS, CORNERS = 6, 24, 512
# An activation that changes by less than this share of its span has levelled off.
FLAT = 1e-13
GRID = 1025


class DenseLayer(NamedTuple):
    """`activation(x @ weights + bias)`."""

    weights: Floats
    bias: Floats
    activation: Activation


def widened(low: Floats, high: Floats) -> Floats:
    """Ranges (signals, 2) with a margin."""
    margin = MARGIN * np.where(high > low, high - low, np.where(high, np.abs(high), 1))
    return np.column_stack([low - margin, high + margin])


def ranges_of(layers: Sequence[DenseLayer], box: Floats, x: Floats) -> list[Floats]:
    """For each layer the range (neurons, 2) of its sums, for any inputs within `box` (inputs, 2).

    Interval arithmetic is exact in the first layer. In later ones it would cost several bits, so
    there it only bounds the extremes that a search finds, from the rows `x` and from corners. A
    range ends where its activation has levelled off, since saturating there changes nothing.
    """
    corners = np.random.default_rng(0).integers(2, size=(CORNERS, len(box)))
    points = np.vstack([x[:: len(x) // CORNERS + 1], np.where(corners, box[:, 1], box[:, 0])])
    ranges, (low, high) = [], box.T
    for depth, layer in enumerate(layers):
        middle = (low + high) / 2 @ layer.weights + layer.bias
        radius = (high - low) / 2 @ np.abs(layer.weights)
        own = np.column_stack([middle - radius, middle + radius])
        if depth:
            found = widened(*_extremes(layers[: depth + 1], box, points))
            own = np.clip(found, own[:, :1], own[:, 1:])
        own = np.where(own[:, 1:] > own[:, :1], own, widened(*own.T))
        sums = np.linspace(own[:, 0], own[:, 1], GRID)
        # A ReLU's range must end exactly at its kink, or the rows that rest there cost logic.
        sums[1:-1] *= np.abs(sums[1:-1]) > (sums[1] - sums[0]) / 2
        values = layer.activation(sums)
        low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
        ranges.append(_until_flat(sums, values, FLAT * (high - low)))
    return ranges


def _until_flat(sums: Floats, values: Floats, tolerance: Floats) -> Floats:
    """The part of each column of `sums` outside of which its `values` stay as they are."""
    first = np.maximum((np.abs(values - values[0]) > tolerance).argmax(axis=0) - 1, 0)
    last = GRID - 1 - np.maximum((np.abs(values - values[-1]) > tolerance)[::-1].argmax(0) - 1, 0)
    first, last = np.minimum(first, last - 1), np.maximum(last, first + 1)
    return np.take_along_axis(sums, np.clip([first, last], 0, GRID - 1), axis=0).T


def _extremes(layers: Sequence[DenseLayer], box: Floats, points: Floats) -> tuple[Floats, Floats]:
    """The least and greatest sums of the last layer that a climb from the best `points` meets."""
    *hidden, last = layers

    def forward(x: Floats) -> tuple[Floats, list[Floats]]:
        slopes: list[Floats] = []
        for layer in hidden:
            sums = x @ layer.weights + layer.bias
            x = layer.activation(sums)
            slopes.append((layer.activation(sums + 1e-3) - x) * 1e3)
        return x @ last.weights + last.bias, slopes

    sums, _ = forward(points)
    low, high = np.nanmin(sums, axis=0), np.nanmax(sums, axis=0)
    x = points[np.argsort(np.hstack([sums, -sums]), axis=0)[:STARTS].ravel()]
    directions = np.tile(np.hstack([-last.weights, last.weights]).T, (STARTS, 1))
    for step in np.geomspace(0.5, 0.01, STEPS):
        sums, slopes = forward(x)
        low, high = np.fmin(low, np.fmin.reduce(sums)), np.fmax(high, np.fmax.reduce(sums))
        gradient = directions
        for layer, slope in zip(hidden[::-1], slopes[::-1], strict=True):
            gradient = (gradient * slope) @ layer.weights.T
        x = np.clip(x + step * np.ptp(box, axis=1) * np.sign(np.nan_to_num(gradient)), *box.T)
    return low, high
