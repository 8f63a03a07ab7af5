"""Running any cocotb bench on any design, and turning the outcome into a Check."""

import json
import os
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

import cocotb_tools.config

from wavelut.flow import toolchain, tools
from wavelut.flow.netlist import Netlist
from wavelut.flow.wrapper import core_view
from wavelut.model.errors import WavelutError
from wavelut.sim.netlist.cells import models
from wavelut.sim.netlist.gates import to_verilog

from .failure import CheckFailed, Undecided
from .simulators import BY_NAME, COVERAGE, WAVEFORM, HdlDesign

DEFAULT_SECONDS = 120
# The user's variables that would steer cocotb, or switch off the `assert` by which benches judge.
_UNWANTED = re.compile(r"(COCOTB|GPI|PYGPI|IVERILOG)_.*|COVERAGE|GUI|PYTHON(OPTIMIZE|WARNINGS)")
# How Icarus, Verilator and GHDL print `$error` or a failed assertion. Not all of them then stop.
_HDL_ERROR = re.compile(
    r"^(?:ERROR|FATAL): .*|^.*%Error.*|^.*\((?:assertion|report) (?:error|failure)\).*",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Simulation:
    """A design on a simulator. `timeout` is the user's limit, which overrides a bench's own.

    If it `explains`, a bench repeats a failed run, for a waveform and to trace the fault.
    """

    simulator: str
    design: HdlDesign
    seed: int = 0
    timeout: float | None = None
    explains: bool = True

    def run(
        self,
        bench: Path,
        plan: object,
        *,
        links: Sequence[Path] = (),
        seconds: float = DEFAULT_SECONDS,
        waves: bool = False,
    ) -> tuple[Any, bytes | None]:
        """Run the cocotb tests in the file `bench`. A fault raises CheckFailed.

        They find `plan` in plan.json, and the files in `links` beside it, and must write
        outcome.json. The result is what they wrote there, and with `waves` the VCD text.
        """
        with tools.workspace() as work:
            (work / "wavelut_benches").symlink_to(bench.absolute().parent)
            (work / "plan.json").write_text(json.dumps(plan))
            for path in links:
                (work / path.name).symlink_to(path.absolute())
            command, limit = self._build(work, waves), self.timeout or seconds
            environment = self._environment(work, bench)
            unwanted = filter(_UNWANTED.fullmatch, os.environ.keys() - environment.keys())
            command = ["/usr/bin/env", *(f"-u{name}" for name in unwanted), *command]
            try:
                output = tools.execute(
                    self.simulator, command, work, timeout=limit, env=environment
                )
            except tools.ToolFailure as failure:
                self._check_messages(failure.output)
                raise CheckFailed(f"the simulation broke off: {failure}") from failure
            self._check_messages(output)
            results = read_results(work, output, waves)
            if self.design.coverage:
                self.design.coverage((work / COVERAGE).read_text(errors="replace"))
            return results

    def _check_messages(self, output: str) -> None:
        if found := _HDL_ERROR.search(output):
            raise CheckFailed(f"the HDL reports an error: {self._renamed(found[0][:300])}")

    def _renamed(self, message: str) -> str:
        return message.replace("core.v", f"{self.design.name or self.design.top}.v")

    def _build(self, work: Path, waves: bool) -> list[str]:
        simulator = BY_NAME[self.simulator]
        (work / f"core{simulator.suffix}").write_bytes(self.design.source)
        try:
            return simulator.build(self.design, work, waves)
        except tools.ToolFailure as failure:
            message = self._renamed(str(failure))
            raise CheckFailed(f"the HDL does not compile: {message}") from failure

    def _environment(self, work: Path, bench: Path) -> dict[str, str]:
        python, library = toolchain.embeddable_python()
        packages = Path(cocotb_tools.config.__file__).parents[1]
        return {
            "GPI_USERS": f"{library};{cocotb_tools.config.pygpi_entry_point()}",
            "PYGPI_PYTHON_BIN": str(python),
            "PYTHONPATH": f"{work}:{packages}",
            "COCOTB_TOPLEVEL": self.design.top,
            "COCOTB_TEST_MODULES": f"wavelut_benches.{bench.stem}",
            "COCOTB_RESULTS_FILE": "results.xml",
            "COCOTB_RANDOM_SEED": str(self.seed),
            "COCOTB_ANSI_OUTPUT": "0",
            "COCOTB_REWRITE_ASSERTION_FILES": "",
            # As in cocotb's makefiles.
            "COCOTB_TRUST_INERTIAL_WRITES": str(int(self.simulator != "icarus")),
        }


def read_results(work: Path, output: str, waves: bool = False) -> tuple[Any, bytes | None]:
    """What a passed bench wrote. cocotb's verdict is in results.xml, not in the exit status."""
    try:
        tests = list(ElementTree.parse(work / "results.xml").iter("testcase"))
        for test in tests:
            for fault in (*test.iter("failure"), *test.iter("error")):
                raise CheckFailed(f"the bench failed: {fault.get('message')}")
        if all(test.find("skipped") is not None for test in tests):
            raise CheckFailed("the bench ran no test")
        waveform = (work / WAVEFORM).read_bytes() if waves else None
        return json.loads((work / "outcome.json").read_bytes()), waveform
    except (OSError, ElementTree.ParseError) as error:
        raise CheckFailed(f"the bench left no result{tools.complaint(output)}") from error


def rtl_design(rtl: Path, top: str, simulator: str) -> HdlDesign:
    """The file of module `top` in the folder `rtl`, in the language that `simulator` reads."""
    path = rtl / f"{top}{BY_NAME[simulator].suffix}"
    try:
        return HdlDesign(top, path.read_bytes())
    except OSError as error:
        raise WavelutError(f"cannot read {path}: {error.strerror}") from error


def netlist_design(netlist: Netlist, top: str) -> HdlDesign:
    """A synthesized or placed netlist as Verilog without delays, with the core's own ports."""
    module, delay = core_view(netlist)
    source = to_verilog(module, top, models(netlist.family))
    return HdlDesign(top, source.encode(), is_netlist=True, delay=delay)


@dataclass(frozen=True)
class Passed:
    """The result of a bench that found no fault. `latency` is the measured one.

    `files` are for the run folder, by name.
    """

    detail: str
    samples: int = 0
    latency: int | None = None
    files: dict[str, bytes] = field(default_factory=dict, repr=False)


Bench = Callable[[Simulation], Passed]


@dataclass(frozen=True)
class Check:
    """The outcome of one simulation or proof. `waveform` is the VCD text of a failure."""

    stage: str
    simulator: str
    status: Literal["passed", "failed", "skipped"]
    detail: str
    samples: int = 0
    latency: int | None = None
    seed: int = 0
    seconds: float = 0
    waveform: bytes | None = field(default=None, repr=False)
    files: dict[str, bytes] = field(default_factory=dict, repr=False)


def attempt(stage: str, tool: str, work: Callable[[], Passed], seed: int = 0) -> Check:
    """The Check of `work`, which raises CheckFailed for a fault, or Undecided."""
    start = time.monotonic()
    status: Literal["passed", "failed", "skipped"] = "passed"
    waveform = None
    try:
        found = work()
    except (tools.MissingTool, Undecided) as reason:
        status, found = "skipped", Passed(str(reason))
    except CheckFailed as failure:
        status, found = "failed", Passed(f"stage {stage} on {tool}: {failure}")
        waveform = failure.waveform
    seconds = round(time.monotonic() - start, 2)
    figures = found.samples, found.latency, seed, seconds
    return Check(stage, tool, status, found.detail, *figures, waveform, found.files)


def carry_out(
    bench: Bench,
    stage: str,
    simulator: str,
    make_design: Callable[[], HdlDesign],
    *,
    seed: int = 0,
    timeout: float | None = None,
) -> Check:
    """Run `bench` as one Check. Making the design is part of it: a cell may have no model."""

    def simulate() -> Passed:
        return bench(Simulation(simulator, make_design(), seed, timeout))

    return attempt(stage, simulator, simulate, seed)
