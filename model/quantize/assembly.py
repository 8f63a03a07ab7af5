"""The neurons and ports of a Program, whatever form its synapses take."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.port import Port, width_of
from wavelut.model.program import Input, Operation, OperationList, Output, Program, Sum, Window

from .calibration.sensitivities import Sensitivities
from .forms.plain import Address, Formats

Kind = TypeVar("Kind", bound=Formats)


class Assembly(OperationList, ABC, Generic[Kind]):
    """Builds a Program from the inputs onwards, and runs it on the calibration rows as it grows.

    So each synapse can be fitted to the codes that will really address it. Subclasses build the
    input logic and the synapses.
    """

    def __init__(self, stats: Sensitivities, formats: Kind, binary: bool) -> None:
        super().__init__()
        self.stats, self.formats, self.binary = stats, formats, binary
        self.network = stats.network
        self.results: list[Ints] = []
        # By (signal, is companded): the operation that gives its code, and the value of each code.
        self.codes: dict[tuple[int, bool], tuple[int, Floats]] = {}
        self.names = list(self.network.inputs)
        self.names += [f"n{index + 1}" for index in range(self.network.hidden_count)]
        self.names += self.network.classes or self.network.targets

    def program(self) -> Program:
        for signal, address in self.formats.addresses.items():
            (self._input if signal < self.stats.inputs else self._hidden)(signal, address)
        outputs = [self._output(index) for index in range(self.network.output_count)]
        return Program(tuple(self.operations), tuple(outputs))

    def add(self, step: Operation) -> int:
        """Append an operation, and work out its result on the calibration rows."""
        assert hasattr(step, "apply")
        result = step.apply([self.results[source] for source in step.sources])
        self.results.append(np.broadcast_to(result, len(self.stats.x)))
        return super().add(step)

    @abstractmethod
    def _input(self, signal: int, address: Address) -> None:
        """Add an input's port, and the logic that turns its code into a table address."""

    @abstractmethod
    def _terms(self, neuron: int, unit: float, on_grid: bool) -> tuple[tuple[int, ...], float]:
        """Add a neuron's synapses. Returns their operations, and the value of a sum of zero.

        One count of the sum is worth `unit`. If `on_grid`, the caller will round the value to a
        multiple of `unit`.
        """

    def _same_port(self, signal: int) -> list[int]:
        """The inputs that share a port with `signal`: the lags of its column that are read."""
        return [s for s in self.stats.rows.lags(signal) if s in self.formats.addresses]

    def _binary_port(self, signal: int, scale: float) -> Port:
        """A plain fixed-point word, or the number of a category's label."""
        if labels := self.stats.rows.labels[signal]:
            return Port(self.names[signal], width_of(0, len(labels) - 1), classes=labels)
        ends = np.floor(self.network.ranges[self._same_port(signal)] / scale + 0.5)
        low, high = int(ends.min()), int(ends.max())
        return Port(self.names[signal], width_of(low, high), low < 0, scale)

    def _port(self, signal: int, port: Port) -> int:
        self.results.append(port.encode(self.stats.x[:, signal]))
        return super().add(Input(self.names[signal], port))

    def _synapse_name(self, synapse: int) -> str:
        target, source = self.stats.target[synapse], self.stats.source[synapse]
        return f"{self.names[self.stats.inputs + target]} from {self.names[source]}"

    def _hidden(self, signal: int, address: Address) -> None:
        unit = self._unit([signal - self.stats.inputs], address.cell)
        terms, level = self._terms(signal - self.stats.inputs, unit, False)
        bias = math.floor((level - address.low) / unit)
        name, shift = self.names[signal], round(math.log2(address.cell / unit))
        total = self.add(Sum(f"{name} sum", terms, bias, (float(level - unit * bias), unit)))
        code = self.add(Window(name, total, shift, address.bits))
        sums = (np.arange(1 << address.bits) + 0.5) * (1 << shift) - 0.5
        self.codes[signal, False] = code, level + unit * (sums - bias)

    def _output(self, index: int) -> Output:
        network = self.network
        neuron, name = network.hidden_count + index, self.names[index - network.output_count]
        outputs = list(range(network.hidden_count, len(network.neurons)))
        unit = self._unit(outputs if network.classes else [neuron], math.inf)
        if math.isinf(unit):
            unit = 2.0 ** (math.frexp(self.stats.goal.spread[index])[1] - 6)
        if self.binary and not network.classes and self.stats.rows.whole_targets[index]:
            unit = min(unit, 1.0)
        on_grid = self.binary or bool(network.classes)
        terms, level = self._terms(neuron, unit, on_grid)
        port = Port(network.targets[0 if network.classes else index], 1, scale=unit)
        if network.classes:
            port = replace(port, label=name)
        if not self.binary:
            port = replace(port, offset=unit * round(level / unit) if on_grid else level)
        total = self.add(Sum(name, terms, round(level / unit) if self.binary else 0))
        return Output.fitted(total, port, self.ranges)

    def _unit(self, neurons: list[int], at_most: float) -> float:
        """The value of one count of these neurons' sums: the finest step of their synapses."""
        own = np.isin(self.stats.target, neurons) & (self.formats.address_bits > 0)
        return float(self.formats.steps[own].min(initial=at_most))
