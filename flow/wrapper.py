"""Registers around a synthesized core, so that timing covers every path into and out of it.

The cells are added to the finished netlist, which therefore reaches the placer unchanged.
"""

import re

from wavelut.model.errors import WavelutError

from .devices import XILINX
from .families.xilinx import placed as xilinx_placed
from .netlist import Bit, Module, Netlist, add_cell, unused_nets

CLOCK = "clk"
# The cycles that a register on every input and output adds.
PORT_REGISTERS = 2
SERIAL_IN, SERIAL_OUT = "serial_in", "serial_out"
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
    """The core on three pins: its input registers shift, and its outputs fold into one bit."""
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
    """A netlist as it is, but for a Xilinx placer's cells, which become primitives again."""
    if netlist.family in XILINX and netlist.is_placed:
        return xilinx_placed.restore(netlist.module())
    return netlist.module()


def core_view(netlist: Netlist) -> tuple[Module, int]:
    """A netlist with the core's own ports, and the cycles that port registers add to it.

    A serial wrapper is opened at its registers: the ports then drive the nets that the input
    registers drove, and read the output registers.
    """
    module = primitives(netlist)
    if not netlist.is_placed:
        return module, 0
    if set(module["ports"]) != {CLOCK, SERIAL_IN, SERIAL_OUT}:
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
        self.family = netlist.family
        self.module = netlist.module()
        self.core_ports = self.module["ports"]
        if CLOCK not in self.core_ports or not self.data_ports("output"):
            raise WavelutError(f"{netlist.top} needs an input {CLOCK} and an output to be placed")
        if self.data_ports("inout"):
            raise WavelutError(f"{netlist.top} has an inout port, which cannot be registered")
        names = self.module["netnames"]
        self._numbers = unused_nets(self.module)
        # nextpnr keeps one name for each net, and for a port register it must be ours.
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
        if self.family == "ecp5":
            settings = {"CEMUX": "1 ", "CLKMUX": "CLK", "GSR": "DISABLED", "REGSET": "RESET"}
            self._add("TRELLIS_FF", settings, {"CLK": self.clock, "DI": d}, "Q", q, name)
        elif self.family in XILINX:
            pins = {"C": self.clock, "CE": "1", "R": "0", "D": d}
            self._add("FDRE", {"INIT": "0"}, pins, "Q", q, name)
        else:
            self._add("SB_DFF", {}, {"C": self.clock, "D": d}, "Q", q, name)
        return q

    def xor(self, a: Bit, b: Bit) -> Bit:
        result, table = self.net(), "0000111111110000"
        name = f"fold$xor${result}"
        if self.family == "ecp5":
            pins = {"A": "0", "B": "0", "C": a, "D": b}
            self._add("LUT4", {"INIT": table}, pins, "Z", result, name)
        else:
            pins = {"I0": "0", "I1": "0", "I2": a, "I3": b}
            self._add("SB_LUT4", {"LUT_INIT": table}, pins, "O", result, name)
        return result

    def _add(
        self,
        kind: str,
        parameters: dict[str, str],
        inputs: dict[str, Bit],
        output: str,
        net: Bit,
        name: str,
    ) -> None:
        self.module["netnames"][name] = {"bits": [net]}
        add_cell(self.module, f"{name}$cell", kind, parameters, inputs, {output: net})
