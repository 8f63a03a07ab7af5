"""An option or a method is added by one edit. Each test makes it in a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import report_of

from wavelut.model.errors import WavelutError
from wavelut.options import Options

ROOT = Path(__file__).parents[2]


class Copy:
    def __init__(self, home):
        self.home, self.package = home, home / "wavelut"
        shutil.copytree(ROOT / "app", self.package)
        for name in "sim", "boards", "hw", "flow", "model":
            shutil.copytree(ROOT / name, self.package / name)

    def insert(self, file, before, lines):
        text = (self.package / file).read_text()
        assert text.count(before) == 1
        (self.package / file).write_text(text.replace(before, lines + before))

    def python(self, *arguments, status=0):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=self.home,
            env=os.environ | {"PYTHONPATH": str(self.home)},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def wavelut(self, *arguments, status=0):
        return self.python("-m", "wavelut", *arguments, status=status)


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path)


def test_a_new_option_reaches_the_commands_the_estimators_and_sweeps(copy, tables, tmp_path):
    table = tables / "test.csv", "--target", "y", "--method", "neuron"
    sweep = "sweep", *table, "--bits", 4, "-o", "sweep"
    copy.wavelut(*sweep)
    line = '    guard_bits: int = option(1, whole(0, 4), "spare bits of a sum", cores=TABLES)\n'
    copy.insert("options/quantizing.py", "    tolerance: float", line)

    group = copy.wavelut("run", "--help").split("quantize options:")[1].split("generate options")[0]
    assert "--guard-bits N spare bits of a sum (default: 1)" in " ".join(group.split())
    assert "--guard-bits" in copy.wavelut("quantize", "--help")
    assert "--guard-bits" not in copy.wavelut("verify", "--help")
    run = "run", *table, "-o", "run", "--until", "quantize", "--guard-bits"
    assert "'5' is not a whole number from 0 to 4" in copy.wavelut(*run, 5, status=2)
    assert "is for --core tables" in copy.wavelut(*run, 2, "--core", "learning", status=2)
    copy.wavelut(*run, 2)
    assert report_of(tmp_path / "run")["options"]["guard_bits"] == 2

    # The sweep from before the edit had the default.
    assert "of which 1 are done" in copy.wavelut(*sweep)
    assert "differs in its guard_bits" in copy.wavelut(*sweep, "--guard-bits", 3, status=2)

    script = """
import numpy as np, wavelut
x = np.random.default_rng(0).random((40, 2))
model = wavelut.WaveletRegressor(method="neuron", options=wavelut.Options(guard_bits=3))
model.fit(x, x.sum(axis=1)).save("fitted")
"""
    copy.python("-c", script)
    assert report_of(tmp_path / "fitted")["options"]["guard_bits"] == 3


def test_a_new_option_of_the_default_method_reaches_its_trainer(copy, tables):
    line = '    patience: int = option(1, whole(1), "rounds without a gain")\n\n\n'
    copy.insert("model/methods/options.py", "class MethodOptions(", line)
    # A stand-in for the trainer that reports what it was given.
    (copy.package / "model/train/search.py").write_text(
        "from wavelut.model.errors import WavelutError\n"
        "def train(data, *, patience, **others): raise WavelutError(f'patience is {patience}')\n"
    )
    table = tables / "test.csv", "--target", "y", "--patience", 7, "-o"
    assert "patience is 7" in copy.wavelut("train", *table, "run", status=2)
    assert "patience is 7" in copy.wavelut("sweep", *table, "sweep", status=1)
    model = "wavelut.WaveletRegressor(method_options={'patience': 7})"
    script = f"import numpy, wavelut; {model}.fit(numpy.eye(20), range(20))"
    assert "patience is 7" in copy.python("-c", script, status=1)


def test_a_new_method_is_a_class_and_its_entry(copy, tables, tmp_path):
    lines = """
class ShallowOptions(KondoOptions):
    max_layers: int = option(1, whole(1, 2), "maximum number of layers")

METHODS["shallow"] = ShallowOptions
"""
    copy.insert("model/methods/options.py", "ALL_METHODS:", lines)
    table = tables / "test.csv", "--target", "y", "--method", "shallow", "-o"
    copy.wavelut("train", *table, "run")
    report = report_of(tmp_path / "run")
    assert (report["method"], report["settings"]["max_layers"]) == ("shallow", 1)
    copy.wavelut("sweep", *table, "sweep", "--bits", 6)
    stored = json.loads((tmp_path / "sweep" / "sweep.json").read_bytes())
    assert [point["status"] for point in stored["points"].values()] == ["done"]


@pytest.mark.parametrize("command", ["", "run", "sweep"])
def test_help_needs_no_numpy(command):
    line = [sys.executable, "-X", "importtime", "-m", "wavelut", *command.split(), "--help"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=60, check=True)
    assert "argparse" in done.stderr
    assert "numpy" not in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parts": "ice40hx8k"}, "option parts must be a list"),
        ({"use": ["uram"]}, "each one of dsp, bram"),
        ({"clock_mhz": 0}, "option clock_mhz must be a positive number"),
        ({"tolerance": None}, "option tolerance must be a number from 0 to 1"),
        ({"beta": 0.5}, "--beta is for --core learning"),
    ],
)
def test_options_are_checked_when_they_are_made(options, message):
    with pytest.raises(WavelutError, match=message):
        Options(**options)


def test_another_kind_of_core_drops_the_inherited_options_that_it_lacks():
    inherited = Options(bits=6, rounding="floor", bus="axis", name="mine")
    assert inherited.overridden(core="learning") == Options(core="learning", name="mine")
