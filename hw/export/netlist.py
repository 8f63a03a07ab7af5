"""Reads an Amaranth design into one flat module of named statements, for the two HDL writers.

The input is Amaranth's own netlist (`_nir`), in which cells are joined by nets of one bit each.
"""

from collections import Counter, deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from operator import ge, gt, le, lt
from typing import NamedTuple

from amaranth.hdl import ClockDomain, Elaboratable, Fragment, Module, Signal, _ir, _nir

from wavelut.hw.names import CONTROL_PORTS, Namespace, identifier
from wavelut.model.errors import WavelutError

from .expressions import (
    TESTS,
    Assignment,
    Choice,
    Concat,
    Constant,
    Element,
    Expression,
    Flop,
    Instance,
    Memory,
    Operation,
    Rom,
    Slice,
    Statement,
    Wire,
    Write,
)

Nets = Sequence[_nir.Net]
_ORDERS = {"u<": lt, "u<=": le, "u>": gt, "u>=": ge}
Heading = tuple[float, str]
# Verilator takes a wire with this name for one that is meant to be unread.
UNUSED = "unused"
_ZERO, _ONE = _nir.Net.from_const(0), _nir.Net.from_const(1)


class Pin(NamedTuple):
    """A port of the design: `signal`, under the name of `wire`."""

    wire: Wire
    signal: Signal
    comment: str = ""


@dataclass
class HdlModule:
    """One module, ready to be written as Verilog or VHDL.

    `results` drives the outputs. Without registers or memory there is no `clock`. `places` maps the
    name and width of each of the `signal_names` to the wire and the index that hold each bit.
    `headings` has the rank and the title of the section in which a statement stands, by its name.
    """

    name: str
    comments: Sequence[str]
    inputs: Sequence[Pin]
    outputs: Sequence[Pin]
    clock: Slice | None = None
    statements: list[Statement] = field(default_factory=list)
    results: list[Assignment] = field(default_factory=list)
    places: dict[tuple[str, int], list[tuple[Wire, int]]] = field(default_factory=dict)
    headings: dict[str, Heading] = field(default_factory=dict)


def read_design(
    design: Elaboratable,
    netlist: HdlModule,
    *,
    signal_names: Collection[str] = (),
    heading: Callable[[str], Heading | None] = lambda name: None,
    own_clock: bool = False,
) -> HdlModule:
    """Fill `netlist`, which has only its name and its pins, with the logic of `design`.

    The pins `clk` and `rst` are added, unless the design has its `own_clock`. Where several signals
    share the same wires, a name in `signal_names` is preferred. A register with such a name and
    with no reset or enable is a plain pipeline register, and gets no initial value. A signal
    without a `heading` stands in the section of its first reader, and one without a name is named
    after that reader.
    """
    top = Module()
    top.submodules.core = design
    if not own_clock:
        top.domains.sync = sync = ClockDomain()
        control = Pin(Wire("clk", 1, True), sync.clk), Pin(Wire("rst", 1, True), sync.rst)
        netlist.inputs = [*control, *netlist.inputs]
    ports = [(pin.wire.name, pin.signal, _ir.PortDirection.Input) for pin in netlist.inputs]
    ports += [(pin.wire.name, pin.signal, _ir.PortDirection.Output) for pin in netlist.outputs]
    source = _ir.build_netlist(Fragment.get(top, None), ports)
    _Reader(source, netlist, signal_names, heading).read()
    return netlist


class _Reader:
    """Works back from the outputs, so unread logic is left out.

    A cell gets a wire and a statement when its result is first read. A simple cell with only one
    reader is instead written inside that reader's expression.
    """

    def __init__(
        self,
        source: _nir.Netlist,
        netlist: HdlModule,
        names: Collection[str],
        heading: Callable[[str], Heading | None],
    ) -> None:
        self.heading = heading
        # The wire whose statement is being written, and its name without any suffix.
        self.reader, self.stems = "", {"": "net"}
        self.cells = source.cells
        self.source = source
        self.netlist = netlist
        pins = [*netlist.inputs, *netlist.outputs]
        self.space = Namespace(netlist.name, UNUSED, *(pin.wire.name for pin in pins))
        self.bits: dict[_nir.Net, tuple[Wire, int]] = {}
        for pin in netlist.inputs:
            self.bind(pin.wire, source.signals[pin.signal])
        self.pending: deque[tuple[int, Wire]] = deque()
        self.memories: dict[int, Memory] = {}
        self.array_types: dict[tuple[int, int], str] = {}
        self.readers: Counter[int] = Counter()
        self.widths: Counter[int] = Counter()
        self.write_ports: dict[int, list[_nir.SyncWritePort]] = {}
        for cell in self.cells:
            tops = {net.cell: net.bit + 1 for net in sorted(cell.input_nets()) if net.is_cell}
            self.readers.update(tops.keys())
            self.widths.update({k: max(top - self.widths[k], 0) for k, top in tops.items()})
            if isinstance(cell, _nir.SyncWritePort):
                self.write_ports.setdefault(cell.memory, []).append(cell)
        self.signals: dict[int, Signal] = {}
        for signal, nets in source.signals.items():
            if nets and nets[0] not in self.bits and _is_whole(nets):
                known = self.signals.setdefault(nets[0].cell, signal)
                self.signals[nets[0].cell] = max(
                    known, signal, key=lambda s: (s.name in names, bool(heading(s.name)), len(s))
                )
        self.names = names
        self.kept = {index for index, signal in self.signals.items() if signal.name in names}

    def read(self) -> None:
        for index in sorted(self.kept):
            self.declare(index)
        for pin in self.netlist.outputs:
            self.reader = pin.wire.name
            value = self.concat(self.source.signals[pin.signal])
            self.netlist.results.append(Assignment(pin.wire, value))
        while self.pending:
            index, wire = self.pending.popleft()
            self.reader = wire.name
            self.netlist.statements.append(self.statement(index, wire))
        for signal, nets in self.source.signals.items():
            if signal.name in self.names and all(net in self.bits for net in nets):
                self.netlist.places[signal.name, len(nets)] = [self.bits[net] for net in nets]

    def bind(self, wire: Wire, nets: Nets) -> None:
        self.bits.update({net: (wire, index) for index, net in enumerate(nets)})

    def claim(self, text: str) -> str:
        stem = self.stems.get(self.reader, self.reader)
        is_name = identifier(text)[:1].isalpha()
        name = self.space.claim(text if is_name else f"{stem} part")
        self.stems[name] = name if is_name else stem
        if heading := self.heading(text) or self.netlist.headings.get(self.reader):
            self.netlist.headings[name] = heading
        return name

    def declare(self, index: int) -> None:
        cell, signal = self.cells[index], self.signals.get(index)
        if isinstance(cell, _nir.Instance):
            for port, (start, width) in cell.ports_o.items():
                wire = Wire(self.claim(f"{cell.name} {port}"), width)
                self.bind(wire, _outputs(index, width, start))
            self.pending.append((index, Wire(self.claim(cell.name), 0)))
            return
        width = len(cell.output_nets(index))
        if _truncates(cell):
            width = max(self.widths[index], 0 if signal is None else len(signal))
        wire = Wire(self.claim("" if signal is None else signal.name), width)
        self.bind(wire, _outputs(index, width))
        self.pending.append((index, wire))

    def named(self, value: Expression, width: int) -> Slice:
        """`value` on a wire of its own."""
        wire = Wire(self.claim(""), width)
        self.netlist.statements.append(Assignment(wire, value))
        return Slice(wire, 0, width)

    def concat(self, nets: Nets) -> Concat:
        parts: list[Slice | Constant] = []
        for net in nets or [_ZERO]:
            last = parts[-1] if parts else None
            if net.is_const and isinstance(last, Constant):
                parts[-1] = Constant(last.value | net.const << last.width, last.width + 1)
            elif net.is_const:
                parts.append(Constant(net.const, 1))
            else:
                if net not in self.bits:
                    self.declare(net.cell)
                wire, index = self.bits[net]
                if isinstance(last, Slice) and (last.wire, last.stop) == (wire, index):
                    parts[-1] = last._replace(stop=index + 1)
                else:
                    parts.append(Slice(wire, index, index + 1))
        return Concat(tuple(reversed(parts)))

    def slice(self, nets: Nets) -> Slice:
        value = self.concat(nets)
        first, *rest = value.parts
        return first if isinstance(first, Slice) and not rest else self.named(value, len(nets))

    def in_place(self, nets: Nets, fits: Callable[[_nir.Cell], bool]) -> Expression:
        """The expression of the cell that drives `nets`, if it `fits` inline, or else the wires."""
        if nets and nets[0] not in self.bits and _is_whole(nets):
            cell = self.cells[nets[0].cell]
            if self.readers[nets[0].cell] == 1 and fits(cell):
                return self.expression(cell, len(nets))
        return self.concat(nets)

    def choice(self, cases: Sequence[tuple[_nir.Net, Nets]], other: Nets) -> Expression:
        rest = self.in_place(other, _chooses)
        spelled = tuple((self.condition(net), self.concat(nets)) for net, nets in cases)
        if isinstance(rest, Choice):
            return Choice(spelled + rest.cases, rest.other)
        return Choice(spelled, rest) if spelled else rest

    def condition(self, net: _nir.Net) -> Expression:
        """`net` as one bit or one of TESTS. The conditions of If and Switch are written inline."""
        cell = self.cells[net.cell] if net.is_cell else None
        if isinstance(cell, _nir.PriorityMatch):
            own = cell.inputs[net.bit]
            earlier = [other for other in cell.inputs[: net.bit] if not self.excludes(own, other)]
            required = [bit for bit in (cell.en, own) if bit != _ONE]
            if len(required) == 1 and not earlier:
                return self.condition(required[0])
            return self.equals([*earlier, *required], ((1 << len(required)) - 1) << len(earlier))
        if isinstance(cell, _nir.Matches):
            tests = [self.matches(cell.value, pattern) for pattern in cell.patterns]
            if len(tests) == 1:
                return tests[0]
            hits = tuple(self.named(test, 1) for test in tests)
            return Operation("any", (Concat(hits),)) if hits else self.concat([_ZERO])
        return self.in_place([net], lambda cell: _operator(cell).lstrip("us") in {*TESTS, "r|"})

    def matches(self, nets: Nets, pattern: str) -> Expression:
        tested = [(net, bit) for net, bit in zip(nets, pattern[::-1], strict=True) if bit != "-"]
        if [bit for _, bit in tested] == ["1"]:
            return self.condition(tested[0][0])
        value = sum(int(bit) << position for position, (_, bit) in enumerate(tested))
        return self.equals([net for net, _ in tested], value)

    def equals(self, nets: Nets, value: int) -> Expression:
        if not nets:
            return self.concat([_ONE])
        return Operation("==", (self.concat(nets), Concat((Constant(value, len(nets)),))))

    def excludes(self, first: _nir.Net, second: _nir.Net) -> bool:
        """Whether two cases of one Switch can never both match."""
        if first.is_const or second.is_const:
            return False
        ours, theirs = (self.cells[net.cell].patterns for net in (first, second))
        return all(
            any({a, b} == {"0", "1"} for a, b in zip(our, their, strict=True))
            for our in ours
            for their in theirs
        )

    def statement(self, index: int, wire: Wire) -> Statement:
        match cell := self.cells[index]:
            case _nir.FlipFlop():
                self.clocked(cell)
                value = self.in_place(cell.data, _chooses)
                plain = index in self.kept and not isinstance(value, Choice)
                initial = Constant(cell.init % (1 << wire.width), wire.width)
                return Flop(wire, value, None if plain else initial)
            case _nir.SyncReadPort():
                self.clocked(cell)
                enable = None if cell.en == _ONE else self.condition(cell.en)
                return Flop(wire, self.fetch(cell), None, enable)
            case _nir.AsyncReadPort() if cell.memory not in self.write_ports:
                return self.rom(wire, cell.addr, self.entries(cell.memory))
            case _nir.Part(width=1, stride=1) if _is_truth_table(cell):
                return self.rom(wire, cell.offset, tuple(net.const for net in cell.value))
            case _nir.Instance() if not (cell.parameters or cell.ports_io):
                inputs = {port: self.slice(nets) for port, nets in cell.ports_i.items()}
                outputs = {
                    port: self.slice(_outputs(index, width, start))
                    for port, (start, width) in cell.ports_o.items()
                }
                return Instance(cell.type, wire.name, _connections(inputs), _connections(outputs))
        return Assignment(wire, self.expression(cell, wire.width, index))

    def rom(self, wire: Wire, address: Nets, entries: tuple[int, ...]) -> Rom:
        name, kind = self.space.claim(f"rom {wire.name}"), self.array_type(len(entries), wire.width)
        return Rom(wire, name, kind, self.concat(address), entries)

    def array_type(self, depth: int, width: int) -> str:
        """Arrays of one shape share a VHDL type, as each type adds operators for a tool to try."""
        if (depth, width) not in self.array_types:
            self.array_types[depth, width] = self.space.claim(f"array {depth}x{width}")
        return self.array_types[depth, width]

    def clocked(self, cell: _nir.Cell) -> None:
        clock = self.slice([cell.clk])
        asynchronous = isinstance(cell, _nir.FlipFlop) and cell.arst != _ZERO
        if cell.clk_edge != "pos" or asynchronous or self.netlist.clock not in (None, clock):
            raise WavelutError(
                "only a design with one rising clock and no asynchronous reset exports"
            )
        self.netlist.clock = clock

    def expression(self, cell: _nir.Cell, width: int, index: int = 0) -> Expression:
        """The lowest `width` bits of a cell's result."""
        match cell:
            case _nir.Operator(operator="m", inputs=((condition,), chosen, other)):
                return self.choice([(condition, chosen[:width])], other[:width])
            case _nir.Operator() if not cell.operator.endswith(("//", "%")):
                return self.operation(cell.operator, cell.inputs, width)
            case _nir.Matches():
                return self.condition(_nir.Net.from_cell(index, 0))
            case _nir.PriorityMatch():
                bits = (self.named(self.condition(net), 1) for net in _outputs(index, width))
                return Concat(tuple(bits)[::-1])
            case _nir.AssignmentList():
                return self.assigned(cell, width)
            case _nir.Part():
                return self.part(cell)
            case _nir.AsyncReadPort():
                return Element(self.memory(cell.memory).wire.name, self.concat(cell.addr))
        raise WavelutError(f"the HDL writers have no form for {cell!r}")

    def operation(self, operator: str, inputs: Sequence[Nets], width: int) -> Expression:
        first = inputs[0]
        if operator == "-" and len(inputs) == 1:
            inputs = [[_ZERO] * width, first]
        if operator in ("+", "-", "~", "&", "|", "^"):
            words = (self.in_place(nets[:width], _inverts) for nets in inputs)
            return Operation(operator, tuple(words))
        if operator == "*":
            factors = [_shortened(nets[:width]) for nets in inputs]
            signed = any(nets[-1] != _ZERO and len(nets) < width for nets in factors)
            if not signed:
                factors = [nets[:-1] if nets[-1] == _ZERO else nets for nets in factors]
            return Operation("*", tuple(map(self.concat, factors)), signed)
        if operator == "r&":
            return self.equals(first, (1 << len(first)) - 1)
        if operator == "r^":
            parity = self.concat(first[:1])
            for net in first[1:]:
                parity = Concat((self.named(Operation("^", (parity, self.concat([net]))), 1),))
            return parity
        if (outcome := _foregone(operator, inputs)) is not None:
            return Concat((Constant(outcome, 1),))
        plain = "any" if operator in ("b", "r|") else operator.lstrip("us")
        return Operation(plain, tuple(map(self.concat, inputs)), operator.startswith("s"))

    def assigned(self, cell: _nir.AssignmentList, width: int) -> Expression:
        """Conditional assignments, as a Choice for each run of bits that the same ones cover."""
        spans = [(a.start, a.start + len(a.value)) for a in cell.assignments]
        edges = sorted({0, width, *(min(edge, width) for span in spans for edge in span)})
        pieces = []
        for start, stop in pairwise(edges):
            cases = [
                (assignment.cond, assignment.value[start - low : stop - low])
                for assignment, (low, high) in zip(cell.assignments, spans, strict=True)
                if low <= start < high
            ]
            pieces.append((self.choice(cases[::-1], cell.default[start:stop]), stop - start))
        if len(pieces) == 1:
            return pieces[0][0]
        return Concat(tuple(self.named(*piece) for piece in pieces)[::-1])

    def part(self, cell: _nir.Part) -> Expression:
        fill = cell.value[-1] if cell.value_signed else _ZERO
        word = [*cell.value, *[fill] * (cell.width - len(cell.value))]
        distance, bits = self.concat(cell.offset), cell.stride.bit_length()
        if cell.stride.bit_count() == 1:
            distance = self.concat([*[_ZERO] * (bits - 1), *cell.offset])
        else:
            product = Operation("*", (distance, Concat((Constant(cell.stride, bits),))))
            distance = Concat((self.named(product, distance.width + bits),))
        shifted = Operation(">>", (self.concat(word), distance), cell.value_signed)
        return Concat((self.named(shifted, len(word))._replace(stop=cell.width),))

    def entries(self, index: int) -> tuple[int, ...]:
        """A memory's initial words, and zeros for the addresses beyond its depth."""
        cell = self.cells[index]
        spare = (1 << max(cell.depth - 1, 1).bit_length()) - cell.depth
        return (*(word % (1 << cell.width) for word in cell.init), *[0] * spare)

    def memory(self, index: int) -> Memory:
        if index not in self.memories:
            cell = self.cells[index]
            name = self.claim(cell.name)
            attributes = {key: str(value) for key, value in cell.attributes.items()}
            wire, entries = Wire(name, cell.width), self.entries(index)
            kind = self.array_type(len(entries), cell.width)
            memory = self.memories[index] = Memory(wire, kind, entries, attributes, [])
            self.netlist.statements.append(memory)
            for port in self.write_ports.get(index, ()):
                self.clocked(port)
                for enable, start, stop in _lanes(port):
                    address, value = self.concat(port.addr), self.concat(port.data[start:stop])
                    memory.writes.append(Write(self.condition(enable), address, start, value))
        return self.memories[index]

    def fetch(self, port: _nir.SyncReadPort) -> Expression:
        """The word that a read port takes: the stored one, or what is being written over it."""
        address = self.concat(port.addr)
        value: Expression = Element(self.memory(port.memory).wire.name, address)
        for writer in (self.cells[index] for index in port.transparent_for):
            old, lanes = self.named(value, port.width), []
            for enable, start, stop in _lanes(writer):
                wanted = Concat((Constant(1, 1), *address.parts))
                hit = Operation("==", (self.concat([*(writer.addr or [_ZERO]), enable]), wanted))
                new = (hit, self.concat(writer.data[start:stop]))
                lane = Choice((new,), Concat((Slice(old.wire, start, stop),)))
                lanes.append(self.named(lane, stop - start))
            value = Concat(tuple(lanes[::-1]))
        return value


def _outputs(cell: int, width: int, start: int = 0) -> list[_nir.Net]:
    return [_nir.Net.from_cell(cell, start + bit) for bit in range(width)]


def _is_whole(nets: Nets) -> bool:
    """Whether `nets` are the result of one cell, from its lowest bit on."""
    return nets[0].is_cell and list(nets) == _outputs(nets[0].cell, len(nets))


def _is_truth_table(part: _nir.Part) -> bool:
    return len(part.value) == 1 << len(part.offset) > 1 and part.value.is_const


def _operator(cell: _nir.Cell) -> str:
    return cell.operator if isinstance(cell, _nir.Operator) else ""


def _inverts(cell: _nir.Cell) -> bool:
    return _operator(cell) == "~"


def _chooses(cell: _nir.Cell) -> bool:
    return _operator(cell) == "m" or isinstance(cell, _nir.AssignmentList)


def _truncates(cell: _nir.Cell) -> bool:
    """Whether the low bits of the result need only the low bits of the operands."""
    return _operator(cell) in ("+", "-", "*", "~", "&", "|", "^", "m")


def _foregone(operator: str, inputs: Sequence[Nets]) -> int | None:
    """The result of an unsigned comparison that its constant bits decide, which lint objects to."""
    if operator not in _ORDERS:
        return None
    left, right = (
        [
            sum((net.const if net.is_const else fill) << k for k, net in enumerate(nets))
            for fill in (0, 1)
        ]
        for nets in inputs
    )
    outcomes = {_ORDERS[operator](first, second) for first in left for second in right}
    return int(outcomes.pop()) if len(outcomes) == 1 else None


def _shortened(nets: Nets) -> Nets:
    """A word in two's complement, without the copies of its sign bit."""
    width = len(nets)
    while width > 1 and nets[width - 1] == nets[width - 2]:
        width -= 1
    return nets[:width]


def _lanes(port: _nir.SyncWritePort) -> list[tuple[_nir.Net, int, int]]:
    """Each enable of a write port, with the bits that it guards."""
    runs = [list(run) for _, run in groupby(range(len(port.en)), lambda bit: port.en[bit])]
    return [(port.en[run[0]], run[0], run[-1] + 1) for run in runs]


def _connections(ports: dict[str, Slice]) -> tuple[tuple[Wire, Slice], ...]:
    return tuple((Wire(name, at.width, name in CONTROL_PORTS), at) for name, at in ports.items())
