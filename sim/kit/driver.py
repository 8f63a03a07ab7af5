"""Drives a core's inputs, by its handshakes."""

from collections.abc import Mapping
from typing import Any

from cocotb.simtime import get_sim_time
from cocotb.triggers import RisingEdge

from wavelut.hw.interface import Interface
from wavelut.model.errors import WavelutError
from wavelut.model.port import Port
from wavelut.model.read.categories import finder

from .binding import Binding


class CoreDriver:
    """`described` is the core's interface.json. The clock, and any `ce`, are the user's to drive.

    Calls that follow each other lose no cycle. Samples, true values and the bus may each have a
    task of their own. A handshake that takes over `patience` cycles fails the test.
    """

    def __init__(
        self, described: Mapping[str, Any], ports: Binding, patience: int = 10_000
    ) -> None:
        self.interface, self.ports = Interface.from_json(dict(described)), ports
        self._kind, self._patience, self._last_edge = described["core"], patience, -1.0

    async def reset(self, cycles: int = 2) -> None:
        """Hold `rst` high, and leave all streams and the bus idle."""
        flags = ["in_valid", *["true_valid"] * (self._kind == "learning")]
        if self._kind != "tables":
            flags += [
                f"s_axi_{name}" for name in ("awvalid", "wvalid", "bready", "arvalid", "rready")
            ]
        idle = dict.fromkeys([*flags, *self.interface.inputs], 0)
        self._drive(idle)
        await self._edge()
        self._drive({"rst": 1})
        for _ in range(cycles):
            await self._edge()
        self._drive({"rst": 0})

    async def send(self, values: Mapping[str, float | str]) -> None:
        """One sample, as values or categories by column name. Other columns are ignored."""
        ports = self.interface.inputs
        if lacking := [port.column for port in ports.values() if port.column not in values]:
            raise WavelutError(f"the sample has no value for {', '.join(map(repr, lacking))}")
        await self.send_codes({name: _code(values[p.column], p) for name, p in ports.items()})

    async def send_codes(self, codes: Mapping[str, int]) -> None:
        """One sample, as codes by port name."""
        words = {name: _word(codes[name], port) for name, port in self.interface.inputs.items()}
        waits = ["ce"] * self.interface.clock_enable
        waits += ["in_ready"] * (self._kind != "tables" or self.interface.fold > 1)
        await self._offer(["in_valid"], waits, words)

    async def send_truth(self, value: float) -> None:
        """A learning core's true value for the oldest sample that has none yet."""
        (port,) = self.interface.outputs.values()
        word = _word(int(port.encode(value)), port)
        await self._offer(["true_valid"], ["true_ready"], {"true_value": word})

    async def write(self, address: int, word: int) -> None:
        """Write a register of a programmable or learning core."""
        words = {"s_axi_awaddr": address, "s_axi_wdata": word % 2**32, "s_axi_wstrb": 0b1111}
        await self._offer(["s_axi_awvalid", "s_axi_wvalid"], ["s_axi_awready"], words)
        await self._response("b", address)

    async def read(self, address: int) -> int:
        await self._offer(["s_axi_arvalid"], ["s_axi_arready"], {"s_axi_araddr": address})
        return int((await self._response("r", address, "s_axi_rdata"))[0], 2)

    async def _response(self, channel: str, address: int, *data: str) -> list[str]:
        flags = [f"s_axi_{channel}ready"], [f"s_axi_{channel}valid"]
        response, *words = await self._offer(*flags, {}, f"s_axi_{channel}resp", *data)
        if response != "00":
            raise AssertionError(f"the core refuses the address {address:#x}")
        return words

    async def _offer(
        self, flags: list[str], waits: list[str], words: dict[str, int], *read: str
    ) -> list[str]:
        """Raise the `flags` until an edge with all `waits` high. Returns the `read` ports there."""
        if get_sim_time() != self._last_edge:
            await self._edge()
        self._drive(words | dict.fromkeys(flags, 1))
        for _ in range(self._patience):
            await self.ports.settled()
            done, found = self.ports.high(*waits), list(map(self.ports.bits, read))
            await self._edge()
            if done:
                self._drive(dict.fromkeys(flags, 0))
                return found
        raise AssertionError(f"{' or '.join(waits)} stayed low for {self._patience:,} cycles")

    async def _edge(self) -> None:
        await RisingEdge(self.ports["clk"])
        self._last_edge = get_sim_time()

    def _drive(self, words: Mapping[str, int]) -> None:
        for name, word in words.items():
            self.ports[name].value = word


def _code(value: float | str, port: Port) -> int:
    if not port.classes:
        return int(port.encode(value))
    if (position := finder(port.classes)(str(value))) is None:
        raise WavelutError(f"training has not seen '{value}' in {port.column!r}")
    return int(port.encode(position))


def _word(code: int, port: Port) -> int:
    if not port.low <= code <= port.high:
        raise WavelutError(f"the port of {port.column!r} has no code {code}")
    return int(code) % (1 << port.width)
