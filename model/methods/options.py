"""What users can choose for each published method. This module starts no compiler."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from wavelut.model.errors import WavelutError
from wavelut.model.wavelets import wavelet_named

ONLINE_RULES = ("weighted", "marquardt", "gradient")
LEAST_SQUARES = "least-squares"
GROUPS = ("weights", "centres", "widths", "alphas")
FAMILIES = ("sigmoid", "radial", "polynomial")

ROW_RANGES = re.compile(r"\d{1,12}(-\d{1,12})?(,\d{1,12}(-\d{1,12})?)*")

Check = Callable[[Any], object]


def _option(default: Any, text: str, parse: Callable[[str], Any], valid: Check, want: str) -> Any:
    """A field whose metadata holds its `help`, and how to `parse` it from text."""
    metadata = {"help": text, "parse": parse, "valid": valid, "want": want}
    return field(default=default, metadata=metadata)


def _choice(text: str, *choices: str) -> Any:
    want = f"one of {', '.join(choices)}"
    return _option(choices[0], f"{text}: {', '.join(choices)}", str, choices.__contains__, want)


def _flag(text: str) -> Any:
    return _option(False, text, bool, lambda value: isinstance(value, bool), "true or false")


def _is_count(value: Any, low: int, high: int) -> bool:
    return isinstance(value, Integral) and low <= int(value) <= high


def _count(default: int | None, text: str, low: int, high: int) -> Any:
    def valid(value: Any) -> bool:
        return value is default or _is_count(value, low, high)

    return _option(default, text, int, valid, f"a whole number from {low} to {high}")


def _number(default: float | None, text: str, low: float, high: float) -> Any:
    def valid(value: Any) -> bool:
        return value is default or (isinstance(value, Real) and low <= float(value) <= high)

    return _option(default, text, float, valid, f"a number from {low:g} to {high:g}")


def _list(default: tuple, text: str, parse: Callable[[str], Any], valid: Check, want: str) -> Any:
    def listing(text: str) -> tuple:
        return tuple(map(parse, text.split(",")))

    def all_valid(value: Any) -> bool:
        return isinstance(value, tuple) and 0 < len(value) <= 16 and all(map(valid, value))

    return _option(default, text, listing, all_valid, f"a list of {want}")


def _subset(text: str, choices: tuple[str, ...]) -> Any:
    names = ", ".join(choices)
    return _list(choices, f"{text}: any of {names}", str, choices.__contains__, names)


@dataclass(frozen=True, kw_only=True)
class MethodOptions:
    """How the rows are split into a learning and a checking part."""

    split: str = _choice(
        "how checking rows are picked (auto is chronological for a series, else random)",
        *("auto", "random", "interleaved", "chronological"),
    )
    checking_share: float = _number(0.2, "share of the rows that check", 0.001, 0.9)
    checking_rows: str | None = _option(
        None,
        "your own checking rows, counted from 1, as in 1-100,250",
        str,
        lambda text: text is None or (isinstance(text, str) and ROW_RANGES.fullmatch(text)),
        "row numbers and ranges, as in 1-100,250",
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if isinstance(value, list):
                object.__setattr__(self, option.name, value := tuple(value))
            if not option.metadata["valid"](value):
                raise WavelutError(
                    f"option {option.name} must be {option.metadata['want']}, not {value!r}"
                )
        if self.checking_rows and self.split != "auto":
            raise WavelutError("give either split or checking_rows, not both")


@dataclass(frozen=True, kw_only=True)
class NeuronOptions(MethodOptions):
    """One wavelet neuron per output, learning online."""

    wavelet: str = _option(
        "adaptive", "adaptive, rasp, triangular, bspline or your own", str, wavelet_named, ""
    )
    wavelets: int = _count(5, "wavelets per synapse", 2, 64)
    width: float | None = _number(
        None, "start width, in distances between centres (default: the wavelet's own)", 0.1, 20
    )
    alpha: float | None = _number(None, "start alpha of the adaptive wavelet (default: 1/3)", 0, 1)
    start: str = _choice(
        "how learning starts (equal is static without a series' last value)",
        *("static", "equal", "random"),
    )
    rule: str = _choice("learning rule", *ONLINE_RULES)
    learn: tuple[str, ...] = _subset("what an online rule adapts", GROUPS)
    forgetting: float = _number(0.95, "forgetting factor beta of the weighted rule", 0, 1)
    damping: float = _number(300.0, "regularizing term a of the marquardt rule", 0, 1e12)
    rate: float = _number(0.004, "learning rate eta of the gradient rule", 0, 1e3)
    passes: int | None = _count(
        None, "online passes over the rows (default: more for fewer rows)", 1, 100_000
    )
    as_printed: bool = _flag("the papers' online rule to the letter, which can diverge")
    turning_points: bool = _flag("move the centres by the turning-point rule (needs a series)")
    steepness: float = _number(20.0, "steepness gamma of the turning-point rule", 0, 1e6)
    turning_rate: float = _number(1e-5, "learning rate eta of the turning-point rule", 0, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rule == LEAST_SQUARES and (self.turning_points or self.as_printed):
            raise WavelutError(
                f"turning_points and as_printed need an online rule: {', '.join(ONLINE_RULES)}"
            )
        if self.turning_points and "centres" not in self.learn:
            raise WavelutError("turning_points moves the centres, so learn must include centres")


@dataclass(frozen=True, kw_only=True)
class LayersOptions(NeuronOptions):
    """Fully connected layers of wavelet neurons, learning online by back-propagation."""

    hidden: tuple[int, ...] = _list(
        (4,),
        "neurons in each hidden layer, as in 6,3",
        int,
        lambda size: _is_count(size, 1, 256),
        "sizes from 1 to 256",
    )


@dataclass(frozen=True, kw_only=True)
class PairwiseOptions(NeuronOptions):
    """GMDH: layers of two-input wavelet neurons, selected by an external criterion."""

    rule: str = _choice("learning rule", LEAST_SQUARES, *ONLINE_RULES)
    criterion: str = _choice("what selects neurons", "regularity", "min-bias", "aic", "pss")
    keep: int = _count(8, "neurons that each layer passes on", 2, 100)
    max_layers: int = _count(10, "most layers", 1, 50)
    ridge: float = _number(1e-6, "least-squares penalty on squared weights, per row", 1e-12, 1e3)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.criterion == "pss" and self.rule != LEAST_SQUARES:
            raise WavelutError(f"the criterion pss needs the rule {LEAST_SQUARES}")


@dataclass(frozen=True, kw_only=True)
class KondoOptions(MethodOptions):
    """Kondo's network, which selects its own terms, neurons, family and depth."""

    families: tuple[str, ...] = _subset("the families that compete", FAMILIES)
    criterion: str = _choice("what selects terms and stops the growth", "aic", "pss")
    keep: int = _count(8, "neurons that each layer passes on", 1, 100)
    max_layers: int = _count(4, "most layers", 1, 50)
    linear_inputs: int | None = _count(
        None, "inputs r of a linear neuron (default: all signals but one)", 3, 100
    )
    novelty: float = _number(
        0.01, "share of a new term that the chosen terms must leave unexplained", 1e-9, 0.5
    )
    margin: float = _number(0.1, "the target is scaled from this to 1 minus this", 1e-6, 0.49)


METHODS: dict[str, type[MethodOptions]] = {
    "pairwise": PairwiseOptions,
    "layers": LayersOptions,
    "neuron": NeuronOptions,
    "kondo": KondoOptions,
}
