import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tables
from tables import dataset, saddle, sectors, uniform

from wavelut.model import compiled
from wavelut.model.errors import WavelutError
from wavelut.model.scores import rmse
from wavelut.model.train.adam import pricing
from wavelut.model.train.search import train
from wavelut.model.training import Training


@pytest.fixture(scope="module")
def training():
    return train(saddle(3000))


def test_an_interaction_is_learned_down_to_the_noise(training):
    fresh = saddle(2000, seed=1)
    assert rmse(training.best.network.predict(fresh.x) - fresh.y) < 0.11
    assert training.best.network.depth > 1


def test_reported_loss_is_that_of_the_held_out_rows(training):
    rows = saddle(3000).take(training.validation)
    assert (len(rows), training.folds) == (600, 0)
    for point in training.front:
        assert point.loss == pytest.approx(rmse(point.network.predict(rows.x) - rows.y), rel=0.01)


def test_the_front_trades_accuracy_for_logic_and_drops_idle_inputs(training):
    luts = [point.luts for point in training.front]
    assert luts == sorted(luts)
    assert luts[0] < 10 and training.front[0].loss > 2 * training.best.loss
    cheap = next(point for point in training.front if point.loss < 1.3 * training.best.loss)
    assert cheap.network.used_inputs == ("x0", "x1", "x2")


def test_results_do_not_depend_on_threads_and_survive_storage(training, monkeypatch):
    monkeypatch.setattr(compiled, "THREADS", 1)
    stored = json.dumps(train(saddle(3000)).to_json())
    assert stored == json.dumps(training.to_json())
    assert json.dumps(Training.from_json(json.loads(stored)).to_json()) == stored


def test_validation_rows_are_stratified():
    data = sectors(2600)
    training = train(data)
    counts = np.bincount(data.labels[training.validation])
    assert np.abs(counts - np.bincount(data.labels) / 5).max() <= 1
    assert training.best.accuracy > 93


def test_a_small_table_is_cross_validated_without_a_leak():
    x, noise = uniform(120, 6)
    training = train(dataset(x, noise))
    assert (training.folds, len(training.validation)) == (5, 0)
    assert training.best.loss > 0.95 * noise.std()


@pytest.mark.slow
def test_the_first_run_after_an_install_gives_the_same_networks(tmp_path):
    script = (
        "import json, tables, wavelut\n"
        "print(json.dumps(wavelut.train(tables.saddle(2500)).to_json()))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command, folder = [sys.executable, "-c", script], Path(tables.__file__).parent
    cold, warm = (subprocess.check_output(command, cwd=folder, env=environment) for _ in range(2))
    assert json.loads(cold) == json.loads(warm)


def test_the_weights_of_rows_decide_between_two_lines():
    x, noise = uniform(300, 1)
    heavy = np.arange(300) % 2
    data = dataset(x, np.where(heavy, 1, -1) * x[:, 0] + 0.01 * noise)
    network = train(replace(data, weights=np.where(heavy, 1.98, 0.02))).best.network
    assert network.predict([[0.9]])[0, 0] == pytest.approx(0.88, abs=0.03)


def test_class_weights_raise_the_recall_of_a_rare_class():
    x, noise = uniform(3000, 1)
    data = dataset(x, x[:, 0] + 0.3 * noise > 1.1, "ab")

    def recall(weights):
        network = train(data, class_weights=weights).best.network
        return network.predict(x[data.labels == 1]).argmax(axis=1).mean()

    assert recall(None) < 0.3 < 0.7 < recall(np.array([1.0, 12.0]))


def test_targets_of_different_sizes_are_both_learned():
    x, noise = uniform(2500, 2)
    y = np.c_[x[:, 0] ** 2 + 0.02 * noise, 1e6 * (np.sin(5 * x[:, 1]) + 0.02 * noise)]
    errors = train(dataset(x, y)).best.network.predict(x) - y
    assert (errors.std(axis=0) < [0.022, 22e3]).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data.take(slice(9)), "at least 10 rows, and there are 9"),
        (lambda data: replace(data, inputs=("x",) * 6000), "times 3 classes is past the limit"),
        (lambda data: replace(data, x=0 * data.x), "every input column is constant"),
        (lambda data: replace(data, x=data.x + np.nan), "not finite"),
        (lambda data: replace(data, classes=tuple("abcd")), "class 'd' has 0 of the rows"),
    ],
)
def test_bad_rows_are_refused(spoil, message):
    with pytest.raises(WavelutError, match=message):
        train(spoil(sectors(60)))


def test_what_correlated_inputs_say_together_is_found():
    x, noise = uniform(2500, 2)
    data = dataset(np.c_[x[:, 0], x[:, 0] + 0.03 * x[:, 1]], x[:, 1] + 0.01 * noise)
    assert train(data).best.loss < 0.015


def test_effort_multiplies_the_steps_of_descent(monkeypatch):
    steps, descend = [], pricing.descend

    def counted(net, penalties, rates):
        steps.append(len(rates))
        descend(net, penalties, rates)

    monkeypatch.setattr(pricing, "descend", counted)
    train(saddle(2500), effort=0.1)
    few = sum(steps)
    train(saddle(2500), effort=0.4)
    assert 2 * few < sum(steps) - few < 8 * few


def test_an_exact_line_stays_a_line():
    x, _ = uniform(40, 3)
    training = train(dataset(x, x @ [1, 2, 0]), effort=0.1)
    assert (training.best.simple, training.simple.network.used_inputs) == ("line", ("x0", "x1"))
