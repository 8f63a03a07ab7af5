"""The float network: sums of one-dimensional functions, and of tables of a few comparisons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Ints, Mask, address_of
from .dataset import in_order
from .wavelets import Bank, function_from_json

BLOCK_ROWS = 2048
BANK_ROWS = ("centres", "scales", "alphas")


@dataclass(frozen=True, eq=False)
class Synapse:
    """A weighted sum of a bank's functions of signal `source`."""

    source: int
    bank: Bank
    weights: Floats

    def __call__(self, x: Floats) -> Floats:
        return self.bank.responses(x) @ self.weights

    @property
    def slope(self) -> float | None:
        """The slope of a linear synapse, and None for any other."""
        linear = self.bank.function.name == "identity"
        return float(self.bank.scales @ self.weights) if linear else None


@dataclass(frozen=True, eq=False)
class JointSynapse:
    """A table of 1 to 6 comparisons: address bit `k` is signal `sources[k] >= thresholds[k]`.

    A signal may occur twice, with two thresholds.
    """

    sources: tuple[int, ...]
    thresholds: tuple[float, ...]
    entries: Floats

    def __call__(self, bits: Sequence[NDArray[np.uint8]]) -> Floats:
        """The entries (rows,) for the results of the comparisons, each 0 or 1 (rows,)."""
        return self.entries.take(address_of(bits))


@dataclass(frozen=True, eq=False)
class Neuron:
    bias: float
    synapses: tuple[Synapse, ...]
    joints: tuple[JointSynapse, ...] = ()

    @property
    def sources(self) -> Iterator[int]:
        """The signals that it reads, each as often as it is read."""
        yield from (synapse.source for synapse in self.synapses)
        for joint in self.joints:
            yield from joint.sources


@dataclass(frozen=True, eq=False)
class Network:
    """A float network. Its signals are numbered: first the inputs, then the neurons.

    A neuron reads only signals before its own. The last neurons are the outputs: one per target, or
    one score (a logit) per class. Nothing reads them. Every other signal is clamped to its row of
    `ranges` before it is read. An input's range may reach past the training rows, whose own least
    and greatest values are then in `learned` (inputs, 2).
    """

    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    classes: tuple[str, ...]
    neurons: tuple[Neuron, ...]
    ranges: Floats
    learned: Floats | None = None

    @property
    def data_ranges(self) -> Floats:
        """The range (inputs, 2) of each input within which the network rests on data."""
        return self.ranges[: len(self.inputs)] if self.learned is None else self.learned

    @property
    def output_count(self) -> int:
        return len(self.classes or self.targets)

    @property
    def hidden_count(self) -> int:
        return len(self.neurons) - self.output_count

    @property
    def synapses(self) -> list[Synapse]:
        """All synapses of one signal, neuron by neuron."""
        return [synapse for neuron in self.neurons for synapse in neuron.synapses]

    @property
    def joints(self) -> list[JointSynapse]:
        """All synapses of several signals, neuron by neuron."""
        return [joint for neuron in self.neurons for joint in neuron.joints]

    @property
    def has_joints(self) -> bool:
        return any(neuron.joints for neuron in self.neurons)

    @property
    def synapse_count(self) -> int:
        return sum(len(neuron.synapses) + len(neuron.joints) for neuron in self.neurons)

    @property
    def used_inputs(self) -> tuple[str, ...]:
        read = {source for neuron in self.neurons for source in neuron.sources}
        return tuple(name for index, name in enumerate(self.inputs) if index in read)

    def count_clamped(self, x: Floats, columns: Sequence[str]) -> int:
        """The rows of `x` in which an input that the network reads lies outside the data."""
        outside = np.zeros(len(x), bool)
        for name in set(self.used_inputs) & set(columns):
            low, high = self.data_ranges[self.inputs.index(name)]
            values = x[:, columns.index(name)]
            outside |= (values < low) | (values > high)
        return int(np.count_nonzero(outside))

    @property
    def depth(self) -> int:
        """Layers of neurons, the outputs included."""
        depths = [0] * len(self.inputs)
        for neuron in self.neurons:
            depths.append(1 + max((depths[source] for source in neuron.sources), default=0))
        return max(depths)

    def signals(self, x: Floats) -> Floats:
        """All signals (signals, rows), unclamped, for inputs `x` (rows, inputs)."""
        signals = np.empty((len(self.inputs) + len(self.neurons), len(x)))
        signals[: len(self.inputs)] = x.T
        for start in range(0, len(x), BLOCK_ROWS):
            self._propagate(signals[:, start : start + BLOCK_ROWS])
        return signals

    def _propagate(self, signals: Floats) -> None:
        responses: dict[tuple[int, Bank], Floats] = {}
        bits: dict[tuple[int, float], NDArray[np.uint8]] = {}

        def bit(source: int, threshold: float) -> NDArray[np.uint8]:
            if (source, threshold) not in bits:
                # Clamping settles a comparison whose threshold lies outside the range.
                low, high = self.ranges[source]
                level = -np.inf if threshold <= low else threshold if threshold <= high else np.nan
                bits[source, threshold] = (signals[source] >= level).view(np.uint8)
            return bits[source, threshold]

        for index, neuron in enumerate(self.neurons, len(self.inputs)):
            signals[index] = neuron.bias
            for synapse in neuron.synapses:
                key = (synapse.source, synapse.bank)
                if key not in responses:
                    clamped = np.clip(signals[synapse.source], *self.ranges[synapse.source])
                    responses[key] = synapse.bank.responses(clamped)
                signals[index] += responses[key] @ synapse.weights
            for joint in neuron.joints:
                signals[index] += joint(list(map(bit, joint.sources, joint.thresholds)))

    def predict(self, x: Any) -> Floats:
        """Targets or class scores (rows, outputs) for inputs `x` (rows, inputs)."""
        x = in_order(x, self.inputs)
        outputs = np.empty((len(x), self.output_count))
        for start in range(0, len(x), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            outputs[rows] = self.signals(x[rows])[-self.output_count :].T
        return outputs

    def to_json(self) -> dict[str, Any]:
        """Synapses share banks, and banks share functions: each is stored once, under a number."""
        banks: dict[Bank, int] = {}

        def stored(synapse: Synapse) -> dict[str, Any]:
            bank = banks.setdefault(synapse.bank, len(banks))
            return {"source": synapse.source, "bank": bank, "weights": synapse.weights.tolist()}

        neurons = [{"bias": n.bias, "synapses": [*map(stored, n.synapses)]} for n in self.neurons]
        store = _JointStore()
        for entry, neuron in zip(neurons, self.neurons, strict=True):
            if neuron.joints:
                entry["joints"] = [*map(store.packed, neuron.joints)]
                if not neuron.synapses:
                    del entry["synapses"]
        functions = list(dict.fromkeys(bank.function for bank in banks))
        shapes = {bank: {key: getattr(bank, key).tolist() for key in BANK_ROWS} for bank in banks}
        return {
            "inputs": self.inputs,
            "targets": self.targets,
            "classes": self.classes,
            "ranges": self.ranges.tolist(),
            "functions": [function.to_json() for function in functions],
            "banks": [shapes[b] | {"function": functions.index(b.function)} for b in banks],
            "neurons": neurons,
            **store.to_json(),
        } | ({} if self.learned is None else {"learned": self.learned.tolist()})

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Network":
        functions = list(map(function_from_json, stored["functions"]))
        banks = [
            Bank(function=functions[bank["function"]], **{k: np.array(bank[k]) for k in BANK_ROWS})
            for bank in stored["banks"]
        ]

        def synapse(entry: dict[str, Any]) -> Synapse:
            return Synapse(entry["source"], banks[entry["bank"]], np.array(entry["weights"]))

        def neuron(entry: dict[str, Any]) -> Neuron:
            joints = (_JointStore.unpacked(text, stored) for text in entry.get("joints", ()))
            synapses = map(synapse, entry.get("synapses", ()))
            return Neuron(entry["bias"], tuple(synapses), tuple(joints))

        neurons = map(neuron, stored["neurons"])
        inputs, targets, classes = (tuple(stored[key]) for key in ("inputs", "targets", "classes"))
        ranges = np.array(stored["ranges"]).reshape(-1, 2)
        learned = np.array(stored["learned"]) if "learned" in stored else None
        return cls(inputs, targets, classes, tuple(neurons), ranges, learned)


class _JointStore:
    """Stores a joint as a line of text, because a front may hold tens of thousands.

    Each distinct comparison and each distinct set of entries, a palette, is stored once. The line
    has the numbers of the joint's comparisons, that of its palette, and in hexadecimal the place of
    each entry in the palette, in as few bits as that takes.
    """

    def __init__(self) -> None:
        self._comparisons: dict[tuple[int, float], int] = {}
        self._palettes: dict[tuple[float, ...], int] = {}

    def packed(self, joint: JointSynapse) -> str:
        pairs = zip(map(int, joint.sources), map(float, joint.thresholds), strict=True)
        numbers = [self._comparisons.setdefault(pair, len(self._comparisons)) for pair in pairs]
        palette = np.unique(joint.entries)
        numbers.append(self._palettes.setdefault(tuple(palette.tolist()), len(self._palettes)))
        bits = np.searchsorted(palette, joint.entries)[:, None] >> self._shifts(len(palette)) & 1
        return " ".join([*map(str, numbers), np.packbits(bits).tobytes().hex()])

    def to_json(self) -> dict[str, Any]:
        shared = {"comparisons": list(self._comparisons), "palettes": list(self._palettes)}
        return shared if self._palettes else {}

    @classmethod
    def unpacked(cls, text: str, stored: dict[str, Any]) -> JointSynapse:
        *numbers, number, digits = text.split()
        sources, thresholds = zip(*(stored["comparisons"][int(k)] for k in numbers), strict=True)
        palette = np.array(stored["palettes"][int(number)], np.float64)
        shifts = cls._shifts(len(palette))
        packed = np.frombuffer(bytes.fromhex(digits), np.uint8)
        bits = np.unpackbits(packed, count=len(shifts) << len(sources)).reshape(-1, len(shifts))
        return JointSynapse(sources, thresholds, palette[bits @ (1 << shifts)])

    @staticmethod
    def _shifts(values: int) -> Ints:
        return np.arange(max(values - 1, 1).bit_length())


def connected(source: Ints, target: Ints, kept: Mask, inputs: int, hidden: int) -> Mask:
    """Those of the synapses `kept` that lie on a path from an input to an output.

    Synapse `s` leads from signal `source[s]` to neuron `target[s]`.
    """
    while True:
        fed = (source < inputs) | np.isin(source - inputs, target[kept])
        read = (target >= hidden) | np.isin(target + inputs, source[kept])
        if (fed & read)[kept].all():
            return kept
        kept = kept & fed & read
