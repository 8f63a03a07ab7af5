"""The default method: grow an accurate network, then shrink it under a rising price."""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.training import Round, Training
from wavelut.model.wavelets import wavelet_named

from .checks import check_trainable
from .folds import HOLD_OUT_FROM, Folds
from .front import front_of, shrink
from .growth import grow
from .newton.search import search, worth_trying
from .problem import Problem
from .trainable import TrainableNetwork

# Steps of descent grow with the square root of the rows, within these multiples of the usual.
LEAST_EFFORT, MOST_EFFORT = 0.5, 4.0
# Lags are correlated, which slows gradient descent down.
SERIES_EFFORT = 2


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
    check_trainable(data)
    rounds: list[Round] = []

    def record(net: TrainableNetwork, criterion: float) -> None:
        rounds.append(Round(net.hidden, len(net.source), criterion))
        say(f"{net.hidden or 'no'} hidden neurons: criterion {criterion:.4g}")

    with threadpool_limits(1):
        problem = Problem(data, class_weights, wavelet_named(wavelet))
        folds = Folds.of(problem, np.random.default_rng(seed))
        effort = np.sqrt(len(data) / HOLD_OUT_FROM) * (SERIES_EFFORT if data.series else 1)
        effort = float(np.clip(effort, LEAST_EFFORT, MOST_EFFORT))
        grown = grow(folds, effort, record)
        say("raising the price of logic")
        checkpoints = shrink(grown, effort)
        if worth_trying(checkpoints):
            say("growing again, by second-order steps")
            checkpoints += search(checkpoints, record)
        best, front = front_of(checkpoints)
    say(f"{len(front)} networks, from about {front[0].luts} to {front[-1].luts} LUTs")
    held_out = folds.validation[:0] if folds.count else folds.validation
    return Training(best, front, held_out, folds.count, class_weights, tuple(rounds))
