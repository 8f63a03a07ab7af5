"""Pick a network from the front and quantize it: within a budget of LUTs, or within a tolerance."""

from collections.abc import Callable
from typing import Literal

from threadpoolctl import threadpool_limits

from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.program import Program
from wavelut.model.quantize.agreement import bounds
from wavelut.model.quantize.forms.interpolated import Resources
from wavelut.model.quantize.forms.uniform import uniform
from wavelut.model.training import Training

from .budget import within_budget
from .candidates import Candidate, Candidates, Estimate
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
    lut_inputs: int = 6,
    dsps: int = 0,
    dsp_bits: int = 18,
    rams: int = 0,
    ram_bits: int = 18_432,
    bits: int | None = None,
    rounding: str = "nearest",
    estimate: Estimate,
    measure: Callable[[Program], int],
    progress: Callable[[str], None] | None = None,
) -> Core:
    """The most accurate core within `max_luts`, or else the smallest that is as good as any.

    `data` are the rows that `training` came from. `estimate` gives a finished Program's LUTs and
    flip-flops quickly, and `measure` its LUTs by synthesis. The core may take `dsps` multipliers of
    `dsp_bits` and `rams` blocks of `ram_bits`. With `bits`, nothing is chosen: the best network
    gets that word length everywhere, and its table entries the given `rounding`.
    """
    say = progress or (lambda message: None)
    with threadpool_limits(1):
        candidates = Candidates(
            training,
            data,
            lambda program: estimate(program.finished(class_output)),
            binary=ports == "binary",
            resources=Resources(lut_inputs, dsps, dsp_bits, rams, ram_bits),
        )
        if bits is not None:
            quantizer = candidates.quantizers(training.best)[1]
            formats = uniform(quantizer.profile, bits, rounding)
            return _core(candidates, candidates.make(quantizer, formats), None)
        if max_luts is None:
            return _core(candidates, within_tolerance(candidates, tolerance, say), None)
        chosen, luts = within_budget(
            candidates, max_luts, lambda program: measure(program.finished(class_output)), say
        )
        return _core(candidates, chosen, luts)


def _core(candidates: Candidates, chosen: Candidate, luts: int | None) -> Core:
    checked = slice(None, None, -(-len(candidates.x) // CHECK_ROWS))
    exact = candidates.exact(chosen.point)[checked]
    return Core(
        chosen.program,
        chosen.point,
        candidates.judged[checked],
        *bounds(chosen.program, candidates.x[checked], candidates.data.inputs, exact),
        chosen.formats.price,
        candidates.rise(chosen),
        luts,
    )
