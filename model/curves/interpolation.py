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
# Where a line of a grid gets more rows, in steps from its end, and about how many lines get them.
_EDGE_PLACES, _EDGE_LINES = np.r_[1:16, 20:64:4] / 16, 32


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


def with_rows_near_the_edges(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A grid of exact rows, and more rows that are interpolated along its lines, near their ends.

    A surface such as an angle is smooth at its edges, while the curves that make it up are steep
    there. So only the surface can tell what lies between the rows. Other tables stay as they are.
    """
    xs, ys = [x], [y]
    for axis, column in enumerate(x.T):
        levels = np.unique(column)
        if not _TESTABLE_POINTS <= len(levels) <= len(x) // _TESTABLE_POINTS:
            continue
        lines = np.unique(np.delete(x, axis, 1), axis=0, return_inverse=True)[1].ravel()
        order = np.lexsort((column, lines))
        each = np.split(order, np.flatnonzero(np.diff(lines[order])) + 1)
        whole = [rows for rows in each if np.array_equal(column[rows], levels)]
        places = np.r_[_EDGE_PLACES, len(levels) - 1 - _EDGE_PLACES]
        added = np.interp(places, np.arange(len(levels)), levels)
        added = np.setdiff1d(added.round() if np.all(levels == levels.round()) else added, levels)
        if not (whole and len(added) and exact_curve(levels, y[whole[len(whole) // 2]])):
            continue
        # The first lines and the last are all kept, since the surface changes fastest there.
        kept = np.r_[:_EDGE_LINES, -_EDGE_LINES:0, : len(whole) : len(whole) // _EDGE_LINES + 1]
        rows = np.array(whole)[np.unique(kept % len(whole))]
        more = np.repeat(x[rows[:, 0]], len(added), axis=0)
        more[:, axis] = np.tile(added, len(rows))
        xs.append(more)
        ys.append(make_interp_spline(levels, y[rows], axis=1)(added).ravel())
    return np.vstack(xs), np.concatenate(ys)
