"""The training methods and their options. Importing this loads neither numpy nor numba.

To add a method, write its class of options with a `trainer`, and list it in METHODS.
"""

import re
from typing import Any, ClassVar

from wavelut.model.errors import WavelutError
from wavelut.model.options import Declared, option
from wavelut.model.options.domains import SWITCH, Domain, number, one_of, several, whole

DEFAULT_METHOD = "gmdh"
ONLINE_RULES = ("weighted", "marquardt", "gradient")
LEAST_SQUARES = "least-squares"
GROUPS = ("weights", "centres", "widths", "alphas")
FAMILIES = ("sigmoid", "radial", "polynomial")
SPLITS = ("auto", "random", "interleaved", "chronological")

_ROWS = re.compile(r"\d{1,12}(-\d{1,12})?(,\d{1,12}(-\d{1,12})?)*")
_ROW_RANGES = Domain(
    "row numbers and ranges, as in 1-100,250", lambda t: isinstance(t, str) and _ROWS.fullmatch(t)
)


def _short_list(item: Domain, wanted: str) -> Domain:
    """1 to 16 items. A repeated flag replaces them."""
    many = several(item)
    return Domain(f"a list of {wanted}", lambda v: many.valid(v) and 0 < len(v) <= 16, many.parse)


def _subset(choices: tuple[str, ...], help_: str) -> Any:
    return option(choices, _short_list(one_of(choices), ", ".join(choices)), help_)


def _choice(help_: str, *choices: str) -> Any:
    """The first is the default. The help lists them, since they differ between the methods."""
    return option(choices[0], one_of(choices), f"{help_}: {', '.join(choices)}")


def _is_wavelet(name: str) -> object:
    from wavelut.model.wavelets import wavelet_named

    return wavelet_named(name)


def _wavelet() -> Any:
    names = Domain("a wavelet", _is_wavelet, metavar="NAME")
    return option("adaptive", names, "adaptive, rasp, triangular, bspline or your own")


class GmdhOptions(Declared):
    """The default method. Each field is passed by name to `model.train.search.train`."""

    wavelet: str = _wavelet()
    effort: float = option(1.0, number(0.1, 100), "multiplies the time that training spends")
    no_joints: bool = option(False, SWITCH, "try no tables of several signals")


class MethodOptions(Declared):
    """What the published methods share: the split of the rows into learning and checking rows.

    `trainer` names a function, as `module:function`, that takes a Task and these options.
    """

    trainer: ClassVar[str]

    split: str = _choice("how to pick checking rows (auto: a series' last, else random)", *SPLITS)
    checking_share: float = option(0.2, number(0.001, 0.9), "share of checking rows")
    checking_rows: str | None = option(
        None, _ROW_RANGES, "your own checking rows, counted from 1, as in 1-100,250"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.checking_rows and self.split != "auto":
            raise WavelutError("give either split or checking_rows, not both")


class NeuronOptions(MethodOptions):
    """One wavelet neuron per output, learning online."""

    trainer = "wavelut.model.methods.online:fit_online"

    wavelet: str = _wavelet()
    wavelets: int = option(5, whole(2, 64), "wavelets per synapse")
    width: float | None = option(
        None, number(0.1, 20), "initial width, in centre spacings (default: the wavelet's own)"
    )
    alpha: float | None = option(None, number(0, 1), "initial alpha, if adaptive (default: 1/3)")
    start: str = _choice(
        "initial weights (equal is static without a series' last value)",
        *("static", "equal", "random"),
    )
    rule: str = _choice("learning rule", *ONLINE_RULES)
    learn: tuple[str, ...] = _subset(GROUPS, "the parameters that an online rule adapts")
    forgetting: float = option(0.95, number(0, 1), "forgetting factor beta of the weighted rule")
    damping: float = option(300.0, number(0, 1e12), "regularizing term a of the marquardt rule")
    rate: float = option(0.004, number(0, 1000), "learning rate eta of the gradient rule")
    passes: int | None = option(
        None, whole(1, 100_000), "online passes over the rows (default: more for fewer rows)"
    )
    as_printed: bool = option(False, SWITCH, "the online rule as published, which can diverge")
    turning_points: bool = option(False, SWITCH, "series: move centres by the turning-point rule")
    steepness: float = option(20.0, number(0, 1e6), "steepness gamma of the turning-point rule")
    turning_rate: float = option(1e-5, number(0, 1), "learning rate eta of the turning-point rule")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rule == LEAST_SQUARES and (self.turning_points or self.as_printed):
            raise WavelutError(
                f"turning_points and as_printed need an online rule: {', '.join(ONLINE_RULES)}"
            )
        if self.turning_points and "centres" not in self.learn:
            raise WavelutError("turning_points moves the centres, so learn must include centres")


class LayersOptions(NeuronOptions):
    """Fully connected layers of wavelet neurons, learning online by back-propagation."""

    hidden: tuple[int, ...] = option(
        (4,), _short_list(whole(1, 256), "sizes from 1 to 256"), "hidden layers' sizes, as in 6,3"
    )


class PairwiseOptions(NeuronOptions):
    """GMDH: layers of two-input wavelet neurons, selected by an external criterion."""

    trainer = "wavelut.model.methods.pairwise:fit_pairwise"

    rule: str = _choice("learning rule", LEAST_SQUARES, *ONLINE_RULES)
    criterion: str = _choice("what selects neurons", "regularity", "min-bias", "aic", "pss")
    keep: int = option(8, whole(2, 100), "neurons that each layer passes on")
    max_layers: int = option(10, whole(1, 50), "maximum number of layers")
    ridge: float = option(1e-6, number(1e-12, 1000), "penalty on squared weights, per row")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.criterion == "pss" and self.rule != LEAST_SQUARES:
            raise WavelutError(f"the criterion pss needs the rule {LEAST_SQUARES}")


class KondoOptions(MethodOptions):
    """Kondo's network, which selects its own terms, neurons, family and depth."""

    trainer = "wavelut.model.methods.kondo:fit_kondo"

    families: tuple[str, ...] = _subset(FAMILIES, "the families of neurons that compete")
    criterion: str = _choice("what selects terms and stops the growth", "aic", "pss")
    keep: int = option(8, whole(1, 100), "neurons that each layer passes on")
    max_layers: int = option(4, whole(1, 50), "maximum number of layers")
    linear_inputs: int | None = option(
        None, whole(3, 100), "inputs r of a linear neuron (default: all signals but one)"
    )
    novelty: float = option(
        0.01, number(1e-9, 0.5), "share of a new term that the chosen terms must leave unexplained"
    )
    margin: float = option(0.1, number(1e-6, 0.49), "scale the target from this to 1 minus this")


# The published methods, by the name that `--method` takes.
METHODS: dict[str, type[MethodOptions]] = {
    "pairwise": PairwiseOptions,
    "layers": LayersOptions,
    "neuron": NeuronOptions,
    "kondo": KondoOptions,
}
ALL_METHODS: dict[str, type[Declared]] = {DEFAULT_METHOD: GmdhOptions, **METHODS}
