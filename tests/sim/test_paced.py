"""The benches on cores with a set latency, a clock enable or a fold."""

import subprocess

import pytest
from cores import check_rtl, passed, reference_for
from programs import layered_program, series_program, small_program
from systems import exported, write

from wavelut.flow import tools as flow_tools
from wavelut.flow.synthesis import synthesize
from wavelut.hw.pacing import Pacing
from wavelut.sim.benches.axi_stream import AxisBench
from wavelut.sim.benches.tables import TablesBench
from wavelut.sim.handoff import testbench
from wavelut.sim.run.simulation import carry_out, netlist_design
from wavelut.sim.run.simulators import HdlDesign

pytestmark = pytest.mark.usefixtures("tools")
EVERYTHING = Pacing(fold=3, clock_enable=True, latency=40)


@pytest.mark.parametrize(
    ("program", "pacing", "simulator"),
    [
        (series_program(), Pacing(clock_enable=True, latency=7), "icarus"),
        (small_program(), Pacing(latency=1), "ghdl"),
        (series_program(), EVERYTHING, "icarus"),
        (series_program(), EVERYTHING, "ghdl"),
        pytest.param(small_program(), EVERYTHING, "verilator", marks=pytest.mark.slow),
    ],
)
def test_a_paced_core_passes_with_its_exact_latency(program, pacing, simulator, tmp_path):
    write(exported(program, pacing=pacing)[0], tmp_path)
    assert passed(check_rtl(reference_for(program), tmp_path, simulator)).latency == pacing.latency


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("assign in_ready = at_step_0;", "assign in_ready = 1'b1;", "in_ready is 1, expected 0"),
        ("step <= rst ? 2'b00 : ce ?", "step <= rst ? 2'b00 : 1'b1 ?", ""),
    ],
)
def test_a_core_that_ignores_its_pace_fails(right, wrong, message, tmp_path):
    files, _ = exported(small_program(), pacing=EVERYTHING)
    assert right in files["plant.v"]
    write(files | {"plant.v": files["plant.v"].replace(right, wrong)}, tmp_path)
    check = check_rtl(reference_for(small_program()), tmp_path, "icarus")
    assert check.status == "failed"
    assert message in check.detail


@pytest.mark.parametrize("simulator", ["icarus", "ghdl"])
def test_the_undefined_start_of_block_ram_spoils_no_result(simulator, tmp_path):
    program = layered_program(4, 4, (5, 5), 1, address_bits=(2, 3, 5))
    files, _ = exported(program, family="ice40", pacing=Pacing(fold=7, blocks=30))
    assert "ram_style" in files["plant.v"]
    write(files, tmp_path)
    passed(check_rtl(reference_for(program, vectors=5), tmp_path, simulator))


@pytest.mark.parametrize("fold", [2, 7])
def test_a_folded_core_works_behind_the_bus(fold):
    files, interface = exported(series_program(), "axis", pacing=Pacing(fold=fold))
    design = HdlDesign("plant_axis", (files["plant.v"] + files["plant_axis.v"]).encode())
    bench = AxisBench(reference_for(series_program()), interface)
    assert (
        f"one every {fold} clocks"
        in passed(carry_out(bench, "bus", "icarus", lambda: design)).detail
    )


def test_the_stand_alone_benches_drive_ce_and_check_in_ready(tmp_path):
    files, interface = exported(small_program(), pacing=EVERYTHING)
    script = TablesBench(reference_for(small_program()), interface).first_script()
    write(files | testbench.files(script, interface), tmp_path)
    flow_tools.run("iverilog", ["-g2005", "-o", "bench", "plant_tb.v", "plant.v"], tmp_path)
    assert "PASS" in flow_tools.run("vvp", ["bench"], tmp_path)
    vhdl = "ghdl -a plant.vhd plant_tb.vhd && ghdl --elab-run plant_tb --ieee-asserts=disable"
    assert b"PASS" in subprocess.check_output(vhdl, shell=True, cwd=tmp_path, timeout=60)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["ice40", "ecp5", "xc7"])
def test_a_core_that_is_folded_into_block_ram_passes_after_synthesis(family):
    program, pacing = (
        layered_program(0, 6, (6, 4), 2),
        Pacing(fold=32, blocks=30, clock_enable=True),
    )
    files, interface = exported(program, family=family, pacing=pacing)
    netlist = synthesize(files["plant.v"], "plant", family)
    assert 0 < netlist.cost.rams <= 30
    bench = TablesBench(reference_for(program), interface)
    passed(carry_out(bench, "synth", "icarus", lambda: netlist_design(netlist, "plant")))
