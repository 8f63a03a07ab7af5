"""A netlist as one flat Verilog module, which simulators run much faster than cell instances."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from wavelut.flow.netlist import Bit, Module, real_cells
from wavelut.sim.run.failure import CheckFailed

LOW, HIGH = "1'b0", "1'b1"


def join(bits: Sequence[str]) -> str:
    """The word that these parts form, the first being the lowest."""
    return f"{{{', '.join(reversed(bits))}}}"


@dataclass
class _Body:
    declarations: dict[str, str] = field(default_factory=dict)
    driven: set[str] = field(default_factory=set)
    assignments: list[str] = field(default_factory=list)
    # By the event that they wait for.
    updates: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def net(self, bit: Bit) -> str:
        if isinstance(bit, str):
            return f"1'b{bit}"
        name = f"n${bit}"
        self.declarations.setdefault(name, f"wire {name};")
        return name

    def assign(self, net: str, value: str) -> None:
        self.driven.add(net)
        self.assignments.append(f"assign {net} = {value};")

    def declare(self, kind: str, value: str = "") -> str:
        name = f"t${len(self.declarations)}"
        self.declarations[name] = f"{kind} {name}{value and ' = '}{value};"
        return name


@dataclass(frozen=True)
class NetlistCell:
    """One cell as its model sees it: pins as Verilog expressions, and ways to drive them."""

    stored: dict[str, Any]
    body: _Body

    def pins(self, name: str) -> list[str]:
        return [self.body.net(bit) for bit in self.stored["connections"].get(name, [])]

    def pin(self, name: str, if_open: str = LOW) -> str:
        return (self.pins(name) or [if_open])[0]

    def outputs(self, name: str, width: int) -> list[str | None]:
        """A bus, whose pins may also stand apart as NAME0 or NAME_0. An open pin is None."""
        whole = self.pins(name)
        apart = (self.pins(f"{name}{k}") or self.pins(f"{name}_{k}") for k in range(width))
        return [next(iter(whole[k : k + 1] or own), None) for k, own in enumerate(apart)]

    def bus(self, name: str, width: int) -> list[str]:
        """As `outputs`, for inputs. An open pin is low."""
        return [net or LOW for net in self.outputs(name, width)]

    def constant(self, name: str, width: int) -> int | None:
        """The number on a bus, unless it can change."""
        bits = self.bus(name, width)
        if set(bits) - {LOW, HIGH}:
            return None
        return sum((bit == HIGH) << index for index, bit in enumerate(bits))

    def text(self, parameter: str, default: str) -> str:
        return self.stored["parameters"].get(parameter, default).strip()

    def number(self, parameter: str) -> int:
        # An undefined bit of a table is a free choice, and the packers write 0.
        return int(self.text(parameter, "0").replace("x", "0"), 2)

    def require(self, **modes: str | tuple[str, ...]) -> None:
        """Refuse the cell if it sets one of these parameters to another value."""
        for parameter, values in modes.items():
            allowed = (values,) if isinstance(values, str) else values
            found = self.text(parameter, allowed[0])
            if found.lstrip("0") not in (value.lstrip("0") for value in allowed):
                self.refuse(f"{parameter}={found}")

    def require_no_inversion(self) -> None:
        self.require(**{key: "0" for key in self.stored["parameters"] if key.endswith("_INVERTED")})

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

    def wire(self, value: str, width: int = 1) -> str:
        name = self.body.declare(f"wire [{width - 1}:0]" if width > 1 else "wire")
        self.body.assign(name, value)
        return name

    def assign(self, output: str, value: str, index: int = 0) -> None:
        for net in self.pins(output)[index : index + 1]:
            self.body.assign(net, value)

    def drive(self, nets: Sequence[str | None], word: str) -> None:
        """Give each net its bit of a declared word."""
        for index, net in enumerate(nets):
            if net:
                self.body.assign(net, f"{word}[{index}]" if len(nets) > 1 else word)

    def state(self, width: int, start: int, *, is_constant: bool = False) -> str:
        kind = "wire" if is_constant else "reg"
        return self.body.declare(f"{kind} [{width - 1}:0]", f"{width}'h{start % (1 << width):x}")

    def write(self, target: str, clock: str, value: str, enable: str) -> None:
        """Change a part of a state at a rising clock, and else leave it to other writers."""
        if clock not in (LOW, HIGH):
            self.body.updates[f"posedge {clock}"].append(f"  if ({enable}) {target} <= {value};")

    def update(
        self,
        state: str,
        clock: str,
        value: str,
        *,
        enable: str = HIGH,
        reset: tuple[str, str] = (LOW, LOW),
        asynchronous: bool = False,
    ) -> None:
        """`reset` is a signal, which wins over `enable`, and the value that it gives."""
        if clock in (LOW, HIGH):
            return
        event, (signal, cleared) = f"posedge {clock}", reset
        if enable != HIGH:
            value = f"{enable} ? ({value}) : {state}"
        if signal == LOW:
            self.body.updates[event].append(f"  {state} <= {value};")
        elif asynchronous and signal != HIGH:
            self.body.assignments.append(
                f"always @({event} or posedge {signal}) "
                f"if ({signal}) {state} <= {cleared}; else {state} <= {value};"
            )
        else:
            self.body.updates[event].append(f"  {state} <= {signal} ? {cleared} : ({value});")

    def register(self, output: str, clock: str, value: str, start: str, **controls: Any) -> None:
        """A flip-flop on an output, with the `controls` of `update`."""
        for net in self.pins(output):
            self.body.declarations[net] = f"reg {net} = {start};"
            self.body.driven.add(net)
            self.update(net, clock, value, **controls)


Models = dict[str, Callable[[NetlistCell], None]]


def _pins(cell: dict[str, Any], direction: str) -> dict[str, list[Bit]]:
    directions = cell.get("port_directions", {})
    return {
        pin: bits for pin, bits in cell["connections"].items() if directions.get(pin) == direction
    }


def to_verilog(module: Module, top: str, models: Models) -> str:
    """The Verilog-2005 of a flat module of Yosys's JSON format."""
    cells = real_cells(module).values()
    if unknown := sorted({cell["type"] for cell in cells} - models.keys()):
        raise CheckFailed(f"there is no simulation model for {', '.join(unknown)}")
    body = _Body()
    read = {bit for cell in cells for bits in _pins(cell, "input").values() for bit in bits}
    read |= {bit for port in module["ports"].values() for bit in port["bits"]}
    for stored in cells:
        cell = NetlistCell(stored, body)
        models[stored["type"]](cell)
        for pin, bits in _pins(stored, "output").items():
            if any(body.net(bit) not in body.driven for bit in read.intersection(bits)):
                cell.refuse(f"output {pin} in use")
    ports = []
    for name, port in module["ports"].items():
        nets = [body.net(bit) for bit in port["bits"]]
        ports.append(f"{port['direction']} [{len(nets) - 1}:0] \\{name} ")
        word = join(nets)
        target, source = (
            (word, f"\\{name} ") if port["direction"] == "input" else (f"\\{name} ", word)
        )
        body.assignments.append(f"assign {target} = {source};")
    # The block keeps the nameless nets out of a waveform of the ports.
    lines = [f"module {top}({', '.join(ports)});", "generate if (1) begin : cells$"]
    lines += [*body.declarations.values(), *body.assignments]
    for event, updates in body.updates.items():
        lines += [f"always @({event}) begin", *updates, "end"]
    return "\n".join([*lines, "end endgenerate", "endmodule", ""])
