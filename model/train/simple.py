"""The simple models, which wavelets have to beat: a line, a logistic fit, and plain forecasts."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from scipy.special import softmax

from wavelut.model.arrays import Floats, Ints
from wavelut.model.luts import TERM_SITES, straight_luts
from wavelut.model.wavelets import Bank

from .basis import MARGIN, input_ranges
from .folds import Checkpoint, Folds
from .hindcast import Hindcast
from .problem import Problem
from .trainable import Space, TrainableNetwork

LINE, LOGISTIC = "line", "logistic fit"
LAST_VALUE, CHANGE = "last value", "linear forecast of the change"
# Penalties on the squared weights of standardized inputs. The weakest lets weights cancel.
RIDGES = (30, 3, 0.3, 0.03, 1e-3, 1e-7)
# The most rows that a fit reads. A logistic fit is slow, and so chooses its penalty on as many as
# make MOST_WORK with its weights.
MOST_ROWS, MOST_WORK, FEWEST_ROWS = 100_000, 10_000_000, 4096
# Beyond so many rows for each weight, a logistic fit gains nothing.
ROWS_PER_WEIGHT = 200
LOGISTIC_STEPS = 40
# Each smaller model keeps this share of the inputs, until its loss is this many times the least.
KEPT, WORST = 0.7, 1.5
# A series may drift far, and a line follows it for one more bit.
SERIES_MARGIN = 0.5
# The share of the loss that rounding is expected to add.
ROUNDING = 0.02


class Form(NamedTuple):
    """The inputs' weights are `fixed` (inputs, outputs) plus `terms` times the fitted ones."""

    name: str
    fixed: Floats
    terms: Floats


class LineSpace(Space):
    """One shape, the standardized input itself, for networks without hidden neurons."""

    def __init__(self, problem: Problem) -> None:
        margin = SERIES_MARGIN if problem.data.series else MARGIN * (not problem.goal.classify)
        super().__init__(problem, input_ranges(problem.data, margin))

    def outputs(self, net: TrainableNetwork, rows: Ints, rounded: bool) -> Floats:
        return self.problem.standardized(rows) @ slopes_of(net) + net.bias

    def curve(self, source: int, amounts: Floats, size: int) -> tuple[Bank, Floats]:
        centre, spread = self.problem.centres[source], self.problem.spreads[source]
        return Bank.single("identity", centre, 1 / spread), amounts[:1]


def line_like(net: TrainableNetwork, slopes: Floats, bias: Floats) -> TrainableNetwork:
    """A network on the rows of `net`, with `slopes` (inputs, outputs) in its `LineSpace`."""
    line = TrainableNetwork(net.space, net.learning, net.random)
    line.connect(np.arange(len(slopes)), np.arange(len(bias)), 1, slopes.T.ravel())
    line.keep(line.amounts[:, 0] != 0)
    line.bias = bias
    return line


def slopes_of(line: TrainableNetwork) -> Floats:
    slopes = np.zeros((line.problem.inputs, line.problem.outputs))
    slopes[line.source, line.target] = line.amounts[:, 0]
    return slopes


class LinearFit:
    """Fits one form to the learning rows of one network, with ever fewer of its terms."""

    def __init__(self, net: TrainableNetwork, form: Form, most_rows: int = MOST_ROWS) -> None:
        self.net, self.form, goal = net, form, net.problem.goal
        rows = net.learning[: min(most_rows, MOST_ROWS)]
        x, self.shares = (
            net.problem.standardized(rows),
            goal.weights[rows] / goal.weights[rows].sum(),
        )
        self.targets = goal.targets[rows] - x @ form.fixed
        design = x @ form.terms
        self.means = self.shares @ design
        self.design = design - self.means
        self.gram = self.design.T * self.shares @ self.design
        self.kept = np.arange(len(self.gram))
        self.weights = np.zeros((len(self.gram), net.problem.outputs))
        self.bias = np.zeros(net.problem.outputs)

    def solve(self, ridge: float) -> TrainableNetwork:
        net, kept, design = self.net, self.kept, self.design[:, self.kept]
        ridge /= len(design) * net.problem.distinct
        self.normal = self.gram[np.ix_(kept, kept)] + (ridge + 1e-12) * np.eye(len(kept))
        if net.problem.goal.classify:
            self._maximise_likelihood(design, ridge)
        else:
            self.bias = self.shares @ self.targets
            self.weights[kept] = np.linalg.solve(self.normal, design.T * self.shares @ self.targets)
        weights = self.form.fixed + self.form.terms[:, kept] @ self.weights[kept]
        bias = self.bias - self.means[kept] @ self.weights[kept]
        if net.problem.goal.classify and len(bias) == 2:
            # Only differences of scores matter, so the first of two classes keeps a constant one.
            weights, bias = weights - weights[:, :1], bias - bias[0]
        return line_like(net, weights, bias)

    def _maximise_likelihood(self, design: Floats, ridge: float) -> None:
        """L-BFGS on whitened inputs, in which a small difference is as easy to find as any."""
        root = np.linalg.cholesky(self.normal + 10 * ridge * np.eye(len(self.kept)))
        back = solve_triangular(root, np.eye(len(root)), lower=True).T
        white = np.c_[design @ back, np.ones(len(design))].T.copy()
        penalty = np.pad(ridge * back.T @ back, (0, 1))
        wanted = self.targets.T * self.shares

        def objective(flat: Floats) -> tuple[float, Floats]:
            weights = flat.reshape(len(wanted), -1)
            scores, pull = weights @ white, weights @ penalty
            scores -= scores.max(axis=0)
            odds = np.exp(scores)
            total = odds.sum(axis=0)
            loss = (
                self.shares @ np.log(total) - np.vdot(wanted, scores) + np.vdot(pull, weights) / 2
            )
            return loss, ((odds * (self.shares / total) - wanted) @ white.T + pull).ravel()

        start = np.c_[self.weights[self.kept].T @ root, self.bias]
        options = {"maxiter": LOGISTIC_STEPS, "ftol": 1e-5}
        found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
        weights = found.x.reshape(start.shape)
        self.weights[self.kept], self.bias = back @ weights[:, :-1].T, weights[:, -1]

    def keep(self, count: int) -> None:
        """Drop terms down to `count`, each time the one that the others best make up for."""
        spread, weights = np.linalg.inv(self.normal), self.weights[self.kept]
        left = np.ones(len(self.kept), bool)
        while left.sum() > count:
            worth = (weights**2).sum(axis=1) / np.maximum(spread.diagonal(), 1e-300)
            index = np.flatnonzero(left)[worth[left].argmin()]
            pull = spread[:, index] / spread[index, index]
            weights -= np.outer(pull, weights[index])
            spread -= np.outer(pull, spread[index])
            left[index] = False
        self.weights[self.kept] = weights
        self.kept = self.kept[left]


class Step(NamedTuple):
    """One simple model in every fold, and how it was fitted: with so many `terms` of its `form`."""

    checkpoint: Checkpoint
    form: Form
    terms: int
    ridge: float


def simple_models(folds: Folds) -> list[Checkpoint]:
    """Each simple model with all inputs and with fewer, validated like the networks of `folds`."""
    found: list[Checkpoint] = []
    plainer: Hindcast | None = None
    folds = folds.blank(LineSpace)
    for forms in zip(*map(_forms, folds.nets), strict=True):
        if forms[0].name == LAST_VALUE:
            found.append(last := _last_value(folds, forms))
            plainer = Hindcast.of(last, None)
            continue
        steps = _with_ever_fewer_terms(folds, forms)
        path = [step.checkpoint for step in steps]
        if plainer and steps:
            best = min(steps, key=lambda step: step.checkpoint.exact.loss)
            hindcast = Hindcast.of(best.checkpoint, partial(_refitted, best))
            if best.form.name == CHANGE:
                path = [_damped(each, last, hindcast.share_that_holds(plainer)) for each in path]
            if hindcast.is_ahead_of(plainer):
                plainer = hindcast
            else:
                path = [each._replace(drifts=True) for each in path]
        found += path
    return found


def _with_ever_fewer_terms(folds: Folds, forms: tuple[Form, ...]) -> list[Step]:
    def fits_on(rows: int) -> list[LinearFit]:
        return [LinearFit(net, own, rows) for net, own in zip(folds.nets, forms, strict=True)]

    weights, classify = forms[0].fixed.size, folds.delivered.problem.goal.classify
    trial = max(MOST_WORK // weights, FEWEST_ROWS) if classify else MOST_ROWS
    fits = fits_on(trial)
    tried = [Folds([fit.solve(ridge) for fit in fits], folds.checking) for ridge in RIDGES]
    losses = [each.validate().loss for each in tried]
    least, ridge = min(losses), RIDGES[int(np.argmin(losses))]
    if trial < min(len(folds.delivered.learning), ROWS_PER_WEIGHT * weights, MOST_ROWS):
        fits = fits_on(ROWS_PER_WEIGHT * weights)
    path: list[Step] = []
    count, form = len(fits[0].kept), forms[-1]
    while count and (not path or path[-1].checkpoint.exact.loss < WORST * least):
        for fit in fits if path else ():
            fit.keep(count)
        lines = Folds([fit.solve(ridge) for fit in fits], folds.checking)
        path.append(Step(_checkpoint(lines, form.name), form, count, ridge))
        count = min(round(KEPT * count), count - 1)
    return path


def _refitted(step: Step, rows: Ints) -> TrainableNetwork:
    net = step.checkpoint.folds.delivered
    fit = LinearFit(TrainableNetwork(net.space, rows, net.random), step.form)
    fit.solve(step.ridge)
    fit.keep(step.terms)
    return fit.solve(step.ridge)


def _damped(forecast: Checkpoint, last: Checkpoint, share: float) -> Checkpoint:
    """The forecast that departs from the `last` value by only a `share` of the way."""
    lines = []
    for line, still in zip(forecast.folds.nets, last.folds.nets, strict=True):
        slopes = slopes_of(still) + share * (slopes_of(line) - slopes_of(still))
        lines.append(line_like(line, slopes, still.bias + share * (line.bias - still.bias)))
    return _checkpoint(Folds(lines, last.folds.checking), forecast.simple)


def _forms(net: TrainableNetwork) -> Iterator[Form]:
    """The simple models, from the one that assumes least."""
    problem, data = net.problem, net.problem.data
    each, nothing = np.eye(problem.inputs), np.zeros((problem.inputs, problem.outputs))
    # A zoom is no part of a line.
    usable = problem.usable[problem.usable < len(problem.coding.table.inputs)]
    if data.series and not data.classes and set(data.targets) <= set(data.columns):
        fixed, terms, newest = nothing.copy(), each.copy(), {}
        for column in set(data.columns):
            own = np.flatnonzero(np.array(data.columns) == column)
            newest[column] = own[np.argmin([data.series.taps[source].lag for source in own])]
            # An older sample counts by its distance from the newest, so no level matters.
            terms[newest[column], own] -= problem.spreads[newest[column]] / problem.spreads[own]
        for output, target in enumerate(data.targets):
            source = newest[target]
            fixed[source, output] = problem.spreads[source] / problem.goal.spread[output]
        yield Form(LAST_VALUE, fixed, each[:, :0])
        yield Form(CHANGE, fixed, terms[:, np.setdiff1d(usable, [*newest.values()])])
    yield Form(LOGISTIC if data.classes else LINE, nothing, each[:, usable])


def _last_value(folds: Folds, forms: tuple[Form, ...]) -> Checkpoint:
    lines = []
    for net, form in zip(folds.nets, forms, strict=True):
        problem, goal = net.problem, net.problem.goal
        bias = problem.centres / problem.spreads @ form.fixed - goal.centre / goal.spread
        lines.append(line_like(net, form.fixed, bias))
    return _checkpoint(Folds(lines, folds.checking), LAST_VALUE)


def _checkpoint(folds: Folds, name: str) -> Checkpoint:
    """The models, with the LUTs that they take if each synapse adds an equal rounding error."""
    line, exact = folds.delivered, folds.validate()
    added = ROUNDING * max(exact.loss, 1e-9) / max(len(line.source), 1)
    sensitivity = 1.0
    if line.problem.goal.classify:
        chances = softmax(exact.outputs, axis=1)
        sensitivity = max(float(np.mean(chances * (1 - chances))), 1e-3)
    spans = np.abs(slopes_of(line)).T * np.ptp(line.space.ranges, axis=1) / line.problem.spreads
    bits = np.log2(1 + spans[line.target, line.source] / np.sqrt(24 * added / sensitivity))
    luts = float(np.sum(straight_luts(np.maximum(bits, 1)) + TERM_SITES))
    return Checkpoint(folds, 2 * np.log(2) * added, luts, exact, (1 + ROUNDING) * exact.loss, name)
