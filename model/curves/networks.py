"""The float network for a bound: splines that learn from every row."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network, Neuron
from wavelut.model.scores import rmse

from .bound import Bound
from .interpolation import Curve, exact_curve, with_rows_near_the_edges
from .polylines import Polyline
from .splines import Nomogram, Spline, fit_nomogram

MAX_INPUTS = 64
# Without a bound on the error, a core for rows without noise keeps within this share of their span.
DEFAULT_SHARE = 2.0**-12
# Shares of the bound: what the splines aim at, what they must reach, and what a polyline may add.
_AIM, _NEEDED, _CORNERS = 1 / 8, 0.85, 1 / 24
_GRID_POINTS = 1 << 16
# The outer curve goes past the rows by up to this share of its range, for inputs at their ends.
_OUTER_REACH = 0.05


class _Shape(NamedTuple):
    """One target: a curve of each varying input, and perhaps an outer one of their sum."""

    inner: list[Polyline]
    outer: tuple[Floats, Floats] | None


def spline_network(data: Dataset, bound: Bound) -> Network:
    """The network that comes nearest to `bound`. It may still miss it."""
    bound.check(data)
    sources = np.flatnonzero(np.ptp(data.x, axis=0))
    if len(sources) > MAX_INPUTS:
        raise WavelutError(
            f"--max-error and --monotonic take at most {MAX_INPUTS} inputs, "
            f"and there are {len(sources):,}: choose some with --inputs"
        )
    ranges = [*np.column_stack([data.x.min(axis=0), data.x.max(axis=0)])]
    hidden, outputs = [], []
    for y in data.y.T:
        fit = _TargetFit(data, sources, y, bound)
        inner, outer = fit.shape()
        if outer:
            hidden.append(Neuron(0.0, tuple(inner)))
            inner = [Polyline.through(len(ranges), *outer, fit.tolerance)]
            ranges.append(outer[0][[0, -1]])
        outputs.append(Neuron(0.0, tuple(inner)))
    return Network(data.inputs, data.targets, (), (*hidden, *outputs), np.array(ranges))


class _TargetFit:
    def __init__(self, data: Dataset, sources: Ints, y: Floats, bound: Bound) -> None:
        self.data, self.sources, self.bound = data, sources.tolist(), bound
        self.x, self.y = data.x[:, sources], y
        if len(sources) > 1:
            self.x, self.y = with_rows_near_the_edges(self.x, y)
        self.level, self.unit = float(y.mean()), float(np.ptp(y) or abs(y[0])) or 1.0
        self.error = bound.max_error or DEFAULT_SHARE * self.unit
        self.tolerance = _CORNERS * min(self.error, 16 * DEFAULT_SHARE * self.unit)

    def shape(self) -> _Shape:
        x, y = self.x, self.y
        if len(self.sources) == 1 and (curve := exact_curve(x[:, 0], y)):
            return _Shape([self._polyline(0, curve, 1.0, 0.0)], None)
        model = self._nomogram()
        # The error that chance alone leaves in a fitted curve.
        chance = self.unit * rmse(model(x) - self._scaled) * np.sqrt(model.size / len(y))
        if not model.outer:
            level = self.level / len(self.sources)
            curves = (lambda x, s=spline: level + self.unit * s(x) for spline in model.inner)
            return _Shape([self._polyline(*own, 1.0, chance) for own in enumerate(curves)], None)
        gain = self.unit * np.abs(model.outer(model.sums(x), 1)).max()
        inner = [self._polyline(*own, gain, chance) for own in enumerate(model.inner)]
        return _Shape(inner, self._outer(model.outer, inner))

    @property
    def _scaled(self) -> Floats:
        return (self.y - self.level) / self.unit

    def _nomogram(self) -> Nomogram:
        """The additive model, unless only an outer curve brings the error down."""
        error, y = self.error / self.unit, self._scaled
        is_bounded = self.bound.max_error is not None and len(self.sources) > 1
        needed = _NEEDED * error if is_bounded else np.inf
        found = []
        for with_outer in (False, True)[: len(self.sources)]:
            model = fit_nomogram(self.x, y, with_outer=with_outer, enough=_AIM * error)
            found.append(model)
            if np.abs(model(self.x) - y).max() <= min(needed, error / 2):
                return model
        if rmse(found[-1](self.x) - y) > 0.9 * rmse(found[0](self.x) - y):
            del found[1:]
        if np.abs(found[-1](self.x) - y).max() <= needed:
            return found[-1]
        return fit_nomogram(
            self.x, y, with_outer=len(found) > 1, enough=_AIM * error, needed=needed
        )

    def _polyline(self, index: int, curve: Curve, gain: float, chance: float) -> Polyline:
        """`gain` is the most that the target changes for a change of 1 in the curve."""
        x, source = self.x[:, index], self.sources[index]
        grid = _grid(x)
        values = curve(grid)
        if self.bound.monotonic and self.data.columns[source] not in self.data.categories:
            at_rows = np.interp(x, grid, values)
            values = _monotonic(values, np.bincount(np.searchsorted(grid, x), minlength=len(grid)))
            lost = rmse(np.interp(x, grid, values) - at_rows)
            if lost > 0.3 * at_rows.std() and lost * gain > max(5 * chance, 0.005 * self.unit):
                raise WavelutError(
                    "--monotonic: the target clearly both rises and falls with "
                    f"{self.data.inputs[source]!r}"
                )
        return Polyline.through(source, grid, values, self.tolerance / gain / len(self.sources))

    def _outer(self, spline: Spline, inner: list[Polyline]) -> tuple[Floats, Floats]:
        low, high = spline.knots[[0, -1]]
        reach = _OUTER_REACH * (high - low)
        least, most = (sum(end(own.values) for own in inner) for end in (np.min, np.max))
        grid = np.linspace(max(least, low - reach), min(most, high + reach), _GRID_POINTS)
        inside = np.clip(grid, low, high)
        values = self.level + self.unit * (spline(grid) + spline(grid, 1) * (grid - inside))
        if self.bound.monotonic:
            rising = _monotonic(values, np.ones(len(grid), np.int64))
            if rmse(rising - values) > 0.3 * values.std():
                raise WavelutError("--monotonic: the target clearly both rises and falls")
            values = rising
        return grid, values


def _grid(x: Floats) -> Floats:
    """Where to sample a curve of `x`: at the rows, and at every whole number or evenly between."""
    low, high = x.min(), x.max()
    if np.all(x == np.round(x)) and high - low <= 4 * _GRID_POINTS:
        return np.arange(low, high + 1)
    return np.union1d(x, np.linspace(low, high, _GRID_POINTS // 4))


def _monotonic(values: Floats, rows: Ints) -> Floats:
    """The nearest values that only rise, or only fall, given the number of `rows` at each."""
    weights = rows + 1e-3 * rows.mean()
    both = [isotonic_regression(values, weights=weights, increasing=up).x for up in (True, False)]
    return min(both, key=lambda own: weights @ (own - values) ** 2)
