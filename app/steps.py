"""The steps from a table to HDL. Each leaves its files in the folder, for the caller to commit."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from wavelut.model import reader, scores
from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.free_run import feeds_back, free_run
from wavelut.model.network import Network
from wavelut.model.program import Program
from wavelut.model.reader_layout import listing
from wavelut.model.training import Point, Training

from . import cores, records
from .folder import Folder
from .options import IMPORTED, Options
from .records import FIXED, MODEL, RESULTS, RTL, Json, options_of, with_options

Progress = Callable[[str], None]
BLOCK_ROWS = 65536


class Tables:
    """The rows to learn from and those to test on, and the `notes` on how they were taken."""

    def __init__(self, path: Path, target: str, test: Path | None, say: Progress, **how: Any):
        self.notes: list[str] = []
        self._say = say
        self.data = reader.read(path, target, note=self.note, **how)
        self.test = reader.read_like(test, self.data, note=self.note) if test else None

    def note(self, message: str) -> None:
        self.notes.append(message.encode(errors="replace").decode())
        self._say(message)


def class_weights(text: str | None, data: Dataset) -> Floats | None:
    """One weight per class, from `balanced` or `LABEL=W,...`."""
    if text is None:
        return None
    if not data.classes:
        raise WavelutError("--class-weight is for classes, and this is a regression")
    if text == "balanced":
        return len(data) / len(data.classes) / np.bincount(data.labels)
    weights = np.ones(len(data.classes))
    for item in text.split(","):
        label, _, number = map(str.strip, item.rpartition("="))
        if label not in data.classes:
            raise WavelutError(
                f"--class-weight takes `balanced` or LABEL=W, not {item!r}; "
                f"the labels are {listing(data.classes)}"
            )
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not 0 < weight < math.inf:
            raise WavelutError(f"--class-weight: {number!r} is not a positive number")
        weights[data.classes.index(label)] = weight
    return weights


def save_model(
    folder: Folder,
    tables: Tables,
    training: Training,
    options: Options,
    *,
    method: str,
    seed: int | None = None,
    settings: Json | None = None,
) -> None:
    data, test = tables.data, tables.test
    kind, rows = records.scored_rows(training.validation, data, test)
    if method == IMPORTED and test is None:
        kind = "given"
    learning = data.take(np.setdiff1d(np.arange(len(data)), training.validation))
    records.save_rows(folder, data, test)
    content = with_options(
        options,
        method=method,
        settings=settings,
        seed=seed,
        data={
            "rows": len(data),
            "inputs": data.inputs,
            "targets": data.targets,
            "classes": data.classes,
            "series": data.series and asdict(data.series),
            "notes": tables.notes,
        },
        scored={"on": kind, "rows": len(rows), "folds": training.folds},
        baseline=asdict(scores.score(rows, scores.baseline(learning, rows.x))),
        persistence=asdict(repeated) if (repeated := scores.persistence(rows)) else None,
        best=_describe(training.best, rows),
        front=[_outline(point) for point in training.front],
        training=training.to_json(),
    )
    MODEL.save(folder, content)


def quantize(folder: Folder, options: Options, progress: Progress) -> None:
    data, test = records.load_rows(folder)
    training = Training.from_json(MODEL.load(folder)["training"])
    core = cores.quantize(training, data, options, progress=progress)
    _, rows = records.scored_rows(training.validation, data, test)
    content = with_options(
        options,
        delivered=_describe(core.point, rows),
        fixed=_score(rows, lambda x: core.program.predict(x, rows.inputs)),
        clamped_rows=cores.count_clamped(core.point.network, rows.x, rows.inputs),
        free_run=_free_run(core, rows),
        core=core.to_json(),
    )
    FIXED.save(folder, content)


def generate(folder: Folder, options: Options, progress: Progress) -> None:
    folder.check_free(records.rtl_files(options.name))
    if options.max_luts and options != options_of(FIXED.load(folder)):
        progress(f"These options change the core's size: fitting it into {options.max_luts} again")
        quantize(folder, options, progress)
    files = cores.export(Core.from_json(FIXED.load(folder)["core"]), options)
    for name in folder.names():
        if name.startswith("rtl/"):
            folder.remove(name)
    for name, text in files.items():
        folder.put(f"rtl/{name}", text.encode())
    interface = json.loads(files["interface.json"])
    names = [f"rtl/{name}" for name in files]
    content = with_options(options, files=names, latency=interface["latency"], interface=interface)
    RTL.save(folder, content)
    if not RESULTS.current(folder):
        records.drop_results(folder)


def _score(rows: Dataset, predict: Callable[[Floats], Floats]) -> Json:
    blocks = (rows.x[start : start + BLOCK_ROWS] for start in range(0, len(rows), BLOCK_ROWS))
    return asdict(scores.score(rows, np.concatenate(list(map(predict, blocks)))))


def _free_run(core: Core, rows: Dataset) -> Json | None:
    """The scores of a model of a system, when it reads its own outputs."""
    if not (rows.series and rows.series.horizon == 0 and feeds_back(rows.series, rows.targets)):
        return None
    models: dict[str, Network | Program] = {"float": core.point.network, "fixed": core.program}
    return {name: asdict(scores.score(rows, free_run(m, rows))) for name, m in models.items()}


def _describe(point: Point, rows: Dataset) -> Json:
    return _outline(point) | {"scores": _score(rows, point.network.predict)}


def _outline(point: Point) -> Json:
    network = point.network
    return {
        "estimated_luts": point.luts,
        "validation_loss": point.loss,
        "validation_accuracy": point.accuracy,
        "inputs": network.used_inputs,
        "neurons": len(network.neurons),
        "synapses": network.synapse_count,
        "depth": network.depth,
    }
