"""One float network as a Program, at any price per LUT."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Generic

from wavelut.model.program import Program
from wavelut.model.training import Point

from .assembly import Kind
from .calibration.format_losses import FormatLosses
from .calibration.sensitivities import Sensitivities
from .forms.interpolated import InterpolatedFormats, Resources
from .forms.operations import Interpolation
from .forms.plain import TableFormats, choose
from .forms.profile import Profile
from .forms.selector import cheapest
from .forms.tabulate import Tabulation
from .polish import polish

# Polishing aims this share of the way from the float network's answers to the real targets.
TRUST = 0.5
# Rounding that adds less than this share of the loss is not worth more logic.
NEGLIGIBLE = 1e-3
# No LUT is worth this much: a standardized loss is about 1 with no logic at all.
HIGHEST_PRICE = 10.0


class Quantizer(ABC, Generic[Kind]):
    """`sample` is that of the point's network."""

    def __init__(
        self, point: Point, sample: Sensitivities, binary: bool, resources: Resources
    ) -> None:
        self.point, self.sample, self.binary, self.resources = point, sample, binary, resources
        self.criterion = max(point.criterion, 1e-10)

    @abstractmethod
    def formats(self, price: float) -> Kind:
        """The formats with the least expected loss plus price."""

    @abstractmethod
    def rough(self, formats: Kind) -> Program:
        """The Program before any polishing, which changes its accuracy but hardly its size."""

    def program(self, formats: Kind) -> Program:
        return self.rough(formats)

    def narrowest(self, loss: float) -> Kind:
        """The cheapest formats expected to add at most `loss`, or else nearly the least."""
        least = self.formats(self._lowest_price).loss
        allowed = loss if least < loss else 1.5 * least
        return self.formats(self._bracket(lambda formats: formats.loss <= allowed)[0])

    def widest(self, luts: float) -> Kind:
        """The most accurate formats within `luts`, or else the smallest that read an input."""
        enough = NEGLIGIBLE * self.criterion + self.formats(self._lowest_price).loss
        low, high = self._bracket(lambda formats: formats.luts > luts or formats.loss < enough)
        formats = self.formats(high)
        return formats if formats.addresses else self.formats(low)

    @property
    def _lowest_price(self) -> float:
        return 1e-8 * self.criterion

    def _bracket(self, holds: Callable[[Kind], bool]) -> tuple[float, float]:
        """Two close prices between which `holds` turns false."""
        low, high = self._lowest_price, HIGHEST_PRICE
        while high > 1.01 * low:
            middle = math.sqrt(low * high)
            low, high = (middle, high) if holds(self.formats(middle)) else (low, middle)
        return low, high


class TableQuantizer(Quantizer[TableFormats]):
    """One table per synapse, fitted to the rows. This is the smallest up to about eight bits."""

    @cached_property
    def study(self) -> FormatLosses:
        return FormatLosses(self.sample, self.binary)

    def formats(self, price: float) -> TableFormats:
        return choose(self.study, price, self.resources.lut_inputs)

    def rough(self, formats: TableFormats) -> Program:
        return Tabulation(self.sample, formats, self.binary).program()

    def program(self, formats: TableFormats) -> Program:
        lesson, program = self.sample.lesson, self.rough(formats)
        targets, real = self.sample.teaching().copy(), len(lesson.targets)
        # A network that was not trained for logic is wanted as it is, not improved.
        trust = TRUST if self.point.price else 0.0
        targets[:real] += trust * (lesson.targets - targets[:real])
        codes = program.encode(lesson.x, self.sample.network.inputs)
        return polish(program, codes, lesson.goal, targets, self.sample.weights)


class InterpolatingQuantizer(Quantizer[InterpolatedFormats]):
    """Interpolated synapses, whose size grows slowly with their precision."""

    @cached_property
    def profile(self) -> Profile:
        return Profile(self.sample, self.binary)

    def formats(self, price: float) -> InterpolatedFormats:
        return cheapest(self.profile, price, self.resources)

    def rough(self, formats: InterpolatedFormats) -> Program:
        return Interpolation(self.sample, formats, self.binary).program()
