"""The smallest core that is not significantly worse than the best, and meets a tolerance."""

from collections.abc import Callable
from math import log2
from typing import NamedTuple

import numpy as np

from wavelut.model.compiled import in_parallel
from wavelut.model.quantize.forms.formats import Formats
from wavelut.model.quantize.quantizer import Quantizer
from wavelut.model.training import Point

from .candidates import FLOOR, Candidate, Candidates

# Standard errors by which a network must be worse before it counts as worse: one-sided 95%.
SIGNIFICANCE = 1.645
# With few rows almost no difference is significant, so a smaller network must also be worth it:
# the criterion may grow by this share for each halving of the logic.
LOST_PER_HALVING = 0.03
# Below this log-loss, more logic would only make a classifier more confident.
LOG_LOSS_FLOOR = 1e-3
# The share of the tolerance that may change class on the calibration rows. The rest is a margin for
# other rows.
CHANGED_SHARE = 0.5
# A network may be behind the simple model by this share of the tolerance, and its rounding then
# gets the rest.
LEVEL_SHARE = 0.5
# A forecast is worth its lead over the last value, and rounding may take this share of that lead.
# It always gets as large a share of the tolerance.
LEAD_SHARE = 0.1
SHORTLIST = 4
ATTEMPTS = 7
# On few rows, chance decides whether a rounding meets the tolerance. So the first attempts that
# miss it by less than so many standard errors lower the price only by this factor.
GENTLE_ATTEMPTS, CHANCE, GENTLE = 5, 2.0, 1.25


class Proposal(NamedTuple):
    quantizer: Quantizer
    formats: Formats


def floor_of(candidates: Candidates) -> float:
    """The criterion below which a core needs no more logic."""
    simple = candidates.training.simple
    floor = LOG_LOSS_FLOOR if candidates.goal.classify else FLOOR
    return min(floor, simple.criterion if simple else floor)


def margin_for(point: Point, best: Point) -> float:
    """By how much the criterion of `point` may exceed the best one, for the logic that it saves."""
    halvings = max(log2((best.luts + 1) / (point.luts + 1)), 0)
    return min(SIGNIFICANCE * point.standard_error, LOST_PER_HALVING * halvings * best.criterion)


def within_tolerance(
    candidates: Candidates, tolerance: float, progress: Callable[[str], None]
) -> Candidate:
    """The smallest candidate whose rounding increases the error by at most `tolerance`.

    One that is below the floor will do too. If none does, this is the one beyond which wider words
    gain little.
    """
    share = (1 + tolerance) ** (1 if candidates.goal.classify else 2) - 1
    floor = floor_of(candidates) if tolerance else 0.0
    quantizer, formats = _smallest_plan(candidates, share, floor)
    tried: list[Candidate] = []
    gentle = 0
    while (attempt := len(tried) + 1 - gentle) <= ATTEMPTS:
        tried.append(candidates.make(quantizer, formats))
        increase = candidates.error_increase(tried[-1])
        progress(f"about {tried[-1].estimate} sites: rounding changes the error by {increase:+.2%}")
        excess = _changed_classes(tried[-1]) / (CHANGED_SHARE * tolerance + 1e-9)
        increase = max(increase, candidates.free_run_increase(tried[-1]))
        if candidates.is_useless(tried[-1]):
            # Every price above some level drops all synapses, so a lower one may change nothing.
            formats = quantizer.narrowest(formats.loss / 4)
            continue
        if (increase <= tolerance or tried[-1].criterion <= floor) and excess <= 1:
            return tried[-1]
        near = increase <= tolerance + _chance(candidates, tried[-1])
        by_chance = near and gentle < GENTLE_ATTEMPTS
        gentle += by_chance
        factor = GENTLE if by_chance else 1.5**attempt
        # The rows that change class grow with the rounding step, and so with the price's root.
        formats = quantizer.formats(formats.price / max(factor, min(excess, 10) ** 2))
    if excess > 1:
        return tried[-1]
    least = min(candidate.criterion for candidate in tried)
    enough = least + max(share * least, (least - quantizer.criterion) / 2)
    return next(candidate for candidate in tried if candidate.criterion <= enough)


def _smallest_plan(candidates: Candidates, share: float, floor: float) -> Proposal:
    training = candidates.training
    best, front = training.best, [point for point in training.front if not point.fallback]
    # Being smaller is little excuse for losing to the simple model.
    ceiling = max(training.simple.criterion, best.criterion) if training.simple else float("inf")
    data, rows, last_value = candidates.data, candidates.validation, float("inf")
    if data.latest is not None and not data.classes:
        last_value = candidates.goal.criterion(data.latest[rows], rows)

    def is_as_good(point: Point) -> bool:
        margin = margin_for(point, best)
        enough = LOG_LOSS_FLOOR if candidates.goal.classify else 0.8 * floor
        return point.criterion <= min(
            max(best.criterion + margin, enough), (1 + LEVEL_SHARE * share) * ceiling
        )

    def allowed(point: Point) -> float:
        # A regression that is only level with the simple model has less to give away. No count of
        # wrong classes would show so small a difference.
        level = 1 if candidates.goal.classify else LEVEL_SHARE
        lead = max(ceiling - point.criterion, 0) + level * share * point.criterion
        if (ahead := last_value - point.criterion) > 0:
            lead = min(lead, LEAD_SHARE * max(ahead, share * point.criterion))
        return max(min(share * point.criterion, lead), 0.9 * floor - point.criterion)

    def plan(point: Point) -> Proposal:
        # The expected loss must fit too, or chance on the validation rows would set the widths.
        quantizer = candidates.quantizer(point)
        return Proposal(quantizer, quantizer.narrowest(allowed(point)))

    points = list(filter(is_as_good, front)) or [best]
    simple = [point for point in points[SHORTLIST:] if point.simple][:1]
    plans = in_parallel(plan, points[:SHORTLIST] + simple)
    if fitting := [p for p in plans if p.formats.loss <= allowed(p.quantizer.point)]:
        return min(fitting, key=lambda p: p.formats.luts)
    # No word length meets the tolerance. A network trained for coarser rounding may do better.
    plans += in_parallel(plan, sorted(front, key=lambda p: p.rounded_criterion)[: 2 * SHORTLIST])
    return min(plans, key=lambda p: p.quantizer.point.criterion + p.formats.loss)


def _chance(candidates: Candidates, candidate: Candidate) -> float:
    """How far the measured increase of the error may lie above its mean over other rows."""
    goal, rows = candidates.goal, candidates.validation
    both = candidate.outputs, candidates.exact(candidate.point)
    added = np.subtract(*(goal.losses(goal.standardized(outputs), rows) for outputs in both))
    doubt = CHANCE * float(added.std() / np.sqrt(len(rows)))
    return goal.error_increase(candidate.criterion + doubt, candidate.criterion)


def _changed_classes(candidate: Candidate) -> float:
    """The share of rows that change class, for a classifier that is to be reproduced as it is.

    The log-loss hardly sees such changes where a network is unsure.
    """
    stats, point = candidate.quantizer.stats, candidate.point
    if point.price or point.simple or not stats.goal.classify:
        return 0.0
    chosen = candidate.program.predict(stats.x, stats.network.inputs).argmax(axis=1)
    return float((chosen != stats.outputs.argmax(axis=1)).mean())
