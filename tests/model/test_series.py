import numpy as np
import pytest

from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.read.tables import read, read_inputs, read_like
from wavelut.model.scores import persistence
from wavelut.model.series import lagged


def ramp(rows=12):
    """u[k] is k and y[k] is 100 + k, so that each value tells where it came from."""
    k = np.arange(float(rows))[:, None]
    return Dataset(("u",), ("y",), k, 100 + k)


def test_a_forecast_reads_the_last_samples_of_every_column():
    data = lagged(ramp(), 2, 3)
    assert data.inputs == ("u[k]", "u[k-1]", "y[k]", "y[k-1]")
    assert data.times.tolist() == list(range(1, 9))
    assert (data.x[0].tolist(), data.y[0], data.latest[0]) == ([1, 0, 101, 100], 104, 101)
    assert data.take(slice(2, 3)).latest.tolist() == [[103]]


def test_at_horizon_zero_the_target_is_read_only_on_request_and_one_sample_back():
    assert lagged(ramp(), 2, 0).inputs == ("u[k]", "u[k-1]")
    data = lagged(ramp(), 1, 0, column_lags={"y": 2})
    assert data.inputs == ("u[k]", "y[k-1]", "y[k-2]")
    assert (data.x[0].tolist(), data.y[0], data.latest[0]) == ([2, 101, 100], 102, 101)
    assert persistence(data).rmse == 1


def test_a_gap_in_any_input_restarts_the_whole_history():
    table = ramp()
    table.x[5] = np.nan
    assert lagged(table, 1, 1, column_lags={"y": 3}).times.tolist() == [2, 3, 4, 8, 9, 10]
    assert lagged(table, 3, 1, column_lags={"u": 0}).times.tolist() == list(range(2, 11))


def test_classes_are_forecast_but_never_read():
    table = Dataset(("u",), ("on",), ramp(5).x, np.c_[[0.0, 0, 1, 1, 1]], ("no", "yes"))
    data = lagged(table, 1, 1)
    assert data.inputs == ("u[k]",)
    assert persistence(data).accuracy == 75
    with pytest.raises(WavelutError, match="'on' cannot have lags"):
        lagged(table, column_lags={"on": 1})


@pytest.mark.parametrize(
    ("lags", "horizon", "message"),
    [
        (0, 1, "leave no input"),
        (-1, 1, "cannot be negative"),
        (10**12, 1, "the limit is 1,024"),
        (12, 1, "need 13 rows on end without a gap"),
        (1, 10**30, "rows on end without a gap"),
    ],
)
def test_impossible_histories_are_refused(lags, horizon, message):
    with pytest.raises(WavelutError, match=message):
        lagged(ramp(), lags, horizon)


@pytest.mark.parametrize("gap", ["", ",", "?,7.5", "3,"])
def test_a_file_s_gap_is_not_bridged(tmp_path, gap):
    path, notes = tmp_path / "plant.csv", []
    path.write_text(f"u,y\n3,1.5\n1,2.5\n4,3.5\n{gap}\n1,4.5\n5,5.5\n9,6.5\n\n\n")
    data = read(path, "y", lags=2, note=notes.append)
    assert data.x[:, :2].tolist() == [[1, 3], [4, 1], [5, 1]][:: 1 if "7.5" in gap else 2]
    assert "history restarts after 1 of 7 rows" in notes[0]
    assert notes[0].endswith("line 5")
    assert np.array_equal(read_like(path, data, note=notes.append).x, data.x)
    assert len(read_inputs(path, ["u"], timed=True)) == 7


def test_a_clock_is_no_input_and_its_jump_is_told(tmp_path):
    path, notes = tmp_path / "plant.csv", []
    rows = (f"{0.1 * (k + 5 * (k > 20)):.1f},{np.sin(k)}\n" for k in range(30))
    path.write_text("t,y\n" + "".join(rows))
    data = read(path, "y", lags=1, note=notes.append)
    assert (data.inputs, len(data)) == (("y[k]",), 28)
    assert "'t' is not an input: it tells the time" in notes[0]
    assert "line 23: 't' jumps" in notes[1]
    assert read(path, "y", column_lags={"T": 1}).inputs == ("t[k]", "y[k]")
