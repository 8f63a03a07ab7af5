"""The open Xilinx flow, on stand-ins for its tools, and the files for a vendor's placer."""

import subprocess
from functools import cache

import pytest
import xilinx_tools
from lockstep import differing_cycles

from wavelut.flow.parts import parse
from wavelut.flow.placement import handover_core, handover_top, place_top, why_not_placeable
from wavelut.flow.synthesis import synthesize
from wavelut.model.errors import WavelutError

pytestmark = pytest.mark.usefixtures("tools")

PART = parse("XC7A35TICSG324-1L")
SOURCE = """module top(input clk, input [1:0] a, output [1:0] y); inner inner(clk, a, y); endmodule
module inner(input clk, input [1:0] a, output reg [1:0] y = 0);
reg [39:0] line = 40'h9e3779b97f;
always @(posedge clk) begin if (a[1]) line <= {line, a[0]}; y <= a + line[39]; end
endmodule"""
XDC = xilinx_tools.xdc_for({"clk": 1, "a": 2, "y": 2})
BITSTREAM = b"bits of frames of fasm"
PLACERS = [
    ("openxc7", "nextpnr-xilinx"),
    ("himbaechel", "nextpnr-xilinx"),
    ("himbaechel", "nextpnr-himbaechel"),
]


@cache
def netlist(family="xc7"):
    return synthesize(SOURCE, "top", family)


@cache
def files():
    return handover_top(netlist(), PART, XDC, 100)


@pytest.fixture
def awkward(tmp_path):
    return tmp_path / "my dir" / "é"


@pytest.mark.parametrize(("placer", "name"), PLACERS)
def test_each_placer_gives_a_bitstream_and_a_netlist(awkward, monkeypatch, placer, name):
    xilinx_tools.install(awkward, monkeypatch, placer, name)
    placement = place_top(netlist(), PART, XDC, 100)
    assert (placement.bitstream, placement.fmax_mhz) == (BITSTREAM, 200)
    assert placement.untimed is None
    assert differing_cycles(SOURCE, placement.netlist, 200) == 0


@pytest.mark.parametrize(("placer", "name"), PLACERS)
def test_the_script_runs_the_same_steps(awkward, monkeypatch, placer, name):
    xilinx_tools.install(awkward, monkeypatch, placer, name)
    for file, content in files().items():
        (awkward / file).write_bytes(content)
    script = ["sh", awkward / "openxc7.sh"]
    monkeypatch.setenv("MOCK_FMAX", "99")
    assert subprocess.run(script, timeout=120).returncode == 1
    assert not (awkward / "top.bit").exists()
    monkeypatch.setenv("MOCK_FMAX", "101")
    subprocess.run(script, timeout=120, check=True)
    assert (awkward / "top.bit").read_bytes() == BITSTREAM


def test_timing_through_a_dsp_is_not_established(awkward, monkeypatch):
    xilinx_tools.install(awkward, monkeypatch)
    source = """module top(input clk, input [7:0] a, output reg [15:0] y, output reg z);
    always @(posedge clk) begin y <= a * a; z <= a; end endmodule"""
    xdc = xilinx_tools.xdc_for({"clk": 1, "a": 8, "y": 16, "z": 1})
    placement = place_top(synthesize(source, "top", PART), PART, xdc, 100)
    assert placement.untimed == "nextpnr-xilinx does not time the paths through DSPs"


def test_a_clock_in_the_constraints_must_be_met(awkward, monkeypatch):
    xilinx_tools.install(awkward, monkeypatch)
    missed = place_top(netlist(), PART, XDC + "create_clock -period 2 [get_ports clk]\n", None)
    assert (missed.met, missed.clock_mhz, missed.bitstream) == (False, 500, None)
    assert place_top(netlist(), PART, XDC + "# create_clock -period 2\n", None).met


def test_what_is_missing_is_named(awkward, monkeypatch):
    with monkeypatch.context() as bare:
        bare.setenv("PATH", "")
        assert "put openXC7's nextpnr-xilinx or nextpnr-himbaechel" in why_not_placeable(PART)
    assert why_not_placeable(parse("xc5vlx110")) == "no open placer knows Virtex-5; ISE 14.7 does"
    xilinx_tools.install(awkward, monkeypatch)
    assert "needs the package and the speed grade" in why_not_placeable(parse("xc7a35t"))
    assert "need --pins" in why_not_placeable(PART, pinned=False)
    with pytest.raises(WavelutError, match="gives no PACKAGE_PIN for port y"):
        place_top(netlist(), PART, xilinx_tools.xdc_for({"clk": 1, "a": 2}), None)
    with pytest.raises(WavelutError, match=r"xc7k325tffg900-2/part\.yaml is missing: set DB_DIR"):
        place_top(netlist(), parse("xc7k325tffg900-2"), XDC, None)
    (awkward / "chips" / "xc7a35tcsg324.bin").unlink()
    with pytest.raises(WavelutError, match=r"xc7a35t\.bin is missing: set CHIPDB_DIR"):
        place_top(netlist(), PART, XDC, None)


def test_a_top_level_for_vivado_has_pads_and_a_clock():
    edif = files()["top.edif"].decode()
    counts = [edif.count(f"(cellRef {kind} ") for kind in ("IBUF", "OBUF", "BUFG", "SRLC32E")]
    assert counts == [3, 2, 1, 1]
    assert files()["top.xdc"].decode() == XDC + "create_clock -period 10.000 [get_ports {clk}]\n"
    script = files()["vivado.tcl"].decode()
    assert script.index("the clock is missed") < script.index("write_bitstream")


def test_a_bare_core_for_ise_has_no_pads_and_gives_no_bitstream():
    bare = handover_core(netlist("xc2v"), parse("XC2V6000-4FF1152C"), None, 50)
    assert sorted(bare) == ["ise.sh", "top.edif", "top.ucf"]
    assert b"BUF" not in bare["top.edif"] and b"_INVERTED" not in bare["top.edif"]
    assert b'PERIOD "clock" 20.000 ns' in bare["top.ucf"]
    assert b"xc2v6000-ff1152-4" in bare["ise.sh"] and b"bitgen" not in bare["ise.sh"]
