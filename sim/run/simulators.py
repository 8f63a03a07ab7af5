"""Compiling a design for cocotb, with Icarus, Verilator or GHDL.

cocotb's own runner is not used: it has no time-out, takes tools only from PATH, and exits the
process on an error.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

import cocotb_tools.config

from wavelut.flow import toolchain, tools

from . import cache
from .inlining import inline_tables

WAVEFORM, COVERAGE = "waves.vcd", "coverage.dat"
# How often Verilator lets logic settle within one time step, which bounds a block of vectors.
SETTLING_STEPS = 1_000_000
_RUNTIME = ("verilated", "verilated_dpi", "verilated_vpi", "verilated_threads")
_COVERAGE = ("--coverage-line", "--coverage-toggle")
# These compile a quarter faster. Another release of Verilator may need a newer C++.
_QUICK_CXX = "-std=gnu++14 -w -fno-exceptions -fno-asynchronous-unwind-tables"
# $fread locks its file for each byte, which takes longer than simulating the core.
_UNLOCKED_READS = """#include <cstdio>
namespace std { using ::getc_unlocked; }
#define fgetc getc_unlocked
"""


@dataclass(frozen=True)
class HdlDesign:
    """Self-contained HDL as one text. A waveform of a netlist shows only the ports.

    `delay` is the number of cycles that port registers add to the core's latency. A design that
    `runs_long` is worth the time of the C++ optimizer. Messages call the file `name`, or `top`.
    With `coverage`, Verilator counts lines and toggles, and that function gets its database.
    """

    top: str
    source: bytes
    is_netlist: bool = False
    delay: int = 0
    runs_long: bool = False
    name: str = ""
    coverage: Callable[[str], None] | None = None


def _compile(tool: str, arguments: list[str], product: Path, work: Path, *read: object) -> None:
    """Have `tool` make `product`, unless it is cached. `read` are the texts it depends on."""
    build = partial(tools.run, tool, arguments, work)
    # The cache would not notice a change in an included file.
    if any(isinstance(text, bytes) and b"`include" in text for text in read):
        build()
        return
    versions = tools.find(tool), _version(tool), metadata.version("cocotb")
    cache.provide(product, build, product.name, arguments, versions, read)


def _version(tool: str) -> str:
    """The pinned tools need not be asked."""
    is_pinned = Path(tools.find(tool)[0]).parent == toolchain.launchers()
    return toolchain.PINS[tool] if is_pinned else tools.version(tool)


def _icarus(design: HdlDesign, work: Path, waves: bool) -> list[str]:
    (work / "options").write_text("+timescale+1ns/1ns\n")
    # Under -g2012, `always @*` blocks would not run at time zero.
    arguments = ["-g2005", "-f", "options", "-o", "core.vvp", "-s", design.top, "core.v"]
    dump = ""
    if waves:
        dump = f'$dumpfile("{WAVEFORM}"); $dumpvars({int(design.is_netlist)}, {design.top});'
        (work / "dump.v").write_text(f"module wavelut$dump; initial begin {dump} end endmodule\n")
        arguments += ["-s", "wavelut$dump", "dump.v"]
    _compile("iverilog", arguments, work / "core.vvp", work, design.source, dump)
    library = cocotb_tools.config.lib_entry("vpi", "icarus")
    return [*tools.find("vvp"), "-n", "-m", library, "core.vvp"]


def _verilator(design: HdlDesign, work: Path, waves: bool) -> list[str]:
    # Verilator's makefiles refuse spaces, so cocotb's files get plain paths.
    (work / "libs").symlink_to(cocotb_tools.config.libs_dir)
    shutil.copy(cocotb_tools.config.share_dir / "lib" / "verilator" / "verilator.cpp", work)
    common = ["--cc", "--exe", "--build", "--vpi", "--no-timing", "--prefix", "Vtop"]
    common += ["--trace-vcd"] * waves + [*_COVERAGE] * bool(design.coverage)
    common += ["-CFLAGS", _QUICK_CXX] * (_version("verilator") == toolchain.PINS["verilator"])
    level = "-O1" if design.runs_long else "-O0"
    _verilator_runtime(common, level, work, waves)
    arguments = [
        *common,
        *("-Wno-fatal", "-Wno-lint", "--timescale", "1ns/1ns", "--default-language", "1364-2005"),
        *("--top-module", design.top, "--public-depth", "1", "--output-split", "0"),
        *("--converge-limit", str(SETTLING_STEPS)),
        # cocotb's verilator.cpp joins the model's own files, so that headers are read only once.
        *("-MAKEFLAGS", f"OPT_FAST={level} VM_GLOBAL_FAST= --eval=VM_FAST=verilator"),
        *("-LDFLAGS", "../runtime/runtime.o -L../libs -lcocotbvpi_verilator -Wl,-rpath,libs"),
        *(["--trace-depth", "1"] if waves and design.is_netlist else []),
        "core.v",
    ]
    program, source = work / "obj_dir" / "Vtop", design.source
    if design.runs_long and not (design.is_netlist or design.coverage):
        source = inline_tables(source)
        (work / "core.v").write_bytes(source)
        # This pass would break the tables up again.
        arguments.append("-fno-dfg")
    _compile("verilator", arguments, program, work, source)
    return [str(program), *(["--trace", "--trace-file", WAVEFORM] * waves)]


def _verilator_runtime(common: list[str], level: str, work: Path, waves: bool) -> None:
    """Verilator's library is the same for every design. As one file it compiles a third faster."""
    parts = [*_RUNTIME, *["verilated_vcd_c"] * waves, *["verilated_cov"] * (_COVERAGE[0] in common)]
    source = _UNLOCKED_READS + "".join(f'#include "{part}.cpp"\n' for part in parts)
    (work / "runtime.cpp").write_text(source)
    (work / "empty.v").write_text("module empty; endmodule\n")
    arguments = [*common, "--Mdir", "runtime", "-MAKEFLAGS", f"OPT_FAST={level} runtime.o"]
    product = work / "runtime" / "runtime.o"
    _compile("verilator", [*arguments, "runtime.cpp", "empty.v"], product, work, source)


def _ghdl(design: HdlDesign, work: Path, waves: bool) -> list[str]:
    tools.run("ghdl", ["-a", "--std=93", "core.vhd"], work)
    tools.run("ghdl", ["-e", "--std=93", design.top], work)
    library = cocotb_tools.config.lib_entry("vpi", "ghdl")
    options = [f"--vpi={library}", "--ieee-asserts=disable", *([f"--vcd={WAVEFORM}"] * waves)]
    return [*tools.find("ghdl"), "-r", "--std=93", design.top, *options]


@dataclass(frozen=True)
class Simulator:
    """`build` compiles core`suffix` in a folder and returns the command that runs it there."""

    suffix: str
    build: Callable[[HdlDesign, Path, bool], list[str]]


BY_NAME = {
    "verilator": Simulator(".v", _verilator),
    "icarus": Simulator(".v", _icarus),
    "ghdl": Simulator(".vhd", _ghdl),
}
