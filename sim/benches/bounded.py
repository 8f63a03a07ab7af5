"""The bench of a core with `--max-error` or `--monotonic`. On the HDL it checks those too."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.curves.bound import Bound, describe_row
from wavelut.model.dataset import Dataset
from wavelut.sim.run.failure import CheckFailed
from wavelut.sim.run.simulation import Passed, Simulation
from wavelut.sim.stimulus.cycles import CycleLayout, Script
from wavelut.sim.stimulus.paced import paced, rounds

from .player import play
from .tables import TablesBench

# Up to so many combinations of input codes are all played. Past that, all rows are.
MAX_COMBINATIONS = 1 << 20
_SCRIPT_CYCLES = 30_000


@dataclass(frozen=True)
class BoundedBench(TablesBench):
    """The core must keep `bound` on the rows of `data`."""

    data: Dataset = field(kw_only=True)
    bound: Bound = field(kw_only=True)

    def __call__(self, simulation: Simulation) -> Passed:
        passed = super().__call__(simulation)
        if simulation.design.is_netlist:
            return passed
        program, data = self.reference.program.unrolled, self.data
        shape = [1 << port.width for port in program.inputs]
        if is_whole := self.reference.combinations <= MAX_COMBINATIONS:
            lows = [port.low for port in program.inputs]
            codes = np.indices(shape).reshape(len(shape), self.reference.combinations).T + lows
        else:
            codes = np.unique(program.encode(data.x, data.inputs), axis=0)
        fast = simulation.simulator == "verilator"
        if not self.reference.is_exhaustive(fast=fast):
            self._play(simulation, codes)
        # The HDL has given the Program's result for all these codes, and interface.json has the
        # Program's ports. So what holds for the Program there holds for the HDL.
        claims = [] if self.bound.max_error is None else [self._check_rows(self.bound.max_error)]
        if self.bound.monotonic and is_whole:
            self._check_directions(program.run(codes).reshape(*shape, -1))
            claims.append("no reversal")
        played = f"all {len(codes):,} {'input codes' if is_whole else 'distinct rows'}"
        detail = f"{passed.detail}; on {played}: {', '.join(claims) or 'the same'}"
        return replace(passed, detail=detail)

    def _play(self, simulation: Simulation, codes: Ints) -> None:
        reference, interface = self.reference, self.interface

        length = _SCRIPT_CYCLES // (reference.fold * (reference.program.depth + 1)) + 1

        def scripts() -> Iterator[Script]:
            for start in range(0, len(codes), length):
                seed = [reference.seed, 5, start]
                layout = CycleLayout(reference.program, reference.sampler, rounds(interface), seed)
                layout.samples("bounded code", codes[start : start + length])
                stimulus = layout.finish()
                yield paced(
                    stimulus, stimulus.results(reference.program), interface, reference.seed
                )

        outcome = play(simulation, interface, scripts(), self._cycle_seconds)
        if outcome.fault is not None:
            raise CheckFailed(
                f"in cycle {outcome.fault:,} of the run over all codes or rows, the outputs "
                f"are {outcome.found}, which the model does not give"
            )

    def _check_rows(self, max_error: float) -> str:
        data = self.data
        results = self.reference.program.predict(data.x, data.inputs)[:, : len(data.targets)]
        errors = np.abs(results - data.y)
        row, target = map(int, np.unravel_index(errors.argmax(), errors.shape))
        if not errors.max() <= max_error:
            raise CheckFailed(
                f"{describe_row(data, row, target)} is off by {errors.max():.4g}, "
                f"and --max-error is {max_error:g}"
            )
        return f"largest error {errors.max():.4g} of {max_error:g}"

    def _check_directions(self, results: Ints) -> None:
        """`results` has an axis for each input, and one for the outputs."""
        data = self.data
        for axis, port in enumerate(self.reference.program.unrolled.inputs):
            if data.columns[data.inputs.index(port.column)] in data.categories:
                continue
            for index, target in enumerate(data.targets):
                changes = np.diff(results[..., index], axis=axis)
                if changes.min() < 0 < changes.max():
                    raise CheckFailed(f"{target!r} both rises and falls with {port.column!r}")
