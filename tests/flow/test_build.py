"""Synthesis and placement of HDL that did not come from a Program."""

from functools import cache

import pytest
from lockstep import differing_cycles

from wavelut.flow import families
from wavelut.flow.netlist import Cost
from wavelut.flow.parts import parse
from wavelut.flow.placement import SEEDS, place, why_not_placeable
from wavelut.flow.synthesis import reference_cost, synthesize
from wavelut.model.errors import WavelutError

pytestmark = pytest.mark.usefixtures("tools")

ADDER = """module adder(input clk, input [7:0] a, b, output reg [7:0] y);
always @(posedge clk) y <= a + b;
endmodule"""
HUNGRY = """module hungry(input clk, input [7:0] a, b, output reg [15:0] y, output reg [7:0] z);
reg [7:0] rom [0:511]; integer k;
initial for (k = 0; k < 512; k = k + 1) rom[k] = k * k >> 3;
always @(posedge clk) begin y <= a * b; z <= rom[{a, b[0]}]; end
endmodule"""


@cache
def adder(family):
    return synthesize(ADDER, "adder", family)


# Two sites drive the constants, and on an ECP5 four more start and end the carry chain.
@pytest.mark.parametrize(("family", "more"), [("ecp5", 6), ("ice40", 2)])
def test_an_adder_costs_a_lut_and_a_flip_flop_for_each_bit(family, more):
    assert adder(family).cost == Cost(8 + more, 8, 0, 0)
    assert not adder(family).is_placed


def test_the_reference_cost_counts_inverters_and_shift_registers():
    source = """module delay(input clk, a, b, output y, z);
    reg [15:0] line; always @(posedge clk) line <= {line, a};
    assign y = line[15], z = !b;
    endmodule"""
    assert reference_cost(source, "delay") == Cost(2, 0)


@pytest.mark.parametrize(("name", "dsps"), [("lfe5u-12f", 1), ("up5k", 1), ("hx8k", 0)])
def test_a_product_takes_a_dsp_and_a_plain_table_stays_in_luts(name, dsps):
    cost = synthesize(HUNGRY, "hungry", parse(name)).cost
    assert (cost.dsps, cost.rams) == (dsps, 0)
    assert cost.luts > 20


@pytest.mark.parametrize(
    ("family", "kinds", "cost"),
    [
        ("xc7", "DSP48E1 RAMB36E1 RAMB18E1 RAM64M RAM128X1D", Cost(8, 0, 1, 3)),
        ("xc2v", "MULT18X18 RAMB16_S9 RAM64X1D FDRE", Cost(8, 1, 1, 1)),
        ("ecp5", "MULT18X18D DP16KD CCU2C TRELLIS_DPR16X4", Cost(14, 0, 1, 1)),
        ("ice40", "SB_MAC16 SB_RAM40_4K SB_DFFE", Cost(3, 1, 1, 1)),
    ],
)
def test_each_family_counts_its_cells(family, kinds, cost):
    blank = {"parameters": {}, "connections": {"CIN": ["0"], "D": ["0"]}}
    cells = {kind: blank | {"type": kind} for kind in kinds.split()}
    assert families.find(family).cost({"cells": cells, "ports": {}}) == cost


def test_bad_hdl_and_bad_names_are_refused():
    with pytest.raises(WavelutError, match=r"(?s)yosys failed.*syntax error"):
        synthesize("module adder(; endmodule", "adder", "ecp5")
    with pytest.raises(WavelutError, match="'a; stat' is not a module name"):
        synthesize(ADDER, "a; stat", "ecp5")


def test_placement_is_repeatable_and_gives_an_unpinned_bitstream():
    first, second = (place(adder("ice40"), parse("hx1k"), clock_mhz=50) for _ in range(2))
    assert first == second
    assert first.met and first.netlist.is_placed
    assert first.summary()["bitstream"] == "adder.unpinned.bit"
    assert b"\x7e\xaa\x99\x7e" in first.bitstream[:16]  # the iCE40's preamble


def test_a_missed_clock_gives_the_best_fmax_and_no_bitstream():
    plain = place(adder("ice40"), parse("hx1k"))
    missed = place(adder("ice40"), parse("hx1k"), clock_mhz=1.7 * plain.fmax_mhz)
    assert plain.met and not missed.met
    assert missed.bitstream is None
    assert missed.seed in SEEDS
    assert plain.fmax_mhz <= missed.fmax_mhz < missed.clock_mhz


def test_fmax_covers_paths_between_ports():
    source = (
        "module product(input clk, input [7:0] a, b, output [7:0] y); assign y = a * b; endmodule"
    )
    slow = place(synthesize(source, "product", "ice40"), parse("hx1k"))
    assert slow.fmax_mhz < 200


def test_no_ice40_carry_reaches_the_router_with_one_net_on_both_operands():
    source = """module twice(input clk, input [3:0] a, b, output reg [4:0] y = 0);
    always @(posedge clk) y <= a + {b[3:2], a[1], b[0]};
    endmodule"""

    def doubled(module):
        pins = [cell["connections"] for cell in module["cells"].values()]
        return sum("CO" in own and own["I0"] == own["I1"] for own in pins)

    netlist, part = synthesize(source, "twice", "ice40"), parse("hx1k")
    part.fabric.prepare_for_placer(prepared := netlist.module())
    assert (doubled(netlist.module()), doubled(prepared)) == (1, 0)
    assert differing_cycles(source, place(netlist, part).netlist, wrapped=True) == 0


def test_refusals_name_their_cause(tmp_path):
    assert why_not_placeable(parse("hx8k")) is None
    with pytest.raises(WavelutError, match="no open placer knows Virtex-II"):
        place(adder("ecp5"), parse("xc2v6000"))
    with pytest.raises(WavelutError, match="a positive number of MHz, not nan"):
        place(adder("ice40"), parse("hx1k"), clock_mhz=float("nan"))
    with pytest.raises(WavelutError, match=r"cannot read the pins file .*absent\.pcf"):
        place(adder("ice40"), parse("hx1k"), pins=tmp_path / "absent.pcf")
    (tmp_path / "short.pcf").write_text("set_io clk 21\n")
    with pytest.raises(WavelutError, match=r"IO '.*' is unconstrained in PCF"):
        place(adder("ice40"), parse("hx1k"), pins=tmp_path / "short.pcf")


@pytest.mark.parametrize("port", ["clk", "clk_25mhz"])
@pytest.mark.parametrize(
    ("name", "line", "sites", "clock"),
    [
        ("hx1k", "set_io {} {}", "21 1 2", "set_frequency {} {}"),
        ("lfe5u-12f", 'LOCATE COMP "{}" SITE "{}";', "G2 B2 C2", 'FREQUENCY PORT "{}" {} MHZ;'),
    ],
)
def test_a_clock_in_the_pins_file_must_be_met(tmp_path, name, line, sites, clock, port):
    source = "module not1(input clk, a, output y); assign y = !a; endmodule"
    netlist, pins = synthesize(source, "not1", parse(name)), tmp_path / "pins"
    lines = [*map(line.format, ("clk", "a", "y"), sites.split()), clock.format(port, 5000)]
    pins.write_text("\ufeff" + "\r\n".join(lines), encoding="utf-8")
    missed = place(netlist, parse(name), clock_mhz=10 if port == "clk" else None, pins=pins)
    assert (missed.met, missed.clock_mhz, missed.bitstream) == (False, 5000, None)


def test_a_core_too_large_for_its_part():
    source = """module wide(input clk, input [199:0] a, output [199:0] y);
    assign y = ~a;
    endmodule"""
    message = r"with its port registers, the core needs \d+ LUT sites, and lp384 has 384"
    with pytest.raises(WavelutError, match=message):
        place(synthesize(source, "wide", "ice40"), parse("lp384"))
