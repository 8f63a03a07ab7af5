"""A netlist as one flat Verilog module, which simulators run much faster than cell instances."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from wavelut.flow.netlist import Bit, Module

from .failure import CheckFailed

LOW, HIGH = "1'b0", "1'b1"


@dataclass
class _Body:
    declarations: dict[str, str] = field(default_factory=dict)
    assignments: list[str] = field(default_factory=list)
    updates: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def net(self, bit: Bit) -> str:
        if isinstance(bit, str):
            return f"1'b{bit}"
        name = f"n${bit}"
        self.declarations.setdefault(name, f"wire {name};")
        return name

    def declare(self, kind: str, value: str = "") -> str:
        name = f"t${len(self.declarations)}"
        self.declarations[name] = f"{kind} {name}{value and ' = '}{value};"
        return name


@dataclass(frozen=True)
class Cell:
    """One cell as its model sees it: pins as Verilog expressions, and ways to drive them."""

    stored: dict[str, Any]
    body: _Body

    def pins(self, name: str) -> list[str]:
        return [self.body.net(bit) for bit in self.stored["connections"].get(name, [])]

    def pin(self, name: str, if_open: str = LOW) -> str:
        return (self.pins(name) or [if_open])[0]

    def text(self, parameter: str, default: str) -> str:
        return self.stored["parameters"].get(parameter, default).strip()

    def number(self, parameter: str) -> int:
        # An undefined bit of a table is a free choice, and the packers write 0.
        return int(self.text(parameter, "0").replace("x", "0"), 2)

    def require(self, **modes: str) -> None:
        """Refuse the cell if it sets one of these parameters to another value."""
        for parameter, value in modes.items():
            if self.text(parameter, value).lstrip("0") != value.lstrip("0"):
                self.refuse(f"{parameter}={self.text(parameter, value)}")

    def refuse(self, mode: str) -> NoReturn:
        raise CheckFailed(f"there is no simulation model for {self.stored['type']} with {mode}")

    def lookup(self, table: int, inputs: Sequence[str]) -> str:
        """The bit of `table` that the inputs address, the first being the lowest.

        An input that cannot change the result is left out. The iCE40 packer may feed a LUT's own
        output to such an input, for the carry beside it, and that loop would stay undefined.
        """
        bits = [table >> address & 1 for address in range(1 << len(inputs))]
        kept: list[str] = []
        for net in reversed(inputs):
            stride = len(bits) >> len(kept) + 1
            low, high = (
                [bit for address, bit in enumerate(bits) if address // stride % 2 == half]
                for half in (0, 1)
            )
            if net in (LOW, HIGH) or low == high:
                bits = high if net == HIGH else low
            else:
                kept.append(net)
        word = f"{len(bits)}'b{''.join(map(str, reversed(bits)))}"
        if not kept:
            return word
        name = self.body.declare(f"localparam [{len(bits) - 1}:0]", word)
        return f"{name}[{{{', '.join(kept)}}}]"

    def wire(self, value: str) -> str:
        name = self.body.declare("wire")
        self.body.assignments.append(f"assign {name} = {value};")
        return name

    def assign(self, output: str, value: str, index: int = 0) -> None:
        for net in self.pins(output)[index : index + 1]:
            self.body.assignments.append(f"assign {net} = {value};")

    def state(self, width: int, start: str) -> str:
        return self.body.declare(f"reg [{width - 1}:0]", start)

    def update(self, state: str, clock: str, value: str) -> None:
        self.body.updates[self.pin(clock)].append(f"  {state} <= {value};")

    def register(self, output: str, clock: str, value: str, start: str) -> None:
        for net in self.pins(output):
            self.body.declarations[net] = f"reg {net} = {start};"
            self.update(net, clock, value)


Models = dict[str, Callable[[Cell], None]]


def to_verilog(module: Module, top: str, models: Models) -> str:
    """The Verilog-2005 of a flat module of Yosys's JSON format."""
    # A $scopeinfo cell is only a note on the hierarchy that was flattened.
    cells = [cell for cell in module["cells"].values() if cell["type"] != "$scopeinfo"]
    if unknown := sorted({cell["type"] for cell in cells} - models.keys()):
        raise CheckFailed(f"there is no simulation model for {', '.join(unknown)}")
    body = _Body()
    for cell in cells:
        models[cell["type"]](Cell(cell, body))
    ports = []
    for name, port in module["ports"].items():
        nets = [body.net(bit) for bit in port["bits"]]
        ports.append(f"{port['direction']} [{len(nets) - 1}:0] \\{name} ")
        word = f"{{{', '.join(reversed(nets))}}}"
        target, source = (
            (word, f"\\{name} ") if port["direction"] == "input" else (f"\\{name} ", word)
        )
        body.assignments.append(f"assign {target} = {source};")
    # The block keeps the nameless nets out of a waveform of the ports.
    lines = [f"module {top}({', '.join(ports)});", "generate if (1) begin : cells$"]
    lines += [*body.declarations.values(), *body.assignments]
    for clock, updates in body.updates.items():
        lines += [f"always @(posedge {clock}) begin", *updates, "end"]
    return "\n".join([*lines, "end endgenerate", "endmodule", ""])
