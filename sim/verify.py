"""Checks that a core computes its Program: as HDL, after synthesis and after placement."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from wavelut.flow import tools
from wavelut.flow.netlist import Netlist
from wavelut.flow.wrapper import core_view
from wavelut.model.arrays import Ints
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program

from . import scoreboard, simulators
from .cells import MODELS
from .failure import CheckFailed
from .gates import to_verilog
from .interface import Interface
from .simulators import Design
from .stimulus import REAL, Stimulus, lay_out
from .vectors import boundary_codes, corner_codes, search_codes, sweep_codes

SIMULATORS = tuple(simulators.BY_NAME)
DEFAULT_VECTORS = 500
MAX_VECTORS = 1_000_000
_HISTORY_CYCLES = 4000
_BASE_SECONDS = 120
# About a hundred times what the slowest simulation takes, for each cycle and operation.
_STEP_SECONDS = 5e-4


class Reference:
    """What a core must compute, and the codes to try it on. Threads may share one.

    `x` (rows, columns) are real rows and `predictions` the float network's results for them.
    `bounds` has, for each output, the largest `deviation` from those that is allowed.
    `vectors` random samples are added to the directed ones.
    """

    def __init__(
        self,
        program: Program,
        columns: Sequence[str],
        x: ArrayLike,
        predictions: ArrayLike,
        bounds: Sequence[float],
        vectors: int = DEFAULT_VECTORS,
        seed: int = 0,
    ) -> None:
        if not 0 <= vectors <= MAX_VECTORS:
            raise WavelutError(f"the number of vectors must be 0 to {MAX_VECTORS:,}, not {vectors}")
        self.program, self.columns, self.bounds = program, columns, bounds
        self.vectors, self.seed = vectors, seed
        self.x, self.predictions = np.asarray(x, np.float64), np.asarray(predictions, np.float64)
        if not 0 < len(self.x) == len(self.predictions) or len(bounds) != len(program.outputs):
            raise ValueError("need real rows, a prediction for each, and a bound for each output")
        # Each row of a series takes a cycle for every sample of its history.
        rows = slice(None, None, 1 + len(self.x) * program.depth // _HISTORY_CYCLES)
        self.x, self.predictions = self.x[rows], self.predictions[rows]
        random, program = np.random.default_rng([seed, 1]), program.unrolled
        boundaries = boundary_codes(program)
        self.directed = {
            "corner": corner_codes(program, random),
            "table boundary": sweep_codes(boundaries, random),
        }
        known = np.vstack([program.encode(self.x, columns), *self.directed.values()])
        self.search = search_codes(program, known, boundaries, random)
        self.directed["searched vector"] = self.search.codes

    def stimulus(self, interface: Interface) -> Stimulus:
        """The real rows are encoded as interface.json says, not as the Program does."""
        described, taps = list(interface.inputs.values()), self.program.unrolled.inputs
        real: Ints = np.empty((len(self.x), len(taps)), np.int64)
        for index, (number, _) in enumerate(self.program.taps.values()):
            values = self.x[:, self.columns.index(taps[index].column)]
            real[:, index] = described[number].encode(values)
        samples = {REAL: real, **self.directed}
        return lay_out(self.program, samples, self.vectors, interface.latency, self.seed)


@dataclass(frozen=True)
class Check:
    """One simulation's outcome. `latency` is measured, and `waveform` is a file's name."""

    stage: str
    simulator: str
    status: Literal["passed", "failed", "skipped"]
    detail: str
    samples: int = 0
    latency: int | None = None
    waveform: str | None = None


def check_rtl(reference: Reference, rtl: Path, simulator: str, waves: Path) -> Check:
    """Simulate the Verilog or VHDL that lies in `rtl`. A mismatch leaves a file in `waves`."""
    _check_name(simulator, SIMULATORS)
    interface = Interface.read(rtl)
    path = rtl / f"{interface.top}{simulators.BY_NAME[simulator].suffix}"
    try:
        design = Design(interface.top, path.read_bytes())
    except OSError as error:
        raise WavelutError(f"cannot read {path}: {error.strerror}") from error
    waveform = waves / f"rtl-{simulator}.vcd"
    return _check(reference, interface, "rtl", simulator, lambda: design, waveform)


def check_netlist(
    reference: Reference, rtl: Path, netlist: Netlist, waves: Path, simulator: str = "icarus"
) -> Check:
    """Simulate a netlist from synthesis or placement, without delays."""
    _check_name(simulator, ("verilator", "icarus"))
    interface = Interface.read(rtl)
    stage = "placed" if netlist.is_placed else "synth"
    module, delay = core_view(netlist)

    def design() -> Design:
        source = to_verilog(module, interface.top, MODELS[netlist.family])
        return Design(interface.top, source.encode(), is_netlist=True, delay=delay)

    waveform = waves / f"{stage}-{netlist.family}-{simulator}.vcd"
    return _check(reference, interface, stage, simulator, design, waveform)


def _check_name(simulator: str, allowed: Sequence[str]) -> None:
    if simulator not in allowed:
        raise WavelutError(f"{simulator!r} cannot simulate this; use {' or '.join(allowed)}")


def _check(
    reference: Reference,
    interface: Interface,
    stage: str,
    simulator: str,
    make_design: Callable[[], Design],
    waveform: Path,
) -> Check:
    outcome = partial(Check, stage, simulator)
    program = reference.program
    try:
        scoreboard.check_ports(interface, program, layout_only=True)
        design, stimulus = make_design(), reference.stimulus(interface)
        seconds = _BASE_SECONDS + _STEP_SECONDS * len(stimulus.codes) * len(program.operations)
        simulate = partial(simulators.simulate, simulator, design, timeout=seconds)
        with tools.workspace() as work:
            observed = simulate(stimulus.plan(interface), work)
        expected = stimulus.expected(program)
        results = scoreboard.compare(observed, stimulus, expected, interface, design.delay)
        real = np.array([codes for at, codes in results.items() if stimulus.kinds[at] == REAL])
        scoreboard.check_agreement(
            real, interface, program, reference.predictions, reference.bounds
        )
        scoreboard.check_ports(interface, program)
        scoreboard.check_timing(interface, program)
    except tools.MissingTool as missing:
        return outcome("skipped", str(missing))
    except CheckFailed as failure:
        failed = outcome("failed", f"stage {stage} on {simulator}: {failure}")
        if failure.cycle is None:
            return failed
        # Recording costs time, so only a failed run is repeated with it, up to the fault.
        with tools.workspace() as work, suppress(CheckFailed):
            simulate(stimulus.plan(interface, failure.cycle + 4), work, waves=True)
            _publish(work / simulators.WAVEFORM, waveform)
            failed = replace(failed, waveform=waveform.name)
        return failed
    detail = (
        f"{len(results):,} samples match bit for bit, and would show a one-step error in "
        f"{reference.search.exposed:,} of {reference.search.words:,} table words"
    )
    if design.is_netlist:
        detail += "; functional, without delays"
    return outcome("passed", detail, len(results), interface.latency)


def _publish(source: Path, target: Path) -> None:
    partial_file = target.with_name(f".{target.name}.{source.parent.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, partial_file)
        partial_file.replace(target)
    except OSError as error:
        raise WavelutError(f"cannot write the waveform {target}: {error.strerror}") from error
