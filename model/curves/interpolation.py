"""The smooth curve through rows that have no noise."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import PchipInterpolator, make_interp_spline

from wavelut.model.arrays import Floats

Curve = Callable[[Floats], Floats]

# With fewer points there is no telling noise from shape, and they are taken as they are.
_TESTABLE_POINTS = 8
# Rows are exact if a spline through their neighbours is this much nearer than a straight line.
_SMOOTHNESS = 0.25


def _interpolated(x: Floats, y: Floats, degree: int) -> Curve:
    """Degree 2 stands for the cubic that never overshoots."""
    return PchipInterpolator(x, y) if degree == 2 else make_interp_spline(x, y, degree)


def _misses(x: Floats, y: Floats, degree: int) -> Floats:
    """How far the curve through every second point passes from the points between."""
    halves = [(x[k::2], y[k::2], slice(k + 1, -1, 2)) for k in (0, 1)]
    found = [_interpolated(xs, ys, degree)(x[rest]) - y[rest] for xs, ys, rest in halves]
    return np.abs(np.concatenate(found))


def exact_curve(x: Floats, y: Floats) -> Curve | None:
    """The spline through every row, or None if the rows are noisy.

    Its degree is the one that best predicts rows from their neighbours.
    """
    x, first, groups = np.unique(x, return_index=True, return_inverse=True)
    if np.any(y != y[first][groups]):
        return None
    y = y[first]
    if len(x) < _TESTABLE_POINTS:
        return _interpolated(x, y, min(len(x) - 1, 2))
    misses = {own: _misses(x, y, own) for own in (1, 2, 3, 5) if own < len(x) // 2}
    typical = {own: np.median(found) for own, found in misses.items()}
    if min(typical.values()) > max(_SMOOTHNESS * typical[1], 1e-9 * np.ptp(y)):
        return None
    return _interpolated(x, y, min(misses, key=lambda own: np.sum(misses[own] ** 2)))


def is_exact_and_curved(x: Floats, y: Floats) -> bool:
    """Whether every column of `y` (rows, targets) is a smooth function of `x`, and not a line."""
    if len(np.unique(x)) < _TESTABLE_POINTS or not all(exact_curve(x, own) for own in y.T):
        return False
    places = (x - x.min()) / np.ptp(x)
    misses = y - np.vander(places, 2) @ np.polyfit(places, y, 1)
    return bool(np.any(np.abs(misses) > 1e-6 * np.ptp(y, axis=0)))
