"""What one training run yields: the front of accuracy against cost."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .arrays import Floats, Ints
from .network import Network

# The fields of a Point whose key in model.json is another word.
_STORED_KEYS = {"standard_error": "doubt", "training_gap": "optimism"}


@dataclass(frozen=True, eq=False)
class Point:
    """A float network with its estimated cost and its scores on validation rows.

    `loss` is the RMSE or the log-loss, and `accuracy` is in percent. The other figures are in the
    units of the training objective. `criterion` is its value on validation rows, and
    `standard_error` is that of the difference from the best network's criterion. `training_gap` is
    how much lower the objective was on the rows that cross-validated networks learned from. `price`
    is what one LUT was worth, and `rounded_criterion` is the criterion with the rounding that goes
    with that price.
    """

    network: Network
    luts: int
    loss: float
    accuracy: float | None
    criterion: float
    standard_error: float
    training_gap: float
    price: float
    rounded_criterion: float

    def to_json(self) -> dict[str, Any]:
        stored = {_STORED_KEYS.get(name, name): value for name, value in vars(self).items()}
        return stored | {"network": self.network.to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Point":
        names = {key: name for name, key in _STORED_KEYS.items()}
        fields = {names.get(key, key): value for key, value in stored.items()}
        fields["network"] = Network.from_json(stored["network"])
        return cls(**fields)


class Round(NamedTuple):
    """The size and the criterion of the best network that one round of growth gave."""

    hidden: int
    synapses: int
    criterion: float


@dataclass(frozen=True, eq=False)
class Training:
    """The most accurate float network, and the `front` of priced ones, cheapest first.

    Either the rows `validation` were held out, or the table was cross-validated in `folds` folds
    and the networks then learned from every row.
    """

    best: Point
    front: tuple[Point, ...]
    validation: Ints
    folds: int
    class_weights: Floats | None
    growth: tuple[Round, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "best": self.best.to_json(),
            "front": [point.to_json() for point in self.front],
            "validation": self.validation.tolist(),
            "folds": self.folds,
            "class_weights": None if self.class_weights is None else self.class_weights.tolist(),
            "growth": [entry._asdict() for entry in self.growth],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Training":
        weights = stored["class_weights"]
        return cls(
            Point.from_json(stored["best"]),
            tuple(map(Point.from_json, stored["front"])),
            np.array(stored["validation"], np.int64),
            stored["folds"],
            None if weights is None else np.array(weights),
            tuple(Round(**entry) for entry in stored.get("growth", ())),
        )
