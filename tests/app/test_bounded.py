"""`--max-error` and `--monotonic` through the command line, and on the HDL."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from command_line import report_of, write_table

from wavelut import kinds, records
from wavelut.folder import Folder
from wavelut.model.curves.bound import Bound
from wavelut.plan import Plan
from wavelut.sim.run.simulation import carry_out, rtl_design

RTL_ONLY = ("--stage", "rtl", "--sim", "icarus", "--vectors", 10)


@pytest.fixture
def run(wavelut, tmp_path):
    def call(x, y, *options, **how):
        table = write_table(tmp_path / "curve.csv", {"x": x, "y": y})
        until = "--until", "generate"
        return wavelut(
            "run", table, "--target", "y", "-o", tmp_path / "out", *until, *options, **how
        )

    return call


def check(folder, **changes):
    stored = records.stored_core(Folder.existing(folder))
    bench = replace(kinds.find("tables").bench(stored, Plan(vectors=10)), **changes)
    return carry_out(
        bench, "rtl", "icarus", partial(rtl_design, stored.rtl, "curve_core", "icarus")
    )


def test_the_bound_is_reported_and_checked_on_every_code(run, wavelut, tmp_path, tools):
    x = np.arange(1, 8000)
    summary = run(x, np.log2(x), "--max-error", 0.01, "--monotonic").out
    (largest,) = report_of(tmp_path / "out")["largest_errors"]["training"]
    assert 0.005 < abs(largest["error"]) <= 0.01
    assert f"x = {largest['at']['x']:g}" in summary
    assert "y: error over x" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    verified = wavelut("verify", tmp_path / "out", *RTL_ONLY).out
    assert f"all 8,192 input codes: largest error {abs(largest['error']):.4g} of 0.01" in verified
    assert "no reversal" in verified


def test_the_check_fails_for_a_core_that_misses_the_bound(run, tmp_path, tools):
    x = np.arange(256)
    run(x, np.sin(x / 50), "--max-error", 0.01)
    for bound, message in (Bound(0.002), "is off by"), (Bound(None, True), "rises and falls"):
        found = check(tmp_path / "out", bound=bound)
        assert found.status == "failed" and message in found.detail


@pytest.mark.parametrize(
    "options",
    [("--fold", 2), ("--latency", 2, "--clock", 100), ("--input-range", "x=0:9000")],
    ids=lambda options: options[0],
)
def test_the_bound_holds_with_other_demands_on_the_interface(run, tmp_path, tools, options):
    x = np.arange(0, 4200, 8)
    run(x, np.sqrt(x + 50), "--max-error", 0.1, "--monotonic", *options)
    found = check(tmp_path / "out")
    assert found.status == "passed" and "no reversal" in found.detail, found.detail


def test_a_wild_row_counts(run, tmp_path):
    x = np.arange(512)
    run(x, np.where(x == 100, 9999, np.sin(x / 200)), "--max-error", 0.01)
    report = report_of(tmp_path / "out")
    assert report["data"]["rows"] == 512
    assert abs(report["largest_errors"]["training"][0]["error"]) <= 0.01


def test_a_bound_and_a_word_length_replace_each_other(run, wavelut, tmp_path):
    x, out = np.arange(256), tmp_path / "out"
    refused = run(x, np.sqrt(x), "--max-error", 0.1, "--max-luts", 50, status=2)
    assert "leave out --max-luts" in refused.err
    run(x, np.sqrt(x), "--max-error", 0.1)
    wavelut("quantize", out, "--bits", 6)
    assert report_of(out)["options"]["max_error"] is None
    wavelut("quantize", out, "--max-error", 0.001)
    assert abs(report_of(out)["largest_errors"]["training"][0]["error"]) <= 0.001


def test_every_regression_has_its_largest_error(wavelut, folder):
    assert "Largest error, fixed point minus actual" in wavelut("report", folder).out


def test_a_curve_on_uneven_segments_is_stored(wavelut, tmp_path):
    codes = np.arange(1, 4096)
    table = write_table(tmp_path / "log.csv", {"code": codes, "y": np.log2(codes)})
    bound = "--input-format", "UQ12.0", "--max-error", 2**-8, "--monotonic"
    wavelut("run", table, "--target", "y", *bound, "-o", tmp_path / "run", "--until", "quantize")
    printed = wavelut("predict", tmp_path / "run", table).out.split()[1:]
    assert np.abs(np.array(printed, float) - np.log2(codes)).max() <= 2**-8
