"""Puts a network into the registers of a core, or says why it does not fit."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset, Tap
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network
from wavelut.model.port import Port

from .arithmetic import FACTOR_LIMIT, UNIT_BITS, VALUE_POINT
from .design import GROUPS, Design, Parameters
from .image import Image
from .ports import SPAN_CODES, input_ports, output_ports, read_taps

WAVELETS = ("adaptive", "rasp")
CHECK_ROWS = 2000
# The largest RMS rounding error, as a share of the outputs' standard deviation.
MOST_ROUNDING = 0.02
_MEANINGS = {
    "low": "an input's range begins beyond its port's",
    "span": "an input's range is too wide for its port",
    "bias": "a bias lies beyond the range of the output port",
    "weight": "a weight is too large",
    "centre": "a wavelet lies too far outside its signal's range",
    "scale": "a wavelet is too narrow or too wide",
    "alpha": "an alpha is out of range",
}


def wavelet_of(network: Network) -> str:
    names = {synapse.bank.function.name for synapse in network.synapses}
    if len(names) != 1 or not names <= set(WAVELETS):
        raise WavelutError(
            f"the network is made of {', '.join(sorted(names)) or 'no'} functions, and a "
            f"programmable or learning core evaluates {' or '.join(WAVELETS)} wavelets"
        )
    return names.pop()


def hidden_formats(network: Network) -> list[Port]:
    """Each hidden neuron's format: from the low end of its range, in the finest step that fits."""
    formats = []
    ranges = network.ranges[len(network.inputs) :].tolist()
    for neuron, (low, high) in zip(network.neurons, ranges, strict=False):
        heaviest = max((np.abs(synapse.weights).max() for synapse in neuron.synapses), default=0)
        scale = max((high - low or 1) / SPAN_CODES, heaviest / FACTOR_LIMIT)
        formats.append(Port("", 1, scale=scale, offset=low))
    return formats[: network.hidden_count]


def fit(design: Design, network: Network, data: Dataset) -> Image:
    """The image of a `network` that learned from `data`.

    Synapses and wavelets that the core has and the network lacks get a weight of 0.
    """
    _check_shape(design, network, data)
    ports, outputs = _inputs(design, network, data), _outputs(design, network, data)
    signals = _signals(design, ports, network, data)
    hidden = hidden_formats(network)
    formats = [*(ports[port] for port, _ in design.taps), *hidden]
    values: dict[str, Floats] = {group: np.zeros(count) for group, count in design.counts.items()}
    values["scale"][:] = design.limits("scale").low
    lows = np.zeros(len(formats))
    for theirs, ours in signals.items():
        lows[ours], high = np.rint(_codes(formats[ours], network.ranges[theirs]))
        values["span"][ours] = high - lows[ours]
    values["low"] = lows[: len(design.taps)]
    for index, (neuron, port) in enumerate(zip(network.neurons, [*hidden, *outputs], strict=True)):
        values["bias"][index] = _codes(port, np.array(neuron.bias))
        free: dict[int, list[int]] = defaultdict(list)
        for wavelet in design.wavelets[index]:
            free[design.sources[wavelet]].append(wavelet)
        for synapse in neuron.synapses:
            source, bank = signals[synapse.source], synapse.bank
            places, free[source] = free[source][: len(bank)], free[source][len(bank) :]
            if len(places) < len(bank):
                name = (network.inputs + ("a hidden neuron",) * len(hidden))[synapse.source]
                raise WavelutError(
                    f"its neuron {index} has {len(bank)} wavelets on {name}, "
                    f"and the core's has {len(places)}"
                )
            coded = (
                synapse.weights / port.scale,
                _codes(formats[source], bank.centres) - lows[source],
                bank.scales * formats[source].scale * 2.0 ** (design.width_bits + UNIT_BITS),
                bank.alphas * (1 << VALUE_POINT),
            )
            for group, codes in zip(GROUPS, coded, strict=True):
                if group in values:
                    values[group][places] = codes
    image = Image(design, _rounded(design, values), ports, outputs)
    _check_reach(image)
    _check_rounding(image, network, data)
    return image


def _codes(port: Port, values: Floats) -> Floats:
    return (values - port.offset) / port.scale


def _check_shape(design: Design, network: Network, data: Dataset) -> None:
    horizon = data.series and data.series.horizon
    for what, theirs, ours in (
        ("wavelet", wavelet_of(network), design.wavelet),
        ("number of outputs", network.output_count, len(design.outputs)),
        ("number of hidden neurons", network.hidden_count, design.hidden_count),
        ("horizon", *("none" if h is None else h for h in (horizon, design.horizon))),
    ):
        if theirs != ours:
            raise WavelutError(f"its {what} is {theirs}, and the core's is {ours}")
    if design.rule and network.classes:
        raise WavelutError("it is a classifier, and a learning core learns a number")


def _inputs(design: Design, network: Network, data: Dataset) -> tuple[Port, ...]:
    """A column that the core knows keeps its port and format. Others take the rest in turn."""
    theirs = [port.column for port in input_ports(network, data)]
    if len(theirs) > len(design.inputs):
        raise WavelutError(f"it reads {len(theirs)} columns, and the core {len(design.inputs)}")
    known = [port.column for port in design.inputs]
    strangers = iter(number for number, column in enumerate(theirs) if column not in known)
    ports = []
    for port in design.inputs:
        if port.column not in theirs and (number := next(strangers, None)) is not None:
            port = replace(input_ports(network, data, port.width)[number], width=port.width)
        if port.column in theirs and port.classes != tuple(data.categories.get(port.column, ())):
            raise WavelutError(f"it numbers the labels of {port.column} otherwise than the core")
        ports.append(port)
    return tuple(ports)


def _outputs(design: Design, network: Network, data: Dataset) -> tuple[Port, ...]:
    theirs = output_ports(network, data, min(port.width for port in design.outputs))
    names = [[(port.column, port.label) for port in ports] for ports in (theirs, design.outputs)]
    if names[0] == names[1]:
        return design.outputs
    if set(names[0]) == set(names[1]):
        raise WavelutError("it has the core's outputs in another order")
    return tuple(replace(a, width=b.width) for a, b in zip(theirs, design.outputs, strict=True))


def _signals(
    design: Design, ports: tuple[Port, ...], network: Network, data: Dataset
) -> dict[int, int]:
    """The core's number for each signal of the network."""
    taps = [Tap(ports[port].column, lag) for port, lag in design.taps]
    signals = {len(network.inputs) + n: len(taps) + n for n in range(network.hidden_count)}
    for index, tap in read_taps(network, data).items():
        if tap not in taps:
            raise WavelutError(f"it reads {tap.name}, and the core's delay line has no such tap")
        signals[index] = taps.index(tap)
        port, (low, high) = ports[design.taps[signals[index]][0]], network.ranges[index]
        least, most = port.decode([port.low, port.high])
        if low < least or high > most:
            raise WavelutError(
                f"its {tap.column} runs from {low:g} to {high:g}, "
                f"and the core's port from {least:g} to {most:g}"
            )
    return signals


def _rounded(design: Design, values: dict[str, Floats]) -> Parameters:
    parameters = {}
    for group, exact in values.items():
        codes = np.rint(exact)
        for index, code in enumerate(codes.tolist()):
            low, high = design.limits(group, index)
            if not low <= code <= high:
                raise WavelutError(
                    f"{_MEANINGS[group]}: it needs the code {code:,.0f}, "
                    f"and the {group} register holds {low:,} to {high:,}"
                )
        # A learned parameter starts in the middle of its code, from where it can go either way.
        point = design.point(group)
        parameters[group] = (codes.astype(np.int64) << point) + (1 << point >> 1)
    return parameters


def _check_reach(image: Image) -> None:
    """An adaptive wavelet has died away where its table ends, and a RASP wavelet has not."""
    design = image.design
    centres, scales = (image.parameters[g] >> design.point(g) for g in ("centre", "scale"))
    gaps = np.maximum(centres, image.parameters["span"][design.sources] - centres)
    reach = (gaps * scales).max() / 2 ** (design.width_bits + UNIT_BITS)
    if design.wavelet == "rasp" and reach > design.reach:
        raise WavelutError(
            f"a wavelet is so narrow that it is read {reach:.0f} widths from its centre, "
            f"and the core's table ends at {design.reach}"
        )


def _check_rounding(image: Image, network: Network, data: Dataset) -> None:
    rows = data.take(slice(None, None, 1 + len(data) // CHECK_ROWS))
    exact = network.predict(rows.x)
    spread = max(exact.std(), 1) if data.classes else np.maximum(exact.std(0), data.y.std(0))
    errors = (image.predict(rows.x, rows.inputs) - exact) / np.where(spread, spread, np.inf)
    if (share := np.sqrt(np.square(errors).mean(axis=0)).max()) > MOST_ROUNDING:
        raise WavelutError(
            f"the core's number formats would move its results by {share:.1%} of their standard "
            f"deviation, and the limit is {MOST_ROUNDING:.0%}"
        )
