"""Multipartite tables: one of values on the top bits, and one for each slice of the lower bits.

A slice's table holds what its bits add, for a slope that only a few top bits choose. This needs no
table of slopes and no product, which suits straight lines and curves of few bits.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints

from .band import UNLIMITED, Band
from .circuit import CurveCircuit, Terms
from .fabric import Fabric

_MOST_VALUE_BITS, _MOST_SLICES = 8, 3
# The plans that are tried on every code, from the smallest on.
_TRIED_PLANS = 60
# What is added to a slice's entries before they are rounded down.
_ROUNDINGS = (0.5, 0.0, 0.25, 0.75)


class BitSlice(NamedTuple):
    """A table of `bits` bits from bit `start` on, and of the `coarse` top bits."""

    start: int
    bits: int
    coarse: int


@dataclass(frozen=True, eq=False)
class Multipartite:
    """For a code of `bits` bits. `offsets` has the entries (coarse, own bits) of each slice."""

    bits: int
    values: Ints
    offsets: dict[BitSlice, Ints]
    step: float
    rough_sites: float
    fabric: Fabric

    def build(self, circuit: CurveCircuit, name: str, code: int) -> Terms:
        value_bits = len(self.values).bit_length() - 1
        address = circuit.fields(f"{name} segment", code, (self.bits - value_bits, value_bits))
        terms = self.fabric.term(circuit, f"{name} value", address, self.values)
        for (start, bits, coarse), entries in self.offsets.items():
            label = f"{name} bits {start} up"
            address = circuit.fields(
                f"{label} address", code, (start, bits), (self.bits - coarse, coarse)
            )
            terms = terms.plus(self.fabric.term(circuit, label, address, entries.ravel()))
        return terms


def multipartite(
    band: Band, fabric: Fabric, steps: list[float], sign: int, most_sites: float
) -> list[Multipartite]:
    """The smallest designs for `sign` times a band that rises or has no direction."""
    planner = _Planner(band, fabric)
    plans = [(*plan, step) for step in steps for plan in planner.plans(step, most_sites)]
    found = []
    for sites, slices, step in sorted(plans, key=lambda plan: plan[0])[:_TRIED_PLANS]:
        for rounding in _ROUNDINGS:
            offsets = {own: planner.offsets(own, slices[0], step, rounding) for own in slices}
            if (values := _values(band, offsets, step)) is not None:
                signed = {own: sign * entries for own, entries in offsets.items()}
                found.append(Multipartite(band.bits, sign * values, signed, step, sites, fabric))
                break
    return found


class _Planner:
    def __init__(self, band: Band, fabric: Fabric) -> None:
        self.band, self.fabric = band, fabric
        self.widths = band.high - band.low
        self._slopes = cache(self._measured)

    def _measured(self, level: int, coarse: int) -> tuple[Floats, float, float]:
        """For segments of `2 ** level` codes: the slope of each class of the `coarse` top bits.

        Also two shares of the band, for each code passed: what that slope misses, and the slope.
        """
        band, size = self.band, 1 << level
        limited, middle = band.limited.reshape(-1, size), band.middle.reshape(-1, size)
        slopes = (middle[:, -1] - middle[:, 0]) / np.maximum(limited.sum(axis=1) - 1, 1)
        slopes, widths = slopes.reshape(1 << coarse, -1), self.widths.reshape(1 << coarse, -1, size)
        widths = np.maximum(widths.min(axis=2), np.finfo(float).tiny)
        counts = np.isfinite(widths)
        least = slopes.min(axis=1, where=counts, initial=np.abs(slopes).max())
        greatest = slopes.max(axis=1, where=counts, initial=-np.abs(slopes).max())
        # Only a slope that is never too steep keeps the next segment from starting lower.
        chosen = np.maximum(least, 0) if band.direction else (least + greatest) / 2
        chosen = chosen * counts.any(axis=1)
        misses = np.abs(slopes - chosen[:, None]) / widths
        return chosen, float(misses.max()), float((np.abs(slopes) / widths).max())

    def offsets(self, own: BitSlice, first: BitSlice, step: float, rounding: float) -> Ints:
        slopes = self._slopes(first.start + first.bits, own.coarse)[0]
        exact = slopes[:, None] * (np.arange(1 << own.bits) << own.start) / step
        return np.floor(exact + rounding).astype(np.int64)

    def plans(self, step: float, most_sites: float) -> Iterator[tuple[float, tuple[BitSlice, ...]]]:
        """Slices whose slopes alone keep within the band, each with the rough size of the whole."""
        bits, fabric = self.band.bits, self.fabric
        value_bits = int(np.ptp(self.band.middle) / step).bit_length()
        # Each table's rounding takes up to a step of the band, and about half of that on average.
        rounding = 0.4 * step / np.median(self.widths[self.band.limited])

        def extended(
            level: int, slices: tuple[BitSlice, ...], top: int, share: float, sites: float
        ) -> Iterator[tuple[float, tuple[BitSlice, ...]]]:
            if share > 1 or sites > most_sites:
                return
            if slices and share + self._slopes(level, 0)[2] * ((1 << top) - 1) <= 1:
                yield sites, slices
            if len(slices) == _MOST_SLICES:
                return
            for width in range(1, min(top, fabric.lut_inputs) + 1):
                addresses = fabric.lut_inputs + np.arange(-fabric.folds, 2 - fabric.folds)
                for coarse in {min(int(own) - width, bits - level) for own in addresses} - {-1}:
                    slopes, missed, _ = self._slopes(level, coarse)
                    reach = (1 << width) - 1 << top - width
                    entry_bits = int(np.abs(slopes).max() * reach / step).bit_length()
                    yield from extended(
                        level,
                        (*slices, BitSlice(top - width, width, coarse)),
                        top - width,
                        share + missed * reach + rounding,
                        sites + fabric.term_sites(coarse + width, entry_bits),
                    )

        for level in range(max(bits - _MOST_VALUE_BITS, 1), bits + 1):
            sites = fabric.term_sites(bits - level, value_bits)
            yield from extended(level, (), level, rounding, sites)


def _values(band: Band, offsets: dict[BitSlice, Ints], step: float) -> Ints | None:
    """The table of values that completes these slices, if there is one."""
    codes, first = np.arange(len(band.low)), next(iter(offsets))
    size = 1 << first.start + first.bits
    rises: Ints = np.zeros(len(codes), np.int64)
    for (start, bits, coarse), entries in offsets.items():
        rises += entries[codes >> band.bits - coarse, codes >> start & (1 << bits) - 1]
    low, high = (limit.reshape(-1, size) for limit in band.in_steps(step))
    rises = rises.reshape(-1, size)
    least, most = (low - rises).max(axis=1), (high - rises).min(axis=1)
    held = np.rint((band.middle.reshape(-1, size) / step - rises).mean(axis=1)).astype(np.int64)
    wanted = np.where(most - least < UNLIMITED, (least + most) // 2, held)
    if not band.direction:
        return None if np.any(least > most) else wanted
    # Less what the earlier segments have risen, the values must never fall.
    risen = np.cumsum(np.r_[0, rises[:-1, -1] - rises[1:, 0]])
    least, most = (
        np.maximum.accumulate(least - risen),
        np.minimum.accumulate((most - risen)[::-1])[::-1],
    )
    if np.any(least > most) or np.any(np.diff(rises) < 0):
        return None
    return np.maximum.accumulate(np.clip(wanted - risen, least, most)) + risen
