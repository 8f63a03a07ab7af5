"""Tables that are easy to get wrong. Each is scored in fixed point, on rows that are new."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import dataset, uniform

import wavelut
from wavelut.model.run.free_run import free_run
from wavelut.model.scores import baseline, rmse
from wavelut.model.series import lagged
from wavelut.model.train.front import front_of
from wavelut.model.train.search import start_folds
from wavelut.model.train.simple import simple_models
from wavelut.model.wavelets import ADAPTIVE

NOISE = 0.05


def table(make, rows, seed, reach=0.0):
    """`make` turns three uniform columns into the inputs and the exact target."""
    u, noise = uniform(rows, 3, seed)
    x, y = make(u + reach * (2 * u - 1))
    return dataset(np.column_stack(x), y + NOISE * noise)


def core_of(data, **options):
    return wavelut.quantize(wavelut.train(data, **options), data)


def error(core, data):
    outputs = core.program.predict(data.x, data.inputs)
    return (
        np.mean(outputs.argmax(axis=1) != data.labels) if data.classes else rmse(outputs - data.y)
    )


def line(u):
    return u.T, u @ [2, 1, -1]


def difference(u):
    return [200 * u[:, 0], 200 * u[:, 0] + u[:, 1], u[:, 2]], u[:, 1]


def heavy_tails(u):
    x = np.tan(np.pi * (u[:, 0] - 0.5))
    return [x, u[:, 1]], np.tanh(x) + u[:, 1]


def six_decades(u):
    return [1e-3 * 1e6 ** u[:, 0], u[:, 1]], 3 * u[:, 0] + u[:, 1]


def numbered_labels(u):
    numbers = np.floor(40 * u[:, 0]).astype(int)
    return [100 + numbers, u[:, 1]], uniform(40, 1, 9)[1][numbers] + u[:, 1]


@pytest.mark.parametrize("make", [difference, heavy_tails, six_decades, numbered_labels])
def test_awkward_inputs_are_learned_down_to_the_noise(make):
    assert error(core_of(table(make, 500, 1)), table(make, 2000, 2)) < 1.4 * NOISE


def test_a_line_is_delivered_as_one_and_holds_past_the_rows():
    core = core_of(table(line, 500, 1))
    assert core.point.simple == "line" and len(core.point.network.used_inputs) == 3
    beyond = table(line, 2000, 2, reach=0.1)
    assert error(core, beyond) < 1.1 * NOISE
    assert core.point.network.count_clamped(beyond.x, beyond.inputs) > 700


def test_a_curve_is_followed_past_the_rows():
    def bent(u):
        return u.T, 2 * u[:, 0] + 0.3 * np.sin(6 * u[:, 1])

    data = table(bent, 2500, 1)
    noisy = replace(data, y=data.y + 0.1 * uniform(2500, 1, 5)[1][:, None])
    low, high = wavelut.train(noisy).best.network.predict([[1, 0.5, 0.5], [1.1, 0.5, 0.5]])[:, 0]
    assert high - low == pytest.approx(0.2, abs=0.05)


def test_the_sign_of_a_small_difference_is_found():
    def signs(rows, seed):
        x, y = difference(uniform(rows, 3, seed)[0])
        return dataset(np.column_stack(x), y > 0.5, "ab")

    assert error(core_of(signs(500, 1)), signs(2000, 2)) < 0.02


def test_copies_of_a_row_do_not_flatter_the_validation():
    core = core_of(table(line, 60, 1).take(np.repeat(np.arange(60), 3)))
    assert 1 / 1.5 < core.point.loss / error(core, table(line, 2000, 2)) < 1.5


def test_labels_that_mean_nothing_are_not_read():
    data = table(lambda u: ([np.floor(120 * u[:, 0]), u[:, 1]], u[:, 1] ** 2), 700, 1)
    data = replace(data, categories={"x0": tuple(f"lot {n}" for n in range(120))})
    assert core_of(data).point.network.used_inputs == ("x1",)


def test_separate_clusters_are_told_apart():
    def clusters(rows, seed):
        labels = np.arange(rows) % 9
        x = np.c_[labels % 3, labels // 3] + np.random.default_rng(seed).normal(0, 0.12, (rows, 2))
        return dataset(x, labels, "abcdefghi")

    assert error(core_of(clusters(135, 1), effort=0.25), clusters(900, 2)) < 0.015


def test_a_trend_is_followed_as_well_as_by_a_line():
    k = np.arange(160)
    y = 100 + 2 * k + 20 * np.sin(k) + 2 * uniform(160, 1)[1]
    data = lagged(dataset(np.zeros((160, 0)), y), 7, 1)
    past, future = data.take(slice(120)), data.take(slice(120, None))
    assert error(core_of(past), future) < 1.2 * rmse(baseline(past, future.x) - future.y)


def plant(lags):
    u, noise = uniform(900, 1)
    y = np.zeros(900)
    for k in range(2, 900):
        y[k] = 1.5 * y[k - 1] - 0.6 * y[k - 2] + u[k - 1, 0] + 0.2 * noise[k]
    data = lagged(dataset(u, y), lags, 0, column_lags={"y0": lags})
    return data.take(slice(400)), data.take(slice(400, None))


@pytest.mark.parametrize("lags", [2, 10])
def test_spare_lags_do_not_hurt_a_plant_in_one_step_or_in_free_run(lags):
    past, future = plant(lags)
    core = core_of(past)
    assert error(core, future) < 1.1 * 0.2
    # The noise alone drives the plant by 0.72.
    assert rmse(free_run(core.program, future) - future.y) < 1.2 * 0.72


def test_the_level_of_an_input_that_only_drifts_is_not_read():
    """Random walks seem to explain each other, and blocks between learning rows can agree."""
    ratios = []
    for seed in range(12):
        walks = np.random.default_rng(seed).normal(size=(900, 7)).cumsum(axis=0)
        data = lagged(dataset(walks[:, 1:], walks[:, 0]), 2, 1)
        past, future = data.take(slice(300)), data.take(slice(300, None))
        folds = start_folds(past, None, ADAPTIVE, np.random.default_rng(0))
        network = front_of(simple_models(folds))[0].network
        # The clamps are not in question here.
        network = replace(network, ranges=np.tile([-1e3, 1e3], (len(network.ranges), 1)))
        ratios.append(rmse(network.predict(future.x) - future.y) / rmse(future.latest - future.y))
    assert max(ratios) < 1.03, ratios


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.integers(2, 4), st.integers(1, 12))
def test_more_lags_never_hurt(seed, lags, more):
    y = uniform(500, 1, seed)[1]
    for k in range(2, len(y)):
        y[k] += 1.2 * y[k - 1] - 0.6 * y[k - 2]

    def validated(count):
        # Both see the same targets.
        data = lagged(dataset(np.zeros((500, 0)), y), count, 1).take(slice(-480, None))
        return core_of(data, effort=0.1).point.loss

    assert validated(lags + more) < 1.03 * validated(lags)
