import numpy as np
import pytest
from networks import random_joint_network
from tables import sectors

from wavelut.model import wavelets
from wavelut.model.emit.formula import formula
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.wavelets import FUNCTIONS, Bank

AWKWARD = "a'\"\nraise SystemExit #"


@pytest.mark.parametrize("name", [*FUNCTIONS, AWKWARD])
def test_the_formula_evaluates_to_predict(name, monkeypatch):
    monkeypatch.setattr(wavelets, "WAVELETS", {})
    function = FUNCTIONS.get(name) or wavelets.define(name, np.sin, np.cos, reach=2)
    random = np.random.default_rng(0)
    bank = Bank(np.array([-1.0, 0, 0.5]), np.array([0.7, 1, 2]), np.array([1.0, 2, 3]), function)

    def neuron(*sources):
        return Neuron(-0.3, tuple(Synapse(s, bank, random.normal(0, 0.4, 3)) for s in sources))

    neurons = neuron(0, 2), neuron(0, 3), neuron()
    network = Network((AWKWARD, "b", "c"), ("y", AWKWARD), (), neurons, np.tile([-1.5, 2], (4, 1)))
    names = {}
    exec(formula(network, {"c": [AWKWARD]}), names)
    x = random.normal(0, 1.5, (50, 3))
    found = [names["predict"](*row) for row in x.tolist()]
    np.testing.assert_allclose(found, network.predict(x), rtol=1e-12, atol=1e-12)


def test_the_formula_of_joints_evaluates_to_predict():
    data, names = sectors(100), {}
    network = random_joint_network(data, 0)
    exec(formula(network), names)
    found = [names["predict"](*row) for row in data.x.tolist()]
    np.testing.assert_allclose(found, network.predict(data.x), rtol=1e-12, atol=1e-12)
