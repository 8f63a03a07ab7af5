"""Registers around a synthesized core, so that timing covers every path into and out of it.

The cells are added to the finished netlist, so the core is not synthesized again.
"""

import re

from wavelut.model.errors import WavelutError

from . import families
from .netlist import Bit, Module, Netlist, Primitive, add_cell, unused_nets

CLOCK = "clk"
# Added to the name of a core that is handed over with a register and a pad on every port.
PINNED = "_pinned"
# The cycles that a register on every input and output adds.
PORT_REGISTERS = 2
SERIAL_IN, SERIAL_OUT = "serial_in", "serial_out"
SERIAL_PORTS = CLOCK, SERIAL_IN, SERIAL_OUT
_PORT_REGISTER = re.compile(r"port_register\$(input|output)\$(.+)\$(\d+)")


def with_parallel_ports(netlist: Netlist) -> Module:
    """The core with its own ports, each behind one register."""
    wrapper = _Wrapper(netlist)
    for name, port in wrapper.data_ports("input").items():
        pins = [wrapper.net() for _ in port["bits"]]
        for index, (pin, bit) in enumerate(zip(pins, port["bits"], strict=True)):
            wrapper.register(_register_net("input", name, index), pin, bit)
        wrapper.expose(name, "input", pins)
    for name, bits in wrapper.register_outputs().items():
        wrapper.expose(name, "output", bits)
    return wrapper.module


def with_serial_ports(netlist: Netlist) -> Module:
    """The core on three pins: its inputs come from a shift register, and its outputs are XORed."""
    wrapper = _Wrapper(netlist)
    previous = wrapper.net()
    wrapper.expose(SERIAL_IN, "input", [previous])
    for name, port in wrapper.data_ports("input").items():
        for index, bit in enumerate(port["bits"]):
            previous = wrapper.register(_register_net("input", name, index), previous, bit)
    first, *others = [bit for bits in wrapper.register_outputs().values() for bit in bits]
    for index, bit in enumerate(others):
        first = wrapper.register(f"fold${index}", wrapper.xor(first, bit), wrapper.net())
    wrapper.expose(SERIAL_OUT, "output", [first])
    return wrapper.module


def primitives(netlist: Netlist) -> Module:
    """A netlist's module, in terms of cells that the family's simulation models know."""
    module = netlist.module()
    return families.find(netlist.family).restore_primitives(module) if netlist.is_placed else module


def core_view(netlist: Netlist) -> tuple[Module, int]:
    """A netlist with the core's own ports, and the cycles that port registers add to it.

    A serial wrapper is opened at its registers: the ports then drive the nets that the input
    registers drove, and read the output registers.
    """
    module = primitives(netlist)
    if not netlist.is_placed:
        return module, 0
    if set(module["ports"]) != set(SERIAL_PORTS):
        return module, PORT_REGISTERS
    ports = module["ports"] = {CLOCK: module["ports"][CLOCK]}
    registers = [
        (int(match[3]), match[1], match[2], net["bits"][0])
        for name, net in module["netnames"].items()
        if (match := _PORT_REGISTER.fullmatch(name))
    ]
    for _, direction, name, bit in sorted(registers):
        ports.setdefault(name, {"direction": direction, "bits": []})["bits"].append(bit)
    driven = {bit for _, direction, _, bit in registers if direction == "input"}
    for cell in module["cells"].values():
        for pin, bits in cell["connections"].items():
            if cell["port_directions"][pin] == "output" and driven.intersection(bits):
                bits.clear()
    return module, 1


def _register_net(direction: str, port: str, bit: int) -> str:
    return f"port_register${direction}${port}${bit}"


class _Wrapper:
    def __init__(self, netlist: Netlist) -> None:
        self.family = families.find(netlist.family)
        self.module = netlist.module()
        self.core_ports = self.module["ports"]
        if CLOCK not in self.core_ports or not self.data_ports("output"):
            raise WavelutError(f"{netlist.top} needs an input {CLOCK} and an output to be placed")
        if self.data_ports("inout"):
            raise WavelutError(f"{netlist.top} has an inout port, which cannot be registered")
        names = self.module["netnames"]
        self._numbers = unused_nets(self.module)
        # nextpnr keeps only one name for each net. `core_view` finds the port registers by their
        # names, so every other name of those nets is removed.
        inputs = {bit for port in self.data_ports("input").values() for bit in port["bits"]}
        for name, net in list(names.items()):
            net["bits"] = ["x" if bit in inputs else bit for bit in net["bits"]]
            if name in self.core_ports and name != CLOCK:
                del names[name]
        self.module["ports"] = {}
        self.clock = self.core_ports[CLOCK]["bits"][0]
        self.expose(CLOCK, "input", [self.clock])

    def data_ports(self, direction: str) -> dict[str, Module]:
        return {
            name: port
            for name, port in self.core_ports.items()
            if port["direction"] == direction and name != CLOCK
        }

    def net(self) -> Bit:
        return next(self._numbers)

    def expose(self, name: str, direction: str, bits: list[Bit]) -> None:
        self.module["ports"][name] = {"direction": direction, "bits": bits}

    def register_outputs(self) -> dict[str, list[Bit]]:
        return {
            name: [
                self.register(_register_net("output", name, index), bit, self.net())
                for index, bit in enumerate(port["bits"])
            ]
            for name, port in self.data_ports("output").items()
        }

    def register(self, name: str, d: Bit, q: Bit) -> Bit:
        return self._add(self.family.register, name, q, clock=self.clock, d=d)

    def xor(self, a: Bit, b: Bit) -> Bit:
        result = self.net()
        return self._add(self.family.xor, f"fold$xor${result}", result, a=a, b=b)

    def _add(self, cell: Primitive, name: str, net: Bit, **signals: Bit) -> Bit:
        """Add a cell that drives `net`, and give that net a name. `signals` are by their roles."""
        self.module["netnames"][name] = {"bits": [net]}
        inputs = {pin: signals.get(role, role) for pin, role in cell.inputs.items()}
        add_cell(
            self.module, f"{name}$cell", cell.kind, cell.parameters, inputs, {cell.output: net}
        )
        return net
