"""Correct cores pass at every stage, and one wrong table word fails at every stage."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from cores import Core, change_one_word, passed, reference_for
from programs import Draft, random_program, small_program

from wavelut.flow.netlist import Netlist
from wavelut.flow.parts import parse
from wavelut.flow.placement import place
from wavelut.model.program import Sum
from wavelut.sim.run.inlining import inline_tables
from wavelut.sim.run.simulators import BY_NAME as SIMULATORS

pytestmark = pytest.mark.usefixtures("tools")
slow = pytest.mark.slow


@pytest.fixture
def core(tmp_path):
    return Core(reference_for(small_program()), tmp_path / "my dir" / "é")


def assert_mismatch(check, stage):
    assert check.status == "failed"
    assert re.match(
        rf"stage {stage} on {check.simulator}: sample \d+ \(.*\): port y_y is \d+, expected \d+",
        check.detail,
    )
    assert re.search(r"\$var .* y_y", check.waveform.decode())


def test_the_hdl_passes_on_all_simulators_at_once(core):
    with ThreadPoolExecutor(2) as pool:
        checks = list(pool.map(core.check_rtl, SIMULATORS))
    for check in map(passed, checks):
        assert check.latency == json.loads(core.read("interface.json"))["latency"]
        assert check.samples > 40 + 50
        assert json.loads(json.dumps(asdict(check)))["stage"] == "rtl"
        assert check.waveform is None


@pytest.mark.parametrize("name", ["xc2v6000", "xc7vx485t", "lfe5u-12f", "hx1k"])
def test_netlists_pass(core, name):
    part = parse(name)
    netlist = core.synthesize(part.family)
    assert passed(core.check_netlist(netlist)).stage == "synth"
    if not part.family.startswith("xc"):
        placement = place(netlist, part)
        assert len(placement.bitstream) > 30_000
        check = passed(core.check_netlist(placement.netlist))
        assert check.stage == "placed"
        assert "without delays" in check.detail


def test_one_changed_table_word_fails_each_of_the_three_stages(core):
    change_one_word(core)
    assert_mismatch(core.check_rtl(), "rtl")
    netlist = core.synthesize("ecp5")
    assert_mismatch(core.check_netlist(netlist), "synth")
    assert_mismatch(core.check_netlist(place(netlist, parse("lfe5u-12f")).netlist), "placed")


@pytest.mark.parametrize("simulator", ["ghdl", pytest.param("verilator", marks=slow)])
def test_one_changed_table_word_fails_on_the_other_simulators(core, simulator):
    change_one_word(core)
    check = core.check_rtl(simulator)
    if check.status == "skipped":
        pytest.skip(check.detail)
    assert_mismatch(check, "rtl")


def test_a_core_wider_than_its_package_is_placed_and_verified(tmp_path):
    draft = Draft()
    terms = tuple(draft.input(f"x{index}", 12, signed=index == 0) for index in range(4))
    core = Core(reference_for(draft.finish(y=draft.add(Sum("y", terms)))), tmp_path)
    placement = place(core.synthesize("ice40"), parse("up5k-sg48"))  # 66 port bits, 39 pins
    assert placement.wrapped
    passed(core.check_netlist(placement.netlist))


@pytest.mark.parametrize(
    ("name", "line", "sites"),
    [
        ("hx1k-tq144", "set_io {} {}", "21 1 2 3 4 7 8 9 10 11 12"),
        ("lfe5u-25f-6bg381c", 'LOCATE COMP "{}" SITE "{}";', "G2 B2 C2 C1 D2 D1 E2 E1 H3 R1 T1"),
    ],
)
def test_a_pins_file_gives_a_pinned_bitstream_that_is_verified_through_its_pins(
    tmp_path, name, line, sites
):
    draft = Draft()
    terms = (draft.input("a", 2), draft.input("b", 2))
    core = Core(
        reference_for(draft.finish(y=draft.add(Sum("y", terms)))), tmp_path / "my dir" / "é"
    )
    ports = "clk rst in_valid out_valid x_a[0] x_a[1] x_b[0] x_b[1] y_y[0] y_y[1] y_y[2]"
    pins = core.folder / "board pins"
    pins.write_text("\n".join(map(line.format, ports.split(), sites.split())) + "\n")
    part = parse(name)
    placement = place(core.synthesize(part.family), part, pins=pins)
    assert (placement.bitstream_name, placement.wrapped) == ("plant.bit", False)
    passed(core.check_netlist(placement.netlist))


def test_a_core_without_inputs(tmp_path):
    draft = Draft()
    core = Core(reference_for(draft.finish(y=draft.add(Sum("y", (), 5)))), tmp_path)
    passed(core.check_rtl())
    passed(core.check_netlist(place(core.synthesize("ice40"), parse("hx1k")).netlist))


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ({"type": "ALU54B", "parameters": {}}, "no simulation model for ALU54B"),
        (
            {"type": "TRELLIS_COMB", "parameters": {"MODE": "OTHER"}},
            "no simulation model for TRELLIS_COMB with MODE=OTHER",
        ),
    ],
)
def test_a_cell_without_a_model_is_refused_by_name(core, cell, message):
    module = {"ports": {}, "cells": {"cell": cell | {"connections": {}}}}
    check = core.check_netlist(Netlist("ecp5", "plant", json.dumps({"modules": {"plant": module}})))
    assert check.status == "failed"
    assert message in check.detail


@slow
def test_verilator_runs_a_placed_netlist(core):
    placement = place(core.synthesize("ecp5"), parse("lfe5u-12f"))
    passed(core.check_netlist(placement.netlist, "verilator"))


@slow
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", ["xc7vx485t", "lfe5u-12f", "hx8k"])
def test_random_programs_pass_every_stage(tmp_path, name, seed):
    core, part = Core(reference_for(random_program(seed)), tmp_path), parse(name)
    netlist = core.synthesize(part.family)
    passed(core.check_netlist(netlist))
    if not part.family.startswith("xc"):
        passed(core.check_netlist(place(netlist, part).netlist))


@pytest.mark.parametrize("simulator", ["icarus", "ghdl", pytest.param("verilator", marks=slow)])
@pytest.mark.parametrize(("neuron", "source"), [("h0", "b"), ("y", "h0")])
def test_a_mismatch_is_traced_to_the_first_neuron_that_differs(core, simulator, neuron, source):
    change_one_word(core, f"{neuron}_{source}", bit=2)
    check = core.check_rtl(simulator)
    if check.status == "skipped":
        pytest.skip(check.detail)
    assert f"the first neuron that differs is '{neuron}', which should be" in check.detail


@slow
def test_a_long_run_on_verilator_passes_and_finds_a_changed_word(tmp_path):
    core = Core(reference_for(small_program(), vectors=1_600_000), tmp_path)
    assert passed(core.check_rtl("verilator")).samples > 1_600_000
    change_one_word(core)
    assert_mismatch(core.check_rtl("verilator"), "rtl")


def test_every_table_of_an_export_can_be_inlined_on_its_own_lines(core):
    verilog = core.read("plant.v")
    core.edit("plant.v", lambda text: inline_tables(text.encode()).decode())
    assert "function" not in core.read("plant.v")
    assert core.read("plant.v").count("\n") == verilog.count("\n")
    passed(core.check_rtl())
