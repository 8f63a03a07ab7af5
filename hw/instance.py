"""An exported core as a part of a larger Amaranth design."""

from typing import Any

from amaranth.hdl import ClockSignal, Elaboratable, Instance, ResetSignal, Signal

from .interface import Interface


class Exported(Elaboratable):
    """An instance of the module or entity that `interface` describes. Its ports are unsigned.

    As in a Network, `inputs` and `outputs` list the ports, with the valid bit first.
    """

    def __init__(self, interface: Interface) -> None:
        self.top, self.latency = interface.top, interface.latency
        self.inputs, self.outputs = (
            [Signal(name=valid), *(Signal(port.width, name=name) for name, port in ports.items())]
            for valid, ports in (("in_valid", interface.inputs), ("out_valid", interface.outputs))
        )

    def elaborate(self, platform: Any) -> Instance:
        return Instance(
            self.top,
            ("i", "clk", ClockSignal()),
            ("i", "rst", ResetSignal()),
            *(("i", port.name, port) for port in self.inputs),
            *(("o", port.name, port) for port in self.outputs),
        )
