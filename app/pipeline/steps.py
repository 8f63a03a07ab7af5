"""The steps from a table to HDL. Each leaves its files in the folder, for the caller to commit."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from wavelut import detection, kinds, records
from wavelut.folder import Folder
from wavelut.model import scores
from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.curves.errors import largest_errors
from wavelut.model.dataset import Dataset
from wavelut.model.network import Network
from wavelut.model.program import Program
from wavelut.model.quantize.precision import precision
from wavelut.model.run.free_run import feeds_back, free_run
from wavelut.model.training import Point, Training
from wavelut.options import IMPORTED, Options
from wavelut.records import FIXED, MODEL, RESULTS, RTL, Json, options_of, with_options

from . import cores
from .importing import Imported, imitation

Progress = Callable[[str], None]
BLOCK_ROWS = 65536


def save_model(
    folder: Folder,
    data: Dataset,
    test: Dataset | None,
    training: Training,
    options: Options,
    *,
    method: str,
    seed: int | None = None,
    settings: Json | None = None,
    notes: Sequence[str] = (),
    on_given: bool = False,
) -> None:
    kind, rows = records.scored_rows(training.validation, data, test)
    if on_given:
        kind = "given"
    learning = data.take(np.setdiff1d(np.arange(len(data)), training.validation))
    records.save_rows(folder, data, test)
    predicted = _predicted(rows, training.best.network.predict)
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
            "categories": data.categories,
            "units": data.units,
            "series": data.series and asdict(data.series),
            "notes": notes,
        },
        scored={"on": kind, "rows": len(rows), "folds": training.folds},
        baseline=asdict(scores.score(rows, scores.baseline(learning, rows.x))),
        persistence=asdict(repeated) if (repeated := scores.persistence(rows)) else None,
        best=_describe(training.best, rows, predicted),
        largest_errors={kind: _largest_errors(kind, rows, predicted, training)},
        front=[_outline(point) for point in training.front],
        training=training.to_json(),
    )
    MODEL.save(folder, content)


def quantize(folder: Folder, options: Options, progress: Progress) -> None:
    data, test = records.load_rows(folder)
    model = MODEL.load(folder)
    training = Training.from_json(model["training"])
    if model["method"] == IMPORTED:
        training = Imported.of(training, data)
    core = cores.quantize(training, data, options, progress=progress, settings=model["settings"])
    kind, rows = records.scored_rows(training.validation, data, test)
    predict = partial(core.program.predict, columns=rows.inputs)
    fixed = _predicted(rows, predict)
    largest = {model["scored"]["on"]: _largest_errors(kind, rows, fixed, training)}
    if options.max_error is not None and rows is not data:
        largest["training"] = _largest_errors("training", data, _predicted(data, predict), training)
    content = with_options(
        options,
        delivered=_describe(core.point, rows, _predicted(rows, core.point.network.predict)),
        fixed=asdict(scores.score(rows, fixed)),
        largest_errors=largest,
        clamped_rows=core.point.network.count_clamped(rows.x, rows.inputs),
        free_run=_free_run(core, rows) if isinstance(core.program, Program) else None,
        inputs_read=core.inputs_read if isinstance(core, Core) else None,
        detection=detection.measured(core, data, rows),
        imitation=imitation(training, core, rows),
        precision=asdict(precision(core, rows)) if isinstance(core, Core) else None,
        core=core.to_json(),
    )
    FIXED.save(folder, content)


def generate(folder: Folder, options: Options, progress: Progress) -> None:
    folder.check_free(records.rtl_files(options.name))
    if kinds.find(options.core).must_quantize(options, options_of(FIXED.load(folder))):
        progress("These options change the core itself: quantizing again")
        quantize(folder, options, progress)
    files = cores.export(records.load_core(folder), options)
    for name in folder.names():
        if name.startswith("rtl/"):
            folder.remove(name)
    for name, text in files.items():
        folder.put(f"rtl/{name}", text.encode())
    interface = json.loads(files["interface.json"])
    names = [f"rtl/{name}" for name in files]
    content = with_options(options, files=names, latency=interface["latency"], interface=interface)
    content["interface_changes"] = records.interface_changes(folder, interface, options)
    RTL.save(folder, content)
    if not RESULTS.current(folder):
        records.drop_results(folder)


def _predicted(rows: Dataset, predict: Callable[[Floats], Floats]) -> Floats:
    blocks = (rows.x[start : start + BLOCK_ROWS] for start in range(0, len(rows), BLOCK_ROWS))
    return np.concatenate(list(map(predict, blocks)))


def _largest_errors(kind: str, rows: Dataset, predicted: Floats, training: Training) -> list[Json]:
    numbers = training.validation if kind == "validation" else np.arange(len(rows))
    return list(map(asdict, largest_errors(rows, predicted, numbers)))


def _free_run(core: Core, rows: Dataset) -> Json | None:
    """The scores of a model of a system, when it reads its own outputs."""
    if not (rows.series and rows.series.horizon == 0 and feeds_back(rows.series, rows.targets)):
        return None
    models: dict[str, Network | Program] = {"float": core.point.network, "fixed": core.program}
    return {name: asdict(scores.score(rows, free_run(m, rows))) for name, m in models.items()}


def _describe(point: Point, rows: Dataset, predicted: Floats) -> Json:
    return _outline(point) | {"scores": asdict(scores.score(rows, predicted))}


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
