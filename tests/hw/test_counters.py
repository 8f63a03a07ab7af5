"""Tables of several signals, and the counters that add their votes."""

import re

import pytest
from programs import voting_program

from wavelut.flow.synthesis import synthesize
from wavelut.hw.cost import estimate
from wavelut.hw.export import export, verilog


@pytest.mark.parametrize("votes", [7, 30, 100, 250])
def test_counting_takes_well_under_a_site_for_each_vote(votes):
    sites, flip_flops = estimate(voting_program(0, 200, [], 1, votes))
    assert sites <= 1.85 * votes
    assert flip_flops < 2 * sites


def test_synthesis_gives_each_table_one_site(tools):
    program = voting_program(0, 30, [20, 20], 2, 30)
    netlist = synthesize(verilog(program, name="core"), "core", "xcup")
    # Yosys would compile its rule for this cell once for each table.
    assert not re.search(r"Using template .*shift", netlist.log)
    found = netlist.cost
    assert found.luts == pytest.approx(estimate(program).luts, rel=0.03)
    assert found.luts <= 40 + 1.85 * 60


def test_tables_of_one_shape_share_a_vhdl_type():
    vhdl = export(voting_program(0, 30, [20, 20], 2, 30), name="core")["core.vhd"]
    shapes = re.findall(r"type \w+ is (array .*)", vhdl)
    assert len(shapes) == len(set(shapes)) > 0
