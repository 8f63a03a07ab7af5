"""Writes a netlist as one self-contained VHDL-93 entity."""

import textwrap
from collections.abc import Iterator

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
)
from .netlist import HdlModule
from .packaging import port_attributes
from .review import sections

_SPELLINGS = {"==": "=", "!=": "/=", "&": "and", "|": "or", "^": "xor"}


def write_vhdl(netlist: HdlModule) -> str:
    lines = [f"-- {comment}".rstrip() for comment in netlist.comments]
    lines += ["library ieee;", "use ieee.std_logic_1164.all;", "use ieee.numeric_std.all;", ""]
    lines += [f"entity {netlist.name} is", "  port ("]
    pins = [("in ", pin) for pin in netlist.inputs] + [("out", pin) for pin in netlist.outputs]
    for number, (direction, (wire, _, comment)) in enumerate(pins, 1):
        kind = "std_logic" if wire.scalar else f"std_logic_vector({wire.width - 1} downto 0)"
        end = ";" * (number < len(pins)) + (f"  -- {comment}" if comment else "")
        lines.append(f"    {wire.name} : {direction} {kind}{end}")
    lines += ["  );", *_port_attributes([pin.wire.name for _, pin in pins])]
    lines += ["end entity;", "", f"architecture rtl of {netlist.name} is"]
    statements = netlist.statements
    marks = {key: None for s in statements if isinstance(s, Memory) for key in s.attributes}
    lines += [f"  attribute {key} : string;" for key in marks]
    arrays = {s.kind: s for s in statements if isinstance(s, Rom | Memory)}
    for kind, array in arrays.items():
        lines.append(
            f"  type {kind} is array (0 to {len(array.entries) - 1}) of {_kind(array.wire)};"
        )
    lines += [f"  {line}" for statement in statements for line in _declaration(statement)]

    writer = _Writer({pin.wire for pin in netlist.inputs})
    lines.append("begin")
    for title, own in sections(netlist):
        lines += [f"  -- {title}"] if title else []
        lines += [f"  {line}" for statement in own for line in writer.concurrent(statement)]
        clocked = [f"      {line}" for statement in own for line in writer.clocked(statement)]
        if netlist.clock and clocked:
            clock = _bit(netlist.clock)
            lines += [f"  process ({clock})", "  begin", f"    if rising_edge({clock}) then"]
            lines += [*clocked, "    end if;", "  end process;"]
        lines.append("")
    lines.append("  -- Outputs")
    for wire, value in netlist.results:
        assert isinstance(value, Concat)
        text = _bit(*value.parts) if wire.scalar else f"std_logic_vector({writer.word(value)})"
        lines.append(f"  {wire.name} <= {text};")
    return "\n".join([*lines, "end architecture;", ""])


def _port_attributes(names: list[str]) -> Iterator[str]:
    attributes = port_attributes(names)
    for key in dict.fromkeys(key for own in attributes.values() for key in own):
        yield f"  attribute {key} : string;"
    for port, own in attributes.items():
        yield from (f'  attribute {key} of {port} : signal is "{own[key]}";' for key in own)


def _declaration(statement: Statement) -> Iterator[str]:
    match statement:
        case Instance():
            for _, result in statement.outputs:
                yield f"signal {result.wire.name} : {_kind(result.wire)};"
        case Memory(wire, kind, entries, attributes):
            yield from _array(f"signal {wire.name}", kind, wire, entries)
            for key, value in attributes.items():
                yield f'attribute {key} of {wire.name} : signal is "{value}";'
        case Flop(wire, _, Constant() as initial):
            yield f"signal {wire.name} : {_kind(wire)} := {_literal(*initial)};"
        case _:
            yield f"signal {statement.wire.name} : {_kind(statement.wire)};"
    if isinstance(statement, Rom):
        wire, name, kind, _, entries = statement
        yield from _array(f"constant {name}", kind, wire, entries)


def _array(declared: str, kind: str, word: Wire, entries: tuple[int, ...]) -> Iterator[str]:
    words = ", ".join(_literal(entry, word.width) for entry in entries)
    yield f"{declared} : {kind} := ("
    yield from (f"  {line}" for line in textwrap.wrap(words, 8 * (word.width + 4)))
    yield ");"


def _kind(wire: Wire) -> str:
    return f"unsigned({wire.width - 1} downto 0)"


def _literal(value: int, width: int) -> str:
    return f'"{value:0{width}b}"'


def _bit(part: Slice | Constant) -> str:
    if isinstance(part, Constant):
        return f"std_logic'('{part.value}')"
    return part.wire.name if part.wire.scalar else f"{part.wire.name}({part.start})"


def _bits(part: Slice) -> str:
    name = part.wire.name
    return name if part.width == part.wire.width else f"{name}({part.stop - 1} downto {part.start})"


class _Writer:
    """Every word is `unsigned`, except the `ports`, which are converted where they are read."""

    def __init__(self, ports: set[Wire]) -> None:
        self.ports = ports

    def concurrent(self, statement: Statement) -> Iterator[str]:
        match statement:
            case Rom(wire, name, _, address):
                yield f"{wire.name} <= {self.word(Element(name, address))};"
            case Assignment(wire, Choice(cases, other)):
                tests = (f"{self.word(v)} when {self.condition(test)} else " for test, v in cases)
                yield f"{wire.name} <= {''.join(tests)}{self.word(other)};"
            case Assignment(wire, Operation(operator) as test) if operator in TESTS:
                yield f'{wire.name} <= "1" when {self.condition(test)} else "0";'
            case Assignment(wire, Operation("*") as product):
                yield f"{wire.name} <= {self.product(product, wire.width)};"
            case Assignment(wire, value):
                yield f"{wire.name} <= {self.word(value)};"
            case Instance(module, name, inputs, outputs):
                ports = [f"{port.name} => {self.actual(port, at)}" for port, at in inputs]
                for port, at in outputs:
                    formal = port.name if port.scalar else f"unsigned({port.name})"
                    ports.append(f"{formal} => {_bit(at) if port.scalar else _bits(at)}")
                yield f"{name} : entity work.{module} port map ("
                yield from (f"  {port}{',' * (port != ports[-1])}" for port in ports)
                yield ");"

    def actual(self, port: Wire, at: Slice) -> str:
        if port.scalar:
            return _bit(at)
        return _bits(at) if at.wire in self.ports else f"std_logic_vector({_bits(at)})"

    def clocked(self, statement: Statement) -> Iterator[str]:
        match statement:
            case Flop(wire, Choice(cases, other)):
                tests = (
                    f"if {self.condition(test)} then {wire.name} <= {self.word(chosen)}; else "
                    for test, chosen in cases
                )
                yield f"{''.join(tests)}{wire.name} <= {self.word(other)};{' end if;' * len(cases)}"
            case Flop(wire, value, _, enable):
                yield self.guarded(enable, f"{wire.name} <= {self.word(value)};")
            case Memory(wire):
                for enable, address, start, value in statement.writes:
                    target = self.word(Element(wire.name, address))
                    if value.width < wire.width:
                        target += f"({start + value.width - 1} downto {start})"
                    yield self.guarded(enable, f"{target} <= {self.word(value)};")

    def guarded(self, enable: Expression | None, text: str) -> str:
        return f"if {self.condition(enable)} then {text} end if;" if enable else text

    def condition(self, value: Expression) -> str:
        if isinstance(value, Concat):
            return f"{_bit(*value.parts)} = '1'"
        assert isinstance(value, Operation)
        if value.operator == "any":
            return f"{self.word(*value.operands)} /= 0"
        return self.infix(value)

    def product(self, value: Operation, width: int) -> str:
        # To shorten a signed word, `resize` would keep its sign bit and drop the ones below.
        if value.signed:
            full = sum(factor.width for factor in value.operands if isinstance(factor, Concat))
            if full <= width:
                return f"unsigned(resize({self.infix(value)}, {width}))"
            return f"resize(unsigned({self.infix(value)}), {width})"
        return f"resize({self.infix(value)}, {width})"

    def infix(self, value: Operation) -> str:
        words = [self.word(operand) for operand in value.operands]
        words = [f"signed({word})" for word in words] if value.signed else words
        return f" {_SPELLINGS.get(value.operator, value.operator)} ".join(words)

    def word(self, value: Expression) -> str:
        match value:
            case Concat((Slice() as part,)):
                return self.part(part)
            case Concat(parts):
                return f"unsigned'({' & '.join(map(self.part, parts))})"
            case Element(memory, address):
                return f"{memory}(to_integer({self.word(address)}))"
            case Operation("~", (operand,)):
                return f"(not {self.word(operand)})"
            case Operation("<<" | ">>" as operator, (word, distance), signed):
                shift = "shift_left" if operator == "<<" else "shift_right"
                text, bits = self.word(word), f"to_integer({self.word(distance)})"
                if signed:
                    return f"unsigned({shift}(signed({text}), {bits}))"
                return f"{shift}({text}, {bits})"
        assert isinstance(value, Operation)
        return self.infix(value)

    def part(self, part: Slice | Constant) -> str:
        if isinstance(part, Constant):
            return _literal(*part)
        if part.wire.scalar:
            return f"unsigned'(0 => {part.wire.name})"
        return f"unsigned({_bits(part)})" if part.wire in self.ports else _bits(part)
