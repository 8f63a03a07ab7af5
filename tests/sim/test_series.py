"""A core with delay lines passes every stage, and faults in its memory are found."""

import re

import pytest
from cores import Core, reference_for
from programs import series_program

from wavelut.flow.parts import parse
from wavelut.flow.placement import place

pytestmark = pytest.mark.usefixtures("tools")


@pytest.fixture
def core(tmp_path):
    return Core(reference_for(series_program()), tmp_path)


def test_delay_lines_pass_all_three_stages(core):
    netlist = core.synthesize("ecp5")
    placed = place(netlist, parse("lfe5u-12f")).netlist
    for check in core.check_rtl(), core.check_netlist(netlist), core.check_netlist(placed):
        assert check.status == "passed", check.detail


def test_delay_lines_pass_in_vhdl(core):
    check = core.check_rtl("ghdl")
    if check.status == "skipped":
        pytest.skip(check.detail)
    assert check.status == "passed", check.detail


@pytest.mark.parametrize("lag", [1, 3])
@pytest.mark.parametrize(
    ("signal", "stuck", "found_by"),
    [("rst", 0, r"vector \w+ a reset"), ("in_valid", 1, "random vector")],
)
def test_a_stage_that_ignores_reset_or_gaps_fails(core, lag, signal, stuck, found_by):
    stage = rf"(x_u_lag{lag} <= .*?)\b{signal}\b"
    core.edit("plant.v", lambda text: re.sub(stage, rf"\g<1>1'b{stuck}", text))
    check = core.check_rtl()
    assert check.status == "failed"
    assert re.search(rf"\({found_by} \d+\): port y_y is", check.detail)


@pytest.mark.parametrize(("key", "right"), [("horizon", 0), ("warmup", 3)])
def test_a_wrong_horizon_or_warmup_fails(core, key, right):
    core.edit_interface(lambda interface: interface.update({key: 1}))
    assert f"gives the {key} 1, and the model has {right}" in core.check_rtl().detail
