"""Fits `outer(sum of a spline of each input)`, adding knots where the rows ask for them.

Without the outer spline this is an additive model. With it, it also covers products, ratios,
lengths and angles, as a nomogram does.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.interpolate import BSpline

from wavelut.model.arrays import Floats, Ints

_MOST_ROUNDS, _MOST_COEFFICIENTS = 48, 400
# The rows of one fit. The worst of the others join them later.
_SAMPLE_ROWS, _WORST_ROWS = 12_000, 500
# Rounds in a row that may bring too little before the search ends.
_PATIENCE = 3
_MINIMAX_ROUNDS = 40
# Knots go where they gain at least this share of the greatest gain.
_GAIN_SHARE = 0.05


def _basis(knots: Floats, degree: int, x: Floats) -> sparse.csr_array:
    padded = np.pad(knots, degree, mode="edge")
    return BSpline.design_matrix(np.clip(x, knots[0], knots[-1]), padded, degree, extrapolate=True)


@dataclass(frozen=True, eq=False)
class Spline:
    """It is constant beyond its first and last knot."""

    knots: Floats
    degree: int
    coefficients: Floats

    @cached_property
    def _pieces(self) -> BSpline:
        return BSpline(np.pad(self.knots, self.degree, "edge"), self.coefficients, self.degree)

    def __call__(self, x: Floats, derivative: int = 0) -> Floats:
        return self._pieces(np.clip(x, self.knots[0], self.knots[-1]), derivative)

    def refined(self, knots: Floats) -> "Spline":
        """The same function, with more knots."""
        pieces = self._pieces
        for knot in knots:
            pieces = pieces.insert_knot(knot)
        return Spline(pieces.t[self.degree : -self.degree], self.degree, pieces.c)


@dataclass(frozen=True, eq=False)
class Nomogram:
    """`outer(sum(inner[i](x[:, i])))`, or just that sum."""

    inner: tuple[Spline, ...]
    outer: Spline | None = None

    @property
    def size(self) -> int:
        splines = [*self.inner, *([self.outer] if self.outer else [])]
        return sum(len(spline.coefficients) - 1 for spline in splines) + 1

    def sums(self, x: Floats) -> Floats:
        return np.sum([spline(own) for spline, own in zip(self.inner, x.T, strict=True)], axis=0)

    def __call__(self, x: Floats) -> Floats:
        return self.outer(self.sums(x)) if self.outer else self.sums(x)


def fit_nomogram(
    x: Floats, y: Floats, *, with_outer: bool, enough: float, needed: float = np.inf
) -> Nomogram:
    """Fit `y` (rows,), of a size near 1, to `x` (rows, inputs), whose columns all vary.

    Knots are added until no error is above `enough`, or until they only follow noise. If an error
    is then still above `needed`, the fit goes on to lower the largest one.
    """
    fit = _Fit(x, y)
    fit.grow(enough, rounds=2 if with_outer else _MOST_ROUNDS)
    if with_outer:
        fit.add_outer()
        fit.grow(enough, _MOST_ROUNDS)
    return fit.lower_largest(needed)


class _Fit:
    """Gauss-Newton steps on a sample of the rows. The outer spline is solved anew after each.

    The knots of the outer spline are kept as `ranks`, shares of the rows with a lower sum, since
    the sums move while the inner splines learn.
    """

    def __init__(self, x: Floats, y: Floats) -> None:
        self.all_x, self.all_y = x, y
        self.levels = [np.unique(column) for column in x.T]
        degrees = [min(len(own) - 1, 3) for own in self.levels]
        inner = (
            Spline(own[[0, -1]], degree, np.zeros(degree + 1))
            for own, degree in zip(self.levels, degrees, strict=True)
        )
        self.model, self.damping = Nomogram(tuple(inner)), 1e-4
        self.ranks: Floats = np.zeros(0)
        self._take(_sample(x))

    def _take(self, rows: Ints) -> None:
        self.rows, self.x, self.y = rows, self.all_x[rows], self.all_y[rows]
        self.weights = np.ones(len(rows))

    def add_outer(self) -> None:
        self.ranks = np.linspace(0, 1, 5)
        self.model = self._with_outer(self.model)

    def grow(self, enough: float, rounds: int) -> None:
        best, least, misses = self.model, np.inf, 0
        for _ in range(rounds):
            errors = self._settle()
            if np.abs(errors).max() <= enough:
                if not self._add_worst_rows(enough):
                    return
                least = np.inf
                continue
            # Schwarz's criterion tells a better fit from one that follows noise.
            count = len(errors)
            criterion = count * np.log(np.mean(errors**2)) + self.model.size * np.log(count)
            misses = 0 if criterion < least - count * 0.002 else misses + 1
            if criterion < least:
                best, least = self.model, criterion
            if misses == _PATIENCE or not self._add_knots(errors):
                break
        if least < np.inf:
            self.model = best
        if self.model.outer:
            self.ranks = self._ranks_of(self.model.outer.knots)

    def lower_largest(self, needed: float) -> Nomogram:
        """Lawson's algorithm: each round weighs the rows by their errors."""
        best, least = self.model, np.inf
        for number in range(_MINIMAX_ROUNDS if needed < np.inf else 0):
            sizes = np.abs(self.model(self.all_x) - self.all_y)
            if sizes.max() < least:
                best, least = self.model, sizes.max()
            if least <= needed:
                break
            if number % 8 == 0:
                earlier, weights = self.rows, self.weights
                if self._add_worst_rows(needed):
                    self.weights[np.isin(self.rows, earlier)] = weights
            self.weights *= sizes[self.rows] / sizes.max() + 1e-3
            self.weights = self.weights / self.weights.mean() + 1e-6
            if number % 4 == 3:
                self._add_knots(self.y - self.model(self.x))
            self._step()
        return best

    def _add_worst_rows(self, limit: float) -> bool:
        sizes = np.abs(self.model(self.all_x) - self.all_y)
        sizes[self.rows] = 0
        worst = np.argsort(-sizes)[: min(_WORST_ROWS, np.count_nonzero(sizes > limit))]
        if len(worst):
            self._take(np.union1d(self.rows, worst))
            if outer := self.model.outer:
                self.ranks = self._ranks_of(outer.knots)
        return bool(len(worst))

    def _ranks_of(self, knots: Floats) -> Floats:
        sums = np.sort(self.model.sums(self.x))
        return np.r_[0, np.interp(knots[1:-1], sums, np.linspace(0, 1, len(sums))), 1]

    def _loss(self, model: Nomogram) -> float:
        return float(self.weights @ (self.y - model(self.x)) ** 2)

    def _settle(self) -> Floats:
        for _ in range(4 if self.model.outer else 1):
            if self._step() > 0.8:
                break
        return self.y - self.model(self.x)

    def _with_outer(self, model: Nomogram) -> Nomogram:
        sums = model.sums(self.x)
        ordered = np.sort(sums)
        knots = np.unique(np.interp(self.ranks, np.linspace(0, 1, len(sums)), ordered))
        knots = knots if len(knots) > 1 else knots[0] + np.arange(2.0)
        normal, moments = self._normal(_basis(knots, 3, sums), self.y)
        # A slight stiffness settles the coefficients that no row reaches.
        changes = np.diff(np.eye(len(normal)), axis=0)
        coefficients = linalg.solve(normal + 1e-7 * changes.T @ changes, moments, assume_a="pos")
        return replace(model, outer=Spline(knots, 3, coefficients))

    def _normal(self, columns: sparse.csr_array, wanted: Floats) -> tuple[Floats, Floats]:
        weighted = columns.multiply(self.weights[:, None]).T.tocsr()
        is_dense = columns.nnz * 12 > np.prod(columns.shape)
        normal = weighted.toarray() @ columns.toarray() if is_dense else weighted @ columns
        return normal if is_dense else normal.toarray(), weighted @ wanted

    def _step(self) -> float:
        """Take one step, and return the share of the loss that is left."""
        model, before = self.model, self._loss(self.model)
        parts = [_basis(s.knots, s.degree, x) for s, x in zip(model.inner, self.x.T, strict=True)]
        columns = sparse.hstack(parts, "csr")
        if outer := model.outer:
            sums = model.sums(self.x)
            inner = columns.multiply(outer(sums, 1)[:, None])
            columns = sparse.hstack([inner, _basis(outer.knots, 3, sums)], "csr")
        normal, moments = self._normal(columns, self.y - model(self.x))
        scales = np.diag(np.diag(normal) + 1e-9 * np.diag(normal).mean())
        ends = np.cumsum([part.shape[1] for part in parts])
        for _ in range(6):
            damping = self.damping if outer else 1e-9
            changes = np.split(np.linalg.solve(normal + damping * scales, moments), ends)
            moved = zip(model.inner, changes, strict=False)
            trial = Nomogram(tuple(replace(s, coefficients=s.coefficients + c) for s, c in moved))
            trial = self._with_outer(trial) if outer else trial
            if (after := self._loss(trial)) < before or not outer:
                self.model, self.damping = trial, max(self.damping / 10, 1e-10)
                return after / (before or 1.0)
            self.damping = min(self.damping * 20, 1e3)
        return 1.0

    def _add_knots(self, errors: Floats) -> bool:
        model, outer = self.model, self.model.outer
        room = min(_MOST_COEFFICIENTS, len(errors) // 2) - model.size
        sums = model.sums(self.x)
        slopes = outer(sums, 1) if outer else np.ones(len(sums))
        offers = [
            self._offers(spline, x, levels, slopes, errors)
            for spline, x, levels in zip(model.inner, self.x.T, self.levels, strict=True)
        ]
        if outer:
            offers.append(self._offers(outer, sums, np.unique(sums), np.ones(len(sums)), errors))
        gains = np.sort(np.concatenate([gain for gain, _ in offers]))[::-1]
        if room <= 0 or gains[0] <= 0:
            return False
        least = max(gains[0] * _GAIN_SHARE, gains[:room][-1])
        added = [knots[gain >= least] for gain, knots in offers]
        self.model = Nomogram(tuple(map(Spline.refined, model.inner, added)))
        if outer:
            self.ranks = self._ranks_of(np.sort(np.r_[outer.knots, added[-1]]))
            self.model = self._with_outer(self.model)
        return True

    def _offers(
        self, spline: Spline, x: Floats, levels: Floats, slopes: Floats, errors: Floats
    ) -> tuple[Floats, Floats]:
        """For each interval, a guess at what a knot in it would gain, and that knot."""
        knots, parts = spline.knots, 6
        # Counted in the values that occur, an interval is halved where its rows lie.
        ranks = np.interp(knots, levels, np.arange(len(levels)))
        places = np.interp(np.searchsorted(levels, x), ranks, np.arange(len(knots)))
        cells = np.minimum(places * parts, (len(knots) - 1) * parts - 1).astype(np.int64)
        pull = np.bincount(cells, self.weights * slopes * errors, (len(knots) - 1) * parts)
        mass = np.bincount(cells, self.weights * slopes**2, len(pull))
        gains = (pull**2 / (mass + 1e-12)).reshape(-1, parts).sum(axis=1)
        halves = np.interp((ranks[:-1] + ranks[1:]) / 2, np.arange(len(levels)), levels)
        is_open = (np.diff(ranks) > 1.5) & (len(spline.coefficients) < len(levels))
        return gains * is_open, halves


def _sample(x: Floats) -> Ints:
    """Random rows, and those at the ends of each input, where curves tend to be steepest."""
    if len(x) <= _SAMPLE_ROWS:
        return np.arange(len(x))
    random = np.random.default_rng(0)
    order = random.permutation(len(x))
    count = _SAMPLE_ROWS // (8 * x.shape[1])
    ranks = np.geomspace(1, len(x) / 2, count).astype(np.int64) - 1
    ends = [order[np.argsort(own[order], kind="stable")[np.r_[ranks, -1 - ranks]]] for own in x.T]
    return np.union1d(order[: _SAMPLE_ROWS * 3 // 4], np.concatenate(ends))
