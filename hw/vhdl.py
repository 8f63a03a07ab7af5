"""Writes a netlist as one self-contained VHDL-93 entity."""

import textwrap

from .expressions import Choice, Concat, Constant, Expression, Operation, Slice, Wire
from .netlist import Assignment, Flop, Netlist, Rom


def write_vhdl(netlist: Netlist) -> str:
    lines = [f"-- {comment}" for comment in netlist.comments]
    lines += ["library ieee;", "use ieee.std_logic_1164.all;", "use ieee.numeric_std.all;", ""]
    lines += [f"entity {netlist.name} is", "  port ("]
    pins = [("in ", pin) for pin in netlist.inputs] + [("out", pin) for pin in netlist.outputs]
    for number, (direction, (wire, _, comment)) in enumerate(pins, 1):
        kind = "std_logic" if wire.scalar else f"std_logic_vector({wire.width - 1} downto 0)"
        end = ";" * (number < len(pins)) + (f"  -- {comment}" if comment else "")
        lines.append(f"    {wire.name} : {direction} {kind}{end}")
    lines += ["  );", "end entity;", "", f"architecture rtl of {netlist.name} is"]
    for statement in netlist.statements:
        lines += _declaration(statement)

    writer = _Writer({pin.wire for pin in netlist.inputs})
    lines.append("begin")
    lines += [f"  {writer.assignment(s)}" for s in netlist.statements if not isinstance(s, Flop)]
    lines += ["", "  process (clk)", "  begin", "    if rising_edge(clk) then"]
    for statement in netlist.statements:
        if isinstance(statement, Flop):
            lines.append(f"      {writer.sequential(statement.wire, statement.value)}")
    lines += ["    end if;", "  end process;", ""]
    for wire, value in netlist.results:
        text = writer.bit(value) if wire.scalar else f"std_logic_vector({writer.word(value)})"
        lines.append(f"  {wire.name} <= {text};")
    return "\n".join([*lines, "end architecture;", ""])


def _declaration(statement: Assignment | Rom | Flop) -> list[str]:
    wire = statement.wire
    kind = f"unsigned({wire.width - 1} downto 0)"
    if isinstance(statement, Flop) and statement.initial:
        return [f"  signal {wire.name} : {kind} := {_literal(*statement.initial)};"]
    lines = [f"  signal {wire.name} : {kind};"]
    if isinstance(statement, Rom):
        words = ", ".join(_literal(entry, wire.width) for entry in statement.entries)
        lines += [
            f"  type {statement.kind} is array (0 to {len(statement.entries) - 1}) of {kind};",
            f"  constant {statement.name} : {statement.kind} := (",
            *(f"    {line}" for line in textwrap.wrap(words, 8 * (wire.width + 4))),
            "  );",
        ]
    return lines


def _literal(value: int, width: int) -> str:
    return f'"{value:0{width}b}"'


class _Writer:
    """Every word is `unsigned`, except the `ports`, which are converted where they are read."""

    def __init__(self, ports: set[Wire]) -> None:
        self.ports = ports

    def assignment(self, statement: Assignment | Rom) -> str:
        if isinstance(statement, Rom):
            text = f"{statement.name}(to_integer({self.word(statement.address)}))"
        elif isinstance(value := statement.value, Choice):
            chosen, other = self.word(value.chosen), self.word(value.other)
            text = f"{chosen} when {self.condition(value.condition)} else {other}"
        elif isinstance(value, Operation) and value.operator in (">", "any"):
            text = f'"1" when {self.condition(value)} else "0"'
        else:
            text = self.word(value)
        return f"{statement.wire.name} <= {text};"

    def sequential(self, wire: Wire, value: Expression) -> str:
        if isinstance(value, Choice):
            chosen, other = self.sequential(wire, value.chosen), self.sequential(wire, value.other)
            return f"if {self.condition(value.condition)} then {chosen} else {other} end if;"
        return f"{wire.name} <= {self.word(value)};"

    def condition(self, value: Expression) -> str:
        if not isinstance(value, Operation):
            return f"{self.bit(value)} = '1'"
        operands = [self.word(operand) for operand in value.operands]
        return " > ".join(operands) if value.operator == ">" else f"{operands[0]} /= 0"

    def bit(self, value: Expression) -> str:
        assert isinstance(value, Concat)
        (part,) = value.parts
        if isinstance(part, Constant):
            return f"std_logic'('{part.value}')"
        return part.wire.name if part.wire.scalar else f"{part.wire.name}({part.start})"

    def word(self, value: Expression) -> str:
        if isinstance(value, Concat):
            parts = " & ".join(map(self.part, value.parts))
            bare = len(value.parts) == 1 and isinstance(value.parts[0], Slice)
            return parts if bare else f"unsigned'({parts})"
        assert isinstance(value, Operation)
        operands = [self.word(operand) for operand in value.operands]
        return (
            f"(not {operands[0]})"
            if value.operator == "~"
            else f" {value.operator} ".join(operands)
        )

    def part(self, part: Slice | Constant) -> str:
        if isinstance(part, Constant):
            return _literal(*part)
        wire, start, stop = part
        if wire.scalar:
            return f"unsigned'(0 => {wire.name})"
        text = (
            wire.name if stop - start == wire.width else f"{wire.name}({stop - 1} downto {start})"
        )
        return f"unsigned({text})" if wire in self.ports else text
