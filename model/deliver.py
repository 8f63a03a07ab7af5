"""Pick a network from the front and quantize it: within a budget of LUTs, or within a tolerance."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from .agreement import deviation
from .arrays import Floats
from .compiled import in_parallel
from .core import Core
from .dataset import Dataset
from .errors import WavelutError
from .formats import Formats
from .loss import row_losses
from .problem import Goal
from .program import Program
from .quantizer import Lesson, Quantizer
from .training import Point, Training
from .tune import T

CHECK_ROWS = 2000
MAX_SYNTHESES = 12


@dataclass(frozen=True, eq=False)
class Candidate:
    point: Point
    quantizer: Quantizer
    program: Program
    estimate: int
    criterion: float


def deliver(
    training: Training,
    data: Dataset,
    *,
    max_luts: int | None = None,
    tolerance: float = 0.01,
    ports: Literal["binary", "codes"] = "binary",
    class_output: Literal["index", "scores"] = "index",
    lut_inputs: int = 6,
    estimate: Callable[[Program], int],
    measure: Callable[[Program], int],
    progress: Callable[[str], None] | None = None,
) -> Core:
    """The most accurate core within `max_luts`, or else the smallest that is as good as any.

    `data` are the rows that `training` came from. `estimate` and `measure` give the LUTs of a
    finished Program, quickly and by synthesis.
    """

    def finished(program: Program) -> Program:
        return program.with_class_index() if data.classes and class_output == "index" else program

    with threadpool_limits(1):
        search = _Search(
            training,
            data,
            ports == "binary",
            lut_inputs,
            lambda program: estimate(finished(program)),
            progress or (lambda message: None),
        )
        if max_luts is None:
            return search.core(search.within_tolerance(tolerance), None)
        return search.core(*search.within_budget(max_luts, lambda p: measure(finished(p))))


class _Search:
    def __init__(
        self,
        training: Training,
        data: Dataset,
        binary: bool,
        lut_inputs: int,
        estimate: Callable[[Program], int],
        say: Callable[[str], None],
    ) -> None:
        self.training, self.data, self.estimate, self.say = training, data, estimate, say
        self.binary, self.lut_inputs = binary, lut_inputs
        self.goal = Goal.of(data, training.class_weights)
        every = np.arange(len(data))
        self.judged = every if training.folds else training.validation
        self.x = data.x[self.judged]
        self.lesson = Lesson(data, self.goal, np.delete(every, training.validation))

    def _quantizer(self, point: Point) -> Quantizer:
        return Quantizer(point.network, self.lesson, binary=self.binary, lut_inputs=self.lut_inputs)

    def _criterion(self, point: Point, outputs: Floats) -> float:
        """The objective on validation rows, or its estimate where every row was learned from."""
        goal, rows = self.goal, self.judged
        losses = row_losses(
            (outputs - goal.centre) / goal.spread, goal.targets[rows], goal.classify
        )
        return float(np.mean(goal.weights[rows] * losses)) + point.optimism

    def _candidate(self, point: Point, quantizer: Quantizer, formats: Formats) -> Candidate:
        program = quantizer.program(formats, T.mix)
        criterion = self._criterion(point, program.predict(self.x, self.data.inputs))
        return Candidate(point, quantizer, program, self.estimate(program), criterion)

    def _rise(self, candidate: Candidate, exact: Floats) -> float:
        ratio = candidate.criterion / max(self._criterion(candidate.point, exact), 1e-300)
        return (ratio if self.goal.classify else math.sqrt(ratio)) - 1

    def within_tolerance(self, tolerance: float) -> Candidate:
        best = self.training.best
        point = next(
            p for p in (*self.training.front, best) if p.criterion <= best.criterion + p.doubt
        )
        quantizer, exact = self._quantizer(point), point.network.predict(self.x)
        allowed = point.criterion * ((1 + tolerance) ** (1 if self.goal.classify else 2) - 1)
        # The expected loss must fit too, or luck on the validation rows would set the widths.
        price = quantizer.highest_price(lambda formats: formats.loss <= allowed, point.price)
        tried = []
        while len(tried) < 8:
            tried.append(self._candidate(point, quantizer, quantizer.formats(price)))
            rise = self._rise(tried[-1], exact)
            self.say(f"about {tried[-1].estimate} LUTs: rounding changes the error by {rise:+.2%}")
            if rise <= tolerance:
                return tried[-1]
            price /= 1.5 ** len(tried)
        least = min(candidate.criterion for candidate in tried)
        return next(candidate for candidate in tried if candidate.criterion <= least + allowed)

    def within_budget(
        self, max_luts: int, measure: Callable[[Program], int]
    ) -> tuple[Candidate, int]:
        front = self.training.front
        points = [point for point in front if point.network.synapse_count] or list(front)
        middle = min(points, key=lambda point: abs(point.luts - max_luts))
        probe = self._fit(middle, self._quantizer(middle), max_luts)
        # Ports, the argmax and the clock add logic that training knows nothing of.
        overhead = self.estimate(
            probe.quantizer.program(probe.quantizer.formats(middle.price), None)
        )
        share = max_luts * (middle.luts + 1) / (overhead + 1)
        points.sort(key=lambda point: _promise(point, share))
        found = in_parallel(
            lambda point: (
                probe if point is middle else self._fit(point, self._quantizer(point), max_luts)
            ),
            points[: T.cands],
        )
        aim, winner, smallest = max_luts, None, math.inf
        for attempt in range(MAX_SYNTHESES):
            found.sort(key=lambda c: (max(c.estimate - aim, 0), c.criterion))
            if winner and found[0].criterion >= winner[0].criterion:
                break
            luts = measure(found[0].program)
            self.say(f"estimated {found[0].estimate} LUTs, synthesized {luts}")
            smallest = min(smallest, luts)
            if luts <= max_luts:
                winner = found[0], luts
                if attempt or found[0].estimate + max_luts - luts <= 1.02 * aim:
                    break
            elif winner or found[0].estimate > aim:
                break
            aim = found[0].estimate + max_luts - luts - attempt**2
            found = in_parallel(lambda c, aim=aim: self._fit(c.point, c.quantizer, aim), found[:2])
        if not winner:
            raise WavelutError(
                f"no core that reads an input fits {max_luts} LUTs: the smallest found has {smallest}"
            )
        return winner

    def _fit(self, point: Point, quantizer: Quantizer, aim: int) -> Candidate:
        """The point with as many bits as an estimate of `aim` LUTs allows, or as few as it can have."""
        planned, tried = float(aim), {}
        for attempt in range(T.fits):
            formats = quantizer.widest(planned, point.price)
            if formats.luts not in tried:
                tried[formats.luts] = self._candidate(point, quantizer, formats)
            spare = aim - tried[formats.luts].estimate
            if 0 <= spare <= 0.01 * aim or (spare > 0 and attempt > 1):
                break
            scale = (formats.luts + 1) / (aim - spare + 1)
            planned = formats.luts + spare * scale - (attempt if spare < 0 else 0)
        return min(tried.values(), key=lambda c: (max(c.estimate - aim, 0), c.criterion))

    def core(self, candidate: Candidate, luts: int | None) -> Core:
        program, exact = candidate.program, candidate.point.network.predict(self.x)
        checked = slice(None, None, -(-len(self.x) // CHECK_ROWS))

        def bounds(program: Program) -> Floats:
            decoded = program.predict(self.x[checked], self.data.inputs)
            ports = [output.port for output in program.outputs]
            # The margin is for float arithmetic, which differs in the last digits between machines.
            margin = 1e-9 * np.abs(exact).max(axis=0)[: len(ports)]
            return deviation(ports, decoded, exact[checked]).max(axis=0) + margin

        index_bound = float(bounds(program.with_class_index())[0]) if self.data.classes else 0.0
        rise = self._rise(candidate, exact)
        return Core(
            program, candidate.point, self.judged[checked], bounds(program), index_bound, rise, luts
        )


def _promise(point: Point, luts: float) -> float:
    """A guess at the point's criterion in `luts` LUTs: a bit more per table halves the noise."""
    extra_bits = (luts - point.luts) / max(point.network.synapse_count, 1)
    noise = max(
        point.rounded_criterion - point.criterion, point.price * point.network.synapse_count
    )
    return point.criterion + noise * 2 ** float(np.clip(-2 * extra_bits, -30, 30))
