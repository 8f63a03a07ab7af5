"""`verify` as a regression: its exit status, its JUnit file, and what it leaves to take away."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from command_line import statuses

pytestmark = pytest.mark.usefixtures("tools")
ALWAYS = "files", "accuracy"
QUICK = "--stage", "rtl", "--sim", "icarus"


def outcomes(folder):
    """By subject and simulator, the last element of each test case that was asked for.

    Those that always run are listed only if they do not pass.
    """
    cases = ElementTree.parse(folder / "testbench" / "junit.xml").iter("testcase")
    cases = [case for case in cases if not case[-1].get("message", "").startswith("run `wavelut")]
    cases = [
        case for case in cases if case.get("name") not in ALWAYS or case[-1].tag != "system-out"
    ]
    return {f"{c.get('classname').partition('.')[2]} {c.get('name')}": c[-1].tag for c in cases}


@pytest.fixture
def no_ghdl(monkeypatch):
    which = shutil.which
    monkeypatch.delenv("GHDL", raising=False)
    monkeypatch.setattr(shutil, "which", lambda name: None if name == "ghdl" else which(name))


def test_a_check_that_cannot_run_fails_unless_skips_are_allowed(wavelut, folder, no_ghdl):
    result = wavelut("verify", folder, *QUICK, "--formal", status=1)
    assert "rtl (formal). That is a failure, unless you give --allow-skips" in result.err
    assert "ghdl is not installed" in result.out
    passed = dict.fromkeys(["rtl icarus", "program formal"], "system-out")
    assert outcomes(folder) == passed | {"rtl formal": "error"}
    wavelut("verify", folder, *QUICK, "--sim", "ghdl", "--allow-skips")
    assert outcomes(folder) == passed | {"rtl ghdl": "skipped", "rtl formal": "skipped"}
    assert statuses(folder)["rtl ghdl"] == "not run"


def test_a_named_part_without_a_placer_is_a_gap(wavelut, folder):
    arguments = "verify", folder, "--sim", "icarus", "--part", "xc2v1000"
    wavelut(*arguments, status=1)
    assert outcomes(folder)["placed.xc2v1000 placed"] == "error"
    wavelut("verify", folder, "--sim", "icarus")
    assert outcomes(folder) == {
        "rtl icarus": "system-out",
        "synth.xc2v1000 icarus": "system-out",
        "placed.xc2v1000 placed": "skipped",
        "bitstream.xc2v1000 bitstream": "skipped",
    }
    assert (folder / "xc2v1000" / "synth.v").read_text().startswith("// DELAY=0\nmodule plant_core")


def test_a_mismatch_and_a_time_out_are_failures_in_junit(wavelut, folder):
    assert "did not finish" in wavelut("verify", folder, *QUICK, "--timeout", 0.001, status=1).out
    assert outcomes(folder) == {"rtl icarus": "failure"}
    path = folder / "rtl" / "plant_core.v"
    path.write_text(path.read_text().replace("assign y_y = ", "assign y_y = ~"))
    assert "seed 5" in wavelut("verify", folder, *QUICK, "--seed", 5, "--jobs", 1, status=1).out
    assert outcomes(folder) == {"rtl icarus": "failure"}
    assert (folder / "testbench" / "rtl-icarus.vcd").exists()


def test_a_seed_replays_and_an_edited_bench_stays(wavelut, folder):
    bench = folder / "testbench"

    def vectors(seed):
        assert "table words read" in wavelut("verify", folder, *QUICK, "--seed", seed).out
        return (bench / "inputs.txt").read_text()

    first = vectors(1)
    (bench / "Makefile").write_text("mine")
    assert vectors(2) != first == vectors(1)
    assert (bench / "Makefile").read_text() == "mine"
    totals = json.loads((bench / "coverage.json").read_bytes())["totals"]
    assert totals["words_read"] == totals["table_words"] > 0
    assert (totals["resets"], totals["resets_with_in_valid"]) == (3, 2)
    assert totals["gaps"] > 50
