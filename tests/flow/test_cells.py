"""Our models of DSPs, memories and flip-flops, against the Verilog that they were mapped from."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from cores import Core, reference_for
from designs import EVERY_KIND, OTHER_MODES
from lockstep import differing_cycles
from programs import precise_program

from wavelut.flow.netlist import Netlist
from wavelut.flow.parts import parse
from wavelut.flow.placement import place
from wavelut.flow.synthesis import synthesize
from wavelut.sim.netlist.cells import netlist_verilog
from wavelut.sim.run.failure import CheckFailed

pytestmark = pytest.mark.usefixtures("tools")

SAMPLES = Path(__file__).parents[3] / "shared" / "xilinx-placed"
# A part for each other set of Xilinx cells, and for the families that share one of those.
OTHER_CELLS = ["xcv1000", "xc2v6000", "xc4vlx60", "xc5vlx110", "xcvu9p"]
VIRTEXES = [*OTHER_CELLS, "xcv2000e", "xc2vp30", "xc6vlx240t", "xc7vx485t", "xcvu095"]


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


@cache
def every_kind(name):
    return synthesize(EVERY_KIND, "top", parse(name))


def edited(netlist, kind, change):
    """The netlist after `change` to the first cell whose primitive starts with `kind`."""
    module = netlist.module()
    cells = module["cells"].values()
    change(next(c for c in cells if c["attributes"].get("X_ORIG_TYPE", c["type"]).startswith(kind)))
    return replace(netlist, json=json.dumps({"modules": {"top": module}}))


def flip(parameter, bit):
    def change(cell):
        bits = list(cell["parameters"][parameter])
        bits[-1 - bit] = "10"[bits[-1 - bit] == "1"]
        cell["parameters"][parameter] = "".join(bits)

    return change


@pytest.mark.parametrize("name", ["lfe5u-12f", "up5k", "xc7vx485t", *slow(*OTHER_CELLS)])
def test_a_netlist_equals_its_source(name):
    netlist = every_kind(name)
    assert netlist.cost.dsps == (3 if parse(name).dsps else 0)
    assert netlist.cost.rams >= 4
    assert differing_cycles(EVERY_KIND, netlist) == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", VIRTEXES)
def test_a_core_with_products_and_ram_passes_on_every_virtex(tmp_path, name):
    core, part = Core(reference_for(precise_program("mixed")), tmp_path), parse(name)
    netlist = core.synthesize(part)
    assert netlist.cost.dsps == (2 if part.dsps else 0)
    assert netlist.cost.rams == (1 if part.ram_bits > 512 * 13 else 2)
    check = core.check_netlist(netlist)
    assert check.status == "passed", check.detail


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lfe5u-12f", "up5k", "xc5vlx110", "xc7vx485t", "xcvu9p"])
def test_deep_and_wide_memories_and_cascaded_dsps(name):
    assert differing_cycles(OTHER_MODES, synthesize(OTHER_MODES, "top", parse(name))) == 0


@pytest.mark.parametrize(
    ("name", "untimed"),
    [("lfe5u-12f", None), ("up5k", "nextpnr-ice40 does not time the paths through DSPs")],
)
def test_a_placed_netlist_equals_its_source(name, untimed):
    placement = place(every_kind(name), parse(name))
    assert differing_cycles(EVERY_KIND, placement.netlist, wrapped=True) == 0
    assert placement.untimed == untimed
    assert placement.sdf.startswith(b"(DELAYFILE")


@pytest.mark.parametrize(
    ("name", "kind", "parameter"),
    [("lfe5u-12f", "DP16KD", "INITVAL_00"), ("up5k", "SB_RAM", "INIT_0")],
)
def test_one_changed_bit_of_a_block_ram_shows(name, kind, parameter):
    assert differing_cycles(EVERY_KIND, edited(every_kind(name), kind, flip(parameter, 0))) > 0


@pytest.mark.parametrize(
    ("name", "kind", "parameter", "value"),
    [
        ("lfe5u-12f", "DP16KD", "REGMODE_A", "OUTREG"),
        ("lfe5u-12f", "MULT18X18D", "REG_OUTPUT_CLK", "CLK0"),
        ("up5k", "SB_MAC16", "MODE_8x8", "1"),
        ("xc7vx485t", "RAMB18E1", "DOA_REG", "1"),
        ("xc7vx485t", "DSP48E1", "USE_SIMD", "FOUR12"),
        ("xc7vx485t", "FDRE", "IS_C_INVERTED", "1"),
    ],
)
def test_a_mode_without_a_model_is_refused_by_name(name, kind, parameter, value):
    netlist = edited(every_kind(name), kind, lambda c: c["parameters"].update({parameter: value}))
    with pytest.raises(CheckFailed, match=f"model for {kind} with {parameter}={value}"):
        netlist_verilog(netlist)


def test_an_output_without_a_model_is_refused_by_name():
    def use_overflow(cell):
        cell["connections"]["OVERFLOW"] = [cell["connections"]["A"][0]]
        cell["port_directions"]["OVERFLOW"] = "output"
        cell["connections"]["A"][0] = cell["connections"]["OVERFLOW"][0] = 10**6

    with pytest.raises(CheckFailed, match="model for DSP48E1 with output OVERFLOW in use"):
        netlist_verilog(edited(every_kind("xc7vx485t"), "DSP48E1", use_overflow))


def sample(name):
    if not SAMPLES.is_dir():
        pytest.skip("the placed Xilinx samples are not here")
    placed = Netlist("xc7", "top", (SAMPLES / f"{name}.placed.json").read_text())
    return (SAMPLES / f"{name}.v").read_text(), placed


@pytest.mark.parametrize("name", ["tables", "blocks"])
def test_a_netlist_from_the_real_xilinx_placer_equals_its_source(name):
    assert differing_cycles(*sample(name), cycles=3000) == 0


@pytest.mark.parametrize("inputs", range(2, 7))
def test_a_flipped_bit_of_a_placed_lut_shows(inputs):
    source, placed = sample("tables")
    flipped = edited(placed, f"LUT{inputs}", flip("INIT", 0))
    assert differing_cycles(source, flipped, cycles=3000) > 0


def test_a_flipped_bit_shows_in_the_placed_table_of_a_netlist_without_luts():
    source, placed = sample("blocks")
    assert differing_cycles(source, edited(placed, "RAMB18E1", flip("INIT_00", 7 * 16))) > 0
