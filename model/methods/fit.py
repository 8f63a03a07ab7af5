"""Train by one of the published methods."""

from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name

from threadpoolctl import threadpool_limits

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.train.checks import check_trainable
from wavelut.model.training import Training

from .options import DEFAULT_METHOD, MethodOptions
from .outcome import conclude
from .task import Task


def fit(
    data: Dataset,
    options: MethodOptions,
    *,
    seed: int = 0,
    class_weights: Floats | None = None,
    progress: Callable[[str], None] | None = None,
) -> Training:
    """Train by the method that `options` belong to. The same data and seed give one result."""
    check_trainable(data)
    if data.weights is not None:
        raise WavelutError(f"only the method {DEFAULT_METHOD} takes a weight for each row")
    # Imported first: the thread limit covers only the libraries that are already loaded.
    trainer = resolve_name(options.trainer)
    with threadpool_limits(1):
        task = Task(data, options, seed, class_weights, progress or (lambda message: None))
        found = trainer(task, options)
        if not isinstance(found, Training):
            found = conclude(found, task.data, task.checking, class_weights)
        best = replace(found.best, network=task.labels.restore(found.best.network))
    return replace(found, best=best, front=(best,), growth=tuple(task.rounds))
