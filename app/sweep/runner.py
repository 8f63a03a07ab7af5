"""Schedules a sweep's jobs: each training runs once, and then the points that need its network."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from wavelut.text import error, percent, plain

from .grid import GridPoint, Recipe
from .results import SweepResults
from .workers import Failure, Workers

POLL_SECONDS = 2

Job = Recipe | GridPoint


class Runner:
    def __init__(self, results: SweepResults, workers: Workers, say: Callable[[str], None]) -> None:
        self.results, self.workers, self.say = results, workers, say
        self._needs: dict[Recipe, list[GridPoint]] = {}
        for point in results.unfinished():
            self._needs.setdefault(point.recipe, []).append(point)
        self._ended = len(results.points) - len(results.unfinished())
        self._ready: deque[Job] = deque()
        for recipe, points in self._needs.items():
            self._ready += points if results.folder.has(recipe.file) else [recipe]
        # A job whose process died is tried once more, with nothing else running, since another
        # job may have used up the memory.
        self._suspects: deque[Job] = deque()
        self._running: dict[Future, Job] = {}

    def run(self) -> None:
        """Run all jobs. Each result is saved before it is announced."""
        retried = None
        while self._ready or self._running or self._suspects:
            slots = self.workers.slots()
            while self._ready and len(self._running) < slots:
                self._start(self._ready.popleft())
            if not self._running and not slots:
                self._await_workers()
            elif not self._running:
                self._start(retried := self._suspects.popleft())
            wait(self._running, POLL_SECONDS, FIRST_COMPLETED)
            news = []
            for future in [future for future in self._running if future.done()]:
                job, outcome = self._running.pop(future), self.workers.outcome(future)
                if isinstance(outcome, Failure) and outcome.crashed and job != retried:
                    self._suspects.append(job)
                    news.append(f"{job}: {outcome.problem}; it will be tried again")
                else:
                    news += self._take(job, outcome)
            if news:
                self.results.save()
                self.say("\n".join(news))

    def _await_workers(self) -> None:
        self.say("Waiting for a worker")
        while not self.workers.slots():
            time.sleep(POLL_SECONDS)

    def _start(self, job: Job) -> None:
        if isinstance(job, Recipe):
            self.say(f"Training {job}")
            future = self.workers.submit("train", job)
        else:
            future = self.workers.submit("measure", job, self.results.folder.read(job.recipe.file))
        self._running[future] = job

    def _take(self, job: Job, outcome: Any) -> list[str]:
        """Record a job's outcome, and return the lines that announce it."""
        if isinstance(outcome, Failure):
            points = self._needs[job] if isinstance(job, Recipe) else [job]
            for point in points:
                self.results.record(point, "failed", problem=outcome.problem)
            return [self._progress(point, f"FAILED: {plain(outcome.problem)}") for point in points]
        if isinstance(job, Recipe):
            self.results.folder.put(job.file, outcome)
            self._ready += self._needs[job]
            return [f"Trained {job}"]
        self.results.record(job, "done", **outcome)
        score = percent(outcome["accuracy"]) or f"RMSE {error(outcome['rmse'])}"
        how = "estimated" if outcome["synthesized_luts"] is None else "synthesized"
        return [self._progress(job, f"{score}, {outcome[f'{how}_luts']:,} LUTs {how}")]

    def _progress(self, point: GridPoint, news: str) -> str:
        self._ended += 1
        return f"[{self._ended}/{len(self.results.points)}] {point}: {news}"
