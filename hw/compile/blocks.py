"""DSP blocks and block RAM: how many a product or a table takes, and how long."""

from typing import NamedTuple

from wavelut.flow.family import Family

# A block's delay with its routing, in delays of a LUT. Checked against nextpnr on an ECP5 only.
PRODUCT_LUT_DELAYS = 6.5
RAM_LUT_DELAYS = 7.0


class Blocks(NamedTuple):
    """`rams` are blocks of 18 kbit, or of 4 kbit on an iCE40."""

    dsps: int
    rams: int


def dsps_for(family: Family, widths: tuple[int, int], signed: tuple[bool, bool]) -> int:
    """The blocks for a product. Synthesis builds a very narrow one from LUTs."""
    if min(widths) < 2 or sum(widths) < family.dsp.narrowest:
        return 0
    # No DSP takes one signed and one unsigned factor. In signed mode, the sign costs a bit of each.
    sign = int(any(signed) or family.dsp.signed_only)
    magnitudes = sorted((width - own for width, own in zip(widths, signed, strict=True)))[::-1]
    first, second = (
        max(-(-bits // (limit - sign)), 1)
        for bits, limit in zip(magnitudes, family.dsp.factors, strict=True)
    )
    return first * second


def rams_for(family: Family, words: int, bits: int) -> int:
    shapes = family.ram_shapes
    return min(-(-words // depth) * -(-bits // width) for depth, width in shapes.items())
