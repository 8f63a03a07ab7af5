import numpy as np
import pytest
from tables import dataset, uniform

from wavelut import WaveletRegressor
from wavelut.model.read.tables import read, read_like
from wavelut.model.read.wild import wild_values
from wavelut.options.reading import ReadingOptions
from wavelut.pipeline.reading import TrainingTables


def plane(rows=400):
    x, noise = uniform(rows, 3)
    return np.c_[x, 2 * x[:, 0] + x[:, 1] - x[:, 2] + 0.05 * noise]


def saved(path, table):
    np.savetxt(path, table, delimiter=",", header="x0,x1,x2,y0", comments="")
    return path


def wild(table, **how):
    return wild_values(dataset(table[:, :-1], table[:, -1]), **how)


TRAPS = {
    "wild input": ([7], 0, 1e6),
    "overload": ([7], 1, 9.9e37),
    "wild target": ([7], 3, 9999),
    "slipped point": ([7], 3, 271.3),
    "marked target": (range(7, 400, 50), 3, -200),
    "often marked input": (range(7, 400, 4), 2, -200),
    "marked rows": (range(7, 400, 50), slice(None), -200),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_wild_cells_are_left_out_and_named_but_test_rows_stay(tmp_path, trap):
    rows, column, value = TRAPS[trap]
    table, notes = plane(), []
    table[list(rows), column] = value
    path = saved(tmp_path / "table.csv", table)
    data = read(path, "y0", note=notes.append)
    np.testing.assert_equal(np.c_[data.x, data.y], np.delete(table, list(rows), axis=0))
    assert f"{len(rows)} with {value:g}" in notes[0] and "line 9." in notes[0]
    assert len(read_like(path, data)) == len(read(path, "y0", keep_wild=True)) == len(table)


@pytest.mark.parametrize("trap", ["overload", "marked target"])
def test_an_estimator_is_not_misled(trap):
    rows, column, value = TRAPS[trap]
    clean, table = plane(), plane()
    table[list(rows), column] = value
    with pytest.warns(UserWarning, match="wild cells .* at index 7"):
        model = WaveletRegressor(method="neuron", fixed_point=False).fit(table[:, :3], table[:, 3])
    assert np.std(model.predict(clean[:, :3]) - clean[:, 3]) < 0.1


def test_a_marker_is_found_in_a_long_table_and_beside_large_values():
    table = plane(20_000)
    table[:, 0] = 600 + 1400 * table[:, 0]
    table[1::5000, 0], table[3, 1] = -200, -50.5
    assert wild(table) == {"x0": [-200], "x1": [-50.5]}


HONEST = {
    "cauchy": lambda random, n: random.standard_cauchy(n),
    "log-normal": lambda random, n: random.lognormal(0, 2, n),
    "six decades": lambda random, n: 10 ** random.uniform(0, 6, n),
    "mostly zero": lambda random, n: random.lognormal(0, 1.5, n) * (random.random(n) < 0.1),
    "at times off": lambda random, n: random.normal(1000, 1, n) * (random.random(n) < 0.9),
    "settings": lambda random, n: random.choice([1, 2, 5, 1e4], n, p=[0.4, 0.3, 0.28, 0.02]),
    "a second regime": lambda random, n: random.normal(0, 1, n) + 500 * (random.random(n) < 0.05),
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_columns_lose_nothing(kind):
    for seed in range(20):
        random = np.random.default_rng(seed)
        assert not wild(np.c_[HONEST[kind](random, 400), HONEST[kind](random, 400)])


def test_what_the_table_bears_out_is_real():
    event = plane()
    event[7] = [80, 0.5, 0.5, 160]
    step = plane()
    step[step[:, 0] > 0.9, 3] = -200
    setting = plane()
    setting[::20, 0], setting[::20, 3] = 1e6, 3
    assert not wild(event) and not wild(step) and not wild(setting)
    impulse = plane()
    impulse[100, 0] = 500
    impulse[103:200, 3] += 100 * 0.8 ** np.arange(97)
    assert not wild(impulse, timed=True)


def test_a_wild_cell_is_a_gap_in_a_series(tmp_path):
    table = plane()
    table[100, 3] = 9999
    data = read(saved(tmp_path / "table.csv", table), "y0", lags=3, note=print)
    assert max(data.x.max(), data.y.max()) < 4 and len(data) == 400 - 3 - 4


def test_a_marker_in_the_test_rows_is_scored_unless_it_is_named(tmp_path):
    table = plane()
    table[::40, 3] = -200
    path = saved(tmp_path / "table.csv", table)
    tables = TrainingTables(path, "y0", ReadingOptions(test=path), print)
    assert len(tables.test) == 400 and "-200 in 'y0', which looks wild" in tables.notes[-1]
    named = TrainingTables(path, "y0", ReadingOptions(test=path, missing=("-200",)), print)
    assert len(named.test) == 390
