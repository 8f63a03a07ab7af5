"""junit.xml never shows a pass that the last command has not earned."""

from xml.etree import ElementTree

import pytest

from wavelut.pipeline import chain

pytestmark = pytest.mark.usefixtures("tools")
QUICK = "--stage", "rtl", "--sim", "icarus"


def errors(folder):
    return [
        e.get("message") for e in ElementTree.parse(folder / "testbench/junit.xml").iter("error")
    ]


def test_no_pass_outlives_a_verify_that_stops_early(wavelut, folder, tables, monkeypatch):
    def passes():
        wavelut("verify", folder, *QUICK)
        assert errors(folder) == []

    passes()
    (folder / "rtl/plant_core.v").rename(folder / "aside")
    wavelut("verify", folder, *QUICK, status=2)
    assert "plant_core.v" in errors(folder)[0]
    (folder / "aside").rename(folder / "rtl/plant_core.v")
    passes()
    wavelut("run", tables / "plant.csv", "--target", "none", "-o", folder, status=2)
    assert "'none'" in errors(folder)[0]
    wavelut("report", folder)

    def as_if_killed(*arguments):
        assert errors(folder) == ["the verification did not end"]
        raise KeyboardInterrupt

    monkeypatch.setattr(chain.Chain, "run", as_if_killed)
    wavelut("verify", folder, *QUICK, status=130)
    assert errors(folder) == ["the verification did not end: interrupted"]


def test_a_users_junit_file_is_kept_with_a_message(wavelut, folder):
    (folder / "testbench").mkdir()
    (folder / "testbench/junit.xml").write_text("mine")
    assert wavelut("verify", folder, *QUICK).err.count("junit.xml is yours") == 1
    assert (folder / "testbench/junit.xml").read_text() == "mine"
