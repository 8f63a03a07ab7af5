"""Train by one of the published methods."""

from collections.abc import Callable
from dataclasses import replace

from threadpoolctl import threadpool_limits

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.train.checks import check_trainable
from wavelut.model.training import Training

from .kondo import fit_kondo
from .online import fit_online
from .options import KondoOptions, MethodOptions, NeuronOptions, PairwiseOptions
from .outcome import conclude
from .pairwise import fit_pairwise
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
    with threadpool_limits(1):
        task = Task(data, options, seed, class_weights, progress or (lambda message: None))
        if isinstance(options, KondoOptions):
            network = fit_kondo(task, options)
        elif isinstance(options, PairwiseOptions):
            network = fit_pairwise(task, options)
        elif isinstance(options, NeuronOptions):
            return fit_online(task, options)
        else:
            raise TypeError(f"{type(options).__name__} names no method")
        training = conclude(network, data, task.checking, class_weights)
    return replace(training, growth=tuple(task.rounds))
