import numpy as np
import pytest
from tables import dataset, saddle, sectors, uniform

from wavelut.model.train.adam.descent import BATCH, Penalties, spans
from wavelut.model.train.adam.passes import KnotSpace, descend, measure
from wavelut.model.train.coding import Coding
from wavelut.model.train.problem import Problem
from wavelut.model.train.trainable import TrainableNetwork
from wavelut.model.wavelets import wavelet_named


def two_layers(data, wavelet="adaptive"):
    problem = Problem(Coding(data), None, wavelet_named(wavelet))
    random = np.random.default_rng(1)
    net = TrainableNetwork(KnotSpace(problem), np.arange(len(data)), random)
    net.add_neurons(3, 0)
    for neuron in range(len(net.bias)):
        sources = np.arange(problem.inputs + min(neuron, 3))
        net.connect(sources, [neuron], 12)
    net.amounts[:, :5] = 0.5 * random.standard_normal((len(net.source), 5)) / np.arange(1, 6)
    return net


@pytest.mark.parametrize("make", [saddle, sectors])
def test_a_first_step_goes_against_the_finite_difference_gradient(make):
    net = two_layers(make(BATCH))
    count, rows = len(net.source), net.learning
    penalties = Penalties(
        np.full(count, 0.02), np.full(count, 0.1), np.full(net.amounts.shape, 0.01)
    )

    def objective():
        cost = penalties.price @ np.log(penalties.step + spans(measure(net).tables))
        loss = net.problem.goal.losses(net.predict(rows), rows).mean()
        return loss + cost + (penalties.ridge * net.amounts**2).sum()

    before, start = objective(), net.amounts.copy()
    slopes = np.zeros((count, 5))
    for index in np.ndindex(slopes.shape):
        net.amounts[index] += 1e-7
        slopes[index] = (objective() - before) / 1e-7
        net.amounts[index] = start[index]
    descend(net, penalties, np.array([1e-3]))
    clear = np.abs(slopes) > 1e-5
    assert clear.mean() > 0.95
    assert (np.sign(start - net.amounts)[:, :5] == np.sign(slopes))[clear].all()


def test_surveyed_curvature_is_the_squared_effect_on_the_output():
    net = two_layers(saddle(2048))
    measured, before = measure(net).curvature.sum(axis=1), net.predict(net.learning)
    for neuron in range(len(net.bias)):
        nudged = net.fork()
        nudged.bias[neuron] += 1e-7
        effect = (nudged.predict(net.learning) - before) / 1e-7
        assert measured[net.target == neuron] == pytest.approx(np.mean(effect**2), rel=1e-3)


@pytest.mark.parametrize(
    ("wavelet", "within"),
    [("adaptive", 0.01), ("bspline", 0.01), ("rasp", 0.05), ("triangular", 0.05)],
)
def test_the_wavelet_network_is_what_was_trained(wavelet, within):
    x, y = uniform(500, 2)
    data = dataset(np.c_[np.exp(4 * x[:, 0]), x[:, 1]], 10 + 3 * y)
    net = two_layers(data, wavelet)
    goal = net.problem.goal
    exact = (net.network().predict(data.x) - goal.centre) / goal.spread
    assert np.std(exact - net.predict(net.learning)) < within * exact.std()


def test_removing_a_neurons_readers_removes_it_and_keeps_the_mean():
    net = two_layers(saddle(2048))
    tables, _, mass = measure(net)
    before = net.predict(net.learning).mean()
    net.remove(net.source == net.problem.inputs + 2, (tables * mass).sum(axis=1))
    assert net.hidden == 2
    assert net.predict(net.learning).mean() == pytest.approx(before, abs=0.01)
