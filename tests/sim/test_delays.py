"""With the placer's delays, a core works below its Fmax and computes wrongly far above it."""

import re

import pytest
from cores import Core, passed, reference_for
from programs import precise_program, small_program

from wavelut.flow.parts import parse
from wavelut.flow.placement import place
from wavelut.flow.synthesis import synthesize
from wavelut.sim.netlist.delays import timed_design
from wavelut.sim.run.simulation import carry_out

pytestmark = pytest.mark.usefixtures("tools")
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "program"),
    [
        ("hx1k", small_program()),
        pytest.param("lfe5u-12f", small_program(), marks=slow),
        pytest.param("lfe5u-12f", precise_program("mixed"), marks=slow),
        pytest.param("hx8k", precise_program("ram"), marks=slow),
    ],
)
def test_right_below_fmax_and_wrong_at_twice_that(tmp_path, name, program):
    core, part = Core(reference_for(program), tmp_path), parse(name)
    placed = place(synthesize(core.read("plant.v"), "plant", part), part)

    def check(share, sdf=None):
        timing = sdf or placed.sdf.decode(), share * placed.fmax_mhz
        return carry_out(
            core.bench(), "timing", "icarus", lambda: timed_design(placed.netlist, "plant", *timing)
        )

    passed(check(0.9))
    assert re.search(r"port \w+ is -?[\dX]+, expected|measured latency", check(1.8).detail)
    untimed = check(0.9, placed.sdf.decode().replace("IOPATH", "OTHER", 40))
    assert untimed.status == "skipped" and "has no delays for" in untimed.detail
