"""Fill the tables: a float network and its formats become a Program."""

import math
from dataclasses import replace

import numpy as np

from .arrays import Floats, Ints
from .distortion import COMPANDED_BITS, best_offset
from .formats import Address, Formats
from .port import Port, width_of
from .program import Input, Operation, Output, Program, Range, Sum, Table, Window
from .sample import Sample

# An address that few rows reach leans on the synapse's curve, as if that were this many rows.
CURVE_ROWS = 0.5


def tabulate(sample: Sample, formats: Formats, *, binary: bool) -> Program:
    return _Builder(sample, formats, binary).program()


class _Builder:
    """Works forwards, so each table is fitted to the codes that will really address it."""

    def __init__(self, sample: Sample, formats: Formats, binary: bool) -> None:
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
        if not isinstance(operation, Input):
            result = operation.apply([self.results[source] for source in operation.sources])
        assert result is not None
        self.results.append(np.broadcast_to(result, len(self.sample.x)))
        self.ranges.append(operation.range([self.ranges[source] for source in operation.sources]))
        self.operations.append(operation)
        return len(self.operations) - 1

    def _input(self, signal: int, address: Address) -> None:
        name, cell = self.names[signal], address.cell
        port = Port(name, address.bits, False, cell, address.low + (cell - address.finest_cell) / 2)
        start = shift = 0
        if self.binary:
            port = self._binary_port(signal)
            start, shift = round(address.low / port.scale), round(math.log2(cell / port.scale))
        code = self._add(Input(name, port), port.encode(self.sample.x[:, signal]))
        if start:
            code = self._add(Sum(f"{name} offset", (code,), -start))
        if start or shift or port.signed or port.width != address.bits:
            code = self._add(Window(f"{name} code", code, shift, address.bits))
        centres = port.decode(start + (np.arange(1 << address.bits) + 0.5) * (1 << shift) - 0.5)
        self.codes[signal, False] = code, centres
        if address.compander_bits:
            shift = address.bits - address.compander_bits
            entries = np.repeat(np.arange(1 << COMPANDED_BITS), np.diff(address.cuts))
            code = self._add(Table(f"{name} companded", code, shift, tuple(entries.tolist())))
            cuts = address.cuts << shift
            self.codes[signal, True] = code, (centres[cuts[:-1]] + centres[cuts[1:] - 1]) / 2

    def _binary_port(self, signal: int) -> Port:
        """A plain fixed-point word. The lags of a column share it, as they share a port."""
        lesson, addresses = self.sample.lesson, self.formats.addresses
        column = lesson.columns[signal]
        kin = [s for s, name in enumerate(lesson.columns) if name == column and s in addresses]
        if lesson.whole_inputs[kin].all():
            scale = min(1.0, *(addresses[other].cell for other in kin))
        else:
            # Unread low bits cost nothing, and keep the addresses' edges where they were planned.
            scale = min(addresses[other].finest_cell for other in kin)
        ends = np.floor(self.network.ranges[kin] / scale + 0.5)
        low, high = int(ends.min()), int(ends.max())
        return Port(self.names[signal], width_of(low, high), low < 0, scale)

    def _hidden(self, signal: int, address: Address) -> None:
        unit = self._unit([signal - self.sample.inputs], address.cell)
        tables, level = self._tables(signal - self.sample.inputs, unit)
        bias = math.floor((level - address.low) / unit)
        name, shift = self.names[signal], round(math.log2(address.cell / unit))
        total = self._add(Sum(f"{name} sum", tables, bias))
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
        tables, level = self._tables(neuron, unit, on_grid=on_grid)
        port = Port(network.targets[0 if network.classes else index], 1, scale=unit)
        if network.classes:
            port = replace(port, label=name)
        if not self.binary:
            port = replace(port, offset=unit * round(level / unit) if on_grid else level)
        total = self._add(Sum(name, tables, round(level / unit) if self.binary else 0))
        found = self.ranges[total]
        return Output(total, replace(port, width=found.width, signed=found.signed))

    def _unit(self, neurons: list[int], at_most: float) -> float:
        own = np.isin(self.sample.target, neurons) & (self.formats.address_bits > 0)
        return float(self.formats.steps[own].min(initial=at_most))

    def _tables(
        self, neuron: int, unit: float, on_grid: bool = False
    ) -> tuple[tuple[int, ...], float]:
        """A neuron's tables, and the float value that a sum of zero stands for.

        Each table also makes up for the errors of those before it, so the finest comes last.
        """
        sample, formats = self.sample, self.formats
        weights = sample.stiffness[neuron] / sample.stiffness[neuron].mean()
        own = np.flatnonzero(sample.target == neuron)
        kept = own[formats.address_bits[own] > 0]
        owed = sample.values[np.setdiff1d(own, kept)].sum(axis=0)
        mean = float(np.average(owed, weights=weights))
        level = self.network.neurons[neuron].bias + mean
        tables: list[int] = []
        owed -= mean
        for synapse in kept[np.argsort(-formats.steps[kept], kind="stable")]:
            source, step = int(sample.source[synapse]), formats.steps[synapse]
            code, centres = self.codes[source, bool(formats.companded[synapse])]
            size = 1 << int(formats.address_bits[synapse])
            shift = (len(centres) // size).bit_length() - 1
            addresses = self.results[code] >> shift
            curve = np.interp(centres, *sample.curves[synapse]).reshape(size, -1).mean(axis=1)
            owed += sample.values[synapse]
            mass = np.bincount(addresses, weights, size) + CURVE_ROWS
            wanted = (np.bincount(addresses, weights * owed, size) + CURVE_ROWS * curve) / mass
            bits = int(formats.value_bits[synapse])
            offset = best_offset(wanted, mass, step, bits)[0]
            if on_grid and len(tables) == len(kept) - 1:
                offset = unit * round((level + offset) / unit) - level
            levels = np.clip(np.floor((wanted - offset) / step + 0.5), 0, (1 << bits) - 1)
            owed -= offset + step * levels[addresses]
            level += offset + step * levels.min()
            entries = (levels - levels.min()).astype(np.int64) * round(step / unit)
            name = f"{self.names[sample.inputs + neuron]} from {self.names[source]}"
            tables.append(self._add(Table(name, code, shift, tuple(entries.tolist()))))
        return tuple(tables), float(level)
