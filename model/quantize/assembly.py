"""The neurons and ports of a Program, whatever form its synapses take."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.port import Port, width_of
from wavelut.model.program import Input, Operation, Output, Program, Range, Sum, Warmup, Window

from .calibration.sensitivities import Sensitivities
from .forms.plain import Address, Formats

Kind = TypeVar("Kind", bound=Formats)


class Assembly(ABC, Generic[Kind]):
    """Works forwards, so each synapse is fitted to the codes that will really address it."""

    def __init__(self, sample: Sensitivities, formats: Kind, binary: bool) -> None:
        self.sample, self.formats, self.binary = sample, formats, binary
        self.network = sample.network
        self.operations: list[Operation] = []
        self.results: list[Ints] = []
        self.ranges: list[Range] = []
        # For a signal, read directly or companded: its operation, and each code's float value.
        self.codes: dict[tuple[int, bool], tuple[int, Floats]] = {}
        self.names = list(self.network.inputs)
        self.names += [f"n{index + 1}" for index in range(self.network.hidden_count)]
        self.names += self.network.classes or self.network.targets

    def program(self) -> Program:
        for signal, address in self.formats.addresses.items():
            (self._input if signal < self.sample.inputs else self._hidden)(signal, address)
        outputs = [self._output(index) for index in range(self.network.output_count)]
        return Program(tuple(self.operations), tuple(outputs))

    def _add(self, operation: Operation, result: Ints | None = None) -> int:
        if not isinstance(operation, Input | Warmup):
            result = operation.apply([self.results[source] for source in operation.sources])
        assert result is not None
        self.results.append(np.broadcast_to(result, len(self.sample.x)))
        self.ranges.append(operation.range([self.ranges[source] for source in operation.sources]))
        self.operations.append(operation)
        return len(self.operations) - 1

    @abstractmethod
    def _input(self, signal: int, address: Address) -> None:
        """Add the port, and what makes the address of it."""

    @abstractmethod
    def _terms(self, neuron: int, unit: float, on_grid: bool) -> tuple[tuple[int, ...], float]:
        """What a neuron adds up, in steps of `unit`, and the float value of a sum of zero.

        If `on_grid`, that value will be rounded to such steps.
        """

    def _kin(self, signal: int) -> list[int]:
        """The inputs that share a port with `signal`: the lags of its column that are read."""
        return [s for s in self.sample.lesson.lags(signal) if s in self.formats.addresses]

    def _binary_port(self, signal: int, scale: float) -> Port:
        """A plain fixed-point word, or the number of a category's label."""
        if labels := self.sample.lesson.labels[signal]:
            return Port(self.names[signal], width_of(0, len(labels) - 1), classes=labels)
        ends = np.floor(self.network.ranges[self._kin(signal)] / scale + 0.5)
        low, high = int(ends.min()), int(ends.max())
        return Port(self.names[signal], width_of(low, high), low < 0, scale)

    def _port(self, signal: int, port: Port) -> int:
        return self._add(Input(self.names[signal], port), port.encode(self.sample.x[:, signal]))

    def _synapse_name(self, synapse: int) -> str:
        target, source = self.sample.target[synapse], self.sample.source[synapse]
        return f"{self.names[self.sample.inputs + target]} from {self.names[source]}"

    def _hidden(self, signal: int, address: Address) -> None:
        unit = self._unit([signal - self.sample.inputs], address.cell)
        terms, level = self._terms(signal - self.sample.inputs, unit, False)
        bias = math.floor((level - address.low) / unit)
        name, shift = self.names[signal], round(math.log2(address.cell / unit))
        total = self._add(Sum(f"{name} sum", terms, bias, (float(level - unit * bias), unit)))
        code = self._add(Window(name, total, shift, address.bits))
        sums = (np.arange(1 << address.bits) + 0.5) * (1 << shift) - 0.5
        self.codes[signal, False] = code, level + unit * (sums - bias)

    def _output(self, index: int) -> Output:
        network = self.network
        neuron, name = network.hidden_count + index, self.names[index - network.output_count]
        outputs = list(range(network.hidden_count, len(network.neurons)))
        unit = self._unit(outputs if network.classes else [neuron], math.inf)
        if math.isinf(unit):
            unit = 2.0 ** (math.frexp(self.sample.goal.spread[index])[1] - 6)
        if self.binary and not network.classes and self.sample.lesson.whole_targets[index]:
            unit = min(unit, 1.0)
        on_grid = self.binary or bool(network.classes)
        terms, level = self._terms(neuron, unit, on_grid)
        port = Port(network.targets[0 if network.classes else index], 1, scale=unit)
        if network.classes:
            port = replace(port, label=name)
        if not self.binary:
            port = replace(port, offset=unit * round(level / unit) if on_grid else level)
        total = self._add(Sum(name, terms, round(level / unit) if self.binary else 0))
        found = self.ranges[total]
        return Output(total, replace(port, width=found.width, signed=found.signed))

    def _unit(self, neurons: list[int], at_most: float) -> float:
        own = np.isin(self.sample.target, neurons) & (self.formats.address_bits > 0)
        return float(self.formats.steps[own].min(initial=at_most))
