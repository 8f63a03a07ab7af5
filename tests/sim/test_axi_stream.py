import re
from dataclasses import replace

import pytest
from cores import reference_for
from programs import Draft, layered_program, series_program, small_program
from systems import awkward_program, exported

from wavelut.flow import parts
from wavelut.flow.synthesis import synthesize
from wavelut.model.program import Sum
from wavelut.sim.benches.axi_stream import AxisBench
from wavelut.sim.run.simulation import carry_out, netlist_design
from wavelut.sim.run.simulators import BY_NAME, HdlDesign

pytestmark = pytest.mark.usefixtures("tools")


def check(program, simulator="icarus", edit=str, **bus):
    files, interface = exported(program, "axis")
    suffix = BY_NAME[simulator].suffix
    source = files[f"plant{suffix}"] + edit(files[f"plant_axis{suffix}"])
    bench = AxisBench(reference_for(program), replace(interface, bus=interface.bus | bus))
    found = carry_out(bench, "bus", simulator, lambda: HdlDesign("plant_axis", source.encode()))
    if found.status == "skipped":
        pytest.skip(found.detail)
    return found


def constant_program():
    draft = Draft()
    return draft.finish(y=draft.add(Sum("y", (), 5)))


def deep_program():
    return layered_program(1, inputs=4, hidden=(3, 3, 2), outputs=2)


@pytest.mark.parametrize(
    ("make", "simulator"),
    [
        (awkward_program, "icarus"),
        (awkward_program, "ghdl"),
        (constant_program, "icarus"),
        (series_program, "icarus"),
        (series_program, "ghdl"),
        pytest.param(deep_program, "verilator", marks=pytest.mark.slow),
    ],
)
def test_the_bus_passes_with_cocotbext_axi(make, simulator):
    found = check(make(), simulator)
    assert (found.status, found.samples > 400) == ("passed", True), found.detail


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"assign m_axis_tlast = .*;", "assign m_axis_tlast = 0;", "TLAST of result"),
        (
            r"assign s_axis_tready = .*;",
            "reg up = 0; always @(posedge aclk) up <= aresetn; assign s_axis_tready = up;",
            "with a full FIFO",
        ),
        (r"(s_axis_tready_2 <= \w+ \?) 1'b0", r"\1 1'b1", "high during reset"),
        (r"\.rst\(\w+\)", ".rst(1'b0)", "result 0 is"),
        (r"(assign m_axis_tvalid = .*);", r"\1 & m_axis_tready;", "m_axis_tvalid changes"),
        (r"(assign m_axis_tdata = .*);", r"\1 ^ !m_axis_tready;", "m_axis_tdata changes"),
        (r"(assign m_axis_tdata = .*);", r"\1 ^ 1;", "result 0 is"),
        (r"(assign m_axis_tvalid = .*);", r"\1 & aresetn;", "between two clock edges"),
    ],
)
def test_a_fault_in_the_bus_is_found(pattern, replacement, message):
    found = check(series_program(), edit=lambda text: re.sub(pattern, replacement, text))
    assert found.status == "failed" and message in found.detail, found.detail


def test_wrong_data_is_found_when_python_drops_assertions(monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    found = check(
        small_program(), edit=lambda text: text.replace("m_axis_tdata =", "m_axis_tdata = ~")
    )
    assert found.status == "failed" and "result 0 is" in found.detail, found.detail


@pytest.mark.parametrize("error", [-1, 1])
def test_a_wrong_latency_is_found(error):
    latency = exported(small_program(), "axis")[1].bus["latency"]
    found = check(small_program(), latency=latency + error)
    assert found.status == "failed" and "offered" in found.detail, found.detail


@pytest.mark.slow
@pytest.mark.parametrize("name", ["xc7vx485t", "xcvu9p", "xc2v6000", "lfe5u-25f", "ice40hx8k"])
def test_the_netlist_passes_and_takes_no_block_ram(name):
    files, interface = exported(program := deep_program(), "axis")
    netlist = synthesize(files["plant.v"] + files["plant_axis.v"], "plant_axis", parts.parse(name))
    bench = AxisBench(reference_for(program), interface)
    found = carry_out(bench, "synth", "icarus", lambda: netlist_design(netlist, "plant_axis"))
    assert (found.status, netlist.cost.rams) == ("passed", 0), found.detail
