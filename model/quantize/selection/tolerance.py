"""The smallest core that validation cannot tell from the best, rounded within a tolerance."""

from collections.abc import Callable
from itertools import chain

from wavelut.model.compiled import in_parallel
from wavelut.model.training import Point

from .candidates import Candidate, Candidates, QuantizerChoice

# Standard errors by which a network must be worse before it counts as worse: one-sided 95%.
SIGNIFICANCE = 1.645
# Few rows can tell almost nothing apart, which is no reason to give up more of the criterion.
MOST_LOST = 0.05
# Below this log-loss, more logic would buy only confidence.
SURE_LOG_LOSS = 1e-3
SHORTLIST = 4
ATTEMPTS = 7


def within_tolerance(
    candidates: Candidates, tolerance: float, progress: Callable[[str], None]
) -> Candidate:
    """If no word lengths meet the tolerance, those beyond which little more is gained."""
    best = candidates.training.best
    most_lost = MOST_LOST * best.criterion
    sure = SURE_LOG_LOSS * candidates.goal.classify
    points = [
        point
        for point in candidates.training.front
        if point.criterion
        <= max(best.criterion + min(SIGNIFICANCE * point.standard_error, most_lost), sure)
    ] or [best]
    share = (1 + tolerance) ** (1 if candidates.goal.classify else 2) - 1

    def plans(point: Point) -> list[QuantizerChoice]:
        # The expected loss must fit too, or luck on the validation rows would set the widths.
        allowed = share * point.criterion
        return [
            QuantizerChoice(each, each.narrowest(allowed)) for each in candidates.quantizers(point)
        ]

    offers = list(chain(*in_parallel(plans, points[:SHORTLIST])))
    fitting = [plan for plan in offers if plan.formats.loss <= share * plan.quantizer.criterion]
    if fitting:
        quantizer, formats = min(fitting, key=lambda plan: plan.formats.luts)
    else:
        # No word is fine enough. A network that was trained for coarser ones may end up better.
        robust = sorted(candidates.training.front, key=lambda other: other.rounded_criterion)
        offers += chain(*in_parallel(plans, robust[: 2 * SHORTLIST]))
        quantizer, formats = min(offers, key=lambda p: p.quantizer.criterion + p.formats.loss)
    tried = []
    for attempt in range(1, ATTEMPTS + 1):
        tried.append(candidates.make(quantizer, formats))
        rise = candidates.rise(tried[-1])
        progress(f"about {tried[-1].estimate} LUTs: rounding changes the error by {rise:+.2%}")
        if rise <= tolerance:
            return tried[-1]
        formats = quantizer.formats(formats.price / 1.5**attempt)
    least = min(candidate.criterion for candidate in tried)
    enough = least + max(share * least, (least - quantizer.criterion) / 2)
    return next(candidate for candidate in tried if candidate.criterion <= enough)
