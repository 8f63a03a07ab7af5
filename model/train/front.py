"""The front of accuracy against cost: grown networks shrink while the price of a LUT rises."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from wavelut.model.compiled import in_parallel
from wavelut.model.training import Point

from .adam.pricing import RATE, appraise, refine
from .folds import Folds, Validation
from .growth import Grown

PRICE_RISE = 1.4
STEPS_PER_PRICE = 400
SMALLEST_LUTS = 6
NOISE_DRAWS = 3


class Checkpoint(NamedTuple):
    """A copy of the panel at one price, and how it does without and with rounding."""

    panel: Folds
    price: float
    luts: float
    exact: Validation
    rounded_loss: float

    @classmethod
    def at(cls, panel: Folds, price: float, luts: float) -> "Checkpoint":
        rounded = np.mean([panel.judge(rounded=True).loss for _ in range(NOISE_DRAWS)])
        return cls(panel, price, luts, panel.judge(), float(rounded))


def shrink(grown: list[Grown], effort: float) -> list[Checkpoint]:
    """Ever smaller networks from the `grown` ones, which come best first."""
    first = grown[0]
    # Shrinking finds different networks from different starts, most of all from larger ones.
    second = next((other for other in grown[1:] if other.panel.delivered.hidden), first)
    starts = [start._replace(panel=start.panel.fork()) for start in (first, second)]
    paths = in_parallel(lambda start: _shrink(start, effort), starts)
    return [_stop(first.panel, first.price, first.loss), *chain(*paths)]


def front_of(stops: list[Checkpoint]) -> tuple[Point, tuple[Point, ...]]:
    """The most accurate network, and the front."""
    best = min(stops, key=lambda stop: stop.exact.loss)
    return _point(best, best.exact), tuple(_point(stop, best.exact) for stop in _undominated(stops))


def _shrink(start: Grown, effort: float) -> list[Checkpoint]:
    floor, panel, price = start
    luts, stops = np.inf, []
    rates = RATE * np.linspace(1, 0.05, round(STEPS_PER_PRICE * effort))
    while luts > SMALLEST_LUTS:
        price *= PRICE_RISE
        for draft in panel.drafts:
            refine(draft, price, floor, rates, prune=True)
        stops.append(_stop(panel, price, floor))
        if stops[-1].luts > 0.93 * luts:
            price *= PRICE_RISE
        luts = stops[-1].luts
    return stops


def _stop(panel: Folds, price: float, floor: float) -> Checkpoint:
    panel = panel.fork()
    return Checkpoint.at(panel, price, appraise(panel.delivered, price, floor).luts)


def _undominated(stops: list[Checkpoint]) -> list[Checkpoint]:
    """The stops that no cheaper one beats, with rounding or without."""
    kept, exact, rounded = [], np.inf, np.inf
    for stop in sorted(stops, key=lambda stop: stop.luts):
        if stop.exact.loss < exact or stop.rounded_loss < rounded:
            kept.append(stop)
        exact, rounded = min(exact, stop.exact.loss), min(rounded, stop.rounded_loss)
    return kept


def _point(stop: Checkpoint, best: Validation) -> Point:
    panel, exact = stop.panel, stop.exact
    problem, rows = panel.delivered.problem, panel.validation
    loss, accuracy = problem.goal.scores(exact.outputs, rows)
    return Point(
        network=panel.delivered.network(),
        luts=round(stop.luts),
        loss=loss,
        accuracy=accuracy,
        criterion=exact.loss,
        rounded_criterion=stop.rounded_loss,
        standard_error=float(np.std(exact.losses - best.losses) / np.sqrt(len(rows))),
        training_gap=max(exact.loss - panel.learning_loss(), 0.0) if panel.folds else 0.0,
        price=stop.price,
    )
