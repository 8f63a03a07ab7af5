"""Predictions for a table of inputs, as CSV."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np

from wavelut.folder import Folder
from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.dataset import Series
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network
from wavelut.model.program import Program
from wavelut.model.read.layout import NUMBER
from wavelut.model.read.tables import read_samples
from wavelut.model.run.free_run import check_feeds_back, free_run_samples
from wavelut.model.series import histories
from wavelut.model.training import Training
from wavelut.options.reading import ReadingOptions
from wavelut.records import FIXED, MODEL, RTL, load_core, options_of

from . import cores

# Below the size from which a Program loads its compiled engine, which one table does not repay.
BLOCK_ROWS = 65536
AS_USUAL = ReadingOptions()

Note = Callable[[str], None]


def predict(
    folder: Folder,
    table: Path,
    out: TextIO,
    *,
    in_float: bool,
    free_run: bool = False,
    run: Callable[[Ints], Ints] | None = None,
    reading: ReadingOptions = AS_USUAL,
    note: Note,
) -> None:
    """Write one row for each row of `table`: the core's result, or the float network's.

    Row k of a series forecasts row k + horizon. `run` stands in for `Program.run`.
    """
    network, model = stored_model(folder, in_float=in_float, note=note)
    trained = MODEL.load(folder)["data"]
    series = Series.from_json(trained["series"])
    if free_run:
        check_feeds_back(series, network.targets)
    if isinstance(model, Network):
        inputs = model.used_inputs
    else:
        inputs = tuple(port.column for port in model.unrolled.inputs)
    by_name = {tap.name: tap for tap in series.taps} if series else {}
    columns = list(dict.fromkeys(by_name[name].column if series else name for name in inputs))
    samples, places = read_samples(
        table,
        columns,
        timed=bool(series),
        categories=trained.get("categories"),
        units=trained.get("units"),
        offered=[tap.column for tap in series.taps] if series else network.inputs,
        note=note,
        **reading.written,
    )
    x = samples
    if series:
        x = histories(samples, columns, [by_name[name] for name in inputs], series.warmup)
    known = np.count_nonzero(np.isnan(x), axis=1) == 0
    known[: series.warmup if series else 0] = False
    if series and free_run:
        if not isinstance(model, Network | Program):
            raise WavelutError("--free-run is for --core tables, or for --float")
        model = replace(model, outputs=model.results) if isinstance(model, Program) else model
        results = free_run_samples(model, series, network.targets, samples, columns)
        known = ~np.isnan(results[:, 0])
        results = results[known]
    elif run and isinstance(model, Program):
        codes = run(model.encode(np.nan_to_num(samples), columns))[known]
        results = np.column_stack(
            [output.port.decode(codes[:, index]) for index, output in enumerate(model.results)]
        )
    else:
        blocks = np.split(x[known], range(BLOCK_ROWS, np.count_nonzero(known), BLOCK_ROWS))
        results = np.concatenate([_predict(model, block, inputs) for block in blocks])
    classes = network.classes
    if isinstance(model, Program):
        results, port = results[:, : len(model.results)], model.results[0].port
        classes = classes if port.label is not None else port.classes
    if series:
        # Back from the order of time to that of the file.
        results, known = results[(np.cumsum(known) - 1)[places[known[places]]]], known[places]
    if not known.all():
        cause = "with a history that is not full" if series else "with an empty input"
        note(f"Rows {cause}, and so an empty result: {np.count_nonzero(~known):,}")
    if clamped := network.count_clamped(x, inputs):
        note(f"Rows with an input outside the training data: {clamped:,}")
    _write(out, network.targets, classes, results, known)


def stored_model(
    folder: Folder, *, in_float: bool, note: Note
) -> tuple[Network, Network | Program]:
    """The core's float network, and what predicts: that network or the finished Program."""
    if in_float and not FIXED.current(folder):
        note("There is no current core, so this is the best unconstrained float network")
        network = Training.from_json(MODEL.load(folder)["training"]).best.network
        return network, network
    core = load_core(folder)
    options = options_of(RTL.current(folder) or FIXED.load(folder))
    network = core.point.network
    if in_float or not isinstance(core.program, Program):
        return network, network if in_float else core.program.finished(options.class_output)
    return network, cores.finished(core, options)


def _predict(model: Network | Program, used: Floats, inputs: Sequence[str]) -> Floats:
    if not isinstance(model, Network):
        return model.predict(used, inputs)
    x = np.zeros((len(used), len(model.inputs)))
    x[:, [model.inputs.index(name) for name in inputs]] = used
    return model.predict(x)


def _write(
    out: TextIO, targets: Sequence[str], classes: Sequence[str], results: Floats, known: Mask
) -> None:
    """`results` has a row for each row that is `known`."""
    out.write(",".join(map(csv_cell, targets)) + "\n")
    done = 0
    for block in np.split(known, range(BLOCK_ROWS, len(known), BLOCK_ROWS)):
        lines = np.full(len(block), "," * (len(targets) - 1) or '""', object)
        first, done = done, done + int(np.count_nonzero(block))
        lines[block] = _lines(results[first:done], classes)
        out.write("\n".join(lines) + "\n")


def _lines(results: Floats, classes: Sequence[str]) -> list[str]:
    if classes:
        indices = results.argmax(axis=1) if results.shape[1] > 1 else results[:, 0].astype(int)
        return np.array(list(map(csv_cell, classes)), object)[indices].tolist()
    columns = []
    for column in results.T:
        # A core has few distinct outputs, and printing a float is slow.
        values, indices = np.unique(column, return_inverse=True)
        columns.append(np.array(list(map(repr, values.tolist())), object)[indices])
    return list(map(",".join, zip(*columns, strict=True)))


def csv_cell(text: str) -> str:
    """Text as a CSV cell that a spreadsheet does not take for a formula."""
    if re.match(r"[-+=@].", text, re.DOTALL) and not re.match(NUMBER, text):
        text = f"'{text}"
    line = io.StringIO()
    csv.writer(line).writerow([text])
    return line.getvalue().removesuffix("\r\n")
