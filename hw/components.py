"""Amaranth components: a Network is made of Layers, a Layer of Neurons, a Neuron of Synapses.

They are LUTs, carry chains and flip-flops, with DSP blocks and block RAM only where a Program asks
for them. A lower `clock_mhz` gives fewer flip-flops and a shorter latency. All take a sample on
every clock of the `sync` domain and never stall. `out_valid` follows `in_valid` by `latency`
cycles, and a result counts only while it is high. A reset drops the samples in flight.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby
from numbers import Integral
from typing import Any, Self

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from wavelut.model.errors import WavelutError
from wavelut.model.port import Port, width_of
from wavelut.model.program import Input, OperationList, Output, Program, Sum, Table

from .compile.cells import (
    Add,
    Cell,
    Force,
    Greater,
    Lookup,
    Multiply,
    Previous,
    Ram,
    Register,
    Select,
    Source,
    Subtract,
    Word,
)
from .compile.schedule import schedule
from .names import port_names


class Synapse(wiring.Component):
    """A table without a register: `value` is `entries[address]`, signed if an entry is negative."""

    latency = 0

    def __init__(self, entries: Sequence[int], *, name: str = "value") -> None:
        self.entries = _checked(entries)
        low, high = min(self.entries), max(self.entries)
        shape = Shape(width_of(low, high), low < 0)
        super().__init__({"address": In(range(len(entries))), "value": Out(shape)})
        self.value.name = name

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.table = table = Memory(
            shape=self.value.shape(), depth=len(self.entries), init=self.entries
        )
        port = table.read_port(domain="comb")
        port.data.name = self.value.name
        m.d.comb += [port.addr.eq(self.address), self.value.eq(port.data)]
        return m


@dataclass(frozen=True)
class Section:
    """The part of the scheduled logic that one component holds.

    `inputs` are the cells outside it that its `cells` read, and `outputs` the words it delivers.
    For a whole Program, `results` maps each operation's index to the wires of its result.
    """

    cells: Sequence[Cell]
    inputs: Sequence[Cell]
    outputs: Sequence[Word]
    latency: int
    results: Mapping[int, Word] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        program: Program,
        clock_mhz: float | None,
        family: str | None,
        max_latency: int | None = None,
    ) -> "Section":
        planned = schedule(program, clock_mhz=clock_mhz, family=family, max_latency=max_latency)
        logic = planned.logic()
        inputs = [cell for cell in logic.cells if isinstance(cell, Source)]
        cells = [cell for cell in logic.cells if not isinstance(cell, Source)]
        return cls(cells, inputs, logic.outputs, planned.latency, logic.results)

    def part(self, cells: Sequence[Cell]) -> tuple["Section", list[Cell]]:
        """The Section that holds only `cells`, and those among them that are read outside it."""
        inside = set(cells)
        outside = [word for cell in self.cells if cell not in inside for word in cell.operands]
        wanted = _cells_in([*outside, *self.outputs])
        results = [cell for cell in cells if cell in wanted]
        read = _cells_in([word for cell in cells for word in cell.operands])
        inputs = [cell for cell in read if cell not in inside]
        first = min((cell.stage for cell in inputs), default=0)
        latency = max(cell.stage for cell in cells) - first
        return Section(cells, inputs, [cell.word for cell in results], latency), results


class Datapath(wiring.Component):
    """The logic of a Section. `inputs` and `outputs` list its ports, the valid bit first."""

    def __init__(
        self,
        section: Section,
        inputs: dict[str, Shape] | None = None,
        outputs: dict[str, Shape] | None = None,
    ) -> None:
        self.section = section
        inputs = inputs or {f"x{k}": Shape(cell.width) for k, cell in enumerate(section.inputs)}
        outputs = outputs or {f"y{k}": Shape(len(word)) for k, word in enumerate(section.outputs)}
        members = {name: In(shape) for name, shape in inputs.items()}
        members |= {name: Out(shape) for name, shape in outputs.items()}
        super().__init__(members)
        self.inputs: list[Signal] = [getattr(self, name) for name in inputs]
        self.outputs: list[Signal] = [getattr(self, name) for name in outputs]

    @property
    def latency(self) -> int:
        """Cycles from a sample on the inputs to its result on the outputs."""
        return self.section.latency

    @property
    def signal_names(self) -> frozenset[str]:
        """The names of the inner signals that hold a result, here and in all subcomponents."""
        return frozenset(cell.name for cell in self.section.cells)

    @classmethod
    def _of_sums(
        cls,
        rows: Sequence[Sequence[Sequence[int]]],
        biases: Sequence[int],
        clock_mhz: float | None,
        family: str | None,
    ) -> Self:
        program = _layer_program(rows, biases)
        inputs = [port.column for port in program.inputs]
        outputs = [output.port.column for output in program.outputs]
        return cls(Section.of(program, clock_mhz, family), *_shapes(program, inputs, outputs))

    def _child(self, cell: Cell) -> "tuple[type[Datapath], Hashable] | None":
        """The class and the key of the subcomponent that holds `cell`, or None for this one."""
        return None

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        section = self.section
        values: dict[Cell, Value] = dict(zip(section.inputs, self.inputs, strict=True))
        # Subcomponents read each other and this module's cells, so declare all signals first.
        values |= {cell: Signal(cell.width, name=cell.name) for cell in section.cells}

        def wires(word: Word) -> Value:
            runs = []
            for (cell, _), run in groupby(enumerate(word), lambda at: (at[1][0], at[1][1] - at[0])):
                indices = [index for _, (_, index) in run]
                if cell:
                    runs.append(values[cell][indices[0] : indices[-1] + 1])
                else:
                    runs += [Const(level, 1) for level in indices]
            return Cat(runs)

        children, numbers = defaultdict(list), count()
        for cell in section.cells:
            if child := self._child(cell):
                children[child].append(cell)
            else:
                result = _build(m, cell, [wires(word) for word in cell.operands], numbers)
                m.d.comb += values[cell].eq(result)
        for (kind, key), cells in children.items():
            part, results = section.part(cells)
            m.submodules[f"{kind.__name__.lower()}{key}"] = component = kind(part)
            for cell, port in zip(part.inputs, component.inputs, strict=True):
                m.d.comb += port.eq(values[cell])
            for cell, port in zip(results, component.outputs, strict=True):
                m.d.comb += values[cell].eq(port)
        for port, word in zip(self.outputs, section.outputs, strict=True):
            m.d.comb += port.eq(wires(word))
        return m


class Neuron(Datapath):
    """A pipelined sum of Synapses, with inputs `x0`, `x1`, ... and the output `y0`.

    Inside a Network it also saturates its sum, and has a port for each tap of a delay line.
    """

    @classmethod
    def from_tables(
        cls,
        tables: Sequence[Sequence[int]],
        *,
        bias: int = 0,
        clock_mhz: float | None = None,
        family: str | None = None,
    ) -> Self:
        """`y0 = bias + tables[0][x0] + tables[1][x1] + ...`"""
        return cls._of_sums([tables], [bias], clock_mhz, family)


class Layer(Datapath):
    """Neurons that share the inputs `x0`, `x1`, ..., with one output `y0`, `y1`, ... each."""

    @classmethod
    def from_tables(
        cls,
        tables: Sequence[Sequence[Sequence[int]]],
        *,
        biases: Sequence[int] | None = None,
        clock_mhz: float | None = None,
        family: str | None = None,
    ) -> Self:
        """`yn = biases[n] + tables[n][0][x0] + tables[n][1][x1] + ...`"""
        biases = [0] * len(tables) if biases is None else biases
        return cls._of_sums(tables, biases, clock_mhz, family)

    def _child(self, cell: Cell) -> tuple[type[Datapath], Hashable] | None:
        return (Neuron, cell.owner.neuron) if cell.owner else None


class Network(Datapath):
    """A whole Program, with a port `x_<column>` per input and `y_<column>` per output.

    The delay lines of a series move on `in_valid`, and a reset clears them.
    """

    def __init__(
        self,
        program: Program,
        *,
        clock_mhz: float | None = None,
        family: str | None = None,
        max_latency: int | None = None,
    ) -> None:
        shapes = _shapes(program, *port_names(program))
        super().__init__(Section.of(program, clock_mhz, family, max_latency), *shapes)

    def _child(self, cell: Cell) -> tuple[type[Datapath], Hashable] | None:
        return (Layer, cell.owner.layer) if cell.owner else None


def _build(m: Module, cell: Cell, operands: list[Value], numbers: Iterator[int]) -> Value:
    match cell:
        case Lookup(width=1):
            # A core may have thousands of these, and a Memory is slow to elaborate.
            truth = sum(entry << address for address, entry in enumerate(cell.entries))
            return Const(truth, len(cell.entries)).bit_select(operands[0], 1)
        case Lookup():
            synapse = Synapse(cell.entries, name=cell.name)
            m.submodules[f"synapse{next(numbers)}"] = synapse
            m.d.comb += synapse.address.eq(operands[0])
            return synapse.value
        case Ram():
            m.submodules[f"ram_{cell.name}"] = memory = Memory(
                shape=cell.width,
                depth=len(cell.entries),
                init=cell.entries,
                attrs={"rom_style": "block"},
            )
            port = memory.read_port()
            m.d.comb += port.addr.eq(operands[0])
            return port.data
        case Multiply():
            first, second = (
                word.as_signed() if signed else word
                for word, signed in zip(operands, cell.signed, strict=True)
            )
            return first * second
        case Subtract():
            return _without_low_bit(m, cell, Cat(0, operands[0]) - Cat(0, operands[1]))
        case Add():
            # The extra low bit keeps Yosys from merging adders into one compressor tree, which
            # takes twice the LUTs. It drops the bit afterwards.
            total, term = (Cat(Const(0, 1), word) for word in operands)
            # Yosys gives the narrower operand to the carry chain's data input, and only the other
            # can lie in the adder's LUTs. The two inversions hide the leading zeros of that one.
            return _without_low_bit(m, cell, total + (~~term if cell.folded else term))
        case Force():
            word, flags = operands
            flag = flags.any() if len(flags) > 1 else flags
            return Mux(flag, Const(-cell.level, cell.width), word)
        case Greater(subtracts=True):
            difference = Signal(len(operands[0]) + 1, name=cell.name)
            m.d.comb += difference.eq(operands[1] - operands[0])
            return difference[-1]
        case Greater():
            return operands[0] > operands[1]
        case Select():
            return Mux(*operands)
        case Register():
            register = Signal(cell.width, name=cell.name, reset_less=not cell.resets)
            m.d.sync += register.eq(operands[0])
            return register
        case Previous():
            word, valid = operands
            register = Signal(cell.width, name=cell.name, init=cell.initial)
            m.d.sync += register.eq(Mux(valid, word, register))
            return register
    raise TypeError(f"{type(cell).__name__} is not logic")


def _without_low_bit(m: Module, cell: Cell, value: Value) -> Value:
    result = Signal(cell.width + 1, name=cell.name)
    m.d.comb += result.eq(value)
    return result[1:]


def _shapes(
    program: Program, inputs: Sequence[str], outputs: Sequence[str]
) -> tuple[dict[str, Shape], dict[str, Shape]]:
    """The shapes of the input ports and of the output ports, under the given names."""

    def named(valid: str, names: Sequence[str], ports: Sequence[Port]) -> dict[str, Shape]:
        shapes = (Shape(port.width, port.signed) for port in ports)
        return {valid: Shape(1), **dict(zip(names, shapes, strict=True))}

    results = [output.port for output in program.outputs]
    return named("in_valid", inputs, program.inputs), named("out_valid", outputs, results)


def _cells_in(words: Sequence[Word]) -> dict[Cell, None]:
    """An ordered set, so that the same Program always gives the same design."""
    return dict.fromkeys(cell for word in words for cell, _ in word if cell)


def _checked(entries: Sequence[int]) -> tuple[int, ...]:
    if len(entries) < 2 or len(entries).bit_count() != 1:
        raise WavelutError(f"a table needs 2, 4, 8, ... entries, not {len(entries)}")
    return _integers(entries)


def _integers(numbers: Sequence[int]) -> tuple[int, ...]:
    if not all(isinstance(number, Integral) for number in numbers):
        raise WavelutError("table entries and biases must be whole numbers")
    return tuple(map(int, numbers))


def _layer_program(rows: Sequence[Sequence[Sequence[int]]], biases: Sequence[int]) -> Program:
    sizes = {tuple(map(len, tables)) for tables in rows}
    if len(sizes) != 1 or len(biases) != len(rows):
        raise WavelutError("each neuron of a layer needs a bias, and tables of the same sizes")
    steps, outputs = OperationList(), []
    for k, size in enumerate(sizes.pop()):
        steps.add(Input(f"x{k}", Port(f"x{k}", width_of(0, size - 1))))
    for row, (tables, bias) in enumerate(zip(rows, _integers(biases), strict=True)):
        terms = [steps.add(Table(f"y{row} x{k}", k, 0, _checked(t))) for k, t in enumerate(tables)]
        outputs.append((steps.add(Sum(f"y{row}", tuple(terms), bias)), Port(f"y{row}", 1)))
    try:
        ranges = Program(tuple(steps.operations), ()).ranges
    except ValueError as error:
        raise WavelutError(str(error)) from error
    return Program(tuple(steps.operations), tuple(Output.fitted(*out, ranges) for out in outputs))
