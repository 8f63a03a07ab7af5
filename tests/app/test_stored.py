"""Run folders that earlier versions wrote. docs/run-folder.md says how they were made."""

import json
import tarfile
from pathlib import Path

import pytest
from command_line import statuses

ARCHIVES = sorted((Path(__file__).parent / "stored").glob("format-*.tar.xz"))
RUNS = ("plant", "kinds", "wave")
RTL_ONLY = ("--stage", "rtl", "--sim", "icarus", "--vectors", 10)


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.partition(".")[0])
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return tmp_path


def test_every_format_has_its_archive():
    from wavelut.folder import FORMAT

    assert len(ARCHIVES) == FORMAT


@pytest.mark.parametrize("run", RUNS)
def test_the_report_keeps_every_figure(wavelut, stored, run):
    def holds(new, old):
        if isinstance(old, dict):
            return all(key in new and holds(new[key], value) for key, value in old.items())
        return new == old

    old = json.loads((stored / run / "report.json").read_bytes())
    assert "fixed point" in wavelut("report", stored / run).out
    new = json.loads((stored / run / "report.json").read_bytes())
    passed = [stage["stage"] for stage in old.pop("stages") if stage["status"] == "passed"]
    assert [stage["stage"] for stage in new["stages"] if stage["status"] == "passed"] == passed
    assert [key for key in old if not holds(new[key], old[key])] == []


@pytest.mark.parametrize("run", RUNS)
def test_predictions_are_those_of_the_earlier_version(wavelut, stored, run):
    expected = (stored / f"{run}.predicted.csv").read_text("utf-8")
    assert wavelut("predict", stored / run, stored / f"{run}.csv").out == expected


@pytest.mark.parametrize("run", RUNS)
def test_every_later_step_works(wavelut, tools, stored, run):
    for step in None, "generate", "quantize":
        if step == "quantize":
            wavelut("quantize", stored / run, "--tolerance", 0.1)
        if step:
            wavelut("generate", stored / run)
        wavelut("verify", stored / run, *RTL_ONLY)
        assert statuses(stored / run)["rtl icarus"] == "passed"


@pytest.mark.slow
def test_a_stored_core_is_built_again(wavelut, tools, stored):
    wavelut("verify", stored / "plant", "--sim", "icarus")
    wavelut("build", stored / "plant")
    stages = statuses(stored / "plant")
    assert stages["placed ice40lp384 icarus"] == stages["bitstream ice40lp384"] == "passed"
