"""Searches the forms for the smallest ones that keep within a band."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice, product

import numpy as np

from .band import Band
from .circuit import CurveDesign
from .fabric import Fabric
from .fitting import LayoutFitter
from .minimax import BlockFits
from .multipartite import multipartite
from .pieces import SegmentLayout
from .regions import Regions
from .symmetry import Folded, folds

_MOST_REGION_BITS = 6
# A layout whose polynomials alone use more of the band than this leaves no room for rounding.
_MOST_NEED = 0.9
# The steps to try below the coarsest one that the band allows.
_FINER_STEPS = 4
# Rough sizes are off by about this factor, so all designs this close to the best are offered.
_SPREAD = 1.25
# A layout is fitted if its least rough size is within this factor of the best. Past so many bits
# of code, fitting takes too long for that, and it must promise to be smaller.
_TRIED, _QUICK_BITS = 1.2, 14
# The best few layouts are searched again, thoroughly.
_THOROUGH_TRIALS = 3


def designs(
    band: Band, fabric: Fabric, best: float = math.inf, *, thorough: bool = True
) -> list[CurveDesign]:
    """The designs that may be the smallest, by their rough size. Each step is a power of two.

    The list is empty only if the band leaves no room at some code, or if no design comes near a
    `best` rough size that is known already. A `thorough` search takes twice as long, and
    saves a few percent.
    """
    band = band.tightened()
    steps = _steps(band)
    found = _unfolded(band, fabric, steps, best, thorough and band.bits <= _QUICK_BITS)
    for fold in folds(band, steps):
        left = min(best, _least(found)) - fold.sites(fabric)
        halves = designs(fold.band, fabric, left, thorough=thorough)
        found += [Folded(fold, half, fabric) for half in halves if fold.suits(half.step)]
    found.sort(key=lambda design: design.rough_sites)
    return [design for design in found if design.rough_sites <= _least(found) * _SPREAD]


def _least(found: Sequence[CurveDesign]) -> float:
    return min((design.rough_sites for design in found), default=math.inf)


def _smallest(found: Sequence[CurveDesign]) -> list[CurveDesign]:
    return sorted(found, key=lambda design: design.rough_sites)[:2]


def _unfolded(
    band: Band, fabric: Fabric, steps: list[float], best: float, thorough: bool
) -> list[CurveDesign]:
    """Designs on all codes, as far as they may come near the `best` rough size."""
    sign = band.direction or (1 if band.middle[-1] >= band.middle[0] else -1)
    band = band if sign > 0 else band.negated()
    fits = BlockFits(band)
    fitters = [LayoutFitter(fits, layout, fabric, sign) for layout in _layouts(fits)]
    trials = [(own.least_sites(step), step, own) for own in fitters for step in steps]
    found: list[CurveDesign] = []
    sizes = {}
    settled: dict[LayoutFitter, float] = {}
    for least, step, fitter in sorted(trials, key=lambda trial: trial[0]):
        if least > best * (_TRIED if thorough else 1):
            break
        # One step finer than a layout needs can still pay, since its tables may end in zeros.
        if step >= settled.get(fitter, 0.0) / 2 and (pieces := fitter.fitted(step)):
            found += _smallest(pieces)
            sizes[fitter, step] = _least(pieces)
            best = min(best, _least(pieces))
            settled.setdefault(fitter, step)
    if thorough:
        for fitter, step in sorted(sizes, key=sizes.__getitem__)[:_THOROUGH_TRIALS]:
            for own in (2 * step, step) if 2 * step in steps else (step,):
                found += _smallest(fitter.fitted(own, thorough=True))
    return [*found, *multipartite(band, fabric, steps, sign, best * _SPREAD)]


def _steps(band: Band) -> list[float]:
    """The coarsest power of two with a multiple within the band at every code, and finer ones."""
    widths = (band.high - band.low)[band.limited]
    floor = max(np.abs(band.middle).max() * 2.0**-44, np.finfo(float).tiny)
    step = 2.0 ** math.floor(math.log2(max(np.median(widths), floor)) + 1)
    while step >= floor and np.any(np.greater(*band.in_steps(step))):
        step /= 2
    return [step / 2**finer for finer in range(_FINER_STEPS + 1) if step / 2**finer >= floor]


def _layouts(fits: BlockFits) -> list[SegmentLayout]:
    """For each kind of layout, the fewest segments that can fit, and twice as many."""
    bits = fits.band.bits
    found = [SegmentLayout(Regions((bits,)), bits, 0)]
    kinds = (0, False), (1, False), (1, True), (2, False)
    for (degree, halved), region_bits in product(kinds, range(min(_MOST_REGION_BITS, bits) + 1)):
        counts = range(bits - region_bits + 1 - 2 * bool(degree))
        each = (list(_divided(fits, region_bits, count, degree, halved)) for count in counts)
        found += chain.from_iterable(islice(filter(None, each), 2))
    return list(dict.fromkeys(found))


def _divided(
    fits: BlockFits, region_bits: int, segment_bits: int, degree: int, halved: bool
) -> Iterator[SegmentLayout]:
    """Layouts of this size that can fit. Regions of few sizes need a smaller shifter."""
    bits = fits.band.bits
    need = partial(fits.need, degree, segment_bits=segment_bits + halved)

    def can_fit(regions: Regions) -> bool:
        return max(map(need, regions.starts.tolist(), regions.levels)) <= _MOST_NEED

    free = Regions.split(bits, 1 << region_bits, need, range(bits + 1))
    if not can_fit(free):
        return
    least, even = min(free.levels), bits - region_bits
    spans = (range(low, low + sizes) for sizes in (2, 4) for low in range(least, even + 1))
    bounded = (Regions.split(bits, 1 << region_bits, need, own) for own in spans if even in own)
    for regions in filter(can_fit, [free, *bounded]):
        if len(set(regions.levels)) == 1:
            yield SegmentLayout(Regions((bits,)), region_bits + segment_bits, degree, halved)
        else:
            yield SegmentLayout(regions, segment_bits, degree, halved)
