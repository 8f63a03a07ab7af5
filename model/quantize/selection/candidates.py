"""Networks of the front, quantized in various ways and scored on validation rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program
from wavelut.model.quantize.calibration.rows import CalibrationRows
from wavelut.model.quantize.calibration.sensitivities import Sensitivities
from wavelut.model.quantize.forms.interpolated import Resources
from wavelut.model.quantize.forms.plain import Formats
from wavelut.model.quantize.quantizer import InterpolatingQuantizer, Quantizer, TableQuantizer
from wavelut.model.train.problem import Goal
from wavelut.model.training import Point, Training

# Beyond this, squares of errors leave the range of a float.
MOST_DECADES = 152
# A Program's LUTs and flip-flops, without synthesis.
Estimate = Callable[[Program], tuple[int, int]]


class QuantizerChoice(NamedTuple):
    quantizer: Quantizer
    formats: Formats


@dataclass(frozen=True, eq=False)
class Candidate:
    quantizer: Quantizer
    formats: Formats
    program: Program
    estimate: int
    flip_flops: int
    criterion: float

    @property
    def point(self) -> Point:
        return self.quantizer.point


class Candidates:
    """Makes candidates, and scores them on the rows `validation`: all rows if cross-validated."""

    def __init__(
        self, training: Training, data: Dataset, estimate: Estimate, binary: bool, blocks: Resources
    ) -> None:
        self.training, self.data, self.estimate = training, data, estimate
        self.binary, self.resources = binary, blocks
        self.goal = Goal.of(data, training.class_weights)
        if np.abs(np.log10(self.goal.spread)).max() > MOST_DECADES:
            raise WavelutError(
                f"a target's spread must lie between 1e-{MOST_DECADES} and 1e{MOST_DECADES} "
                "for quantizing: give it in another unit"
            )
        every = np.arange(len(data))
        self.validation = every if training.folds else training.validation
        self.x = x = data.x[self.validation]
        learning = np.delete(every, training.validation)
        self.calibration = CalibrationRows(data, self.goal, learning if len(learning) else every)
        self._quantizers: dict[Point, tuple[TableQuantizer, InterpolatingQuantizer]] = {}
        # The float network's outputs for the validation rows.
        self.exact = cache(lambda point: point.network.predict(x))

    def quantizers(self, point: Point) -> tuple[TableQuantizer, InterpolatingQuantizer]:
        if point not in self._quantizers:
            stats = Sensitivities(point.network, self.calibration)
            given = point, stats, self.binary, self.resources
            self._quantizers[point] = TableQuantizer(*given), InterpolatingQuantizer(*given)
        return self._quantizers[point]

    def make(self, quantizer: Quantizer, formats: Formats) -> Candidate:
        program = quantizer.program(formats)
        criterion = self._criterion(quantizer.point, program.predict(self.x, self.data.inputs))
        return Candidate(quantizer, formats, program, *self.estimate(program), criterion)

    def error_increase(self, candidate: Candidate) -> float:
        """The relative increase of the RMSE or the log-loss from float to fixed point."""
        exact = self._criterion(candidate.point, self.exact(candidate.point))
        return self.goal.error_increase(candidate.criterion, exact)

    def _criterion(self, point: Point, outputs: Floats) -> float:
        """The objective on the validation rows, plus the training gap if they were learned from."""
        return self.goal.criterion(outputs, self.validation) + point.training_gap
