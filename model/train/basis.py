"""The data-driven start: wavelets placed over a signal, and smooth shapes made of them.

Training does not move single wavelet weights. It moves *shapes*, fixed mixtures of the wavelets
that run from a ramp to ever finer ripples. They are nearly orthogonal on the data, so gradient
descent is well conditioned, and a penalty on roughness is a penalty on the later shapes.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.wavelets import Bank, Wavelet

KNOTS = 64
SHAPES = 24
WAVELETS = 32
# Wavelets follow the rows' quantiles by this share, and spread evenly by the rest.
QUANTILE_SHARE = 0.7
# A column more skewed than this is taken to act through its rank, not in proportion.
MOST_SKEW = 1.0
# Hidden neurons are clamped to plus and minus this.
HIDDEN_LIMIT = 2.5
QUANTILE_ROWS = 50_000
# A regression follows an input past its rows by this share of their range, since new rows will.
MARGIN = 1 / 8
# A range ends on these fractions of a power of two, so that clamping to it takes few bits.
RANGE_PARTS = 32
FULL_WORD = 0.95
ALONG = np.linspace(0, 1, KNOTS)
DENSE = np.linspace(0, 1, 4 * KNOTS)


@dataclass(frozen=True, eq=False)
class WaveletBasis:
    """The wavelets of one signal. `mixing` (wavelets, shapes) turns shapes into wavelet weights.

    `samples` (shapes, knots) are the shapes at the `knots`, between which training interpolates.
    """

    bank: Bank
    knots: Floats
    mixing: Floats
    samples: Floats

    def locate(self, x: Floats) -> Floats:
        """The position of each value among the knots, from 0 to `KNOTS - 1`."""
        return np.interp(x, self.knots, np.arange(KNOTS, dtype=float))


def input_ranges(data: Dataset, margin: float) -> Floats:
    """Each input's range (inputs, 2), widened by `margin` at each end. Lags share their range."""
    columns, sample = np.array(data.columns), data.x[:: 1 + len(data) // 1024]
    ranges = np.c_[data.x.min(axis=0), data.x.max(axis=0)]
    for name in set(data.columns) if margin else ():
        own = columns == name
        low, high, values = ranges[own].min(), ranges[own].max(), sample[:, own]
        # Labels and switches have no values beyond their own.
        if name in data.categories or np.isin(values, (low, high)).all():
            continue
        part = 2 ** np.ceil(np.log2(high - low)) / RANGE_PARTS
        start, end = low - margin * (high - low), high + margin * (high - low)
        whole = (values == values.round()).all()
        # Counts are never negative, nor are magnitudes, which reach zero or crowd towards it.
        if low == 0 or (low > 0 and (whole or np.median(values) < high / 4)):
            start = max(start, 0)
        ends = part * np.array([np.floor(start / part), np.ceil(end / part)])
        if whole:
            # Numbers that all but fill a word come from one, unless they are a series on its way.
            top = 2 ** np.ceil(np.log2(max(high + 1, -low)))
            full = high + 1 >= (1 if data.series else FULL_WORD) * top
            ends = np.clip(ends.round(), -top, top - 1) if full else ends.round()
        ranges[own] = ends
    return ranges


def input_basis(x: Floats, ends: Floats, wavelet: Wavelet) -> WaveletBasis:
    """Wavelets between two `ends`, closest where the values `x` are most dense."""
    low, high = ends
    unit = (x[:: 1 + len(x) // QUANTILE_ROWS] - low) / (high - low)
    values, counts = np.unique(np.r_[0.0, unit, 1.0], return_counts=True)
    # A value that many rows share needs no more wavelets than any other.
    counts = np.minimum(counts, len(unit) / 16)
    ranks = np.cumsum(counts) - counts / 2
    ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
    warp = QUANTILE_SHARE * ranks + (1 - QUANTILE_SHARE) * values
    gaps = np.diff(np.interp(ALONG, warp, values))
    # Wavelets of very different widths side by side would ripple.
    gaps = np.exp(gaussian_filter1d(np.log(np.maximum(gaps, 1e-9)), 2.0, mode="nearest"))
    knots = np.r_[0.0, np.cumsum(gaps)] / gaps.sum()
    # The first shape has no roughness penalty. It is the straight line, or for a skewed column the
    # ramp in rank.
    skew = np.mean((unit - unit.mean()) ** 3) / (unit.std() ** 3 or 1.0)
    line = np.interp(DENSE, ALONG, knots)
    line = (line - line.mean()) / line.std()
    shapes = np.insert(_smoothest_shapes(), int(abs(skew) > MOST_SKEW), line, axis=1)
    return _basis(knots, shapes[:, :SHAPES], low, high, wavelet)


def hidden_basis(wavelet: Wavelet) -> WaveletBasis:
    return _basis(ALONG, _smoothest_shapes(), -HIDDEN_LIMIT, HIDDEN_LIMIT, wavelet)


def _basis(
    knots: Floats, shapes: Floats, low: float, high: float, wavelet: Wavelet
) -> WaveletBasis:
    """The basis whose knots lie at the given fractions of the way from `low` to `high`."""
    centres = np.interp(np.linspace(0, 1, WAVELETS - 2), ALONG, knots)
    centres = np.r_[2 * centres[0] - centres[1], centres, 2 * centres[-1] - centres[-2]]
    widths = wavelet.width * np.gradient(centres)
    bank = Bank(centres, 1 / widths, np.full(WAVELETS, wavelet.alpha), wavelet)
    responses = bank.responses(np.interp(DENSE, ALONG, knots))
    gram = responses.T @ responses + 1e-6 * np.eye(WAVELETS)
    mixing = np.linalg.solve(gram, responses.T @ shapes)
    samples = np.ascontiguousarray((bank.responses(knots) @ mixing).T)
    span = high - low
    bank = Bank(low + span * bank.centres, bank.scales / span, bank.alphas, wavelet)
    return WaveletBasis(bank, np.r_[low + span * knots[:-1], high], mixing, samples)


@cache
def _smoothest_shapes() -> Floats:
    """The orthonormal curves (points, shapes) of least curvature over DENSE, from the ramp on."""
    curvature = np.diff(np.eye(len(DENSE)), 2, axis=0)
    shapes = np.linalg.eigh(curvature.T @ curvature)[1][:, 1 : SHAPES + 1] * np.sqrt(len(DENSE))
    shapes[:, 0] = np.sqrt(12) * (DENSE - 0.5)
    return shapes * np.sign(shapes[-1])
