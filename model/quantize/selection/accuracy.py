"""The accuracy stage: is the core close to its float network, and as good as the simple model?"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.core import Accuracy
from wavelut.model.quantize.agreement import distance

from .candidates import FLOOR, Candidates, Scored

# A core is clearly worse if its criterion is higher by this share and by these standard errors.
CLEAR_SHARE, CLEAR_ERRORS = 0.1, 2.0
# The planned loss is a mean over possible roundings, and on other rows.
PLAN_MARGIN = 9.0
# Polishing moves a core towards the real targets. It may add this share of the criterion.
POLISHED_SHARE = 0.1
SHORTLIST = 3


class UserLimit(NamedTuple):
    """A limit of the user's own. `remedy` works out which other limit would do."""

    name: str
    remedy: Callable[[], str]


def planned_bounds(candidates: Candidates, chosen: Scored) -> tuple[Floats, float]:
    """The largest `distance` of each output, and of a class index. No result has a say in them."""
    loss = PLAN_MARGIN * chosen.loss + POLISHED_SHARE * chosen.point.criterion + FLOOR
    goal = candidates.goal
    if goal.classify:
        # Pinsker's inequality bounds the change of the probabilities by that of the log-loss.
        return np.full(len(goal.spread), np.sqrt(loss / 2)), float(np.sqrt(2 * loss))
    last_bit = [abs(output.port.scale) for output in chosen.program.outputs]
    return goal.spread * np.sqrt(2 * loss) + last_bit, 0.0


def judge(candidates: Candidates, chosen: Scored, limit: UserLimit | None) -> Accuracy:
    ports = [output.port for output in chosen.program.outputs]
    found = distance(ports, chosen.outputs, candidates.exact(chosen.point))
    bounds = planned_bounds(candidates, chosen)[0]
    worst = int(np.argmax(found / bounds))
    goal = candidates.goal
    # Shares of the spread stay true when the ports change the unit.
    share, allowed = (100 * own[worst] / goal.spread[worst] for own in (found, bounds))
    unit = "in probability" if goal.classify else "of the target's spread"
    apart = f"{share:.3g}% {unit} from the float network (RMS), where {allowed:.3g}% is allowed"
    if not found[worst] <= bounds[worst]:
        return Accuracy(False, f"the core lies {apart}")
    fault, simple = shortfall(candidates, chosen), candidates.training.simple
    if not fault:
        level = f"; not behind the {simple.simple}" if simple else ""
        return Accuracy(True, apart + level)
    if limit:
        return Accuracy(True, f"{fault}, because of {limit.name}: {limit.remedy()}")
    return Accuracy(False, fault)


def shortfall(candidates: Candidates, chosen: Scored) -> str | None:
    """What makes the core clearly worse than it should be, if anything does."""
    if candidates.is_useless(chosen):
        return "the core is constant, although the data is not noise"
    if not (simple := candidates.training.simple):
        return None
    goal, rows, needed = candidates.goal, candidates.validation, _needed(candidates)
    both = chosen.outputs, candidates.exact(simple)
    gaps = np.subtract(*(goal.losses(goal.standardized(outputs), rows) for outputs in both))
    margin = max(CLEAR_SHARE * needed, CLEAR_ERRORS * gaps.std() / np.sqrt(len(rows)))
    if chosen.criterion <= needed + margin:
        return None
    increase = goal.error_increase(chosen.criterion, simple.criterion)
    return f"the core's validation error is {increase:.0%} above that of the {simple.simple}"


def least_sites(candidates: Candidates) -> int:
    """Roughly the smallest core that is level with the simple model."""
    training, aim = candidates.training, (1 + CLEAR_SHARE / 2) * _needed(candidates)
    level = [point for point in training.front if point.criterion < aim][:SHORTLIST]
    quantizers = map(candidates.quantizer, [*level, training.simple or training.best])
    programs = (each.unpolished(each.narrowest(aim - each.point.criterion)) for each in quantizers)
    return min(candidates.estimate(program)[0] for program in programs)


def _needed(candidates: Candidates) -> float:
    """The simple model's criterion, unless training had a reason to prefer a worse one."""
    training = candidates.training
    return max((training.simple or training.best).criterion, training.best.criterion, FLOOR)
