"""Forecasts tried as they will be used: on stretches of time that follow all they learned from.

Validation blocks lie between learning rows, which give away where each drifting signal will be. A
fit that leans on such levels validates well, and fails once they move on.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints

from .folds import Checkpoint
from .trainable import TrainableNetwork

# The rows are cut into stretches. The first ones are only learned from.
STRETCHES, FIRST_TRIED = 8, 2
MOST_LEARNING_ROWS = 8192
# A forecast is ahead of another by so many standard errors (Student's one-sided 95% for the six
# stretches), or with this share of its criterion.
AHEAD, FAR_AHEAD = 2.015, 0.85


class Hindcast(NamedTuple):
    """A forecast's usual `criterion`, its weighted `errors`, and its loss on each stretch."""

    criterion: float
    errors: Floats
    losses: Floats

    @classmethod
    def of(
        cls, checkpoint: Checkpoint, refit: Callable[[Ints], TrainableNetwork] | None
    ) -> "Hindcast":
        """`refit` gives the forecast as learned from some rows. Without it, it learns nothing."""
        net = checkpoint.folds.delivered
        data, goal = net.problem.data, net.problem.goal
        horizon, errors = data.series.horizon if data.series else 0, []
        for rows in np.array_split(np.arange(len(data)), STRETCHES)[FIRST_TRIED:]:
            # The outcomes of the last rows before a stretch are not known yet when it begins.
            past = np.arange(max(rows[0] - horizon, rows[0] // 2))[-MOST_LEARNING_ROWS:]
            missed = goal.targets[rows] - (refit(past) if refit else net).predict(rows)
            errors.append(missed * np.sqrt(goal.weights[rows])[:, None])
        losses = np.array([np.mean(stretch**2) for stretch in errors])
        return cls(checkpoint.exact.loss, np.concatenate(errors), losses)

    def is_ahead_of(self, other: "Hindcast") -> bool:
        gains = other.losses - self.losses
        doubt = AHEAD * gains.std(ddof=1) / np.sqrt(len(gains))
        return self.criterion < FAR_AHEAD * other.criterion or gains.mean() > doubt

    def share_that_holds(self, other: "Hindcast") -> float:
        """How much of its departure from the `other` forecast came true, from 0 to 1.

        One that is far ahead keeps all of it, since the early stretches had few rows before them.
        """
        if self.criterion < FAR_AHEAD * other.criterion:
            return 1.0
        departure = other.errors - self.errors
        share = np.vdot(departure, other.errors) / (np.vdot(departure, departure) + 1e-300)
        return float(np.clip(share, 0, 1))
