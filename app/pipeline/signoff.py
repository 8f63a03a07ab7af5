"""The checks of `verify` that are more than a bench on a design. Each gives one row of stages."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from wavelut import records
from wavelut.flow.netlist import Netlist
from wavelut.flow.tools import MissingTool
from wavelut.folder import Folder
from wavelut.hw.interface import Interface
from wavelut.kinds import StoredCore, tables
from wavelut.model.reloadable.image import Image
from wavelut.plan import FORMAL, Plan
from wavelut.records import Json
from wavelut.sim.companions import description, software
from wavelut.sim.formal.conformance import prove_program
from wavelut.sim.netlist.delays import timed_design
from wavelut.sim.run import hdl_coverage
from wavelut.sim.run.failure import CheckFailed, Undecided
from wavelut.sim.run.simulation import Bench, Passed, Simulation, rtl_design

# A stage, a tool, and the work, which raises CheckFailed or Undecided.
Job = tuple[str, str, Callable[[], Passed]]
# Without a clock of the user's, timing is simulated at this share of the placer's Fmax.
_MARGIN = 0.9


def of_rtl(folder: Folder, plan: Plan, bench: Callable[[], Bench]) -> Iterator[Job]:
    """What stage rtl takes, besides its simulations and the proof of the VHDL."""
    if not plan.checks_for("rtl"):
        return
    stored = records.stored_core(folder)
    name = stored.options.name

    def coverage() -> Passed:
        design = rtl_design(stored.rtl, name, "verilator")
        simulation = Simulation("verilator", design, plan.seed, plan.timeout)
        return hdl_coverage.measure(bench(), simulation, f"../rtl/{name}.v")

    def proof() -> Passed:
        reference = tables.KIND.reference(stored, plan)
        prove = partial(prove_program, reference, Interface.read(stored.rtl), timeout=plan.timeout)
        passed = prove(rtl_design(stored.rtl, name, "icarus").source)
        # The VHDL's own row proves it equal to the Verilog, but is slow to find a rare fault.
        with suppress(MissingTool, Undecided):
            prove(rtl_design(stored.rtl, name, "ghdl").source, in_vhdl=True)
            return Passed(f"{passed.detail}, and so is the VHDL")
        return passed

    if plan.formal:
        yield "program", FORMAL, proof
    if plan.coverage:
        yield "coverage", "verilator", coverage
    yield "files", "", lambda: check_files(stored)


def of_placed(
    folder: Folder,
    plan: Plan,
    bench: Callable[[], Bench],
    home: str,
    netlist: Netlist,
    placed: Json,
) -> Iterator[Job]:
    """What a core's `netlist` takes, besides its bench. `placed` is the Placement's summary."""

    def timing() -> Passed:
        if placed["untimed"] or not folder.has(f"{home}/placed.sdf"):
            raise Undecided(f"refused: {placed['untimed'] or 'the placer wrote no delays'}")
        sdf = folder.read_intact(f"{home}/placed.sdf", "build").decode(errors="replace")
        fmax = placed["fmax_mhz"]
        clock = plan.timing_clock or placed["clock_mhz"] or round(_MARGIN * fmax, 1)
        where = f"with the placer's delays at {clock:g} MHz (its Fmax is {fmax:g} MHz)"
        design = timed_design(netlist, netlist.top, sdf, clock)
        try:
            passed = bench()(Simulation("icarus", design, plan.seed, plan.timeout))
        except CheckFailed as failure:
            raise CheckFailed(f"{where}: {failure}", failure.waveform) from failure
        if clock > fmax:
            raise CheckFailed(f"{where}: the clock is missed, on a path that no vector shows")
        return replace(passed, detail=f"{passed.samples:,} samples match {where}")

    if (plan.timing or plan.timing_clock) and plan.checks_for("placed"):
        yield "timing", "icarus", timing


def check_files(stored: StoredCore) -> Passed:
    """The files in rtl/ that are not HDL must be true of the core, as far as they are there."""
    from wavelut.hw.reloadable.software import software_files

    rtl, interface, image = stored.rtl, Interface.read(stored.rtl), stored.core.program
    name, checked = interface.top, [rtl / "interface.json"]
    found = description.read_json(checked[0])
    description.check_formats(found)
    if stored.interface:
        description.check_keys("interface.json", found, stored.interface)

    def present(file: str) -> bool:
        checked.extend(path for path in [rtl / file] if path.is_file())
        return checked[-1].name == file

    if present(f"{name}_ports.h"):
        software.check_header(checked[-1], software.port_facts(interface))
    if isinstance(image, Image):
        if present("registers.json"):
            true = json.loads(software_files(image, name)[0])
            description.check_keys("registers.json", description.read_json(checked[-1]), true)
        if present(f"{name}_registers.h"):
            software.check_header(checked[-1], software.register_facts(name, image))
        if present(f"{name}_loader.py"):
            software.check_loader(checked[-1], image)
    return Passed(f"true of the core: {', '.join(path.name for path in checked)}")
