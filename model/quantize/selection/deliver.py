"""Pick a network from the front and quantize it: within a budget of sites, or a tolerance."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from threadpoolctl import threadpool_limits

from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.luts import MAX_ARGUMENT_BITS
from wavelut.model.program import Program
from wavelut.model.quantize.forms.interpolated import Resources
from wavelut.model.quantize.forms.uniform import uniform
from wavelut.model.training import Training

from .accuracy import CLEAR_SHARE, UserLimit, judge, least_sites, planned_bounds, shortfall
from .budget import within_budget
from .candidates import Candidate, Candidates, Estimate
from .tolerance import floor_of, within_tolerance

CHECK_ROWS = 2000
# A core whose estimate is below this share of the capacity fits without asking synthesis.
SURELY_FITS = 0.6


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
    rounding: str = "nearest",
    estimate: Estimate,
    measure: Callable[[Program], int],
    progress: Callable[[str], None] | None = None,
    **resources: int,
) -> Core:
    """The most accurate core within `max_luts` sites, or else the smallest that is as good as any.

    If that one exceeds the part's `capacity`, the capacity is the budget. `data` are the rows that
    `training` came from. `estimate` gives a finished Program's sites and flip-flops quickly, and
    `measure` its sites by synthesis. `resources` are the fields of `Resources`. With `bits` there
    is no search: the best network gets that word length everywhere, and its table entries the given
    `rounding`.
    """
    say = progress or (lambda message: None)

    def finished(size: Callable[[Program], Any]) -> Callable[[Program], Any]:
        return lambda program: size(program.finished(class_output))

    given = training, data, finished(estimate), ports == "binary", Resources(**resources)
    budget, luts, limit = max_luts, None, None
    with threadpool_limits(1):
        candidates = Candidates(*given, frugal=bool(budget))
        if bits is not None:
            chosen = _of_word_length(candidates, bits, rounding)
            limit = UserLimit(f"--bits {bits}", partial(_least_bits, candidates, bits, rounding))
        elif budget is None:
            chosen = within_tolerance(candidates, tolerance, say)
            if tolerance > CLEAR_SHARE / 4:
                limit = UserLimit(f"--tolerance {tolerance:g}", lambda: "give a lower one")
            is_large = capacity and chosen.estimate > SURELY_FITS * capacity
            if capacity and is_large and finished(measure)(chosen.program) > capacity:
                say(f"That core does not fit the part: finding the best within {capacity} sites")
                budget, candidates = capacity, Candidates(*given, frugal=True)
        if budget is not None:
            chosen, luts = within_budget(candidates, budget, finished(measure), say)
            around = max(luts - chosen.estimate, 0)
            limit = UserLimit(
                f"the budget of {budget} sites",
                lambda: f"about {max(least_sites(candidates) + around, budget + 1)} would do",
            )
        rows = candidates.validation[:: -(-len(candidates.x) // CHECK_ROWS)]
        increase, by_tolerance = candidates.error_increase(chosen), not (budget or bits)
        return Core(
            chosen.program,
            chosen.point,
            rows,
            *planned_bounds(candidates, chosen),
            chosen.formats.price,
            increase,
            luts,
            accuracy=judge(candidates, chosen, limit),
            budget=budget,
            floored=by_tolerance
            and increase > tolerance
            and chosen.criterion <= floor_of(candidates),
        )


def _of_word_length(candidates: Candidates, bits: int, rounding: str) -> Candidate:
    quantizer = candidates.quantizer(candidates.training.best)
    return candidates.make(quantizer, uniform(quantizer.profile, bits, rounding))


def _least_bits(candidates: Candidates, bits: int, rounding: str) -> str:
    for longer in range(bits + 1, MAX_ARGUMENT_BITS + 1):
        if not shortfall(candidates, _of_word_length(candidates, longer, rounding)):
            return f"{longer} bits would do"
    return "no word length would do"
