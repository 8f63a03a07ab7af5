from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from scipy.special import expit
from tables import curved, dataset

from wavelut.model.methods.cubic import Variable, polynomial, products
from wavelut.model.methods.fit import fit
from wavelut.model.methods.graph import Graph
from wavelut.model.methods.options import KondoOptions
from wavelut.model.methods.stepwise import stepwise

CUBIC = [term for degree in range(4) for term in combinations_with_replacement((0, 1), degree)]


def judged(terms, y, criterion):
    def residuals(rows):
        return y - np.linalg.lstsq(terms.T[rows], y[rows])[0] @ terms

    every = np.arange(len(y))
    if criterion == "aic":
        return len(y) * np.log(np.mean(residuals(every) ** 2)) + 2 * len(terms)
    return np.mean([residuals(every != row)[row] ** 2 for row in every])


@pytest.mark.parametrize("criterion", ["aic", "pss"])
def test_stepwise_regression_drops_a_decoy_and_ends_where_no_step_helps(criterion):
    random = np.random.default_rng(3)
    a, b, idle, blur, noise = random.normal(size=(5, 40))
    y = 2 + a + b + 0.05 * noise
    terms = np.array([np.ones(40), a + b + 0.4 * blur, a, b, idle, a])
    assert np.argmax([abs(np.corrcoef(term, y)[0, 1]) for term in terms[1:]]) == 0
    found = stepwise(terms, terms @ terms.T, y, criterion, 1e-7)
    assert found.chosen.tolist() == [True, False, True, True, False, False]
    assert found.weights == pytest.approx([2, 0, 1, 1, 0, 0], abs=0.03)
    assert found.criterion == pytest.approx(judged(terms[found.chosen], y, criterion))
    for step in np.eye(6, dtype=bool)[1:]:
        assert judged(terms[found.chosen ^ step], y, criterion) >= found.criterion - 1e-9


@pytest.mark.parametrize(("novelty", "count"), [(0.01, 2), (1e-7, 3)])
def test_a_term_that_is_nearly_a_chosen_one_needs_a_low_novelty(novelty, count):
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    terms = np.array([np.ones(200), a, a + 0.01 * b])
    assert stepwise(terms, terms @ terms.T, a + b, "aic", novelty).chosen.sum() == count


@pytest.mark.parametrize("function", ["identity", "sigmoid", "radial"])
@pytest.mark.parametrize("likeness", [0, 0.97, 1])
@pytest.mark.parametrize("terms", [CUBIC, [(), (0, 0), (1, 1, 1)], [(), (1, 1)], [(), (0,), (1,)]])
def test_a_polynomial_equals_its_sums_of_one_dimensional_functions(function, likeness, terms):
    random = np.random.default_rng(0)
    x = random.uniform(-1, 2, (50, 2)) @ [[1, likeness], [0, 1 - likeness]]
    graph = Graph(dataset(x, x[:, 0]), np.c_[x.min(axis=0), x.max(axis=0)])
    variables = [Variable.of(index, function, x[:, index]) for index in range(2)]
    weights = random.normal(size=len(terms))
    network = graph.network([polynomial(graph, variables, terms, weights)])
    expected = weights @ products(terms, np.array([variable.values for variable in variables]))
    np.testing.assert_allclose(network.predict(x)[:, 0], expected, atol=1e-7)


@pytest.mark.parametrize("criterion", ["aic", "pss"])
@pytest.mark.parametrize(
    ("function", "shape"),
    [
        ("sigmoid", lambda z: expit(np.log(9) * z)),
        ("radial", lambda z: np.exp(-(np.interp(z, [-1, 1], np.sqrt(-np.log([0.9, 0.1]))) ** 2))),
        ("identity", lambda z: z),
    ],
)
def test_the_family_that_made_the_data_is_chosen(function, shape, criterion):
    x = curved().x
    x[:2] = [[1, 0, 1, 0], [-1, 0, 1, 0]]
    y = shape(x[:, 0] * x[:, 2] ** 2)
    training = fit(dataset(x, y), KondoOptions(criterion=criterion, keep=1, split="chronological"))
    assert training.best.network.neurons[-1].synapses[0].bank.function.name == function
    assert training.best.loss < 1e-6


def test_a_linear_neuron_reads_more_than_two_inputs():
    x = np.random.default_rng(0).uniform(-1, 1, (200, 5))
    network = fit(dataset(x, x @ [1, 2, 0, -1, 3]), KondoOptions(max_layers=1)).best.network
    assert [synapse.source for synapse in network.neurons[0].synapses] == [0, 1, 3, 4]


def test_the_majority_of_a_cube_is_learned_from_its_corners():
    corners = np.array(list(product((0.0, 1.0), repeat=3)))
    values = 0.1 + 0.8 * (corners.sum(axis=1) > 1)
    near = np.abs(corners - np.random.default_rng(0).uniform(0, 0.1, (8, 3)))
    data = dataset(np.r_[corners, near], np.tile(values, 2))
    network = fit(data, KondoOptions(keep=3, checking_rows="9-16")).best.network
    assert np.abs(network.predict(corners)[:, 0] - values).max() <= 0.002
