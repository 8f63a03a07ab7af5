"""The open Xilinx flow, on stand-ins for its tools, and the files for a vendor's placer."""

import gzip
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest
import xilinx_tools
from lockstep import differing_cycles

from wavelut.flow.families.xilinx import before_packing, handover, shaping
from wavelut.flow.netlist import Netlist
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
    ("shim", "nextpnr-xilinx"),
    ("himbaechel", "nextpnr-xilinx"),
    ("himbaechel", "nextpnr-himbaechel"),
]


@cache
def netlist(family="xc7"):
    return synthesize(SOURCE, "top", family)


@cache
def files():
    return handover_top(netlist(), PART, XDC, 100)


def run_script(folder, files):
    """The last words of openxc7.sh, if it fails."""
    for name, content in files.items():
        (folder / name).write_bytes(content)
    done = subprocess.run(
        ["sh", folder / "openxc7.sh"], timeout=120, capture_output=True, text=True
    )
    return done.stderr.splitlines()[-1] if done.returncode else None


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
    monkeypatch.setenv("MOCK_FMAX", "99")
    assert run_script(awkward, files()) == "99 MHz misses the clock of 100 MHz"
    assert not (awkward / "top.bit").exists()
    monkeypatch.setenv("MOCK_FMAX", "101")
    assert run_script(awkward, files()) is None
    assert (awkward / "top.bit").read_bytes() == BITSTREAM


def test_timing_through_a_dsp_is_not_established(awkward, monkeypatch):
    xilinx_tools.install(awkward, monkeypatch)
    placement = place_top(product(), PART, PRODUCT_XDC, 100)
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
    with pytest.raises(
        WavelutError, match=r"xc7k325tffg900-2/part\.yaml is missing: set DB_DIR or"
    ):
        place_top(netlist(), parse("xc7k325tffg900-2"), XDC, None)
    (awkward / "chips" / "xc7a35tcsg324.bin").unlink()
    with pytest.raises(WavelutError, match=r"xc7a35t\.bin is missing: set CHIPDB_DIR"):
        place_top(netlist(), PART, XDC, None)


def test_a_clock_on_a_misnamed_port_must_be_met_too(awkward, monkeypatch):
    xilinx_tools.install(awkward, monkeypatch, "himbaechel")
    xdc = XDC + "create_clock -add -name sys -period 2.0 -waveform {0 1} [get_ports CLK500];\n"
    missed, handed = place_top(netlist(), PART, xdc, None), handover_top(netlist(), PART, xdc, None)
    assert (missed.met, missed.clock_mhz) == (False, 500)
    assert run_script(awkward, handed) == "200 MHz misses the clock of 500 MHz"
    assert handed["top.xdc"].endswith(b"create_clock -period 2.000 [get_ports {clk}]\n")


def test_a_narrow_miss_is_tried_with_other_seeds_and_a_wide_one_is_not(awkward, monkeypatch):
    xilinx_tools.install(awkward, monkeypatch)
    monkeypatch.setenv("MOCK_FMAX", "95,90,101,120")
    served = place_top(netlist(), PART, XDC, 100)
    assert (served.met, served.summary()["seed"], served.fmax_mhz) == (True, 3, 101)
    assert place_top(netlist(), PART, XDC, 200).fmax_mhz == 95


def test_a_pins_file_as_vendors_write_it_reaches_the_placer(awkward, monkeypatch):
    xilinx_tools.install(awkward, monkeypatch)
    xdc = """set_property -dict { PACKAGE_PIN E3  IOSTANDARD LVCMOS33 } [get_ports { clk }]; #Sch
    set_property IOSTANDARD LVCMOS18 [get_ports *]
    """ + "".join(
        f"set_property PACKAGE_PIN A{k} [get_ports {{ {port} }}];\n"
        for k, port in enumerate(("a[0]", "a[1]", "y[0]", "y[1]"))
    )
    cells = place_top(netlist(), PART, xdc, None).netlist.module()["cells"]
    assert cells["clk"]["attributes"] == {"LOC": "E3", "IOSTANDARD": "LVCMOS18"}
    assert cells["y[1]"]["attributes"] == {"LOC": "A3", "IOSTANDARD": "LVCMOS18"}
    assert run_script(awkward, handover_top(netlist(), PART, xdc, None)) is None


def test_a_file_that_only_vivado_can_run_is_handed_over_and_refused_by_the_script(tmp_path):
    handed = handover_top(netlist(), PART, "foreach p {a y} {puts $p}\n", None)
    assert "line 1 of the pins file uses Tcl's foreach" in run_script(tmp_path, handed)
    assert handed["top.xdc"].startswith(b"foreach")


PRODUCT = """module top(input clk, input [7:0] a, output reg [15:0] y = 0, output reg z = 0);
always @(posedge clk) begin y <= a * a; z <= a; end endmodule"""
PRODUCT_XDC = xilinx_tools.xdc_for({"clk": 1, "a": 8, "y": 16, "z": 1})


@cache
def product():
    return synthesize(PRODUCT, "top", PART)


@pytest.mark.parametrize("placer", ["openxc7", "shim", "himbaechel"])
def test_a_dsp_gets_the_constants_that_cannot_be_routed(awkward, monkeypatch, placer):
    xilinx_tools.install(awkward, monkeypatch, placer)
    placement = place_top(product(), PART, PRODUCT_XDC, None)
    tied = re.findall(r"DSP_0_(\w+)\.DSP_(...)_L", placement.bitstream.decode())
    assert sorted(tied) == sorted((pin, "GND") for pin in xilinx_tools.UNROUTABLE)
    assert placement.bitstream.count(b"_INVERTED[") == len(tied)
    assert differing_cycles(PRODUCT, placement.netlist, 100) == 0


def test_a_fasm_without_those_constants_is_not_packed(awkward, monkeypatch):
    xilinx_tools.install(awkward, monkeypatch)
    monkeypatch.setattr(shaping, "_request_tie_offs", lambda dsp: None)
    with pytest.raises(WavelutError, match="FASM lacks the constant on INMODE0"):
        place_top(product(), PART, PRODUCT_XDC, None)
    refusal = run_script(awkward, handover_top(product(), PART, PRODUCT_XDC, None))
    assert "FASM lacks the constant on INMODE0" in refusal and not (awkward / "top.bit").exists()


@pytest.mark.parametrize("start", [0, 5])
def test_lut_ram_is_refused_only_if_it_lost_start_values(awkward, monkeypatch, start):
    xilinx_tools.install(awkward, monkeypatch, "himbaechel")
    source = f"""module top(input clk, input [5:0] a, b, output reg [2:0] y);
    reg [2:0] m [0:63]; integer k; initial for (k = 0; k < 64; k = k + 1) m[k] = {start} * k;
    always @(posedge clk) begin m[a] <= b; y <= m[b] ^ y; end endmodule"""
    xdc, memory = (
        xilinx_tools.xdc_for({"clk": 1, "a": 6, "b": 6, "y": 3}),
        synthesize(source, "top", PART),
    )
    if start:
        with pytest.raises(WavelutError, match="dropped the start values of LUT RAM"):
            place_top(memory, PART, xdc, None)
    else:
        assert place_top(memory, PART, xdc, None).untimed.endswith("LUT RAM")


def routed(name):
    """A file from the real placer."""
    path = Path(__file__).parents[3] / "shared" / "xilinx-placed" / f"{name}.gz"
    if not path.is_file():
        pytest.skip("the routed Xilinx samples are not here")
    return gzip.decompress(path.read_bytes()).decode()


@pytest.mark.parametrize("name", ["plant.routed", "plant.precyinit", "sine.routed"])
def test_a_core_that_the_real_placer_routed_equals_its_source(name):
    source = routed(name.partition(".")[0] + ".v")
    top, netlist = (
        re.search(r"module (\w+)", source)[1],
        Netlist("xc7", "top", routed(f"{name}.json")),
    )
    ports = {n: p for n, p in netlist.module()["ports"].items() if n != "clk"}
    # The source, with the register that each port has in the netlist.
    declared = "".join(
        f", {p['direction']} {'reg' * (p['direction'] == 'output')} [{len(p['bits']) - 1}:0] {n}"
        for n, p in ports.items()
    )
    registers = "".join(
        f"reg [63:0] {n}_; always @(posedge clk) {n}_ <= {n};"
        if p["direction"] == "input"
        else f"wire [63:0] {n}_; always @(posedge clk) {n} <= {n}_;"
        for n, p in ports.items()
    )
    core = f"{top} core(.clk(clk), {', '.join(f'.{n}({n}_)' for n in ports)});"
    wrapped = f"{source}\nmodule top(input clk{declared}); {registers} {core} endmodule"
    assert differing_cycles(wrapped, netlist, 400) == 0


def test_the_real_placers_faults_are_named():
    with pytest.raises(before_packing.Unfit, match="lacks the constant on INMODE0 of DSP_L_X22"):
        before_packing.checked_fasm(routed("sine.fasm"))
    with pytest.raises(WavelutError, match="dropped the start values of LUT RAM"):
        differing_cycles(routed("lutram.v"), Netlist("xc7", "top", routed("lutram.lost-init.json")))


def test_a_carry_in_that_became_a_parameter_is_restored():
    chain = {"type": "CARRY4", "parameters": {"PRECYINIT_CONST": "1"}, "attributes": {}}
    module = {"cells": {"c": chain | {"connections": {"CYINIT": []}}}, "netnames": {}}
    restored = PART.fabric.restore_primitives(module | {"ports": {"a": {"bits": [2]}}})
    assert restored["cells"]["c"]["connections"] == {"CYINIT": ["1"]}


VIVADO_PARTS = """xc7a35tcpg236-1 xc7a35tcsg324-1 xc7a35tcsg324-2 xc7a35tcsg324-2L xc7a35ticsg324-1L
xc7a35tlcsg324-2L xc7s50csga324-1 xc7s50csga324-1IL xcvu9p-flga2104-2-e xcvu9p-flga2104-2-i
xcvu9p-flga2104-2L-e xcvu9p-flga2104-2-e-es1 xcvu9p_CIV-flga2104-2-e xcu50-fsvh2104-2-e
xcu50-fsvh2104-2LV-e xcu50-fsvh2104-2L-e"""


@pytest.mark.skipif(not shutil.which("tclsh"), reason="needs Tcl")
@pytest.mark.parametrize(
    ("named", "pinned", "taken"),
    [
        ("xc7a35tcsg324-2", True, "xc7a35tcsg324-2"),
        ("xc7a35tlcsg324-2L", True, "xc7a35tlcsg324-2L"),
        ("XC7A35T-L1CSG324I", True, "xc7a35ticsg324-1L"),
        ("XC7S50-L1CSGA324I", True, "xc7s50csga324-1IL"),
        ("XCVU9P-2FLGA2104I", True, "xcvu9p-flga2104-2-i"),
        ("xcu50-fsvh2104-2L-e", True, "xcu50-fsvh2104-2L-e"),
        ("xc7a35t", False, "xc7a35tcpg236-1"),
        ("xc7a35t", True, "pins need a package"),
        ("xc7a35tcsg324-3", True, "Vivado has no xc7a35tcsg324-3"),
    ],
)
def test_vivado_gets_the_part_that_was_named(named, pinned, taken):
    vivado = f"""proc get_parts {{quiet glob}} {{lsearch -all -inline {{{VIVADO_PARTS}}} $glob}}
    proc unknown args {{}}
    proc link_design args {{puts [lindex $args 3]; exit}}
    if {{[catch {{{handover._vivado("top", parse(named), pinned, False)}}} why]}} {{puts $why}}
    """
    done = subprocess.run(["tclsh"], input=vivado, capture_output=True, text=True, timeout=60)
    assert done.stdout.splitlines()[-1].partition(":")[0] == taken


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
