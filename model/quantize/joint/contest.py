"""Lets the networks of joints on a front compete with the others, and delivers the winner."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program
from wavelut.model.quantize.forms.interpolated import Resources
from wavelut.model.quantize.selection.accuracy import UserLimit, judge, planned_bounds
from wavelut.model.quantize.selection.candidates import Candidates
from wavelut.model.quantize.selection.deliver import CHECK_ROWS, SMALLER, SURELY_FITS, deliver
from wavelut.model.quantize.selection.tolerance import margin_for
from wavelut.model.quantize.words.port_words import Words, rescored
from wavelut.model.training import Point, Training

from .comparisons import within_ports
from .plain import among
from .sizing import JointCandidate, Sizer

# From so many inputs on, quantizing a network of curves takes minutes. It is then tried only if
# training's estimate of its sites is within this factor of what it would have to beat.
MANY_INPUTS, WITHIN_REACH = 200, 2.0
# Finer biases take no logic where the ports' offsets hold them, so this share of the loss will do.
FREE_ROUNDING = 0.01


class Rank(NamedTuple):
    """Lower is better. Cores that are as good as the best network compete by size alone."""

    is_late: bool
    criterion: float
    sites: int


def deliver_best(words: Words, training: Training, data: Dataset, **options: Any) -> Core:
    """What `deliver` gives for these options and `words`, or a better core of joints."""
    if not any(point.network.has_joints for point in (training.best, *training.front)):
        return words.deliver(deliver, training, data, **options)
    with threadpool_limits(1):
        return _Contest(words, training, data, options).winner()


class _Contest:
    def __init__(
        self, words: Words, training: Training, data: Dataset, options: dict[str, Any]
    ) -> None:
        self.words, self.training, self.data, self.options = words, training, data, options
        self.say: Callable[[str], None] = options["progress"] or (lambda message: None)
        self.budget: int | None = options["max_luts"]
        given = words.rounded(data), self._finished("estimate"), options["ports"] == "binary"
        self.candidates = Candidates(training, *given, Resources())
        share = (1 + options["tolerance"]) ** (1 if data.classes else 2) - 1
        if options["class_output"] == "scores" and options["ports"] == "codes":
            share *= FREE_ROUNDING
        self.sizer = Sizer(self.candidates, words, share)
        every = sorted(dict.fromkeys([*training.front, training.best]), key=lambda p: p.luts)
        self.joints = [point for point in every if point.network.has_joints]
        if fixed := {k: words.inputs[c] for k, c in enumerate(data.columns) if c in words.inputs}:
            self.joints = [replace(p, network=within_ports(p.network, fixed)) for p in self.joints]
        self.others = [point for point in every if not point.network.has_joints]
        self.limit: UserLimit | None = None
        self.fits = self._finished("fits")

    def _finished(self, name: str) -> Callable[[Program], Any]:
        return lambda program: self.options[name](program.finished(self.options["class_output"]))

    def winner(self) -> Core:
        """Synthesis is slow, so a core of joints is measured only if it wins by its estimate."""
        capacity, own, luts = self.options["capacity"], self._timely(), None
        rival = self._rival(own)
        if rival and not (own and self._own_rank(own) < rival[0]):
            return rival[1]
        is_large = own and capacity and own.estimate > SURELY_FITS * capacity
        if not self.budget and own and is_large:
            sites = self._finished("measure")(own.program)
            if sites > capacity:
                self.say(
                    f"That core does not fit the part: finding the best within {capacity} sites"
                )
                options = self.options | {"max_luts": capacity}
                return _Contest(self.words, self.training, self.data, options).winner()
        if self.budget and own:
            given = self.joints, own, self.budget, self._finished("measure"), self.say
            own, luts = self.sizer.within_budget(*given) or (None, None)
            # A core that had to shrink may lose to networks that were not worth trying before.
            rival = rival or self._rival(own)
            if rival and not (own and self._own_rank(own) < rival[0]):
                return rival[1]
        if not own:
            raise WavelutError(f"no core that reads an input fits {self.budget} LUT sites")
        return self._core(own, luts)

    def _choice(self, points: Sequence[Point]) -> JointCandidate | None:
        if self.budget:
            return self.sizer.best_estimated(points, self.budget)
        best = min(points, key=lambda point: (point.fallback, point.criterion))
        return self.sizer.make(next(filter(self._is_as_good, points), best))

    def _timely(self) -> JointCandidate | None:
        """The choice among the joints that have the wanted latency, or else among them all."""
        points = self.joints
        found = first = self._choice(points)
        while found and not self.fits(found.program):
            size = found.point.network.depth, SMALLER * found.point.network.synapse_count
            points = [p for p in points if (p.network.depth, p.network.synapse_count) < size]
            found = self._choice(points) if points else None
        if found and found is not first:
            self.joints = points
            self.limit = UserLimit("the limit on latency", lambda: "allow more cycles")
        return found or first

    def _is_as_good(self, point: Point) -> bool:
        """Whether `point` is not significantly worse than the best, nor behind the simple model."""
        best, simple = self.training.best, self.training.simple
        ceiling = max(simple.criterion, best.criterion) if simple else math.inf
        is_free = not (self.budget or point.fallback)
        return is_free and point.criterion <= min(best.criterion + margin_for(point, best), ceiling)

    def _own_rank(self, own: JointCandidate) -> Rank:
        criterion = -math.inf if self._is_as_good(own.point) else own.criterion
        return Rank(not self.fits(own.program), criterion, own.estimate)

    def _rival(self, own: JointCandidate | None) -> tuple[Rank, Core] | None:
        """The core of the other networks, unless none of them can beat `own`."""
        points, beaten = self.others, own and self._own_rank(own)
        if own and beaten and not beaten.is_late:
            points = [p for p in points if self._is_as_good(p) or p.criterion < beaten.criterion]
            most = self.budget or (own.estimate if self._is_as_good(own.point) else math.inf)
            if len(self.data.inputs) >= MANY_INPUTS:
                points = [point for point in points if point.luts <= WITHIN_REACH * most]
        if not points:
            return None
        # The default core has smaller networks to fall back on, if it meets a limit after all.
        training = among(self.training, points if self.budget else self.others)
        try:
            core = self.words.deliver(deliver, training, self.data, **self.options)
        except WavelutError:
            if own:
                return None
            raise
        candidates = self.candidates
        outputs = core.program.predict(candidates.x, self.data.inputs)
        is_good = self._is_as_good(core.point) and not core.budget
        criterion = -math.inf if is_good else candidates.criterion(core.point, outputs)
        sites = candidates.estimate(core.program)[0]
        return Rank(not self.fits(core.program), criterion, sites), core

    def _core(self, own: JointCandidate, luts: int | None) -> Core:
        candidates, limit = self.candidates, self.limit
        if self.budget and not limit:
            limit = UserLimit(f"the budget of {self.budget} sites", self._least_budget)
        for note in self.words.notes:
            self.say(note)
        core = Core(
            own.program,
            own.point,
            candidates.validation[:: -(-len(candidates.x) // CHECK_ROWS)],
            *planned_bounds(candidates, own),
            own.point.price,
            candidates.error_increase(own),
            luts,
            judge(candidates, own, limit),
            self.budget,
        )
        return rescored(core, self.training, self.data) if self.words.inputs else core

    def _least_budget(self) -> str:
        needed = (self.training.simple or self.training.best).criterion
        level = [point.luts for point in (*self.joints, *self.others) if point.criterion <= needed]
        least = min(level, default=self.training.best.luts)
        return f"about {max(least, (self.budget or 0) + 1)} would do"
