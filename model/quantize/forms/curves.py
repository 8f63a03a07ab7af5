"""A synapse's curve on the codes of its argument, and what approximates it there."""

import numpy as np
from numpy.polynomial.polynomial import polyvander

from wavelut.model.arrays import Floats


def extended(x: Floats, grid: Floats, curve: Floats) -> Floats:
    """The curve at `x`, extrapolated linearly below its grid so that a line gets no kink there."""
    reach = len(grid) // 256
    slope = (curve[reach] - curve[0]) / (grid[reach] - grid[0])
    return np.interp(x, grid, curve) + slope * np.minimum(x - grid[0], 0)


def cell_means(values: Floats, bits: int) -> Floats:
    """The means (..., cells) of `values` (..., codes) over the cells of the top `bits` bits."""
    return _cells(values, bits).mean(axis=-1)


def slice_effects(values: Floats, mass: Floats, coarse: int, start: int, end: int) -> Floats:
    """What bits `start` to `end`, counted from the top, add in each cell of the top `coarse` bits.

    Returns (cells, values of those bits). `mass` holds the weights of equal parts of the range.
    """
    blocks = cell_means(values, end).reshape(1 << coarse, -1, 1 << end - start)
    blocks = blocks - blocks.mean(axis=2, keepdims=True)
    weights = cell_means(np.repeat(mass, max((1 << start) // len(mass), 1)), start)
    weights = weights.reshape(1 << coarse, -1, 1) + 1e-300
    return (blocks * weights).sum(axis=1) / weights.sum(axis=1)


def polynomials(values: Floats, bits: int, degree: int) -> tuple[Floats, Floats]:
    """Least-squares polynomials (..., segments, powers) in the position, 0 to 1, in each segment.

    The segments are the cells of the top `bits` bits. Also returns the fitted values.
    """
    segments = _cells(values, bits)
    powers = polyvander(np.arange(segments.shape[-1]) / segments.shape[-1], degree)
    coefficients = segments @ np.linalg.pinv(powers).T
    return coefficients, (coefficients @ powers.T).reshape(values.shape)


def _cells(values: Floats, bits: int) -> Floats:
    return values.reshape(*values.shape[:-1], 1 << bits, values.shape[-1] >> bits)
