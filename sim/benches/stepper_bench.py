"""A cocotb test that plays plan.json a cycle at a time.

Each of the plan's `cycles` has the inputs that change (at first, all), and the changes in the
bits that outputs must show, where None stands for any. The test stops at the first output that
differs. From cycle `record_from` on it records the inner `signals`. `widths` lists the ports. After
each cycle in `disturbed`, the `steady` outputs must not change while the inputs are inverted.

It runs inside the simulator and imports only cocotb, so that it starts at once.
"""

import json
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import Timer

from .steadiness import disturb


@cocotb.test()
async def step(dut: Any) -> None:
    plan = json.loads(Path("plan.json").read_bytes())
    ports = {}
    for name, width in plan["widths"].items():
        assert hasattr(dut, name), f"the core has no port {name}"
        ports[name] = getattr(dut, name)
        assert len(ports[name]) == width, f"port {name} has {len(ports[name])} bits, not {width}"
    # An edit may have removed a signal.
    signals = {name: getattr(dut, name) for name in plan.get("signals", ()) if hasattr(dut, name)}
    clock, half_period, fault, observed = dut.clk, Timer(5, "ns"), None, []
    expected: dict[str, str | None] = {}
    disturbed, first = set(plan.get("disturbed", ())), plan["cycles"][0][0]
    inputs = [ports[name] for name in first]
    outputs = [ports[name] for name in plan.get("steady", ())]
    for cycle, (driven, changed) in enumerate(plan["cycles"]):
        clock.value = 0
        for name, word in driven.items():
            ports[name].value = word
        await half_period
        expected |= changed
        for name, bits in expected.items():
            if bits and not fault and (seen := str(ports[name].value)) != bits:
                fault = f"in cycle {cycle} {name} is {seen}, and the reference has {bits}"
        if signals and cycle >= plan["record_from"]:
            observed.append({name: str(signal.value) for name, signal in signals.items()})
        clock.value = 1
        if cycle in disturbed and not fault:
            fault = (change := await disturb(inputs, outputs)) and f"in cycle {cycle + 1} {change}"
            await Timer(3, "ns")
        else:
            await half_period
        if fault:
            break
    Path("outcome.json").write_text(json.dumps({"fault": fault, "observed": observed}))
