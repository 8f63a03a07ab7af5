import pytest

from wavelut.boards import catalog, loader
from wavelut.flow.families.xilinx import xdc
from wavelut.model.errors import WavelutError


@pytest.mark.parametrize(
    ("name", "device", "megahertz"),
    [
        ("iCEBreaker", "ice40up5k", 12),
        ("ulx3s", "lfe5u-85f", 25),
        ("ULX3S-12F", "lfe5u-12f", 25),
        ("Arty A7", "xc7a35t", 100),
        ("arty_a7_100", "xc7a100t", 100),
        ("ArtyA7_100Platform", "xc7a100t", 100),
        ("kc705", "xc7k325t", 156),
        ("vc707", "xc7vx485t", 200),
        ("colorlight_5a75b_r7_0", "lfe5u-25f", 25),
        ("versa_ecp5", "lfe5um-45f", 100),
    ],
)
def test_a_board_is_found_as_people_spell_it(name, device, megahertz):
    board = catalog.find(name)
    assert board.part.device.startswith(device) and board.clock_hz == megahertz * 1e6


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../nope", "unknown board '../nope'. These work: .*icebreaker.*vc707"),
        ("", "unknown board"),
        ("arty_s7", "has variants: name one of artys7_25, artys7_50"),
        ("tinyfpga_bx", "has no UART"),
        ("atlys", "its part xc6slx45 is not supported"),
    ],
)
def test_a_board_that_cannot_be_used_is_refused_with_the_reason(name, message):
    with pytest.raises(WavelutError, match=message):
        catalog.find(name)


def test_every_usable_board_has_a_pin_of_its_own_for_each_port():
    boards = list(map(catalog.find, catalog.usable()))
    assert len(boards) >= 30
    for board in boards:
        text = board.constraints
        assert len({pad.location for pad in board.pads}) == len(board.pads)
        assert all(pad.port in text and pad.location in text for pad in board.pads)
        assert "<" not in text and ":" not in text, "an attribute or a connector is not resolved"


def test_the_constraints_of_each_family():
    def text(name):
        return catalog.find(name).constraints

    assert "set_io -pullup yes uart_rx 6\n" in text("icebreaker")
    assert 'LOCATE COMP "uart_tx" SITE "L4";\nIOBUF PORT "uart_tx" IO_TYPE=LVCMOS33;' in text(
        "ulx3s"
    )
    assert "set_property LOC E18 [get_ports {clk_n}]" in text("vc707")
    assert "create_clock -period 5.000 [get_ports {clk_p}]" in text("vc707")


def test_a_board_with_an_unknown_cable_is_not_loaded():
    with pytest.raises(WavelutError, match="does not know which cable blackice has"):
        loader.command(catalog.find("blackice"))


def test_a_boards_own_settings_follow_its_pins():
    lines = catalog.find("arty_s7_25").constraints.splitlines()
    assert "set_property INTERNAL_VREF 0.675 [get_iobanks 34]" in lines
    assert "set_property CFGBVS VCCO [current_design]" in catalog.find("genesys2").constraints


def test_each_pin_of_a_xilinx_board_has_the_standard_and_the_reference_that_it_needs():
    boards = [board for board in map(catalog.find, catalog.usable()) if "xc" in board.part.family]
    assert len(boards) > 10
    for board in boards:
        ports = {pad.port: {"direction": "input", "bits": [0]} for pad in board.pads}
        pins = xdc.assignments(board.constraints, {"ports": ports}).values()
        needs_reference = any(pin["IOSTANDARD"].startswith(("SSTL", "HSTL")) for pin in pins)
        assert not needs_reference or "INTERNAL_VREF" in board.constraints
