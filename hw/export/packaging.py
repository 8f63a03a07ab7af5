"""What lets a block design take the core: attributes on its ports, and IP-XACT's component.xml."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wavelut.hw.templates import fill

COMPONENT = "component.xml"
# By the prefix of their ports: the protocol, and whether the core answers requests on it.
_BUSES = {"s_axis": ("axis", True), "m_axis": ("axis", False), "s_axi": ("aximm", True)}
_RESETS = {"rst": "ACTIVE_HIGH", "aresetn": "ACTIVE_LOW"}


class BusInterface(NamedTuple):
    """One of Xilinx's bus definitions. `ports` has the HDL port for each of its signals."""

    name: str
    library: str
    kind: str
    is_slave: bool
    ports: dict[str, str]
    parameters: dict[str, str]


def bus_interfaces(names: Sequence[str]) -> list[BusInterface]:
    """The AXI interfaces among the ports of these `names`, then the clock and the reset."""
    found = []
    for bus, (kind, is_slave) in _BUSES.items():
        own = (name for name in names if name.startswith(f"{bus}_"))
        if ports := {name.removeprefix(f"{bus}_").upper(): name for name in own}:
            lite = {"PROTOCOL": "AXI4LITE"} if kind == "aximm" else {}
            found.append(BusInterface(bus, "interface", kind, is_slave, ports, lite))
    clocked = {"ASSOCIATED_BUSIF": ":".join(bus.name for bus in found)} if found else {}
    for name in filter(names.__contains__, _RESETS):
        polarity, clocked["ASSOCIATED_RESET"] = {"POLARITY": _RESETS[name]}, name
        found.append(BusInterface(name, "signal", "reset", True, {"RST": name}, polarity))
    for name in filter(names.__contains__, ("clk", "aclk")):
        found.append(BusInterface(name, "signal", "clock", True, {"CLK": name}, clocked))
    return found


def port_attributes(names: Sequence[str]) -> dict[str, dict[str, str]]:
    """The attributes from which Vivado infers the interfaces, by port. Only AXI needs any."""
    buses, attributes = bus_interfaces(names), {}
    for bus in buses if buses and buses[0].library == "interface" else ():
        definition = f"xilinx.com:{bus.library}:{bus.kind}:1.0"
        for signal, port in bus.ports.items():
            attributes[port] = {"X_INTERFACE_INFO": f"{definition} {bus.name} {signal}"}
        if settings := ", ".join(map(" ".join, bus.parameters.items())):
            attributes[next(iter(bus.ports.values()))]["X_INTERFACE_PARAMETER"] = settings
    return attributes


def component_xml(
    modules: Sequence[str], inputs: Mapping[str, int], outputs: Mapping[str, int]
) -> str:
    """The package of the Verilog `modules`, of which the last is the top and has these ports.

    A port of width 0 is a scalar.
    """
    buses = bus_interfaces([*inputs, *outputs])
    return fill(COMPONENT, modules=modules, buses=buses, ports={"in": inputs, "out": outputs})
