"""Predictions for a table of inputs, as CSV."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.dataset import Series
from wavelut.model.free_run import check_feeds_back, free_run_samples
from wavelut.model.network import Network
from wavelut.model.reader import read_inputs
from wavelut.model.reader_layout import NUMBER
from wavelut.model.series import histories
from wavelut.model.training import Training

from .cores import count_clamped
from .folder import Folder
from .records import FIXED, MODEL, RTL, options_of

BLOCK_ROWS = 65536


def predict(
    folder: Folder,
    table: Path,
    out: TextIO,
    *,
    in_float: bool,
    free_run: bool = False,
    note: Callable[[str], None],
) -> None:
    """Write one row for each row of `table`: the core's result, or the float network's.

    Row k of a series forecasts row k + horizon.
    """
    if in_float and not FIXED.current(folder):
        note("There is no current core, so this is the best unconstrained float network")
        network = Training.from_json(MODEL.load(folder)["training"]).best.network
    else:
        core = Core.from_json(FIXED.load(folder)["core"])
        network = core.point.network
    if in_float:
        columns = network.used_inputs
    else:
        options = options_of(RTL.current(folder) or FIXED.load(folder))
        program = core.program.finished(options.class_output)
        columns = tuple(port.column for port in program.unrolled.inputs)
    series = Series.from_json(MODEL.load(folder)["data"]["series"])
    if free_run:
        series = check_feeds_back(series, network.targets)
        names = list(dict.fromkeys(tap.column for tap in series.taps if tap.name in columns))
        samples = read_inputs(table, names, timed=True)
        model = network if in_float else program
        results = free_run_samples(model, series, network.targets, samples, names)
        known = ~np.isnan(results[:, 0])
        lines = np.full(len(known), "," * (len(network.targets) - 1) or '""', object)
        lines[known] = _lines(results[known], ())
        out.write("\n".join([",".join(map(_cell, network.targets)), *lines, ""]))
        return
    x = _read_histories(table, columns, series) if series else read_inputs(table, columns)
    complete = np.count_nonzero(np.isnan(x), axis=1) == 0
    if series:
        complete[: series.warmup] = False
    if not complete.all():
        cause = "with a history that is not full" if series else "with an empty input"
        note(f"Rows {cause}, and so an empty result: {np.count_nonzero(~complete):,}")
    if clamped := count_clamped(network, x, columns):
        note(f"Rows with an input outside the model's range, which saturates: {clamped:,}")
    out.write(",".join(map(_cell, network.targets)) + "\n")
    for start in range(0, len(x), BLOCK_ROWS):
        known = complete[start : start + BLOCK_ROWS]
        rows = x[start : start + BLOCK_ROWS][known]
        lines = np.full(len(known), "," * (len(network.targets) - 1) or '""', object)
        if len(rows):
            results = _in_float(network, rows) if in_float else program.predict(rows, columns)
            lines[known] = _lines(results, network.classes)
        out.write("\n".join(lines) + "\n")


def _read_histories(table: Path, inputs: Sequence[str], series: Series) -> Floats:
    by_name = {tap.name: tap for tap in series.taps}
    taps = [by_name[name] for name in inputs]
    columns = list(dict.fromkeys(tap.column for tap in taps))
    return histories(read_inputs(table, columns, timed=True), columns, taps, series.warmup)


def _in_float(network: Network, used: Floats) -> Floats:
    x = np.zeros((len(used), len(network.inputs)))
    x[:, [network.inputs.index(name) for name in network.used_inputs]] = used
    return network.predict(x)


def _lines(results: Floats, classes: Sequence[str]) -> list[str]:
    if classes:
        indices = results.argmax(axis=1) if results.shape[1] > 1 else results[:, 0].astype(int)
        return np.array(list(map(_cell, classes)), object)[indices].tolist()
    columns = []
    for column in results.T:
        # A core has few distinct outputs, and printing a float is slow.
        values, indices = np.unique(column, return_inverse=True)
        columns.append(np.array(list(map(repr, values.tolist())), object)[indices])
    return list(map(",".join, zip(*columns, strict=True)))


def _cell(text: str) -> str:
    """Text as a CSV cell that a spreadsheet does not take for a formula."""
    if re.match(r"[-+=@].", text, re.DOTALL) and not re.match(NUMBER, text):
        text = f"'{text}"
    line = io.StringIO()
    csv.writer(line).writerow([text])
    return line.getvalue().removesuffix("\r\n")
