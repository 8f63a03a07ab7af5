"""The external criterion: drafts that are trained alike and judged on rows they never saw."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from wavelut.model.arrays import Floats, Ints

from .adam.network import AdamNetwork
from .problem import Problem
from .trainable import TrainableNetwork

FOLDS = 5
HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 20_000
# Tables with fewer rows are cross-validated.
HOLD_OUT_FROM = 2_500

Kind = TypeVar("Kind", bound=TrainableNetwork)


class Validation(NamedTuple):
    """The `outputs` for the validation rows, and each row's weighted loss."""

    outputs: Floats
    losses: Floats

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


@dataclass(eq=False)
class Folds(Generic[Kind]):
    """Draft `k` is judged on the rows `checking[k]`. The last draft is the one that is delivered.

    With held-out rows that is the only draft. With folds it is one more, trained on all rows.
    """

    drafts: list[Kind]
    checking: list[Ints]

    @staticmethod
    def of(problem: Problem, random: np.random.Generator) -> "Folds[AdamNetwork]":
        data = problem.data
        order = random.permutation(len(data))
        # Dealing from rows sorted by class gives each part its share of every class.
        dealt = order[np.argsort(data.labels[order], kind="stable")] if data.classes else order
        if data.series:
            start = len(data) - min(round(HELD_OUT_SHARE * len(data)), MAX_HELD_OUT)
            # The rows just before share samples with the first validation rows.
            overlap = min(data.series.warmup + data.series.horizon, start // 2)
            checking, unseen = (
                [np.arange(start, len(data))],
                [np.arange(start - overlap, len(data))],
            )
        elif len(data) < HOLD_OUT_FROM:
            checking = [dealt[fold::FOLDS] for fold in range(FOLDS)]
            unseen = [*checking, order[:0]]
        else:
            stride = max(round(1 / HELD_OUT_SHARE), len(data) // MAX_HELD_OUT)
            checking = unseen = [np.sort(dealt[::stride])]
        drafts = [
            AdamNetwork(problem, order[~np.isin(order, rows)], stream)
            for rows, stream in zip(unseen, random.spawn(len(unseen)), strict=True)
        ]
        return Folds(drafts, checking)

    @property
    def delivered(self) -> Kind:
        return self.drafts[-1]

    @property
    def folds(self) -> int:
        return len(self.drafts) - 1

    @property
    def validation(self) -> Ints:
        return np.concatenate(self.checking)

    def fork(self) -> "Folds[Kind]":
        return Folds([draft.fork() for draft in self.drafts], self.checking)

    def judge(self, *, rounded: bool = False) -> Validation:
        pairs = zip(self.drafts, self.checking, strict=False)
        outputs = np.concatenate([draft.predict(rows, rounded=rounded) for draft, rows in pairs])
        return Validation(outputs, self.delivered.problem.goal.losses(outputs, self.validation))

    def learning_loss(self) -> float:
        """The loss of the folds' drafts on the rows that they learned from."""
        goal = self.delivered.problem.goal
        losses = [goal.losses(d.predict(d.learning), d.learning).mean() for d in self.drafts[:-1]]
        return float(np.mean(losses))
