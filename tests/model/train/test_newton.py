import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import dataset, uniform

import wavelut
from wavelut.model.scores import rmse
from wavelut.model.series import lagged
from wavelut.model.train.coding import Coding
from wavelut.model.train.newton.candidates import add_candidates
from wavelut.model.train.newton.passes import SmoothSpace, forward, jacobian_of
from wavelut.model.train.newton.pruning import prune
from wavelut.model.train.newton.steps import Batch, leave_one_out_ratio, refine
from wavelut.model.train.problem import Problem
from wavelut.model.train.trainable import TrainableNetwork
from wavelut.model.wavelets import BUILT_IN


def additive(data, shapes, wavelet=BUILT_IN[0], seed=0):
    space = SmoothSpace(Problem(Coding(data), None, wavelet))
    net = TrainableNetwork(space, np.arange(len(data)), np.random.default_rng(seed))
    net.connect(np.arange(len(data.inputs)), np.arange(len(data.targets)), shapes)
    return net


def deep(seed, wavelet=BUILT_IN[0]):
    x, _ = uniform(200, 3, seed)
    net = additive(dataset(x * [1, 50, 1e-3] - 7, np.sin(9 * x[:, :2])), 4, wavelet, seed)
    add_candidates(net, 2, 0, 2)
    add_candidates(net, 2, 2, 0)
    net.weights = net.weights + net.random.normal(0, 0.02, len(net.weights))
    return net


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_the_jacobian_equals_finite_differences(seed):
    net = deep(seed)
    x, weights = net.space.inputs(net.learning), net.weights
    before = forward(net, x)
    jacobian, change = jacobian_of(net, before), net.random.normal(0, 1e-9, len(weights))
    net.weights = weights + change
    moved = (forward(net, x).outputs - before.outputs).ravel()
    assert np.allclose(moved, change @ jacobian, atol=1e-12)


@pytest.mark.parametrize("wavelet", BUILT_IN, ids=lambda wavelet: wavelet.name)
def test_the_network_of_wavelets_gives_what_was_trained(wavelet):
    net = deep(1, wavelet)
    problem = net.problem
    trained = problem.goal.centre + problem.goal.spread * net.predict(net.learning)
    assert np.abs(net.network().predict(problem.data.x) - trained).max() < 1e-4


def test_of_two_inputs_that_say_the_same_one_is_dropped_and_a_line_is_straightened():
    x, noise = uniform(2000, 3)
    x[:, 1] = x[:, 0] + 1e-3 * x[:, 1]
    net = additive(dataset(x, 3 * x[:, 0] + x[:, 2] ** 3 + 0.01 * noise), 6)
    refine(net, Batch.of(net, net.learning), 8)
    pruned, _ = prune(net, Batch.of(net, net.learning), 1e-6)
    assert pruned.source.tolist() in ([0, 2], [1, 2])
    assert pruned.sizes.tolist() == [1, 6]
    assert rmse(pruned.network().predict(x) - net.problem.data.y) < 0.011


def test_a_fit_that_leans_on_single_rows_is_fragile():
    def of(rows):
        x, noise = uniform(rows, 3)
        net = additive(dataset(x, np.sin(20 * x).sum(axis=1) + 0.01 * noise), 20)
        refine(net, Batch.of(net, net.learning), 8)
        return leave_one_out_ratio(net, Batch.of(net, net.learning))

    assert of(3000) < 1.1 < 2 < of(100)


def test_a_quiet_plant_is_identified_down_to_its_noise_also_in_fixed_point():
    random = np.random.default_rng(0)
    u, y = random.uniform(-1, 1, 3000), np.zeros(3000)
    for k in range(2, len(y)):
        y[k] = 1.4 * y[k - 1] - 0.8 * y[k - 2] - 0.2 * y[k - 1] ** 3 + 0.2 * u[k - 1]
        y[k] += random.normal(0, 1e-4)
    data = lagged(dataset(u[:, None], y), 3, 0, column_lags={"y0": 3})
    known, unseen = data.take(slice(2500)), data.take(slice(2500, None))
    # The noise lies below the floor under the default tolerance.
    core = wavelut.quantize(wavelut.train(known), known, wavelut.Options(tolerance=0))
    assert core.point.network.used_inputs == ("x0[k-1]", "y0[k-1]", "y0[k-2]")
    assert rmse(core.program.predict(unseen.x, unseen.inputs) - unseen.y) < 1.15e-4
