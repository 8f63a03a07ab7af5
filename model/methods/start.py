"""Where learning starts: static adjustment from the data, or chance."""

import numpy as np

from ..arrays import Floats, Ints
from ..axis import HIDDEN_LIMIT
from ..network import Neuron, Synapse
from ..wavelets import Bank, wavelet_named
from .options import NeuronOptions

RAMP_POINTS = 65
RAMP_RIDGE = 1e-2


def place(low: float, high: float, options: NeuronOptions, random: np.random.Generator) -> Bank:
    """Wavelets for a signal that runs from `low` to `high`."""
    wavelet, count = wavelet_named(options.wavelet), options.wavelets
    along, widths = np.linspace(0, 1, count), np.full(count, options.width or wavelet.width)
    if options.start == "random":
        along, widths = random.random(count), widths * 2 ** random.uniform(-1, 1, count)
    alphas = np.full(count, wavelet.alpha if options.alpha is None else options.alpha)
    return Bank(low + (high - low) * along, (count - 1) / widths / (high - low), alphas, wavelet)


def first_neurons(
    x: Floats,
    targets: Floats,
    ranges: Floats,
    usable: Ints,
    hidden: tuple[int, ...],
    options: NeuronOptions,
    random: np.random.Generator,
) -> list[Neuron]:
    """Fully connected layers from the `usable` columns of `x` to the `targets` (rows, outputs).

    Static adjustment makes every synapse a ramp, which is steep wherever its signal lies.
    """
    neurons: list[Neuron] = []
    sources, signals, limits = usable, x.T[usable], ranges[usable]
    for depth, size in enumerate((*hidden, targets.shape[1])):
        layer, values = [], []
        for index in range(size):
            banks = [place(low, high, options, random) for low, high in limits]
            responses = np.array(list(map(Bank.responses, banks, signals)))
            if options.start == "random":
                shape = len(banks), options.wavelets
                weights, bias = random.normal(0, np.prod(shape) ** -0.5, shape), 0.0
            else:
                ramps = np.array([_ramp(b, *ends) for b, ends in zip(banks, limits, strict=True)])
                target = targets[:, index] if depth == len(hidden) else None
                weights, bias = _adjusted(ramps, responses, target, random)
            layer.append(Neuron(bias, tuple(map(Synapse, sources.tolist(), banks, weights))))
            values.append(bias + np.einsum("srw,sw->r", responses, weights))
        sources = len(ranges) + len(neurons) + np.arange(size)
        signals = np.clip(values, -HIDDEN_LIMIT, HIDDEN_LIMIT)
        limits = np.tile([-HIDDEN_LIMIT, HIDDEN_LIMIT], (size, 1))
        neurons += layer
    return neurons


def _ramp(bank: Bank, low: float, high: float) -> Floats:
    """The weights with which `bank` rises evenly from -1 at `low` to 1 at `high`."""
    responses = bank.responses(np.linspace(low, high, RAMP_POINTS))
    gram = responses.T @ responses + RAMP_RIDGE * np.eye(len(bank))
    return np.linalg.solve(gram, responses.T @ np.linspace(-1, 1, RAMP_POINTS))


def _adjusted(
    ramps: Floats, responses: Floats, target: Floats | None, random: np.random.Generator
) -> tuple[Floats, float]:
    """Weights and bias that centre a hidden neuron in its range, or that match a `target`'s."""
    values = np.einsum("srw,sw->sr", responses, ramps)
    if target is None:
        # Equal neurons would stay equal.
        shares = random.choice([-1, 1], len(ramps)) * random.uniform(0.5, 1.5, len(ramps))
        mean, spread = 0.0, HIDDEN_LIMIT / 3
    else:
        mean, spread = target.mean(), target.std()
        shares = np.where(values @ (target - mean) < 0, -1.0, 1.0)
    shares *= spread / max((shares @ values).std(), 0.1)
    return shares[:, None] * ramps, float(mean - (shares @ values).mean())
