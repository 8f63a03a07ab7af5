"""`build` and `verify` for named parts, pins files and netlists from other tools."""

import json
import shutil

import pytest
import xilinx_tools
from command_line import report_of, statuses

pytestmark = pytest.mark.usefixtures("tools")

PART = xilinx_tools.PART


def pins_for(folder):
    interface = json.loads((folder / "rtl" / "interface.json").read_bytes())
    ports = dict.fromkeys(("clk", "rst", "in_valid", "out_valid"), 1)
    ports |= {port["port"]: port["width"] for port in interface["inputs"] + interface["outputs"]}
    path = folder.parent / "my board.xdc"
    path.write_text("\ufeff" + xilinx_tools.xdc_for(ports), encoding="utf-8", newline="\r\n")
    return path, interface["top"]


@pytest.mark.skipif(bool(shutil.which("nextpnr-xilinx")), reason="a Xilinx placer is installed")
def test_without_a_placer_the_files_for_the_remaining_steps_are_written(wavelut, folder):
    pins, top = pins_for(folder)
    result = wavelut("build", folder, "--part", PART, "--pins", pins, status=2)
    assert "no Xilinx placer is installed" in result.err and "vivado.tcl" in result.err
    assert (folder / PART / f"{top}_pinned.xdc").read_text().startswith("set_property")
    part = report_of(folder)["parts"][PART]
    assert len(part["handover"]) == 5
    assert all((folder / name).is_file() for name in part["handover"])
    assert part["use"]["luts"] == [part["cost"]["luts"], 20_800]
    assert statuses(folder)[f"bitstream {PART}"] == "not run"


def test_with_a_placer_the_placed_netlist_is_verified(wavelut, folder, monkeypatch):
    xilinx_tools.install(folder.parent / "tools", monkeypatch)
    pins, top = pins_for(folder)
    wavelut("build", folder, "--part", PART, "--pins", pins)
    assert (folder / PART / f"{top}.bit").read_bytes() == b"bits of frames of fasm"
    wavelut("verify", folder, "--part", PART, "--stage", "placed", "--vectors", 10)
    assert statuses(folder)[f"placed {PART} icarus"] == "passed"


def test_a_pins_file_of_another_family_is_refused(wavelut, folder):
    pins, _ = pins_for(folder)
    result = wavelut("build", folder, "--part", "up5k", "--pins", pins, status=2)
    assert "up5k takes its pins as PCF, and" in result.err
