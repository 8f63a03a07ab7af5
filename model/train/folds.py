"""Validation, GMDH's external criterion: networks are scored on rows they did not learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.network import Network

from .problem import Problem
from .trainable import Space, TrainableNetwork

NOISE_DRAWS = 3


class ValidatedNetwork(Protocol):
    """What validation and the front ask of a network, whether of curves or of joint tables."""

    learning: Ints
    random: np.random.Generator

    @property
    def problem(self) -> Problem: ...
    def fork(self) -> Self: ...
    def predict(self, rows: Ints, *, rounded: bool = False) -> Floats: ...
    def network(self) -> Network: ...


Kind = TypeVar("Kind", bound=ValidatedNetwork)


class Validation(NamedTuple):
    """The `outputs` for the validation rows, and each row's weighted loss.

    Under cross-validation the delivered network has no rows to be validated on. `own` is its loss
    on the rows it learned from, and `excess` how much higher that is than the folds' on theirs: a
    cut that went wrong in it alone shows there.
    """

    outputs: Floats
    losses: Floats
    own: float | None = None
    excess: float = 0.0

    @property
    def loss(self) -> float:
        return float(self.losses.mean()) + self.excess


@dataclass(eq=False)
class Folds(Generic[Kind]):
    """Networks that go through the same training steps, each on rows of its own.

    Network `k` is validated on the rows `checking[k]`, and the last network is delivered. With
    held-out rows there is only that one. With cross-validation there is one for each fold, and the
    delivered one learns from all rows.
    """

    nets: list[Kind]
    checking: list[Ints]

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

    def blank(self, make_space: Callable[[Problem], Space]) -> "Folds":
        """Networks without synapses on the same rows, in another space. Fork them to train them."""
        space = cache(make_space)
        nets = [TrainableNetwork(space(n.problem), n.learning, n.random) for n in self.nets]
        return Folds(nets, self.checking)

    def validate(self, *, rounded: bool = False) -> Validation:
        goal, pairs = self.delivered.problem.goal, zip(self.nets, self.checking, strict=False)
        outputs = np.concatenate([net.predict(rows, rounded=rounded) for net, rows in pairs])
        losses = goal.losses(outputs, self.validation)
        if rounded or not self.count:
            return Validation(outputs, losses)
        *folds, own = (goal.losses(n.predict(n.learning), n.learning).mean() for n in self.nets)
        return Validation(outputs, losses, float(own), max(float(own - np.mean(folds)), 0.0))


class Checkpoint(NamedTuple):
    """A copy of the networks at one price, with their validation without and with rounding.

    `simple` names a model without wavelets. One that `drifts` is ahead of a plainer forecast on
    the validation rows, but not once it has to learn from the past alone. A `spare` one is too
    large for what it gains, unless a budget asks for it.
    """

    folds: Folds
    price: float
    luts: float
    exact: Validation
    rounded_loss: float
    simple: str = ""
    drifts: bool = False
    spare: bool = False
    has_joints: bool = False

    @classmethod
    def at(cls, folds: Folds, price: float, luts: float) -> Self:
        rounded = np.mean([folds.validate(rounded=True).loss for _ in range(NOISE_DRAWS)])
        exact = folds.validate()
        return cls(folds, price, luts, exact, float(rounded) + exact.excess)


def loss_of(checkpoint: Checkpoint) -> float:
    return checkpoint.exact.loss
