"""The figures behind the report's plots: the key `figures` of report.json."""

import math

import numpy as np

from wavelut import records
from wavelut.folder import Folder
from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.network import Network
from wavelut.model.program import Program
from wavelut.model.scores import rmse
from wavelut.model.training import Point
from wavelut.records import FIXED, MODEL, Json

from .comparison import Comparison, signal_names, synapse_values

MAX_CURVES = 2000
MAX_TARGETS = 8
SCORED_ROWS, COMPARED_ROWS, PLOTTED_ROWS = 20_000, 1000, 300
# Large networks are compared on fewer rows, so that no array has many more cells than this.
COMPARED_CELLS = 2_000_000
GRID_POINTS, CURVE_STRIDE, MAX_STEPS = 513, 8, 96
RESIDUAL_BINS, SIGNAL_BINS = 30, 16


def measure(folder: Folder) -> Json:
    """The figures of the delivered network, or before quantizing those of the best one."""
    training = MODEL.load(folder)["training"]
    data, test = records.load_rows(folder)
    _, scored = records.scored_rows(np.array(training["validation"], np.int64), data, test)
    core = records.load_core(folder) if FIXED.current(folder) else None
    network = (core.point if core else Point.from_json(training["best"])).network

    # A series is plotted against time, so its rows stay side by side.
    rows = scored.take(slice(SCORED_ROWS)) if scored.series else _spread(scored, SCORED_ROWS)
    outputs = {"float": network.predict(rows.x)}
    if core:
        outputs["fixed"] = core.program.predict(rows.x, rows.inputs)
    size = max(network.synapse_count, len(network.neurons) * network.output_count)
    x = _spread(data, min(COMPARED_ROWS, max(COMPARED_CELLS // size, 32))).x
    comparison = None
    if core and isinstance(core.program, Program):
        comparison = Comparison(network, core.program, x)
    signals = comparison.exact if comparison else network.signals(x)
    described = _network(network, signals, comparison)
    for signal, column in zip(described["signals"], data.columns, strict=False):
        if column in data.categories:
            signal["labels"] = data.categories[column]
    return {
        "growth": training.get("growth", []),
        "scored_rows": len(rows),
        "confusion": _confusion(rows, outputs) if rows.classes else {},
        "targets": [] if rows.classes else _targets(rows, outputs),
        "rounding": comparison and _rounding(comparison),
    } | described


def _spread(data: Dataset, most: int) -> Dataset:
    """At most `most` rows, from all over the table and not in step with any period of it."""
    if len(data) <= most:
        return data
    return data.take(np.sort(np.random.default_rng(0).choice(len(data), most, replace=False)))


def _brief(values: Floats) -> list[float]:
    """The values, to a ten-thousandth of their span."""
    span = np.ptp(values) or np.abs(values).max() or 1.0
    digits = 4 - math.floor(math.log10(span))
    return [round(value, digits) for value in values.tolist()]


def _confusion(rows: Dataset, outputs: dict[str, Floats]) -> Json:
    count = len(rows.classes)
    cells = {kind: rows.labels * count + scores.argmax(axis=1) for kind, scores in outputs.items()}
    return {
        kind: np.bincount(cell, minlength=count**2).reshape(count, count).tolist()
        for kind, cell in cells.items()
    }


def _targets(rows: Dataset, outputs: dict[str, Floats]) -> list[Json]:
    plotted = (
        slice(PLOTTED_ROWS) if rows.series else slice(None, None, -(-len(rows) // PLOTTED_ROWS))
    )
    found = []
    for index, name in enumerate(rows.targets[:MAX_TARGETS]):
        columns = {kind: values[:, index] for kind, values in outputs.items()}
        residuals = {kind: values - rows.y[:, index] for kind, values in columns.items()}
        every = np.concatenate(list(residuals.values()))
        reach = np.abs(every).max() or 1.0
        edges = np.linspace(-reach, reach, RESIDUAL_BINS + 2)
        counts = {kind: np.histogram(own, edges)[0].tolist() for kind, own in residuals.items()}
        columns["actual"] = rows.y[:, index]
        samples = {kind: _brief(values[plotted]) for kind, values in columns.items()}
        found.append({"name": name, "samples": samples, "edges": _brief(edges), "counts": counts})
    return found


def _rounding(comparison: Comparison) -> Json:
    errors = comparison.errors()
    if comparison.network.classes:  # only differences of scores matter
        errors -= errors.mean(axis=1, keepdims=True)
    return {
        "rows": errors.shape[-1],
        "rms": rmse(errors.sum(axis=0)),
        "rms_by_neuron": list(map(rmse, errors)),
    }


def _network(network: Network, signals: Floats, comparison: Comparison | None) -> Json:
    grid = np.linspace(network.ranges[:, 0], network.ranges[:, 1], GRID_POINTS, axis=1)
    curves = synapse_values(network, grid[:, ::CURVE_STRIDE])
    tables = comparison.tables(grid) if comparison else {}
    values = synapse_values(network, signals)
    # Those nearest to the outputs say most about the network.
    drawn = set(list(curves)[-MAX_CURVES:])
    synapses = []
    for link, curve in curves.items():
        spread = float(f"{rmse(values[link] - values[link].mean()):.4g}")
        synapse: Json = {"source": link[0], "target": link[1], "spread": spread}
        if link in drawn:
            synapse["curve"] = _brief(curve)
            synapse["table"] = _table(tables[link]) if link in tables else None
        synapses.append(synapse)
    described: list[Json] = [{"name": name} for name in signal_names(network)]
    for source in {source for source, _ in drawn}:
        low, high = network.ranges[source]
        places = (np.clip(signals[source], low, high) - low) / (high - low or 1.0)
        counts = np.histogram(places, SIGNAL_BINS, (0, 1))[0].tolist()
        described[source] |= {"range": [float(low), float(high)], "counts": counts}
    return {"signals": described, "synapses": synapses}


def _table(values: Floats) -> Json:
    """Steps that begin at the fractions `starts` of the range, or samples if they are too fine."""
    starts = np.r_[0, np.flatnonzero(np.diff(values)) + 1]
    if len(starts) > MAX_STEPS:
        return {"starts": None, "values": _brief(values[::CURVE_STRIDE])}
    return {
        "starts": (starts / (GRID_POINTS - 1)).round(3).tolist(),
        "values": _brief(values[starts]),
    }
