"""cocotbext-axi's manager, with pauses on every channel, writes an image and reads it again."""

import json
import random
from itertools import count
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def image(dut):
    words = json.loads(Path("plan.json").read_bytes())
    dut.rst.value, dut.in_valid.value = 1, 0
    manager = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), dut.clk, dut.rst)
    writer, reader = manager.write_if, manager.read_if
    for channel in writer.aw_channel, writer.w_channel, writer.b_channel, reader.r_channel:
        channel.set_pause_generator(random.random() < 0.4 for _ in count())
    Clock(dut.clk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0
    identity = cocotb.start_soon(manager.read_dword(0))
    for task in [cocotb.start_soon(manager.write_dword(*pair)) for pair in words[1:]]:
        await task
    await manager.write_dword(4, 1)
    assert [await identity, *[await manager.read_dword(at) for at, _ in words[1:]]] == [
        word for _, word in words
    ]
    assert (await manager.write(words[1][0], b"\0")).resp == AxiResp.SLVERR
    assert (await manager.read(12, 4)).resp == AxiResp.SLVERR
    Path("outcome.json").write_text("null")
