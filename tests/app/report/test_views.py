"""The typed report, and its views as summary, report.json and JUnit."""

from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest
from command_line import report_of

from wavelut import results
from wavelut.folder import Folder
from wavelut.report import sections, summary
from wavelut.report.content import CoreReport, Report
from wavelut.report.gather import gather
from wavelut.report.junit import JUNIT, junit
from wavelut.report.store import save
from wavelut.results import Results, Stage, Status

NEW_SECTION = """
from wavelut.report.content import CoreReport
from wavelut.report.summary import section

@section(35, "Hardware")
def pipeline(report: CoreReport):
    yield "Pipeline"
    yield f"  {report.latency} registers deep"
"""


def record_a_check(path, status):
    folder = Folder(path)
    results.save(folder, Results({"rtl icarus": Stage("rtl", "", "icarus", status, "seen")}))
    save(folder)


def test_report_json_reads_back_as_the_same_report(folder):
    saved = save(Folder(folder))
    assert msgspec.convert(report_of(folder), CoreReport) == saved
    assert save(Folder(folder)) == saved


def test_a_new_module_adds_a_section_to_the_summary_and_the_page(
    wavelut, folder, tmp_path_factory, monkeypatch
):
    home = tmp_path_factory.mktemp("sections")
    (home / "made_up.py").write_text(NEW_SECTION)
    summary.render(gather(Folder(folder)), Path(), with_front=False)  # registers our own
    monkeypatch.setattr(summary, "_WRITERS", dict(summary._WRITERS))
    monkeypatch.setattr(sections, "__path__", [*sections.__path__, str(home)])
    text = wavelut("report", folder).out
    line = f"{report_of(folder)['latency']} registers deep"
    assert text.index("Core plant_core") < text.index(line) < text.index("Stages")
    page = (folder / "report.html").read_text()
    assert page.index('id="hardware"') < page.index(line) < page.index('id="verification"')
    trained = msgspec.convert(report_of(folder), Report)
    assert "Pipeline" not in summary.render(trained, Path(), with_front=True)


@pytest.mark.parametrize(
    ("status", "required", "element", "total"),
    [
        (Status.PASSED, True, "system-out", None),
        (Status.FAILED, False, "failure", "failures"),
        (Status.NOT_RUN, True, "error", "errors"),
        (Status.NOT_RUN, False, "skipped", "skipped"),
    ],
)
def test_a_stage_is_a_junit_case(generated, status, required, element, total):
    report = gather(Folder(generated))
    report.stages = [Stage("synth", "xc2v1000", "icarus", status, "<\x1b>", required=required)]
    suite = ElementTree.fromstring(junit(report))[0]
    (case,) = suite
    assert (case.get("classname"), case.get("name")) == ("plant_core.synth.xc2v1000", "icarus")
    assert (case[-1].tag, case[-1].text or case[-1].get("message")) == (element, "<?>")
    assert {key for key, count in suite.items() if count == "1"} == {"tests", total} - {None}


def test_junit_follows_the_stages_once_a_check_has_run(wavelut, folder):
    assert not (folder / JUNIT).exists()
    record_a_check(folder, Status.PASSED)
    assert len(ElementTree.parse(folder / JUNIT).findall(".//system-out")) == 2
    with (folder / "rtl" / "plant_core.v").open("a") as file:
        file.write("// edited\n")
    wavelut("report", folder)
    (passed,) = ElementTree.parse(folder / JUNIT).findall(".//system-out/..")
    assert passed.get("name") == "accuracy"


def test_a_users_junit_file_is_kept(folder):
    record_a_check(folder, Status.PASSED)
    (folder / JUNIT).write_text("mine")
    record_a_check(folder, Status.FAILED)
    assert (folder / JUNIT).read_text() == "mine"
