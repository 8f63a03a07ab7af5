"""The one chain from rtl/ to a bitstream: synthesize, check, place, check, then write or withhold.

A bare core, a core with its bus and a board's top level all take it, each as a Target.
"""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial

import msgspec

from wavelut import kinds, records, results
from wavelut.flow import parts, synthesis, tools
from wavelut.flow.netlist import Netlist
from wavelut.flow.placement import Placement, why_unplaced
from wavelut.folder import Folder, encode
from wavelut.model.errors import WavelutError
from wavelut.plan import BUS, FORMAL, NETLIST, Plan
from wavelut.records import RESULTS, RTL, options_of
from wavelut.results import Implementation, Stage, Status
from wavelut.sim.formal.equivalence import prove
from wavelut.sim.handoff.testbench import netlist_file
from wavelut.sim.run.simulation import Bench, attempt, carry_out, rtl_design
from wavelut.sim.run.simulators import HdlDesign

from .targets import BusTarget, Target, bus_bench

COVERAGE = "testbench/coverage.json"
_MAX_DEFAULT_WORKERS = 8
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
        self.bench = cache(lambda: self.kind.bench(records.stored_core(folder), plan))
        # What this plan has checked and has built, as opposed to earlier commands.
        self._ran: list[Stage] = []
        self._built: list[tuple[Target, Placement | None]] = []
        cores = min(len(os.sched_getaffinity(0)), _MAX_DEFAULT_WORKERS)
        self._pool = ThreadPoolExecutor(plan.workers or cores)
        self._jobs: deque[tuple[str, Future[None]]] = deque()

    @property
    def mismatch(self) -> bool:
        return any(row.status == Status.FAILED for row in self._ran)

    @property
    def passed(self) -> bool:
        """Whether no check failed, all that had to run did, and every clock was met."""
        built = [self._entry(target) for target, _ in self._built]
        missed = any(own.stages()[-1].status == Status.FAILED for own in built if own.placement)
        return not (self.mismatch or self._gaps() or missed or any(own.withheld for own in built))

    def run(self, board: Target | None = None) -> list[WavelutError]:
        """The errors of the jobs that could not end. The results of the others are kept."""
        before, errors = msgspec.to_builtins(self.results), []
        if self.plan.verify:
            self.bench()
            self.results.forget_requirements()
        try:
            self._start(board)
            while self._jobs:
                subject, job = self._jobs.popleft()
                try:
                    job.result()
                except WavelutError as error:
                    errors.append(error)
                    row = Stage("job", subject, "", Status.NOT_RUN, str(error), required=True)
                    self.results.errors += [row] if self.plan.verify else []
        except BaseException:
            with tools.stopping():
                self._pool.shutdown(cancel_futures=True)
            raise
        self._pool.shutdown()
        if RESULTS.origin(self.folder) != self.origin:
            raise WavelutError(f"{self.folder.path / 'rtl'} changed while the tools were running")
        for target, placed in self._built:
            self._conclude(target, placed, complete=not errors)
        if self.plan.verify:
            self._hand_off()
        if self._gaps() and not errors:
            self.progress(
                f"Not every check ran to its end: {', '.join(self._gaps())}. "
                "That is a failure, unless you give --allow-skips"
            )
        if msgspec.to_builtins(self.results) != before:
            results.save(self.folder, self.results)
        return errors

    def _gaps(self) -> list[str]:
        return [row.title for row in self._ran if row.required and row.status == Status.NOT_RUN]

    def _start(self, board: Target | None) -> None:
        plan, name = self.plan, self.options.name
        if board:
            self._submit(board.name, partial(self._implement, board))
        elif plan.build or plan.simulators_for("synth") or plan.simulators_for("placed"):
            # The longest chains start first, which are those that can be placed here.
            for part in sorted(plan.targets, key=lambda part: bool(part.fabric.vendor_script)):
                target = Target(self.folder, self.options, plan, part)
                self._submit(part.name, partial(self._implement, target))
        for tool in plan.checks_for("rtl"):
            self._check("rtl", tool, partial(self._source, tool, name))
        for tool in plan.simulators_for("rtl") if self.options.bus else ():
            self._check(BUS, tool, partial(self._source, tool, name, f"{name}_{self.options.bus}"))
        if plan.netlist:
            from wavelut.sim.netlist import foreign

            self._check(
                NETLIST, "icarus", partial(foreign.read, plan.netlist, plan.libraries, name)
            )

    def _submit(self, subject: str, job: Callable[[], None]) -> None:
        self._jobs.append((subject, self._pool.submit(job)))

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
        if self.options.bus and target.subject == "core":
            bus = BusTarget(self.folder, self.options, self.plan, target.part)
            self._submit(bus.name, partial(self._implement, bus))
        if target.subject == "board" and not self._verilog_passed():
            # A board's serial link is too slow for all the vectors of the core's own bench.
            self._check("rtl", "icarus", partial(self._source, "icarus", self.options.name))
        self._check_netlist("synth", target, netlist)
        entry = self._entry(target)
        if entry.placement and not target.wants_bitstream:
            if target.checks("placed"):
                text = self.folder.read_intact(f"{target.home}/placed.json", "build").decode()
                self._check_netlist("placed", target, replace(netlist, json=text))
        elif reason := why_unplaced(target.part, target.name, pinned=target.pinned):
            self._leave_unplaced(target, reason)
            if must_place:
                raise WavelutError(f"cannot place for {target.name}: {reason}")
        elif target.wants_placement:
            self._place(target, netlist)

    def _synthesize(self, target: Target) -> tuple[Target, Netlist]:
        """The netlist, and its target: without a named part, the smallest ECP5 that holds it."""
        target.constraints()
        self.progress(f"Synthesizing {target.top} for {target.part.family}")
        netlist = synthesis.synthesize(target.verilog(), target.top, target.part)
        if target.subject == "core" and not self.plan.parts and target.part is parts.DEFAULT_ECP5:
            target = replace(target, part=parts.smallest_ecp5(netlist.cost))
        target.part.check_fits(netlist.cost, target.description)
        entries, home = self.results.implementations, target.home
        if home not in entries or not self._is_stored(target, "synth", netlist):
            for name in self.folder.names():
                if name.startswith(f"{home}/"):
                    self.folder.remove(name)
            identity = target.subject, target.name, target.part.name
            entries[home] = Implementation(*identity, netlist.cost, target.clock_mhz)
        self._store(target, "synth", netlist)
        entry = entries[home]
        if target.wants_bitstream or target.pinned or not entry.handover:
            for name in entry.handover:
                self.folder.remove(name)
            files = {f"{home}/{name}": content for name, content in target.files(netlist).items()}
            entry.handover = list(files)
            for name, content in files.items():
                self.folder.put(name, content)
        return target, netlist

    def _leave_unplaced(self, target: Target, reason: str) -> None:
        if target.subject == "bus" or self._entry(target).placement:
            return
        required = bool(self.plan.checks_for("placed")) and not self.plan.may_stay_unplaced
        row = Stage("placed", target.name, "", Status.NOT_RUN, reason, required=required)
        self._record(row, self._entry(target).checks)
        self._built.append((target, None))

    def _place(self, target: Target, netlist: Netlist) -> None:
        self.progress(f"Placing and routing {target.top} on {target.name}")
        placed, entry = target.place(netlist), self._entry(target)
        if entry.bitstream:
            self.folder.remove(entry.bitstream)
        entry.bitstream, entry.withheld, entry.outcome = None, False, None
        if not self._is_stored(target, "placed", placed.netlist):
            entry.checks = {k: row for k, row in entry.checks.items() if "synth" in row.stage}
        self._store(target, "placed", placed.netlist)
        if placed.sdf:
            self.folder.put(f"{target.home}/placed.sdf", placed.sdf)
        entry.placement = placed.summary()
        del entry.placement["bitstream"]
        self._built.append((target, placed))
        if placed.bitstream or target.subject != "board":
            self._check_netlist("placed", target, placed.netlist)
        if placed.bitstream and (decoded := target.decoded(netlist, placed.bitstream)):
            for tool in target.checks("placed"):
                self._check("decoded", tool, decoded, target)

    def _conclude(self, target: Target, placed: Placement | None, *, complete: bool) -> None:
        """Write the bitstream, unless a check of this RTL or of its netlists has failed."""
        entry = self._entry(target)
        rows = [*self.results.checks.values(), *entry.checks.values(), *self._ran]
        sound = all(row.status != Status.FAILED for row in rows)
        if target.subject == "board":
            sound = sound and complete and not self._gaps() and self._verilog_passed()
        entry.withheld = target.wants_bitstream and not sound
        entry.outcome = None if entry.withheld else target.objection(placed)
        if target.wants_bitstream and sound and not entry.outcome and placed and placed.bitstream:
            entry.bitstream = f"{target.home}/{placed.bitstream_name}"
            self.folder.put(entry.bitstream, placed.bitstream)

    def _verilog_passed(self) -> bool:
        rows = (self.results.checks.get(f"rtl {name}") for name in _VERILOG_SIMULATORS)
        return any(row and row.status == Status.PASSED for row in rows)

    def _is_stored(self, target: Target, stage: str, netlist: Netlist) -> bool:
        """Whether this is the netlist that the recorded checks were made on."""
        name = f"{target.home}/{stage}.json"
        return self.folder.has(name) and self.folder.read(name) == netlist.json.encode()

    def _store(self, target: Target, stage: str, netlist: Netlist) -> None:
        self.folder.put(f"{target.home}/{stage}.json", netlist.json.encode())
        self.folder.put(f"{target.home}/{stage}.log", netlist.log.encode())

    def _check_netlist(self, stage: str, target: Target, netlist: Netlist) -> None:
        @cache
        def design() -> HdlDesign:
            made = target.design(netlist)
            if target.subject == "core":
                self._offer(f"{target.home}/{stage}.v", netlist_file(made))
            return made

        for tool in target.checks(stage):
            self._check(target.stage_prefix + stage, tool, design, target)

    def _check(
        self, stage: str, tool: str, make: Callable[[], HdlDesign], target: Target | None = None
    ) -> None:
        """Queue a simulation or a proof of the design that `make` gives."""
        plan, part = self.plan, target.name if target else ""
        words = list(filter(None, (stage, part, tool)))

        def job() -> None:
            self.progress(f"{'Proving' if tool == FORMAL else 'Simulating'}: {', '.join(words)}")
            if tool == FORMAL:
                proof = partial(prove, in_vhdl=stage == "rtl", timeout=plan.timeout)
                check = attempt(stage, tool, lambda: proof(self.folder.path / "rtl", make()))
            else:
                bench: Bench = target.bench(self.bench) if target else self.bench()
                bench = bus_bench(bench) if stage == BUS else bench
                check = carry_out(bench, stage, tool, make, seed=plan.seed, timeout=plan.timeout)
            waveform = f"testbench/{'-'.join(words).replace(' ', '-')}.vcd"
            self.folder.remove(waveform)
            if check.waveform:
                self._offer(waveform, check.waveform)
            status = Status.NOT_RUN if check.status == "skipped" else Status(check.status)
            shown = waveform if check.waveform else None
            found = check.samples, shown, check.seed, check.seconds, check.latency
            required = stage != "decoded" and not plan.may_skip(tool)
            row = Stage(stage, part, tool, status, check.detail, *found, required)
            self._record(row, self._entry(target).checks if target else self.results.checks)

        self._submit(part or stage, job)

    def _record(self, row: Stage, checks: dict[str, Stage]) -> None:
        checks[row.key] = row
        self._ran.append(row)

    def _hand_off(self) -> None:
        """Write what an engineer takes away: a bench that needs no wavelut, and its coverage."""
        files, coverage = self.kind.handoff(self.bench())
        for name, text in files.items():
            self._offer(f"testbench/{name}", text.encode())
        if coverage:
            self._offer(COVERAGE, encode(coverage))
            self.results.coverage = coverage["totals"]

    def _offer(self, name: str, content: bytes) -> None:
        """Write a file, unless the user has one of that name."""
        if self.folder.is_foreign(name):
            self.progress(f"{self.folder.path / name} is yours, so it is not brought up to date")
        else:
            self.folder.put(name, content)
