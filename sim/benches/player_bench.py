"""The cocotb test of a tables core. It has the player run a block of cycles at a time.

It runs inside the simulator and imports only cocotb, so that it starts at once.
"""

import json
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import Timer


def _integer(signal: Any) -> int:
    """A 32-bit integer, which one simulator shows as a number and another as bits."""
    return (int(signal.value) + 2**31) % 2**32 - 2**31


@cocotb.test()
async def play(dut: Any) -> None:
    plan = json.loads(Path("plan.json").read_bytes())
    await Timer(1, "ns")
    for index, (name, width) in enumerate(plan["sizes"].items()):
        found = int(getattr(dut, f"size{index}").value).bit_length() - 1
        assert found == width, f"port {name} has {found} bits, and interface.json says {width}"
    cycle = 0
    while cycle < plan["cycles"] and _integer(dut.fault) < 0:
        count = min(plan["block"], plan["cycles"] - cycle)
        cycle += count
        dut.goal.value = cycle
        await Timer(1, "ns")
        dut.start.value = 1
        await Timer(10 * count + 1, "ns")
        dut.start.value = 0
        assert _integer(dut.cycle) == cycle, f"the player did not reach cycle {cycle}"
    keys = "results", "first_result", "fault", "disturbed"
    outcome = {key: _integer(getattr(dut, key)) for key in keys}
    Path("outcome.json").write_text(json.dumps(outcome | {"found": str(dut.found.value)}))
