"""A float network and its formats become a Program."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from wavelut.model.port import Port
from wavelut.model.program import Output, Program, Range, Sum, Window

from .calibration.sensitivities import Sensitivities
from .forms.designed import Designed, Designer
from .forms.formats import Address, Formats
from .forms.inputs import add_input
from .forms.operations import Interpolation
from .forms.tabulate import add_table
from .forms.traced import TracedOperations


class Assembly(TracedOperations):
    """Builds `program` from the inputs onwards. `tables` has the positions of its plain tables.

    A `designer` may find better forms for some synapses, once their arguments' codes are known.
    """

    def __init__(
        self, stats: Sensitivities, formats: Formats, binary: bool, designer: Designer | None = None
    ) -> None:
        super().__init__(stats, formats)
        self.binary, self.designer = binary, designer
        self.designed = cache(self._designed)
        self.tables: list[int] = []
        for signal, address in formats.addresses.items():
            if signal < stats.inputs:
                add_input(self, signal, binary)
            else:
                self._hidden(signal, address)
        outputs = [self._output(index) for index in range(self.network.output_count)]
        self.program = Program(tuple(self.operations), tuple(outputs))

    def _terms(self, neuron: int, unit: float, on_grid: bool) -> tuple[tuple[int, ...], float]:
        """Add a neuron's synapses. Returns their operations, and the value of a sum of zero.

        One count of the sum is worth `unit`. If `on_grid`, the caller will round the value to a
        multiple of `unit`. Each plain table corrects the errors of the terms before it, so the
        finest is last.
        """
        stats, formats = self.stats, self.formats
        own = np.flatnonzero(stats.target == neuron)
        kept = own[formats.address_bits[own] > 0].tolist()
        plain = sorted(
            set(kept) - formats.interpolated.keys(), key=lambda s: (-formats.steps[s], s)
        )
        interpolation = Interpolation(self, unit)
        interpolated = (s for s in kept if s in formats.interpolated)
        terms = [t for s in interpolated for t in interpolation.terms(s, self.designed(s))]
        residual = stats.values[np.setdiff1d(own, plain)].sum(axis=0) + interpolation.drift
        residual -= unit * sum(self.results[term] for term in terms)
        mean = float(np.average(residual, weights=stats.sensitivity[neuron]))
        level, residual = self.network.neurons[neuron].bias + mean, residual - mean

        def onto_grid(offset: float) -> float:
            return unit * round((level + offset) / unit) - level

        for synapse in plain:
            residual += stats.values[synapse]
            align = onto_grid if on_grid and synapse == plain[-1] else float
            table, offset = add_table(self, synapse, residual, unit, align)
            residual -= offset + unit * self.results[table]
            level += offset
            terms.append(table)
            self.tables.append(table)
        return tuple(terms), level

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
        designs = filter(None, map(self.designed, np.flatnonzero(own).tolist()))
        return float(min([at_most, *self.formats.steps[own], *(found.step for found in designs)]))

    def _designed(self, synapse: int) -> Designed | None:
        if not self.designer or synapse not in self.designer.wanted:
            return None
        source, bits = int(self.stats.source[synapse]), self.designer.wanted[synapse].end
        shift = self.formats.addresses[source].bits - bits
        reached = Range(*(end >> shift for end in self.ranges[self.codes[source, False][0]]))
        return self.designer.best(synapse, self.curve(synapse, bits), reached)
