"""Proofs that a design equals the exported Verilog, by Yosys and the ABC that comes with it.

Both designs are reset until no register depends on the power-up state. From there ABC proves by
induction that no sequence of inputs, gaps and resets makes their outputs differ.
"""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from wavelut.flow import tools
from wavelut.hw.interface import Interface
from wavelut.sim.run.failure import CheckFailed, Undecided
from wavelut.sim.run.ports import code_of, input_widths, output_widths, split
from wavelut.sim.run.simulation import Passed, rtl_design
from wavelut.sim.run.simulators import HdlDesign
from wavelut.sim.templates import fill

from .vhdl_reading import padded, verilog_in

DEFAULT_SECONDS = 600
_READ = """
read_verilog gold.v; rename {top} wavelut$gold
read_verilog other.v; rename {top} wavelut$other
read_verilog miter.v; hierarchy -check -top miter
proc -norom; flatten; memory_collect; memory_map; opt_clean
opt_expr -keepdc t:$mul; opt_clean; wreduce -keepdc t:$mul
techmap -map look_up.v; bmuxmap; dffunmap; simplemap; techmap
setundef -undriven -anyseq; opt_clean -purge
rename -enumerate t:$anyseq; expose -evert t:$anyseq
write_blif miter.blif
"""
# A register that the reset leaves undefined becomes a free input.
_PROVE = """
read_blif miter.blif; strash; cycle -x -F {reset_cycles}; logic; undc; strash; zero
&get; &scl; &scorr -C 20000; &put
dprove; write_cex -a difference
"""
# ABC words its verdict in another way once no register is left.
_EQUAL = re.compile(r"^(Networks are equivalent|UNSATISFIABLE)", re.MULTILINE)
_DIFFERENT = re.compile(
    r"^(Networks are (NOT EQUIVALENT|not equivalent)|SATISFIABLE)", re.MULTILINE
)


def prove(
    rtl: Path, design: HdlDesign, *, in_vhdl: bool = False, timeout: float | None = None
) -> Passed:
    """Prove that `design` equals the Verilog in `rtl`. Raises CheckFailed or Undecided."""
    interface = Interface.read(rtl)
    gold = rtl_design(rtl, interface.top, "icarus")
    subject = "the VHDL" if in_vhdl else "the netlist"
    if difference := find_difference(interface, gold, design, in_vhdl=in_vhdl, timeout=timeout):
        raise CheckFailed(f"{subject} differs from the Verilog: {difference}")
    return Passed(f"{subject} is proven equal to the Verilog, for all inputs after a reset")


def find_difference(
    interface: Interface,
    gold: HdlDesign,
    other: HdlDesign,
    *,
    in_vhdl: bool = False,
    timeout: float | None = None,
) -> str | None:
    """A description of inputs on which two designs differ, or None if they never do."""
    limit = timeout or DEFAULT_SECONDS
    deadline = time.monotonic() + limit
    reset_cycles = interface.latency + other.delay + 3
    ports = {"inputs": input_widths(interface), "outputs": output_widths(interface)}
    miter = fill("miter.v", **ports, delay=other.delay - gold.delay, reset_cycles=reset_cycles)
    with tools.workspace() as work:

        def run(tool: str, *arguments: str) -> str:
            left = max(deadline - time.monotonic(), 0.001)
            return tools.run(tool, arguments, work, timeout=left, env=_environment())

        (work / "gold.v").write_bytes(gold.source)
        (work / "other.v").write_bytes(other.source)
        (work / "miter.v").write_text(miter)
        (work / "look_up.v").write_text(fill("look_up.v"))
        (work / "read.ys").write_text(_READ.format(top=interface.top))
        (work / "prove.abc").write_text(_PROVE.format(reset_cycles=reset_cycles))
        try:
            if in_vhdl:
                vhdl = padded(other.source.decode("latin-1"))
                (work / "other.vhd").write_text(vhdl, encoding="latin-1")
                run("ghdl", "-a", "--std=93", "other.vhd")
                verilog = run("ghdl", "--synth", "--std=93", "--out=verilog", interface.top)
                (work / "other.v").write_text(verilog_in(verilog))
            run("yosys", "-q", "read.ys")
            _check_clocks((work / "miter.blif").read_text())
            verdict = run("yosys", "-Q", "-T", "-p", "exec -- yosys-abc -s -f prove.abc")
        except tools.ToolFailure as failure:
            if time.monotonic() >= deadline:
                message = f"not proven: the proof ran out of time after {limit:g} s (--timeout)"
                raise Undecided(message) from failure
            raise Undecided(f"not proven: the designs cannot be read: {failure}") from failure
        if _EQUAL.search(verdict) and "non-driven" not in verdict:
            return None
        if not _DIFFERENT.search(verdict):
            raise Undecided(f"not proven: ABC came to no verdict{tools.complaint(verdict)}")
        if not (work / "difference").exists():
            return "ABC gives no example"
        frames = (work / "difference").read_text().partition("#")[0].split("\n")[1:]
        return _describe([frame for frame in frames if frame], interface, other.delay)


def _environment() -> dict[str, str]:
    """A Yosys of the user's own has its ABC beside it."""
    return {"PATH": f"{Path(tools.find('yosys')[0]).parent}{os.pathsep}{os.environ['PATH']}"}


def _check_clocks(blif: str) -> None:
    """ABC takes every register to be on the rising edge of the one clock."""
    clocks = set(re.findall(r"^\.latch \S+ \S+ (\S+ \S+)", blif, re.MULTILINE))
    if clocks - {"re clk"} or ".subckt" in blif:
        raise Undecided(
            "not proven: only plain registers on the rising edge of clk can be compared"
        )


def _describe(frames: Sequence[str], interface: Interface, delay: int) -> str:
    """Describe ABC's counterexample. A frame is one cycle: clk, then the inputs from bit 0 up."""
    start = len(frames) - 1 - interface.latency - delay
    when = f"{len(frames) - 1} cycles after a reset"
    if start < 0 or frames[start][1:3] != "01":
        return f"out_valid does, {when}"
    bits = split(frames[start][1:], input_widths(interface))
    codes = (f"{name}={code_of(bits[name], port)}" for name, port in interface.inputs.items())
    return f"{when}, for the sample {', '.join(codes)}"
