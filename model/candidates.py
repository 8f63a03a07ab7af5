"""Networks of the front, quantized in various ways and judged on validation rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Floats
from .dataset import Dataset
from .formats import Formats
from .lesson import Lesson
from .problem import Goal
from .program import Program
from .quantizer import Quantizer
from .training import Point, Training

# A Program's LUTs and flip-flops, without synthesis.
Estimate = Callable[[Program], tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Candidate:
    point: Point
    formats: Formats
    program: Program
    estimate: int
    flip_flops: int
    criterion: float


class Candidates:
    """Makes candidates. `judged` are the validation rows."""

    def __init__(
        self,
        training: Training,
        data: Dataset,
        estimate: Estimate,
        *,
        binary: bool,
        lut_inputs: int,
    ) -> None:
        self.training, self.data, self.estimate = training, data, estimate
        self.binary, self.lut_inputs = binary, lut_inputs
        self.goal = Goal.of(data, training.class_weights)
        every = np.arange(len(data))
        self.judged = every if training.folds else training.validation
        self.x = data.x[self.judged]
        learning = np.delete(every, training.validation)
        self.lesson = Lesson(data, self.goal, learning if len(learning) else every)
        self._quantizers: dict[Point, Quantizer] = {}
        self._exact: dict[Point, Floats] = {}

    def quantizer(self, point: Point) -> Quantizer:
        if point not in self._quantizers:
            self._quantizers[point] = Quantizer(
                point, self.lesson, binary=self.binary, lut_inputs=self.lut_inputs
            )
        return self._quantizers[point]

    def exact(self, point: Point) -> Floats:
        """The float network's outputs for the validation rows."""
        if point not in self._exact:
            self._exact[point] = point.network.predict(self.x)
        return self._exact[point]

    def make(self, point: Point, formats: Formats) -> Candidate:
        program = self.quantizer(point).program(formats)
        criterion = self._criterion(point, program.predict(self.x, self.data.inputs))
        return Candidate(point, formats, program, *self.estimate(program), criterion)

    def rise(self, candidate: Candidate) -> float:
        """The relative rise of the RMSE or the log-loss from float to fixed point."""
        exact = self._criterion(candidate.point, self.exact(candidate.point))
        ratio = (candidate.criterion + 1e-18) / (exact + 1e-18)
        return (ratio if self.goal.classify else math.sqrt(ratio)) - 1

    def _criterion(self, point: Point, outputs: Floats) -> float:
        """The objective on validation rows, or its estimate where every row was learned from."""
        goal, rows = self.goal, self.judged
        standardized = (outputs - goal.centre) / goal.spread
        return float(goal.losses(standardized, rows).mean()) + point.optimism
