"""A bench from the parts of `wavelut.testbench`, as a user would write it."""

import json
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

from wavelut.model.reloadable.registers import CAPTURE, COMMAND, COMMIT, FROZEN, register_map
from wavelut.testbench import RunFolderCore


@cocotb.test()
async def everything(dut):
    core = RunFolderCore(json.loads(Path("plan.json").read_bytes()))
    kind = core.interface["core"]
    Clock(dut.clk, 10, "ns").start()
    scoreboard, driver = core.scoreboard(dut), core.driver(dut)

    async def stutter():
        while True:
            dut.ce.value = random.random() < 0.7
            await RisingEdge(dut.clk)

    async def stream(count):
        for _ in range(count):
            await driver.send(
                {
                    port.column: random.choice(port.classes or [random.uniform(-1, 1)])
                    for port in driver.interface.inputs.values()
                }
            )
            if kind == "learning":
                await driver.send_truth(random.uniform(-1, 1))
            await ClockCycles(dut.clk, random.choice([0, 0, 3]))

    if driver.interface.clock_enable:
        cocotb.start_soon(stutter())
    await driver.reset()
    flowing = cocotb.start_soon(stream(40))
    if kind != "tables":
        mapped = register_map(core.reference.design)
        bias = next(own.address for own in mapped.registers if own.group == "bias")
        for address, word in [(bias, 99 << 10), (COMMAND, COMMIT)] + (kind == "learning") * [
            (FROZEN, 1),
            (COMMAND, CAPTURE),
            (FROZEN, 0),
            (COMMAND, COMMIT),
        ]:
            await ClockCycles(dut.clk, 5 * core.interface["latency"])
            await driver.write(address, word)
        assert await driver.read(0) == core.reference.design.identity
    await flowing
    await driver.reset(1)
    await stream(10)
    await scoreboard.finish()
    Path("outcome.json").write_text(str(scoreboard.matched))
