"""DSP blocks and block RAM: how many a product or a table takes, and how long."""

from typing import NamedTuple

from .families import Family

# A block's delay with its routing, in delays of a LUT. Checked against nextpnr on an ECP5 only.
PRODUCT_LUT_DELAYS = 6.5
RAM_LUT_DELAYS = 7.0


class Blocks(NamedTuple):
    """`rams` are blocks of 18 kbit, or of 4 kbit on an iCE40."""

    dsps: int
    rams: int


class _Shapes(NamedTuple):
    """A DSP's factors, the narrowest product that Yosys gives one, and RAMs as {depth: width}."""

    factors: tuple[int, int]
    narrowest: int
    rams: dict[int, int]


_RAM_18K = {512: 36, 1024: 18, 2048: 9, 4096: 4, 8192: 2, 16384: 1}
_RAM_4K = {256: 16, 512: 8, 1024: 4, 2048: 2}
_USUAL = _Shapes((18, 18), 9, _RAM_18K)
_SHAPES = {
    **dict.fromkeys(("xc5v", "xc6v", "xc7"), _USUAL._replace(factors=(25, 18))),
    **dict.fromkeys(("xcu", "xcup"), _USUAL._replace(factors=(27, 18))),
    **dict.fromkeys(("xcv", "xcve"), _USUAL._replace(rams=_RAM_4K)),
    "ecp5": _USUAL._replace(narrowest=0),
    "ice40": _Shapes((16, 16), 11, _RAM_4K),
}


def dsps_for(family: Family, widths: tuple[int, int], signed: tuple[bool, bool]) -> int:
    """The blocks for a product. Synthesis builds a very narrow one from LUTs."""
    shapes = _SHAPES.get(family.name, _USUAL)
    if min(widths) < 2 or sum(widths) < shapes.narrowest:
        return 0
    # Xilinx blocks know only signed factors, and no block takes one of each kind.
    sign = int(any(signed) or family.name.startswith("xc"))
    magnitudes = sorted((width - own for width, own in zip(widths, signed, strict=True)))[::-1]
    first, second = (
        max(-(-bits // (limit - sign)), 1)
        for bits, limit in zip(magnitudes, shapes.factors, strict=True)
    )
    return first * second


def rams_for(family: Family, words: int, bits: int) -> int:
    shapes = _SHAPES.get(family.name, _USUAL).rams
    return min(-(-words // depth) * -(-bits // width) for depth, width in shapes.items())
