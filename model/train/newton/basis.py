"""Smooth shapes over a signal's range, made of wavelets and accurate to about a millionth."""

from functools import cache

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.train.basis import SHAPES
from wavelut.model.wavelets import Bank, Wavelet

CELLS = 1024
GRID = np.linspace(-1, 1, CELLS + 1)
WAVELETS = 41
# Wavelets beyond each end of the range keep a mixture from drooping there.
OUTSIDE = 4
# A range exceeds its rows by this share at each end, since new rows will.
MARGIN = 1 / 8
# A range ends on these fractions of a power of two, so that clamping to it takes few bits.
RANGE_PARTS = 32


class SmoothBasis:
    """`values` and `slopes` (shapes, cells) are the shapes on GRID, from the ramp to ripples."""

    def __init__(self, wavelet: Wavelet) -> None:
        spacing = 2 / (WAVELETS - 2 * OUTSIDE - 1)
        centres = spacing * (np.arange(WAVELETS) - WAVELETS // 2)
        scales = np.full(WAVELETS, 1 / (wavelet.width * spacing))
        self._bank = Bank(centres, scales, np.full(WAVELETS, wavelet.alpha), wavelet)
        responses = self._bank.responses(GRID)
        self.mixing = np.linalg.lstsq(responses, _shapes(), rcond=1e-8)[0]
        self.values = np.ascontiguousarray((responses @ self.mixing).T)
        self.slopes = np.diff(self.values) * CELLS / 2
        self.steepness = np.mean(self.slopes**2, axis=1)

    def bank(self, centre: float, reach: float) -> Bank:
        """The wavelets over `centre - reach` to `centre + reach`."""
        bank = self._bank
        return Bank(centre + reach * bank.centres, bank.scales / reach, bank.alphas, bank.function)


def input_ranges(data: Dataset) -> Floats:
    """The range (inputs, 2) of each input. All lags of a column have the same."""
    columns = np.array(data.columns)
    least, most = data.x.min(axis=0), data.x.max(axis=0)
    ranges = np.empty((len(columns), 2))
    for name in set(data.columns):
        low, high = least[columns == name].min(), most[columns == name].max()
        span = (high - low) or 1.0
        part = 2 ** np.ceil(np.log2(span)) / RANGE_PARTS
        start = max(low - MARGIN * span, 0 if low >= 0 else -np.inf)
        ends = np.floor(start / part), np.ceil((high + MARGIN * span) / part)
        ranges[columns == name] = part * np.array(ends)
    return ranges


@cache
def _shapes() -> Floats:
    """The line, the parabola, and then the curves (points, shapes) of least third derivative."""
    polynomials = np.linalg.qr(np.polynomial.legendre.legvander(GRID, 2 * SHAPES))[0]
    jerk = np.diff(polynomials[:, 3:], 3, axis=0)
    smoothest = polynomials[:, 3:] @ np.linalg.eigh(jerk.T @ jerk)[1]
    shapes = np.c_[polynomials[:, 2], smoothest[:, : SHAPES - 2]] * np.sqrt(CELLS)
    return np.c_[GRID, shapes * np.sign(shapes[-1])]
