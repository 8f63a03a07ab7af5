"""Changes of units: a network and its rows into codes, and a Program onto other ports."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from wavelut.model import program as ops
from wavelut.model.arrays import Floats
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.port import MAX_WIDTH, Port
from wavelut.model.program import OperationList, Output, Program, Range, renumbered
from wavelut.model.wavelets import Bank

# The most bits of a constant by which a code is multiplied.
SCALE_BITS = 16


class Unit(NamedTuple):
    """A number `n` in this unit stands for `offset + scale * n`."""

    scale: float = 1.0
    offset: float = 0.0

    @property
    def inverse(self) -> "Unit":
        return Unit(1 / self.scale, -self.offset / self.scale)

    def of(self, values: Floats) -> Floats:
        return (values - self.offset) / self.scale


def in_units(network: Network, inputs: Sequence[Unit], outputs: Sequence[Unit]) -> Network:
    """The same function, with its inputs and outputs in the given units."""

    @cache
    def bank(source: int, old: Bank) -> Bank:
        if source >= len(inputs):
            return old
        unit = inputs[source]
        return replace(old, centres=unit.of(old.centres), scales=old.scales * unit.scale)

    def converted(neuron: Neuron, unit: Unit) -> Neuron:
        (scale, offset), old = unit, neuron.synapses
        synapses = (Synapse(s.source, bank(s.source, s.bank), s.weights / scale) for s in old)
        return Neuron((neuron.bias - offset) / scale, tuple(synapses))

    neurons = tuple(map(converted, network.neurons, [*[Unit()] * network.hidden_count, *outputs]))
    ranges, learned = network.ranges.copy(), network.data_ranges.copy()
    for index, unit in enumerate(inputs):
        for ends in ranges, learned:
            ends[index] = np.sort(unit.of(ends[index]))
    return replace(network, neurons=neurons, ranges=ranges, learned=learned)


def on_ports(
    program: Program, inputs: Mapping[str, Port | Unit], outputs: Mapping[str, Port | Unit]
) -> Program:
    """Give new ports to a `program` that was quantized in the codes or units of the given words.

    A Port replaces the old one, with logic that shifts, rounds and saturates. A Unit only changes
    what the old port's codes stand for.
    """
    rewriter = Rewriter()
    positions: list[int] = []
    for position, step in enumerate(program.operations):
        if not isinstance(step, ops.Input):
            positions.append(rewriter.add(renumbered(step, positions)))
            continue
        word = inputs[step.port.column]
        code = rewriter.add(replace(step, port=_port(step.port, word)))
        if isinstance(word, Port):
            saturate = not _only_windowed(program, position)
            code = rewriter.convert(code, -_exponent(step.port), step.port, saturate=saturate)
        positions.append(code)
    results = []
    for output in program.outputs:
        word, code = outputs.get(output.port.column, Unit()), positions[output.source]
        if isinstance(word, Port):
            code = rewriter.convert(code, _exponent(output.port), word, saturate=True)
        results.append(Output(code, _port(output.port, word)))
    return Program(tuple(rewriter.operations), tuple(results))


def with_inputs(program: Program, ports: Sequence[Port]) -> Program:
    """`program` with these input ports, in this order. It need not read them all.

    Each may be wider than the port of its column, but has the same scale and offset.
    """
    rewriter = Rewriter()
    codes = {port.column: rewriter.add(ops.Input(port.column, port)) for port in ports}
    positions: list[int] = []
    for position, step in enumerate(program.operations):
        if isinstance(step, ops.Input):
            code = codes[step.port.column]
            saturate = not _only_windowed(program, position)
            positions.append(rewriter.convert(code, 0, step.port, saturate=saturate))
        else:
            positions.append(rewriter.add(renumbered(step, positions)))
    outputs = tuple(replace(out, source=positions[out.source]) for out in program.outputs)
    return Program(tuple(rewriter.operations), outputs, program.series)


def in_few_bits(number: float, bits: int) -> tuple[int, int]:
    """`number` as `factor * 2**exponent`, with an odd factor of at most so many bits."""
    mantissa, exponent = math.frexp(number)
    factor = round(mantissa * 2**bits)
    zeros = (factor & -factor).bit_length() - 1
    return factor >> zeros, exponent - bits + zeros


def on_binary_scales(program: Program) -> Program:
    """`program`, with logic that gives each score or log-odds a power of two as its scale.

    A count of votes has the scale of one vote, which a class index does not care about.
    """
    steps, outputs = Rewriter(program.operations, program.ranges), []
    for output in program.outputs:
        if not output.port.holds_a_value and math.frexp(output.port.scale)[0] != 0.5:
            name = output.port.label or output.port.column
            code, exponent = steps.scaled(name, output.source, output.port.scale)
            output = Output.fitted(code, replace(output.port, scale=2.0**exponent), steps.ranges)
        outputs.append(output)
    if tuple(outputs) == program.outputs:
        return program
    return Program(tuple(steps.operations), tuple(outputs), program.series)


def pruned(program: Program) -> Program:
    """`program` without the operations that no output depends on. Its inputs stay."""
    live = {output.source for output in program.outputs}
    for position, step in reversed(list(enumerate(program.operations))):
        if position in live or isinstance(step, ops.Input):
            live |= {position, *step.sources}
    positions = np.cumsum([position in live for position in range(len(program.operations))]) - 1
    moved: list[int] = positions.tolist()
    steps = tuple(renumbered(program.operations[position], moved) for position in sorted(live))
    outputs = tuple(replace(output, source=moved[output.source]) for output in program.outputs)
    return Program(steps, outputs, program.series)


def _port(old: Port, word: Port | Unit) -> Port:
    if isinstance(word, Port):
        return replace(word, column=old.column)
    return replace(old, scale=old.scale * word.scale, offset=word.offset + old.offset * word.scale)


def _exponent(port: Port) -> int:
    if port.exponent is None:
        raise ValueError(f"port {port.column} is not binary")
    return port.exponent


def _only_windowed(program: Program, position: int) -> bool:
    """Whether every reader of an operation saturates it, at once or after adding a constant."""
    for reader, step in enumerate(program.operations):
        if position in step.sources and not isinstance(step, ops.Window):
            adds_constant = isinstance(step, ops.Sum) and len(step.sources) == 1
            if not (adds_constant and _only_windowed(program, reader)):
                return False
    return all(output.source != position for output in program.outputs)


class Rewriter(OperationList):
    def scaled(self, name: str, code: int, scale: float) -> tuple[int, int]:
        """A new code and an exponent, which together are `code * scale`, by shifts and adds."""
        factor, exponent = in_few_bits(scale, SCALE_BITS)
        if factor == 1:
            return code, exponent
        low, high = self.ranges[code]
        lifted, width = self.offset(name, code, -low), Range(0, high - low).width
        shifts = (shift for shift in range(SCALE_BITS) if abs(factor) >> shift & 1)
        copies = (ops.Bits(name, lifted, ((0, width),), shift, factor < 0) for shift in shifts)
        bias = factor * (low + (factor < 0) * ((1 << width) - 1))
        return self.add(ops.Sum(f"{name} scaled", tuple(map(self.add, copies)), bias)), exponent

    def convert(self, code: int, shift: int, port: Port, *, saturate: bool) -> int:
        """`code * 2 ** shift`, to the nearest whole number, ties up, and within `port`."""
        name = f"{port.column} word"
        if shift > 0:
            if self.ranges[code].width + shift >= MAX_WIDTH:
                roomy = Port(port.column, max(port.width - shift, 0) + 2, signed=True)
                code = self.convert(code, 0, roomy, saturate=True)
            found = self.ranges[code]
            lift = found.signed << found.width - 1
            wires = ops.Bits(name, self.offset(name, code, lift), ((0, found.width),), shift)
            code = self.offset(name, self.add(wires), -lift << shift)
        drop = max(-shift, 0)
        half = 1 << drop >> 1
        found = Range(*(end + half >> drop for end in self.ranges[code]))
        if not drop and not (saturate and (found.low < port.low or found.high > port.high)):
            return code
        lowest, bits = 0, port.width - port.signed
        if port.signed and found.signed:
            bits = min(port.width, found.width)
            lowest = -1 << bits - 1
        code = self.offset(name, code, half - (lowest << drop))
        return self.offset(name, self.add(ops.Window(name, code, drop, bits)), lowest)
