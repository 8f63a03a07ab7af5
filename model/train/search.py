"""The default method: simple models, then networks that grow, and shrink under a rising price."""

from collections.abc import Callable
from itertools import chain, count

import numpy as np
from threadpoolctl import threadpool_limits

from wavelut.model.arrays import Floats
from wavelut.model.compiled import in_parallel
from wavelut.model.dataset import Dataset
from wavelut.model.training import Round, Training
from wavelut.model.wavelets import Wavelet, wavelet_named

from .adam.optimiser import Adam, TaughtAdam
from .adam.passes import KnotSpace
from .adam.screening import FEW_INPUTS
from .checks import check_trainable
from .coding import Coding
from .folds import Checkpoint, Folds, loss_of
from .front import front_of
from .growth import BEHIND, SMALLEST_LUTS, grow, shrink
from .newton.optimiser import Newton, is_sound, worth_trying
from .partition import HOLD_OUT_FROM, find_originals, partition
from .problem import Problem
from .progress import Progress, TrainingInterrupted
from .simple import simple_models
from .teacher import taught
from .trainable import TrainableNetwork
from .wide.ladder import Ladder, suits

# Steps of descent grow with the square root of the rows, within these multiples of the usual.
LEAST_EFFORT, MOST_EFFORT = 0.5, 4.0
# Lags are correlated, which slows gradient descent down.
SERIES_EFFORT = 2
# With so many inputs times classes, joint tables are tried before curves, which may then give up.
WIDE = 256
# For the time that is left: shrinking takes about as long as so many rounds of growth, and it
# halves a network in about so many steps.
SHRINKING_ROUNDS, REPORTED_STEPS = 3, 3


class Search:
    """Collects the `checkpoints` that may join the front, and the `rounds` that led to them.

    Those of a step that is under way are `unfinished`, and count only if training is interrupted.
    """

    def __init__(self, folds: Folds, say: Progress) -> None:
        self.folds, self.say = folds, say
        self.checkpoints = simple_models(folds)
        self.joints: list[Checkpoint] = []
        self.unfinished: list[Checkpoint] = []
        self.rounds: list[Round] = []
        self.is_stopped = False
        best = min(self.checkpoints, key=loss_of)
        say(f"{best.simple}: criterion {best.exact.loss:.4g}")

    def record(self, checkpoint: Checkpoint, rounds_left: float = 0) -> None:
        net, criterion = checkpoint.folds.delivered, checkpoint.exact.loss
        self.rounds.append(Round(net.hidden, len(net.source), criterion))
        self.say(f"{net.hidden or 'no'} hidden neurons: criterion {criterion:.4g}", rounds_left)

    def by_joints(self, effort: float, random: np.random.Generator) -> None:
        ladder = Ladder(self.folds, effort, random)
        for rung in ladder.climb(self.checkpoints):
            self.unfinished.append(rung)
            if self.say.is_long:
                self.say(_size_and_loss("joint tables", rung), ladder.work_left)
        self.joints = ladder.judged()
        self.checkpoints += self.joints
        if best := min((each for each in self.joints if not each.spare), key=loss_of, default=None):
            self.say(_size_and_loss("best joint tables", best))

    def by_adam(self, effort: float, more_rounds: int) -> None:
        adam, line = Adam(effort, more_rounds), min(map(loss_of, self.checkpoints))
        problem = self.folds.delivered.problem
        # A classifier may start far behind the logistic fit and still pass it, if it reads as much.
        rivals = self.checkpoints if len(problem.usable) > FEW_INPUTS else self.joints
        ahead = min(map(loss_of, rivals), default=np.inf) if problem.goal.classify else np.inf
        rival = ahead if problem.goal.classify else line
        rounds_left = count(len(adam.candidates) + SHRINKING_ROUNDS, -1)

        def record(checkpoint: Checkpoint) -> None:
            self.unfinished.append(checkpoint)
            self.record(checkpoint, max(next(rounds_left), SHRINKING_ROUNDS))

        grown = adam.start(self.folds)
        record(min(grown, key=loss_of))
        grown += grow(adam, grown[0], rival, record)
        first, *others = sorted(grown, key=loss_of)
        if loss_of(first) > BEHIND * ahead:
            self.checkpoints += [first, *self._shrunk(adam, first, rivals, tells=True)]
            return
        # Shrinking finds different networks from different starts, most of all from larger ones.
        second = next((other for other in others if other.folds.delivered.hidden), first)
        # The weights of the dense start may cancel, which Adam would not undo.
        parent = others[0] if first is grown[1] else first
        # The two starts are left out, unless one is the best: they miss every interaction.
        members = [first, *(each for each in grown[2:] if each is not first)]
        if students := taught(members, parent, min(line, loss_of(first))):
            self.say("learning from a teacher")
            student = TaughtAdam(effort, more_rounds)
            tried = grow(student, parent._replace(folds=students), np.inf, record)
            if loss_of(best := min(tried, key=loss_of)) < loss_of(first):
                adam, first, second = student, best, first
        self.say("raising the price of logic")
        starts = [start._replace(folds=start.folds.fork()) for start in (first, second)]
        paths = in_parallel(lambda start: self._shrunk(adam, start, [], start is starts[0]), starts)
        self.checkpoints += [first, *chain(*paths)]

    def _shrunk(
        self, adam: Adam, start: Checkpoint, rivals: list[Checkpoint], tells: bool
    ) -> list[Checkpoint]:
        path = []
        for smaller in shrink(adam, start, rivals):
            if self.is_stopped:
                break
            path.append(smaller)
            self.unfinished.append(smaller)
            if tells and self.say.is_long and len(path) % REPORTED_STEPS == 0:
                halvings = np.log2(max(smaller.luts / SMALLEST_LUTS, 1))
                self.say(_size_and_loss("shrinking", smaller), halvings)
        return path

    def by_newton(self) -> None:
        self.say("growing again, by second-order steps")
        newton, rival = Newton(), min(map(loss_of, self.checkpoints))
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
    no_joints: bool = False,
    class_weights: Floats | None = None,
    progress: Callable[[str], None] | None = None,
) -> Training:
    """Find the front of accuracy against cost. The same data and seed give the same networks.

    Ctrl-C raises `TrainingInterrupted`, which holds the front so far.
    """
    say, random = Progress(progress), np.random.default_rng(seed)
    check_trainable(data)
    with threadpool_limits(1):
        folds = start_folds(data, class_weights, wavelet_named(wavelet), random)
        problem, search = folds.delivered.problem, Search(folds, say)
        steps = np.sqrt(len(data) / HOLD_OUT_FROM)
        steps *= SERIES_EFFORT if data.series and not folds.count else 1
        steps = effort * float(np.clip(steps, LEAST_EFFORT, MOST_EFFORT))
        is_wide = bool(data.classes) and len(problem.usable) * problem.outputs >= WIDE
        try:
            if is_wide and not no_joints:
                search.by_joints(effort, random)
            search.by_adam(steps, max(round(np.log2(effort)), 0))
            if worth_trying(search.checkpoints):
                search.by_newton()
            if not (is_wide or no_joints) and suits(problem):
                search.by_joints(effort, random)
        except KeyboardInterrupt:
            search.is_stopped = True
            known = {id(each.folds) for each in search.checkpoints}
            search.checkpoints += [c for c in search.unfinished if id(c.folds) not in known]
            raise TrainingInterrupted(_training(search, class_weights)) from None
        return _training(search, class_weights)


def _training(search: Search, class_weights: Floats | None) -> Training:
    folds, (best, front, simple) = search.folds, front_of(search.checkpoints)
    search.say(f"{len(front)} networks, from about {front[0].luts} to {front[-1].luts} LUTs")
    held_out = folds.validation[:0] if folds.count else folds.validation
    return Training(best, front, held_out, folds.count, class_weights, tuple(search.rounds), simple)


def _size_and_loss(step: str, checkpoint: Checkpoint) -> str:
    return f"{step}, about {checkpoint.luts:,.0f} LUTs: criterion {checkpoint.exact.loss:.4g}"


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
