"""The cocotb test that stands in for a board's USB bridge: its UART on a pseudo-terminal.

It runs inside the simulator. In the folder that plan.json names it makes the link `tty`, and it
serves that until the file `stop` appears. While nothing is under way, simulated time stands still.
"""

import json
import os
import select
import tty
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, Timer

_PERIOD_NS = 10


class Bridge:
    def __init__(self, dut: Any, plan: dict[str, Any], terminal: int) -> None:
        self.dut, self.plan, self.terminal = dut, plan, terminal
        self.bit_ns = round(_PERIOD_NS * plan["cycles_per_bit"])
        self.meeting = Path(plan["folder"])
        self.received = 0
        self.previous = {"to_board": 0, "from_board": 0}

    def loses(self, direction: str, byte: int) -> bool:
        """Whether to drop `byte`. A file named `direction` asks to drop one, after a row's tag."""
        follows_tag = self.previous[direction] in self.plan["tags"]
        self.previous[direction] = byte
        if lost := follows_tag and (self.meeting / direction).exists():
            (self.meeting / direction).unlink()
        return lost

    async def wait(self, bits: float) -> None:
        await Timer(round(bits * self.bit_ns), "ns")

    async def send(self, byte: int) -> None:
        lost = self.loses("to_board", byte)
        for level in 0, *(byte >> bit & 1 for bit in range(8)), 1:
            self.dut.uart_rx.value = level or int(lost)
            await self.wait(1)

    async def listen(self) -> None:
        while True:
            await FallingEdge(self.dut.uart_tx)
            bits = ""
            for pause in 0.5, *[1] * 9:
                await self.wait(pause)
                bits += str(self.dut.uart_tx.value)
            assert set(bits) == {"0", "1"} and bits[::9] == "01", f"uart_tx sent the bits {bits}"
            self.received += 1
            byte = int(bits[8:0:-1], 2)
            if not self.loses("from_board", byte):
                os.write(self.terminal, bytes([byte]))

    async def serve(self) -> None:
        while not (self.meeting / "stop").exists():
            if not select.select([self.terminal], [], [], 0.05)[0]:
                continue
            before = self.received
            while select.select([self.terminal], [], [], 0)[0]:
                for byte in os.read(self.terminal, 4096):
                    await self.send(byte)
            await self.wait(10 * self.plan["answer_bytes"])
            # Ending the simulation spares the host its time-outs.
            assert self.received > before, "the board does not answer"


@cocotb.test()
async def bridge(dut: Any) -> None:
    plan = json.loads(Path("plan.json").read_bytes())
    dut.uart_rx.value = 1
    for number, port in enumerate(plan["clock"]):
        Clock(getattr(dut, port), _PERIOD_NS, "ns", impl="gpi").start(start_high=bool(number))
    await Timer(_PERIOD_NS * plan["test_cycles"], "ns")
    if plan["lit"] is not None:
        assert str(dut.led.value) == plan["lit"], "the LED does not show a passed self-test"

    terminal, device = os.openpty()
    tty.setraw(device)
    link = Bridge(dut, plan, terminal)
    cocotb.start_soon(link.listen())
    (link.meeting / "tty").symlink_to(os.ttyname(device))
    await link.serve()
    Path("outcome.json").write_text(str(link.received))
