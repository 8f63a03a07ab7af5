"""A run folder, back in Python."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.training import Point, Training

from . import records
from .folder import Folder
from .options import IMPORTED, Options
from .pipeline.importing import Imported
from .records import FIXED, MODEL, RTL, Json
from .report import summary
from .report.gather import gather


@dataclass(frozen=True, eq=False)
class Run:
    """What the steps have left in the folder `path`. There is no `core` before `quantize`.

    `report` has the keys of report.json but `figures`, and `summary` is its text. `options` are
    those of the last step.
    """

    path: Path
    data: Dataset = field(repr=False)
    test: Dataset | None = field(repr=False)
    training: Training = field(repr=False)
    core: Core | None = field(repr=False)
    options: Options = field(repr=False)
    report: Json = field(repr=False)
    summary: str = field(repr=False)

    def predict(self, x: Any, columns: Sequence[str] | None = None) -> Floats:
        """The core's targets or class scores, as `Program.predict` gives them."""
        if self.core is None:
            raise WavelutError(f"{self.path} has no core yet: run `wavelut quantize`")
        return self.core.program.predict(x, columns)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary)}</pre>"


def load(path: str | PathLike[str]) -> Run:
    """Read a run folder, which stays as it is."""
    folder = Folder.existing(Path(path))
    model, fixed = MODEL.load(folder), FIXED.current(folder)
    data, test = records.load_rows(folder)

    def labelled(point: Point) -> Point:
        """The names of the inputs also carry their labels, which a stored network lacks."""
        return replace(point, network=replace(point.network, inputs=data.inputs))

    training = Training.from_json(model["training"])
    points = {point: labelled(point) for point in (training.best, *training.front)}
    front = tuple(points[point] for point in training.front)
    training = replace(training, best=points[training.best], front=front)
    if model["method"] == IMPORTED:
        training = Imported.of(training, data)
    core = records.load_core(folder) if fixed else None
    core = core and replace(core, point=labelled(core.point))
    options, report = records.options_of(RTL.current(folder) or fixed or model), gather(folder)
    text = summary.render(report, folder.path, with_front=False)
    return Run(folder.path, data, test, training, core, options, msgspec.to_builtins(report), text)
