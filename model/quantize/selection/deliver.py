"""Pick a network from the front and quantize it: within a budget of LUTs, or within a tolerance."""

from collections.abc import Callable
from typing import Any, Literal

from threadpoolctl import threadpool_limits

from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.program import Program
from wavelut.model.quantize.agreement import bounds
from wavelut.model.quantize.forms.interpolated import Resources
from wavelut.model.quantize.forms.uniform import uniform
from wavelut.model.training import Training

from .budget import within_budget
from .candidates import Candidates, Estimate
from .tolerance import within_tolerance

CHECK_ROWS = 2000


def deliver(
    training: Training,
    data: Dataset,
    *,
    max_luts: int | None = None,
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
    """The most accurate core within `max_luts`, or else the smallest that is as good as any.

    `data` are the rows that `training` came from. `estimate` gives a finished Program's LUTs and
    flip-flops quickly, and `measure` its LUTs by synthesis. `resources` are the fields of
    `Resources`. With `bits` there is no search: the best network gets that word length everywhere,
    and its table entries the given `rounding`.
    """
    say = progress or (lambda message: None)

    def finished(size: Callable[[Program], Any]) -> Callable[[Program], Any]:
        return lambda program: size(program.finished(class_output))

    binary, luts = ports == "binary", None
    with threadpool_limits(1):
        candidates = Candidates(training, data, finished(estimate), binary, Resources(**resources))
        if bits is not None:
            quantizer = candidates.quantizers(training.best)[1]
            chosen = candidates.make(quantizer, uniform(quantizer.profile, bits, rounding))
        elif max_luts is None:
            chosen = within_tolerance(candidates, tolerance, say)
        else:
            chosen, luts = within_budget(candidates, max_luts, finished(measure), say)
        checked = slice(None, None, -(-len(candidates.x) // CHECK_ROWS))
        program, point, rows = chosen.program, chosen.point, candidates.validation[checked]
        limits = bounds(program, data.x[rows], data.inputs, candidates.exact(point)[checked])
        increase = candidates.error_increase(chosen)
    return Core(program, point, rows, *limits, chosen.formats.price, increase, luts)
