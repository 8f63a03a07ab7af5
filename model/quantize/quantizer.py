"""One float network as a Program, at any price per site."""

import math
from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from wavelut.model.program import Program
from wavelut.model.training import Point

from .assembly import Assembly
from .calibration.distortion import PHASES
from .calibration.divergence import allowed_divergence, divergence
from .calibration.format_losses import FormatLosses
from .calibration.sensitivities import Sensitivities
from .forms.designed import Designer
from .forms.formats import Formats
from .forms.interpolated import Resources
from .forms.plain import FormatSelector
from .forms.profile import Profile
from .forms.selector import DSPS, FormSelector
from .tuning.polish import CAREFUL, Polishing, polish
from .tuning.retrain import retrain
from .tuning.wiring import Examples, TableNetwork

# Polishing fits a blend of the float network's outputs and the real targets, with this share of the
# targets.
TARGET_SHARE = 0.5
# The share of the allowed divergence that tuning may take.
TUNED_ROOM = 0.85
# Rounding that adds less than this share of the loss is not worth more logic.
NEGLIGIBLE = 1e-3
# No site is worth this much: a standardized loss is about 1 with no logic at all.
HIGHEST_PRICE = 10.0
# A DSP or RAM block is first priced as this many sites, and higher while too many are wanted.
BLOCK_SITES = 6.0


class Quantizer:
    """Quantizes the network of `point`, whose calibration statistics are `stats`."""

    def __init__(
        self, point: Point, stats: Sensitivities, binary: bool, resources: Resources
    ) -> None:
        self.point, self.stats, self.binary, self.resources = point, stats, binary, resources
        self.criterion = max(point.criterion, 1e-10)
        self._lowest_price = 1e-9 * self.criterion
        self.profile = Profile(stats, binary)
        self.losses = FormatLosses(self.profile, binary, resources.lut_inputs)
        # Searches for different sizes begin with the same prices.
        self.formats = cache(self._formats)

    def _formats(self, price: float, sites: float | None = None) -> Formats:
        """The formats that minimise the expected loss plus `price` times the sites.

        They are then resized to `sites`, if that is given.
        """
        profile, resources, stats = self.profile, self.resources, self.stats
        prices = np.array([1, price, price * BLOCK_SITES, price * BLOCK_SITES])
        while True:
            offer = FormSelector(profile, prices, resources, stats.base[stats.target]).cheapest()
            selector = FormatSelector(self.losses, prices, offer)
            if selector.shifts_offer:
                base = stats.base * 2 ** (selector.phase / PHASES)
                offer = FormSelector(profile, prices, resources, base[stats.target]).cheapest()
            formats = selector.formats(offer, sites)
            blocks = offer.cost[DSPS:, list(formats.interpolated)].sum(axis=1)
            short = blocks > [resources.dsps, resources.rams]
            if not short.any():
                return formats
            prices[DSPS:] *= 1 + short / 2

    def unpolished(self, formats: Formats) -> Program:
        """The Program before any polishing, which changes its accuracy but hardly its size."""
        return Assembly(self.stats, formats, self.binary).program

    def designer(self, formats: Formats) -> Designer:
        return Designer(self.profile, formats, self.resources)

    def program(
        self,
        formats: Formats,
        how: Polishing = CAREFUL,
        taught: Examples | None = None,
        *,
        designed: bool = False,
    ) -> Program:
        """The polished Program. With `taught` examples, its tables are first retrained on those.

        If `designed`, its largest synapses are searched for better forms.
        """
        designer = self.designer(formats) if designed else None
        assembly = Assembly(self.stats, formats, self.binary, designer)
        tables = TableNetwork(assembly.program, assembly.tables, self.stats.goal)
        if not tables.tables:
            return assembly.program
        if taught:
            retrain(tables, taught)
        polish(tables, taught or self._examples, how)
        tuned = tables.program()
        return assembly.program if self._strays(tuned, formats) else tuned

    def _strays(self, program: Program, formats: Formats) -> bool:
        """Whether tuning has left the float network nearly as far as the accuracy stage allows."""
        stats = self.stats
        outputs = stats.goal.standardized(program.predict(stats.x, stats.network.inputs))
        found = divergence(stats.goal, outputs, stats.outputs, stats.weights)
        return found > TUNED_ROOM * allowed_divergence(formats.loss, self.criterion)

    @cached_property
    def _examples(self) -> Examples:
        rows, targets = self.stats.rows, self.stats.float_targets().copy()
        # Only the default method's networks have a price. Others are reproduced, not improved, and
        # so is a simple model, since validation found nothing to add to it.
        share = TARGET_SHARE if self.point.price and not self.point.simple else 0.0
        real = len(rows.targets)
        targets[:real] += share * (rows.targets - targets[:real])
        return Examples(rows.x, self.stats.network.inputs, targets, self.stats.weights)

    def narrowest(self, loss: float) -> Formats:
        """The smallest formats expected to add at most `loss`, or else close to the least loss."""
        least = self.formats(self._lowest_price).loss
        allowed = loss if least < loss else 1.5 * least
        return self.formats(self._bracket(lambda formats: formats.loss <= allowed)[0])

    def widest(self, luts: float) -> Formats:
        """The most accurate formats within `luts`, or else the smallest that read an input."""
        enough = NEGLIGIBLE * self.criterion + self.formats(self._lowest_price).loss
        low, high = self._bracket(lambda formats: formats.luts > luts or formats.loss < enough)
        if self.formats(low).luts <= luts or not self.formats(low).addresses:
            return self.formats(high if self.formats(high).addresses else low)
        # Whole neurons come and go with the price, so the size jumps there.
        resized = [
            self.formats(price, luts) for price in (high, low) if self.formats(price).addresses
        ]
        return min(resized, key=lambda formats: (max(formats.luts - luts, 0), formats.loss))

    def _bracket(self, holds: Callable[[Formats], bool]) -> tuple[float, float]:
        """Two close prices between which `holds` turns false."""
        low, high = self._lowest_price, HIGHEST_PRICE
        while high > 1.03 * low:
            middle = math.sqrt(low * high)
            low, high = (middle, high) if holds(self.formats(middle)) else (low, middle)
        return low, high
