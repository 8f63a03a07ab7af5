import numpy as np
import pytest
from tables import dataset, saddle, sectors, uniform

from wavelut.model.train.adam.descent import BATCH, Charges, spans
from wavelut.model.train.adam.network import AdamNetwork
from wavelut.model.train.problem import Problem
from wavelut.model.wavelets import wavelet_named


def two_layers(data, wavelet="adaptive"):
    problem = Problem(data, None, wavelet_named(wavelet))
    random = np.random.default_rng(1)
    draft = AdamNetwork(problem, np.arange(len(data)), random)
    draft.add_neurons(3, 0)
    for neuron in range(len(draft.bias)):
        sources = np.arange(problem.inputs + min(neuron, 3))
        draft.connect(sources, np.full(len(sources), neuron))
    draft.amounts[:, :5] = 0.5 * random.standard_normal((len(draft.source), 5)) / np.arange(1, 6)
    return draft


@pytest.mark.parametrize("make", [saddle, sectors])
def test_a_first_step_goes_against_the_finite_difference_gradient(make):
    draft = two_layers(make(BATCH))
    count, rows = len(draft.source), draft.learning
    charges = Charges(np.full(count, 0.02), np.full(count, 0.1), np.full(draft.amounts.shape, 0.01))

    def objective():
        cost = charges.price @ np.log(charges.step + spans(draft.survey().tables))
        loss = draft.problem.goal.losses(draft.predict(rows), rows).mean()
        return loss + cost + (charges.ridge * draft.amounts**2).sum()

    before, start = objective(), draft.amounts.copy()
    slopes = np.zeros((count, 5))
    for index in np.ndindex(slopes.shape):
        draft.amounts[index] += 1e-7
        slopes[index] = (objective() - before) / 1e-7
        draft.amounts[index] = start[index]
    draft.descend(charges, np.array([1e-3]))
    clear = np.abs(slopes) > 1e-5
    assert clear.mean() > 0.95
    assert (np.sign(start - draft.amounts)[:, :5] == np.sign(slopes))[clear].all()


def test_surveyed_curvature_is_the_squared_effect_on_the_output():
    draft = two_layers(saddle(2048))
    surveyed, before = draft.survey().curvature.sum(axis=1), draft.predict(draft.learning)
    for neuron in range(len(draft.bias)):
        nudged = draft.fork()
        nudged.bias[neuron] += 1e-7
        effect = (nudged.predict(draft.learning) - before) / 1e-7
        assert surveyed[draft.target == neuron] == pytest.approx(np.mean(effect**2), rel=1e-3)


@pytest.mark.parametrize(
    ("wavelet", "within"),
    [("adaptive", 0.01), ("bspline", 0.01), ("rasp", 0.05), ("triangular", 0.05)],
)
def test_the_wavelet_network_is_what_was_trained(wavelet, within):
    x, y = uniform(500, 2)
    data = dataset(np.c_[np.exp(4 * x[:, 0]), x[:, 1]], 10 + 3 * y)
    draft = two_layers(data, wavelet)
    goal = draft.problem.goal
    exact = (draft.network().predict(data.x) - goal.centre) / goal.spread
    assert np.std(exact - draft.predict(draft.learning)) < within * exact.std()


def test_removing_a_neurons_readers_removes_it_and_keeps_the_mean():
    draft = two_layers(saddle(2048))
    tables, _, mass = draft.survey()
    before = draft.predict(draft.learning).mean()
    draft.remove(draft.source == draft.problem.inputs + 2, (tables * mass).sum(axis=1))
    assert draft.hidden == 2
    assert draft.predict(draft.learning).mean() == pytest.approx(before, abs=0.01)
