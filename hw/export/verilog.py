"""Writes a netlist as one self-contained Verilog-2005 module."""

import textwrap
from collections.abc import Iterator

from .expressions import (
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
)
from .netlist import UNUSED, HdlModule
from .packaging import port_attributes
from .review import sections, unread

_UNREAD = (
    "  // These bits are unread on purpose, like those that rounding drops and the spare bits of",
    "  // ports. Naming them here waives the lint warning for just them, and makes no logic.",
)
_INDENTED: dict = dict.fromkeys(("initial_indent", "subsequent_indent"), "    ")


def write_verilog(netlist: HdlModule) -> str:
    lines = [f"// {comment}".rstrip() for comment in netlist.comments]
    lines.append(f"module {netlist.name} (")
    pins = [("input ", pin) for pin in netlist.inputs]
    pins += [("output", pin) for pin in netlist.outputs]
    attributes = port_attributes([pin.wire.name for _, pin in pins])
    for number, (direction, pin) in enumerate(pins, 1):
        own = attributes.get(pin.wire.name, {})
        lines += [f'  (* {key} = "{value}" *)' for key, value in own.items()]
        comment = f"  // {pin.comment}" if pin.comment else ""
        comma = "," * (number < len(pins))
        lines.append(f"  {direction} wire {_declare(pin.wire)}{comma}{comment}")
    lines.append(");")
    for statement in netlist.statements:
        lines += _declaration(statement)
    always = f"always @(posedge {_part(netlist.clock)})" if netlist.clock else ""
    for title, statements in [*sections(netlist), ("Outputs", list[Statement](netlist.results))]:
        lines += ["", f"  // {title}"] if title else [""]
        lines += [line for statement in statements for line in _statement(statement, always)]
    if spare := list(map(_part, unread(netlist))):
        lines += ["", *_UNREAD, f"  wire {UNUSED} = &{{1'b0,"]
        lines += textwrap.wrap(", ".join(spare) + "};", 100, **_INDENTED)
    return "\n".join([*lines, "endmodule", ""])


def _declare(wire: Wire) -> str:
    return wire.name if wire.scalar else f"[{wire.width - 1}:0] {wire.name}"


def _declaration(statement: Statement) -> list[str]:
    match statement:
        case Flop(wire, _, initial):
            start = f"  initial {wire.name} = {_part(initial)};" if initial else ""
            return [f"  reg  {_declare(wire)};{start}"]
        case Memory(wire, _, entries, attributes):
            marks = "".join(f'(* {key} = "{value}" *) ' for key, value in attributes.items())
            return [f"  {marks}reg  {_declare(wire)} [0:{len(entries) - 1}];"]
        case Instance():
            return [f"  wire {_declare(result.wire)};" for _, result in statement.outputs]
    return [f"  wire {_declare(statement.wire)};"]


def _statement(statement: Statement, always: str) -> list[str]:
    match statement:
        case Assignment(wire, value):
            return [f"  assign {wire.name} = {_expression(value)};"]
        case Flop(wire, value, _, enable):
            guard = f"if ({_expression(enable)}) " if enable else ""
            return [f"  {always} {guard}{wire.name} <= {_expression(value)};"]
        case Memory():
            return _memory(statement, always)
        case Instance(module, name, inputs, outputs):
            ports = ",\n".join(f"    .{port.name}({_part(at)})" for port, at in inputs + outputs)
            return [f"  {module} {name} (", ports, "  );"]
    return _rom(statement)


def _memory(memory: Memory, always: str) -> list[str]:
    name, width, _ = memory.wire
    lines = [f"  initial {name}[{at}] = {width}'d{word};" for at, word in enumerate(memory.entries)]
    writes = []
    for enable, address, start, value in memory.writes:
        bits = f"[{start + value.width - 1}:{start}]" * (value.width < width)
        target = _expression(Element(name, address)) + bits
        writes.append(f"    if ({_expression(enable)}) {target} <= {_expression(value)};")
    return [*lines, f"  {always} begin", *writes, "  end"] if writes else lines


def _rom(rom: Rom) -> list[str]:
    name, width, words = rom.name, rom.wire.width, len(rom.entries)
    if width == 1 and len(rom.address.parts) > 1:
        return list(_halvings(rom))
    # Unlike an always block, a function is evaluated at time zero in every simulator.
    bits = words.bit_length() - 1
    return [
        "",
        f"  function [{width - 1}:0] {name}(input [{bits - 1}:0] a);",
        f"    {name} =",
        *_decision_tree(rom.entries, bits, width),
        "  endfunction",
        f"  assign {rom.wire.name} = {name}({_expression(rom.address)});",
    ]


def _halvings(rom: Rom) -> Iterator[str]:
    """A truth table, of which each address bit keeps one half. A core may have thousands.

    Yosys compiles its rule for an index or a shift anew for each constant, which would take time
    with the square of their number. No other name has two underscores in a row.
    """
    table, size = rom.name, len(rom.entries)
    truth = sum(entry << address for address, entry in enumerate(rom.entries))
    yield f"  localparam [{size - 1}:0] {table} = {size}'h{truth:0{size // 4}x};"
    for bit in (bit for part in rom.address.parts for bit in _bits_from_top(part)):
        size //= 2
        chosen = f"{_part(bit)} ? {table}[{2 * size - 1}:{size}] : {table}[{size - 1}:0];"
        table = f"{rom.wire.name}__{size}"
        target = f"wire [{size - 1}:0] {table}" if size > 1 else f"assign {rom.wire.name}"
        yield f"  {target} = {chosen}"


def _bits_from_top(part: Slice | Constant) -> list[Slice | Constant]:
    if isinstance(part, Constant):
        return [Constant(part.value >> k & 1, 1) for k in reversed(range(part.width))]
    return [Slice(part.wire, k, k + 1) for k in reversed(range(part.start, part.stop))]


def _decision_tree(entries: tuple[int, ...], bits: int, width: int) -> Iterator[str]:
    """One line per word, from the last address down.

    A `case` would be shorter, but Yosys turns it into a ROM and moves the address register to its
    output. The table could then no longer share the LUTs of the adder that follows.
    """
    for address in reversed(range(len(entries))):
        ones = (~address & address + 1).bit_length() - 1
        tests = "".join(f"a[{bit}] ? " for bit in reversed(range(ones)))
        branch = f"{': ' * (ones < bits)}{tests}"
        word = f"{width}'d{entries[address]}{';' * (address == 0)}"
        yield f"      {branch:>{7 * bits}}{word:8}  // {address}"


def _expression(value: Expression) -> str:
    match value:
        case Concat(parts):
            return f"{{{', '.join(map(_part, parts))}}}" if len(parts) > 1 else _part(parts[0])
        case Element(memory, address):
            return f"{memory}[{_expression(address)}]"
        case Choice(cases, other):
            tests = (f"{_operand(test)} ? {_operand(chosen)} : " for test, chosen in cases)
            return "".join(tests) + _operand(other)
        case Operation(operator, (operand,)):
            return {"~": "~", "any": "|"}[operator] + _operand(operand)
        case Operation(">>", (word, distance), True):
            return f"$signed({_expression(word)}) >>> {_operand(distance)}"
        case Operation(operator, operands, True):
            return f" {operator} ".join(f"$signed({_expression(word)})" for word in operands)
    return f" {value.operator} ".join(map(_operand, value.operands))


def _operand(value: Expression) -> str:
    return _expression(value) if isinstance(value, Concat) else f"({_expression(value)})"


def _part(part: Slice | Constant) -> str:
    if isinstance(part, Constant):
        return f"{part.width}'b{part.value:0{part.width}b}"
    wire, start, stop = part
    if stop - start == wire.width:
        return wire.name
    return f"{wire.name}[{start}]" if stop - start == 1 else f"{wire.name}[{stop - 1}:{start}]"
