"""Reads an Amaranth design into one flat module of named statements, for the two HDL writers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from amaranth.hdl import ClockDomain, Elaboratable, Fragment, Module, Signal, _ir, _nir

from .expressions import Choice, Concat, Constant, Expression, Operation, Slice, Wire
from .names import Namespace


class Assignment(NamedTuple):
    wire: Wire
    value: Expression


class Rom(NamedTuple):
    """`wire` is `entries[address]`. The table itself is called `name`, and its type `kind`."""

    wire: Wire
    name: str
    kind: str
    address: Concat
    entries: tuple[int, ...]


class Flop(NamedTuple):
    """A register on `clk`. Only one that the reset reaches has an `initial` value."""

    wire: Wire
    value: Expression
    initial: Constant | None


class Pin(NamedTuple):
    """A port of the design: `signal`, under the name of `wire`."""

    wire: Wire
    signal: Signal
    comment: str = ""


@dataclass
class Netlist:
    """`inputs` begins with the clock and the reset. `results` drives the outputs."""

    name: str
    comments: Sequence[str]
    inputs: Sequence[Pin]
    outputs: Sequence[Pin]
    statements: list[Assignment | Rom | Flop] = field(default_factory=list)
    results: list[Assignment] = field(default_factory=list)


def read_design(
    design: Elaboratable,
    *,
    name: str,
    comments: Sequence[str],
    inputs: Sequence[Pin],
    outputs: Sequence[Pin],
    signal_names: Collection[str],
) -> Netlist:
    """Of the design's inner signals, those with `signal_names` are kept. Ports become wiring."""
    top = Module()
    top.domains.sync = sync = ClockDomain()
    top.submodules.core = design
    inputs = [Pin(Wire("clk", 1, True), sync.clk), Pin(Wire("rst", 1, True), sync.rst), *inputs]
    ports = [(pin.wire.name, pin.signal, _ir.PortDirection.Input) for pin in inputs]
    ports += [(pin.wire.name, pin.signal, _ir.PortDirection.Output) for pin in outputs]
    netlist = Netlist(name, comments, inputs, outputs)
    _Reader(_ir.build_netlist(Fragment.get(top, None), ports), netlist, signal_names).read()
    return netlist


class _Reader:
    """A cell that drives a signal becomes a statement. Others are written where they are read."""

    def __init__(self, source: _nir.Netlist, netlist: Netlist, names: Collection[str]) -> None:
        self.source = source
        self.netlist = netlist
        pins = [*netlist.inputs, *netlist.outputs]
        self.space = Namespace(netlist.name, *(pin.wire.name for pin in pins))
        self.bits: dict[_nir.Net, tuple[Wire, int]] = {}
        for pin in netlist.inputs:
            self.bind(pin.wire, source.signals[pin.signal])
        self.signals: dict[int, Signal] = {}
        for signal, nets in source.signals.items():
            if signal.name in names and nets[0] not in self.bits and self.is_whole(nets):
                known = self.signals.setdefault(nets[0].cell, signal)
                if len(signal) > len(known):
                    self.signals[nets[0].cell] = signal

    def bind(self, wire: Wire, nets: Sequence[_nir.Net]) -> None:
        self.bits.update({net: (wire, index) for index, net in enumerate(nets)})

    def is_whole(self, nets: Sequence[_nir.Net]) -> bool:
        """Whether `nets` are the result of one cell, from its lowest bit on."""
        return nets[0].is_cell and all(
            net == _nir.Net.from_cell(nets[0].cell, index) for index, net in enumerate(nets)
        )

    def read(self) -> None:
        wires = {}
        for index, signal in sorted(self.signals.items()):
            wires[index] = Wire(self.space.claim(signal.name), len(signal))
            self.bind(wires[index], self.source.signals[signal])
        self.netlist.statements += [self.statement(index, wire) for index, wire in wires.items()]
        for pin in self.netlist.outputs:
            value = self.concat(self.source.signals[pin.signal])
            self.netlist.results.append(Assignment(pin.wire, value))

    def statement(self, index: int, wire: Wire) -> Assignment | Rom | Flop:
        cell = self.source.cells[index]
        if isinstance(cell, _nir.FlipFlop):
            value = self.expression(cell.data)
            resets = isinstance(value, Choice)
            return Flop(wire, value, Constant(cell.init, wire.width) if resets else None)
        if isinstance(cell, _nir.AsyncReadPort):
            entries = tuple(self.source.cells[cell.memory].init)
            name, kind = (self.space.claim(f"{word} {wire.name}") for word in ("rom", "type"))
            return Rom(wire, name, kind, self.concat(cell.addr), entries)
        return Assignment(wire, self.operation(cell, wire.width))

    def expression(self, nets: Sequence[_nir.Net]) -> Expression:
        if nets[0] not in self.bits and self.is_whole(nets):
            return self.operation(self.source.cells[nets[0].cell], len(nets))
        return self.concat(nets)

    def operation(self, cell: _nir.Cell, width: int) -> Expression:
        """The lowest `width` bits of a cell's result."""
        match cell:
            case _nir.Operator(operator="+" | "-" | "~"):
                operands = tuple(self.expression(nets[:width]) for nets in cell.inputs)
                return Operation(cell.operator, operands)
            case _nir.Operator(operator="u>" | "r|"):
                operator = ">" if cell.operator == "u>" else "any"
                return Operation(operator, tuple(map(self.expression, cell.inputs)))
            case _nir.Operator(operator="m", inputs=(condition, chosen, other)):
                return Choice(*map(self.expression, (condition, chosen[:width], other[:width])))
            case _nir.Matches(patterns=("1",)):
                return self.expression(cell.value)
            case _nir.PriorityMatch() if len(cell.inputs) == 1 and cell.en.is_const:
                return self.expression(cell.inputs)
            case _nir.AssignmentList() if all(len(a.value) == width for a in cell.assignments):
                value = self.expression(cell.default)
                for assignment in cell.assignments:
                    condition = self.expression([assignment.cond])
                    value = Choice(condition, self.expression(assignment.value), value)
                return value
        raise NotImplementedError(f"the HDL writers have no form for {cell!r}")

    def concat(self, nets: Sequence[_nir.Net]) -> Concat:
        parts: list[Slice | Constant] = []
        for net in nets:
            last = parts[-1] if parts else None
            if net.is_const and isinstance(last, Constant):
                parts[-1] = Constant(last.value | net.const << last.width, last.width + 1)
            elif net.is_const:
                parts.append(Constant(net.const, 1))
            else:
                wire, index = self.bits[net]
                if isinstance(last, Slice) and (last.wire, last.stop) == (wire, index):
                    parts[-1] = last._replace(stop=index + 1)
                else:
                    parts.append(Slice(wire, index, index + 1))
        return Concat(tuple(reversed(parts)))
