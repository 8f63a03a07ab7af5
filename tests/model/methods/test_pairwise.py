from itertools import combinations

import numpy as np
import pytest
from tables import curved, dataset, oscillation

from wavelut.model.methods.fit import fit
from wavelut.model.methods.options import PairwiseOptions

LEARNING, CHECKING = np.arange(40), np.arange(40, 60)


def fitted(design, y, rows):
    return design @ np.linalg.lstsq(design[rows], y[rows])[0]


def regularity(design, y):
    return np.mean((fitted(design, y, LEARNING) - y)[CHECKING] ** 2)


def min_bias(design, y):
    return np.mean((fitted(design, y, LEARNING) - fitted(design, y, CHECKING)) ** 2)


def aic(design, y):
    return 40 * np.log(np.mean((fitted(design, y, LEARNING) - y)[LEARNING] ** 2)) + 2 * 7


def pss(design, y):
    return np.mean([(fitted(design, y, np.delete(LEARNING, k)) - y)[k] ** 2 for k in LEARNING])


def gaussians(x):
    return np.exp(-0.5 * ((x[:, None] - np.linspace(x.min(), x.max(), 3)) / (np.ptp(x) / 2)) ** 2)


def criteria(data, options):
    """The trained network, and the best criterion of each layer."""
    lines = []
    network = fit(data, options, progress=lines.append).best.network
    return network, [float(line.split()[-1]) for line in lines]


@pytest.mark.parametrize("judge", [regularity, min_bias, aic, pss])
def test_a_layer_agrees_with_fitting_every_pair_from_its_rows(judge):
    data = curved(60, noise=0.2)
    y = (data.y[:, 0] - data.y.mean()) / data.y.std()
    designs = {
        (i, j): np.c_[gaussians(data.x[:, i]), gaussians(data.x[:, j]), np.ones(60)]
        for i, j in combinations(range(4), 2)
    }
    scores = {pair: judge(design, y) for pair, design in designs.items()}
    pair = min(scores, key=scores.get)
    options = PairwiseOptions(
        criterion=judge.__name__.replace("_", "-"),
        checking_rows="41-60",
        **{"wavelets": 3, "alpha": 0, "width": 1, "ridge": 1e-12, "max_layers": 1, "keep": 2},
    )
    network, found = criteria(data, options)
    assert found == pytest.approx([scores[pair]], rel=1e-4)
    assert tuple(synapse.source for synapse in network.neurons[0].synapses) == pair
    expected = fitted(designs[pair], data.y[:, 0], LEARNING)
    np.testing.assert_allclose(network.predict(data.x)[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("rule", ["least-squares", "weighted"])
def test_growth_stops_when_the_criterion_rises_and_keeps_only_what_the_best_needs(rule):
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (400, 6))
    data = dataset(x, x[:, :4].sum(axis=1) + random.normal(0, 0.2, 400))
    options = PairwiseOptions(rule=rule, passes=10, keep=6, max_layers=50, checking_rows="1-80")
    network, found = criteria(data, options)
    assert found[:-1] == sorted(found[:-1], reverse=True)
    assert found[-1] >= found[-2]
    assert network.depth == len(found) - 1 > 1
    read = {synapse.source for neuron in network.neurons for synapse in neuron.synapses}
    assert read >= {0, 1, 2, 3, *range(6, 6 + network.hidden_count)}
    errors = (network.predict(x[:80]) - data.y[:80]) / data.y.std()
    assert np.mean(errors**2) == pytest.approx(found[-2], rel=1e-3)


@pytest.mark.parametrize("criterion", ["regularity", "min-bias", "aic"])
def test_the_turning_point_rule_reaches_the_pairs(criterion):
    options = {"rule": "weighted", "passes": 2, "max_layers": 1, "criterion": criterion}
    options |= {"turning_points": True, "learn": ("weights", "centres")}
    for rate, moved in (0, False), (1e-3, True):
        network = fit(oscillation(), PairwiseOptions(turning_rate=rate, **options)).best.network
        gaps = np.diff(network.neurons[0].synapses[0].bank.centres)
        assert (np.ptp(gaps) > 1e-6) == moved
