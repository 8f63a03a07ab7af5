"""From all the networks that were tried to the front. Wavelets must earn their place on it."""

from collections.abc import Callable
from functools import cache

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.run.free_run import free_run, is_plant
from wavelut.model.training import Point

from .folds import Checkpoint, Validation
from .simple import LINE

# By how many standard errors wavelets must beat the best simple model. It takes more if they cost
# more logic, and on a series, whose future may lie where no curve was learned.
EARNED, CLEARLY_EARNED = 1.0, 1.645
# A lead of this share of the loss is worth more logic, even if a few rows account for it.
WIDE_LEAD = 0.5
# The best of many networks gains this share of the loss by chance alone.
LEAST_GAIN = 0.02
# Losses that differ by less than this differ by the rounding of floats.
EXACT = 1e-12
# A simple model with fewer inputs may have this many times the loss of the best.
SIMPLE_SLACK = 1.01
# In free run, a model may have this many times the loss of the line.
FREE_RUN_SLACK = 1.05
# The errors of a series are not independent, so their means over so many stretches are compared.
STRETCHES = 10


def front_of(checkpoints: list[Checkpoint]) -> tuple[Point, tuple[Point, ...], Point]:
    """The most accurate network that can be trusted, the front, and the simple model.

    That is the smallest of those that are about as good as the best without wavelets.
    """
    order = sorted(range(len(checkpoints)), key=lambda index: checkpoints[index].exact.loss)
    checkpoints = [checkpoints[index] for index in order]
    runs_free = _free_run_check(checkpoints)
    plain = [(number, each) for number, each in enumerate(checkpoints) if each.simple]
    bar = next(each for number, each in plain if runs_free(number))
    steady = next((each for number, each in plain if not each.drifts and runs_free(number)), bar)
    series = checkpoints[0].folds.delivered.problem.data.series

    def is_trusted(number: int) -> bool:
        each = checkpoints[number]
        if each.simple:
            level = each.exact.loss <= SIMPLE_SLACK * steady.exact.loss + EXACT
            return level and each.drifts <= steady.drifts and runs_free(number)
        if each.spare:
            return False
        gain = bar.exact.loss - each.exact.loss
        is_dear = each.luts > bar.luts and gain < WIDE_LEAD * bar.exact.loss
        doubt = standard_error(each, bar.exact) * (CLEARLY_EARNED if series or is_dear else EARNED)
        return gain > max(doubt, LEAST_GAIN * bar.exact.loss, EXACT) and runs_free(number)

    simpler = (n for n, each in enumerate(checkpoints) if each.simple and is_trusted(n))
    simple = min(simpler, key=lambda number: checkpoints[number].luts)
    best = next(filter(is_trusted, range(len(checkpoints))))
    kept = {*_undominated(checkpoints, lambda _: True), *_undominated(checkpoints, is_trusted)}
    # Some kinds of core can hold no joints, so the other networks keep a front of their own.
    curves = {n for n, each in enumerate(checkpoints) if not each.has_joints}
    kept |= {*_undominated(checkpoints, curves.__contains__)}
    kept |= {*_undominated(checkpoints, lambda number: number in curves and is_trusted(number))}
    points = {
        number: _point(checkpoints[number], checkpoints[best].exact, not is_trusted(number))
        for number in sorted(kept | {best, simple})
    }
    front = tuple(sorted(points.values(), key=lambda point: point.luts))
    return points[best], front, points[simple]


def _free_run_check(checkpoints: list[Checkpoint]) -> Callable[[int], bool]:
    """Whether a checkpoint keeps up with the best line when it reads its own earlier results."""
    problem = checkpoints[0].folds.delivered.problem
    table = problem.coding.table
    if not is_plant(table):
        return lambda _: True

    @cache
    def loss(number: int) -> float:
        folds = checkpoints[number].folds
        pairs = zip(folds.nets, folds.checking, strict=False)
        runs = [free_run(net.network(), table.take(rows), rough=True) for net, rows in pairs]
        return problem.goal.criterion(np.concatenate(runs), folds.validation)

    line = next(number for number, each in enumerate(checkpoints) if each.simple == LINE)
    return lambda number: loss(number) <= FREE_RUN_SLACK * loss(line)


def _undominated(checkpoints: list[Checkpoint], admits: Callable[[int], bool]) -> list[int]:
    """The admitted checkpoints that beat every smaller one, with rounding or without."""
    kept, exact, rounded = [], np.inf, np.inf
    for number, each in sorted(enumerate(checkpoints), key=lambda pair: pair[1].luts):
        if (each.exact.loss < exact or each.rounded_loss < rounded) and admits(number):
            kept.append(number)
            exact, rounded = min(exact, each.exact.loss), min(rounded, each.rounded_loss)
    return kept


def standard_error(checkpoint: Checkpoint, other: Validation) -> float:
    """That of the difference between two validation losses."""
    differences, problem = (
        checkpoint.exact.losses - other.losses,
        checkpoint.folds.delivered.problem,
    )
    if problem.data.series:
        stretches = np.array_split(differences, min(STRETCHES, len(differences)))
        differences = np.array([stretch.mean() for stretch in stretches])
    return float(np.std(differences, ddof=1) / np.sqrt(len(differences) * problem.distinct))


def _point(checkpoint: Checkpoint, best: Validation, fallback: bool) -> Point:
    folds, exact = checkpoint.folds, checkpoint.exact
    goal = folds.delivered.problem.goal
    loss, accuracy = goal.scores(exact.outputs, folds.validation)
    return Point(
        network=folds.delivered.network(),
        luts=round(checkpoint.luts),
        loss=loss * (1 + goal.error_increase(exact.loss, exact.loss - exact.excess)),
        accuracy=accuracy,
        criterion=exact.loss,
        rounded_criterion=checkpoint.rounded_loss,
        standard_error=standard_error(checkpoint, best),
        training_gap=0.0 if exact.own is None else max(exact.loss - exact.own, 0.0),
        price=checkpoint.price,
        simple=checkpoint.simple,
        fallback=fallback,
        held_out_shift=_held_out_shift(checkpoint),
    )


def _held_out_shift(checkpoint: Checkpoint) -> Floats | None:
    folds = checkpoint.folds
    table = folds.delivered.problem.coding.table
    if not folds.count or len(table.classes) != 2:
        return None
    moved = checkpoint.exact.outputs - folds.delivered.predict(folds.validation)
    shift = np.zeros(len(table))
    shift[folds.validation] = moved[:, 1] - moved[:, 0]
    return shift.round(3)
