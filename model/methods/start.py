"""Initial parameters: placed from the data (the papers' static adjustment), or at random."""

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset
from wavelut.model.network import Neuron, Synapse
from wavelut.model.train.basis import HIDDEN_LIMIT
from wavelut.model.wavelets import ADAPTIVE, Bank, wavelet_named

from .options import LEAST_SQUARES, NeuronOptions

# An online rule is slow to tell apart wavelets that overlap much.
ONLINE_ADAPTIVE_WIDTH = 0.8
RAMP_POINTS = 65
RAMP_RIDGE = 1e-2


def place(low: float, high: float, options: NeuronOptions, random: np.random.Generator) -> Bank:
    """Wavelets for a signal that runs from `low` to `high`."""
    wavelet, count = wavelet_named(options.wavelet), options.wavelets
    narrow = wavelet is ADAPTIVE and options.rule != LEAST_SQUARES
    width = options.width or (ONLINE_ADAPTIVE_WIDTH if narrow else wavelet.width)
    along, widths = np.linspace(0, 1, count), np.full(count, width)
    if options.start == "random":
        along, widths = random.random(count), widths * 2 ** random.uniform(-1, 1, count)
    alphas = np.full(count, wavelet.alpha if options.alpha is None else options.alpha)
    return Bank(low + (high - low) * along, (count - 1) / widths / (high - low), alphas, wavelet)


def first_neurons(
    data: Dataset,
    targets: Floats,
    ranges: Floats,
    usable: Ints,
    hidden: tuple[int, ...],
    options: NeuronOptions,
    random: np.random.Generator,
) -> list[Neuron]:
    """Fully connected layers from the `usable` inputs to the `targets` (rows, outputs).

    Static adjustment makes every synapse a ramp, so that it has a gradient over its signal's whole
    range. A single neuron that reads its target's last known value starts with that synapse alone.
    """
    neurons: list[Neuron] = []
    weights: Floats
    sources, signals, limits = usable, data.x.T[usable], ranges[usable]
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
                if options.start == "static" and data.latest is not None and not hidden:
                    newest = (signals == data.latest[:, index % len(data.targets)]).all(axis=1)
                    ramps[~newest & newest.any()] = 0
                weights, bias = _adjusted(ramps, responses, target, random)
            layer.append(Neuron(bias, tuple(map(Synapse, sources.tolist(), banks, weights))))
            values.append(bias + np.einsum("srw,sw->r", responses, weights))
        sources = len(ranges) + len(neurons) + np.arange(size)
        signals = np.array(values).clip(-HIDDEN_LIMIT, HIDDEN_LIMIT)
        limits = np.full((size, 2), [-HIDDEN_LIMIT, HIDDEN_LIMIT])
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
