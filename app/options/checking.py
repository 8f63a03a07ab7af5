"""The options for verifying and for building. A Plan has both, and no run folder stores them."""

from pathlib import Path

from wavelut.model.options import Declared, domains, option
from wavelut.model.options.domains import SWITCH, number, one_of, path, several, text, whole

STAGES = ("rtl", "synth", "placed")
SIMULATORS = ("verilator", "icarus", "ghdl")
_STAGES, _SIMULATORS = several(one_of(STAGES)), several(one_of(SIMULATORS))
_PATHS = domains.repeated(path("PATH"))


class VerifyingOptions(Declared, step="verify"):
    stages: tuple[str, ...] = option((), _STAGES, "what to check (default: all)", flag="--stage")
    simulators: tuple[str, ...] = option(
        (), _SIMULATORS, "simulators (default: all for the RTL, icarus for netlists)", flag="--sim"
    )
    vectors: int | None = option(
        None, whole(0), "random vectors per simulation (default: 500, and 100,000 on Verilator)"
    )
    formal: bool = option(False, SWITCH, "also prove the model, the HDL and the netlists equal")
    timing: bool = option(False, SWITCH, "also simulate the placed core with the placer's delays")
    timing_clock: float | None = option(
        None, number(0.001), "MHz for --timing (default: --clock, or 0.9 times the placer's Fmax)"
    )
    coverage: bool = option(False, SWITCH, "also measure the Verilog's line and toggle coverage")
    allow_skips: bool = option(False, SWITCH, "list a check that cannot run, but do not fail")
    timeout: float | None = option(None, number(0.001), "seconds for each simulation or proof")
    workers: int | None = option(
        None, whole(1), "jobs that run at once (default: one per core, up to 8)", flag="--jobs"
    )
    netlist: Path | None = option(None, path(), "check another tool's netlist", but=("run",))
    libraries: tuple[Path, ...] = option(
        (), _PATHS, "a file or folder with --netlist's cell models", flag="--library", but=("run",)
    )


class BuildingOptions(Declared, step="build"):
    pins: Path | None = option(None, path(), "pins for --part: an LPF, PCF, CST or XDC file")
    board: str | None = option(
        None, text("BOARD"), "such as icebreaker or ulx3s: add a UART link and a self-test"
    )
    program: bool = option(False, SWITCH, "load the board's bitstream with openFPGALoader")
