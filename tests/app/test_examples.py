import json
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import report_of, statuses

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(name, folder):
    options = ["-o", folder, "--until", "verify", "--stage", "rtl", "--sim", "icarus"]
    subprocess.run([sys.executable, EXAMPLES / name, *options], check=True, timeout=1200)
    assert statuses(folder)["rtl icarus"] == "passed"
    return report_of(folder), json.loads((folder / "rtl/interface.json").read_bytes())


def test_the_sensor_is_corrected_from_raw_counts(tools, tmp_path):
    report, interface = run_example("sensor.py", tmp_path / "run")
    ports = interface["inputs"] + interface["outputs"]
    assert [port["fxp"] for port in ports] == ["fxp-u12/0", "fxp-s16/8"]
    assert report["fixed"]["rmse"] < 0.15 < 5 < report["baseline"]["rmse"]


@pytest.mark.slow
def test_the_chaotic_forecast_beats_a_linear_one(tools, tmp_path):
    report, interface = run_example("forecast.py", tmp_path / "run")
    assert [flag["port"] for flag in interface["flags"]] == ["out_warmup", "out_clamped"]
    assert report["fixed"]["rmse"] < report["baseline"]["rmse"] / 2
