"""A core inside a larger design, checked with wavelut's parts under pytest.

    RUN=out pytest examples/own_bench

RUN is the run folder of a `tables` core. Icarus must be on PATH: `wavelut tools path` has it.
"""

import os
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb_tools.runner import get_runner

from wavelut.testbench import RunFolderCore

RUN = Path(os.environ.get("RUN", "out")).absolute()


def system(interface):
    """Your design goes here. This one registers the core's inputs, under names of its own."""
    inputs = {"in_valid": 1} | {port["port"]: port["width"] for port in interface["inputs"]}
    pins = "".join(f", input [{width - 1}:0] adc_{name}" for name, width in inputs.items())
    lines = [f"module system(input clock, input reset{pins});"]
    for name, width in inputs.items():
        lines.append(f"reg [{width - 1}:0] {name}; always @(posedge clock) {name} <= adc_{name};")
    wires = "".join(f", .{name}({name})" for name in inputs)
    return "\n".join(
        [*lines, f"{interface['top']} estimator(.clk(clock), .rst(reset){wires});", "endmodule"]
    )


@cocotb.test()
async def random_samples(dut):
    core = RunFolderCore(RUN)
    Clock(dut.clock, 10, "ns").start()
    scoreboard = core.scoreboard(dut.estimator)
    driver = core.driver(dut, prefix="adc_", clk=dut.clock, rst=dut.reset)
    await driver.reset()
    for _ in range(200):
        ports = driver.interface.inputs.values()
        await driver.send({p.column: p.decode(random.randint(p.low, p.high)) for p in ports})
    await scoreboard.finish()
    assert scoreboard.matched == 200


def test_system(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    interface = RunFolderCore(RUN).interface
    (tmp_path / "system.v").write_text(system(interface))
    runner = get_runner("icarus")
    runner.build(
        sources=[tmp_path / "system.v", RUN / "rtl" / f"{interface['top']}.v"],
        hdl_toplevel="system",
        build_dir=tmp_path,
        build_args=["-g2005"],
        timescale=("1ns", "1ps"),
    )
    runner.test(Path(__file__).stem, "system", extra_env={"RUN": str(RUN)})
