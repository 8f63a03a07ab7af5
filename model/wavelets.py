"""The adaptive wavelet, and banks of it."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats


def adaptive(t: Floats, alpha: Floats | float) -> Floats:
    """`(1 - alpha t²) exp(-t² / 2)`: a Gaussian at alpha 0 and the Mexican hat at alpha 1."""
    square = t * t
    return (1 - alpha * square) * np.exp(-0.5 * square)


@dataclass(frozen=True, eq=False)
class Bank:
    """Wavelets over one signal. `scales` are the reciprocals of their widths."""

    centres: Floats
    scales: Floats
    alphas: Floats

    def __len__(self) -> int:
        return len(self.centres)

    def responses(self, x: Floats) -> Floats:
        """Each wavelet's value (rows, wavelets) at `x` (rows,)."""
        return adaptive((x[:, None] - self.centres) * self.scales, self.alphas)
