"""The float network: sums of one-dimensional functions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats
from .wavelets import Bank, Function, function_from_json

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


@dataclass(frozen=True, eq=False)
class Neuron:
    bias: float
    synapses: tuple[Synapse, ...]


@dataclass(frozen=True, eq=False)
class Network:
    """Signals are the inputs, then the neurons. A neuron reads only signals before its own.

    The last neurons are the outputs: one per target, or one score (a logit) per class. Nothing
    reads them. Every other signal is clamped to its row of `ranges` before it is read.
    """

    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    classes: tuple[str, ...]
    neurons: tuple[Neuron, ...]
    ranges: Floats

    @property
    def output_count(self) -> int:
        return len(self.classes or self.targets)

    @property
    def hidden_count(self) -> int:
        return len(self.neurons) - self.output_count

    @property
    def synapse_count(self) -> int:
        return sum(len(neuron.synapses) for neuron in self.neurons)

    @property
    def used_inputs(self) -> tuple[str, ...]:
        read = {synapse.source for neuron in self.neurons for synapse in neuron.synapses}
        return tuple(name for index, name in enumerate(self.inputs) if index in read)

    @property
    def depth(self) -> int:
        """Layers of neurons, the outputs included."""
        depths = [0] * len(self.inputs)
        for neuron in self.neurons:
            depths.append(1 + max((depths[s.source] for s in neuron.synapses), default=0))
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
        for index, neuron in enumerate(self.neurons, len(self.inputs)):
            signals[index] = neuron.bias
            for synapse in neuron.synapses:
                key = (synapse.source, synapse.bank)
                if key not in responses:
                    clamped = np.clip(signals[synapse.source], *self.ranges[synapse.source])
                    responses[key] = synapse.bank.responses(clamped)
                signals[index] += responses[key] @ synapse.weights

    def predict(self, x: ArrayLike) -> Floats:
        """Targets or class scores (rows, outputs) for inputs `x` (rows, inputs)."""
        return self.signals(np.asarray(x, np.float64))[-self.output_count :].T.copy()

    def to_json(self) -> dict[str, Any]:
        banks: dict[Bank, int] = {}
        neurons = [
            {
                "bias": neuron.bias,
                "synapses": [
                    {
                        "source": synapse.source,
                        "bank": banks.setdefault(synapse.bank, len(banks)),
                        "weights": synapse.weights.tolist(),
                    }
                    for synapse in neuron.synapses
                ],
            }
            for neuron in self.neurons
        ]
        functions: dict[Function, int] = {}
        stored_banks = [
            {key: getattr(bank, key).tolist() for key in BANK_ROWS}
            | {"function": functions.setdefault(bank.function, len(functions))}
            for bank in banks
        ]
        return {
            "inputs": self.inputs,
            "targets": self.targets,
            "classes": self.classes,
            "ranges": self.ranges.tolist(),
            "functions": [function.to_json() for function in functions],
            "banks": stored_banks,
            "neurons": neurons,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Network":
        functions = list(map(function_from_json, stored["functions"]))
        banks = [
            Bank(function=functions[bank["function"]], **{k: np.array(bank[k]) for k in BANK_ROWS})
            for bank in stored["banks"]
        ]
        neurons = tuple(
            Neuron(
                neuron["bias"],
                tuple(
                    Synapse(synapse["source"], banks[synapse["bank"]], np.array(synapse["weights"]))
                    for synapse in neuron["synapses"]
                ),
            )
            for neuron in stored["neurons"]
        )
        names = (tuple(stored[key]) for key in ("inputs", "targets", "classes"))
        inputs, targets, classes = names
        return cls(inputs, targets, classes, neurons, np.array(stored["ranges"]).reshape(-1, 2))
