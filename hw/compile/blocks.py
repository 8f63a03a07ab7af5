"""Counts the DSP blocks and block RAMs that synthesis is expected to make of a pipeline."""

import math
from typing import NamedTuple

from wavelut.flow.family import Family

from .cells import Multiply, Ram
from .pipeline import Pipeline


class Blocks(NamedTuple):
    """`rams` counts the family's smallest block RAM."""

    dsps: int
    rams: int


def count_blocks(pipeline: Pipeline, family: Family) -> Blocks:
    dsps = rams = 0
    shapes = family.ram_shapes.items()
    for cell in pipeline.cells:
        if isinstance(cell, Multiply):
            dsps += dsps_for(cell, family)
        elif isinstance(cell, Ram):
            words, bits = len(cell.entries), pipeline.needed[cell].bit_count()
            rams += min(
                math.ceil(words / depth) * math.ceil(bits / width) for depth, width in shapes
            )
    return Blocks(dsps, rams)


def dsps_for(product: Multiply, family: Family) -> int:
    """The DSP blocks for a product. It is 0 for a narrow one, which synthesis builds from LUTs."""
    widths, signed = [len(factor) for factor in product.operands], product.signed
    if min(widths) < 2 or sum(widths) < family.dsp.narrowest:
        return 0
    # No DSP takes one signed and one unsigned factor. In signed mode, the sign costs a bit of each.
    sign = int(any(signed) or family.dsp.signed_only)
    magnitudes = sorted((width - own for width, own in zip(widths, signed, strict=True)))[::-1]
    limits = zip(magnitudes, family.dsp.factors, strict=True)
    return math.prod(max(math.ceil(bits / (limit - sign)), 1) for bits, limit in limits)
