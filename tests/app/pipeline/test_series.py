import json

import numpy as np
import pytest
from command_line import report_of, statuses, write_table

ROWS = 300


@pytest.fixture
def plant(tmp_path):
    """y follows its own last value, and u two samples late."""
    random = np.random.default_rng(0)
    u, y = random.uniform(-1, 1, ROWS).round(3), np.zeros(ROWS)
    for k in range(2, ROWS):
        y[k] = 0.6 * y[k - 1] + np.sin(2 * u[k - 2]) + random.normal(0, 0.03)
    return write_table(tmp_path / "plant.csv", {"u": u, "y": y}), u, y


def values(text):
    return np.array([float(line.strip('"') or "nan") for line in text.splitlines()[1:]])


@pytest.mark.usefixtures("tools")
@pytest.mark.parametrize(
    ("options", "horizon", "warmup"),
    [("--lags 2", 1, 1), ("--lags 3 --lags y=1 --horizon 0 --method neuron", 0, 2)],
)
def test_a_series_is_forecast_scored_and_verified(wavelut, plant, options, horizon, warmup):
    (table, u, y), folder = plant, plant[0].parent / "run"
    run = "run", table, "--target", "y", "--test", table, "-o", folder, *options.split()
    out = wavelut(*run, "--until", "verify", "--stage", "rtl", "--sim", "icarus").out
    assert all(words in out for words in ("last value", "linear fit", "Wegstreke"))
    assert statuses(folder)["rtl icarus"] == "passed"
    interface = json.loads((folder / "rtl/interface.json").read_bytes())
    assert (interface["horizon"], interface["warmup"]) == (horizon, warmup)
    assert [port["column"] for port in interface["inputs"]] == ["u", "y"]

    report, forecasts = report_of(folder), values(wavelut("predict", folder, table).out)
    assert np.flatnonzero(np.isnan(forecasts)).tolist() == list(range(warmup))
    errors = forecasts[warmup : ROWS - horizon] - y[warmup + horizon :]
    assert report["fixed"]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert report["persistence"]["rmse"] == pytest.approx(np.sqrt(np.mean(np.diff(y)[1:] ** 2)))
    assert report["fixed"]["rmse"] < report["baseline"]["rmse"] / 2
    assert report["fixed"]["wegstreke"] > 0.95

    gapped = write_table(table, {"y": [*y[:50], "", *y[51:]], "u": u})
    forecasts[50 + (not horizon) : 51 + warmup] = np.nan
    assert np.array_equal(values(wavelut("predict", folder, gapped).out), forecasts, equal_nan=True)
    in_float = values(wavelut("predict", folder, gapped, "--float").out)
    assert in_float == pytest.approx(forecasts, abs=0.2, nan_ok=True)
    one_row = write_table(table, {"u": u[:1], "y": y[:1]})
    assert wavelut("predict", folder, one_row).out == 'y\n""\n'


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--lags v=2", "has no column 'v'"),
        ("--lags u=two", "'two' is not a whole number"),
        ("--lags u=0 --horizon 0", "leave no input"),
        ("--horizon 300", "need 301 rows on end"),
    ],
)
def test_bad_lags_are_refused(wavelut, plant, tmp_path, options, message):
    arguments = "run", plant[0], "--target", "y", "-o", tmp_path / "run", *options.split()
    assert message in wavelut(*arguments, status=2).err
    assert not (tmp_path / "run").exists()


def test_results_follow_the_file_when_time_runs_backwards_and_jumps(wavelut, tmp_path):
    times = np.r_[0:60, 70:130]
    columns = {"time": times, "y": np.sin(0.3 * times).round(4)}
    forwards = write_table(tmp_path / "up.csv", columns)
    backwards = write_table(tmp_path / "down.csv", {k: v[::-1] for k, v in columns.items()})
    flags = "--target", "y", "--lags", "2", "--method", "neuron", "--until", "quantize"
    wavelut("run", backwards, *flags, "-o", tmp_path / "out")
    up, down = (
        wavelut("predict", tmp_path / "out", f).out.split()[1:] for f in (forwards, backwards)
    )
    assert up == down[::-1]
    assert [row for row, result in enumerate(up) if result == '""'] == [0, 60]
