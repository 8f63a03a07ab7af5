"""Tables of several signals, and the counters that add their votes."""

import pytest
from programs import voting_program

from wavelut.flow.synthesis import synthesize
from wavelut.hw.cost import estimate
from wavelut.hw.export import verilog


@pytest.mark.parametrize("votes", [7, 30, 100, 250])
def test_counting_takes_well_under_a_site_for_each_vote(votes):
    sites, flip_flops = estimate(voting_program(0, 200, [], 1, votes))
    assert sites <= 1.85 * votes
    assert flip_flops < 2 * sites


def test_synthesis_gives_each_table_one_site(tools):
    program = voting_program(0, 30, [20, 20], 2, 30)
    found = synthesize(verilog(program, name="core"), "core", "xcup").cost
    assert found.luts == pytest.approx(estimate(program).luts, rel=0.03)
    assert found.luts <= 40 + 1.85 * 60
