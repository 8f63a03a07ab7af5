"""Ever larger networks of joint tables, for as long as more tables pay on the validation rows."""

from collections.abc import Iterator
from math import log

import numpy as np
from scipy.optimize import minimize_scalar

from wavelut.model.compiled import in_parallel
from wavelut.model.train.folds import Checkpoint, Folds, loss_of
from wavelut.model.train.front import standard_error
from wavelut.model.train.growth import keeps_up
from wavelut.model.train.problem import Problem

from .comparisons import Comparisons
from .export import estimated_sites
from .network import JointNetwork
from .rows import RowBlocks, varied_rows

# Two rungs double the size. A budget between rungs is met by dropping votes from the larger.
RUNG = 2**0.5
FIRST_VOTES, FIRST_TABLES = 2, 8
# A rung takes this many steps, times the root of the rows.
STEPS, MOST_STEPS = 12, 3000
# Growth ends when doubling the size gains less than this share of the loss, by a standard error.
LEAST_GAIN = 0.2
# It also ends at this loss, at one site for each row, which would only store them, or at this many.
ENOUGH, MOST_SITES = 1e-3, 16_000
# What a rung costs whatever its size, as the sites that take as long to train.
OVERHEAD_SITES = 500
# Variations of the rows are tried once the loss on the learning rows is below this share.
OVERFITTED, SAMPLED_ROWS = 0.75, 4096
# A larger network is the default only if its loss is lower by so many standard errors, or by this
# share, since on few rows nothing is significant.
SIGNIFICANCE, MOST_LOST = 1.96, 0.25
# Tables do not follow smooth curves, so a regression needs inputs with at most so many values.
FEW_VALUES = 16


def suits(problem: Problem) -> bool:
    """Whether joint tables have a chance. A series' level may drift past any threshold."""
    table = problem.coding.table
    if table.classes or table.series:
        return bool(table.classes)
    counts = np.array([len(np.unique(column)) for column in table.x[:SAMPLED_ROWS].T])
    return bool(2 * np.sum(counts > FEW_VALUES) < np.sum(counts > 1))


class Ladder:
    """Grows joint tables on the rows of `folds`. `effort` goes to more steps, and to more rungs."""

    def __init__(self, folds: Folds, effort: float, random: np.random.Generator) -> None:
        self.problem, self.effort = folds.delivered.problem, effort**0.5
        table = self.problem.coding.table
        comparisons, streams = Comparisons(table), random.spawn(len(folds.nets))
        pairs = zip(folds.nets, streams, strict=True) if len(comparisons) else ()
        nets = [JointNetwork(self.problem, comparisons, net.learning, own) for net, own in pairs]
        self.folds, self.is_varied = Folds(nets, folds.checking), False
        self.steps = round(self.effort * min(STEPS * len(table) ** 0.5, MOST_STEPS))
        self.most_sites = self.effort * min(len(table), MOST_SITES)
        self.variations: list[RowBlocks] = []
        self.rungs: list[Checkpoint] = []

    def climb(self, rivals: list[Checkpoint]) -> Iterator[Checkpoint]:
        """Each rung as it is done, until more do not pay or cannot catch up with `rivals`."""
        if not self.folds.nets:
            return
        votes = max(FIRST_VOTES, FIRST_TABLES / len(self.folds.delivered.voted))
        while len(self.rungs) < 3 or self._goes_on(rivals):
            self.rungs.append(self._next(round(votes)))
            yield self.rungs[-1]
            votes *= RUNG

    @property
    def work_left(self) -> float:
        """The most time that further rungs can take, as a multiple of the latest one's."""
        sites = max(self.rungs[-1].luts, 1)
        later = sites * RUNG ** np.arange(1, log(self.most_sites / sites, RUNG))
        return float(np.sum(later + OVERHEAD_SITES) / (sites + OVERHEAD_SITES))

    def judged(self) -> list[Checkpoint]:
        """The rungs. Those past the first that is as good as any are `spare`."""
        paying = self.rungs[:-1] if self.rungs and self._stalls() else self.rungs
        best = min(paying, key=loss_of, default=None)
        enough = next((n for n, each in enumerate(self.rungs) if best and _is_level(each, best)), 0)
        return [each._replace(spare=number > enough) for number, each in enumerate(self.rungs)]

    def _stalls(self) -> bool:
        half, _, latest = self.rungs[-3:]
        gain = loss_of(half) - loss_of(latest) + standard_error(latest, half.exact)
        return gain < LEAST_GAIN / self.effort * loss_of(half) or loss_of(half) < ENOUGH

    def _goes_on(self, rivals: list[Checkpoint]) -> bool:
        half, _, latest = self.rungs[-3:]
        if self._stalls() or RUNG * latest.luts > self.most_sites:
            return False
        # It goes on if it is near the front, or if two more doublings like the last would win.
        is_near = keeps_up(latest, rivals)
        return is_near or loss_of(latest) ** 3 < loss_of(half) ** 2 * min(map(loss_of, rivals))

    def _next(self, votes: int) -> Checkpoint:
        def learned(folds: Folds[JointNetwork]) -> Checkpoint:
            for net in folds.nets:
                net.grow(votes)
            in_parallel(lambda net: net.learn(self.steps), folds.nets)
            return self._calibrated(folds)

        tried = [learned(self.folds.fork())]
        if not self.is_varied and self._overfits(tried[0]):
            tried.append(learned(self._with_variations()))
        best = min(tried, key=loss_of)
        self.folds, self.is_varied = best.folds, self.is_varied or best is not tried[0]
        return best

    def _overfits(self, rung: Checkpoint) -> bool:
        net, goal = rung.folds.delivered, self.problem.goal
        rows = net.learning[:SAMPLED_ROWS]
        own = goal.losses(net.predict(rows), rows).mean()
        return bool(goal.classify and own < OVERFITTED * loss_of(rung))

    def _with_variations(self) -> Folds[JointNetwork]:
        folds = self.folds.fork()
        self.variations = self.variations or in_parallel(
            lambda net: varied_rows(net.problem, net.comparisons, net.learning, net.random),
            folds.nets,
        )
        for net, rows in zip(folds.nets, self.variations, strict=True):
            net.rows = rows
        return folds

    def _calibrated(self, folds: Folds[JointNetwork]) -> Checkpoint:
        """A classifier's scores get the one factor that makes them honest log-odds."""
        goal = self.problem.goal
        if goal.classify:
            outputs = folds.validate().outputs / folds.delivered.gain
            fit = minimize_scalar(
                lambda gain: goal.losses(gain * outputs, folds.validation).mean(), bounds=(0.1, 3)
            )
            for net in folds.nets:
                net.gain = round(float(fit.x), 3)
        exact, sites = folds.validate(), estimated_sites(folds.delivered.network())
        price = LEAST_GAIN * exact.loss / max(sites, 1)
        return Checkpoint(folds, price, sites, exact, exact.loss, has_joints=True)


def _is_level(rung: Checkpoint, best: Checkpoint) -> bool:
    behind = loss_of(rung) - loss_of(best)
    return behind <= min(SIGNIFICANCE * standard_error(rung, best.exact), MOST_LOST * loss_of(best))
