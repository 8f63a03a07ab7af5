"""Decides where the registers go, for a clock. A schedule never changes a result."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from wavelut.flow import families
from wavelut.flow.family import Family
from wavelut.model.errors import WavelutError
from wavelut.model.program import Delay, Input, Joint, Program, Sum, Table, Window

from .adders.joins import joining_sums
from .area import AreaEstimate, count
from .banks import MOST_ADDRESS_BITS
from .blocks import Blocks, count_blocks
from .builder import longest_shared_chain
from .lower import Logic, Style, lower
from .pipeline import Pipeline
from .saturation import rotatable_neurons

# The period to schedule for if no clock is given. The first is for an ECP5 of speed grade 8, where
# it routes at 150 MHz or more. A slower family gets as much logic in a stage, up to the second.
DEFAULT_PERIODS_NS = (6.6, 13.5)
# A core of up to so many sites has short wires, which leave time for more logic in a stage.
_SMALL_CORE, _MORE_LOGIC = 300, 1.09
# By this factor the period grows, again and again, to meet a latency when no clock is given.
_SLOWER = 1.25
# A period in which any logic is done.
_UNHURRIED_NS = 1e6
# Adders share a carry chain only if they are due within this part of a LUT's delay.
_SKEW = 0.6
# Retiming more tables of several signals takes many seconds, and saves only flip-flops.
_MOST_RETIMED_JOINTS = 500
# Without registers between such tables, synthesis mixes them and takes this many times the sites,
# by the inputs of a LUT.
_MERGED_JOINTS = {6: 1.07, 4: 1.22}

# The cost of a flip-flop in LUTs, and the extra cost of each that `_excess_ffs` counts.
_FF_PRICE = 0.02
_EXCESS_FF_PRICE = 1.0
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
    program: Program,
    *,
    clock_mhz: float | None = None,
    family: str | None = None,
    max_latency: int | None = None,
) -> Schedule:
    """The cheapest pipeline found that is expected to meet the clock.

    `family` is a name such as "xc7", "ecp5" or "ice40up". Without one, the logic is shaped for
    six-input LUTs and timed for an ECP5 of speed grade 8. A clock that is given also puts a price
    on latency. The pipeline has at most `max_latency` cycles, for which the default clock is
    slowed as far as it takes. If none has so few, it is the one with the fewest.
    """
    if clock_mhz is not None and not 0 < clock_mhz < math.inf:
        raise WavelutError(f"a clock must be a positive number of MHz, not {clock_mhz}")
    target = find_family(family)
    hurried, joints = bool(clock_mhz or max_latency), _joint_count(program)
    retimes = joints <= _MOST_RETIMED_JOINTS

    @cache
    def plan(style: Style) -> Schedule:
        pipeline = Pipeline(lower(program, target, style))
        if style.retimed:
            pipeline.retime(target, style.period)
        if longest := longest_shared_chain(target, style.period):
            pipeline.share_chains(longest, skew=_SKEW * target.delays.lut)
        cost = count(pipeline, target)
        if joints and not style.clamp_stages:
            cost = cost._replace(luts=round(_MERGED_JOINTS[target.lut_inputs] * cost.luts))
        return Schedule(pipeline, cost, count_blocks(pipeline, target))

    def excess_ffs(cost: AreaEstimate) -> float:
        if not joints:
            return _excess_ffs(cost)
        # A register behind each joint saves sites, for as long as the sites have flip-flops.
        return float(cost.ffs > target.ffs_per_lut * (cost.luts - 1))

    def price(style: Style) -> tuple[int, float]:
        """The cycles beyond `max_latency`, and then the area."""
        cost, latency = plan(style).cost, plan(style).latency
        area = cost.luts + _FF_PRICE * cost.ffs + _EXCESS_FF_PRICE * excess_ffs(cost)
        cycle = min(style.period / _SLOW_PERIOD_NS, 1) ** 2 if clock_mhz else 0
        return max(latency - (max_latency or latency), 0), area * (1 + cycle * latency)

    def cheapest(period: float) -> Style:
        # This style has the fewest sites where tables fold. The others save flip-flops or time.
        best = Style(period, retimed=retimes and not longest_shared_chain(target, period))
        small = not clock_mhz and plan(best).cost.luts <= _SMALL_CORE
        roomy = [min(_MORE_LOGIC * period, max(*DEFAULT_PERIODS_NS, period))] * small
        for name, options in [("period", roomy), *_alternatives(program, target, hurried=hurried)]:
            if not hurried and target.packing.bypass and not excess_ffs(plan(best).cost):
                break
            best = min([best, *(replace(best, **{name: option}) for option in options)], key=price)
        return best

    best = cheapest(1000 / clock_mhz if clock_mhz else default_period(target))
    if not clock_mhz and price(best)[0]:
        fewest = plan(cheapest(_UNHURRIED_NS)).latency
        while price(best)[0] and plan(best).latency > fewest:
            best = cheapest(_SLOWER * best.period)
    return plan(best)


def default_period(family: Family) -> float:
    shortest, longest = DEFAULT_PERIODS_NS
    slowness = family.delays.add(8) / families.find("ecp5").delays.add(8)
    return min(shortest * max(slowness, 1), longest)


def find_family(name: str | None) -> Family:
    """The family to schedule for. For the name of a subfamily it has that subfamily's delays."""
    if name is None:
        return replace(families.find("xcup"), delays=families.find("ecp5").delays)
    for family in families.known().values():
        if name in family.subfamilies:
            return replace(family, delays=family.delays.times(family.subfamilies[name]))
    return families.find(name)


def _joint_count(program: Program) -> int:
    return sum(isinstance(step, Joint) for step in program.operations)


def _excess_ffs(cost: AreaEstimate) -> float:
    """The flip-flops above an allowance of 1.2 for each site, and more in a small core."""
    return max(cost.ffs - max(1.2 * cost.luts, min(1.5 * cost.luts, 140), 32), 0)


def _alternatives(
    program: Program, family: Family, *, hurried: bool
) -> Iterator[tuple[str, list[Any]]]:
    """The fields of a Style that can make a difference, each with the values to try."""
    operations = program.operations
    hidden_addresses = [
        (program.ranges[step.source].high >> step.shift).bit_length()
        for step in operations
        if isinstance(step, Table) and not isinstance(operations[step.source], Input | Delay)
    ]
    # Votes are counted in a tree, and never chained.
    sums = (step.sources for step in operations if isinstance(step, Sum))
    terms = max((sum(not isinstance(operations[k], Joint) for k in own) for own in sums), default=0)
    chains = [length for length in (16, 8, 4, 2, 1) if length < terms]
    if not hurried and family.folds:
        chains = [length for length in chains if length > 2]
    if not family.folds:
        chains = []
    if rotatable_neurons(program):
        yield "rotated", [True]
    if family.folds and max(hidden_addresses, default=0) > family.term_inputs:
        yield "patient", [False]
    if chains:
        yield "chain", chains
    if _joint_count(program) <= _MOST_RETIMED_JOINTS or not family.packing.bypass:
        yield "retimed", [True]
    if not family.packing.bypass:
        yield "bank_bits", [family.lut_inputs + 2, MOST_ADDRESS_BITS + 1]
    if (hurried or not family.packing.bypass) and joining_sums(program):
        yield "held_joins", [False]
    if _joint_count(program):
        yield "clamp_stages", [0]
    elif hidden_addresses or any(isinstance(step, Window) for step in operations):
        yield "clamp_stages", [1, 0] if hurried else [1]
    if chains and hurried:
        # With fewer registers after the saturations, shorter chains may now save a stage.
        yield "chain", chains
