"""Sizes a programmable or learning core for one network, with room for others of its shape."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.methods.options import NeuronOptions
from wavelut.model.network import Network
from wavelut.model.training import Point
from wavelut.model.wavelets import MAX_REACH

from .arithmetic import LEARNED_POINT, UNIT_BITS, VALUE_POINT, leak_for
from .design import LIMITS, WORD_BITS, Design, Rule
from .fitting import fit, hidden_formats, wavelet_of
from .image import Image
from .ports import input_ports, output_ports, read_taps

# What a learning core can adapt beside its weights, and the group of parameters that moves.
ADAPTABLE = {"centres": "centre", "widths": "scale", "alphas": "alpha", "turning-points": "centre"}
# The smallest ECP5 has as many.
DEFAULT_MULTIPLIERS = 28
MAX_MULTIPLIERS = 4096
MAX_WAVELETS = 16_384
MAX_DELAY = 1023
# The adaptive wavelet is 0 from here on.
LEAST_REACH = 8
# Learned widths stay within this factor of their start.
WIDTH_FREEDOM = 4
WIDTH_BITS = range(6, 19)


@dataclass(frozen=True, kw_only=True)
class Learning:
    """How a core learns. Without a `delay` it has the least that the horizon allows."""

    adapt: Collection[str] = ()
    beta: float = NeuronOptions.forgetting
    delay: int | None = None
    steepness: float = NeuronOptions.steepness
    turning_rate: float = NeuronOptions.turning_rate


@dataclass(frozen=True, eq=False)
class LoadedCore:
    """A reloadable core's counterpart of `Core`. It starts with the image of `point.network`.

    `error_increase` is how much the validation error grows from float to fixed point, as a
    fraction.
    """

    program: Image
    point: Point
    error_increase: float

    @property
    def kind(self) -> str:
        return self.program.design.kind

    def to_json(self) -> dict[str, Any]:
        design = self.program.design
        stored = {"kind": design.kind, "design": design.to_json(), "image": self.program.to_json()}
        return stored | {"point": self.point.to_json(), "rise": self.error_increase, "luts": None}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "LoadedCore":
        image = Image.from_json(Design.from_json(stored["design"]), stored["image"])
        return cls(image, Point.from_json(stored["point"]), stored["rise"])


def design_for(
    network: Network,
    data: Dataset,
    *,
    fold: int | None = None,
    learning: Learning | None = None,
    binary_ports: bool = True,
) -> Image:
    """Design a core for `network`, which learned from `data`. Returns that network's image.

    The default `fold` is the smallest that needs no more than DEFAULT_MULTIPLIERS.
    """
    wavelet, taps = wavelet_of(network), read_taps(network, data)
    widest = WORD_BITS if binary_ports else 0
    inputs = input_ports(network, data, widest)
    columns = [port.column for port in inputs]
    hidden = dict(enumerate(hidden_formats(network), len(network.inputs)))
    formats = {index: inputs[columns.index(tap.column)] for index, tap in taps.items()} | hidden
    signals = {index: number for number, index in enumerate(formats)}
    widths = np.hstack([1 / abs(s.bank.scales) / formats[s.source].scale for s in network.synapses])
    if len(widths) > MAX_WAVELETS:
        raise WavelutError(
            f"the network has {len(widths):,} wavelets; the limit is {MAX_WAVELETS:,}"
        )
    width_bits = np.clip(np.rint(np.median(np.log2(widths))), WIDTH_BITS[0], WIDTH_BITS[-1])
    design = Design(
        wavelet=wavelet,
        reach=MAX_REACH if wavelet == "rasp" else LEAST_REACH,
        width_bits=int(width_bits),
        fold=1,
        inputs=inputs,
        outputs=output_ports(network, data, widest - LEARNED_POINT * bool(learning)),
        taps=tuple((columns.index(tap.column), tap.lag) for tap in taps.values()),
        neurons=tuple(
            tuple((signals[synapse.source], len(synapse.bank)) for synapse in neuron.synapses)
            for neuron in network.neurons
        ),
        horizon=data.series.horizon if data.series else None,
    )
    if learning:
        _check_learnable(design, network, learning)
    try:
        start = fit(design, network, data)
        design = replace(design, rule=_rule(start, learning) if learning else None)
        design = replace(design, reach=_reach(design, start))
    except WavelutError as error:
        raise WavelutError(f"the network does not fit such a core: {error}") from error
    return fit(_folded(design, fold), network, data)


def _check_learnable(design: Design, network: Network, learning: Learning) -> None:
    if network.classes:
        raise WavelutError("a learning core learns a number, and this network tells classes apart")
    if len(network.neurons) > 1:
        raise WavelutError(
            f"a learning core is one neuron, and this network has {len(network.neurons)}: "
            "train it on one target with --method neuron"
        )
    if unknown := set(learning.adapt) - ADAPTABLE.keys():
        raise WavelutError(f"a core adapts any of {', '.join(ADAPTABLE)}, not {min(unknown)!r}")
    if "alphas" in learning.adapt and "alpha" not in design.groups:
        raise WavelutError(f"the wavelet {design.wavelet} has no alpha to adapt")
    if "turning-points" in learning.adapt and design.horizon is None:
        raise WavelutError("the turning-point rule needs a series: train with --lags")
    if not 0 <= learning.beta <= 1:
        raise WavelutError(f"beta lies from 0 to 1, and {learning.beta} does not")
    least = _least_delay(design)
    if not least <= (least if learning.delay is None else learning.delay) <= MAX_DELAY:
        raise WavelutError(
            f"the update delay must be {least} to {MAX_DELAY}, since a true value is known only "
            f"{least + 1} sample{'s' * (least > 0)} after its prediction"
        )


def _least_delay(design: Design) -> int:
    return (design.horizon or 1) - 1


def _rule(start: Image, learning: Learning) -> Rule:
    design, centres, scales = start.design, start.parameters["centre"], start.parameters["scale"]
    width = (1 << design.width_bits + UNIT_BITS) // max(scales.min(), 1)
    span = start.parameters["span"].max()
    bounds = {
        "weight": LIMITS["weight"],
        "centre": (min(centres.min(), -width), max(centres.max(), span + width)),
        "scale": (scales.min() // WIDTH_FREEDOM, scales.max() * WIDTH_FREEDOM),
        "alpha": (0, 1 << VALUE_POINT),
    }
    moving = {"weight", *(ADAPTABLE[name] for name in learning.adapt)}
    groups = tuple(group for group in design.groups if group in moving)
    turns = "turning-points" in learning.adapt
    turning = (learning.steepness, learning.turning_rate) if turns else None
    limits = tuple(tuple(np.clip(bounds[group], *LIMITS[group]).tolist()) for group in groups)
    delay = _least_delay(design) if learning.delay is None else learning.delay
    return Rule(groups, limits, leak_for(learning.beta), delay, turning)


def _reach(design: Design, start: Image) -> int:
    """The table's largest |t|: twice what `start` needs, or as far as learning can lead."""
    if design.wavelet != "rasp":
        return LEAST_REACH
    learned = design.rule.groups if design.rule else ()
    centres, scales = (
        np.array(design.limits(group)) if group in learned else start.parameters[group]
        for group in ("centre", "scale")
    )
    gap = max(centres.max(), start.parameters["span"].max() - centres.min())
    reach = gap * scales.max() / 2 ** (design.width_bits + UNIT_BITS) * (1 + (len(learned) < 2))
    return min(max(2 ** math.ceil(math.log2(max(reach, 1))), LEAST_REACH), MAX_REACH)


def _folded(design: Design, fold: int | None) -> Design:
    most = max(map(len, design.wavelets))
    if fold is None:
        folds = (replace(design, fold=fold) for fold in range(1, most))
        fitting = (each for each in folds if each.multipliers <= DEFAULT_MULTIPLIERS)
        return next(fitting, replace(design, fold=most))
    if not 1 <= fold <= most:
        raise WavelutError(f"the fold must be 1 to {most}, the wavelets of the largest neuron")
    design = replace(design, fold=fold)
    if design.multipliers > MAX_MULTIPLIERS:
        raise WavelutError(
            f"a fold of {fold} needs {design.multipliers:,} multipliers; "
            f"the limit is {MAX_MULTIPLIERS:,}"
        )
    return design
