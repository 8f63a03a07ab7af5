"""Decides where the registers go, for a clock. A schedule never changes a result."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from wavelut.flow import families
from wavelut.flow.family import Family
from wavelut.model.errors import WavelutError
from wavelut.model.program import Delay, Input, Program, Sum, Table, Window

from .area import AreaEstimate, count
from .blocks import Blocks, count_blocks
from .lower import Logic, Style, lower
from .pipeline import Pipeline

# The periods to schedule for if no clock is given. The longer one is used only for a core that
# would otherwise have too many flip-flops.
DEFAULT_PERIODS_NS = (11.0, 13.5)

# The cost of a flip-flop in LUTs, and the extra cost of each that `_excess_ffs` counts.
_FF_PRICE = 0.02
_EXCESS_FF_PRICE = 0.25
# Users ask for a slow clock to get few cycles of latency. From this period on, each cycle costs as
# much as the core's whole area. Below it, that cost shrinks with the square of the period.
_SLOW_PERIOD_NS = 45.0


@dataclass(frozen=True)
class Schedule:
    """A Program as pipelined logic that takes a sample on every clock. Its costs are estimates."""

    pipeline: Pipeline
    cost: AreaEstimate
    blocks: Blocks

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

    `family` is a name such as "xc7", "ecp5" or "ice40up". Without one, the logic is shaped for
    six-input LUTs and timed for an ECP5 of speed grade 8. A clock that is given also puts a price
    on latency.
    """
    if clock_mhz is not None and not 0 < clock_mhz < math.inf:
        raise WavelutError(f"a clock must be a positive number of MHz, not {clock_mhz}")
    target = find_family(family)

    @cache
    def plan(style: Style) -> Schedule:
        pipeline = Pipeline(lower(program, target, style), late=style.late)
        return Schedule(pipeline, count(pipeline, target), count_blocks(pipeline, target))

    def price(style: Style) -> float:
        cost = plan(style).cost
        area = cost.luts + _FF_PRICE * cost.ffs + _EXCESS_FF_PRICE * _excess_ffs(cost)
        cycle = min(style.period / _SLOW_PERIOD_NS, 1) ** 2 if clock_mhz else 0
        return area * (1 + cycle * plan(style).latency)

    # This style has the fewest LUTs where tables fold. The others save flip-flops or time.
    best = Style(1000 / clock_mhz if clock_mhz else DEFAULT_PERIODS_NS[0])
    for name, options in _alternatives(program, target, fixed_clock=bool(clock_mhz)):
        if not clock_mhz and target.folds and not _excess_ffs(plan(best).cost):
            break
        best = min(best, *(replace(best, **{name: option}) for option in options), key=price)
    return plan(best)


def find_family(name: str | None) -> Family:
    """The family to schedule for. For the name of a subfamily it has that subfamily's delays."""
    if name is None:
        return replace(families.find("xcup"), delays=families.find("ecp5").delays)
    for family in families.known().values():
        if name in family.subfamilies:
            return replace(family, delays=family.delays.times(family.subfamilies[name]))
    return families.find(name)


def _excess_ffs(cost: AreaEstimate) -> float:
    """The flip-flops above an allowance: about 1.1 per LUT in a small core, 0.62 in a large one."""
    share = max(0.62 * cost.luts, min(1.1 * cost.luts + 20, 320))
    return max(cost.ffs - share, 0)


def _alternatives(
    program: Program, family: Family, *, fixed_clock: bool
) -> Iterator[tuple[str, list[Any]]]:
    """The fields of a Style that can make a difference, each with the values to try."""
    operations = program.operations
    hidden_addresses = [
        (program.ranges[step.source].high >> step.shift).bit_length()
        for step in operations
        if isinstance(step, Table) and not isinstance(operations[step.source], Input | Delay)
    ]
    terms = max((len(step.sources) for step in operations if isinstance(step, Sum)), default=0)
    chains = [length for length in (16, 8, 4, 2, 1) if length < terms]
    if not fixed_clock and family.folds:
        yield "period", list(DEFAULT_PERIODS_NS[1:])
        chains = [length for length in chains if length > 4]
    if max(hidden_addresses, default=0) > family.term_inputs:
        yield "patient", [False]
    if chains:
        yield "chain", chains
    yield "late", [True]
    if hidden_addresses or any(isinstance(step, Window) for step in operations):
        yield "clamp_stages", [1, 0] if fixed_clock else [1]
    if chains and fixed_clock:
        # With fewer registers after the saturations, shorter chains may now save a stage.
        yield "chain", chains
