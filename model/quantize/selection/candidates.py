"""Networks of the front, quantized in various ways and scored on validation rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Protocol

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program
from wavelut.model.quantize.calibration.rows import CalibrationRows
from wavelut.model.quantize.calibration.sensitivities import CURVE_POINTS, Sensitivities
from wavelut.model.quantize.forms.formats import Formats
from wavelut.model.quantize.forms.interpolated import Resources
from wavelut.model.quantize.quantizer import Quantizer
from wavelut.model.quantize.tuning.polish import AFTER_RETRAINING, BOLD, CAREFUL
from wavelut.model.quantize.tuning.teacher import MOST_INPUTS, TaughtRows
from wavelut.model.run.free_run import free_run, is_plant
from wavelut.model.series import streamed
from wavelut.model.train.problem import Goal
from wavelut.model.training import Point, Training

# Beyond this, squares of errors leave the range of a float.
MOST_DECADES = 152
# The criterion of an error of 0.1% of the target's spread, which is small enough by default.
FLOOR = 0.001**2 / 2
# Data is noise unless the best network saves this share of a constant's criterion.
INFORMATIVE = 0.05
# Formats are coarse if they add this share of the criterion.
COARSE = 0.05
# A Program's sites and flip-flops, without synthesis.
Estimate = Callable[[Program], tuple[int, int]]


class Scored(Protocol):
    """What is judged of a core. Its rounding is expected to add `loss`."""

    @property
    def point(self) -> Point: ...
    @property
    def program(self) -> Program: ...
    @property
    def outputs(self) -> Floats: ...
    @property
    def criterion(self) -> float: ...
    @property
    def loss(self) -> float: ...


@dataclass(frozen=True, eq=False)
class Candidate:
    """`outputs` are the program's for the validation rows.

    One that is `refined` has had the steps that are too slow for every candidate: coarse tables are
    retrained, and large synapses are designed as curves.
    """

    quantizer: Quantizer
    formats: Formats
    program: Program
    estimate: int
    flip_flops: int
    outputs: Floats
    criterion: float
    refined: bool = False

    @property
    def point(self) -> Point:
        return self.quantizer.point

    @property
    def loss(self) -> float:
        return self.formats.loss


class Candidates:
    """Makes candidates, and scores them on the rows `validation`: all rows if cross-validated.

    A `frugal` core spends no logic on inputs outside the data, unless it is that of a series.
    `made` has every candidate so far, in the order in which threads finished them.
    """

    def __init__(
        self,
        training: Training,
        data: Dataset,
        estimate: Estimate,
        binary: bool,
        blocks: Resources,
        *,
        frugal: bool = False,
    ) -> None:
        self.training, self.data, self.estimate = training, data, estimate
        self.binary, self.resources = binary, blocks
        self.frugal = frugal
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
        self._learning = learning if len(learning) else every
        self.calibration = CalibrationRows(data, self.goal, self._learning)
        self.made: list[Candidate] = []
        self.quantizer = cache(self._quantizer)
        # The float network's outputs for the validation rows.
        self.exact = cache(lambda point: point.network.predict(x))

    def _quantizer(self, point: Point, curve_points: int = CURVE_POINTS) -> Quantizer:
        network = point.network
        if self.frugal and not self.data.series and network.learned is not None:
            ranges = np.r_[network.learned, network.ranges[len(network.inputs) :]]
            network = replace(network, ranges=ranges)
            point = replace(point, network=network)
        stats = Sensitivities(network, self.calibration.stretched(network), curve_points)
        return Quantizer(point, stats, self.binary, self.resources)

    @cached_property
    def teacher(self) -> TaughtRows:
        return TaughtRows(self.training.best.network, self.data, self.goal, self._learning)

    def can_refine(self, candidate: Candidate) -> bool:
        own, formats = candidate.quantizer, candidate.formats
        return self.retrains(own, formats) or bool(own.designer(formats).wanted)

    def _is_coarse(self, quantizer: Quantizer, formats: Formats) -> bool:
        return self.frugal and formats.loss > COARSE * quantizer.criterion

    def retrains(self, quantizer: Quantizer, formats: Formats) -> bool:
        """Other methods' networks are to be reproduced, and a series' lags cannot be mixed."""
        data, point = self.data, quantizer.point
        if not point.price or point.simple or data.series or len(data.inputs) > MOST_INPUTS:
            return False
        return self._is_coarse(quantizer, formats)

    def make(self, quantizer: Quantizer, formats: Formats, *, refined: bool = False) -> Candidate:
        how, taught = BOLD if self._is_coarse(quantizer, formats) else CAREFUL, None
        if refined and self.retrains(quantizer, formats):
            how, taught = AFTER_RETRAINING, self.teacher.examples
        program = quantizer.program(formats, how, taught, designed=refined)
        outputs = program.predict(self.x, self.data.inputs)
        sites, flip_flops = self.estimate(program)
        criterion = self.criterion(quantizer.point, outputs)
        found = Candidate(
            quantizer, formats, program, sites, flip_flops, outputs, criterion, refined
        )
        self.made.append(found)
        return found

    def error_increase(self, candidate: Scored) -> float:
        """The relative increase of the RMSE or the log-loss from float to fixed point."""
        exact = self.criterion(candidate.point, self.exact(candidate.point))
        return self.goal.error_increase(candidate.criterion, exact)

    def free_run_increase(self, candidate: Candidate) -> float:
        """The increase to expect in free run, where a plant adds up its rounding errors.

        It follows from the distance between the two runs, which may favour either on these rows.
        """
        if not is_plant(self.data):
            return 0.0
        rows = self.data.take(self.validation)
        exact = free_run(candidate.point.network, rows)
        drift = free_run(streamed(candidate.program, rows.series), rows) - exact
        loss, added = (self.goal.criterion(run, self.validation) for run in (exact, rows.y + drift))
        return self.goal.error_increase(loss + added, loss)

    def criterion(self, point: Point, outputs: Floats) -> float:
        """The objective on the validation rows, plus the training gap if they were learned from."""
        return self.goal.criterion(outputs, self.validation) + point.training_gap

    def is_useless(self, candidate: Scored) -> bool:
        """Whether its answer is always the same, although the best network does much better."""
        if self._varies(candidate.outputs):
            return False
        goal, best = self.goal, self.training.best
        mean = np.average(goal.targets, axis=0, weights=goal.weights)
        constant = np.tile(np.log(mean + 1e-300) if goal.classify else mean, (len(self.x), 1))
        noise = (1 - INFORMATIVE) * goal.losses(constant, self.validation).mean()
        return bool(best.criterion < noise) and self._varies(self.exact(best))

    def _varies(self, outputs: Floats) -> bool:
        answers = outputs.argmax(axis=1) if self.goal.classify else outputs
        return bool(np.ptp(answers, axis=0).any())
