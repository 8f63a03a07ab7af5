import pytest

from wavelut.flow.families.xilinx import xdc
from wavelut.model.errors import WavelutError

MODULE = {
    "ports": {
        "clk": {"direction": "input", "bits": [2]},
        "y": {"direction": "output", "bits": [3, 4]},
    }
}
PINS = """set_property PACKAGE_PIN E3 [get_ports clk]
set_property LOC A1 [get_ports y[0]]
set_property package_pin a2 [get_ports "y\\[1\\]"]
"""


@pytest.mark.parametrize(
    "standards",
    [
        "set_property IOSTANDARD LVCMOS33 [get_ports *]",
        "set_property IOSTANDARD LVCMOS33 [get_ports]",
        "set_property -quiet IOSTANDARD {LVCMOS33} [get_ports -quiet { clk y[*] }] ;# it's {odd",
        "set_property -dict {IOSTANDARD \\\n LVCMOS33} \\\n [get_ports {c?k y}]",
        "set_property IOSTANDARD LVCMOS33 [all_inputs]; "
        "set_property IOSTANDARD LVCMOS33 [all_outputs]",
        "set_property IOSTANDARD LVTTL [get_ports *]\n"
        "set_property IOSTANDARD LVCMOS33 [get_ports *]",
        "set_property IOSTANDARD LVCMOS33 [get_ports *]\n#set_property LOC B1 [get_ports clk]\n"
        "set_property LOC B1 [get_ports unused]\nset_property CFGBVS VCCO [current_design]\n"
        "set_property INTERNAL_VREF 0.675 [get_iobanks 34]\nset_false_path -to [get_ports y]",
    ],
)
def test_each_spelling_gives_the_same_plain_file(standards):
    assert xdc.for_placer(xdc.assignments(PINS + standards, MODULE)) == (
        "set_property -dict {LOC E3 IOSTANDARD LVCMOS33} [get_ports {clk}]\n"
        "set_property -dict {LOC A1 IOSTANDARD LVCMOS33} [get_ports {y[0]}]\n"
        "set_property -dict {LOC A2 IOSTANDARD LVCMOS33} [get_ports {y[1]}]\n"
    )


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("", "gives no IOSTANDARD for port clk, nor for 2 more"),
        ("set_property -dict {LOC E3 IOSTANDARD X} [get_ports *]", r"clk and y\[0\] on pin E3"),
        ("set_property LOC $pin [get_ports clk]", "line 4 .* one plain value"),
        ("set_property LOC B1 $port", r"line 4 .* names ports as \$port"),
        ("set_property LOC B1 [get_ports -regexp c.*]", "line 4 .* names ports as"),
        ("\nset_property LOC B1 [get_ports {clk]", "line 5 .* without its partner"),
        ("set_property LOC", "line 4 .* needs a property, a value and a port"),
    ],
)
def test_what_cannot_be_read_is_refused_by_its_line(ending, message):
    with pytest.raises(WavelutError, match=message):
        xdc.assignments(PINS + ending, MODULE)


def test_clocks():
    text = """create_clock -add -name sys -period 10.00 -waveform {0 5} [get_ports { clk }];
    create_clock -name virtual -period 1
    # create_clock -period 2 [get_ports clk]
    create_clock [get_nets other] -period 8"""
    assert xdc.clocks(text) == {"clk": 100, "other": 125}
    with pytest.raises(WavelutError, match=r"line 1 .* -period is not a plain number"):
        xdc.clocks("create_clock -period $period [get_ports clk]")
