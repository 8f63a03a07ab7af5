"""Counts the LUTs and flip-flops that synthesis will make of a pipeline."""

from functools import lru_cache
from typing import NamedTuple

from .cells import ONE, ZERO, Add, Bit, Cell, Force, Greater, Lookup, Select
from .families import Family
from .pipeline import Pipeline


class Cost(NamedTuple):
    luts: int
    ffs: int


def count(pipeline: Pipeline, family: Family) -> Cost:
    luts = 0.0
    for cell in pipeline.cells:
        if isinstance(cell, Lookup):
            luts += cell.width
    ffs = sum(mask.bit_count() for cell in pipeline.cells for mask in pipeline.waiting(cell))
    return Cost(round(luts), ffs + pipeline.latency)
