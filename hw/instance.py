"""An exported core as a part of a larger Amaranth design."""

from typing import Any

from amaranth.hdl import ClockSignal, Const, Elaboratable, Instance, ResetSignal, Signal

from .interface import Interface


class Exported(Elaboratable):
    """An instance of the module or entity that `interface` describes. Its ports are unsigned.

    As in a Network, `inputs` and `outputs` list the ports, with the valid bit first. A clock enable
    is tied high, and `in_ready` is always high unless the core is folded.
    """

    def __init__(self, interface: Interface) -> None:
        self.top, self.latency = interface.top, interface.latency
        self.fold, self._has_enable = interface.fold, interface.clock_enable
        self.in_ready = Signal(name="in_ready") if self.fold > 1 else Const(1, 1)
        self.inputs, self.outputs = (
            [Signal(name=valid), *(Signal(port.width, name=name) for name, port in ports.items())]
            for valid, ports in (("in_valid", interface.inputs), ("out_valid", interface.outputs))
        )

    def elaborate(self, platform: Any) -> Instance:
        return Instance(
            self.top,
            ("i", "clk", ClockSignal()),
            ("i", "rst", ResetSignal()),
            *[("i", "ce", Const(1, 1))] * self._has_enable,
            *[("o", "in_ready", self.in_ready)] * (self.fold > 1),
            *(("i", port.name, port) for port in self.inputs),
            *(("o", port.name, port) for port in self.outputs),
        )
