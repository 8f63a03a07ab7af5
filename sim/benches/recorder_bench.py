"""A cocotb test that plays plan.json a cycle at a time, and records the last cycles' signals.

It runs inside the simulator and imports only cocotb, so that it starts at once.
"""

import json
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import Timer


@cocotb.test()
async def record(dut: Any) -> None:
    plan = json.loads(Path("plan.json").read_bytes())
    inputs = [getattr(dut, name) for name in plan["inputs"]]
    # An edit may have removed a signal.
    signals = {name: getattr(dut, name) for name in plan["signals"] if hasattr(dut, name)}
    observed = []
    half_period = Timer(5, "ns")
    for cycle, words in enumerate(plan["cycles"]):
        dut.clk.value = 0
        for port, word in zip(inputs, words, strict=True):
            port.value = word
        await half_period
        if cycle >= plan["record_from"]:
            observed.append({name: str(signal.value) for name, signal in signals.items()})
        dut.clk.value = 1
        await half_period
    Path("observed.json").write_text(json.dumps(observed))
