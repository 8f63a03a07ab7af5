"""The jobs of one command, run several at a time, and the simulations and proofs among them."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial

from wavelut.flow import machine, tools
from wavelut.folder import Folder
from wavelut.model.errors import WavelutError
from wavelut.plan import BUS, FORMAL, Plan
from wavelut.results import Results, Stage, Status
from wavelut.sim.formal.equivalence import prove
from wavelut.sim.run.simulation import Bench, Check, attempt, carry_out
from wavelut.sim.run.simulators import HdlDesign

from .signoff import Job
from .targets import Target, bus_bench

_MAX_DEFAULT_WORKERS = 8


class Checks:
    """Adds each verdict to `results`. `ran` has those of this command alone.

    `unfinished` has the checks that ended with an error, and so without a verdict.
    """

    def __init__(
        self,
        folder: Folder,
        plan: Plan,
        results: Results,
        make_bench: Callable[[], Bench],
        progress: Callable[[str], None],
    ) -> None:
        self.folder, self.plan, self.results, self.progress = folder, plan, results, progress
        self.ran: list[Stage] = []
        self.unfinished: list[Stage] = []
        self._make_bench, self._making = cache(make_bench), threading.Lock()
        self._pool = ThreadPoolExecutor(plan.workers or min(machine.cores(), _MAX_DEFAULT_WORKERS))
        self._jobs: deque[tuple[str, Future[None]]] = deque()

    def bench(self) -> Bench:
        """The core's own bench, which is made once, and only if a check needs it."""
        with self._making:
            return self._make_bench()

    def submit(self, subject: str, job: Callable[[], None]) -> None:
        self._jobs.append((subject, self._pool.submit(job)))

    def complete(self, start: Callable[[], None]) -> list[tuple[str, WavelutError]]:
        """Wait for the jobs that `start` submits, and for theirs. Returns each error's subject."""
        try:
            start()
            errors = list(self._errors())
        except BaseException:
            with tools.stopping():
                self._pool.shutdown(cancel_futures=True)
            raise
        self._pool.shutdown()
        return errors

    def _errors(self) -> Iterator[tuple[str, WavelutError]]:
        while self._jobs:
            subject, job = self._jobs.popleft()
            try:
                job.result()
            except WavelutError as error:
                yield subject, error

    def queue(
        self, stage: str, tool: str, make: Callable[[], HdlDesign], target: Target | None = None
    ) -> None:
        """Queue a simulation or a proof of the design that `make` gives."""
        plan = self.plan

        def check() -> Check:
            if tool == FORMAL:
                proof = partial(prove, in_vhdl=stage == "rtl", timeout=plan.timeout)
                return attempt(stage, tool, lambda: proof(self.folder.path / "rtl", make()))
            bench = target.bench(self.bench) if target else self.bench()
            bench = bus_bench(bench) if stage == BUS else bench
            return carry_out(bench, stage, tool, make, seed=plan.seed, timeout=plan.timeout)

        self._queue("Proving" if tool == FORMAL else "Simulating", stage, tool, check, target)

    def queue_all(self, jobs: Iterable[Job], target: Target | None = None) -> None:
        """Queue checks that are more than a bench on a design."""
        for stage, tool, work in jobs:
            check = partial(attempt, stage, tool, work, self.plan.seed)
            self._queue("Checking", stage, tool, check, target)

    def _queue(
        self, verb: str, stage: str, tool: str, check: Callable[[], Check], target: Target | None
    ) -> None:
        part = target.name if target else ""

        def job() -> None:
            self.progress(f"{verb}: {', '.join(filter(None, (stage, part, tool)))}")
            try:
                self.record(self._row(check(), part), target)
            except WavelutError as error:
                self.unfinished.append(Stage(stage, part, tool, Status.NOT_RUN, str(error)))
                raise

        self.submit(part or stage, job)

    def _row(self, check: Check, part: str) -> Stage:
        """A check as the summary shows it. Its files go into the folder."""
        stage, tool = check.stage, check.simulator
        for name, content in check.files.items():
            self.offer(name, content)
        words = filter(None, (stage, part, tool))
        waveform = f"testbench/{'-'.join(words).replace(' ', '-')}.vcd"
        self.folder.remove(waveform)
        if check.waveform:
            self.offer(waveform, check.waveform)
        status = Status.NOT_RUN if check.status == "skipped" else Status(check.status)
        shown = waveform if check.waveform else None
        found = check.samples, shown, check.seed, check.seconds, check.latency
        required = stage != "decoded" and not self.plan.may_skip(stage, tool)
        return Stage(stage, part, tool, status, check.detail, *found, required)

    def record(self, row: Stage, target: Target | None = None) -> None:
        self.stored(target)[row.key] = row
        self.ran.append(row)

    def stored(self, target: Target | None = None) -> dict[str, Stage]:
        """The verdicts of all commands on a target's netlists, or else on the HDL."""
        return self.results.implementations[target.home].checks if target else self.results.checks

    def offer(self, name: str, content: bytes) -> None:
        """Write a file, unless the user has one of that name."""
        if self.folder.is_foreign(name):
            self.progress(f"{self.folder.path / name} is yours, so it is not brought up to date")
        else:
            self.folder.put(name, content)
