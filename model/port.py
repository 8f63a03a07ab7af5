"""The number format at a core's boundary."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Ints, Mask
from .errors import WavelutError

# Every code is then exact in a float64, and no sum of codes can leave an int64.
MAX_WIDTH = 52


def width_of(low: int, high: int) -> int:
    """Bits that hold every integer from `low` to `high`, in two's complement if `low` < 0."""
    if low < 0:
        return max((~low).bit_length(), max(high, 0).bit_length()) + 1
    return max(high.bit_length(), 1)


@dataclass(frozen=True)
class Port:
    """A column as a word of `width` bits. A code stands for `offset + scale * code`.

    The output of a classifier has either `classes`, which its code indexes, or `label`, the class
    whose score it carries. One that detects a class names it as `positive`: it is that class's
    log-odds, or an index into two `classes`.

    `unit` and `span`, the least and the greatest value that the data had, only inform the reader.
    """

    column: str
    width: int
    signed: bool = False
    scale: float = 1.0
    offset: float = 0.0
    classes: tuple[str, ...] = ()
    label: str | None = None
    positive: str | None = None
    unit: str | None = None
    span: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.width <= MAX_WIDTH:
            raise WavelutError(
                f"column {self.column!r} needs a word of {self.width} bits, "
                f"and words have 1 to {MAX_WIDTH}"
            )

    @property
    def low(self) -> int:
        return -(1 << self.width - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.width) - 1

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest value that a code stands for."""
        low, high = sorted(self.decode([self.low, self.high]).tolist())
        return low, high

    @property
    def holds_a_value(self) -> bool:
        """Whether this is a column's value, and not a class or a class's score."""
        return not self.classes and self.label is None and self.positive is None

    def holds(self, values: Floats) -> Mask:
        """Whether each value lies within a step of some code."""
        return np.abs(self.decode(self.encode(values)) - values) <= abs(self.scale)

    @property
    def exponent(self) -> int | None:
        """The base-2 logarithm of the scale, if the word is a plain fixed-point number."""
        mantissa, exponent = math.frexp(self.scale)
        return None if self.offset or mantissa != 0.5 else exponent - 1

    @property
    def format(self) -> str | None:
        """fxpmath's name for the word, such as `fxp-u8/2`, if it is a plain fixed-point number."""
        from fxpmath import Fxp

        if self.exponent is None:
            return None
        return str(Fxp(None, self.signed, self.width, -self.exponent).dtype)

    def encode(self, values: ArrayLike) -> Ints:
        """The nearest code of each value, ties up, saturated."""
        with np.errstate(over="ignore"):
            steps = (np.asarray(values, np.float64) - self.offset) / self.scale
        if np.isnan(steps).any():
            raise WavelutError(f"column {self.column!r} holds NaN, which has no code")
        return np.floor(np.clip(steps + 0.5, self.low, self.high)).astype(np.int64)

    def decode(self, codes: ArrayLike) -> Floats:
        return self.offset + self.scale * np.asarray(codes, np.float64)


def without_remarks(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """For `asdict`: the fields but those of a Port that change no code, for a hash that lasts."""
    return {name: value for name, value in fields if name not in ("positive", "unit", "span")}
