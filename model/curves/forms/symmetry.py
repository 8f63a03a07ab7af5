"""Builds only the upper half of a curve that is even or odd about its middle code."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wavelut.model.program import Range, Window

from .band import Band
from .circuit import CurveCircuit, CurveDesign, Terms
from .fabric import Fabric

# A fold is tried if it leaves this share of the band at nearly every code.
_LEAST_ROOM, _NARROW_CODES = 0.6, 0.01
_LEAST_BITS = 6


@dataclass(frozen=True, eq=False)
class Fold:
    """`band` is for the upper half. A code of the lower half is mirrored into it.

    The mirror is the one's complement, or if `exact` the distance from the middle code. That takes
    an adder, and code 0 is one too far away, so it counts as the code before or `wraps` to 0.
    An odd curve is `level` minus the upper half there. An even one has no level.
    """

    band: Band
    exact: bool
    wraps: bool
    level: float | None

    def suits(self, step: float) -> bool:
        return not (self.level or 0.0) % step

    def sites(self, fabric: Fabric) -> float:
        band, adder = self.band, 1 if fabric.folds else 2
        value_bits = np.log2(1 + np.ptp(band.middle) / np.min(band.high - band.low)) + 3
        return (
            band.bits * (adder if self.exact else 1) + (self.level is not None) * adder * value_bits
        )


@dataclass(frozen=True, eq=False)
class Folded:
    fold: Fold
    half: CurveDesign
    fabric: Fabric

    @property
    def step(self) -> float:
        return self.half.step

    @property
    def rough_sites(self) -> float:
        return self.half.rough_sites + self.fold.sites(self.fabric)

    def build(self, circuit: CurveCircuit, name: str, code: int) -> Terms:
        fold, bits = self.fold, self.fold.band.bits
        upper = circuit.fields(f"{name} upper", code, (bits, 1))
        mirrored = _inverted(circuit, f"{name} mirrored", code, bits, upper)
        if fold.exact:
            mirrored = mirrored.plus(circuit.term(f"{name} lower", upper, np.array([1, 0])))
        argument = circuit.wrapped(f"{name} folded", mirrored, bits + (not fold.wraps))
        terms = self.half.build(
            circuit, name, circuit.add(Window(f"{name} folded", argument, 0, bits))
        )
        if fold.level is None:
            return terms
        band = fold.band
        ends = np.array([band.low.min(), band.high.max()]) / self.step
        low, width = int(np.floor(ends[0])), Range(0, int(np.ptp(ends)) + 1).width
        half = circuit.wrapped(f"{name} half", terms.plus(Terms((), -low)), width)
        levels = np.array([round(fold.level / self.step) - low - (1 << width) + 1, low])
        signed = _inverted(circuit, f"{name} signed", half, width, upper)
        return signed.plus(circuit.term(f"{name} level", upper, levels))


def _inverted(circuit: CurveCircuit, name: str, word: int, bits: int, upper: int) -> Terms:
    """The lowest `bits` bits of `word`, complemented unless `upper` is 1."""
    wires, parts = circuit.joined(f"{name} inputs", upper, word, bits), []
    for bit in range(bits):
        address = circuit.fields(f"{name} address", wires, (bit, 1), (bits, 1))
        parts.append(circuit.term(f"{name} bit{bit}", address, np.array([1, 0, 0, 1]) << bit))
    return circuit.word(name, parts)


def folds(band: Band, steps: list[float]) -> Iterator[Fold]:
    """The cheapest fold that the band has room for, if any."""
    if band.bits < _LEAST_BITS or not steps:
        return
    size = len(band.low) // 2
    for exact, wraps in (False, True), (True, True), (True, False):
        mirror = size - 1 - np.arange(size) + exact
        mirror[0] = mirror[0] % size if wraps else min(mirror[0], size - 1)
        centre = np.median(band.middle[:size] + band.middle[size + mirror])
        for level in None, round(centre / steps[1 % len(steps)]) * steps[1 % len(steps)]:
            below = band.low[:size], band.high[:size]
            lows, highs = below if level is None else (level - below[1], level - below[0])
            low, high = band.low[size:].copy(), band.high[size:].copy()
            np.maximum.at(low, mirror, lows)
            np.minimum.at(high, mirror, highs)
            half = Band(low, high, band.direction).tightened()
            room, before = half.high - half.low, (band.high - band.low)[size:]
            keeps_direction = level is not None or not band.direction
            is_narrow = np.mean(room < _LEAST_ROOM * before) > _NARROW_CODES
            if keeps_direction and half.limited.all() and room.min() > 0 and not is_narrow:
                yield Fold(half, exact, wraps, level)
                return
