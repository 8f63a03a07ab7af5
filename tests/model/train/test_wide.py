"""Networks of joint tables: what they learn, and that they are exported as they were trained."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import dataset, saddle, sectors, switches, uniform

from wavelut.model.series import lagged
from wavelut.model.train import simple
from wavelut.model.train.adam.screening import FEW_INPUTS, screened
from wavelut.model.train.search import start_folds, train
from wavelut.model.train.wide.comparisons import Comparisons
from wavelut.model.train.wide.export import reduced
from wavelut.model.train.wide.ladder import Ladder, suits
from wavelut.model.train.wide.rows import varied_rows
from wavelut.model.wavelets import wavelet_named


def folds_of(data):
    return start_folds(data, None, wavelet_named("adaptive"), np.random.default_rng(0))


def climbed(data):
    ladder = Ladder(folds_of(data), 1.0, np.random.default_rng(0))
    list(ladder.climb([]))
    return ladder


@cache
def trained():
    return train(switches(3000))


def accuracy(network, data):
    return np.mean(network.predict(data.x).argmax(axis=1) == data.labels)


def test_tables_find_the_few_switches_that_matter_together():
    training = trained()
    assert training.best.network.has_joints
    assert accuracy(training.best.network, switches(2000, seed=1)) > 0.97
    assert accuracy(training.simple.network, switches(2000, seed=1)) < 0.8
    assert training.best.luts < 400


def test_hidden_tables_are_shared_among_the_classes():
    network = trained().best.network
    read = [set(neuron.sources) for neuron in network.neurons[network.hidden_count :]]
    assert any(signal >= len(network.inputs) for signal in read[0] & read[1])


def test_the_same_seed_gives_the_same_tables():
    first, second = (climbed(switches(2500, 20)).rungs[-1].folds.delivered for _ in range(2))
    assert first.network().to_json() == second.network().to_json()


def test_a_regression_on_switches_gets_tables_and_a_smooth_one_does_not():
    x, noise = uniform(3000, 40)
    x = x > 0.5
    y = 3.0 * (x[:, 3] & (x[:, 17] ^ x[:, 29] ^ x[:, 8])) + 0.1 * noise
    data = dataset(x, y + 100)
    assert suits(folds_of(data).delivered.problem)
    network = min(climbed(data).rungs, key=lambda rung: rung.exact.loss).folds.delivered.network()
    assert np.std(network.predict(data.x) - data.y) < 0.25 * y.std()
    assert not suits(folds_of(saddle(300)).delivered.problem)


def test_the_exported_network_is_the_one_that_was_validated():
    data = sectors(2600)
    labels = np.random.default_rng(0).integers(4, size=len(data))
    data = dataset(np.c_[data.x * [1e-3, 900] + [5, 0], labels], (data.labels + labels // 3) % 3)
    data = replace(data, classes=tuple("abc"), categories={"x2": tuple("pqrs")})
    rungs = climbed(data).rungs
    for rung in rungs:
        exported = rung.folds.delivered.network().predict(data.x[rung.folds.validation])
        np.testing.assert_allclose(exported, rung.exact.outputs, atol=1e-5)
    assert accuracy(rungs[-1].folds.delivered.network(), data) > 0.85


def test_rungs_that_do_not_pay_are_left_to_budgets():
    judged = climbed(sectors(2600)).judged()
    assert judged[-1].spare
    assert not judged[0].spare


def test_the_order_of_labels_changes_no_bit():
    labels = np.random.default_rng(0).integers(5, size=(400, 1))
    found = []
    for codes in labels, np.array([3, 0, 4, 1, 2])[labels]:
        data = replace(dataset(codes, labels % 2, "ab"), categories={"x0": tuple("pqrst")})
        found.append(sorted(Comparisons(data).bits(data.x).tolist()))
    assert found[0] == found[1]
    assert len(found[0]) == 5


def test_the_lags_of_a_column_have_their_thresholds_on_one_grid():
    wave = np.r_[130.0, np.sin(np.arange(400)) * 50]
    data = lagged(dataset(np.empty((len(wave), 0)), wave), 3, 1)
    assert (Comparisons(data).low % 4 == 2).all()


def test_variations_are_made_of_learning_rows_alone():
    data = sectors(400)
    comparisons, learning = Comparisons(data), np.arange(300)
    others = replace(data, x=np.r_[data.x[:300], data.x[300:][::-1]])
    found = [
        varied_rows(
            folds_of(own).delivered.problem, comparisons, learning, np.random.default_rng(0)
        )
        for own in (data, others)
    ]
    assert (found[0].bits == found[1].bits).all()
    distinct = np.unique(np.hstack(found[0].bits), axis=1).shape[1]
    assert distinct > 2 * len(learning)


def test_a_table_without_a_usable_bit_gets_no_tables():
    x = np.zeros((1000, 2))
    x[0] = 1
    assert climbed(dataset(x, np.arange(1000) % 2, "ab")).judged() == []


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(0, 7), min_size=6, max_size=6),
    st.integers(0, 2**64 - 1),
    st.dictionaries(st.integers(0, 7), st.booleans(), max_size=3),
)
def test_a_reduced_table_is_the_same_function_of_the_wires_that_matter(wires, word, constants):
    entries = np.array([word >> entry & 1 for entry in range(64)], bool)
    signals = np.arange(256)[:, None] >> np.arange(8) & 1
    for wire, value in constants.items():
        signals[:, wire] = value
    function = reduced(wires, entries, constants)

    def values(own_wires, own_entries):
        return own_entries[signals[:, list(own_wires)] @ (1 << np.arange(len(own_wires)))]

    expected = values(wires, entries)
    assert (values(*function) == expected).all()
    for wire in function.wires:
        assert (expected != expected[np.arange(256) ^ 1 << wire]).any()


@pytest.mark.parametrize("inputs", [FEW_INPUTS, 400])
def test_screening_keeps_the_inputs_with_an_effect_of_their_own(inputs):
    x, noise = uniform(3000, inputs)
    net = folds_of(dataset(x, 4 * (x[:, 7] - 0.5) ** 2 + 0.5 * x[:, -1] + 0.3 * noise)).delivered
    kept = screened(net.problem, net.learning)
    assert len(kept) == FEW_INPUTS
    assert {7, inputs - 1} <= set(kept)


def test_a_logistic_fit_of_many_weights_learns_from_all_rows(monkeypatch):
    monkeypatch.setattr(simple, "MOST_WORK", 1)
    monkeypatch.setattr(simple, "FEWEST_ROWS", 300)
    random = np.random.default_rng(0)
    x = random.normal(size=(6000, 40))
    scores = x @ random.normal(size=(40, 3))
    data = dataset(x, (scores + random.gumbel(size=scores.shape)).argmax(axis=1), "abc")
    best = min(simple.simple_models(folds_of(data)), key=lambda each: each.exact.loss)
    found = best.folds.delivered.network().predict(x).argmax(axis=1)
    assert np.mean(found == scores.argmax(axis=1)) > 0.96
