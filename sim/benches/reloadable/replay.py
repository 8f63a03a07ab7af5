"""The cocotb test. It drives script.json into the core, up to the first output that differs.

It runs inside the simulator and imports only cocotb, so that it starts at once.
"""

import json
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import Timer


@cocotb.test()
async def replay(dut: Any) -> None:
    """Each cycle lists what changes: on the inputs, and in the bits that outputs must show."""
    script = json.loads(Path("script.json").read_bytes())
    ports = {}
    for name, width in script["widths"].items():
        assert hasattr(dut, name), f"the core has no port {name}"
        ports[name] = getattr(dut, name)
        assert len(ports[name]) == width, f"port {name} has {len(ports[name])} bits, not {width}"
    clock, half_period, fault = ports["clk"], Timer(5, "ns"), None
    expected: dict[str, str | None] = {}
    for cycle, (driven, changed) in enumerate(
        zip(script["inputs"], script["outputs"], strict=True)
    ):
        clock.value = 0
        for name, word in driven.items():
            ports[name].value = word
        await half_period
        expected |= changed
        for name, bits in expected.items():
            if bits and not fault and (seen := str(ports[name].value)) != bits:
                fault = {"cycle": cycle, "port": name, "seen": seen, "expected": bits}
        clock.value = 1
        await half_period
        if fault:
            break
    Path("fault.json").write_text(json.dumps(fault))
