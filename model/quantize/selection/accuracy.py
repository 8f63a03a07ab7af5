"""The accuracy stage: is the core close to its float network, and as good as the simple model?"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.core import Accuracy
from wavelut.model.quantize.calibration.divergence import allowed_divergence, divergence

from .candidates import FLOOR, Candidates, Scored

# A core is clearly worse if its criterion is higher by this share and by these standard errors.
CLEAR_SHARE, CLEAR_ERRORS = 0.1, 2.0
# The steps were planned on the calibration rows. On others they may add this many times as much.
OTHER_ROWS = 2.0
# The quantizer samples each curve, so a core may always be off by this share of the floor.
SAMPLING_SHARE = 0.1
# Joints are not polished, and the loss of their rounding is known, not just expected.
JOINT_MARGIN = 1.01
SHORTLIST = 3


class UserLimit(NamedTuple):
    """A limit of the user's own. `remedy` works out which other limit would do."""

    name: str
    remedy: Callable[[], str]


def _allowed(candidates: Candidates, chosen: Scored) -> float:
    """The largest `divergence` on the calibration rows. No result has a say in it."""
    goal, loss = candidates.goal, allowed_divergence(chosen.loss, chosen.point.criterion)
    # A bias is rounded to the output's last bit, unless the port's offset can be any number.
    halves = np.array([output.port.scale for output in chosen.program.outputs]) / goal.spread / 2
    if goal.classify:
        loss += halves[0] ** 2 / 8
    elif candidates.binary:
        loss += halves @ halves / 2
    return float(loss + SAMPLING_SHARE * FLOOR)


def planned_bounds(candidates: Candidates, chosen: Scored) -> tuple[Floats, float]:
    """The largest `distance` of each output, and of a class index, on the validation rows."""
    goal, loss = candidates.goal, OTHER_ROWS * _allowed(candidates, chosen)
    if goal.classify:
        # Pinsker's inequality bounds the change of the probabilities by that of the log-loss.
        return np.full(len(goal.spread), np.sqrt(loss / 2)), float(np.sqrt(2 * loss))
    return goal.spread * np.sqrt(2 * loss), 0.0


def _agreement(candidates: Candidates, chosen: Scored) -> tuple[bool, str]:
    """Whether the core is as near to its float network as was planned, and how near it is."""
    goal, rows = candidates.goal, candidates.calibration
    fixed = chosen.program.predict(rows.x, candidates.data.inputs)
    exact = goal.standardized(chosen.point.network.predict(rows.x))
    found = divergence(goal, goal.standardized(fixed), exact, rows.weights)
    if chosen.point.network.has_joints:
        allowed = JOINT_MARGIN * chosen.loss + SAMPLING_SHARE * FLOOR
    else:
        allowed = _allowed(candidates, chosen)
    if goal.classify:
        apart, most = f"{found:.3g} from the float network (KL divergence)", f"{allowed:.3g}"
    else:
        # Shares of the spread stay true when the ports change the unit.
        share, limit = (100 * np.sqrt(2 * own / len(goal.spread)) for own in (found, allowed))
        apart = f"{share:.3g}% of the target's spread from the float network (RMS)"
        most = f"{limit:.3g}%"
    return found <= allowed, f"{apart}, where {most} is allowed"


def judge(candidates: Candidates, chosen: Scored, limit: UserLimit | None) -> Accuracy:
    agrees, apart = _agreement(candidates, chosen)
    if not agrees:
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
