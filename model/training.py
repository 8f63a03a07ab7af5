"""What one training run yields: the front of accuracy against cost, and how it is stored."""

from dataclasses import asdict, dataclass, fields, is_dataclass
from types import UnionType
from typing import Any, ClassVar, Self, get_args, get_origin

import msgspec
import numpy as np

from .arrays import Floats, Ints
from .network import Network


class Stored:
    """A dataclass that run folders keep. A field with a default may be missing from old files.

    Stored keys never change, so `KEYS` gives the key of each field that has another name by now.
    """

    KEYS: ClassVar[dict[str, str]] = {}
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def to_json(self) -> dict[str, Any]:
        return {key: _encoded(getattr(self, field.name)) for key, field in self._by_key().items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        present = [(field, stored[key]) for key, field in cls._by_key().items() if key in stored]
        return cls(**{field.name: _decoded(value, field.type) for field, value in present})

    @classmethod
    def _by_key(cls) -> dict[str, Any]:
        return {cls.KEYS.get(field.name, field.name): field for field in fields(cls)}


def _encoded(value: Any) -> Any:
    if hasattr(value, "to_json"):
        return value.to_json()
    if isinstance(value, tuple):
        return list(map(_encoded, value))
    if isinstance(value, np.ndarray):
        return value.tolist()
    return asdict(value) if is_dataclass(type(value)) else value


def _decoded(value: Any, kind: Any) -> Any:
    if value is not None and get_origin(kind) is UnionType:
        kind = get_args(kind)[0] if hasattr(get_args(kind)[0], "from_json") else kind
    if hasattr(kind, "from_json"):
        return kind.from_json(value)
    if get_origin(kind) is tuple:
        return tuple(_decoded(item, get_args(kind)[0]) for item in value)
    return msgspec.convert(value, kind, dec_hook=_array)


def _array(kind: Any, values: list[Any]) -> np.ndarray:
    return np.array(values, np.int64 if kind == Ints else np.float64)


@dataclass(frozen=True, eq=False)
class Point(Stored):
    """A point of the front: a float network with its estimated LUTs and its validation scores.

    `loss` is the RMSE or the log-loss, and `accuracy` is in percent. The other figures are in the
    units of the training objective.

    `criterion` is the objective on validation rows. `standard_error` is that of its difference from
    the best network's criterion. `training_gap` is how much lower the objective was on the training
    rows of the folds; it is 0 without cross-validation. `price` is the loss that training would
    accept to save one LUT. `rounded_criterion` is the criterion with noise in place of the rounding
    that is best at that price.

    `simple` names the model if it has no wavelets, such as "line". A `fallback` is on the front for
    its size alone: a budget may pick it, and the default does not.

    A cross-validated network has learned from every row. For two classes, `held_out_shift` (rows,)
    says by how much the second class's log-odds differed in the fold that held that row out.
    """

    KEYS: ClassVar = {"standard_error": "doubt", "training_gap": "optimism"}

    network: Network
    luts: int
    loss: float
    accuracy: float | None
    criterion: float
    standard_error: float
    training_gap: float
    price: float
    rounded_criterion: float
    simple: str = ""
    fallback: bool = False
    held_out_shift: Floats | None = None


@dataclass(frozen=True)
class Round:
    """The size and the criterion of the best network that one round of growth gave."""

    hidden: int
    synapses: int
    criterion: float


@dataclass(frozen=True, eq=False)
class Training(Stored):
    """The most accurate float network, and the `front` of accuracy against LUTs, smallest first.

    Either the rows `validation` were held out, or the table was cross-validated in `folds` folds
    and the networks then learned from every row. `simple` is the best model without wavelets,
    validated on the same rows, if the method fits one.
    """

    best: Point
    front: tuple[Point, ...]
    validation: Ints
    folds: int
    class_weights: Floats | None
    growth: tuple[Round, ...] = ()
    simple: Point | None = None
