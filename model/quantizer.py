"""One float network as a Program, at any price per LUT."""

import math
from collections.abc import Callable

from .formats import Formats, choose
from .lesson import Lesson
from .polish import polish
from .program import Program
from .sample import Sample
from .study import Study
from .tabulate import tabulate
from .training import Point

# Polishing aims this share of the way from the float network's answers to the real targets.
TRUST = 0.5
# Rounding that adds less than this share of the loss is not worth more logic.
NEGLIGIBLE = 1e-3
# No LUT is worth this much: a standardized loss is about 1 with no logic at all.
HIGHEST_PRICE = 10.0


class Quantizer:
    def __init__(self, point: Point, lesson: Lesson, *, binary: bool, lut_inputs: int) -> None:
        self.lesson, self.binary, self.lut_inputs = lesson, binary, lut_inputs
        self.criterion = max(point.criterion, 1e-10)
        # A network that was not trained for logic is wanted as it is, not improved.
        self.trust = TRUST if point.price else 0.0
        self.sample = Sample(point.network, lesson)
        self.study = Study(self.sample, binary)

    def formats(self, price: float) -> Formats:
        return choose(self.study, price, self.lut_inputs)

    def narrowest(self, loss: float) -> Formats:
        """The cheapest formats expected to add at most `loss`, or else nearly the least."""
        least = self.formats(self._lowest_price).loss
        allowed = loss if least < loss else 1.5 * least
        return self.formats(self._bracket(lambda formats: formats.loss <= allowed)[0])

    def widest(self, luts: float) -> Formats:
        """The most accurate formats within `luts`, or else the smallest that read an input."""
        enough = NEGLIGIBLE * self.criterion + self.formats(self._lowest_price).loss
        low, high = self._bracket(lambda formats: formats.luts > luts or formats.loss < enough)
        formats = self.formats(high)
        return formats if formats.addresses else self.formats(low)

    @property
    def _lowest_price(self) -> float:
        return 1e-8 * self.criterion

    def _bracket(self, holds: Callable[[Formats], bool]) -> tuple[float, float]:
        """Two close prices between which `holds` turns false."""
        low, high = self._lowest_price, HIGHEST_PRICE
        while high > 1.01 * low:
            middle = math.sqrt(low * high)
            low, high = (middle, high) if holds(self.formats(middle)) else (low, middle)
        return low, high

    def rough(self, formats: Formats) -> Program:
        """The Program before polishing, which changes its accuracy but hardly its size."""
        return tabulate(self.sample, formats, binary=self.binary)

    def program(self, formats: Formats) -> Program:
        lesson, program = self.lesson, self.rough(formats)
        targets, real = self.sample.teaching().copy(), len(lesson.targets)
        targets[:real] += self.trust * (lesson.targets - targets[:real])
        codes = program.encode(lesson.x, self.sample.network.inputs)
        return polish(program, codes, lesson.goal, targets, self.sample.weights)
