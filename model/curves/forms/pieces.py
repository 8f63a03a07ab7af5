"""Piecewise polynomials of degree 0 to 2, with whole coefficients and truncated products.

The error is never estimated. Each segment tries the coefficients around its minimax polynomial in
the arithmetic of the logic, on every code.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.program import Range

from .circuit import CurveCircuit, Terms, span
from .fabric import Fabric
from .products import CENTRED, BoothRows, DspProduct, Factor
from .regions import Regions


class SegmentLayout(NamedTuple):
    """Each region has `2 ** segment_bits` segments. If `halved`, a segment has two slopes.

    Two lines that meet near the middle of a segment need only one entry in the table of values.
    """

    regions: Regions
    segment_bits: int
    degree: int
    halved: bool = False

    @property
    def address_bits(self) -> int:
        return self.regions.index_bits + self.segment_bits


class PiecePrecision(NamedTuple):
    """How finely a SegmentLayout is computed, in multiples of `step`.

    The slope is multiplied by `place_bits` bits of the place in the segment, and the bend by
    `bend_bits` of them. The slope has `guard` bits more than the product reads. Each table's
    entries end in so many `zeros`. `carries` and `lowered` are those of BoothRows.
    """

    step: float
    place_bits: int = 0
    bend_bits: int = 0
    guard: int = 0
    value_zeros: int = 0
    slope_zeros: int = 0
    bend_zeros: int = 0
    carries: bool = False
    lowered: int = CENTRED[0]


@dataclass(frozen=True)
class Horner:
    """`value + (slope + bend * place) * place`. The logic gives `sign` times that."""

    layout: SegmentLayout
    precision: PiecePrecision
    fabric: Fabric
    sign: int

    @cached_property
    def outer(self) -> BoothRows | DspProduct:
        own = self.precision
        bits, shift = own.place_bits, own.place_bits - 1 + own.guard
        if self.fabric.dsp:
            return DspProduct(bits, shift, self.sign)
        return BoothRows(bits, shift, own.carries, own.lowered)

    @cached_property
    def inner(self) -> BoothRows | DspProduct:
        bits = self.precision.bend_bits
        if self.fabric.dsp:
            return DspProduct(bits, bits - 1, self.sign)
        return BoothRows(bits, bits - 1)

    def factor(self, slope: Ints, bend: Ints, place: Ints) -> Ints:
        if self.layout.degree < 2:
            return slope
        return slope + self.inner(bend, place >> self.precision.place_bits - self.inner.bits)

    def rise(self, slope: Ints, bend: Ints, place: Ints) -> Ints:
        """What is added to a segment's value."""
        if not self.layout.degree:
            return slope * place
        return self.outer(self.factor(slope, bend, place), place)

    @property
    def flat(self) -> Ints:
        """The rise at each place of a segment without slope or bend."""
        places = np.arange(1 << self.precision.place_bits)
        return self.rise(0 * places, 0 * places, places)

    def rough_sites(self, value_bits: int, slope_bits: int, bend_bits: int) -> float:
        """A quick guess at the size, for coefficients of so many bits."""
        layout, own, fabric = self.layout, self.precision, self.fabric
        address = layout.address_bits
        sites = layout.regions.rough_sites(layout.segment_bits + own.place_bits, fabric.lut_inputs)
        if not layout.degree:
            return sites + fabric.table_sites(address, value_bits - own.value_zeros)
        sites += fabric.term_sites(address, value_bits - own.value_zeros)
        sites += fabric.row_sites(self.outer.widths(slope_bits)) + own.carries * own.place_bits // 3
        if layout.degree == 1:
            return sites + fabric.table_sites(address + layout.halved, slope_bits - own.slope_zeros)
        sites += fabric.term_sites(address, slope_bits - own.slope_zeros)
        sites += fabric.table_sites(address, bend_bits - own.bend_zeros)
        return sites + fabric.row_sites(self.inner.widths(bend_bits))


@dataclass(frozen=True, eq=False)
class Pieces:
    """The coefficients of every segment. Slopes of a halved layout are those of each half."""

    horner: Horner
    values: Ints
    slopes: Ints
    bends: Ints

    @property
    def step(self) -> float:
        return self.horner.precision.step

    @property
    def rough_sites(self) -> float:
        widths = span(self.slopes).width, span(self.bends).width
        return self.horner.rough_sites(int(np.ptp(self.values)).bit_length(), *widths)

    def build(self, circuit: CurveCircuit, name: str, code: int) -> Terms:
        """The curve of the unsigned `code`, in steps."""
        horner, layout = self.horner, self.horner.layout
        bits, fabric = horner.precision.place_bits, horner.fabric
        kept = layout.segment_bits + bits
        word = layout.regions.build(circuit, name, code, kept, fabric.lut_inputs)
        segment = circuit.fields(f"{name} segment", word, (bits, layout.address_bits))
        terms = fabric.term(circuit, f"{name} value", segment, horner.sign * self.values)
        if not layout.degree:
            return terms
        if layout.halved:
            segment = circuit.fields(f"{name} half", word, (bits - 1, layout.address_bits + 1))
        place = circuit.fields(f"{name} place", word, (0, bits))
        # A DSP block multiplies by a factor that has the sign, and rows apply the sign themselves.
        sign = horner.sign if fabric.dsp else 1
        slope = fabric.term(circuit, f"{name} slope", segment, sign * self.slopes)
        if layout.degree == 2:
            coarse_bits = horner.inner.bits
            coarse = circuit.fields(f"{name} coarse", word, (bits - coarse_bits, coarse_bits))
            bends = sign * self.bends
            bend = fabric.term(circuit, f"{name} bend", segment, bends)
            turn = _product(circuit, f"{name} turn", horner.inner, bend, span(bends), coarse, 1)
            slope = slope.plus(turn)
        factors = horner.factor(self.slopes[:, None], self.bends[:, None], np.arange(1 << bits))
        known = span(sign * factors)
        return terms.plus(
            _product(circuit, f"{name} rise", horner.outer, slope, known, place, horner.sign)
        )


def _product(
    circuit: CurveCircuit,
    name: str,
    product: BoothRows | DspProduct,
    factor: Terms,
    known: Range,
    place: int,
    sign: int,
) -> Terms:
    if isinstance(product, DspProduct):
        return product.build(
            circuit, name, circuit.narrowed(f"{name} factor", factor, known), place
        )
    word = circuit.wrapped(f"{name} factor", factor, known.width)
    return product.build(circuit, name, Factor(word, known), place, sign)
