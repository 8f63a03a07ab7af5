"""The cores that the networks of joints on a front give, at any size."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.program import Program
from wavelut.model.quantize.calibration.divergence import divergence
from wavelut.model.quantize.selection.candidates import FLOOR, Candidates
from wavelut.model.quantize.words.port_words import Words
from wavelut.model.training import Point

from .translation import Translation
from .trimming import Trimmer

MAX_TRIMS = 7
MAX_SYNTHESES = 8
# After this many, a core that fits is not improved on.
MAX_IMPROVEMENTS = 2
# A core fills its estimated sites, or those that synthesis finds, if it has this share of them.
FULL_ESTIMATE, FULL_SYNTHESIS = 0.997, 0.98
# The most rows on which the rounding of the step and the biases is weighed.
ROUNDING_ROWS = 2048
FLOAT_ERROR = 1e-15


class JointCandidate:
    """The Program of `point`, whose rounding adds about `share` of the criterion at most."""

    def __init__(self, point: Point, candidates: Candidates, words: Words, share: float) -> None:
        self.point, self._candidates = point, candidates
        x = candidates.calibration.x[:ROUNDING_ROWS]
        given = point.network, candidates.data, point.network.predict(x), candidates.goal.spread
        allowed = max(share * point.criterion, 1e-3 * FLOOR)
        translation = Translation(*given, words, binary=candidates.binary, allowed=allowed)
        self.program, self._intended = translation.program, translation.intended

    @cached_property
    def loss(self) -> float:
        """What the rounding adds on the calibration rows, if the Program is as intended."""
        goal, rows = self._candidates.goal, self._candidates.calibration
        # Encoding may take a value for a threshold that it misses by a floating-point error.
        raised = rows.x + FLOAT_ERROR * np.abs(rows.x).max(axis=0)
        both = [self.point.network.predict(x) for x in (rows.x, raised)]
        exact, *intended = map(goal.standardized, (both[0], *map(self._intended, both)))
        return max(divergence(goal, own, exact, rows.weights) for own in intended)

    @cached_property
    def estimate(self) -> int:
        return self._candidates.estimate(self.program)[0]

    @cached_property
    def outputs(self) -> Floats:
        """The program's, for the validation rows."""
        return self.program.predict(self._candidates.x, self._candidates.data.inputs)

    @cached_property
    def criterion(self) -> float:
        return self._candidates.criterion(self.point, self.outputs)


class Sizer:
    """Rounding may add `share` of a network's criterion. Lists of points rise in size."""

    def __init__(self, candidates: Candidates, words: Words, share: float) -> None:
        self.candidates = candidates
        self.make = cache(lambda point: JointCandidate(point, candidates, words, share))
        self._trimmer = cache(lambda point: Trimmer(point.network, candidates.calibration))

    def best_estimated(self, points: Sequence[Point], aim: int) -> JointCandidate | None:
        """The best core with an estimate within `aim`: one of `points`, or the next one trimmed."""
        count = bisect_right(points, aim, key=lambda point: self.make(point).estimate)
        whole = sorted(points[:count], key=lambda point: point.criterion)[:1]
        found = [self.make(point) for point in whole if self.make(point).estimate <= aim]
        better = [p for p in points[count:] if not found or p.criterion < found[0].criterion]
        found += filter(None, (self._trimmed(point, aim) for point in better[:1]))
        useful = [own for own in found if not self.candidates.is_useless(own)]
        return min(useful, key=lambda own: own.criterion, default=None)

    def within_budget(
        self,
        points: Sequence[Point],
        first: JointCandidate,
        budget: int,
        measure: Callable[[Program], int],
        progress: Callable[[str], None],
    ) -> tuple[JointCandidate, int] | None:
        """The best core in which `measure` finds at most `budget` sites, and those sites."""
        latest: JointCandidate | None = first
        winner = None
        for attempt in range(MAX_SYNTHESES):
            if not latest or (winner and latest.criterion >= winner[0].criterion):
                break
            luts = measure(latest.program)
            progress(f"estimated {latest.estimate} sites, synthesized {luts}")
            aim = latest.estimate * budget // max(luts, 1)
            if luts <= budget:
                winner = latest, luts
            elif attempt:
                # What lies around the network, such as a bus, does not shrink with it.
                aim = min(aim, latest.estimate + budget - luts) - attempt**2
            if winner and (winner[1] >= FULL_SYNTHESIS * budget or attempt >= MAX_IMPROVEMENTS):
                break
            latest = self.best_estimated(points, aim)
        return winner

    def _trimmed(self, point: Point, aim: int) -> JointCandidate | None:
        """The most votes of `point` that are within `aim`, found by interpolation."""
        trimmer, found = self._trimmer(point), None
        (few, small), (many, large) = (0, 0), (len(trimmer.votes), self.make(point).estimate)
        for attempt in range(MAX_TRIMS):
            if many - few < 2 or small >= FULL_ESTIMATE * aim:
                break
            count = few + (many - few) * (aim - small) // max(large - small, 1)
            count = min(max(count - (0 if found else attempt**2), few + 1), many - 1)
            tried = self.make(self._scored(point, trimmer, count))
            if tried.estimate <= aim:
                found, few, small = tried, count, tried.estimate
            else:
                many, large = count, tried.estimate
        return found

    def _scored(self, point: Point, trimmer: Trimmer, votes: int) -> Point:
        """`point` with so many votes. Its validation scores move by as much as that changes."""
        candidates, network = self.candidates, trimmer.keeping(votes)
        goal, rows = candidates.goal, candidates.validation
        both = network.predict(candidates.x), candidates.exact(point)
        new, old = (candidates.criterion(point, outputs) for outputs in both)
        (_, hits), (_, before) = (goal.scores(goal.standardized(own), rows) for own in both)
        criterion = point.criterion + new - old
        return replace(
            point,
            network=network,
            luts=point.luts * network.synapse_count // point.network.synapse_count,
            loss=point.loss * (1 + goal.error_increase(criterion, point.criterion)),
            accuracy=point.accuracy and point.accuracy + (hits or 0) - (before or 0),
            criterion=criterion,
            rounded_criterion=criterion,
        )
