"""Validation, GMDH's external criterion: networks are scored on rows they did not learn from."""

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
    """Networks that go through the same training steps, each on rows of its own.

    Network `k` is validated on the rows `checking[k]`, and the last network is delivered. With
    held-out rows there is only that one. With cross-validation there is one for each fold, and the
    delivered one learns from all rows.
    """

    nets: list[Kind]
    checking: list[Ints]

    @staticmethod
    def of(problem: Problem, random: np.random.Generator) -> "Folds[AdamNetwork]":
        data = problem.data
        order = random.permutation(len(data))
        # Dealing from rows sorted by class gives each part its share of every class.
        dealt = order[np.argsort(data.labels[order], kind="stable")] if data.classes else order
        if data.series:
            start = len(data) - min(round(HELD_OUT_SHARE * len(data)), MAX_HELD_OUT)
            # The rows just before the validation rows share samples with them, so they are left
            # out.
            overlap = min(data.series.warmup + data.series.horizon, start // 2)
            checking = [np.arange(start, len(data))]
            unseen = [np.arange(start - overlap, len(data))]
        elif len(data) < HOLD_OUT_FROM:
            checking = [dealt[fold::FOLDS] for fold in range(FOLDS)]
            unseen = [*checking, order[:0]]
        else:
            stride = max(round(1 / HELD_OUT_SHARE), len(data) // MAX_HELD_OUT)
            checking = unseen = [np.sort(dealt[::stride])]
        nets = [
            AdamNetwork(problem, order[~np.isin(order, rows)], stream)
            for rows, stream in zip(unseen, random.spawn(len(unseen)), strict=True)
        ]
        return Folds(nets, checking)

    @property
    def delivered(self) -> Kind:
        return self.nets[-1]

    @property
    def count(self) -> int:
        """The number of folds, which is 0 if rows are held out instead."""
        return len(self.nets) - 1

    @property
    def validation(self) -> Ints:
        return np.concatenate(self.checking)

    def fork(self) -> "Folds[Kind]":
        return Folds([net.fork() for net in self.nets], self.checking)

    def validate(self, *, rounded: bool = False) -> Validation:
        pairs = zip(self.nets, self.checking, strict=False)
        outputs = np.concatenate([net.predict(rows, rounded=rounded) for net, rows in pairs])
        return Validation(outputs, self.delivered.problem.goal.losses(outputs, self.validation))

    def learning_loss(self) -> float:
        """The mean loss of the folds' networks on their own training rows."""
        goal = self.delivered.problem.goal
        losses = [goal.losses(d.predict(d.learning), d.learning).mean() for d in self.nets[:-1]]
        return float(np.mean(losses))
