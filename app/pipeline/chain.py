"""The one chain from rtl/ to a bitstream: synthesize, check, place, check, then write or withhold.

A bare core, a core with its bus and a board's top level all take it, each as a Target. One rule
holds for all: a build runs the checks that this RTL and these netlists still lack, and a bitstream
exists only while all of them have passed and no other has failed.
"""

import re
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version

import msgspec

from wavelut import kinds, records, results
from wavelut.flow import synthesis, tools
from wavelut.flow.netlist import Netlist
from wavelut.flow.placement import Placement, why_unplaced
from wavelut.folder import Folder, digest, encode
from wavelut.model.errors import WavelutError
from wavelut.plan import BUS, FORMAL, NETLIST, Plan
from wavelut.records import RESULTS, RTL, options_of
from wavelut.results import BITSTREAM, Implementation, Stage, Status
from wavelut.sim.run.simulation import rtl_design
from wavelut.sim.run.simulators import HdlDesign

from . import signoff
from .checks import Checks
from .targets import CoreTarget, Target

COVERAGE = "testbench/coverage.json"
# What such Verilog reads may have changed, though its text has not.
_READS_FILES = re.compile(r"`include|\$readmem")
_VERILOG_SIMULATORS = ("icarus", "verilator")


class Chain:
    """Carries out a Plan, several tools at a time, and adds to the results of the same RTL."""

    def __init__(self, folder: Folder, plan: Plan, progress: Callable[[str], None]) -> None:
        self.folder, self.plan, self.progress = folder, plan, progress
        self.options = options_of(RTL.load(folder))
        self.kind = kinds.find(self.options.core)
        if plan.formal:
            kinds.with_program(self.options.core, "--formal")
        self.origin = RESULTS.origin(folder)
        if not RESULTS.current(folder):
            records.drop_results(folder)
        self.results = results.load(folder)
        self._accuracy = results.accuracy(folder)
        self.checks = Checks(
            folder,
            plan,
            self.results,
            lambda: self.kind.bench(records.stored_core(folder), plan),
            progress,
        )
        # The RTL is checked once for all targets, and only if one of them fits its part.
        self._first_to_fit = threading.Lock()
        # What this plan has built, as opposed to earlier commands.
        self._built: list[tuple[Target, Placement | None]] = []

    @property
    def mismatch(self) -> bool:
        return any(row.status == Status.FAILED for row in self.checks.ran)

    @property
    def passed(self) -> bool:
        """Whether no check failed, all that had to run did, and every clock was met."""
        built = [self._entry(target) for target, _ in self._built]
        missed = any(own.stages()[-1].status == Status.FAILED for own in built if own.placement)
        return not (self.mismatch or self._gaps() or missed or any(own.withheld for own in built))

    def run(self, board: Target | None = None) -> list[WavelutError]:
        """The errors of the jobs that could not end. The results of the others are kept."""
        before = msgspec.to_builtins(self.results)
        if self.plan.verify:
            self.checks.bench()
            self.results.forget_requirements()
        errors = self.checks.complete(partial(self._start, board))
        for subject, error in errors if self.plan.verify else ():
            row = Stage("job", subject, "", Status.NOT_RUN, str(error), required=True)
            self.results.errors.append(row)
        if RESULTS.origin(self.folder) != self.origin:
            raise WavelutError(f"{self.folder.path / 'rtl'} changed while the tools were running")
        for entry in self.results.implementations.values():
            if entry.bitstream and self._has_failed(entry):
                self._withdraw(entry)
                entry.withheld = True
        for target, placed in self._built:
            self._conclude(target, placed)
        if self.plan.verify:
            self._hand_off()
        if self._gaps() and not errors:
            self.progress(
                f"Not every check ran to its end: {', '.join(row.title for row in self._gaps())}. "
                f"That is a failure{', unless you give --allow-skips' * self.plan.verify}"
            )
        if msgspec.to_builtins(self.results) != before:
            results.save(self.folder, self.results)
        return [error for _, error in errors]

    def _gaps(self) -> list[Stage]:
        return [row for row in self.checks.ran if row.required and row.status == Status.NOT_RUN]

    def _start(self, board: Target | None) -> None:
        plan, name, checks = self.plan, self.options.name, self.checks
        targets = [board] if board else []
        if not board and (plan.build or any(map(plan.simulators_for, ("synth", "placed")))):
            # The longest chains start first, which are those that can be placed here.
            ordered = sorted(plan.targets, key=lambda part: bool(part.fabric.vendor_script))
            targets = [CoreTarget(self.folder, self.options, plan, part) for part in ordered]
        for target in targets:
            self._submit(target)
        for tool in plan.checks_for("rtl"):
            checks.queue("rtl", tool, partial(self._source, tool, name))
        checks.queue_all(signoff.of_rtl(self.folder, plan, checks.bench))
        for tool in plan.simulators_for("rtl") if self.options.bus else ():
            checks.queue(BUS, tool, partial(self._source, tool, name, f"{name}_{self.options.bus}"))
        if plan.netlist:
            from wavelut.sim.netlist import foreign

            read = partial(foreign.read, plan.netlist, plan.libraries, name)
            checks.queue(NETLIST, "icarus", read)

    def _submit(self, target: Target) -> None:
        self.checks.submit(target.name, partial(self._implement, target))

    def _source(self, tool: str, *modules: str) -> HdlDesign:
        """The files of these modules in rtl/, of which the last is the top. A proof reads VHDL."""
        rtl, simulator = self.folder.path / "rtl", "ghdl" if tool == FORMAL else tool
        sources = (rtl_design(rtl, module, simulator).source for module in modules)
        return HdlDesign(modules[-1], b"".join(sources))

    def _entry(self, target: Target) -> Implementation:
        return self.results.implementations[target.home]

    def _implement(self, target: Target) -> None:
        must_place = target.must_place
        target, netlist = self._synthesize(target)
        if target.wants_bitstream and self._first_to_fit.acquire(blocking=False):
            self._check_lacking_rtl()
        for companion in target.companions():
            self._submit(companion)
        self._check_netlist("synth", target, netlist, for_bitstream=target.wants_bitstream)
        if self._entry(target).placement and not target.wants_bitstream:
            if target.checks("placed"):
                text = self.folder.read_intact(f"{target.home}/placed.json", "build").decode()
                self._check_netlist("placed", target, replace(netlist, json=text))
        elif reason := why_unplaced(target.part, target.name, pinned=target.pinned):
            if not self._entry(target).placement and (row := target.unplaced(reason)):
                self.checks.record(row, target)
                self._built.append((target, None))
            if must_place:
                raise WavelutError(f"cannot place for {target.name}: {reason}")
        elif target.wants_placement:
            self._place(target, netlist)

    def _check_lacking_rtl(self) -> None:
        planned = self.plan.checks_for("rtl")
        for tool in _lacking(self.checks.stored(), "rtl", ("icarus",), planned):
            self.checks.queue("rtl", tool, partial(self._source, tool, self.options.name))

    def _synthesize(self, target: Target) -> tuple[Target, Netlist]:
        """The netlist, and the target on the part that it has settled on."""
        target.constraints()
        verilog, yosys = target.verilog(), (tools.find("yosys"), tools.version("yosys"))
        read = verilog, target.top, target.part.name, yosys, version("wavelut")
        ingredients = digest(repr(read).encode())
        if _READS_FILES.search(verilog) or not (netlist := self._kept(target, ingredients)):
            self.progress(f"Synthesizing {target.top} for {target.part.family}")
            netlist = synthesis.synthesize(verilog, target.top, target.part)
        target = target.settled(netlist)
        target.part.check_fits(netlist.cost, target.description)
        entries, home = self.results.implementations, target.home
        if home not in entries or not self._is_stored(target, "synth", netlist):
            for name in self.folder.names():
                if name.startswith(f"{home}/"):
                    self.folder.remove(name)
            identity = target.name, target.part.name
            entries[home] = target.implementation(*identity, netlist.cost, target.clock_mhz)
        self._store(target, "synth", netlist)
        entry = entries[home]
        entry.cost, entry.synthesis = netlist.cost, (ingredients, digest(netlist.json.encode()))
        if target.wants_bitstream or target.pinned or not entry.handover:
            for name in entry.handover:
                self.folder.remove(name)
            files = target.files(netlist)
            entry.handover = [f"{home}/{name}" for name in files]
            for name, content in files.items():
                self.folder.put(f"{home}/{name}", content)
        return target, netlist

    def _kept(self, target: Target, ingredients: str) -> Netlist | None:
        """The netlist that an earlier command made from what has this hash."""
        for home, entry in list(self.results.implementations.items()):
            names = f"{home}/synth.json", f"{home}/synth.log"
            if entry.synthesis[0] == ingredients and all(map(self.folder.is_intact, names)):
                text, log = (self.folder.read(name).decode() for name in names)
                if entry.synthesis[1] == digest(text.encode()):
                    return Netlist(target.part.family, target.top, text, log)
        return None

    def _place(self, target: Target, netlist: Netlist) -> None:
        self.progress(f"Placing and routing {target.top} on {target.name}")
        entry = self._entry(target)
        placed = target.place(netlist)
        self._withdraw(entry)
        if not self._is_stored(target, "placed", placed.netlist):
            for key, row in list(entry.checks.items()):
                if "synth" not in row.stage:
                    del entry.checks[key]
        self._store(target, "placed", placed.netlist)
        if placed.sdf:
            self.folder.put(f"{target.home}/placed.sdf", placed.sdf)
        entry.placement = placed.summary()
        del entry.placement["bitstream"]
        self._built.append((target, placed))
        bitstream = placed.bitstream if target.wants_bitstream else None
        self._check_netlist("placed", target, placed.netlist, for_bitstream=bool(bitstream))
        if bitstream and (decoded := target.decoded(netlist, bitstream)):
            for tool in _lacking(entry.checks, "decoded", target.needs("placed")):
                self.checks.queue("decoded", tool, decoded, target)

    def _check_netlist(
        self, stage: str, target: Target, netlist: Netlist, *, for_bitstream: bool = False
    ) -> None:
        @cache
        def design() -> HdlDesign:
            made = target.design(netlist)
            for name, content in target.netlist_files(stage, made).items():
                self.checks.offer(f"{target.home}/{name}", content)
            return made

        chosen = target.checks(stage)
        if for_bitstream:
            chosen += _lacking(self.checks.stored(target), stage, target.needs(stage), chosen)
        for tool in chosen:
            self.checks.queue(target.stage_prefix + stage, tool, design, target)
        if stage == "placed" and (placed := self._entry(target).placement):
            self.checks.queue_all(target.placed_checks(self.checks.bench, netlist, placed), target)

    def _conclude(self, target: Target, placed: Placement | None) -> None:
        """Write the bitstream, or record why there is none."""
        if not target.wants_bitstream:
            return
        entry = self._entry(target)
        entry.withheld = self.mismatch or self._has_failed(entry)
        entry.outcome = None if entry.withheld else target.objection(placed)
        if entry.withheld or entry.outcome or not (placed and placed.bitstream):
            return
        if unproven := self._unproven(target):
            detail = f"none was written, since {unproven[0]} has not passed"
            entry.outcome = Stage(BITSTREAM, target.name, "", Status.NOT_RUN, detail)
            demanded = self.plan.must_build or not self.plan.verify
            self.checks.ran.append(msgspec.structs.replace(entry.outcome, required=demanded))
        else:
            entry.bitstream = f"{target.home}/{placed.bitstream_name}"
            self.folder.put(entry.bitstream, placed.bitstream)

    def _has_failed(self, entry: Implementation) -> bool:
        """Whether any command has found a fault in this core, its RTL or these netlists."""
        rows = *self._accuracy, *self.results.checks.values(), *entry.checks.values()
        return any(row.status == Status.FAILED for row in rows)

    def _unproven(self, target: Target) -> list[str]:
        """The checks that a bitstream waits for, though none has failed."""
        open_ends = *self._gaps(), *self.checks.unfinished
        titles = [row.title for row in open_ends if row.part in ("", target.name)]
        own = self.checks.stored(target)
        stages = {stage: own for stage in ("synth", "placed") if target.needs(stage)}
        for stage, stored in ({"rtl": self.checks.stored()} | stages).items():
            if Status.PASSED not in _verdicts(stored, stage).values():
                titles.append(f"stage {stage}")
        return titles

    def _withdraw(self, entry: Implementation) -> None:
        if entry.bitstream:
            self.folder.remove(entry.bitstream)
        entry.bitstream, entry.withheld, entry.outcome = None, False, None

    def _is_stored(self, target: Target, stage: str, netlist: Netlist) -> bool:
        """Whether this is the netlist that the recorded checks were made on."""
        name = f"{target.home}/{stage}.json"
        return self.folder.has(name) and self.folder.read(name) == netlist.json.encode()

    def _store(self, target: Target, stage: str, netlist: Netlist) -> None:
        self.folder.put(f"{target.home}/{stage}.json", netlist.json.encode())
        self.folder.put(f"{target.home}/{stage}.log", netlist.log.encode())

    def _hand_off(self) -> None:
        """Write what an engineer takes away: a bench that needs no wavelut, and its coverage."""
        files, coverage = self.kind.handoff(self.checks.bench())
        for name, text in files.items():
            self.checks.offer(f"testbench/{name}", text.encode())
        if coverage:
            self.checks.offer(COVERAGE, encode(coverage))
            self.results.coverage = coverage["totals"]


def _verdicts(stored: dict[str, Stage], stage: str) -> dict[str, Status]:
    """What each simulator of Verilog has made of a stage."""
    rows = (stored.get(f"{stage} {name}") for name in _VERILOG_SIMULATORS)
    return {row.simulator: row.status for row in rows if row}


def _lacking(
    stored: dict[str, Stage], stage: str, needed: tuple[str, ...], planned: tuple[str, ...] = ()
) -> tuple[str, ...]:
    """Those of the `needed` simulators that must run for a bitstream, besides the `planned` ones.

    A verdict of any simulator will do. A failure is never tried again here, since other vectors
    may have found it.
    """
    if set(planned) & set(_VERILOG_SIMULATORS):
        return ()
    verdicts = _verdicts(stored, stage)
    if set(verdicts.values()) <= {Status.NOT_RUN}:
        return needed
    return tuple(name for name in needed if verdicts.get(name) == Status.NOT_RUN)
