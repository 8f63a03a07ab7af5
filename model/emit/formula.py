"""A float network as a formula: Python text that needs only `math`, and evaluates to `predict`."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from wavelut.model.network import JointSynapse, Network, Synapse
from wavelut.model.wavelets import PIECES_PER_UNIT, RASP_GAIN, Function, Wavelet

# Each function of `t`, and of the shape parameter `a` if it has one.
DEFINITIONS = {
    "adaptive": ("t, a", "(1 - a * t**2) * math.exp(-t**2 / 2)"),
    "rasp": ("t", f"{RASP_GAIN} * t * math.cos(t) / (t**2 + 1)"),
    "triangular": ("t", "max(1 - abs(t), 0)"),
    "bspline": ("t", "(max(2 - abs(t), 0)**3 - 4 * max(1 - abs(t), 0)**3) / 6"),
    "identity": ("t", "t"),
    "power": ("t, a", "t**a"),
    "sigmoid": ("t", "(1 + math.tanh(t / 2)) / 2"),
    "tanh": ("t", "math.tanh(t)"),
    "relu": ("t", "max(t, 0)"),
    "radial": ("t", "math.exp(-t**2)"),
}
# A table of comparisons. Each character of `entries` picks one of the `values`, from "0" on.
JOINT = """\
def joint(values, entries, *bits):
    address = sum(bit << position for position, bit in enumerate(bits))
    return values[ord(entries[address]) - ord("0")]"""


def formula(network: Network, categories: Mapping[str, Sequence[str]] | None = None) -> str:
    """Text that defines `predict`, with one argument per input and a list of the outputs."""
    used = enumerate(dict.fromkeys(synapse.bank.function for synapse in network.synapses), 1)
    functions = {f: f.name if f.name in DEFINITIONS else f"wavelet{number}" for number, f in used}
    lines = ["import math", ""]
    for function, name in functions.items():
        lines += ["", *_definition(function, name), ""]
    lines += ["", JOINT, ""] * network.has_joints
    return "\n".join([*lines, "", *_predict(network, functions, categories or {}), ""])


def _definition(function: Function, name: str) -> Iterator[str]:
    if not isinstance(function, Wavelet) or function.pieces is None:
        yield "def {}({}):\n    return {}".format(name, *DEFINITIONS[name])
        return
    count = len(function.pieces)
    yield f"def {name}(t):  # {function.name!r}, in cubic pieces"
    yield f"    u = min(max(t * {PIECES_PER_UNIT} + {count // 2}, 0), {count})"
    yield f"    k = min(int(u), {count - 1})"
    yield "    a, b, c, d = ("
    yield from (f"        {tuple(piece)}," for piece in function.pieces.tolist())
    yield "    )[k]"
    yield "    return a + (u - k) * (b + (u - k) * (c + (u - k) * d))"


def _predict(
    network: Network, functions: Mapping[Function, str], categories: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    inputs = [f"x{index + 1}" for index in range(len(network.inputs))]
    hidden = [f"n{index + 1}" for index in range(network.hidden_count)]
    outputs = [f"y{index + 1}" for index in range(network.output_count)]
    signals = inputs + hidden + outputs

    def clamp(signal: int) -> str:
        low, high = network.ranges[signal].tolist()
        return f"    {signals[signal]} = min(max({signals[signal]}, {low}), {high})"

    yield f"def predict({', '.join(inputs)}):"
    for signal, column in enumerate(network.inputs):
        labels = f", an index into {list(categories[column])}" if column in categories else ""
        yield f"{clamp(signal)}  # {column!r}{labels}"
    for signal, neuron in enumerate(network.neurons, len(inputs)):
        yield f"    {signals[signal]} = math.fsum(["
        yield f"        {float(neuron.bias)},"
        for synapse in neuron.synapses:
            yield from _terms(synapse, functions[synapse.bank.function], signals[synapse.source])
        yield from (_joint(joint, signals) for joint in neuron.joints)
        yield "    ])"
        if signals[signal] in hidden:
            yield clamp(signal)
    meaning = f"the scores of {network.classes}" if network.classes else str(network.targets)
    yield f"    return [{', '.join(outputs)}]  # {meaning}"


def _joint(joint: JointSynapse, signals: Sequence[str]) -> str:
    values, places = np.unique(joint.entries, return_inverse=True)
    entries = "".join(chr(ord("0") + place) for place in places)
    pairs = zip(joint.sources, joint.thresholds, strict=True)
    bits = ", ".join(f"{signals[source]} >= {float(level)}" for source, level in pairs)
    return f"        joint({values.tolist()}, {entries!r}, {bits}),"


def _terms(synapse: Synapse, function: str, signal: str) -> Iterator[str]:
    bank, has_shape = synapse.bank, "a" in DEFINITIONS.get(function, "t")[0]
    rows = (array.tolist() for array in (synapse.weights, bank.centres, bank.scales, bank.alphas))
    for weight, centre, scale, alpha in zip(*rows, strict=True):
        argument = f"({signal} {'+' if centre < 0 else '-'} {abs(centre)}) * {scale}"
        yield f"        {weight} * {function}({argument}{f', {alpha}' if has_shape else ''}),"
