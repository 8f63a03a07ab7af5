"""Run folders that earlier versions wrote. docs/run-folder.md says how they were made."""

import json
import tarfile
from pathlib import Path

import pytest
from command_line import statuses

from wavelut.records import FIXED, MODEL, RESULTS, RTL

STORED = Path(__file__).parent / "stored"
RUNS = {
    "format-1": ("plant", "kinds", "wave"),
    "format-1.kinds": ("system", "imported", "programmable", "learning"),
    "format-2": ("system",),
    "format-2.joints": ("votes",),
}
RTL_ONLY = ("--stage", "rtl", "--sim", "icarus", "--vectors", 10)
each_run = pytest.mark.parametrize(
    ("archive", "run"), [(archive, run) for archive, runs in RUNS.items() for run in runs]
)


@pytest.fixture
def stored(archive, tmp_path):
    with tarfile.open(STORED / f"{archive}.tar.xz") as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)
        files.extractall(tmp_path)
    return tmp_path


@pytest.mark.parametrize("record", [MODEL, FIXED, RTL, RESULTS], ids=lambda record: record.name)
def test_every_format_has_its_archive(record):
    found = set()
    for archive, runs in RUNS.items():
        with tarfile.open(STORED / f"{archive}.tar.xz") as files:
            names = {f"{run}/{record.name}" for run in runs} & set(files.getnames())
            found |= {json.load(files.extractfile(name))["format"] for name in names}
    assert found == set(range(1, record.format + 1))


@each_run
def test_the_report_keeps_every_figure(wavelut, stored, run):
    def holds(new, old):
        if isinstance(old, dict):
            return all(key in new and holds(new[key], value) for key, value in old.items())
        if isinstance(old, list):
            return len(new) == len(old) and all(map(holds, new, old))
        return new == old

    old = json.loads((stored / run / "report.json").read_bytes())
    assert "fixed point" in wavelut("report", stored / run).out
    new = json.loads((stored / run / "report.json").read_bytes())
    passed = [stage["stage"] for stage in old.pop("stages") if stage["status"] == "passed"]
    assert [stage["stage"] for stage in new["stages"] if stage["status"] == "passed"] == passed
    assert [key for key in old if not holds(new[key], old[key])] == []


@each_run
def test_predictions_are_those_of_the_earlier_version(wavelut, stored, run):
    expected = (stored / f"{run}.predicted.csv").read_text("utf-8")
    assert wavelut("predict", stored / run, stored / f"{run}.csv").out == expected


@each_run
def test_every_later_step_works(wavelut, tools, stored, run):
    for step in None, "generate", "quantize":
        if step == "quantize":
            wavelut("quantize", stored / run, "--tolerance", 0.1)
        if step:
            wavelut("generate", stored / run)
        wavelut("verify", stored / run, *RTL_ONLY)
        assert statuses(stored / run)["rtl icarus"] == "passed"


@pytest.mark.parametrize("archive", ["format-1.kinds"])
def test_the_results_of_a_bus_and_a_board_outlast_a_new_check(wavelut, tools, stored):
    before = statuses(stored / "system")
    wavelut("verify", stored / "system", *RTL_ONLY)
    assert statuses(stored / "system") == before | {"files": "passed"}
    assert before["bitstream icebreaker"] == before["bus timing ice40up5k"] == "passed"
    assert not (stored / "system/icebreaker/board.json").exists()


@pytest.mark.slow
@pytest.mark.parametrize("archive", ["format-1"])
def test_a_stored_core_is_built_again(wavelut, tools, stored):
    wavelut("verify", stored / "plant", "--sim", "icarus")
    wavelut("build", stored / "plant")
    stages = statuses(stored / "plant")
    assert stages["placed ice40lp384 icarus"] == stages["bitstream ice40lp384"] == "passed"
