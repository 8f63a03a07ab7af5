"""Put random single faults into a core, and see which of them `verify` catches by default.

python benchmarks/mutants.py DATA_FOLDER

A fault that survives goes to the prover, which shows that it can never change an output, or finds
the sample that the vectors missed. A miss, or a survivor without a verdict, gives status 1.
"""

import argparse
import os
import random
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import harness
from faults import KINDS, Sound

from wavelut.flow.netlist import Netlist
from wavelut.folder import Folder
from wavelut.hw.interface import Interface
from wavelut.kinds import tables
from wavelut.plan import Plan
from wavelut.records import stored_core
from wavelut.sim.benches.player import play
from wavelut.sim.formal.equivalence import find_difference
from wavelut.sim.run.failure import Undecided
from wavelut.sim.run.simulation import Simulation, netlist_design, rtl_design
from wavelut.sim.run.simulators import HdlDesign
from wavelut.sim.stimulus.reference import Reference

PART, BUDGET = "lfe5u-12f", 300
CAUGHT, HARMLESS, MISSED, UNDECIDED = VERDICTS = "caught", "proven harmless", "missed", "undecided"


@cache
def load(run: Path) -> tuple[Sound, Reference, Interface]:
    interface = Interface.read(run / "rtl")
    placed = Netlist("ecp5", interface.top, (run / PART / "placed.json").read_text())
    core = Sound(rtl_design(run / "rtl", interface.top, "icarus"), placed)
    return core, tables.KIND.reference(stored_core(Folder(run)), Plan()), interface


def fails(run: Path, design: HdlDesign, simulator: str) -> bool:
    """Whether the bench sees a wrong output. HDL that does not compile is an error instead."""
    _, reference, interface = load(run)
    scripts = reference.scripts(interface, fast=simulator == "verilator")
    return play(Simulation(simulator, design), interface, scripts, 0.01).fault is not None


def judge(run: Path, seed: int, number: int) -> tuple[str, str, str]:
    """A mutant's kind, its verdict, and its description."""
    core, _, interface = load(run)
    kind = list(KINDS)[number % len(KINDS)]
    what, design = KINDS[kind](core, random.Random(f"{seed} {number}"))
    if fails(run, design, "icarus"):
        return kind, CAUGHT, what
    sound = netlist_design(core.placed, interface.top) if design.is_netlist else core.verilog
    try:
        difference = find_difference(interface, sound, design)
    except Undecided as reason:
        return kind, UNDECIDED, f"{what}: {reason}"
    if not difference:
        return kind, HARMLESS, what
    # By default Verilator runs too, on the HDL. It comes last here since it compiles slowly.
    if not design.is_netlist and fails(run, design, "verilator"):
        return kind, CAUGHT, what
    return kind, MISSED, f"{what}: it shows {difference}"


def tally(run: Path, seed: int, count: int) -> Counter[tuple[str, str]]:
    core, _, interface = load(run)
    for design in core.verilog, netlist_design(core.placed, interface.top):
        if fails(run, design, "icarus"):
            raise SystemExit("the core fails without a fault")
    counts: Counter[tuple[str, str]] = Counter()
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for kind, verdict, what in pool.map(partial(judge, run, seed), range(count)):
            counts[kind, verdict] += 1
            if verdict != CAUGHT:
                print(f"{verdict}: {what}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with power_plant.train.csv")
    parser.add_argument("--run", type=Path, help=f"take this run folder, placed on {PART}")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run = arguments.run or Path(folder) / "run"
        if not arguments.run:
            table = arguments.data / "power_plant.train.csv"
            harness.wavelut("run", table, "--target", "PE", "-o", run, "--max-luts", BUDGET,
                            "--until", "generate")  # fmt: skip
            harness.wavelut("build", run, "--part", PART)
        counts = tally(run, arguments.seed, arguments.count)
    rows = [[kind, *(counts[kind, verdict] for verdict in VERDICTS)] for kind in KINDS]
    text = harness.table(["fault", *VERDICTS], rows)
    if arguments.run or (arguments.count, arguments.seed) != (200, 0):
        print(text)
    else:
        harness.publish("verification.md", "mutants", text)
    return int(any(verdict in (MISSED, UNDECIDED) for _, verdict in counts))


if __name__ == "__main__":
    sys.exit(main())
