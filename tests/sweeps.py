"""A small sweep, and trials that go wrong. Workers import this module too."""

import os
import signal
from dataclasses import dataclass, replace
from pathlib import Path

from tables import saddle

from wavelut.folder import Folder
from wavelut.options import Options
from wavelut.sweep import grid
from wavelut.sweep.results import SweepResults
from wavelut.sweep.runner import Runner
from wavelut.sweep.trial import Trial, hold_out

POINTS = grid.points(method=["neuron"], seed=[0, 1], bits=[3, 5], rounding=["nearest", "floor"])
DOOMED = POINTS[1]


@dataclass(frozen=True, eq=False)
class Troubled(Trial):
    """`trouble` strikes the point DOOMED: always, or only while the file `once` exists."""

    trouble: str = ""
    once: Path | None = None

    def train(self, recipe):
        if self.trouble == "untrainable" and recipe == DOOMED.recipe:
            raise MemoryError("no room")
        return super().train(recipe)

    def measure(self, point, trained):
        if point == DOOMED and (self.once is None or self.once.exists()):
            if self.once:
                self.once.unlink()
            if self.trouble == "killed":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.trouble == "raises":
                raise ZeroDivisionError("=1+1, <b>")
        return super().measure(point, trained)


def trial(**trouble):
    return replace(Troubled(*hold_out(saddle(200)), Options()), **trouble)


def sweep(path, trial, workers, say=print):
    """Runs POINTS into the folder `path`, and closes the workers."""
    try:
        with Folder(path).locked() as folder:
            results = SweepResults(folder, trial, POINTS)
            Runner(results, workers, say).run()
            return results.rows()
    finally:
        workers.close()
