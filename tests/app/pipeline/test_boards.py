"""`build --board`, `--program` and `predict --port`, against simulated boards."""

import json
import shutil
from dataclasses import replace

import pytest
import xilinx_tools
from command_line import contents, report_of, statuses, write_table

from wavelut.boards import catalog, host
from wavelut.boards.frames import Protocol
from wavelut.cli import main
from wavelut.flow import parts
from wavelut.flow.netlist import Netlist
from wavelut.folder import Folder
from wavelut.hw.interface import Interface
from wavelut.kinds import tables as tables_kind
from wavelut.model.errors import WavelutError
from wavelut.pipeline.board import program
from wavelut.plan import Plan
from wavelut.records import stored_core
from wavelut.sim.benches import board as board_check
from wavelut.sim.netlist.cells import netlist_verilog
from wavelut.sim.run.simulation import Simulation, carry_out
from wavelut.sim.run.simulators import HdlDesign

pytestmark = pytest.mark.usefixtures("tools")
TOP = "plant_core_board"
BITSTREAM = f"icebreaker/{TOP}.bit"


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.delitem(board_check.CYCLES, "verilator")


def mock_loader(folder, monkeypatch, status=0):
    """An openFPGALoader that keeps its arguments and its bitstream in `folder`."""
    script = folder / "loader"
    script.write_text(
        f'#!/bin/sh\necho "$@" > "{folder}/arguments"\nfor last; do :; done\n'
        f'cp "$last" "{folder}/loaded"\necho "unable to open ftdi device"\nexit {status}\n'
    )
    script.chmod(0o755)
    monkeypatch.setenv("OPENFPGALOADER", str(script))


@pytest.fixture(scope="module")
def built(generated, tmp_path_factory, tools):
    """A run folder after `build --board icebreaker --program`."""
    folder = shutil.copytree(generated, tmp_path_factory.mktemp("board") / "my dir" / "é")
    with pytest.MonkeyPatch.context() as patch:
        patch.delitem(board_check.CYCLES, "verilator")
        mock_loader(folder.parent, patch)
        assert main(["build", str(folder), "--board", "icebreaker", "--program"]) == 0
    return folder


def bench_of(folder, name="icebreaker"):
    rtl = folder / "rtl"
    protocol = Protocol.of(Interface.read(rtl), (rtl / "plant_core.v").read_bytes())
    reference = tables_kind.KIND.reference(stored_core(Folder(folder)), Plan())
    return board_check.BoardBench(reference, catalog.find(name), protocol)


def placed_design(folder, name="icebreaker"):
    placed = Netlist(
        catalog.find(name).part.family, TOP, (folder / name / "placed.json").read_text()
    )
    return HdlDesign(TOP, netlist_verilog(placed).encode(), is_netlist=True)


def plugged_in(folder, design, name="icebreaker"):
    return bench_of(folder, name).plugged_in(Simulation("icarus", design))


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(host, "SILENCE_SECONDS", board_check.SILENCE_SECONDS)


def test_the_bitstream_meets_the_clock_is_checked_and_is_loaded(built):
    found, board = statuses(built), report_of(built)["boards"]["icebreaker"]
    assert {found[name] for name in ("rtl icarus", "placed icebreaker icarus")} == {"passed"}
    decodable = shutil.which("icebox_vlog")
    assert found["decoded icebreaker icarus"] == ("passed" if decodable else "not run")
    assert board["fmax_mhz"] > board["clock_mhz"] == 12 and board["bitstream"] == BITSTREAM
    assert (built.parent / "loaded").read_bytes() == (built / BITSTREAM).read_bytes()
    assert (
        (built.parent / "arguments").read_text().startswith("--board ice40_generic --write-flash")
    )


def test_predict_gets_the_references_answers_from_the_placed_netlist(
    built, patient, wavelut, tmp_path
):
    rows = write_table(tmp_path / "rows.csv", {"b": [0.5, "", -9, 1.2], "T (°C)": [1, 0, 2, -1.5]})
    with plugged_in(built, placed_design(built)) as device:
        device.with_name("to_board").touch()
        answered = wavelut("predict", built, rows, "--port", device)
    assert answered.out == wavelut("predict", built, rows).out
    assert "equal the reference; bytes were lost once" in answered.err


def test_a_board_that_answers_wrongly_fails_and_nothing_is_printed(built, patient, wavelut, tables):
    """The fault begins after the self-test."""
    core = (built / "rtl/plant_core.v").read_text()
    core = core.replace("assign y_y = ", "assign y_y = ($time > 20000) ^ ")
    design = HdlDesign(TOP, core.encode() + (built / f"icebreaker/{TOP}.v").read_bytes())
    with plugged_in(built, design) as device:
        answered = wavelut("predict", built, tables / "test.csv", "--port", device, status=1)
    assert "60 of 60 answers differ from the reference" in answered.err and not answered.out


def test_a_wrong_core_shows_on_the_led(built):
    core = (built / "rtl/plant_core.v").read_text().replace("assign y_y = ", "assign y_y = 1 ^ ")
    design = HdlDesign(TOP, core.encode() + (built / f"icebreaker/{TOP}.v").read_bytes())
    found = carry_out(bench_of(built), "rtl", "icarus", lambda: design)
    assert found.status == "failed" and "the LED does not show" in found.detail


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("icebox_vlog"), reason="needs fpga-icestorm")
def test_the_decoded_logic_fails_on_other_pins(built):
    bench = bench_of(built)
    board = replace(bench.board, rx=bench.board.rx._replace(location="10"))
    bitstream = (built / BITSTREAM).read_bytes()
    design = HdlDesign(TOP, board.part.fabric.decode(bitstream, board.part, board.pads, TOP))
    assert carry_out(bench, "decoded", "icarus", lambda: design).status == "failed"


def changed_board(monkeypatch, **changes):
    board = replace(catalog.find("icebreaker"), **changes)
    monkeypatch.setattr(catalog, "find", lambda name: board)


def test_a_core_that_is_too_large_gets_one_message(folder, wavelut, monkeypatch):
    changed_board(monkeypatch, part=replace(parts.parse("ice40up5k"), luts=100))
    before = contents(folder)
    refused = wavelut("build", folder, "--board", "icebreaker", status=2)
    assert "self-test of icebreaker, the core needs" in refused.err and "--max-luts" in refused.err
    assert contents(folder) == before


def test_a_missed_clock_leaves_no_bitstream_and_loads_nothing(
    built, tmp_path, wavelut, monkeypatch
):
    folder = shutil.copytree(built, tmp_path / "run")
    changed_board(monkeypatch, clock_hz=400e6)
    mock_loader(tmp_path, monkeypatch)
    failed = wavelut("build", folder, "--board", "icebreaker", "--program", status=1)
    assert "misses the board's 400" in failed.out
    assert not (folder / BITSTREAM).exists() and not (tmp_path / "loaded").exists()


def test_an_edited_core_that_fails_leaves_no_bitstream(built, tmp_path, wavelut):
    folder = shutil.copytree(built, tmp_path / "run")
    core = folder / "rtl/plant_core.v"
    core.write_text(core.read_text().replace("assign y_y = ", "assign y_y = 1 ^ "))
    assert "icebreaker" not in wavelut("report", folder).out
    wavelut("build", folder, "--board", "icebreaker", status=1)
    assert statuses(folder)["rtl icarus"] == "failed" and not (folder / BITSTREAM).exists()


def test_a_loader_that_is_missing_or_fails_is_reported(built, wavelut, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENFPGALOADER", str(tmp_path / "none"))
    assert (
        "OPENFPGALOADER" in wavelut("build", built, "--board", "ulx3s", "--program", status=2).err
    )
    mock_loader(tmp_path, monkeypatch, status=1)
    with pytest.raises(WavelutError, match="unable to open ftdi device"):
        program(Folder(built), "icebreaker", print)


@pytest.mark.slow
def test_a_series_runs_on_the_ulx3s(tables, tmp_path, wavelut, patient):
    folder, rows = tmp_path / "run", tables / "test.csv"
    series = ["--lags", "y=2", "--lags", 3, "--horizon", 0, "--flags", "warmup"]
    checks = ["--stage", "rtl", "--sim", "icarus", "--board", "ulx3s"]
    wavelut("run", tables / "plant.csv", "--target", "y", "-o", folder, *series, *checks)
    assert statuses(folder)["placed ulx3s verilator"] == "passed"
    assert (folder / f"ulx3s/{TOP}.bit").stat().st_size > 100_000
    with plugged_in(folder, placed_design(folder, "ulx3s"), "ulx3s") as device:
        device.with_name("from_board").touch()
        answered = wavelut("predict", folder, rows, "--port", device)
    assert answered.out == wavelut("predict", folder, rows).out


@pytest.mark.slow
@pytest.mark.parametrize("name", ["arty_a7", "vc707"])
def test_a_xilinx_board_stops_at_the_verified_netlist(folder, wavelut, quick, monkeypatch, name):
    monkeypatch.setattr("wavelut.flow.placement.why_not_placeable", lambda *_, **__: "no placer")
    assert "no bitstream" in wavelut("build", folder, "--board", name, "--program", status=2).err
    assert "stopped at the verified netlist" in wavelut("build", folder, "--board", name).out
    found = statuses(folder)
    assert (found[f"synth {name} icarus"], found[f"bitstream {name}"]) == ("passed", "not run")
    files = {path.name for path in (folder / name).iterdir()}
    assert files >= {f"{TOP}.edif", f"{TOP}.xdc", "vivado.tcl", "openxc7.sh"}
    (top,) = json.loads((folder / name / f"{TOP}.json").read_bytes())["modules"].values()
    assert sum(cell["type"] == "BUFG" for cell in top["cells"].values()) == 1


@pytest.mark.slow
def test_a_xilinx_board_goes_on_with_an_open_placer(folder, tmp_path, wavelut, quick, monkeypatch):
    xilinx_tools.install(tmp_path, monkeypatch)
    mock_loader(tmp_path, monkeypatch)
    wavelut("build", folder, "--board", "arty_a7", "--program")
    assert statuses(folder)["placed arty_a7 icarus"] == "passed"
    assert (tmp_path / "loaded").read_bytes() == b"bits of frames of fasm"
    assert (tmp_path / "arguments").read_text().startswith("--board arty_a7_35t ")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tangnano9k", "tangprimer20k_dock"])
def test_a_gowin_board_passes_its_self_test(folder, tmp_path, wavelut, quick, monkeypatch, name):
    mock_loader(tmp_path, monkeypatch)
    wavelut("build", folder, "--board", name, "--program")
    assert statuses(folder)[f"placed {name} icarus"] == "passed"
    assert (tmp_path / "loaded").read_bytes() == (folder / name / f"{TOP}.fs").read_bytes()
    assert (tmp_path / "arguments").read_text() == f"--board {name.removesuffix('_dock')} top.fs\n"
