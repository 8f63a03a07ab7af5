"""How well a core of two classes detects the positive one: its ROC curve, AUC and rates."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wavelut.model.arrays import Floats, Mask
from wavelut.model.dataset import Dataset
from wavelut.model.quantize.words.decision import Decision, positive_class, probability


def decision_of(core: Any, data: Dataset) -> Decision:
    """A core's own decision, or else that for the rarer class of its training `data`."""
    return getattr(core, "decision", None) or Decision(positive_class(data, None))


def is_measurable(rows: Dataset) -> bool:
    return len(rows.classes) == 2 == len(np.unique(rows.labels))


def roc(log_odds: Floats, is_positive: Mask) -> tuple[Floats, Floats]:
    """The shares of false and of true positives, as the threshold falls from above all rows."""
    _, level = np.unique(-log_odds, return_inverse=True)
    false, true = (
        np.r_[0, np.bincount(level, own).cumsum()] for own in (~is_positive, is_positive)
    )
    return false / false[-1], true / true[-1]


def area(false: Floats, true: Floats) -> float:
    return float(np.diff(false) @ (true[1:] + true[:-1]) / 2)


def measured(core: Any, data: Dataset, rows: Dataset) -> dict[str, Any] | None:
    """The key `detection` of the report, for a core that learned from `data`, on `rows`."""
    if not is_measurable(rows):
        return None
    decision = decision_of(core, data)
    is_positive = rows.labels == rows.classes.index(decision.positive)

    def rates() -> Iterator[dict[str, float]]:
        for scores in core.point.network.predict(rows.x), core.program.predict(rows.x, rows.inputs):
            found = decision.detected(scores, rows.classes)
            auc = area(*roc(decision.log_odds(scores, rows.classes), is_positive))
            true, false = (100 * float(found[own].mean()) for own in (is_positive, ~is_positive))
            yield {"auc": auc, "true": true, "false": false}

    return {
        "positive": decision.positive,
        "threshold": None if decision.threshold is None else float(probability(decision.threshold)),
        "rates": dict(zip(("float", "fixed"), rates(), strict=True)),
    }
