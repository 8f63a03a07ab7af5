"""What each budget buys: networks of the front, quantized with the user's own options."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wavelut import records
from wavelut.folder import Folder
from wavelut.hw.cost import estimate
from wavelut.kinds.tables import schedule
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.scores import score
from wavelut.model.training import Point, Training
from wavelut.options import DEFAULT_METHOD, Options
from wavelut.pipeline import cores
from wavelut.text import error, percent, table

from .content import Report

SIZES = 8


class Offer(NamedTuple):
    """A core's estimated sites, with its validation RMSE or log-loss, and accuracy."""

    sites: int
    loss: float
    accuracy: float | None


def budget_lines(folder: Folder, report: Report) -> Iterator[str]:
    if report.method != DEFAULT_METHOD or report.options.core != Core.kind:
        yield f"\nOnly a `{Core.kind}` core of the method {DEFAULT_METHOD} has a list of budgets."
        return
    training = Training.from_json(records.MODEL.load(folder)["training"])
    found = offers(training, records.load_rows(folder)[0], report.options)
    classifies = bool(report.data.classes)
    rows = [["LUT sites", *(["log-loss", "accuracy"] if classifies else ["RMSE"])]]
    rows += [
        [f"{own.sites:,}", error(own.loss), *[percent(own.accuracy)] * classifies] for own in found
    ]
    yield "\nBudgets, in fixed point on validation (`wavelut quantize DIR --max-luts N`)"
    yield from table(rows, left=0)
    yield "  Sites are estimates, for the present ports and part, and without a bus."


def offers(training: Training, data: Dataset, options: Options) -> list[Offer]:
    """Cores of rising size and falling error. A budget's search tries more, and may do better."""
    points = [point for point in training.front if point.network.synapse_count]
    sizes = [max(point.luts, 1) for point in points] or [1]
    chosen = dict.fromkeys(
        min((p for p in points if p.luts <= size + 0.5), key=lambda p: p.rounded_criterion)
        for size in np.geomspace(min(sizes), max(sizes), SIZES * bool(points))
    )
    found: list[Offer] = []
    for offer in sorted(filter(None, (_offer(p, training, data, options) for p in chosen))):
        if not found or offer.loss < found[-1].loss:
            found.append(offer)
    return found


def _offer(point: Point, training: Training, data: Dataset, options: Options) -> Offer | None:
    """The point at the rounding that it was trained for, unless the options rule it out."""
    increase = (point.rounded_criterion + 1e-18) / (point.criterion + 1e-18)
    tolerance = float(np.clip(increase ** (1 if data.classes else 0.5) - 1, 0.01, 1))
    options = options.overridden(max_luts=None, tolerance=tolerance)
    point = replace(point, fallback=False)
    try:
        core = cores.quantize(replace(training, best=point, front=(point,)), data, options)
    except WavelutError:
        return None
    accuracy = point.accuracy
    if accuracy is not None:
        rows = data if training.folds else data.take(training.validation)
        both = core.program.predict(rows.x, rows.inputs), point.network.predict(rows.x)
        fixed, exact = (score(rows, outputs).accuracy or 0.0 for outputs in both)
        accuracy += fixed - exact
    sites = estimate(cores.finished(core, options), **schedule(options)).luts
    return Offer(sites, point.loss * (1 + core.error_increase), accuracy)
