"""The most accurate core that synthesis finds to be within a number of LUTs."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from wavelut.model.compiled import in_parallel
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program
from wavelut.model.training import Point

from .candidates import Candidate, Candidates, QuantizerChoice

MAX_SYNTHESES = 12
MAX_FITS = 8
# Criteria this close differ only by chance in rounding. It is half a percent of an RMSE.
TIE = 0.01
# About this share of the expected loss is left once plain tables are polished.
POLISHED = 0.6
# Training's estimate is rough, so networks that suit these multiples of the budget are all tried.
STRETCHES = (1.1, 1.1, 1.4, 0.85, 0.65, 1.1)


def within_budget(
    candidates: Candidates,
    max_luts: int,
    measure: Callable[[Program], int],
    progress: Callable[[str], None],
) -> tuple[Candidate, int]:
    """The core, and its LUTs as `measure` gives them."""
    fitted = _most_promising(candidates, max_luts)
    aim, smallest = max_luts, math.inf
    winner: tuple[Candidate, int] | None = None
    for attempt in range(MAX_SYNTHESES):
        fitted = _fit(candidates, fitted, aim)
        if winner and fitted.criterion >= winner[0].criterion:
            break
        luts = measure(fitted.program)
        progress(f"estimated {fitted.estimate} LUTs, synthesized {luts}")
        smallest = min(smallest, luts)
        corrected = fitted.estimate + max_luts - luts
        if luts <= max_luts:
            winner = fitted, luts
            if attempt or corrected <= 1.03 * aim:
                break
        elif winner:
            break
        elif fitted.estimate > aim:
            # This network cannot be made small enough, but the smallest one might.
            point = _points(candidates)[0]
            if fitted.point is point:
                break
            fitted = candidates.make(*_plan(candidates, point, aim))
        aim = corrected - attempt**2
    if winner is None:
        raise WavelutError(
            f"no core that reads an input fits {max_luts} LUTs: the smallest found has {smallest}"
        )
    return winner


def _points(candidates: Candidates) -> list[Point]:
    front = candidates.training.front
    return [point for point in front if point.network.synapse_count] or list(front)


def _plan(candidates: Candidates, point: Point, luts: float) -> QuantizerChoice:
    """The formats for `point` in about `luts`: plain tables, unless interpolation is better."""
    choices = (QuantizerChoice(each, each.widest(luts)) for each in candidates.quantizers(point))
    plain, other = choices
    fits = other.formats.luts <= max(luts, plain.formats.luts)
    return other if fits and other.formats.loss < POLISHED * plain.formats.loss else plain


def _most_promising(candidates: Candidates, max_luts: int) -> Candidate:
    """Quantize a few networks to about the budget, and return the best."""
    points = _points(candidates)
    planned = float(max_luts)
    for _ in range(2):
        # Ports, the argmax and pipelining add logic that training's estimate leaves out.
        middle = min(points, key=lambda point: abs(point.luts - planned))
        quantizer, formats = _plan(candidates, middle, planned)
        scale = (formats.luts + 1) / (candidates.estimate(quantizer.unpolished(formats))[0] + 1)
        planned = max_luts * scale
        if abs(scale - 1) < 0.2:
            break
    chosen: list[Point] = []
    for stretch in STRETCHES:
        others = [point for point in points if point not in chosen]
        chosen += sorted(others, key=partial(_predicted_criterion, luts=stretch * planned))[:1]

    def at_budget(candidate: Candidate) -> float:
        """The criterion that is expected once the candidate is resized to the budget."""
        excess = max(candidate.estimate - max_luts, -0.05 * max_luts)
        return candidate.criterion + candidate.formats.price * excess

    tried = in_parallel(lambda point: candidates.make(*_plan(candidates, point, planned)), chosen)
    best = min(tried, key=at_budget)
    # Among the nearly equal ones, take that with the fewest flip-flops.
    equal = [other for other in tried if at_budget(other) <= (1 + TIE) * at_budget(best)]
    return min(equal, key=lambda candidate: (candidate.flip_flops, at_budget(candidate)))


def _predicted_criterion(point: Point, luts: float) -> float:
    """A guess at the point's criterion in `luts` LUTs: one more bit per table halves the noise."""
    synapses = max(point.network.synapse_count, 1)
    noise = max(point.rounded_criterion - point.criterion, point.price * synapses)
    return point.criterion + noise * 4 ** float(np.clip((point.luts - luts) / synapses, -15, 15))


def _fit(candidates: Candidates, start: Candidate, aim: int) -> Candidate:
    """Add or remove bits until the estimated LUTs are just within `aim`, or as near as they get."""
    latest, tried = start, {start.formats.luts: start}
    for attempt in range(MAX_FITS):
        spare = aim - latest.estimate
        fits = any(candidate.estimate <= aim for candidate in tried.values())
        if 0 <= spare <= 0.01 * aim or (fits and attempt > 1):
            break
        scale = (latest.formats.luts + 1) / (latest.estimate + 1)
        planned = latest.formats.luts + spare * scale - (attempt**2 if spare < 0 else 0)
        formats = start.quantizer.widest(planned)
        if formats.luts not in tried:
            tried[formats.luts] = candidates.make(start.quantizer, formats)
        latest = tried[formats.luts]
    return min(tried.values(), key=lambda found: (max(found.estimate - aim, 0), found.criterion))
