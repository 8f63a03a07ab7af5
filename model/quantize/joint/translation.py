"""A network of joints becomes a Program."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.network import JointSynapse, Network, Neuron
from wavelut.model.port import Port, width_of
from wavelut.model.program import Input, Output, Program, Sum
from wavelut.model.quantize.words.conversion import Rewriter, Unit
from wavelut.model.quantize.words.port_words import Words

from .comparisons import Literal, add_comparisons, add_joint, constant, port_for
from .scaling import Counts, step_of


class _Rounding(NamedTuple):
    """An output `bias + step * count` becomes `new_bias + new_step * count`, within its `word`."""

    bias: float
    step: float
    new_bias: float
    new_step: float
    word: Port | None = None

    def applied(self, exact: Floats) -> Floats:
        values = self.new_bias + self.new_step * (exact - self.bias) / self.step
        if not self.word:
            return values
        errors = np.abs(np.clip(values, *self.word.limits) - exact)
        return exact + errors + abs(self.word.scale) / 2


class Translation:
    """`program` computes `network`, exactly but for the rounding of its step and biases.

    That may add the loss `allowed`. `exact` are the network's outputs for some rows of `data`, and
    `spreads` the targets' standard deviations. `words` has the ports that the user has fixed.
    """

    def __init__(
        self,
        network: Network,
        data: Dataset,
        exact: Floats,
        spreads: Floats,
        words: Words,
        *,
        binary: bool,
        allowed: float,
    ) -> None:
        self.network, self.data, self.words, self.binary = network, data, words, binary
        self.steps, self._roundings = Rewriter(), list[_Rounding]()
        self._literals: dict[tuple[int, float], Literal] = {}
        self._add_inputs()
        first = len(network.inputs)
        for index, neuron in enumerate(network.neurons[: network.hidden_count]):
            (joint,) = neuron.joints
            bit = self._joint(f"n{index + 1}", joint, joint.entries)
            self._literals[first + index, 0.5] = Literal(bit)
        neurons = network.neurons[network.hidden_count :]
        if network.classes:
            outputs = self._scores(neurons, _counts(neurons, exact, None), allowed)
        else:
            outputs = []
            for index, (neuron, spread) in enumerate(zip(neurons, spreads, strict=True)):
                counts = _counts([neuron], exact[:, [index]], spread)
                outputs.append(self._target(index, neuron, counts, allowed / len(neurons)))
        self.program = Program(tuple(self.steps.operations), tuple(outputs))

    def intended(self, exact: Floats) -> Floats:
        """What the rounding makes of the network's outputs, worked out without the Program.

        A port that the user has fixed is taken to round every row the worse way.
        """
        return np.transpose([*map(_Rounding.applied, self._roundings, exact.T)])

    def _add_inputs(self) -> None:
        """Adds the ports and all comparisons with them. The lags of a column share a format."""
        network, columns = self.network, self.data.columns
        thresholds: dict[int, list[float]] = defaultdict(list)
        read = {pair for j in network.joints for pair in zip(j.sources, j.thresholds, strict=True)}
        for source, threshold in sorted(pair for pair in read if pair[0] < len(network.inputs)):
            low, high = network.ranges[source]
            if low < threshold <= high:
                thresholds[source].append(float(threshold))
            else:
                self._literals[source, threshold] = constant(self.steps, holds=threshold <= low)
        lags: dict[str, list[int]] = defaultdict(list)
        for source in thresholds:
            lags[columns[source]].append(source)
        ports = {
            column: self._port(column, own, {t for lag in own for t in thresholds[lag]})
            for column, own in lags.items()
        }
        for source, own in thresholds.items():
            port = replace(ports[columns[source]], column=network.inputs[source])
            code = self.steps.add(Input(port.column, port))
            found = add_comparisons(self.steps, code, port, own)
            self._literals |= {(source, t): bit for t, bit in zip(own, found, strict=True)}

    def _port(self, column: str, lags: list[int], thresholds: set[float]) -> Port:
        if labels := self.data.categories.get(column):
            return Port(column, width_of(0, len(labels) - 1), classes=labels)
        ends = self.network.ranges[lags]
        return self.words.inputs.get(column) or port_for(
            column, thresholds, float(ends.min()), float(ends.max()), binary=self.binary
        )

    def _joint(self, name: str, joint: JointSynapse, entries: Floats) -> int:
        address = [self._literals[key] for key in zip(joint.sources, joint.thresholds, strict=True)]
        return add_joint(self.steps, name, address, entries.astype(np.int64).tolist())

    def _sum(self, name: str, neuron: Neuron, step: float, fraction: int, bias: int) -> int:
        """The count of a neuron's votes, with `fraction` bits behind the point, plus `bias`."""
        votes = []
        for number, joint in enumerate(neuron.joints, 1):
            multiples = np.round((joint.entries - joint.entries.min()) / step)
            votes.append(self._joint(f"{name} vote{number}", joint, multiples * (1 << fraction)))
        return self.steps.add(Sum(name, tuple(votes), bias))

    def _scores(self, neurons: Sequence[Neuron], counts: Counts, allowed: float) -> list[Output]:
        """All scores have one scale. It becomes a power of two only if they go on binary ports."""
        scaling, outputs = counts.rounded(allowed, binary=self.binary), []
        unit, biases = scaling.step / (1 << scaling.fraction), scaling.biases.tolist()
        self._roundings += (
            _Rounding(old, counts.step, unit * new, scaling.step)
            for old, new in zip(counts.biases, biases, strict=True)
        )
        for label, neuron, bias in zip(self.network.classes, neurons, biases, strict=True):
            inside, offset = (bias, 0.0) if self.binary else (0, unit * bias)
            total = self._sum(label, neuron, counts.step, scaling.fraction, inside)
            port = Port(self.network.targets[0], 1, scale=unit, offset=offset, label=label)
            outputs.append(Output.fitted(total, port, self.steps.ranges))
        return outputs

    def _target(self, index: int, neuron: Neuron, counts: Counts, allowed: float) -> Output:
        steps, name = self.steps, self.network.targets[index]
        word, bias = self.words.outputs.get(name), float(counts.biases[0])
        if not (self.binary or word):
            self._roundings.append(_Rounding(bias, counts.step, bias, counts.step))
            port = Port(name, 1, scale=counts.step, offset=bias)
            return Output.fitted(self._sum(name, neuron, counts.step, 0, 0), port, steps.ranges)
        y = self.data.y[:, index]
        finest = 1.0 if word or np.array_equal(y, np.round(y)) else np.inf
        unit = Unit(word.scale, word.offset) if word else Unit()
        scaling = counts.in_unit(unit).rounded(allowed, binary=True, finest=finest)
        new_step = unit.scale * scaling.step
        new_bias = unit.offset + new_step * scaling.biases[0] / (1 << scaling.fraction)
        self._roundings.append(_Rounding(bias, counts.step, new_bias, new_step, word))
        total = self._sum(name, neuron, counts.step, scaling.fraction, int(scaling.biases[0]))
        total, exponent = steps.scaled(name, total, scaling.step / (1 << scaling.fraction))
        if not word:
            return Output.fitted(total, Port(name, 1, scale=2.0**exponent), steps.ranges)
        return Output(steps.convert(total, exponent, word, saturate=True), word)


def _counts(neurons: Sequence[Neuron], exact: Floats, spread: float | None) -> Counts:
    step = step_of(neurons)
    biases = np.array([n.bias + sum(joint.entries.min() for joint in n.joints) for n in neurons])
    return Counts((exact - biases) / step, step, biases, spread)
