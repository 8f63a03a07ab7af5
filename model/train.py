"""Training: grow an accurate network, then raise the price of logic until nothing is left of it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from .arrays import Floats
from .compiled import in_parallel
from .dataset import Dataset
from .errors import WavelutError
from .growth import grow, opening_price
from .loss import row_losses
from .panel import Panel, Verdict
from .pricing import appraise, refine
from .problem import Problem
from .training import Point, Training
from .wavelets import wavelet_named
from .tune import T

MIN_ROWS = 10
SMALLEST_LUTS = 6


class Stop(NamedTuple):
    """A copy of the panel at one price, and how it does without and with rounding."""

    panel: Panel
    price: float
    luts: float
    exact: Verdict
    rounded_loss: float


def train(
    data: Dataset,
    *,
    seed: int = 0,
    wavelet: str = "adaptive",
    class_weights: Floats | None = None,
    progress: Callable[[str], None] | None = None,
) -> Training:
    """Find the front of accuracy against cost. The same data and seed give the same networks."""
    say = progress or (lambda message: None)
    _check(data)
    with threadpool_limits(1):
        problem = Problem(data, class_weights, wavelet_named(wavelet))
        if not len(problem.usable):
            raise WavelutError("every input column is constant, so there is nothing to learn from")
        panel = Panel.of(problem, np.random.default_rng(seed))
        effort = float(np.clip(np.sqrt(len(data) / 2500), 0.5, 4))
        grown = grow(panel, effort, say)
        floor = grown[0].loss
        starts = [candidate.panel for candidate in grown if candidate.panel.delivered.hidden][:2]
        starts = (starts + [grown[0].panel] * 2)[:2]
        say("raising the price of logic")
        paths = in_parallel(
            lambda start: list(_shrink(start, floor, effort)), [start.fork() for start in starts]
        )
        stops = [
            _stop(grown[0].panel, opening_price(panel.delivered, floor), floor),
            *sum(paths, []),
        ]
        best = min(stops, key=lambda stop: stop.exact.loss)
        front = tuple(_point(stop, best.exact) for stop in _undominated(stops, best))
        say(f"{len(front)} networks from about {front[0].luts} to {front[-1].luts} LUTs")
        held_out = panel.validation[:0] if panel.folds else panel.validation
        return Training(_point(best, best.exact), front, held_out, panel.folds, class_weights)


def _check(data: Dataset) -> None:
    if len(data) < MIN_ROWS:
        raise WavelutError(f"training needs at least {MIN_ROWS} rows, and there are {len(data)}")
    if not (np.isfinite(data.x).all() and np.isfinite(data.y).all()):
        raise WavelutError("the rows hold values that are not finite")
    if data.classes:
        counts = np.bincount(data.labels, minlength=len(data.classes))
        if counts.min() < 2:
            raise WavelutError(
                f"class {data.classes[counts.argmin()]!r} has {counts.min()} of the rows, "
                "and each class needs at least 2"
            )


def _shrink(panel: Panel, floor: float, effort: float) -> Iterator[Stop]:
    price = opening_price(panel.delivered, floor)
    rates = T.rate2 * np.linspace(1, 0.05, round(T.ss * effort))
    luts = np.inf
    while luts > SMALLEST_LUTS:
        price *= T.ramp
        for draft in panel.drafts:
            refine(draft, price, floor, rates, prune=True)
        yield (stop := _stop(panel, price, floor))
        if stop.luts > 0.93 * luts:
            price *= T.ramp
        luts = stop.luts


def _stop(panel: Panel, price: float, floor: float) -> Stop:
    panel = panel.fork()
    luts = appraise(panel.delivered, price, floor).luts
    rounded = np.mean([panel.judge(rounded=True).loss for _ in range(3)])
    return Stop(panel, price, luts, panel.judge(), float(rounded))


def _undominated(stops: list[Stop], best: Stop) -> list[Stop]:
    """The stops that no cheaper one beats, with rounding or without."""
    kept, exact, rounded = [], np.inf, np.inf
    for stop in sorted(stops, key=lambda stop: stop.luts):
        if stop.exact.loss < exact or stop.rounded_loss < rounded or T.all:
            kept.append(stop)
        exact, rounded = min(exact, stop.exact.loss), min(rounded, stop.rounded_loss)
    return kept


def _point(stop: Stop, best: Verdict) -> Point:
    panel, exact = stop.panel, stop.exact
    problem, rows = panel.delivered.problem, panel.validation
    goal = problem.goal
    accuracy, loss = None, exact.loss
    if goal.classify:
        accuracy = 100 * float(np.mean(exact.outputs.argmax(axis=1) == problem.data.labels[rows]))
    else:
        errors = (exact.outputs - goal.targets[rows]) * (goal.spread / goal.spread.max())
        loss = float(np.sqrt(np.mean(errors**2)) * goal.spread.max())
    optimism = 0.0
    if panel.folds:
        seen = [
            (
                goal.weights[d.learning]
                * row_losses(d.predict(d.learning), goal.targets[d.learning], goal.classify)
            ).mean()
            for d in panel.drafts[:-1]
        ]
        optimism = max(exact.loss - float(np.mean(seen)), 0.0)
    doubt = float(np.std(exact.losses - best.losses) / np.sqrt(len(rows)))
    return Point(
        panel.delivered.network(),
        round(stop.luts),
        loss,
        accuracy,
        exact.loss,
        doubt,
        optimism,
        stop.price,
        stop.rounded_loss,
    )
