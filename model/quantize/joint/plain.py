"""The networks without joints, for the kinds of core that can hold no others."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from wavelut.model.errors import WavelutError
from wavelut.model.training import Point, Training


def among(training: Training, points: Sequence[Point]) -> Training:
    """`training`, as if it had found only these `points`."""
    best = min(points, key=lambda point: (point.fallback, point.criterion))
    best = training.best if training.best in points else best
    front = tuple(point for point in training.front if point in points)
    return replace(training, best=best, front=front or (best,))


def without_joints(training: Training, option: str, say: Callable[[str], None] | None) -> Training:
    """The part of `training` that `option` can use."""
    every = (*training.front, training.best)
    points = [point for point in every if not point.network.has_joints]
    if len(points) == len(every):
        return training
    reason = f"{option} cannot be used with tables of several signals"
    if not (points := points or list(filter(None, [training.simple]))):
        raise WavelutError(f"{reason}, and every network of this model has them")
    if say and training.best.network.has_joints:
        say(
            f"{reason}: taking the best network without them, which is less accurate. "
            "Training with --no-joints may find a better one"
        )
    return among(training, points)
