"""What a sweep's folder holds: the settings, the networks and each finished point."""

import json
from dataclasses import asdict

from wavelut.folder import Folder, encode
from wavelut.model.errors import WavelutError
from wavelut.options import Options
from wavelut.pipeline.predictions import csv_cell
from wavelut.records import MODEL, SWEEP, Json

from . import AXES
from .grid import NETWORKS, GridPoint
from .trial import METRICS, Trial

TABLE, PAGE = "sweep.csv", "sweep.html"
SIZES = ("neurons", "synapses", "estimated_luts")
SYNTHESIZED = tuple(f"synthesized_{key}" for key in ("luts", "ffs", "dsps", "rams"))


class SweepResults:
    """The results of `points`. Results of other points, from earlier sweeps, stay stored."""

    def __init__(self, folder: Folder, trial: Trial, points: list[GridPoint]) -> None:
        self.folder, self.trial, self.points = folder, trial, points
        self._settings = trial.settings()
        self._found: Json = {}
        if folder.has(MODEL.name) and not folder.has(SWEEP):
            raise WavelutError(f"{folder.path} is a run folder: give the sweep one of its own")
        folder.check_free([SWEEP, TABLE, PAGE, *{point.recipe.file for point in points}])
        if folder.has(SWEEP):
            self._resume(json.loads(folder.read(SWEEP)))
        else:  # without sweep.json, the data behind any stored network is unknown
            for name in folder.names():
                if name.startswith(NETWORKS):
                    folder.remove(name)

    def _resume(self, stored: Json) -> None:
        # An option that is newer than the stored sweep had its default there.
        earlier = json.loads(json.dumps(asdict(Options()))) | stored["settings"]
        now = self._settings
        changed = [key for key in now | earlier if now.get(key) != earlier.get(key)]
        if changed:
            raise WavelutError(
                f"{self.folder.path} holds a sweep that differs in its {', '.join(changed)}: "
                "resume it with the same data and settings, or use another folder"
            )
        self._found = stored["points"]

    def unfinished(self) -> list[GridPoint]:
        """The points without a result, those that failed included."""
        return [p for p in self.points if self._result(p)["status"] != "done"]

    def _result(self, point: GridPoint) -> Json:
        return self._found.get(str(point), {"status": "not run"})

    def record(self, point: GridPoint, status: str, **figures: object) -> None:
        self._found[str(point)] = {"status": status, **figures}

    def rows(self) -> list[Json]:
        """A row for each point, in the grid's order. What is not known is None."""
        metrics = METRICS[1:] if self.trial.data.classes else METRICS[:1]
        scores = (*metrics, *(f"float_{key}" for key in metrics))
        columns = ("target", *AXES, "status", *scores, *SIZES, *SYNTHESIZED, "problem")
        target = {"target": ", ".join(self.trial.data.targets)}
        rows = (target | vars(p.recipe) | vars(p) | self._result(p) for p in self.points)
        return [{column: row.get(column) for column in columns} for row in rows]

    def save(self) -> None:
        rows = self.rows()
        lines = [
            ",".join("" if cell is None else csv_cell(str(cell)) for cell in line) + "\n"
            for line in [rows[0], *(row.values() for row in rows)]
        ]
        self.folder.put(TABLE, "".join(lines).encode(errors="replace"))
        points = dict(sorted(self._found.items()))
        self.folder.put(SWEEP, encode({"settings": self._settings, "points": points}))
        self.folder.commit()
