"""Decides where the registers go, for a clock. A schedule never changes a result."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from wavelut.model.errors import WavelutError
from wavelut.model.program import Input, Program, Sum, Table, Window

from .area import Cost, count
from .families import Family, find_family
from .lower import Logic, Style, lower
from .pipeline import Pipeline

DEFAULT_CLOCK_MHZ = 100.0

_FF_PRICE = 0.02
_EXCESS_FF_PRICE = 0.15
_FFS_PER_LUT = 0.62
_FFS_PER_LUT_IF_SMALL = 1.15
_FEW_FFS = 300
_NS_WORTH_THE_AREA = 100.0


@dataclass(frozen=True)
class Schedule:
    """A Program as pipelined logic that takes a sample on every clock."""

    pipeline: Pipeline
    cost: Cost

    @property
    def latency(self) -> int:
        """Cycles from a sample to its result."""
        return self.pipeline.latency

    def logic(self) -> Logic:
        return self.pipeline.with_registers()


def schedule(
    program: Program, *, clock_mhz: float | None = None, family: str | None = None
) -> Schedule:
    """The cheapest pipeline found that is expected to meet the clock.

    `family` is "xcup", "xc7", "ecp5" or "ice40". Without one, the logic is shaped for six-input
    LUTs and timed for an ECP5 of speed grade 8. A clock that is given also puts a price on latency.
    """
    if clock_mhz is not None and not 0 < clock_mhz < math.inf:
        raise WavelutError(f"a clock must be a positive number of MHz, not {clock_mhz}")
    target = find_family(family)
    period = 1000 / (clock_mhz or DEFAULT_CLOCK_MHZ)

    @cache
    def plan(style: Style) -> Schedule:
        pipeline = Pipeline(lower(program, target, period, style), late=style.late)
        return Schedule(pipeline, count(pipeline, target))

    def price(style: Style) -> float:
        planned = plan(style)
        delay = planned.latency * period if clock_mhz else 0
        return _area(planned.cost) * (1 + delay / _NS_WORTH_THE_AREA)

    choices = _choices(program, target)
    best = Style(**{name: options[0] for name, options in choices.items()})
    for name, options in choices.items():
        best = min((replace(best, **{name: option}) for option in options), key=price)
    return plan(best)


def _area(cost: Cost) -> float:
    """In LUTs. Flip-flops are nearly free until they outgrow their share."""
    share = max(_FFS_PER_LUT * cost.luts, min(_FFS_PER_LUT_IF_SMALL * cost.luts, _FEW_FFS))
    return cost.luts + _FF_PRICE * cost.ffs + _EXCESS_FF_PRICE * max(cost.ffs - share, 0)


def _choices(program: Program, family: Family) -> dict[str, list[Any]]:
    """For each field of a Style, the values that can make a difference, the likeliest first."""
    operations, ranges = program.operations, program.ranges
    terms = max((len(step.sources) for step in operations if isinstance(step, Sum)), default=1)
    chains = [max(terms, 1), *(length for length in (16, 8, 4, 2, 1) if length < terms)]
    widths = [
        (ranges[step.source].high >> step.shift).bit_length()
        for step in operations
        if isinstance(step, Table) and not isinstance(operations[step.source], Input)
    ]
    windows = any(isinstance(step, Window) for step in operations)
    return {
        "late": [False, True],
        "chain": chains,
        "clamp_stages": [2, 1, 0] if widths or windows else [2],
        "patient": [False, True] if max(widths, default=0) > family.term_inputs else [False],
    }
