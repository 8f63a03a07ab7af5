import pytest
from programs import layered_program, small_program

from wavelut.flow import parts
from wavelut.flow.placement import place
from wavelut.flow.synthesis import synthesize
from wavelut.hw.compile.area import count
from wavelut.hw.compile.lower import Style, lower
from wavelut.hw.compile.pipeline import Pipeline
from wavelut.hw.compile.schedule import find_family, schedule
from wavelut.hw.export import verilog
from wavelut.model.errors import WavelutError


def test_a_higher_clock_takes_more_stages_and_flip_flops():
    program = layered_program(0, 8, [6], 2)
    slow, medium, fast = (schedule(program, clock_mhz=clock) for clock in (25, 150, 350))
    assert 1 == slow.latency < medium.latency < fast.latency
    assert slow.cost.ffs < medium.cost.ffs < fast.cost.ffs


def test_a_faster_family_takes_fewer_stages():
    program = layered_program(0, 8, [6], 2)
    xcup, ice40 = (schedule(program, clock_mhz=100, family=name) for name in ("xcup", "ice40"))
    assert xcup.latency < ice40.latency


@pytest.mark.parametrize(("inputs", "hidden"), [(4, [30]), (8, [24, 8])])
def test_the_flip_flops_of_a_large_core_fit_beside_its_luts(inputs, hidden):
    cost = schedule(layered_program(0, inputs, hidden, 1)).cost
    assert cost.luts > 500
    assert cost.ffs < 1.3 * cost.luts


@pytest.mark.parametrize("family", [None, "ecp5"])
@pytest.mark.parametrize("cycles", [1, 2, 3])
def test_the_default_clock_gives_way_to_a_latency(cycles, family):
    program = layered_program(0, 8, [6], 2)
    assert schedule(program, family=family).latency > cycles
    assert schedule(program, family=family, max_latency=cycles).latency <= cycles


def test_a_rotated_window_saves_a_cycle_in_each_layer():
    program, family = layered_program(0, 8, [6], 1, address_bits=(5,)), find_family(None)
    plain, rotated = (
        Pipeline(lower(program, family, Style(100, rotated=rotated))) for rotated in (False, True)
    )
    assert (plain.latency, rotated.latency) == (3, 2)


def test_retiming_saves_flip_flops_and_keeps_the_clock():
    family = find_family(None)
    pipeline = Pipeline(lower(layered_program(0, 8, [6, 3], 2), family, Style(6.6)))
    before = count(pipeline, family)
    pipeline.retime(family, 6.6)
    after = count(pipeline, family)
    assert after.ffs < 0.95 * before.ffs
    assert after.luts <= 1.01 * before.luts
    assert max(cell.ns for cell in pipeline.cells) <= 6.6 - family.delays.register


def test_any_core_of_tables_can_take_one_cycle():
    assert schedule(small_program(), max_latency=1).latency == 1


def test_a_clock_does_not_give_way_to_a_latency():
    program = layered_program(0, 8, [6], 2)
    least = schedule(program, clock_mhz=150, max_latency=1).latency
    assert 1 < least < schedule(program, clock_mhz=150).latency


@pytest.mark.parametrize("clock_mhz", [0, -5, float("nan"), float("inf")])
def test_an_impossible_clock_is_refused(clock_mhz):
    with pytest.raises(WavelutError, match="a clock must be a positive number of MHz"):
        schedule(small_program(), clock_mhz=clock_mhz)


def test_an_unknown_family_is_refused():
    with pytest.raises(WavelutError, match=r"unknown FPGA family 'max10'; choose from .*xcup"):
        schedule(small_program(), family="max10")


@pytest.mark.slow
@pytest.mark.parametrize("clock_mhz", [50, 100, 150, 200, 350])
def test_the_clock_is_met_on_an_ecp5(tools, clock_mhz):
    program = layered_program(1, 16, [], 7, fan_in=5, address_bits=(5, 5, 6))
    text = verilog(program, name="core", clock_mhz=clock_mhz)
    netlist = synthesize(text, "core", "ecp5")
    assert place(netlist, parts.parse("LFE5U-85F-8BG756C"), clock_mhz=clock_mhz).met
