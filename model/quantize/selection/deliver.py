"""Pick a network from the front and quantize it: within a budget of sites, or a tolerance."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from threadpoolctl import threadpool_limits

from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.luts import MAX_WORD_BITS
from wavelut.model.program import Program
from wavelut.model.quantize.forms.interpolated import Resources
from wavelut.model.quantize.forms.uniform import uniform
from wavelut.model.training import Point, Training

from .accuracy import CLEAR_SHARE, UserLimit, judge, least_sites, planned_bounds, shortfall
from .budget import best_estimated, within_budget
from .candidates import Candidate, Candidates, Estimate
from .tolerance import floor_of, within_tolerance

CHECK_ROWS = 2000
# Straight lines between this many points follow a curve to the longest word.
FINE_CURVE_POINTS = 1 << 15
# A core whose estimate is below this share of the capacity fits without asking synthesis.
SURELY_FITS = 0.6
# After a core that is too slow, networks of its depth may have this share of its synapses.
SMALLER = 0.6


def deliver(
    training: Training,
    data: Dataset,
    *,
    max_luts: int | None = None,
    capacity: int | None = None,
    tolerance: float = 0.01,
    ports: Literal["binary", "codes"] = "binary",
    class_output: Literal["index", "scores"] = "index",
    bits: int | None = None,
    layer_bits: Sequence[int] = (),
    rounding: str = "nearest",
    estimate: Estimate,
    measure: Callable[[Program], int],
    fits: Callable[[Program], bool] | None = None,
    progress: Callable[[str], None] | None = None,
    **resources: Any,
) -> Core:
    """The most accurate core within `max_luts` sites, or else the smallest that is as good as any.

    If that one exceeds the part's `capacity`, the capacity is the budget. `data` are the rows that
    `training` came from. `estimate` gives a finished Program's sites and flip-flops quickly, and
    `measure` its sites by synthesis. `resources` are the fields of `Resources`. With `bits` there
    is no search: the best network gets that word length, its first layers `layer_bits`, and
    its table entries the given `rounding`. A finished Program for which `fits` is false is
    delivered only if no other is found.
    """
    say = progress or (lambda message: None)

    def finished(size: Callable[[Program], Any]) -> Callable[[Program], Any]:
        return lambda program: size(program.finished(class_output))

    def core_of(training: Training, limit: UserLimit | None, most: int | None = None) -> Core:
        given = training, data, finished(estimate), ports == "binary", Resources(**resources)
        candidates, budget, luts = Candidates(*given, frugal=bool(max_luts)), max_luts, None
        if most is not None:
            chosen = best_estimated(candidates, most)
            luts = budget and finished(measure)(chosen.program)
        elif bits is not None:
            chosen = _of_word_length(candidates, bits, rounding, layer_bits)
            limit = UserLimit(
                "the word length",
                partial(_least_bits, candidates, min([bits, *layer_bits]), rounding),
            )
        elif budget is None:
            chosen = _refined(candidates, within_tolerance(candidates, tolerance, say), tolerance)
            if tolerance > CLEAR_SHARE / 4:
                limit = UserLimit(f"--tolerance {tolerance:g}", lambda: "give a lower one")
            is_large = capacity and chosen.estimate > SURELY_FITS * capacity
            if capacity and is_large and finished(measure)(chosen.program) > capacity:
                say(f"That core does not fit the part: finding the best within {capacity} sites")
                budget, candidates = capacity, Candidates(*given, frugal=True)
        if budget is not None and most is None:
            chosen, luts = within_budget(candidates, budget, finished(measure), say)
            remedy = partial(_least_budget, candidates, budget, max(luts - chosen.estimate, 0))
            limit = UserLimit(f"the budget of {budget} sites", remedy)
        core = _judged(candidates, chosen, limit)
        is_small = not (budget or bits or most) and chosen.criterion <= floor_of(candidates)
        floored = bool(is_small and core.error_increase > tolerance)
        return replace(core, luts=luts, budget=budget, floored=floored)

    with threadpool_limits(1):
        core = unlimited = core_of(training, None)
        limit, most = UserLimit("the limit on latency", lambda: "allow more cycles"), None
        while fits and not finished(fits)(core.program):
            if bits is not None or most == 0:
                return unlimited
            if simpler := _simpler(training, core.point):
                training = simpler
            else:
                # Only narrower words are left to try.
                most = int(SMALLER * min(finished(estimate)(core.program)[0], most or math.inf))
            core = core_of(training, limit, most)
    return core


def _refined(candidates: Candidates, plain: Candidate, tolerance: float) -> Candidate:
    """The refined twin of `plain`, if it is smaller and meets the tolerance as well."""
    if not candidates.can_refine(plain):
        return plain
    twin = candidates.make(plain.quantizer, plain.formats, refined=True)
    increases = candidates.error_increase, candidates.free_run_increase
    is_as_good = all(own(twin) <= max(tolerance, own(plain)) for own in increases)
    is_floored = tolerance and twin.criterion <= floor_of(candidates)
    return twin if twin.estimate < plain.estimate and (is_as_good or is_floored) else plain


def _simpler(training: Training, point: Point) -> Training | None:
    """The networks that are shallower than `point`'s, or much smaller, if there are any."""
    depth, synapses = point.network.depth, point.network.synapse_count
    front = tuple(
        other
        for other in training.front
        if other.network.synapse_count
        and (other.network.depth, other.network.synapse_count) < (depth, SMALLER * synapses)
    )
    if not front:
        return None
    best = min(front, key=lambda other: (other.fallback, other.criterion))
    return replace(training, best=best, front=front)


def _judged(candidates: Candidates, chosen: Candidate, limit: UserLimit | None) -> Core:
    return Core(
        chosen.program,
        chosen.point,
        candidates.validation[:: -(-len(candidates.x) // CHECK_ROWS)],
        *planned_bounds(candidates, chosen),
        chosen.formats.price,
        candidates.error_increase(chosen),
        luts=None,
        accuracy=judge(candidates, chosen, limit),
    )


def _least_budget(candidates: Candidates, budget: int, around: int) -> str:
    return f"about {max(least_sites(candidates) + around, budget + 1)} would do"


def _of_word_length(
    candidates: Candidates, bits: int, rounding: str, layers: Sequence[int] = ()
) -> Candidate:
    quantizer = candidates.quantizer(candidates.training.best, FINE_CURVE_POINTS)
    return candidates.make(quantizer, uniform(quantizer.profile, bits, rounding, layers))


def _least_bits(candidates: Candidates, bits: int, rounding: str) -> str:
    for longer in range(bits, MAX_WORD_BITS + 1):
        if not shortfall(candidates, _of_word_length(candidates, longer, rounding)):
            return f"{longer} bits would do"
    return "no word length would do"
