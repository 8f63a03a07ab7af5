"""Proofs that a design equals the exported Verilog, by Yosys and the ABC that comes with it.

Both designs are reset until no register depends on the power-up state. From there ABC proves by
induction that no sequence of inputs, gaps and resets makes their outputs differ.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from wavelut.flow.synthesis import LOOK_UP_RULE
from wavelut.hw.interface import Interface
from wavelut.sim.run.failure import CheckFailed, Undecided
from wavelut.sim.run.ports import code_of, input_widths, output_widths, split
from wavelut.sim.run.simulation import Passed, rtl_design
from wavelut.sim.run.simulators import HdlDesign
from wavelut.sim.templates import fill

from .session import ONLY_PLAIN_REGISTERS, ProofSession, proof_session
from .vhdl_reading import padded, verilog_in

# Without -noalias, a bit that nothing drives or reads would make ABC warn, and void the proof.
_READ = """
read_verilog gold.v; rename {top} wavelut$gold
read_verilog other.v; rename {top} wavelut$other
read_verilog miter.v; hierarchy -check -top miter
proc -norom; flatten; memory_collect; memory_map; opt_clean
opt_expr -keepdc t:$mul; opt_clean; wreduce -keepdc t:$mul
techmap -map look_up.v; bmuxmap; dffunmap; simplemap; techmap
setundef -undriven -anyseq; opt_clean -purge
rename -enumerate t:$anyseq; expose -evert t:$anyseq
write_blif -noalias miter.blif
"""
# A register that the reset leaves undefined becomes a free input.
_PROVE = """
read_blif miter.blif; strash; cycle -x -F {reset_cycles}; logic; undc; strash; zero
&get; &scl; &scorr -C {conflicts}; &put
dprove{options}; write_cex -a example
"""
# No bounded search, retiming, induction over several cycles, interpolation, BDDs or PDR.
_QUICK = " -b -r -m -j -p -V 0 -F 1 -C 100"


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
    reset_cycles = interface.latency + other.delay + 3
    ports = {"inputs": input_widths(interface), "outputs": output_widths(interface)}
    miter = fill("miter.v", **ports, delay=other.delay - gold.delay, reset_cycles=reset_cycles)
    with proof_session(timeout) as session:
        verilog = as_verilog(session, other) if in_vhdl else other.source
        example = run_miter(session, miter, gold.source, verilog, interface.top, reset_cycles)
    if example is None:
        return None
    frames = list(filter(None, example.split("\n")[1:]))
    return _describe(frames, interface, other.delay) if frames else "ABC gives no example"


def run_miter(
    session: ProofSession,
    miter: str,
    gold: bytes,
    other: bytes,
    top: str,
    reset_cycles: int,
    *,
    quick: bool = False,
) -> str | None:
    """None if the output of `miter` stays low. It holds two modules `top`, which are renamed.

    A `quick` proof only merges registers that are plainly equal, and is often Undecided.
    """
    texts = {"miter.v": miter.encode(), "look_up.v": LOOK_UP_RULE.encode()}
    for name, text in (texts | {"gold.v": gold, "other.v": other}).items():
        (session.work / name).write_bytes(text)
    session.yosys(_READ.format(top=top))
    effort = {"conflicts": 100, "options": _QUICK} if quick else {"conflicts": 20000, "options": ""}
    _check_clocks((session.work / "miter.blif").read_text())
    return session.example(_PROVE.format(reset_cycles=reset_cycles, **effort))


def as_verilog(session: ProofSession, vhdl: HdlDesign) -> bytes:
    """What GHDL's synthesis makes of a design."""
    text = padded(vhdl.source.decode("latin-1"))
    (session.work / "other.vhd").write_text(text, encoding="latin-1")
    session.run("ghdl", "-a", "--std=93", "other.vhd")
    return verilog_in(
        session.run("ghdl", "--synth", "--std=93", "--out=verilog", vhdl.top)
    ).encode()


def _check_clocks(blif: str) -> None:
    """ABC takes every register to be on the rising edge of the one clock."""
    clocks = set(re.findall(r"^\.latch \S+ \S+ (\S+ \S+)", blif, re.MULTILINE))
    if clocks - {"re clk"} or ".subckt" in blif:
        raise Undecided(ONLY_PLAIN_REGISTERS)


def _describe(frames: Sequence[str], interface: Interface, delay: int) -> str:
    """Describe ABC's counterexample. A frame is one cycle: clk, then the inputs from bit 0 up."""
    start = len(frames) - 1 - interface.latency - delay
    when = f"{len(frames) - 1} cycles after a reset"
    if start < 0 or frames[start][1:3] != "01":
        return f"out_valid does, {when}"
    bits = split(frames[start][1:], input_widths(interface))
    codes = (f"{name}={code_of(bits[name], port)}" for name, port in interface.inputs.items())
    return f"{when}, for the sample {', '.join(codes)}"
