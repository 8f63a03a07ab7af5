"""The functions that synapses are made of, and banks of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval

from .arrays import Floats
from .errors import WavelutError

# A function of `t` and of the shape parameter alpha, which most functions ignore.
Formula = Callable[[Floats, Floats | float], Floats]

RASP_GAIN = 2.7435
PIECES_PER_UNIT = 32
MAX_REACH = 128


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    value: Formula

    def to_json(self) -> Any:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        """scikit-learn and process pools copy models, which a lambda would not survive."""
        return function_from_json, (self.to_json(),)


@dataclass(frozen=True, eq=False)
class Wavelet(Function):
    """A function that can be trained. It is linear in alpha, and `slope` is its derivative by `t`.

    `alpha` is the initial shape parameter. `width` is the initial width, as a multiple of the
    distance between neighbouring centres. A user's wavelet is kept as cubic `pieces`.
    """

    slope: Formula
    width: float = 1.0
    alpha: float = 0.0
    pieces: Floats | None = None

    def to_json(self) -> Any:
        if self.pieces is None:
            return self.name
        return {"name": self.name, "width": self.width, "pieces": self.pieces.tolist()}


def adaptive(t: Floats, alpha: Floats | float) -> Floats:
    """`(1 - alpha t²) exp(-t² / 2)`: a Gaussian at alpha 0 and the Mexican hat at alpha 1."""
    square = t * t
    return (1 - alpha * square) * np.exp(-0.5 * square)


def _adaptive_slope(t: Floats, alpha: Floats | float) -> Floats:
    return (alpha * t * t - 2 * alpha - 1) * t * np.exp(-0.5 * t * t)


def _rasp(t: Floats, _: Floats | float) -> Floats:
    return RASP_GAIN * t * np.cos(t) / (t * t + 1)


def _rasp_slope(t: Floats, _: Floats | float) -> Floats:
    pole = t * t + 1
    return RASP_GAIN * ((1 - t * t) * np.cos(t) / pole - t * np.sin(t)) / pole


def _tent(t: Floats, reach: int) -> Floats:
    return np.maximum(reach - np.abs(t), 0)


ADAPTIVE = Wavelet("adaptive", adaptive, _adaptive_slope, width=1.5, alpha=1 / 3)
BUILT_IN = (
    ADAPTIVE,
    Wavelet("rasp", _rasp, _rasp_slope, width=2.0),
    Wavelet("triangular", lambda t, _: _tent(t, 1), lambda t, _: -np.sign(t) * (np.abs(t) < 1)),
    Wavelet(
        "bspline",
        lambda t, _: (_tent(t, 2) ** 3 - 4 * _tent(t, 1) ** 3) / 6,
        lambda t, _: -np.sign(t) * (_tent(t, 2) ** 2 - 4 * _tent(t, 1) ** 2) / 2,
    ),
)
PLAIN = (
    Function("identity", lambda t, _: t),
    Function("power", lambda t, exponent: t**exponent),
    Function("sigmoid", lambda t, _: 0.5 + 0.5 * np.tanh(0.5 * t)),
    Function("tanh", lambda t, _: np.tanh(t)),
    Function("relu", lambda t, _: np.maximum(t, 0)),
    Function("radial", lambda t, _: np.exp(-t * t)),
)
FUNCTIONS = {function.name: function for function in (*BUILT_IN, *PLAIN)}
# The wavelets that training accepts by name. `define` adds to them.
WAVELETS = {wavelet.name: wavelet for wavelet in BUILT_IN}


def wavelet_named(name: str) -> Wavelet:
    if name not in WAVELETS:
        raise WavelutError(f"there is no wavelet {name!r}: choose from {', '.join(WAVELETS)}")
    return WAVELETS[name]


def define(
    name: str,
    function: Callable[[Floats], Floats],
    derivative: Callable[[Floats], Floats],
    *,
    reach: int = 8,
    width: float = 1.0,
) -> Wavelet:
    """Add a wavelet that training accepts as `name`. Both callables take and return arrays.

    It is kept as cubic pieces from `-reach` to `reach` and is constant beyond, so a stored model
    needs none of the user's code. `width` is its start width, in distances between centres.
    """
    if name in FUNCTIONS:
        raise WavelutError(f"the name {name!r} belongs to a built-in function")
    if reach not in range(1, MAX_REACH + 1) or not 0 < width < np.inf:
        raise WavelutError(f"a wavelet needs a whole reach up to {MAX_REACH} and a positive width")
    if any(np.shape(each(np.ones(2))) != (2,) for each in (function, derivative)):
        raise WavelutError(f"each function of {name!r} must return an array like its argument")
    pieces = cubic_pieces(function, derivative, reach)
    if not np.isfinite(pieces).all():
        raise WavelutError(f"wavelet {name!r} is not finite everywhere from -{reach} to {reach}")
    # A piece's cubic term is small if the slopes at its ends agree with the change in its value.
    if np.abs(pieces[:, 3]).sum() > 0.05 * np.abs(pieces[:, 1:].sum(axis=1)).sum():
        raise WavelutError(f"the derivative of wavelet {name!r} does not match its function")
    WAVELETS[name] = _pieced(name, width, pieces)
    return WAVELETS[name]


def cubic_pieces(
    function: Callable[[Floats], Floats], derivative: Callable[[Floats], Floats], reach: int
) -> Floats:
    """Coefficients (pieces, powers 0 to 3) that match values and slopes at the pieces' ends.

    Slopes are taken just inside each piece, so a corner at a piece's end is kept.
    """
    ends = np.linspace(-reach, reach, 2 * int(reach) * PIECES_PER_UNIT + 1)
    values = function(ends)
    first = derivative(ends[:-1] + 1e-12) / PIECES_PER_UNIT
    last = derivative(ends[1:] - 1e-12) / PIECES_PER_UNIT
    rise = np.diff(values)
    square, cube = 3 * rise - 2 * first - last, first + last - 2 * rise
    return np.column_stack([values[:-1], first, square, cube])


def _pieced(name: str, width: float, pieces: Floats) -> Wavelet:
    reach = len(pieces) / (2 * PIECES_PER_UNIT)

    def evaluate(coefficients: Floats, t: Floats) -> Floats:
        position = (np.clip(t, -reach, reach) + reach) * PIECES_PER_UNIT
        piece = np.minimum(np.nan_to_num(position).astype(np.int64), len(pieces) - 1)
        return polyval(position - piece, coefficients[:, piece], tensor=False)

    def slope(t: Floats, _: Floats | float) -> Floats:
        return evaluate(slopes, t) * (np.abs(t) < reach)

    slopes = polyder(pieces.T, scl=PIECES_PER_UNIT)
    return Wavelet(name, lambda t, _: evaluate(pieces.T, t), slope, width, pieces=pieces)


def function_from_json(stored: Any) -> Function:
    if isinstance(stored, str):
        return FUNCTIONS[stored]
    return _pieced(stored["name"], stored["width"], np.array(stored["pieces"]))


@dataclass(frozen=True, eq=False)
class Bank:
    """Shifted and stretched copies of a function. `scales` are the reciprocals of their widths."""

    centres: Floats
    scales: Floats
    alphas: Floats
    function: Function = ADAPTIVE

    @classmethod
    def single(cls, name: str, centre: float = 0.0, scale: float = 1.0) -> "Bank":
        """The one built-in function `name` of `(x - centre) * scale`."""
        return cls(np.array([centre], float), np.array([scale], float), np.ones(1), FUNCTIONS[name])

    @classmethod
    def cubic(cls, centre: float, scale: float) -> "Bank":
        """The first three powers of `(x - centre) * scale`."""
        return cls(np.full(3, centre), np.full(3, scale), np.arange(1.0, 4), FUNCTIONS["power"])

    def __len__(self) -> int:
        return len(self.centres)

    def responses(self, x: Floats) -> Floats:
        """Each function's value (rows, functions) at `x` (rows,)."""
        return self.function.value((x[:, None] - self.centres) * self.scales, self.alphas)
