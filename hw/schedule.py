"""Decides where the registers go, for a clock. A schedule never changes a result."""

import math
from dataclasses import dataclass, replace

from wavelut.model.errors import WavelutError
from wavelut.model.program import Program, Sum

from .area import Cost, count
from .families import find_family
from .lower import Logic, Style, lower
from .pipeline import Pipeline

DEFAULT_CLOCK_MHZ = 100.0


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
    target = find_family(family)
    period = 1000 / (clock_mhz or DEFAULT_CLOCK_MHZ)
    pipeline = Pipeline(lower(program, target, period, Style(99)), late=False)
    return Schedule(pipeline, count(pipeline, target))
