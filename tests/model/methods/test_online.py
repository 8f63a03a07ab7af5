"""The compiled rules against the papers' formulas, with Jacobians from finite differences."""

from copy import deepcopy

import numpy as np
import pytest
from scipy.special import softmax
from tables import curved, dataset, oscillation

from wavelut.model import wavelets
from wavelut.model.errors import WavelutError
from wavelut.model.methods.fit import fit
from wavelut.model.methods.online import Learner
from wavelut.model.methods.options import LayersOptions, NeuronOptions, PairwiseOptions
from wavelut.model.scores import rmse

WEIGHTS, CENTRES, SCALES = range(3)
ROW = np.array([0.31, -0.43])


def standard(outputs=1):
    """Two inputs, and targets whose own units are standard deviations."""
    x = np.random.default_rng(1).uniform(-1, 1, (40, 2))
    y = np.sin(x @ np.arange(1, 1 + 2 * outputs).reshape(2, -1))
    return dataset(x, (y - y.mean(axis=0)) / y.std(axis=0))


def arrays(network):
    synapses = [synapse for neuron in network.neurons for synapse in neuron.synapses]
    return [[s.weights, s.bank.centres, s.bank.scales, s.bank.alphas] for s in synapses]


def parameters(network):
    """(synapses, groups, wavelets)"""
    return np.array(arrays(network))


def gradient(network, function):
    """The derivatives of `function(outputs)` at ROW, shaped like the parameters."""
    network = deepcopy(network)
    found, own = np.zeros(parameters(network).shape), arrays(network)
    for synapse, group, index in np.ndindex(found.shape):
        values = []
        for shift in 1e-6, -2e-6, 1e-6:
            own[synapse][group][index] += shift
            values.append(function(network.predict([ROW])[0]))
        found[synapse, group, index] = (values[0] - values[1]) / 2e-6
    return found


def step(learner, y, latest=None):
    """The network before one sample, and how its parameters then moved."""
    before = learner.network()
    forecast = learner.partial_fit(ROW, y, latest)
    np.testing.assert_allclose(forecast, before.predict([ROW]), atol=1e-5)
    return before, parameters(learner.network()) - parameters(before)


def close(found, expected, tolerance=2e-4):
    assert np.abs(expected).max() > 0
    np.testing.assert_allclose(found, expected, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("wavelet", ["adaptive", "rasp", "triangular", "bspline", "sine"])
@pytest.mark.parametrize(
    ("kind", "own"), [(NeuronOptions, {}), (LayersOptions, {"hidden": (3, 2)})]
)
def test_the_gradient_rule_descends_the_squared_error(wavelet, kind, own, monkeypatch):
    monkeypatch.setattr(wavelets, "WAVELETS", dict(wavelets.WAVELETS))
    wavelets.define("sine", np.sin, np.cos)
    options = kind(
        wavelet=wavelet, rule="gradient", rate=0.1, as_printed=True, start="random", **own
    )
    y = np.array([0.7, -1.1])
    before, moved = step(Learner(standard(2), options), y)
    close(moved, -0.1 * gradient(before, lambda outputs: 0.5 * ((y - outputs) ** 2).sum()))


def test_a_classifier_descends_the_weighted_log_loss():
    x = standard().x
    data = dataset(x, np.arange(len(x)) % 3, ("a", "b", "c"))
    options = LayersOptions(rule="gradient", rate=0.1, as_printed=True)
    before, moved = step(Learner(data, options, class_weights=np.array([4.0, 1, 2])), [2])
    close(moved, 2 * 0.1 * (2 / 4) * gradient(before, lambda logits: np.log(softmax(logits)[2])))


@pytest.mark.parametrize(
    ("options", "following"),
    [
        ({"rule": "marquardt", "damping": 3}, lambda r, square: 3 + square),
        ({"forgetting": 0.7}, lambda r, square: 0.7 * r + square),
    ],
)
def test_printed_rules_keep_a_normaliser_per_synapse_and_group(options, following):
    learner, r = Learner(standard(), NeuronOptions(as_printed=True, **options)), 1.0
    for y in 0.2, -0.1, 0.3:
        before, moved = step(learner, y)
        jacobian = gradient(before, np.sum)
        r = following(r, (jacobian**2).sum(axis=2, keepdims=True))
        close(moved, (y - before.predict([ROW])[0, 0]) * jacobian / r)


def test_the_stable_rule_shares_one_normaliser_in_units_of_the_start_widths():
    learner, r = Learner(standard(), NeuronOptions(forgetting=0.7)), 1.0
    scales = parameters(learner.network())[:, SCALES]
    units = np.stack([scales**0, 1 / scales, scales, scales**0], axis=1)
    for y in 0.2, -0.1, 0.3:
        before, moved = step(learner, y)
        jacobian, error = units * gradient(before, np.sum), y - before.predict([ROW])[0, 0]
        r = 0.7 * r + (jacobian**2).sum() + 1
        close(moved, units * error * jacobian / r)
        close(learner.network().neurons[0].bias - before.neurons[0].bias, error / r)


def test_two_triangles_by_hand():
    """x = 0.25 gives phi = (0.75, 0.25), so with the bias r = 0.5 + 0.625 + 1."""
    data = dataset(np.tile([[0.0], [1.0]], (5, 1)), np.tile([-1, 1], 5))
    options = NeuronOptions(wavelet="triangular", wavelets=2, forgetting=0.5, learn=("weights",))
    learner = Learner(data, options)
    assert learner.partial_fit([0.25], [-0.5 + 2.125]).item() == pytest.approx(-0.5)
    (neuron,) = learner.network().neurons
    assert [neuron.bias, *neuron.synapses[0].weights] == pytest.approx([1, -1 + 0.75, 1 + 0.25])


@pytest.mark.parametrize("kind", [NeuronOptions, LayersOptions])
def test_turning_points_move_the_centres_and_the_error_moves_the_rest(kind):
    options = {"rule": "gradient", "rate": 0.1, "as_printed": True, "steepness": 3}
    learner = Learner(standard(2), kind(turning_points=True, turning_rate=0.01, **options))
    latest = learner.predict(ROW)[0] + [0.1, -0.2]
    y = latest + np.array([0.5, -0.3])
    before, moved = step(learner, y, latest)
    expected = -0.1 * gradient(before, lambda outputs: 0.5 * ((y - outputs) ** 2).sum())
    turns = gradient(before, lambda outputs: np.tanh(3 * (outputs - latest)) @ np.sign(y - latest))
    expected[:, CENTRES] = 0.01 * turns[:, CENTRES]
    close(moved[:, CENTRES], expected[:, CENTRES])
    close(moved, expected)


@pytest.mark.parametrize("wavelet", ["adaptive", "rasp", "triangular", "bspline"])
@pytest.mark.parametrize("kind", [NeuronOptions, LayersOptions])
def test_every_rule_is_stable_at_any_setting(kind, wavelet):
    data = oscillation(5000)
    settings = [{"forgetting": beta} for beta in (0, 0.01, 0.3, 0.6, 0.9, 0.99, 1)]
    settings += [{"rule": "marquardt", "damping": 0}, {"rule": "gradient", "rate": 1000}]
    settings += [{"turning_points": True, "turning_rate": 1}]
    for options in settings:
        learner = Learner(data, kind(wavelet=wavelet, **options))
        forecasts = learner.partial_fit(data.x, data.y, data.latest)
        assert rmse(forecasts[-1000:] - data.y[-1000:]) < data.y.std(), options


def test_a_diverging_printed_rule_is_an_error():
    with pytest.raises(WavelutError, match="the rule diverged"):
        fit(
            oscillation(),
            NeuronOptions(rule="gradient", rate=10, learn=("weights",), as_printed=True),
        )


def test_batches_and_single_rows_learn_alike():
    data = curved(50)
    whole, single = (Learner(data, LayersOptions()) for _ in range(2))
    forecasts = whole.partial_fit(np.asfortranarray(data.x), data.y[:, 0])
    for x, y, forecast in zip(data.x.tolist(), data.y[:, 0], forecasts, strict=True):
        single.predict(x)
        assert single.partial_fit(x, y) == forecast
    assert whole.network().to_json() == single.network().to_json()


def test_one_pass_over_a_series_is_scored_first_and_then_runs_to_its_end():
    data, options = oscillation(504), NeuronOptions(passes=1)
    training, learner = fit(data, options), Learner(data, options)
    learner.partial_fit(data.x[:400], data.y[:400])
    assert training.best.loss == pytest.approx(rmse(learner.predict(data.x[400:]) - data.y[400:]))
    learner.partial_fit(data.x[400:], data.y[400:])
    assert training.best.network.to_json() == learner.network().to_json()
    assert not len(training.validation)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([[1, 2, 3]], [0], r"x must have the shape \(rows, 2\), not \(1, 3\)"),
        ([[1, 2]], [0, 1], r"y must have the shape \(1, 1\)"),
        ([[1, np.nan]], [0], "x holds values that are not finite"),
        ([[1, 2]], [1e200], "over a million standard deviations"),
    ],
)
def test_bad_rows_are_refused_and_change_nothing(x, y, message):
    learner = Learner(standard(), NeuronOptions())
    before = learner.network().to_json()
    with pytest.raises(WavelutError, match=message):
        learner.partial_fit(x, y)
    assert learner.network().to_json() == before


def test_least_squares_is_no_online_rule():
    with pytest.raises(WavelutError, match="least-squares is not an online rule"):
        Learner(standard(), PairwiseOptions())


def test_static_adjustment_gives_inputs_equal_influence_whatever_their_units():
    table = curved()
    data = dataset(table.x * [1, 1e3, 1e-3, 5] + [0, 7, 1, -90], 40 + 9 * table.y)
    network = Learner(data, NeuronOptions()).network()
    spans = [np.ptp(s(data.x[:, s.source])) for s in network.neurons[0].synapses]
    assert spans == pytest.approx([spans[0]] * 4, rel=0.01)
    start = network.predict(data.x)
    assert (start.mean(), start.std()) == pytest.approx((data.y.mean(), data.y.std()))
    hidden = Learner(data, LayersOptions(hidden=(3, 2))).network().signals(data.x)[4:-1]
    np.testing.assert_allclose(hidden.mean(axis=1), 0, atol=1e-9)
    np.testing.assert_allclose(hidden.std(axis=1), 2.5 / 3)


@pytest.mark.parametrize(("start", "silent"), [("static", 3), ("equal", 0), ("random", 0)])
def test_only_the_static_start_singles_out_the_last_value(start, silent):
    weights = parameters(Learner(oscillation(), NeuronOptions(start=start)).network())[:, WEIGHTS]
    assert weights[0].any()
    assert (~weights.any(axis=1)).sum() == silent
