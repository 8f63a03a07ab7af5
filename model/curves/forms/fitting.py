"""Finds whole coefficients that keep a piecewise polynomial within a band."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints, Mask

from .band import UNLIMITED, Band
from .circuit import span
from .fabric import Fabric
from .minimax import BlockFits
from .pieces import Horner, PiecePrecision, Pieces, SegmentLayout
from .products import CENTRED

# How many steps each coefficient may lie from that of the minimax polynomial.
_VALUE_REACH, _SLOPE_REACH, _BEND_REACH = 5, 2, 1
# A precision is first tried on the few segments that are hardest to fit.
_HARD_SEGMENTS = 4
# The place is tried with up to so many bits less than its products can use.
_SPARE_PLACE_BITS = 3
_VARIED_ROWS = 4


class _Places(NamedTuple):
    """The limits and the place at each point (segments, halves, places) of a layout.

    A half that no code reaches is not `reached`.
    """

    low: Ints
    high: Ints
    place: Ints
    reached: Mask

    def of(self, segments: Ints) -> "_Places":
        return _Places._make(array[segments] for array in self)


class _Choices(NamedTuple):
    """Each array is (segments, choices). The `slopes` have a further axis for the halves.

    A choice that leaves the band or turns back has a `margin` below 0. Its curve runs from `first`
    to `last`.
    """

    values: Ints
    slopes: Ints
    bends: Ints
    margin: Ints
    first: Ints
    last: Ints


class LayoutFitter:
    """Fits one layout to a band that rises, or has no direction."""

    def __init__(self, fits: BlockFits, layout: SegmentLayout, fabric: Fabric, sign: int) -> None:
        self.band, self.layout, self.fabric, self.sign = fits.band, layout, fabric, sign
        self._places = cache(self._sampled)
        regions, halves = layout.regions, 1 + layout.halved
        self.count = 1 << layout.address_bits
        starts = regions.first_codes(layout.segment_bits + layout.halved)
        levels = np.repeat(regions.levels, halves << layout.segment_bits) - layout.segment_bits
        fitted = np.maximum(levels - layout.halved, np.clip(levels, 0, 1))
        self.coefficients, need = np.zeros((len(starts), 3)), np.zeros(len(starts))
        for level in np.unique(fitted).tolist():
            fit, own = fits.fit(layout.degree, level), fitted == level
            self.coefficients[own, : layout.degree + 1] = fit.coefficients[starts[own] >> level]
            need[own] = fit.need[starts[own] >> level]
        self.coefficients[:, 1] *= 2.0 ** (levels - fitted)
        limited = np.logical_or.reduceat(self.band.limited, starts[::halves])
        self.limited = limited & (np.diff(starts[::halves], prepend=-1) > 0)
        self.coefficients[~self.limited.repeat(halves), 1:] = 0
        segments = np.flatnonzero(self.limited)
        hardest = np.argsort(-need.reshape(-1, halves).max(axis=1)[segments])
        self.hard = np.sort(segments[hardest[:_HARD_SEGMENTS]])

    def fitted(self, step: float, *, thorough: bool = False) -> list[Pieces]:
        """Pieces in multiples of `step`, with the fewest bits of the place that fit, or one more.

        More bits are not always more accurate, since each row of a product adds its truncation.
        A `thorough` search tries all digits for the top rows, since each truncates differently.
        """
        generous = self._generous(step)
        found: list[Pieces] = []
        most = generous.place_bits
        has_rows = bool(self.layout.degree and not self.fabric.dsp)
        for bits in range(max(most - _SPARE_PLACE_BITS, min(most, 2)), most + 1):
            had_some = bool(found)
            choices = range(1 << min(bits // 2, _VARIED_ROWS)) if thorough else CENTRED
            for lowered in choices if has_rows else CENTRED[:1]:
                for carries in (False, True)[: 1 + generous.carries]:
                    start = generous._replace(
                        place_bits=bits,
                        bend_bits=min(generous.bend_bits, bits),
                        carries=carries,
                        lowered=lowered,
                    )
                    if pieces := self._cheapest(start):
                        found.append(pieces)
                        break
            if had_some or (found and not has_rows):
                break
        return found

    def _cheapest(self, start: PiecePrecision) -> Pieces | None:
        segments = np.flatnonzero(self.limited)
        while self._fits_hard(start):
            horner = self._horner(self._lowered(start))
            choices = self._choices(horner, segments)
            stuck = self._stuck(choices)
            if not len(stuck):
                return self._pieces(horner, choices)
            harder = np.union1d(self.hard, segments[stuck[:_HARD_SEGMENTS]])
            self.hard = harder if len(harder) > len(self.hard) else segments
        return None

    def least_sites(self, step: float) -> float:
        """A guess at the size that no precision with this `step` undercuts by much."""
        generous = self._generous(step)
        lean = generous._replace(
            place_bits=max(generous.place_bits - _SPARE_PLACE_BITS, min(generous.place_bits, 2)),
            bend_bits=max(generous.bend_bits - 4, min(generous.bend_bits, 2)),
            guard=0,
            value_zeros=1,
            carries=False,
        )
        slopes, bends = self._nearest(self._horner(lean))
        value_bits = int(np.ptp(self.band.middle) / step).bit_length()
        return self._horner(lean).rough_sites(value_bits, span(slopes).width, span(bends).width)

    def _horner(self, precision: PiecePrecision) -> Horner:
        return Horner(self.layout, precision, self.fabric, self.sign)

    def _generous(self, step: float) -> PiecePrecision:
        layout, dsp = self.layout, self.fabric.dsp
        if not layout.degree:
            return PiecePrecision(step)
        _, rise, bend = np.abs(self.coefficients).max(axis=0) / step
        most = max(layout.regions.levels) - layout.segment_bits
        place_bits = min(max(int(rise + bend).bit_length() + 1, 2), most)
        bend_bits = min(max(int(bend).bit_length() + 2, 2), place_bits) * (layout.degree == 2)
        guard = 2 * (dsp or layout.degree == 2)
        carries = bool(self.band.direction) and not dsp
        return PiecePrecision(step, place_bits, bend_bits, guard, carries=carries)

    def _lowered(self, best: PiecePrecision) -> PiecePrecision:
        """Lower one thing at a time, for as long as the hard segments fit."""
        for name, change, limit in self._savings():
            while getattr(best, name) != limit:
                leaner = best._replace(**{name: getattr(best, name) + change})
                if not self._fits_hard(leaner):
                    break
                best = leaner
        return best

    def _savings(self) -> Iterator[tuple[str, int, int]]:
        """Each field to lower, with its change and its limit, the largest saving first."""
        if self.layout.degree == 2:
            yield from [("bend_bits", -1, 2), ("guard", -1, 0), ("bend_zeros", 1, 3)]
        if self.layout.degree:
            yield from [("guard", -1, 0), ("value_zeros", 1, 3), ("slope_zeros", 1, 4)]

    def _fits_hard(self, precision: PiecePrecision) -> bool:
        horner = self._horner(precision)
        if self.band.direction and not self.limited.all() and np.any(np.diff(horner.flat) < 0):
            return False
        return not len(self._stuck(self._choices(horner, self.hard)))

    def _sampled(self, place_bits: int, step: float) -> _Places:
        band, layout = self.band, self.layout
        codes = layout.regions.first_codes(layout.segment_bits + place_bits)
        merged = Band(np.maximum.reduceat(band.low, codes), np.minimum.reduceat(band.high, codes))
        is_new = np.diff(codes, prepend=-1) > 0
        place = np.maximum.accumulate(np.arange(len(codes)) * is_new) & (1 << place_bits) - 1
        shape = self.count, 1 + layout.halved, -1
        reached = is_new.reshape(shape)[..., :1]
        low, high = (limit.reshape(shape) for limit in merged.in_steps(step))
        low, high = np.where(reached, low, -UNLIMITED), np.where(reached, high, UNLIMITED)
        return _Places(low, high, place.reshape(shape), reached)

    def _nearest(self, horner: Horner) -> tuple[Ints, Ints]:
        """The slopes and bends (segments, halves) that are nearest to the minimax polynomials."""
        own = horner.precision
        _, slope, bend = self.coefficients.T * 2.0**own.guard / (2 * own.step)
        if self.layout.degree == 2:
            outer, inner = horner.outer, horner.inner
            slope = slope + bend * (
                outer.origin / 2**outer.bits + (inner.origin + 0.5) / 2**inner.bits
            )
        shape = self.count, -1
        return (
            _multiples(slope, own.slope_zeros).reshape(shape),
            _multiples(bend / 2, own.bend_zeros).reshape(shape),
        )

    def _choices(self, horner: Horner, segments: Ints) -> _Choices:
        own, degree, rising = horner.precision, self.layout.degree, bool(self.band.direction)
        low, high, place, reached = self._places(own.place_bits, own.step).of(segments)
        slope_changes, bend_changes = np.meshgrid(
            _around(_SLOPE_REACH * (degree > 0)), _around(_BEND_REACH * (degree > 1))
        )
        slopes, bends = (nearest[segments, :, None] for nearest in self._nearest(horner))
        slopes = slopes + (slope_changes.ravel() << own.slope_zeros)
        bends = bends + (bend_changes.ravel() << own.bend_zeros)
        # From here on the axes are segments, halves and polynomials.
        rises = horner.rise(slopes[..., None], bends[..., None], place[:, :, None])
        least = (low[:, :, None] - rises).max(axis=-1)
        most = (high[:, :, None] - rises).min(axis=-1)
        if rising:
            least[(rises[..., 1:] < rises[..., :-1]).any(axis=-1) & reached] = 2 * UNLIMITED
        first = np.where(reached, rises[..., 0], UNLIMITED)
        last = np.where(reached, rises[..., -1], -UNLIMITED)
        left = right = np.arange(slopes.shape[-1])
        if self.layout.halved:
            left, right = (both.ravel() for both in np.meshgrid(left, right))
        least = np.maximum(least[:, 0, left], least[:, -1, right])
        most = np.minimum(most[:, 0, left], most[:, -1, right])
        if rising and self.layout.halved:
            least[last[:, 0, left] > first[:, 1, right]] = 2 * UNLIMITED
        widest = np.argmax(most - least, axis=1)[:, None]
        middle = np.take_along_axis(least + most, widest, axis=1) / 2
        changes = _around(_VALUE_REACH if rising else 1) << own.value_zeros
        values = _multiples(middle, own.value_zeros) + changes

        def each(array: Ints) -> Ints:
            return np.tile(array, (1, len(changes)))

        values = values.repeat(len(left), axis=1)
        return _Choices(
            values,
            np.stack([each(slopes[:, 0, left]), each(slopes[:, -1, right])], axis=-1),
            each(bends[:, 0, left]),
            np.minimum(values - each(least), each(most) - values),
            values + each(first[:, 0, left]),
            values + each(np.maximum(last[:, 0, left], last[:, -1, right])),
        )

    def _stuck(self, choices: _Choices) -> Ints:
        """Some of the segments that have no choice left. If there are none, the pieces fit."""
        stuck = np.flatnonzero(choices.margin.max(axis=1) < 0)
        if len(stuck) or not self.band.direction:
            return stuck
        latest = np.flatnonzero(_ceilings(choices)[:-1] == -UNLIMITED)[-1:]
        return np.unique(np.minimum(latest + np.arange(3)[:, None], len(choices.margin) - 1))

    def _pieces(self, horner: Horner, choices: _Choices) -> Pieces:
        """Each segment takes its largest margin that leaves the later ones a choice."""
        margin, rows = choices.margin, np.arange(len(choices.margin))
        picks = margin.argmax(axis=1)
        if self.band.direction:
            level = -UNLIMITED
            for row, ceiling in enumerate(_ceilings(choices)[1:]):
                allowed = (choices.first[row] >= level) & (choices.last[row] <= ceiling)
                picks[row] = np.where(allowed, margin[row], -1).argmax()
                level = choices.last[row, picks[row]]
        halves = 1 + self.layout.halved
        values = self._past_the_data(horner, choices.first[0, picks[0]], choices.last[rows, picks])
        slopes, bends = np.zeros((self.count, halves), np.int64), np.zeros(self.count, np.int64)
        values[self.limited] = choices.values[rows, picks]
        slopes[self.limited] = choices.slopes[rows, picks, :halves]
        bends[self.limited] = choices.bends[rows, picks]
        return Pieces(horner, values, slopes.ravel(), bends)

    def _past_the_data(self, horner: Horner, first: int, lasts: Ints) -> Ints:
        """Values with which a segment that has no slope holds the nearest value in the data."""
        flat, zeros = horner.flat, horner.precision.value_zeros
        segments, own = np.arange(self.count), np.flatnonzero(self.limited)
        before = np.cumsum(self.limited) - 1
        below = first - flat.max() >> zeros
        above = -(flat.min() - lasts[before] >> zeros)
        # Negative digits make even a flat segment rise by a step, so the next one starts higher.
        climb = bool(self.band.direction and np.ptp(flat))
        below, above = (
            below + climb * (segments + 1 - own[0]),
            above + climb * (segments - 1 - own[before]),
        )
        return np.where(before < 0, below, above) << zeros


def _ceilings(choices: _Choices) -> Ints:
    """For each segment the highest start from which all the later ones can rise, and one more."""
    firsts = np.where(choices.margin < 0, -UNLIMITED, choices.first)
    ceilings = [UNLIMITED]
    for first, last in zip(firsts[::-1], choices.last[::-1], strict=True):
        ceilings.append(first.max(where=last <= ceilings[-1], initial=-UNLIMITED))
    return np.array(ceilings[::-1])


def _around(reach: int) -> Ints:
    """0 first, so that it wins a tie."""
    return np.array(sorted(range(-reach, reach + 1), key=abs))


def _multiples(values: Floats, zeros: int) -> Ints:
    return np.floor(values / (1 << zeros) + 0.5).astype(np.int64) << zeros
