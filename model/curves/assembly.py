"""Builds a network's Program, with each synapse as the smallest design within its band."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.network import Network, Synapse
from wavelut.model.port import Port
from wavelut.model.program import Input, Output, Program, Range, Sum, Table, Window, renumbered

from .bands import Cells
from .forms.band import Band
from .forms.choice import Chosen
from .forms.circuit import CurveCircuit, Terms, span
from .ports import MAX_ARGUMENT_BITS


class NoDesign(Exception):
    """A band is too narrow for any form."""


class ArgumentWord(NamedTuple):
    """The unsigned word of `bits` bits that synapses read: `signal - start >> shift`, saturated."""

    start: int
    shift: int
    bits: int

    def of(self, codes: Ints) -> Ints:
        return np.clip(codes - self.start >> self.shift, 0, (1 << self.bits) - 1)


@dataclass(frozen=True, eq=False)
class Signal:
    """Operation `position`, whose results are `codes` on the rows and mean what `word` says.

    Its synapses must be right on the codes `wanted`.
    """

    position: int
    word: Port
    codes: Ints
    wanted: Range

    def arguments(self, whole: Range) -> Iterator[ArgumentWord]:
        """The narrowest word for the wanted codes, and a wider one if that needs no adder.

        `whole` is the range of the signal itself.
        """
        low, high = self.wanted
        bits = max((high - low).bit_length(), 2)
        aligned = (low >> zeros << zeros for zeros in range(bits, -1, -1))
        start = next(own for own in aligned if high - own >> bits == 0)
        block = max((low - whole.low ^ high - whole.low).bit_length(), 2)
        free = whole.low + (low - whole.low >> block << block)
        for own, width in dict.fromkeys([(start, bits), (free, block)]):
            shift = max(width - MAX_ARGUMENT_BITS, 0)
            if width <= bits + 1:
                yield ArgumentWord(own, shift, width - shift)

    def cells(self, argument: ArgumentWord) -> Cells:
        first = argument.start + (np.arange(1 << argument.bits) << argument.shift)
        ends = np.clip([first, first + (1 << argument.shift) - 1], *self.wanted)
        low, high = argument.of(np.array(self.wanted)).tolist()
        return Cells(self.word.decode(ends[0]), self.word.decode(ends[1]), slice(low, high + 1))


# Gives the band of a synapse, by the number of its neuron and its own number in that neuron.
Bands = Callable[[int, int, Signal, ArgumentWord], Band]


class CurveAssembly:
    """`choose` picks a design for a band. The bands of an output on a fixed port are in its codes.

    With `wide`, an input's synapses read the wider of its arguments.
    """

    def __init__(
        self,
        network: Network,
        bands: Bands,
        choose: Callable[[Band], Chosen | None],
        *,
        wide: bool = False,
    ) -> None:
        self.network, self.bands, self.choose, self.wide = network, bands, choose, wide
        self.circuit = CurveCircuit()
        self.signals: list[Signal] = []
        self._words: dict[int, tuple[ArgumentWord, int]] = {}

    def program(
        self, ports: Sequence[Port], x: Floats, outputs: Sequence[Port | None], *, binary: bool
    ) -> Program:
        """The Program for the rows `x`. An output whose port is None gets one that fits."""
        network, circuit = self.network, self.circuit
        for port, values, ends in zip(ports, x.T, network.data_ranges, strict=True):
            position, codes = circuit.add(Input(port.column, port)), port.encode(values)
            wanted = span(np.r_[codes, port.encode(ends)])
            self.signals.append(Signal(position, port, codes, wanted))
        for number in range(network.hidden_count):
            self.signals.append(self._hidden(number))
        results = [
            self._output(number, name, port, binary)
            for number, (name, port) in enumerate(
                zip(network.targets, outputs, strict=True), network.hidden_count
            )
        ]
        return _pruned(circuit, results)

    def _hidden(self, number: int) -> Signal:
        name, bias = f"n{number + 1}", self.network.neurons[number].bias
        terms, unit, known, codes = self._sum(number, name, math.inf)
        position = self.circuit.add(Sum(f"{name} sum", *terms, meaning=(bias, unit)))
        ends = (self.network.ranges[len(self.signals)] - bias) / unit
        wanted = span(np.r_[codes, np.clip(ends, *known)])
        return Signal(position, Port(name, 1, scale=unit, offset=bias), codes, wanted)

    def _output(self, number: int, name: str, port: Port | None, binary: bool) -> Output:
        circuit = self.circuit
        terms, unit, known, _ = self._sum(number, name, 1.0 if port else math.inf)
        shift = -round(math.log2(unit))
        lowest = port.low << shift if port else 0 if binary else known.low
        known = Range(known.low - lowest, known.high - lowest)
        word = circuit.narrowed(name, terms.plus(Terms((), -lowest)), known)
        if not port:
            return Output.fitted(word, Port(name, 1, False, unit, unit * lowest), circuit.ranges)
        word = circuit.add(Window(f"{name} word", word, shift, port.width))
        return Output(circuit.offset(f"{name} word", word, port.low), port)

    def _sum(self, number: int, name: str, coarsest: float) -> tuple[Terms, float, Range, Ints]:
        """A neuron's terms, their unit, the range of their sum, and that sum on the rows."""
        synapses = self.network.neurons[number].synapses
        chosen = [self._chosen(number, index, synapse) for index, synapse in enumerate(synapses)]
        unit = min(coarsest, *(own.design.step for own in chosen))
        terms, low, high, codes = Terms(), 0, 0, np.zeros((), np.int64)
        for synapse, (design, _, values) in zip(synapses, chosen, strict=True):
            signal = self.signals[synapse.source]
            argument, word = self._words[synapse.source]
            label, zeros = f"{name} {signal.word.column}", round(math.log2(design.step / unit))
            own = design.build(self.circuit, label, word)
            alone = len(synapses) == 1 and not zeros
            terms = terms.plus(own if alone else self._term(label, own, span(values), zeros))
            low, high = low + (int(values.min()) << zeros), high + (int(values.max()) << zeros)
            codes = codes + (values[argument.of(signal.codes)] << zeros)
        return terms, unit, Range(low, high), codes

    def _term(self, name: str, terms: Terms, known: Range, zeros: int) -> Terms:
        """`terms << zeros`. Tables join the neuron's sum, and rows of a product keep their own."""
        circuit, (sources, bias) = self.circuit, terms
        if not all(isinstance(circuit.operations[source], Table) for source in sources):
            lifted, bias = terms.plus(Terms((), -known.low)), known.low
            sources = (circuit.wrapped(name, lifted, Range(0, known.high - bias).width),)
        shifted = (
            circuit.fields(name, s, (0, circuit.ranges[s].width), zeros=zeros) for s in sources
        )
        return Terms(tuple(shifted), bias << zeros)

    def _chosen(self, number: int, index: int, synapse: Synapse) -> Chosen:
        signal, circuit = self.signals[synapse.source], self.circuit
        if synapse.source not in self._words:
            offered = list(signal.arguments(circuit.ranges[signal.position]))
            argument, name = offered[-1 if self.wide else 0], signal.word.column
            moved = circuit.offset(f"{name} offset", signal.position, -argument.start)
            window = Window(f"{name} code", moved, argument.shift, argument.bits)
            self._words[synapse.source] = argument, circuit.add(window)
        chosen = self.choose(self.bands(number, index, signal, self._words[synapse.source][0]))
        if not chosen:
            raise NoDesign
        return chosen


def _pruned(circuit: CurveCircuit, outputs: Sequence[Output]) -> Program:
    """The Program without the operations and inputs that no output depends on."""
    live = {output.source for output in outputs}
    for position in reversed(range(len(circuit.operations))):
        live.update(circuit.operations[position].sources if position in live else ())
    kept = sorted(live)
    positions = np.searchsorted(kept, np.arange(len(circuit.operations))).tolist()
    operations = tuple(renumbered(circuit.operations[position], positions) for position in kept)
    return Program(operations, tuple(replace(o, source=positions[o.source]) for o in outputs))
