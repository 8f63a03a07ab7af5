"""The step and the biases of a network of joints, as numbers that a port can carry."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax

from wavelut.model.arrays import Floats, Ints
from wavelut.model.network import Neuron
from wavelut.model.quantize.words.conversion import SCALE_BITS, Unit, in_few_bits

# A step is at least this fraction of the smallest vote.
FINEST_STEP = 16
MOST_FRACTION_BITS = 16
# Class scores may all move together, so their biases are rounded after the best of so many shifts.
SHIFTS = 8


def step_of(outputs: Sequence[Neuron]) -> float:
    """The largest number of which the entries of each vote differ by whole multiples."""
    rises = [joint.entries - joint.entries.min() for neuron in outputs for joint in neuron.joints]
    sizes = np.unique(np.concatenate([[0.0], *rises]))[1:]
    for divisor in range(1, FINEST_STEP + 1):
        step = sizes[0] / divisor if len(sizes) else 1.0
        if np.allclose(sizes / step, np.round(sizes / step), rtol=0, atol=1e-4):
            return float(step)
    raise ValueError("the votes of an output must be whole multiples of one step")


@dataclass(frozen=True, eq=False)
class Scaling:
    """Outputs that are `step * (counts + biases / 2**fraction)`, which adds `loss`."""

    step: float
    fraction: int
    biases: Ints
    loss: float


@dataclass(frozen=True, eq=False)
class Counts:
    """Outputs `biases + step * counts` (rows, outputs): all class scores, or else one target.

    `spread` is the target's, and None for classes.
    """

    counts: Floats
    step: float
    biases: Floats
    spread: float | None

    def in_unit(self, unit: Unit) -> "Counts":
        spread = self.spread and self.spread / abs(unit.scale)
        return replace(
            self, step=self.step / unit.scale, biases=unit.of(self.biases), spread=spread
        )

    def rounded(self, allowed: float, *, binary: bool, finest: float = math.inf) -> Scaling:
        """The shortest numbers that add at most the loss `allowed`.

        A `binary` step is a short whole number times a power of two of at most `finest`.
        """
        step, least = self.step, 0
        for bits in range(1, SCALE_BITS + 1) if binary else ():
            factor, exponent = in_few_bits(self.step, bits)
            step = factor * 2.0**exponent
            least = max(math.ceil(exponent - math.log2(min(finest, 2.0**exponent))), 0)
            if self._loss(step, self._centred(step)) <= allowed / 2:
                break
        for fraction in range(least, least + MOST_FRACTION_BITS):
            if (found := self._at(step, fraction)).loss <= allowed:
                break
        return found

    def _at(self, step: float, fraction: int) -> Scaling:
        unit, tried = step / (1 << fraction), []
        for shift in [0.0] if self.spread else np.arange(SHIFTS) / SHIFTS - 0.5:
            biases = np.round(self._centred(step) / unit + shift).astype(np.int64)
            tried.append(Scaling(step, fraction, biases, self._loss(step, unit * biases)))
        return min(tried, key=lambda scaling: scaling.loss)

    def _centred(self, step: float) -> Floats:
        """The biases with which another step keeps the mean of each output."""
        return self.biases + (self.step - step) * self.counts.mean(axis=0)

    def _loss(self, step: float, biases: Floats) -> float:
        exact, found = self.biases + self.step * self.counts, biases + step * self.counts
        if self.spread:
            return float((((found - exact) / self.spread) ** 2).mean() / 2)
        exact, found = log_softmax(exact, axis=1), log_softmax(found, axis=1)
        return max(float((np.exp(exact) * (exact - found)).sum(axis=1).mean()), 0.0)
