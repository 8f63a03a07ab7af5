"""Compiling a design and running the bench on it, with Icarus, Verilator or GHDL.

cocotb's own runner is not used: it has no time-out, takes tools only from PATH, and exits the
process on an error.
"""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cocotb_tools.config

from wavelut.flow import toolchain, tools

from .failure import CheckFailed

WAVEFORM = "waves.vcd"


@dataclass(frozen=True)
class Design:
    """One self-contained HDL file. A waveform of a netlist shows only the ports.

    `delay` is the number of cycles that port registers add to the core's latency.
    """

    top: str
    source: bytes
    is_netlist: bool = False
    delay: int = 0


def _icarus(design: Design, work: Path, waves: bool) -> list[str]:
    (work / "options").write_text("+timescale+1ns/1ns\n")
    # Under -g2012, `always @*` blocks would not run at time zero.
    arguments = ["-g2005", "-f", "options", "-o", "core.vvp", "-s", design.top, "core.v"]
    if waves:
        dump = f'$dumpfile("{WAVEFORM}"); $dumpvars({int(design.is_netlist)}, {design.top});'
        (work / "dump.v").write_text(f"module wavelut$dump; initial begin {dump} end endmodule\n")
        arguments += ["-s", "wavelut$dump", "dump.v"]
    tools.run("iverilog", arguments, work)
    return [
        *tools.find("vvp"),
        "-n",
        "-m",
        cocotb_tools.config.lib_entry("vpi", "icarus"),
        "core.vvp",
    ]


def _verilator(design: Design, work: Path, waves: bool) -> list[str]:
    # Verilator's makefiles refuse spaces, so cocotb's files get plain paths.
    (work / "libs").symlink_to(cocotb_tools.config.libs_dir)
    shutil.copy(cocotb_tools.config.share_dir / "lib" / "verilator" / "verilator.cpp", work)
    # As one file, the run-time library compiles a third faster.
    parts = ["verilated", "verilated_dpi", "verilated_vpi", "verilated_threads", "verilator"]
    parts += ["verilated_vcd_c"] * waves
    (work / "main.cpp").write_text("".join(f'#include "{part}.cpp"\n' for part in parts))
    arguments = [
        *("--cc", "--exe", "--build", "--vpi", "--public-flat-rw", "--no-timing"),
        *("-Wno-fatal", "-Wno-lint", "--timescale", "1ns/1ns", "--default-language", "1364-2005"),
        *("--prefix", "Vtop", "--top-module", design.top, "--output-split", "0"),
        # A few thousand cycles take less time than the C++ optimizer would.
        *("-MAKEFLAGS", "OPT_FAST=-O0 VM_GLOBAL_FAST="),
        *("-LDFLAGS", f"-Wl,-rpath,{work}/libs -L{work}/libs -lcocotbvpi_verilator"),
        *(["--trace-vcd", "--trace-depth", "1" if design.is_netlist else "99"] if waves else []),
    ]
    tools.run("verilator", [*arguments, "main.cpp", "core.v"], work)
    return [str(work / "obj_dir" / "Vtop"), *(["--trace", "--trace-file", WAVEFORM] * waves)]


def _ghdl(design: Design, work: Path, waves: bool) -> list[str]:
    tools.run("ghdl", ["-a", "--std=93", "core.vhd"], work)
    tools.run("ghdl", ["-e", "--std=93", design.top], work)
    library = cocotb_tools.config.lib_entry("vpi", "ghdl")
    options = [f"--vpi={library}", "--ieee-asserts=disable", *([f"--vcd={WAVEFORM}"] * waves)]
    return [*tools.find("ghdl"), "-r", "--std=93", design.top, *options]


@dataclass(frozen=True)
class Simulator:
    """`build` compiles core`suffix` in a folder and returns the command that runs it there."""

    suffix: str
    build: Callable[[Design, Path, bool], list[str]]


BY_NAME = {
    "verilator": Simulator(".v", _verilator),
    "icarus": Simulator(".v", _icarus),
    "ghdl": Simulator(".vhd", _ghdl),
}


def simulate(
    name: str, design: Design, plan: dict[str, Any], work: Path, timeout: float, waves: bool = False
) -> list[list[str]]:
    """For each cycle of the plan, the bits of out_valid and, if that is 1, of each output."""
    simulator = BY_NAME[name]
    (work / f"core{simulator.suffix}").write_bytes(design.source)
    (work / "plan.json").write_text(json.dumps(plan))
    shutil.copy(Path(__file__).with_name("bench.py"), work / "wavelut_bench.py")
    try:
        command = simulator.build(design, work, waves)
    except tools.ToolFailure as failure:
        message = str(failure).replace("core.v", f"{design.top}.v")
        raise CheckFailed(f"the HDL does not compile: {message}") from failure
    try:
        output = tools.execute(name, command, work, timeout=timeout, env=_environment(design, work))
    except tools.ToolFailure as failure:
        raise CheckFailed(f"the simulation broke off: {failure}") from failure
    return read_results(work, output)


def _environment(design: Design, work: Path) -> dict[str, str]:
    python, library = toolchain.embeddable_python()
    packages = Path(cocotb_tools.config.__file__).parents[1]
    return {
        "GPI_USERS": f"{library};{cocotb_tools.config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": str(python),
        "PYTHONPATH": f"{work}:{packages}",
        "COCOTB_TOPLEVEL": design.top,
        "COCOTB_TEST_MODULES": "wavelut_bench",
        "COCOTB_RESULTS_FILE": "results.xml",
        "COCOTB_RANDOM_SEED": "0",
        "COCOTB_ANSI_OUTPUT": "0",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
        # Inputs change half a period from the clock edge, so writes need no scheduling.
        "COCOTB_TRUST_INERTIAL_WRITES": "1",
    }


def read_results(work: Path, output: str) -> list[list[str]]:
    """What the bench recorded. A simulator's exit status says nothing about that."""
    try:
        tests = list(ElementTree.parse(work / "results.xml").iter("testcase"))
        for test in tests:
            for fault in (*test.iter("failure"), *test.iter("error")):
                raise CheckFailed(f"the bench failed: {fault.get('message')}")
        if not tests:
            raise CheckFailed("the bench ran no test")
        return json.loads((work / "observed.json").read_bytes())
    except (OSError, ElementTree.ParseError) as error:
        raise CheckFailed(f"the bench left no result{tools.complaint(output)}") from error
