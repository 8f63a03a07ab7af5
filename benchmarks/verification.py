"""Measure verification, and rebuild the tables of docs/verification.md.

python benchmarks/verification.py DATA_FOLDER

The figures are CPU times, of all processes together.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import harness
import numpy as np
from headline.peers import generated, read_peers, trained

from wavelut.flow import synthesis, tools
from wavelut.folder import Folder
from wavelut.hw.interface import Interface
from wavelut.kinds import tables
from wavelut.model.program import Program
from wavelut.plan import Plan
from wavelut.records import stored_core
from wavelut.sim.formal.conformance import prove_program
from wavelut.sim.formal.equivalence import prove
from wavelut.sim.run.simulation import Passed, attempt, carry_out, netlist_design, rtl_design
from wavelut.sim.stimulus.reference import MAX_VECTORS

PAGE = "verification.md"
PARTS = ("speed", "proofs")


def seconds(work: Callable[[], object]) -> float:
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def block_rate(run: Path) -> float:
    """Vectors a second, from drawing them to the verdict, once the build is in the cache."""
    bench = tables.KIND.bench(stored_core(Folder(run)), Plan(vectors=MAX_VECTORS))
    design = rtl_design(run / "rtl", Interface.read(run / "rtl").top, "verilator")

    def check() -> None:
        outcome = carry_out(bench, "rtl", "verilator", lambda: design)
        assert outcome.status == "passed", outcome.detail

    check()
    return MAX_VECTORS / seconds(check)


def per_cycle_rate(run: Path) -> float:
    """Cycles a second of the bench in testbench/, as cocotb times it, without start-up."""
    folders = Path(sys.executable).parent, tools.folder()
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    bench = run / "testbench"
    subprocess.run(["make", "SIM=verilator"], cwd=bench, env=os.environ | {"PATH": path},
                   check=True, capture_output=True, timeout=harness.TIMEOUT)  # fmt: skip
    (test,) = ElementTree.parse(bench / "results.xml").iter("testcase")
    return len((bench / "inputs.txt").read_text().splitlines()) / float(test.attrib["time"])


def speed(data: Path, work: Path) -> str:
    run, table = work / "plant", data / "power_plant.train.csv"
    harness.wavelut("run", table, "--target", "PE", "-o", run, "--until", "generate")
    os.environ["WAVELUT_CACHE"] = str(work / "cache")
    first, again = (seconds(lambda: harness.wavelut("verify", run)) for _ in range(2))
    sites = harness.report(run)["parts"]["xc7vx485t"]["cost"]["luts"]
    rate, slow = block_rate(run), per_cycle_rate(run)
    rows = [
        ["`wavelut verify`, all stages, nothing cached", f"{first:.0f} s"],
        ["the same again, with its builds and netlists kept", f"{again:.0f} s"],
        [
            f"{MAX_VECTORS:,} vectors on Verilator, built before",
            f"{rate / 1e6:.1f} million a second",
        ],
        [
            "the per-cycle bench in `testbench/` on Verilator",
            f"{slow:,.0f} cycles a second, by the wall clock",
        ],
    ]
    header = [f"the default power_plant core, {sites:,} Virtex-7 sites", "in CPU time"]
    return f"{harness.table(header, rows)}\n\nOn {harness.machine()}."


def telling_bits(program: Program) -> str:
    """The input bits of a sample whose result changes if the first port is inverted."""
    ports, random = program.inputs, np.random.default_rng(0)
    codes = np.column_stack([random.integers(port.low, port.high + 1, 1000) for port in ports])
    inverted = np.c_[ports[0].low + ports[0].high - codes[:, 0], codes[:, 1:]]
    sample = codes[(program.run(codes) != program.run(inverted)).any(axis=1)][0]
    pairs = zip(sample, ports, strict=True)
    return "".join(str(code >> k & 1) for code, port in pairs for k in range(port.width))


def trapped(interface: Interface, magic: str, verilog: str, vhdl: str) -> tuple[str, str]:
    """Both languages, with one port inverted at a single value of up to 32 input bits."""
    bits = [(name, k) for name, port in interface.inputs.items() for k in range(port.width)][:32]
    magic, (victim, port) = magic[: len(bits)], next(iter(interface.inputs.items()))

    def with_trap(text: str, body: int, declaration: str) -> str:
        return text[:body] + declaration + re.sub(rf"\b{victim}\b", "trap", text[body:])

    word = ", ".join(f"{name}[{k}]" for name, k in bits)
    test = f"{{{word}}} == {len(bits)}'b{magic}"
    trap = f"wire [{port.width - 1}:0] trap = {test} ? ~{victim} : {victim};"
    verilog = with_trap(verilog, verilog.index("\n);\n") + 4, trap)
    test = " and ".join(
        f"{name}({k}) = '{bit}'" for (name, k), bit in zip(bits, magic, strict=True)
    )
    trap = f"signal trap : std_logic_vector({victim}'range);\nbegin\n"
    trap += f"trap <= not {victim} when {test} else {victim};"
    return verilog, with_trap(
        vhdl.replace("\nbegin\n", "\n\0", 1), vhdl.index("\nbegin\n") + 1, trap
    ).replace("\0", "")


def proof_row(run: Path, netlist: bool) -> list[str]:
    """The verdict and the CPU seconds of each proof of a run folder's core."""
    rtl, reference = run / "rtl", tables.KIND.reference(stored_core(Folder(run)), Plan())
    interface = Interface.read(rtl)
    verilog, vhdl = (rtl_design(rtl, interface.top, tool) for tool in ("icarus", "ghdl"))
    traps = trapped(
        interface, telling_bits(reference.program), verilog.source.decode(), vhdl.source.decode()
    )
    proofs = [
        partial(prove_program, reference, interface, verilog.source),
        partial(prove, rtl, vhdl, in_vhdl=True),
        partial(prove_program, reference, interface, traps[0].encode()),
        partial(prove_program, reference, interface, traps[1].encode(), in_vhdl=True),
    ]
    if netlist:
        made = synthesis.synthesize(verilog.source.decode(), interface.top, "xcup")
        proofs.append(partial(prove, rtl, netlist_design(made, interface.top)))

    def verdict(proof: Callable[[], Passed]) -> str:
        before, status = sum(os.times()[:4]), attempt("", "", proof).status
        word = {"passed": "equal", "failed": "differs", "skipped": "not proven"}[status]
        return f"{word}, {sum(os.times()[:4]) - before:.1f} s"

    return list(map(verdict, proofs))


def proofs(data: Path, work: Path, every: bool, netlist: bool) -> str:
    peers = [peer for peer in read_peers(data) if peer.is_target and peer.budget < 1000]
    if not every:
        peers = list({p.dataset: p for p in sorted(peers, key=lambda p: p.budget)}.values())
    rows = []
    for peer in sorted(peers, key=lambda peer: (peer.dataset, peer.budget)):
        run = generated(trained(data, peer, 0, work), peer)
        rows.append([peer.dataset, peer.budget, *proof_row(run, netlist)])
        print(*rows[-1], sep=" | ", flush=True)
    header = ["data", "budget", "Program", "VHDL", "trap in the Verilog", "trap in the VHDL"]
    return harness.table(header + ["netlist"] * netlist, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data sets")
    parser.add_argument("--only", choices=PARTS, action="append", help="rebuild just this part")
    parser.add_argument("--every", action="store_true", help="prove the smaller cores too")
    parser.add_argument("--netlist", action="store_true", help="prove a netlist of each too")
    arguments = parser.parse_args()
    data, parts = arguments.data.resolve(), arguments.only or PARTS
    with tempfile.TemporaryDirectory() as folder:
        if "speed" in parts:
            harness.publish(PAGE, "speed", speed(data, Path(folder)))
        if "proofs" in parts:
            harness.publish(
                PAGE, "proofs", proofs(data, Path(folder), arguments.every, arguments.netlist)
            )


if __name__ == "__main__":
    main()
