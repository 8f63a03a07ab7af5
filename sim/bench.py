"""The cocotb test. It plays plan.json into the core and records what comes out.

It runs inside the simulator and imports only cocotb, so that it starts at once.
"""

import json
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import Timer


def _port(dut: Any, name: str, width: int) -> Any:
    assert hasattr(dut, name), f"the core has no port {name}"
    port = getattr(dut, name)
    assert len(port) == width, f"port {name} has {len(port)} bits, and interface.json says {width}"
    return port


@cocotb.test()
async def stream(dut: Any) -> None:
    """Each cycle: drive the inputs, let them settle, read the outputs, raise the clock."""
    plan = json.loads(Path("plan.json").read_bytes())
    clock, valid = _port(dut, "clk", 1), _port(dut, "out_valid", 1)
    inputs = [_port(dut, name, width) for name, width in plan["inputs"].items()]
    outputs = [_port(dut, name, width) for name, width in plan["outputs"].items()]
    half_period = Timer(5, "ns")
    driven = [None] * len(inputs)
    observed = []
    for words in plan["cycles"]:
        clock.value = 0
        for port, word, before in zip(inputs, words, driven, strict=True):
            if word != before:
                port.value = word
        driven = words
        await half_period
        flag = str(valid.value)
        observed.append([flag, *(str(port.value) for port in outputs)] if flag == "1" else [flag])
        clock.value = 1
        await half_period
    Path("observed.json").write_text(json.dumps(observed))
