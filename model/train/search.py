"""The default method: simple models, then networks that grow, and shrink under a rising price."""

from collections.abc import Callable
from itertools import chain

import numpy as np
from threadpoolctl import threadpool_limits

from wavelut.model.arrays import Floats
from wavelut.model.compiled import in_parallel
from wavelut.model.dataset import Dataset
from wavelut.model.training import Round, Training
from wavelut.model.wavelets import Wavelet, wavelet_named

from .adam.optimiser import Adam, TaughtAdam
from .adam.passes import KnotSpace
from .checks import check_trainable
from .coding import Coding
from .folds import Checkpoint, Folds
from .front import front_of
from .growth import grow, shrink
from .newton.optimiser import Newton, is_sound, worth_trying
from .partition import HOLD_OUT_FROM, find_originals, partition
from .problem import Problem
from .simple import simple_models
from .teacher import taught
from .trainable import TrainableNetwork

# Steps of descent grow with the square root of the rows, within these multiples of the usual.
LEAST_EFFORT, MOST_EFFORT = 0.5, 4.0
# Lags are correlated, which slows gradient descent down.
SERIES_EFFORT = 2


class Search:
    """Collects the `checkpoints` that may join the front, and the `rounds` that led to them."""

    def __init__(self, folds: Folds, say: Callable[[str], None]) -> None:
        self.folds, self.say = folds, say
        self.checkpoints = simple_models(folds)
        self.rounds: list[Round] = []
        best = min(self.checkpoints, key=_loss)
        say(f"{best.simple}: criterion {best.exact.loss:.4g}")

    def record(self, checkpoint: Checkpoint) -> None:
        net, criterion = checkpoint.folds.delivered, checkpoint.exact.loss
        self.rounds.append(Round(net.hidden, len(net.source), criterion))
        self.say(f"{net.hidden or 'no'} hidden neurons: criterion {criterion:.4g}")

    def by_adam(self, effort: float, more_rounds: int) -> None:
        adam, line = Adam(effort, more_rounds), min(map(_loss, self.checkpoints))
        # A classifier may start far behind the logistic fit, and still pass it.
        rival = np.inf if self.folds.delivered.problem.goal.classify else line
        grown = adam.start(self.folds)
        self.record(min(grown, key=_loss))
        grown += grow(adam, grown[0], rival, self.record)
        first, *others = sorted(grown, key=_loss)
        # Shrinking finds different networks from different starts, most of all from larger ones.
        second = next((other for other in others if other.folds.delivered.hidden), first)
        # The weights of the dense start may cancel, which Adam would not undo.
        parent = others[0] if first is grown[1] else first
        # The two starts are left out, unless one is the best: they miss every interaction.
        members = [first, *(each for each in grown[2:] if each is not first)]
        if students := taught(members, parent, min(line, _loss(first))):
            self.say("learning from a teacher")
            student = TaughtAdam(effort, more_rounds)
            tried = grow(student, parent._replace(folds=students), np.inf, self.record)
            if _loss(best := min(tried, key=_loss)) < _loss(first):
                adam, first, second = student, best, first
        self.say("raising the price of logic")
        starts = [start._replace(folds=start.folds.fork()) for start in (first, second)]
        self.checkpoints += [first, *chain(*in_parallel(lambda s: shrink(adam, s, []), starts))]

    def by_newton(self) -> None:
        self.say("growing again, by second-order steps")
        newton, rival = Newton(), min(map(_loss, self.checkpoints))
        grown = newton.start(self.folds)
        self.record(grown[0])
        grown += grow(newton, grown[0], rival, self.record)
        best = min(grown, key=newton.score)
        found = [best, *shrink(newton, best, self.checkpoints)]
        self.checkpoints += [checkpoint for checkpoint in found if is_sound(checkpoint, rival)]


def train(
    data: Dataset,
    *,
    seed: int = 0,
    wavelet: str = "adaptive",
    effort: float = 1.0,
    class_weights: Floats | None = None,
    progress: Callable[[str], None] | None = None,
) -> Training:
    """Find the front of accuracy against cost. The same data and seed give the same networks."""
    say = progress or (lambda message: None)
    check_trainable(data)
    with threadpool_limits(1):
        folds = start_folds(
            data, class_weights, wavelet_named(wavelet), np.random.default_rng(seed)
        )
        steps = np.sqrt(len(data) / HOLD_OUT_FROM)
        steps *= SERIES_EFFORT if data.series and not folds.count else 1
        search = Search(folds, say)
        steps = effort * float(np.clip(steps, LEAST_EFFORT, MOST_EFFORT))
        search.by_adam(steps, max(round(np.log2(effort)), 0))
        if worth_trying(search.checkpoints):
            search.by_newton()
        best, front, simple = front_of(search.checkpoints)
    say(f"{len(front)} networks, from about {front[0].luts} to {front[-1].luts} LUTs")
    held_out = folds.validation[:0] if folds.count else folds.validation
    return Training(best, front, held_out, folds.count, class_weights, tuple(search.rounds), simple)


def _loss(checkpoint: Checkpoint) -> float:
    return checkpoint.exact.loss


def start_folds(
    data: Dataset, class_weights: Floats | None, wavelet: Wavelet, random: np.random.Generator
) -> Folds:
    """Networks without synapses. Each places the labels by its own learning rows."""
    originals = find_originals(data)
    learning, checking = partition(data, originals, random)
    distinct = float(np.mean(originals == np.arange(len(data))))
    spaces: list[KnotSpace] = []
    for rows in learning:
        coding = Coding(data, rows)
        if spaces and not (coding.labels or spaces[-1].problem.coding.labels):
            spaces.append(spaces[-1])
        else:
            spaces.append(KnotSpace(Problem(coding, class_weights, wavelet, distinct)))
    nets = map(TrainableNetwork, spaces, learning, random.spawn(len(learning)))
    return Folds(list(nets), checking)
