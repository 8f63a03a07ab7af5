"""Writes a netlist as one self-contained Verilog-2005 module."""

from collections.abc import Iterator

from .expressions import Choice, Concat, Constant, Expression, Slice, Wire
from .netlist import Assignment, Flop, Netlist, Rom


def write_verilog(netlist: Netlist) -> str:
    lines = [f"// {comment}" for comment in netlist.comments]
    lines.append(f"module {netlist.name} (")
    pins = [("input ", pin) for pin in netlist.inputs]
    pins += [("output", pin) for pin in netlist.outputs]
    for number, (direction, pin) in enumerate(pins, 1):
        comment = f"  // {pin.comment}" if pin.comment else ""
        lines.append(
            f"  {direction} wire {_declare(pin.wire)}{',' * (number < len(pins))}{comment}"
        )
    lines.append(");")
    for statement in netlist.statements:
        if isinstance(statement, Flop):
            initial = f" = {_part(statement.initial)}" if statement.initial else ""
            lines.append(f"  reg  {_declare(statement.wire)}{initial};")
        else:
            lines.append(f"  wire {_declare(statement.wire)};")
    lines.append("")
    for statement in [*netlist.statements, *netlist.results]:
        lines += _statement(statement)
    return "\n".join([*lines, "endmodule", ""])


def _declare(wire: Wire) -> str:
    return wire.name if wire.scalar else f"[{wire.width - 1}:0] {wire.name}"


def _statement(statement: Assignment | Rom | Flop) -> list[str]:
    target = statement.wire.name
    if isinstance(statement, Assignment):
        return [f"  assign {target} = {_expression(statement.value)};"]
    if isinstance(statement, Flop):
        return [f"  always @(posedge clk) {target} <= {_expression(statement.value)};"]
    # Unlike an always block, a function is evaluated at time zero in every simulator.
    name, width = statement.name, statement.wire.width
    bits = len(statement.entries).bit_length() - 1
    return [
        "",
        f"  function [{width - 1}:0] {name}(input [{bits - 1}:0] a);",
        f"    {name} =",
        *_decision_tree(statement.entries, bits, width),
        "  endfunction",
        f"  assign {target} = {name}({_expression(statement.address)});",
    ]


def _decision_tree(entries: tuple[int, ...], bits: int, width: int) -> Iterator[str]:
    """One line per word, from the last address down.

    Yosys would make a `case` a ROM and move the address register behind it, away from the adder
    whose LUTs were to hold the table.
    """
    for address in reversed(range(len(entries))):
        ones = (~address & address + 1).bit_length() - 1
        tests = "".join(f"a[{bit}] ? " for bit in reversed(range(ones)))
        branch = f"{': ' * (ones < bits)}{tests}"
        word = f"{width}'d{entries[address]}{';' * (address == 0)}"
        yield f"      {branch:>{7 * bits}}{word:8}  // {address}"


def _expression(value: Expression) -> str:
    if isinstance(value, Concat):
        parts = ", ".join(map(_part, value.parts))
        return f"{{{parts}}}" if len(value.parts) > 1 else parts
    if isinstance(value, Choice):
        return "{} ? {} : {}".format(*map(_operand, value))
    if len(value.operands) == 1:
        return {"~": "~", "any": "|"}[value.operator] + _operand(value.operands[0])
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
