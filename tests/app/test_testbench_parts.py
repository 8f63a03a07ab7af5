"""The driver, monitor and scoreboard pass every kind of core, and fail one that is wrong."""

import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from wavelut.flow import tools as eda
from wavelut.sim.run.failure import CheckFailed
from wavelut.sim.run.simulation import Simulation, rtl_design

pytestmark = pytest.mark.usefixtures("tools")
ROOT = Path(__file__).parents[2]
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("options", "simulator"),
    [
        ("--core learning --lags 2", "icarus"),
        ("--fold 3 --method neuron", "icarus"),
        pytest.param("--core programmable --method neuron", "icarus", marks=slow),
        pytest.param("--lags 2 --clock-enable --fold 2 --method neuron", "verilator", marks=slow),
    ],
)
def test_each_kind_of_core(wavelut, tables, tmp_path, options, simulator):
    how = "--target", "y", "-o", tmp_path, "--until", "generate", "--wavelets", 2
    wavelut("run", tables / "plant.csv", *how, *options.split())
    design = rtl_design(tmp_path / "rtl", "plant_core", simulator)

    def matched(pattern=b"^", replacement=b""):
        edited = replace(design, source=re.sub(pattern, replacement, design.source))
        return Simulation(simulator, edited).run(ROOT / "tests/sim/kit_bench.py", str(tmp_path))[0]

    assert 40 < matched() <= 50
    with pytest.raises(CheckFailed, match=r"port y_y is -?\d+, expected"):
        matched(rb"(assign y_y = .*);", rb"\1 ^ 1;")


def test_the_driver_takes_a_category_by_its_label(wavelut, tables, tmp_path):
    how = "--target", "x", "-o", tmp_path, "--until", "generate", "--method", "neuron"
    wavelut("run", tables / "kinds.csv", *how)
    simulation = Simulation("icarus", rtl_design(tmp_path / "rtl", "kinds_core", "icarus"))
    assert simulation.run(ROOT / "tests/sim/kit_bench.py", str(tmp_path))[0] > 40


def test_the_example_passes_under_pytest_until_a_result_is_lost(folder):
    def example():
        variables = {"RUN": str(folder), "PATH": f"{eda.folder()}:{os.environ['PATH']}"}
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "examples/own_bench"]
        return subprocess.run(
            command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True
        )

    assert (done := example()).returncode == 0, done.stdout
    path = folder / "rtl/plant_core.v"
    path.write_text(re.sub(r"(assign out_valid = .*);", r"\1 & y_y[0];", path.read_text()))
    assert (done := example()).returncode == 1 and "out_valid is 0, not 1" in done.stdout
