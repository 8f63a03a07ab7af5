"""Watches a core's ports, and drives nothing."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import cocotb

from wavelut.hw.interface import Interface
from wavelut.model.port import Port
from wavelut.sim.run.ports import code_of

from .binding import Binding


@dataclass(frozen=True)
class Observation:
    """What happens at one rising edge. `cycle` counts the edges at which the core is enabled.

    `sample` and `result` have a code for each port, and `write` is an address and a word, in the
    cycle of its response. Each is None if there is none.
    """

    cycle: int
    reset: bool
    sample: dict[str, int] | None
    result: dict[str, int] | None
    truth: int | None
    write: tuple[int, int] | None


class CoreMonitor:
    """From the first reset on, calls each of `listeners` with every cycle's Observation.

    `described` is the core's interface.json. `results` holds each result so far as values, by port.
    An undefined bit in a sample, a result or a handshake fails the test.
    """

    def __init__(self, described: Mapping[str, Any], ports: Binding) -> None:
        self.interface, self.ports = Interface.from_json(dict(described)), ports
        self.listeners: list[Callable[[Observation], None]] = []
        self.results: list[dict[str, float]] = []
        self._kind, self._responding = described["core"], False
        self._requests: dict[str, deque[int]] = {"aw": deque(), "w": deque()}
        for name, port in self.interface.ports.items():
            if len(ports[name]) != port.width:
                raise AssertionError(f"port {name} has {len(ports[name])} bits, not {port.width}")
        self.task = cocotb.start_soon(self._watch())

    async def _watch(self) -> None:
        cycle = 0
        while True:
            await self.ports.settled()
            if cycle or self.ports.high("rst"):
                enabled = not self.interface.clock_enable or self._flag("ce")
                if enabled or self._flag("rst"):
                    seen = self._observe(cycle, enabled and cycle > 0)
                    for listener in self.listeners:
                        listener(seen)
                    cycle += 1

    def _observe(self, cycle: int, enabled: bool) -> Observation:
        interface, reset, result = self.interface, self._flag("rst"), None
        if enabled and self._flag("out_valid"):
            result = self._codes(interface.outputs)
            decoded = (float(interface.outputs[name].decode(code)) for name, code in result.items())
            self.results.append(dict(zip(result, decoded, strict=True)))
        if reset:
            for channel in self._requests.values():
                channel.clear()
            return Observation(cycle, True, None, result, None, None)
        stalls = self._kind != "tables" or interface.fold > 1
        taken = self._flag("in_valid") and (not stalls or self._flag("in_ready"))
        sample, truth = self._codes(interface.inputs) if taken else None, None
        if self._kind == "learning" and self._flag("true_valid") and self._flag("true_ready"):
            (port,) = interface.outputs.values()
            truth = self._codes({"true_value": port})["true_value"]
        write = self._write() if self._kind != "tables" else None
        return Observation(cycle, False, sample, result, truth, write)

    def _write(self) -> tuple[int, int] | None:
        for channel, port in ("aw", "s_axi_awaddr"), ("w", "s_axi_wdata"):
            if self._flag(f"s_axi_{channel}ready") and self._flag(f"s_axi_{channel}valid"):
                self._requests[channel].append(self._codes({port: Port(port, 32)})[port])
        responded, responds = self._responding, self._flag("s_axi_bvalid")
        self._responding = responds and not self._flag("s_axi_bready")
        if responded or not responds:
            return None
        address, word = (channel.popleft() for channel in self._requests.values())
        return None if "1" in self.ports.bits("s_axi_bresp") else (address & ~3, word)

    def _flag(self, name: str) -> bool:
        return bool(self._codes({name: Port(name, 1)})[name])

    def _codes(self, ports: Mapping[str, Port]) -> dict[str, int]:
        codes = {}
        for name, port in ports.items():
            if isinstance(code := code_of(self.ports.bits(name), port), str):
                raise AssertionError(f"port {name} is {code}")
            codes[name] = code
        return codes
