"""A core with its bus on each part: cost, netlist check and timing. `jobs` checks its HDL."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING

from wavelut.flow import parts, placement, synthesis
from wavelut.flow.netlist import Netlist, design_text
from wavelut.flow.wrapper import CLOCK
from wavelut.folder import Folder
from wavelut.hw.interface import Interface
from wavelut.records import RESULTS, RTL, Json, options_of
from wavelut.text import table

from .board_results import FAILED, NOT_RUN, PASSED, stage_row

if TYPE_CHECKING:
    from wavelut.plan import Plan
    from wavelut.sim.run.simulation import Check

RECORD = replace(RESULTS, name="axis/checks.json")


def check(folder: Folder, plan: "Plan", progress: Callable[[str], None]) -> bool:
    """Take the bus as far as `plan` took the bare core. Tells whether all went well."""
    rtl, results = RTL.load(folder), RESULTS.current(folder)
    options = options_of(rtl)
    places = plan.build or plan.simulators_for("placed")
    if not (options.bus and results and (places or plan.simulators_for("synth"))):
        return True
    from wavelut.hw.export.system import verilog

    files = {name.removeprefix("rtl/"): folder.read(name) for name in rtl["files"]}
    text, top = verilog({name: data.decode(errors="replace") for name, data in files.items()})
    entries = dict((RECORD.current(folder) or {}).get("parts", {}))
    names = [part.name for part in plan.parts] or list(results["parts"])
    for name in filter(results["parts"].get, names):
        part = parts.parse(name)
        progress(f"Synthesizing {top} for {name}")
        netlist = synthesis.synthesize(text, top, part)
        part.check_fits(netlist.cost, "with its bus, the core")
        entry = entries[name] = {"synth": {}, **entries.get(name, {}), "cost": asdict(netlist.cost)}
        for simulator in plan.simulators_for("synth"):
            progress(f"Simulating: synth, {name}, {simulator}, {top}")
            found = _simulate(folder, plan, netlist, simulator)
            entry["synth"] = entry["synth"] | {simulator: asdict(found)}
        if places and results["parts"][name].get("placement") and "placement" not in entry:
            progress(f"Placing and routing {top} on {name}")
            placed = placement.place(_with_plain_clock(netlist), part, clock_mhz=options.clock_mhz)
            entry["placement"] = placed.summary() | {"bitstream": None}
    RECORD.save(folder, {"parts": entries})
    return all(row["status"] != FAILED for row in _stages(entries) if row["part"] in names)


def _simulate(folder: Folder, plan: "Plan", netlist: Netlist, simulator: str) -> "Check":
    from wavelut.sim.benches.axi_stream import AxisBench
    from wavelut.sim.run.simulation import carry_out, netlist_design

    from .benches import reference

    bench = AxisBench(reference(folder, plan), Interface.read(folder.path / "rtl"))
    design = partial(netlist_design, netlist, netlist.top)
    return carry_out(bench, "synth", simulator, design, seed=plan.seed, timeout=plan.timeout)


def _with_plain_clock(netlist: Netlist) -> Netlist:
    """The placer's port registers look for the clock under the core's name for it."""
    module = netlist.module()
    for names in module["ports"], module["netnames"]:
        names[CLOCK] = names.pop("aclk")
    return replace(netlist, json=design_text(module, netlist.top))


def _stages(entries: Json) -> list[Json]:
    rows = []
    for part, entry in entries.items():
        for simulator, found in entry["synth"].items():
            status = NOT_RUN if found["status"] == "skipped" else found["status"]
            rows.append(stage_row("bus synth", part, simulator, status, found["detail"]))
        if (placed := entry.get("placement")) and placed["clock_mhz"]:
            rows.append(stage_row("bus timing", part, "", *_timing(placed)))
    return rows


def _timing(placed: Json) -> tuple[str, str]:
    if placed["met"] and placed["untimed"]:
        return NOT_RUN, f"not established: {placed['untimed']}"
    status, verb = (PASSED, "meets") if placed["met"] else (FAILED, "misses")
    return status, f"{placed['fmax_mhz']:g} MHz {verb} the clock of {placed['clock_mhz']:g} MHz"


def facts(folder: Folder) -> Json:
    """The key "bus" of report.json. Its "stages" belong among the report's."""
    rtl = RTL.current(folder)
    if not (rtl and (bus := rtl.get("interface", {}).get("bus"))):
        return {}
    entries = (RECORD.current(folder) or {}).get("parts", {})
    return {"bus": bus | {"parts": entries, "stages": _stages(entries)}}


def section(report: Json) -> list[str]:
    if not (bus := report.get("bus")):
        return []
    sizes = f"TDATA of {8 * bus['s_axis']['bytes']} bits in, {8 * bus['m_axis']['bytes']} out"
    title = f"AXI4-Stream {bus['top']}: {sizes}, latency {bus['latency']} cycles without stalls"
    rows = [["with the core", "LUTs", "flip-flops", "DSPs", "RAMs", "routed Fmax"]]
    for name, entry in bus["parts"].items():
        fmax = "not placed"
        if placed := entry.get("placement"):
            fmax = "not established" if placed["untimed"] else f"{placed['fmax_mhz']:.1f} MHz"
        rows.append([name, *(f"{count:,}" for count in entry["cost"].values()), fmax])
    return [title, *(table(rows) if bus["parts"] else [])]
