"""The front of accuracy against cost: grown networks shrink while the price of a LUT rises."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from wavelut.model.compiled import in_parallel
from wavelut.model.training import Point

from .adam.pricing import RATE, estimate_costs, refine
from .folds import Folds, Validation
from .growth import Grown

PRICE_FACTOR = 1.4
STEPS_PER_PRICE = 400
SMALLEST_LUTS = 6
NOISE_DRAWS = 3


class Checkpoint(NamedTuple):
    """A copy of the networks at one price, with their validation without and with rounding."""

    folds: Folds
    price: float
    luts: float
    exact: Validation
    rounded_loss: float

    @classmethod
    def at(cls, folds: Folds, price: float, luts: float) -> "Checkpoint":
        rounded = np.mean([folds.validate(rounded=True).loss for _ in range(NOISE_DRAWS)])
        return cls(folds, price, luts, folds.validate(), float(rounded))


def shrink(grown: list[Grown], effort: float) -> list[Checkpoint]:
    """Ever smaller networks from the `grown` ones, which come best first."""
    first = grown[0]
    # Shrinking finds different networks from different starts, most of all from larger ones.
    second = next((other for other in grown[1:] if other.folds.delivered.hidden), first)
    starts = [start._replace(folds=start.folds.fork()) for start in (first, second)]
    paths = in_parallel(lambda start: _shrink(start, effort), starts)
    return [_checkpoint(first.folds, first.price, first.loss), *chain(*paths)]


def front_of(checkpoints: list[Checkpoint]) -> tuple[Point, tuple[Point, ...]]:
    """The most accurate network, and the front."""
    best = min(checkpoints, key=lambda checkpoint: checkpoint.exact.loss)
    front = tuple(_point(checkpoint, best.exact) for checkpoint in _undominated(checkpoints))
    return _point(best, best.exact), front


def _shrink(start: Grown, effort: float) -> list[Checkpoint]:
    floor, folds, price = start
    luts, checkpoints = np.inf, []
    rates = RATE * np.linspace(1, 0.05, round(STEPS_PER_PRICE * effort))
    while luts > SMALLEST_LUTS:
        price *= PRICE_FACTOR
        for net in folds.nets:
            refine(net, price, floor, rates, prune=True)
        checkpoints.append(_checkpoint(folds, price, floor))
        if checkpoints[-1].luts > 0.93 * luts:
            price *= PRICE_FACTOR
        luts = checkpoints[-1].luts
    return checkpoints


def _checkpoint(folds: Folds, price: float, floor: float) -> Checkpoint:
    folds = folds.fork()
    return Checkpoint.at(folds, price, estimate_costs(folds.delivered, price, floor).luts)


def _undominated(checkpoints: list[Checkpoint]) -> list[Checkpoint]:
    """The checkpoints that beat every smaller one, with rounding or without."""
    kept, exact, rounded = [], np.inf, np.inf
    for checkpoint in sorted(checkpoints, key=lambda checkpoint: checkpoint.luts):
        if checkpoint.exact.loss < exact or checkpoint.rounded_loss < rounded:
            kept.append(checkpoint)
        exact, rounded = min(exact, checkpoint.exact.loss), min(rounded, checkpoint.rounded_loss)
    return kept


def _point(checkpoint: Checkpoint, best: Validation) -> Point:
    folds, exact = checkpoint.folds, checkpoint.exact
    problem, rows = folds.delivered.problem, folds.validation
    loss, accuracy = problem.goal.scores(exact.outputs, rows)
    return Point(
        network=folds.delivered.network(),
        luts=round(checkpoint.luts),
        loss=loss,
        accuracy=accuracy,
        criterion=exact.loss,
        rounded_criterion=checkpoint.rounded_loss,
        standard_error=float(np.std(exact.losses - best.losses) / np.sqrt(len(rows))),
        training_gap=max(exact.loss - folds.learning_loss(), 0.0) if folds.count else 0.0,
        price=checkpoint.price,
    )
