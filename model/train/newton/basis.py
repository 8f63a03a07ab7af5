"""Smooth shapes over a signal's range, made of wavelets and accurate to about a millionth."""

from functools import cache

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.train.basis import SHAPES
from wavelut.model.wavelets import Bank, Wavelet

CELLS = 1024
GRID = np.linspace(-1, 1, CELLS + 1)
WAVELETS = 41
# Wavelets beyond each end of the range keep a mixture from drooping there.
OUTSIDE = 4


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


@cache
def _shapes() -> Floats:
    """The line, the parabola, and then the curves (points, shapes) of least third derivative."""
    polynomials = np.linalg.qr(np.polynomial.legendre.legvander(GRID, 2 * SHAPES))[0]
    jerk = np.diff(polynomials[:, 3:], 3, axis=0)
    smoothest = polynomials[:, 3:] @ np.linalg.eigh(jerk.T @ jerk)[1]
    shapes = np.c_[polynomials[:, 2], smoothest[:, : SHAPES - 2]] * np.sqrt(CELLS)
    return np.c_[GRID, shapes * np.sign(shapes[-1])]
