"""The smallest core that is not significantly worse than the best, and meets a tolerance."""

from collections.abc import Callable
from itertools import chain

from wavelut.model.compiled import in_parallel
from wavelut.model.training import Point

from .candidates import Candidate, Candidates, QuantizerChoice

# Standard errors by which a network must be worse before it counts as worse: one-sided 95%.
SIGNIFICANCE = 1.645
# With few rows almost no difference is significant, so the criterion may grow by this share at
# most.
MOST_LOST = 0.05
# Below this log-loss, more logic would only make a classifier more confident.
LOG_LOSS_FLOOR = 1e-3
SHORTLIST = 4
ATTEMPTS = 7


def within_tolerance(
    candidates: Candidates, tolerance: float, progress: Callable[[str], None]
) -> Candidate:
    """The smallest candidate whose rounding increases the error by at most `tolerance`.

    If none does, this is the one beyond which wider words gain little.
    """
    best = candidates.training.best
    floor = LOG_LOSS_FLOOR * candidates.goal.classify

    def is_as_good(point: Point) -> bool:
        margin = min(SIGNIFICANCE * point.standard_error, MOST_LOST * best.criterion)
        return point.criterion <= max(best.criterion + margin, floor)

    points = list(filter(is_as_good, candidates.training.front)) or [best]
    share = (1 + tolerance) ** (1 if candidates.goal.classify else 2) - 1

    def plans(point: Point) -> list[QuantizerChoice]:
        # The expected loss must fit too, or chance on the validation rows would set the widths.
        quantizers, allowed = candidates.quantizers(point), share * point.criterion
        return [QuantizerChoice(each, each.narrowest(allowed)) for each in quantizers]

    choices = list(chain(*in_parallel(plans, points[:SHORTLIST])))
    fitting = [plan for plan in choices if plan.formats.loss <= share * plan.quantizer.criterion]
    if fitting:
        quantizer, formats = min(fitting, key=lambda plan: plan.formats.luts)
    else:
        # No word length meets the tolerance. A network trained for coarser rounding may do better.
        robust = sorted(candidates.training.front, key=lambda other: other.rounded_criterion)
        choices += chain(*in_parallel(plans, robust[: 2 * SHORTLIST]))
        quantizer, formats = min(choices, key=lambda p: p.quantizer.criterion + p.formats.loss)
    tried = []
    for attempt in range(1, ATTEMPTS + 1):
        tried.append(candidates.make(quantizer, formats))
        increase = candidates.error_increase(tried[-1])
        progress(f"about {tried[-1].estimate} LUTs: rounding changes the error by {increase:+.2%}")
        if increase <= tolerance:
            return tried[-1]
        formats = quantizer.formats(formats.price / 1.5**attempt)
    least = min(candidate.criterion for candidate in tried)
    enough = least + max(share * least, (least - quantizer.criterion) / 2)
    return next(candidate for candidate in tried if candidate.criterion <= enough)
