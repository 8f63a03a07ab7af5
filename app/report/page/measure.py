"""Works out the data of the plots, by running the network and the core on the stored rows."""

import json
import math
from collections.abc import Iterator

import msgspec
import numpy as np

from wavelut import detection, records
from wavelut.folder import Folder, digest
from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.network import Network
from wavelut.model.program import Program
from wavelut.model.quantize.words.decision import Decision
from wavelut.model.scores import rmse
from wavelut.model.training import Point
from wavelut.records import FIXED, MODEL, REPORT
from wavelut.report import figures

from . import joints
from .comparison import Comparison, signal_names, synapse_values

MAX_CURVES = 2000
MAX_TARGETS = 8
SCORED_ROWS, COMPARED_ROWS, PLOTTED_ROWS = 20_000, 1000, 300
# Large networks are compared on fewer rows, so that no array has many more cells than this.
COMPARED_CELLS = 2_000_000
GRID_POINTS, CURVE_STRIDE, MAX_STEPS = 513, 8, 96
RESIDUAL_BINS, SIGNAL_BINS = 30, 16
ROC_POINTS = 200


def current_figures(folder: Folder) -> figures.Figures:
    """Measuring reads every row, so the figures in report.json serve until the network changes."""
    origin = digest(folder.read((FIXED if FIXED.current(folder) else MODEL).name))
    earlier = json.loads(folder.read(REPORT)).get("figures", {}) if folder.is_intact(REPORT) else {}
    if earlier.get("made_from") == origin:
        return msgspec.convert(earlier, figures.Figures)
    return _measure(folder, origin)


def _measure(folder: Folder, origin: str) -> figures.Figures:
    """The figures of the delivered network, or before quantizing those of the best one."""
    training = MODEL.load(folder)["training"]
    data, test = records.load_rows(folder)
    _, scored = records.scored_rows(np.array(training["validation"], np.int64), data, test)
    core = records.load_core(folder) if FIXED.current(folder) else None
    network = (core.point if core else Point.from_json(training["best"])).network

    # A series is plotted against time, so it needs consecutive rows.
    rows = scored.take(slice(SCORED_ROWS)) if scored.series else _subsample(scored, SCORED_ROWS)
    outputs = {"float": network.predict(rows.x)}
    if core:
        outputs["fixed"] = core.program.predict(rows.x, rows.inputs)
    size = max(network.synapse_count, len(network.neurons) * network.output_count)
    x = _subsample(data, min(COMPARED_ROWS, max(COMPARED_CELLS // size, 32))).x
    comparison = None
    if core and isinstance(core.program, Program) and not network.has_joints:
        comparison = Comparison(network, core.program, x)
    signals = comparison.exact if comparison else network.signals(x)
    synapses = list(_synapses(network, signals, comparison))
    drawn = {synapse.source for synapse in synapses if synapse.curve}
    decision = detection.decision_of(core, data) if len(data.classes) == 2 else None
    return figures.Figures(
        made_from=origin,
        growth=training.get("growth", []),
        scored_rows=len(rows),
        confusion=_confusion(rows, outputs, decision) if rows.classes else {},
        targets=[] if rows.classes else list(_targets(rows, outputs)),
        rounding=_rounding(comparison) if comparison else None,
        signals=_signals(network, signals, data, drawn),
        synapses=synapses,
        roc=_roc(rows, outputs, decision) if decision and detection.is_measurable(rows) else None,
        joints=joints.measured(network) if network.has_joints else None,
    )


def _subsample(data: Dataset, most: int) -> Dataset:
    """At most `most` rows, drawn at random, since a fixed stride could alias with the data."""
    if len(data) <= most:
        return data
    return data.take(np.sort(np.random.default_rng(0).choice(len(data), most, replace=False)))


def _rounded(values: Floats) -> list[float]:
    """The values, rounded to a ten-thousandth of their span."""
    span = np.ptp(values) or np.abs(values).max() or 1.0
    digits = 4 - math.floor(math.log10(span))
    return [round(value, digits) for value in values.tolist()]


def _roc(rows: Dataset, outputs: dict[str, Floats], decision: Decision) -> figures.RocFigures:
    found = figures.RocFigures(decision.positive, {}, {})
    is_positive = rows.labels == rows.classes.index(decision.positive)
    for kind, scores in outputs.items():
        false, true = detection.roc(decision.log_odds(scores, rows.classes), is_positive)
        # The points are spread evenly along the curve, so that its steep start keeps its shape.
        shown = np.unique(np.searchsorted(false + true, np.linspace(0, 2, ROC_POINTS)))
        found.areas[kind] = detection.area(false, true)
        found.curves[kind] = [
            (round(100 * false.item(k), 2), round(100 * true.item(k), 2)) for k in shown
        ]
    return found


def _confusion(
    rows: Dataset, outputs: dict[str, Floats], decision: Decision | None
) -> dict[str, list[list[int]]]:
    count = len(rows.classes)
    if decision:
        outputs = {kind: decision.votes(scores, rows.classes) for kind, scores in outputs.items()}
    cells = {kind: rows.labels * count + scores.argmax(axis=1) for kind, scores in outputs.items()}
    return {
        kind: np.bincount(cell, minlength=count**2).reshape(count, count).tolist()
        for kind, cell in cells.items()
    }


def _targets(rows: Dataset, outputs: dict[str, Floats]) -> Iterator[figures.TargetFigures]:
    stride = 1 if rows.series else math.ceil(len(rows) / PLOTTED_ROWS)
    for index, name in enumerate(rows.targets[:MAX_TARGETS]):
        columns = {kind: values[:, index] for kind, values in outputs.items()}
        residuals = {kind: values - rows.y[:, index] for kind, values in columns.items()}
        every = np.concatenate(list(residuals.values()))
        reach = np.abs(every).max() or 1.0
        edges = np.linspace(-reach, reach, RESIDUAL_BINS + 2)
        counts = {kind: np.histogram(own, edges)[0].tolist() for kind, own in residuals.items()}
        columns["actual"] = rows.y[:, index]
        samples = {
            kind: _rounded(values[::stride][:PLOTTED_ROWS]) for kind, values in columns.items()
        }
        yield figures.TargetFigures(name, samples, _rounded(edges), counts)


def _rounding(comparison: Comparison) -> figures.RoundingFigures:
    errors = comparison.errors()
    if comparison.network.classes:  # an error common to all class scores changes no decision
        errors -= errors.mean(axis=1, keepdims=True)
    by_neuron = list(map(rmse, errors))
    return figures.RoundingFigures(errors.shape[-1], rmse(errors.sum(axis=0)), by_neuron)


def _synapses(
    network: Network, signals: Floats, comparison: Comparison | None
) -> Iterator[figures.SynapseFigures]:
    grid = np.linspace(network.ranges[:, 0], network.ranges[:, 1], GRID_POINTS, axis=1)
    curves = synapse_values(network, grid[:, ::CURVE_STRIDE])
    tables = comparison.tables(grid) if comparison else {}
    values = synapse_values(network, signals)
    # If there are too many to draw, those nearest to the outputs say most about the network.
    drawn = set(list(curves)[-MAX_CURVES:])
    for link, curve in curves.items():
        spread = float(f"{rmse(values[link] - values[link].mean()):.4g}")
        synapse = figures.SynapseFigures(*link, spread)
        if link in drawn:
            synapse.curve = _rounded(curve)
            synapse.table = _table(tables[link]) if link in tables else None
        yield synapse


def _signals(
    network: Network, signals: Floats, data: Dataset, drawn: set[int]
) -> list[figures.SignalFigures]:
    found = list(map(figures.SignalFigures, signal_names(network)))
    for signal, column in zip(found, data.columns, strict=False):
        signal.labels = list(data.categories.get(column, ()))
    for source in drawn:
        low, high = found[source].range = network.ranges[source].tolist()
        places = (np.clip(signals[source], low, high) - low) / (high - low or 1.0)
        found[source].counts = np.histogram(places, SIGNAL_BINS, (0, 1))[0].tolist()
    return found


def _table(values: Floats) -> figures.TableSteps:
    """The steps of a table, or samples of it if the steps are too fine to see."""
    starts = np.r_[0, np.flatnonzero(np.diff(values)) + 1]
    if len(starts) > MAX_STEPS:
        return figures.TableSteps(None, _rounded(values[::CURVE_STRIDE]))
    fractions = (starts / (GRID_POINTS - 1)).round(3).tolist()
    return figures.TableSteps(fractions, _rounded(values[starts]))
