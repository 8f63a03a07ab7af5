"""Minimax polynomials on all aligned blocks of a band."""

from functools import cache
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats

from .band import Band

_ROUNDS = 8
# A large block is fitted on a sample of its codes, with about this many in all blocks together.
_SAMPLES, _LEAST_SAMPLES = 8192, 16
# Codes past the data count this little: just enough to settle a polynomial that has few others.
_UNLIMITED_WEIGHT = 1e-9


class BlockFit(NamedTuple):
    """For each block, the `coefficients` (blocks, powers) for a place from 0 to 1 in it.

    `need` is the largest error, as a share of what the band allows.
    """

    coefficients: Floats
    need: Floats


class BlockFits:
    """`fit` and `need` work out each answer once."""

    def __init__(self, band: Band) -> None:
        self.band = band
        self.fit, self.need = cache(self._fit), cache(self._need)

    def _fit(self, degree: int, level: int) -> BlockFit:
        """Fit every block of `2 ** level` codes.

        This is Lawson's algorithm: least squares, each round with more weight on large errors.
        """
        band, size = self.band, 1 << level
        count = min(size, max(_SAMPLES >> band.bits - level, _LEAST_SAMPLES))
        places = np.linspace(0, size - 1, count).round().astype(np.int64)
        middle = band.middle.reshape(-1, size)[:, places]
        room = (band.high - band.low).reshape(-1, size)[:, places] / 2
        narrowest = np.minimum(room.min(axis=1, keepdims=True), np.finfo(float).max)
        least = np.finfo(float).tiny
        strictness = np.maximum(narrowest, least) / np.maximum(room, least)
        powers = (places / size)[:, None] ** np.arange(min(degree + 1, size))
        products = (powers[:, :, None] * powers[:, None, :]).reshape(count, -1)
        level_of = middle[:, :1]
        shares = np.ones_like(middle)
        for _ in range(_ROUNDS if size > degree + 1 else 1):
            weights = shares * strictness**2 + _UNLIMITED_WEIGHT
            normal = (weights @ products).reshape(len(middle), powers.shape[1], -1)
            moments = (weights * (middle - level_of)) @ powers
            solved = np.linalg.solve(normal, moments[..., None])[..., 0]
            errors = np.abs(solved @ powers.T + level_of - middle) * strictness
            shares = shares * errors + least
            shares = shares / shares.max(axis=1, keepdims=True) + 1e-6
        coefficients = np.pad(solved, ((0, 0), (0, degree + 1 - solved.shape[1])))
        coefficients[:, :1] += level_of
        return BlockFit(coefficients, errors.max(axis=1) / np.maximum(narrowest[:, 0], least))

    def _need(self, degree: int, start: int, level: int, segment_bits: int) -> float:
        """The greatest need of the `2 ** segment_bits` segments of one block."""
        own = max(level - segment_bits, 0)
        return float(self.fit(degree, own).need[start >> own : start + (1 << level) >> own].max())
