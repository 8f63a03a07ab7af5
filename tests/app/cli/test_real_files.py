"""Categories, awkward names, free run and export, from the command line."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from command_line import report_of, write_table
from scipy.signal import lfilter

AS_SAVED = Path(__file__).parents[4] / "shared" / "data" / "as-saved"
SITES = {"<script>": 2.0, "=1+1": -1.0, "*/": 0.5, "west": 4.0, "é, e": 3.0}


@pytest.mark.parametrize("ports", ["binary", "codes"])
def test_a_text_column_costs_one_table_and_keeps_its_labels(wavelut, tmp_path, ports):
    random, out = np.random.default_rng(0), tmp_path / "out"
    site, a = random.choice([*SITES], 300), random.uniform(-2, 2, 300)
    y = np.array([SITES[label] for label in site]) + a + random.normal(0, 0.2, 300)
    table = write_table(tmp_path / "t.csv", {"*/": site, "<script>": a, "=1+1": y})
    wavelut("run", table, "--target", "=1+1", "-o", out, "--until", "generate", "--ports", ports)
    port = json.loads((out / "rtl/interface.json").read_bytes())["inputs"][0]
    assert (port["column"], port["width"], port["scale"], port["offset"]) == ("*/", 3, 1, 0)
    assert port["classes"] == sorted(SITES, key=SITES.get)
    steps = json.loads((out / "fixed.json").read_bytes())["core"]["program"]["operations"]
    assert sum(step["kind"] == "table" and "*/" in step["name"] for step in steps) == 1
    new = write_table(tmp_path / "new.csv", {"<script>": [0] * 6, "*/": [*SITES, "east"]})
    for flags in [], ["--float"]:
        result = wavelut("predict", out, new, *flags)
        header, *rows, unseen = csv.reader(result.out.splitlines())
        assert (header, unseen) == (["'=1+1"], [""])
        assert [float(cell) for (cell,) in rows] == pytest.approx([*SITES.values()], abs=0.2)
        assert "the first is 'east'" in result.err
    assert "*/" not in wavelut("export", out, "c").out.partition("in[0]")[2].partition("\n */")[0]


def test_a_free_run_has_the_error_of_the_summary(wavelut, tmp_path):
    random, out = np.random.default_rng(0), tmp_path / "out"
    u = random.uniform(-1, 1, 500)
    y = lfilter([1], [1, -0.8], np.tanh(2 * u) + random.normal(0, 0.1, 500))
    table = write_table(tmp_path / "t.csv", {"u": u[:400], "y": y[:400]})
    test = write_table(tmp_path / "test.csv", {"u": u[400:], "y": y[400:]})
    series = "--lags", 1, "--lags", "y=1", "--horizon", 0
    wavelut(
        "run", table, "--target", "y", "--test", test, *series, "-o", out, "--until", "quantize"
    )
    report = report_of(out)
    blind = write_table(tmp_path / "blind.csv", {"u": u[400:], "y": [y[400], *[""] * 99]})
    for kind, flags in ("fixed", []), ("float", ["--float"]):
        header, empty, *lines = wavelut("predict", out, blind, "--free-run", *flags).out.split()
        assert (header, empty) == ("y", '""')
        rmse = np.sqrt(np.mean((np.array(lines, float) - y[401:]) ** 2))
        assert rmse == pytest.approx(report["free_run"][kind]["rmse"], rel=1e-9)
        assert report["fixed"]["rmse"] < rmse < 0.3


def test_a_free_run_needs_a_series(wavelut, tables, folder):
    result = wavelut("predict", folder, tables / "test.csv", "--free-run", status=2)
    assert (result.out, "a free run needs a series" in result.err) == ("", True)


def test_the_exported_formula_gives_the_float_predictions(wavelut, tables, folder):
    exec(wavelut("export", folder, "formula").out, names := {})
    rows = np.loadtxt(tables / "test.csv", delimiter=",", skiprows=1, encoding="utf-8")
    printed = wavelut("predict", folder, tables / "test.csv", "--float").out.split()[1:]
    assert [names["predict"](*row[:3])[0] for row in rows] == pytest.approx([*map(float, printed)])


@pytest.mark.slow
@pytest.mark.skipif(not AS_SAVED.is_dir(), reason="the public files are not beside the checkout")
@pytest.mark.parametrize(
    ("name", "target", "flags", "rows"),
    [
        ("Concrete_Data.xls", "Concrete compressive strength(MPa, megapascals)", "", 1030),
        ("Folds5x2_pp.xlsx", "EP", "", 9568),
        ("airfoil_self_noise.dat", "TARGET", "", 1503),
        ("concrete.txt", "9", "", 1030),
        ("dataBenchmark.csv", "yEst", "", 1024),
        ("gas-furnace.csv", "CO2", "", 296),
        ("monthly-sunspots.csv", "Sunspots", "--lags 3", 2817),
        ("pima-indians-diabetes.csv", "9", "", 768),
        ("winequality-red.csv", "quality", "--task regression", 1599),
    ],
)
def test_public_files_train_as_they_are(wavelut, tmp_path, name, target, flags, rows):
    wavelut("train", AS_SAVED / name, "--target", target, *flags.split(), "-o", tmp_path)
    assert report_of(tmp_path)["data"]["rows"] == rows
    predicted = wavelut("predict", tmp_path, AS_SAVED / name, "--float").out
    assert predicted.count("\n") > rows
