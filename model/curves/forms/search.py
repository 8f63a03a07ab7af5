"""Searches the forms for the smallest ones that keep within a band."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Protocol

import numpy as np

from .band import Band
from .circuit import Circuit, Terms
from .fabric import Fabric
from .fitting import LayoutFitter
from .minimax import BlockFits
from .pieces import Layout
from .regions import Regions

MAX_CODE_BITS = 20
_REGION_BITS = (0, 1, 2, 3, 4, 5, 6)
# A layout whose polynomials alone use more of the band than this leaves no room for rounding.
_MOST_NEED = 0.9
# The steps to try below the coarsest one that the band allows.
_FINER_STEPS = 4
# Rough sizes are off by about this factor, so all designs this close to the best are offered.
_SPREAD = 1.25


class Design(Protocol):
    """A curve as logic, in whole multiples of `step`."""

    @property
    def step(self) -> float: ...

    @property
    def rough_sites(self) -> float: ...

    def build(self, circuit: Circuit, name: str, code: int) -> Terms:
        """Add the operations that compute the curve of the unsigned `code`."""


def designs(band: Band, fabric: Fabric, unit: float = 1.0, finest: float = 0.0) -> list[Design]:
    """The designs that may be the smallest, by their rough size.

    Their steps are `unit` times a power of two, and at least `finest`. The list is empty only if no
    such step has a multiple within the band at every code.
    """
    band = band.tightened()
    sign = band.direction or (1 if band.middle[-1] >= band.middle[0] else -1)
    band = band if sign > 0 else band.negated()
    steps, fits = _steps(band, unit, finest), BlockFits(band)
    fitters = [LayoutFitter(fits, layout, fabric, sign) for layout in _layouts(fits)]
    trials = [(own.least_sites(step), step, own) for own in fitters for step in steps]
    found: list[Design] = []
    settled: dict[LayoutFitter, float] = {}
    best = math.inf
    for least, step, fitter in sorted(trials, key=lambda trial: trial[0]):
        if least > best * _SPREAD / 1.15:
            break
        # One step finer than a layout needs can still pay, since its tables may end in zeros.
        if step >= settled.get(fitter, 0.0) / 2 and (pieces := fitter.cheapest(step)):
            found.append(pieces)
            best = min(best, pieces.rough_sites)
            settled.setdefault(fitter, step)
    found.sort(key=lambda design: design.rough_sites)
    return [design for design in found if design.rough_sites <= best * _SPREAD]


def _steps(band: Band, unit: float, finest: float) -> list[float]:
    widths = (band.high - band.low)[band.limited]
    floor = max(finest, np.abs(band.middle).max() * 2.0**-44, np.finfo(float).tiny)
    step = unit * 2.0 ** math.floor(math.log2(max(np.median(widths), floor) / unit) + 1)
    while step >= floor and np.any(np.greater(*band.in_steps(step))):
        step /= 2
    return [own for own in step / 2.0 ** np.arange(_FINER_STEPS + 1) if own >= floor]


def _layouts(fits: BlockFits) -> Iterator[Layout]:
    """For each kind of layout, the fewest segments that can fit, and twice as many."""
    bits = fits.band.bits
    seen = set()
    for degree, halved in (0, False), (1, False), (1, True), (2, False):
        for region_bits in _REGION_BITS[: bits + 1]:
            fitting = 0
            for segment_bits in range(bits - region_bits + 1 - 2 * bool(degree)):
                need = partial(fits.need, degree, segment_bits=segment_bits + halved)
                regions = Regions.split(bits, 1 << region_bits, need)
                if max(map(need, regions.starts.tolist(), regions.levels)) > _MOST_NEED:
                    continue
                layout = Layout(regions, segment_bits, degree, halved)
                if len(set(regions.levels)) == 1:
                    layout = Layout(Regions((bits,)), layout.address_bits, degree, halved)
                if layout not in seen:
                    seen.add(layout)
                    yield layout
                if (fitting := fitting + 1) == 2:
                    break
    yield Layout(Regions((bits,)), bits, 0)
