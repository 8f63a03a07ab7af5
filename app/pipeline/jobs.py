"""The matrix of checks on the files in rtl/ and on their netlists, several tools at a time."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy
from dataclasses import asdict
from functools import partial

from wavelut import records
from wavelut.flow import parts, tools
from wavelut.flow.netlist import Netlist
from wavelut.flow.parts import Part
from wavelut.folder import Folder, encode
from wavelut.model.errors import WavelutError
from wavelut.plan import BUS, FORMAL, NETLIST, Plan
from wavelut.records import RESULTS, RTL, Json, options_of
from wavelut.sim.benches.tables import TablesBench
from wavelut.sim.formal.equivalence import prove
from wavelut.sim.handoff import testbench
from wavelut.sim.run.junit import junit
from wavelut.sim.run.simulation import Check, attempt, carry_out, netlist_design, rtl_design
from wavelut.sim.run.simulators import HdlDesign

from . import benches
from .builds import Builds

JUNIT, COVERAGE = "testbench/junit.xml", "testbench/coverage.json"
_MAX_DEFAULT_WORKERS = 8


class Jobs:
    """Carries out a Plan, and adds what it finds to the results of the same RTL."""

    def __init__(self, folder: Folder, plan: Plan, progress: Callable[[str], None]) -> None:
        self.folder, self.plan, self.progress = folder, plan, progress
        self.options = options_of(RTL.load(folder))
        if plan.formal and self.options.core != "tables":
            raise WavelutError(f"--formal proves only tables cores, not a {self.options.core} core")
        self.origin = RESULTS.origin(folder)
        earlier = deepcopy(RESULTS.current(folder)) or {}
        if not earlier:
            records.drop_results(folder)
        keys = "rtl", BUS, NETLIST, "parts", "coverage"
        self.results = {key: earlier.get(key, {}) for key in keys}
        self.parts: Json = self.results["parts"]
        verilog = folder.read(f"rtl/{self.options.name}.v").decode(errors="replace")
        self._builds = Builds(
            folder,
            self.options,
            verilog,
            self.parts,
            progress,
            pins=plan.pins,
            keep_bitstreams=plan.build,
        )
        self._bench = benches.bench_for(folder, plan) if plan.verify else None
        # Each check of this plan, after the name of its subject and before whether it may skip.
        self._cases: list[tuple[str, Check, bool]] = []
        cores = min(len(os.sched_getaffinity(0)), _MAX_DEFAULT_WORKERS)
        self._pool = ThreadPoolExecutor(plan.workers or cores)
        self._futures: deque[tuple[str, Future[None]]] = deque()

    @property
    def mismatch(self) -> bool:
        return any(check.status == "failed" for _, check, _ in self._cases)

    @property
    def failed(self) -> bool:
        """Whether a check failed, a check that had to run did not, or the clock was missed."""
        return self.mismatch or bool(self._gaps()) or self._builds.missed_clock

    def _gaps(self) -> list[str]:
        return [
            f"{subject} ({check.simulator})"
            for subject, check, may_skip in self._cases
            if check.status == "skipped" and not may_skip
        ]

    def run(self) -> list[WavelutError]:
        """The errors of the jobs that could not end. The results of the others are kept."""
        errors = []
        try:
            self._start()
            while self._futures:
                subject, future = self._futures.popleft()
                try:
                    future.result()
                except WavelutError as error:
                    errors.append(error)
                    self._cases.append((subject, Check("", "job", "skipped", str(error)), False))
        except BaseException:
            with tools.stopping():
                self._pool.shutdown(cancel_futures=True)
            raise
        self._pool.shutdown()
        if RESULTS.origin(self.folder) != self.origin:
            raise WavelutError(f"{self.folder.path / 'rtl'} changed while the tools were running")
        self._builds.finish(withhold=self.mismatch)
        if self.plan.verify:
            self._hand_over()
        if self._gaps() and not errors:
            self.progress(
                f"Not every check ran to its end: {', '.join(self._gaps())}. "
                "That is a failure, unless you give --allow-skips"
            )
        RESULTS.save(self.folder, self.results | {"parts": dict(sorted(self.parts.items()))})
        return errors

    def _start(self) -> None:
        plan = self.plan
        if plan.build or plan.simulators_for("synth") or plan.simulators_for("placed"):
            # The longest chains start first.
            for part in sorted(plan.targets, key=lambda part: part.is_xilinx):
                self._submit(part.name, partial(self._implement, part))
        for name in plan.checks_for("rtl"):
            language = "ghdl" if name == FORMAL else name
            self._check("rtl", None, name, partial(self._rtl, language, self.options.name))
        if self.options.bus:
            for name in plan.simulators_for("rtl"):
                self._check(BUS, None, name, partial(self._bus, name))
        if plan.netlist:
            from wavelut.sim.netlist import foreign

            read = partial(foreign.read, plan.netlist, plan.libraries, self.options.name)
            self._check(NETLIST, None, "icarus", read)

    def _submit(self, subject: str, job: Callable[[], None]) -> None:
        self._futures.append((subject, self._pool.submit(job)))

    def _rtl(self, simulator: str, top: str) -> HdlDesign:
        return rtl_design(self.folder.path / "rtl", top, simulator)

    def _bus(self, simulator: str) -> HdlDesign:
        """The core inside its bus wrapper."""
        name = self.options.name
        core, wrapper = (self._rtl(simulator, top) for top in (name, f"{name}_{self.options.bus}"))
        return HdlDesign(wrapper.top, core.source + wrapper.source)

    def _implement(self, asked: Part) -> None:
        plan, builds = self.plan, self._builds
        any_ecp5 = not plan.parts and asked is parts.DEFAULT_ECP5
        part, netlist = builds.synthesize(asked, any_ecp5=any_ecp5)
        self._check_netlist("synth", part, netlist)
        if (reason := builds.why_not_placeable(part)) and not plan.must_place(asked):
            for name in plan.checks_for("placed"):
                check = Check("placed", name, "skipped", reason)
                self._cases.append((f"placed.{part.name}", check, plan.may_stay_unplaced))
        elif plan.build or plan.simulators_for("placed"):
            self._check_netlist("placed", part, builds.place(part, netlist))

    def _check_netlist(self, stage: str, part: Part, netlist: Netlist) -> None:
        name = f"{part.name}/{stage}.v"

        def design() -> HdlDesign:
            made = netlist_design(netlist, self.options.name)
            self._offer(name, testbench.netlist_file(made))
            return made

        for check in self.plan.checks_for(stage):
            self._check(stage, part, check, design)

    def _check(
        self, stage: str, part: Part | None, name: str, make: Callable[[], HdlDesign]
    ) -> None:
        """Queue a simulation or a proof of the design that `make` gives."""
        words = [stage, *([part.name] if part else []), name]
        subject = ".".join(words[:-1])

        def job() -> None:
            self.progress(f"{'Proving' if name == FORMAL else 'Simulating'}: {', '.join(words)}")
            check = (
                self._prove(stage, make) if name == FORMAL else self._simulate(stage, name, make)
            )
            waveform = f"testbench/{'-'.join(words)}.vcd"
            self.folder.remove(waveform)
            if check.waveform:
                self._offer(waveform, check.waveform)
            checks = self.parts[part.name][stage] if part else self.results[stage]
            checks[name] = asdict(check) | {"waveform": waveform if check.waveform else None}
            self._cases.append((subject, check, self.plan.may_skip(name)))

        self._submit(subject, job)

    def _simulate(self, stage: str, simulator: str, make: Callable[[], HdlDesign]) -> Check:
        assert self._bench
        plan, bench = self.plan, benches.bus_bench(self._bench) if stage == BUS else self._bench
        return carry_out(bench, stage, simulator, make, seed=plan.seed, timeout=plan.timeout)

    def _prove(self, stage: str, make: Callable[[], HdlDesign]) -> Check:
        rtl, limit = self.folder.path / "rtl", self.plan.timeout
        return attempt(
            stage, FORMAL, lambda: prove(rtl, make(), in_vhdl=stage == "rtl", timeout=limit)
        )

    def _hand_over(self) -> None:
        """Write what an engineer takes away: the outcome, the bench and its coverage."""
        self._offer(JUNIT, junit(self.options.name, self._cases))
        if isinstance(bench := self._bench, TablesBench) and bench.fits():
            for name, text in testbench.files(bench.first_script(), bench.interface).items():
                self._offer(f"testbench/{name}", text.encode())
            coverage = bench.coverage()
            self._offer(COVERAGE, encode(coverage))
            self.results["coverage"] = coverage["totals"]

    def _offer(self, name: str, content: bytes) -> None:
        """Write a file, unless the user has one of that name."""
        if self.folder.is_foreign(name):
            self.progress(f"{self.folder.path / name} is yours, so it is not brought up to date")
        else:
            self.folder.put(name, content)
