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
from .forms.plain import TableFormats, TableSelector
from .forms.profile import Profile
from .forms.selector import cheapest
from .forms.tabulate import Tabulation
from .polish import polish

# Polishing fits a blend of the float network's outputs and the real targets, with this share of the
# targets.
TARGET_SHARE = 0.5
# Rounding that adds less than this share of the loss is not worth more logic.
NEGLIGIBLE = 1e-3
# No LUT is worth this much: a standardized loss is about 1 with no logic at all.
HIGHEST_PRICE = 10.0


class Quantizer(ABC, Generic[Kind]):
    """Quantizes the network of `point`, whose calibration statistics are `stats`."""

    def __init__(
        self, point: Point, stats: Sensitivities, binary: bool, resources: Resources
    ) -> None:
        self.point, self.stats, self.binary, self.resources = point, stats, binary, resources
        self.criterion = max(point.criterion, 1e-10)
        self._lowest_price = 1e-8 * self.criterion

    @abstractmethod
    def formats(self, price: float) -> Kind:
        """The formats that minimise the expected loss plus `price` times the LUTs."""

    @abstractmethod
    def unpolished(self, formats: Kind) -> Program:
        """The Program before any polishing, which changes its accuracy but hardly its size."""

    def program(self, formats: Kind) -> Program:
        return self.unpolished(formats)

    def narrowest(self, loss: float) -> Kind:
        """The smallest formats expected to add at most `loss`, or else close to the least loss."""
        least = self.formats(self._lowest_price).loss
        allowed = loss if least < loss else 1.5 * least
        return self.formats(self._bracket(lambda formats: formats.loss <= allowed)[0])

    def widest(self, luts: float) -> Kind:
        """The most accurate formats within `luts`, or else the smallest that read an input."""
        enough = NEGLIGIBLE * self.criterion + self.formats(self._lowest_price).loss
        low, high = self._bracket(lambda formats: formats.luts > luts or formats.loss < enough)
        formats = self.formats(high)
        return formats if formats.addresses else self.formats(low)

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
    def losses(self) -> FormatLosses:
        return FormatLosses(self.stats, self.binary)

    def formats(self, price: float) -> TableFormats:
        return TableSelector(self.losses, price, self.resources.lut_inputs).formats()

    def unpolished(self, formats: TableFormats) -> Program:
        return Tabulation(self.stats, formats, self.binary).program()

    def program(self, formats: TableFormats) -> Program:
        calibration, program = self.stats.rows, self.unpolished(formats)
        targets, real = self.stats.float_targets().copy(), len(calibration.targets)
        # Only the default method's networks have a price. Others are reproduced, not improved.
        share = TARGET_SHARE if self.point.price else 0.0
        targets[:real] += share * (calibration.targets - targets[:real])
        codes = program.encode(calibration.x, self.stats.network.inputs)
        return polish(program, codes, calibration.goal, targets, self.stats.weights)


class InterpolatingQuantizer(Quantizer[InterpolatedFormats]):
    """Interpolated synapses, whose size grows slowly with their precision."""

    @cached_property
    def profile(self) -> Profile:
        return Profile(self.stats, self.binary)

    def formats(self, price: float) -> InterpolatedFormats:
        return cheapest(self.profile, price, self.resources)

    def unpolished(self, formats: InterpolatedFormats) -> Program:
        return Interpolation(self.stats, formats, self.binary).program()
