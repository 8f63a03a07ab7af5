"""The forms that an interpolated synapse can take."""

from dataclasses import dataclass
from typing import NamedTuple


class Resources(NamedTuple):
    """The inputs of a LUT, and the number and size of the DSP and RAM blocks a core may use.

    A `folded` core shares its logic over several clocks.
    """

    lut_inputs: int = 6
    dsps: int = 0
    dsp_bits: int = 18
    rams: int = 0
    ram_bits: int = 18_432
    folded: bool = False


class BitField(NamedTuple):
    """A table of the top `coarse` bits and of bits `start` to `end`, counted from the top.

    It and the slices above it are planned to take `luts` sites and to add `loss`, apart from the
    loss of the bits that they leave unread.
    """

    coarse: int
    start: int
    end: int
    step: float
    in_ram: bool = False
    loss: float = 0.0
    luts: float = 0.0


class Digit(NamedTuple):
    """The top `bits` bits in steps of `step`, added, or subtracted if that is negative."""

    bits: int
    step: float


@dataclass(frozen=True)
class Tables:
    """A multipartite table: one of values, and smaller ones for what each lower slice adds."""

    slices: tuple[BitField, ...]


@dataclass(frozen=True)
class Shifts:
    """A multiplication by a constant with few signed binary digits."""

    digits: tuple[Digit, ...]


@dataclass(frozen=True)
class Polynomials:
    """A polynomial on each cell of the top `segment_bits`, by Horner's rule in multipliers."""

    segment_bits: int
    degree: int
    step: float


Form = Tables | Shifts | Polynomials
