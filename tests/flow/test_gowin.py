"""Gowin parts, from their names to a bitstream, on the real tools."""

from functools import cache

import designs
import pytest
from lockstep import differing_cycles

from wavelut.flow import wrapper
from wavelut.flow.parts import parse
from wavelut.flow.placement import place, why_not_placeable
from wavelut.flow.synthesis import synthesize
from wavelut.model.errors import WavelutError

pytestmark = pytest.mark.usefixtures("tools")

NANO_9K = parse("GW1NR-LV9QN88PC6/I5")
# Sums with constant operands, a comparison that ends a chain, and the other two multipliers.
ARITHMETIC = designs.design(
    designs.registers("o1", 16, "o1 <= a - 16'd12345;"),
    designs.registers("o2", 16, "o2 <= 16'd4321 - a + b;"),
    designs.registers("o3", 1, "o3 <= r < w;"),
    designs.registers("o4", 14, "o4 <= $signed(d[6:0]) * $signed(r[6:0]);"),
    designs.registers("o5", 56, "o5 <= $signed(d[29:0]) * $signed(d[55:30]);"),
    designs.rom("o6", 36, 6),
    designs.lut_ram("o7", 1, 4),
)


@cache
def placed(source, part=NANO_9K):
    netlist = synthesize(source, "top", part)
    return netlist, place(netlist, part)


@pytest.mark.parametrize(
    ("text", "family", "device", "package", "luts", "ffs"),
    [
        ("GW1NR-LV9QN88PC6/I5", "gw1n", "gw1nr-9", "qn88p", 8640, 6480),
        ("gw2a-lv18pg256c8-i7", "gw2a", "gw2a-18", "pg256", 20_736, 15_552),
        ("GW2AR-LV18QN88C8I7", "gw2a", "gw2ar-18", "qn88", 20_736, 15_552),
        ("GW1NSR-LV4CQN48PC6/I5", "gw1n", "gw1nsr-4", "cqn48p", 4608, 3456),
        ("GW1NZ-1", "gw1n", "gw1nz-1", None, 1152, 864),
    ],
)
def test_names(text, family, device, package, luts, ffs):
    part = parse(text)
    assert (part.family, part.device, part.package) == (family, device, package)
    assert (part.luts, part.ffs) == (luts, ffs)
    assert "/" not in part.name and parse(part.name) == part


def test_a_part_that_cannot_be_placed_says_why():
    assert "needs the whole part number" in why_not_placeable(parse("gw1n-9"))
    part = parse("GW1N-LV1XY99C6/I5")
    with pytest.raises(WavelutError, match="know no part GW1N-LV1XY99C6/I5"):
        part.fabric.spare_pins(part, None)


@pytest.mark.parametrize(
    ("source", "part"),
    [
        pytest.param(designs.EVERY_KIND, NANO_9K, id="every kind"),
        pytest.param(ARITHMETIC, NANO_9K, id="arithmetic", marks=pytest.mark.slow),
        pytest.param(
            designs.OTHER_MODES, parse("GW2AR-LV18QN88C8/I7"), id="gw2a", marks=pytest.mark.slow
        ),
        pytest.param(
            designs.EVERY_KIND, parse("GW1N-LV4QN48C6/I5"), id="gw1n-4", marks=pytest.mark.slow
        ),
    ],
)
def test_both_netlists_equal_their_source_and_give_a_bitstream(source, part):
    netlist, placement = placed(source, part)
    assert differing_cycles(source, netlist) == 0
    assert differing_cycles(source, placement.netlist, wrapped=True) == 0
    assert "does not time the paths through DSPs" in placement.untimed
    assert placement.bitstream_name == "top.unpinned.fs"
    assert b"\n1010010111000011\n" in placement.bitstream[:400]  # the preamble, as text


def test_the_placer_times_every_cell_but_the_dsps():
    _, placement = placed(designs.EVERY_KIND, NANO_9K)
    assert placement.untimed.endswith("DSPs")
    entries = placement.sdf.decode().split("(CELLTYPE ")[2:]
    untimed = {entry.split('"')[1] for entry in entries if "IOPATH" not in entry}
    # The ALUs that start a chain have no input, and the LUTs that hold a LUT RAM have no output.
    assert not [kind for kind in untimed - {"LUT4"} if kind.startswith(("LUT", "DFF", "RAM"))]
    assert "passthrough" not in placement.sdf.decode()


def test_the_sites_are_close_to_those_that_the_placer_takes():
    netlist, placement = placed(designs.EVERY_KIND, NANO_9K)
    counted = NANO_9K.fabric.cost(wrapper.with_serial_ports(netlist))
    assert counted.luts == pytest.approx(placement.cost.luts, rel=0.1)
    assert (counted.dsps, counted.rams) == (placement.cost.dsps, placement.cost.rams) == (3, 4)


def test_a_configuration_pin_is_freed_only_if_it_is_used():
    def freed(pin):
        (packer,) = NANO_9K.fabric.placer(NANO_9K, f'IO_LOC "a" {pin};\n').packers
        return [word for word in packer if word.endswith("_as_gpio")]

    assert (freed(10), freed(59)) == ([], ["--mspi_as_gpio"])


@pytest.mark.slow
def test_a_pins_file_must_place_every_port(tmp_path):
    source = "module top(input clk, input [1:0] a, output y); assign y = ^a; endmodule"
    netlist, pins = synthesize(source, "top", NANO_9K), tmp_path / "board.cst"
    places = {"clk": 52, "a[0]": 3, "a[1]": 56, "y": 10}
    lines = [f'IO_LOC "{port}" {pin};\r\n' for port, pin in places.items()]
    pins.write_text("".join(lines), newline="")
    assert place(netlist, NANO_9K, pins=pins).bitstream_name == "top.fs"
    pins.write_text("".join(lines[:-1]), newline="")
    with pytest.raises(WavelutError, match="Unconstrained IO"):
        place(netlist, NANO_9K, pins=pins)
