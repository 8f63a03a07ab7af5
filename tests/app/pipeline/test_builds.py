"""`build` and `verify` for named parts, pins files and netlists from other tools."""

import json
import shutil

import pytest
import xilinx_tools
from command_line import report_of, statuses

from wavelut.pipeline import checks
from wavelut.sim.run.simulation import Check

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
    assert len(part["handover"]) == 7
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


def test_the_bus_is_timed_on_three_of_the_cores_pins(wavelut, folder, monkeypatch):
    xilinx_tools.install(folder.parent / "tools", monkeypatch)
    wavelut("generate", folder, "--bus", "axis", "--clock", 100)
    wavelut("build", folder, "--part", PART, "--pins", pins_for(folder)[0])
    assert statuses(folder)[f"bitstream {PART}"] == "passed"
    placed = report_of(folder)["bus"]["parts"][PART]["placement"]
    assert (placed["fmax_mhz"], placed["met"], placed["wrapped"]) == (200, True, True)


def test_a_pins_file_of_another_family_is_refused(wavelut, folder):
    pins, _ = pins_for(folder)
    result = wavelut("build", folder, "--part", "up5k", "--pins", pins, status=2)
    assert "up5k takes its pins as PCF, and" in result.err


def simulated(result):
    lines = result.err.splitlines()
    return sorted(line.split()[1].rstrip(",") for line in lines if line.startswith("Simulating"))


def test_build_runs_the_checks_that_are_lacking_and_no_others(wavelut, folder):
    wavelut("verify", folder, "--stage", "rtl", "--sim", "icarus", "--vectors", 10)
    assert simulated(wavelut("build", folder, "--part", "hx1k")) == ["placed", "synth"]
    found = statuses(folder)
    assert {found[name] for name in ("synth hx1k icarus", "placed hx1k icarus")} == {"passed"}
    assert simulated(wavelut("build", folder, "--part", "hx1k")) == []
    assert list(folder.rglob("*.bit"))


def test_build_writes_no_bitstream_for_a_wrong_core_that_was_never_verified(wavelut, folder):
    core = folder / "rtl/plant_core.v"
    core.write_text(core.read_text().replace("assign y_y = ", "assign y_y = 1 ^ "))
    wavelut("build", folder, "--part", "hx1k", status=1)
    assert statuses(folder)["rtl icarus"] == "failed" and not list(folder.rglob("*.bit"))


def test_a_later_failure_takes_the_bitstream_away_and_is_not_forgotten(
    wavelut, folder, monkeypatch
):
    def rare_fault(bench, stage, simulator, make_design, **_):
        return Check(stage, simulator, "failed", "on one vector in a million")

    wavelut("build", folder, "--part", "hx1k")
    with monkeypatch.context() as patch:
        patch.setattr(checks, "carry_out", rare_fault)
        wavelut("verify", folder, "--stage", "rtl", "--sim", "icarus", status=1)
    assert not list(folder.rglob("*.bit"))
    assert simulated(wavelut("build", folder, "--part", "hx1k", status=1)) == []
    assert not list(folder.rglob("*.bit"))


def test_a_check_that_cannot_run_withholds_the_bitstream(wavelut, folder, monkeypatch):
    def undecided(bench, stage, simulator, make_design, **_):
        return Check(stage, simulator, "skipped" if stage == "placed" else "passed", "")

    monkeypatch.setattr(checks, "carry_out", undecided)
    result = wavelut("build", folder, "--part", "hx1k", status=1)
    assert "since placed.hx1k (icarus) has not passed" in result.out
    assert not list(folder.rglob("*.bit"))
