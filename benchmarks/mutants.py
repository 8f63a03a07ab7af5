"""Put random single faults into cores of every kind, and see which `verify` catches by default.

python benchmarks/mutants.py DATA_FOLDER

A fault that survives goes to the prover, which shows that it can never change an output, or finds
inputs that the vectors missed. A miss, or a survivor without a verdict, gives status 1.
"""

import argparse
import os
import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, islice
from pathlib import Path

import harness
from faults import Verilog, lut_mutant, vhdl_mutant

from wavelut import kinds
from wavelut.flow.netlist import Netlist
from wavelut.folder import Folder
from wavelut.hw.interface import Interface
from wavelut.model.reloadable.design import Design
from wavelut.model.reloadable.registers import register_map
from wavelut.pipeline.targets import bus_bench
from wavelut.plan import Plan
from wavelut.records import stored_core
from wavelut.sim.formal.equivalence import find_difference, run_miter
from wavelut.sim.formal.session import proof_session
from wavelut.sim.run.failure import CheckFailed, Undecided
from wavelut.sim.run.simulation import Bench, Simulation, netlist_design, rtl_design
from wavelut.sim.run.simulators import HdlDesign

PART, PROOF_SECONDS = "lfe5u-12f", 60
CAUGHT, HARMLESS, MISSED, UNDECIDED = VERDICTS = "caught", "proven harmless", "missed", "undecided"
_SAME_LOGIC = """
read_verilog gold.v; rename {top} gold; read_verilog other.v; rename {top} other
proc -norom; memory_collect; memory_map; dffunmap; opt_clean; expose -evert-dff t:$dff
miter -equiv -flatten gold other miter; hierarchy -top miter; select -assert-none t:$dff
opt_merge -share_all; opt_expr -keepdc; opt_clean; sat -timeout 5 -verify -prove trigger 0 miter
"""
_SERIES = "gas_furnace.train.csv --target co2"
CORES = {
    "plant": "power_plant.train.csv --target PE --max-luts 200",
    "series": f"{_SERIES} --lags 3 --max-luts 150 --flags warmup,clamped --bus axis",
    "programmable": f"{_SERIES} --lags 1 --core programmable --hidden 1 --wavelets 2 --fold 4",
    "learning": f"{_SERIES} --lags 1 --core learning --wavelets 2 --fold 4 --update-delay 1"
    " --adapt centres,widths,alphas",
}


@dataclass(frozen=True)
class Core:
    """A run folder without a fault, and the bench that `verify` takes for it."""

    run: Path
    interface: Interface
    bench: Bench
    verilog: Verilog

    def design(self, text: str) -> HdlDesign:
        return HdlDesign(self.interface.top, text.encode())


@cache
def load(run: Path) -> Core:
    stored, interface = stored_core(Folder(run)), Interface.read(run / "rtl")
    verilog = Verilog(rtl_design(stored.rtl, interface.top, "icarus").source.decode())
    return Core(run, interface, kinds.find(stored.options.core).bench(stored, Plan()), verilog)


@dataclass(frozen=True)
class Mutant:
    """`simulators` are those that `verify` runs on it, the cheapest first.

    `differs` asks the prover whether it can change an output.
    """

    what: str
    design: HdlDesign
    bench: Bench
    simulators: tuple[str, ...]
    differs: Callable[[], object]
    # A brief attempt, where the whole proof would take longer than the slower simulators.
    differs_plainly: Callable[[], object] | None = None


def _of_tables(core: Core, what: str, text: str) -> Mutant:
    design, sound = core.design(text), core.design(core.verilog.text)
    differs = partial(find_difference, core.interface, sound, design, timeout=PROOF_SECONDS)
    return Mutant(what, design, core.bench, ("icarus", "verilator"), differs)


def _in_logic(choose: Callable, core: Core, rng: random.Random) -> Mutant:
    """`choose` takes a statement, and the signals that feed out_valid, the result and flags."""
    verilog, outputs = core.verilog, list(core.interface.outputs)
    cones = [verilog.feeding(ports) for ports in (["out_valid"], outputs[:1], outputs[1:])]
    live = set().union(*cones)
    among = [each for each in verilog.statements if each.name in live and choose(each, *cones)]
    return _of_tables(core, *verilog.mutant(among, rng))


def _lost_register(core: Core, rng: random.Random) -> Mutant:
    return _of_tables(core, *core.verilog.without_register(core.verilog.statements, rng))


def _in_vhdl(core: Core, rng: random.Random) -> Mutant:
    sound = rtl_design(core.run / "rtl", core.interface.top, "ghdl").source.decode()
    what, text = vhdl_mutant(sound, rng)
    designs = core.design(core.verilog.text), core.design(text)
    differs = partial(
        find_difference, core.interface, *designs, in_vhdl=True, timeout=PROOF_SECONDS
    )
    return Mutant(what, designs[1], core.bench, ("ghdl",), differs)


@cache
def _placed(run: Path, top: str) -> tuple[Netlist, HdlDesign]:
    placed = Netlist("ecp5", top, (run / PART / "placed.json").read_text())
    return placed, netlist_design(placed, top)


def _in_placed(core: Core, rng: random.Random) -> Mutant:
    placed, sound = _placed(core.run, core.interface.top)
    what, design = lut_mutant(placed, sound, rng)
    differs = partial(find_difference, core.interface, sound, design, timeout=PROOF_SECONDS)
    return Mutant(what, design, core.bench, ("icarus",), differs)


def _in_bus(core: Core, rng: random.Random) -> Mutant:
    bus = core.interface.bus
    wrapper = Verilog(rtl_design(core.run / "rtl", bus["top"], "icarus").source.decode())
    inner = {"s_axis_tready", "m_axis_tvalid", "m_axis_tdata", "m_axis_tlast"}
    what, text = wrapper.mutant([s for s in wrapper.statements if s.name != "unused"], rng)
    widths = {f"{side}_tdata": 8 * bus[side]["bytes"] for side in ("s_axis", "m_axis")}
    widths |= dict.fromkeys([*inner - {"m_axis_tdata"}, "aresetn", "m_axis_tready"], 1)
    widths |= {"s_axis_tvalid": 1, "s_axis_tlast": 1}
    outputs = {"s_axis_tready": [], "m_axis_tvalid": ["m_axis_tdata", "m_axis_tlast"]}
    miter = _miter(widths, outputs, "aclk", "aresetn", cycles := bus["latency"] + 2)
    differs = partial(_differs, miter, core.verilog.text + wrapper.text, text, bus["top"], cycles)
    design = HdlDesign(bus["top"], (core.verilog.text + text).encode())
    return Mutant(what, design, bus_bench(core.bench), ("icarus", "verilator"), differs)


def _in_reloadable(core: Core, rng: random.Random) -> Mutant:
    widths, verilog = core.bench.widths, core.verilog
    outputs = {
        name: [] for name in widths if name.endswith("ready") and name[-7:-5] not in ("_b", "_r")
    }
    outputs |= {"out_valid": list(core.interface.outputs), "s_axi_bvalid": ["s_axi_bresp"]}
    outputs |= {"s_axi_rvalid": ["s_axi_rresp", "s_axi_rdata"]}
    live = verilog.feeding([*outputs, *(name for own in outputs.values() for name in own)])
    padding = _padding(core.bench.design)
    among = [s for s in verilog.statements if s.name in live and (s.name, s.word) not in padding]
    what, text = verilog.mutant(among, rng)
    miter = _miter({n: w for n, w in widths.items() if n != "clk"}, outputs, "clk", "rst", 2)
    differs = partial(_differs, miter, verilog.text, text, core.interface.top, 2)

    def plainly() -> str | None:
        same = _has_same_logic(verilog.text, text, core.interface.top)
        return None if same else differs(quick=True)

    return Mutant(what, core.design(text), core.bench, ("icarus", "verilator"), differs, plainly)


def _padding(design: Design) -> set[tuple[str, int]]:
    """The words of a lane's memories that shape no wavelet, by the memory's name and their address.

    Such a slot has a weight of 0 that no register can write, so a change in them is no fault.
    """
    return {
        (f"{copy}_{group}_{indices[0]}", slot)
        for group, indices in register_map(design).banks
        for copy in ("staged", "active")
        for slot in range(len(indices), 2 * design.fold)
        if group != "weight"
    }


def _has_same_logic(sound: str, faulty: str, top: str) -> bool:
    """Whether both start alike, and from any state give the same outputs and the same next state.

    All but the fault's own logic is merged first, so no multiplier has to be compared.
    """
    if re.findall(r"initial .*", sound) != re.findall(r"initial .*", faulty):
        return False
    with suppress(Undecided), proof_session(PROOF_SECONDS) as session:
        (session.work / "gold.v").write_text(sound)
        (session.work / "other.v").write_text(faulty)
        session.yosys(_SAME_LOGIC.format(top=top))
        return True
    return False


def _miter(
    widths: dict[str, int], outputs: dict[str, list[str]], clock: str, reset: str, cycles: int
) -> str:
    """`outputs` has each handshake, with the ports that count while it is high."""
    driven = [*outputs, *(name for own in outputs.values() for name in own)]
    inputs = [name for name in widths if name not in driven]
    ports = "".join(f"input [{widths[name] - 1}:0] {name}, " for name in inputs)
    lines = [f"module miter(input clk, {ports}output differs);", f"reg [{cycles - 1}:0] past = 0;"]
    lines.append(f"always @(posedge clk) past <= {{past, 1'b1}}; wire on = past[{cycles - 1}];")
    for side in "gold", "other":
        lines += [f"wire [{widths[name] - 1}:0] {side}_{name};" for name in driven]
        pins = [
            f".{name}(on ? {name} : {widths[name]}'d{int(name == reset == 'rst')})"
            for name in inputs
        ]
        pins += [f".{name}({side}_{name})" for name in driven]
        lines.append(f"wavelut${side} {side}(.{clock}(clk), {', '.join(pins)});")
    tests = [f"gold_{flag} != other_{flag}" for flag in outputs]
    tests += [f"gold_{flag} && gold_{n} != other_{n}" for flag, own in outputs.items() for n in own]
    return "\n".join([*lines, f"assign differs = on && ({' || '.join(tests)});", "endmodule"])


def _differs(
    miter: str, sound: str, faulty: str, top: str, cycles: int, quick: bool = False
) -> str | None:
    with proof_session(PROOF_SECONDS) as session:
        example = run_miter(
            session, miter, sound.encode(), faulty.encode(), top, cycles, quick=quick
        )
    return None if example is None else f"after {len(example.split()) - 1} cycles"


# The cores that each kind of fault goes into, and how.
KINDS: dict[str, tuple[list[str], Callable[[Core, random.Random], Mutant]]] = {
    "table word": (["plant", "series"], partial(_in_logic, lambda s, *_: s.is_content)),
    "arithmetic": (["plant"], partial(_in_logic, lambda s, *_: not (s.is_content or s.clocked))),
    "lost register": (["plant"], _lost_register),
    "reset or valid bit": (
        ["plant", "series"],
        partial(_in_logic, lambda s, valid, *_: s.name in valid or "rst" in s.reads),
    ),
    "delay line": (["series"], partial(_in_logic, lambda s, *_: s.clocked and s.name in s.reads)),
    "flag": (
        ["series"],
        partial(_in_logic, lambda s, valid, result, _: s.name not in valid | result),
    ),
    "VHDL": (["plant", "series"], _in_vhdl),
    "placed LUT bit": (["plant"], _in_placed),
    "bus": (["series"], _in_bus),
    "programmable core": (["programmable"], _in_reloadable),
    "learning core": (["learning"], _in_reloadable),
}


def fails(bench: Bench, design: HdlDesign, simulator: str) -> bool:
    """Whether the check fails. HDL that does not compile is an error instead."""
    try:
        bench(Simulation(simulator, design, explains=False))
    except CheckFailed as failure:
        if "does not compile" in str(failure):
            raise
        return True
    return False


def judge(work: Path, seed: int, kind: str, number: int) -> tuple[str, str, str]:
    """A mutant's kind, its verdict, and its description."""
    cores, make = KINDS[kind]
    rng = random.Random(f"{seed} {kind} {number}")
    while True:
        mutant = make(load(work / (core := rng.choice(cores))), rng)
        # A text that does not compile would be caught for nothing, so another is drawn.
        with suppress(CheckFailed):
            return kind, *_verdict(mutant, f"{core}, {mutant.what}")


def _verdict(mutant: Mutant, what: str) -> tuple[str, str]:
    first, *slower = mutant.simulators
    if fails(mutant.bench, mutant.design, first):
        return CAUGHT, what
    # The prover is quicker than Verilator's compiler, and spares it the harmless ones.
    verdict, why = _proven(mutant.differs_plainly or mutant.differs)
    if verdict != HARMLESS and any(fails(mutant.bench, mutant.design, each) for each in slower):
        return CAUGHT, what
    if verdict == UNDECIDED and mutant.differs_plainly:
        verdict, why = _proven(mutant.differs)
    return verdict, what + why


def _proven(differs: Callable[[], object]) -> tuple[str, str]:
    try:
        return (MISSED, f": it shows {found}") if (found := differs()) else (HARMLESS, "")
    except Undecided as reason:
        return UNDECIDED, f": {reason}"


def prepare(data: Path, work: Path, chosen: list[str]) -> None:
    """Make the cores that are not there yet. Without a fault, each must pass every bench."""
    for name in {name for kind in chosen for name in KINDS[kind][0]}:
        if not (run := work / name).exists():
            table, *options = CORES[name].split()
            harness.wavelut("run", data / table, *options, "-o", run, "--until", "generate")
            harness.wavelut("verify", run, "--stage", "rtl")
            if name == "plant":
                harness.wavelut("verify", run, "--stage", "placed", "--part", PART)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--work", type=Path, help="keep the cores in this folder, for another run")
    parser.add_argument("--kind", choices=KINDS, action="append", help="only these faults")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    chosen, counts = arguments.kind or list(KINDS), Counter[tuple[str, str]]()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(arguments.jobs) as pool:
        prepare(arguments.data, work := arguments.work or Path(folder), chosen)
        # The kinds take turns. A reloadable core's mutants cost far more, and get every other one.
        turns = ((kind, n) for n in count() for kind in chosen if n % 2 == 0 or "core" not in kind)
        drawn = zip(*islice(turns, arguments.count), strict=True)
        for kind, verdict, what in pool.map(partial(judge, work, arguments.seed), *drawn):
            counts[kind, verdict] += 1
            print(f"{verdict}: {kind}: {what}", flush=True)
    rows = [[kind, *(counts[kind, verdict] for verdict in VERDICTS)] for kind in chosen]
    text = harness.table(["fault", *VERDICTS], rows)
    if arguments.work or arguments.kind or (arguments.count, arguments.seed) != (500, 0):
        print(text)
    else:
        harness.publish("verification.md", "mutants", text)
    return int(any(verdict in (MISSED, UNDECIDED) for _, verdict in counts))


if __name__ == "__main__":
    sys.exit(main())
