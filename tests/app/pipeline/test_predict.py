import csv
import subprocess
import sys

import numpy as np
import pytest
from command_line import contents, report_of, write_table


def column(text, name):
    return [row[name] for row in csv.DictReader(text.splitlines())]


@pytest.mark.parametrize("in_float", [False, True])
def test_predictions_have_the_reported_error(wavelut, tables, folder, in_float):
    before, test = contents(folder), tables / "test.csv"
    found = column(wavelut("predict", folder, test, *["--float"] * in_float).out, "y")
    errors = np.array(found, float) - np.array(column(test.read_text("utf-8"), "y"), float)
    report = report_of(folder)
    scores = report["delivered"]["scores"] if in_float else report["fixed"]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(scores["rmse"], rel=1e-12)
    assert scores["rmse"] < 0.5 < report["baseline"]["rmse"]
    assert contents(folder) == before


def test_every_row_has_a_result_and_unread_columns_are_not_needed(wavelut, folder, tmp_path):
    table = {"B": [1, "?", 1, 1], "t (°c)": [0.5, 1, 1e6, 1e300]}
    result = wavelut("predict", folder, write_table(tmp_path / "new.csv", table))
    plain, gap, far, farther = column(result.out, "y")
    assert float(plain) == pytest.approx(1.25, abs=0.5)
    assert (gap, far) == ("", farther)
    assert "empty result: 1" in result.err
    assert "outside the training data: 2" in result.err


def test_a_classifier_gives_labels_that_stay_text(wavelut, tables, tmp_path):
    arguments = tables / "kinds.csv", "--target", "kind", "-o", tmp_path / "out"
    summary = wavelut("run", *arguments, "--until", "quantize", "--class-weight", "balanced").out
    for words in "majority class", "Recall per class", "training rows", "out-of-fold accuracy":
        assert words in summary
    table = write_table(tmp_path / "new.csv", {"x": [0.2, 1.5, 2.8]})
    for flags in [], ["--float"]:
        result = wavelut("predict", tmp_path / "out", table, *flags)
        assert result.out == 'kind\n\'=1+1\n-1\n"a, b"\n'


def imports(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "wavelut", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_heavy_packages_stay_out_of_help_and_predict(tables, folder):
    assert "numpy" not in imports("--help")
    loaded = imports("predict", folder, tables / "test.csv")
    assert "numpy" in loaded
    assert loaded.isdisjoint({"numba", "amaranth", "cocotb", "sklearn", "scipy"})


def test_the_file_may_be_written_another_way(wavelut, folder, tmp_path):
    (tmp_path / "new.csv").write_bytes("T (°C);b\n0,5;1\n-200;1\n".encode("cp1252"))
    flags = "--encoding", "cp1252", "--missing", "-200"
    plain, gap = column(wavelut("predict", folder, tmp_path / "new.csv", *flags).out, "y")
    assert (float(plain), gap) == (pytest.approx(1.25, abs=0.5), "")
