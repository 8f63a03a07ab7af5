import numpy as np
import pytest
from command_line import report_of, statuses, write_table
from networks import reverse_tables
from tables import uniform

from wavelut.kinds import tables as kind


def test_a_quantizer_that_reverses_its_tables_fails_the_run(wavelut, tmp_path, monkeypatch):
    reverse_tables(monkeypatch)
    # A parabola would be its own mirror image, and a line needs no table.
    x, noise = uniform(300, 1)
    table = write_table(tmp_path / "t.csv", {"x": x[:, 0], "y": np.sin(6 * x[:, 0]) + 0.1 * noise})
    arguments = table, "--target", "y", "-o", tmp_path / "out", "--until", "generate"
    assert "from the float network" in wavelut("run", *arguments, status=1).out
    assert statuses(tmp_path / "out")["accuracy"] == "failed"


def test_a_part_is_a_budget_and_only_inputs_that_are_read_count(
    wavelut, tools, folder, monkeypatch
):
    monkeypatch.setattr(kind, "PART_FILL", 6.5 / 1280)
    summary = wavelut("generate", folder, "--part", "ice40hx1k").out
    report = report_of(folder)
    assert report["measured_luts"] <= report["budget"] == 6
    assert "no larger core has room" in summary and "inputs used  1 of" in summary


def test_a_budget_from_the_report_gives_what_it_promises(wavelut, tools, folder):
    *_, listed = wavelut("report", folder, "--budgets").out.partition("LUT sites  ")
    rows = [line.split() for line in listed.splitlines()[1:-1]]
    sites, promised = rows[len(rows) // 2]
    wavelut("quantize", folder, "--max-luts", sites)
    report = report_of(folder)
    found = report["delivered"]["validation_loss"] * (1 + report["rise"])
    assert len(rows) > 2 and found == pytest.approx(float(promised), rel=0.25)
    assert found < 1.1 * float(promised)


def test_a_weak_network_is_not_rounded_to_a_constant(wavelut, tables, tmp_path):
    weak = "--lags", 2, "--method", "neuron", "--wavelets", 2
    run = "run", tables / "plant.csv", "--target", "y", *weak, "-o", tmp_path
    wavelut(*run, "--until", "quantize")
    assert report_of(tmp_path)["inputs_read"]
