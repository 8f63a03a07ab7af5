import json
import subprocess
import sys

import numpy as np
import pytest

from wavelut.model import wavelets
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.wavelets import FUNCTIONS, Bank


def plain(source, name, weight):
    return Synapse(source, Bank.single(name), np.array([weight], float))


@pytest.fixture
def network():
    """h = 1 + 2a, clamped to 0..4, and y = 0.5 + h² - 3 relu(b). Nothing reads c."""
    square = Synapse(3, Bank.cubic(0.0, 1.0), np.array([0.0, 1, 0]))
    neurons = Neuron(1.0, (plain(0, "identity", 2),)), Neuron(0.5, (square, plain(1, "relu", -3)))
    ranges = np.array([[-5, 5], [-1, 1], [0, 1], [0, 4]], float)
    return Network(("a", "b", "c"), ("y",), (), neurons, ranges)


def test_inputs_and_hidden_signals_are_clamped(network):
    x = [[1, 0.5, 0], [3, -0.5, 0], [-2, 7, 0]]
    assert network.predict(x)[:, 0].tolist() == [0.5 + 9 - 1.5, 0.5 + 16, 0.5 - 3]


def test_the_shape_is_reported(network):
    assert (network.depth, network.hidden_count, network.synapse_count) == (2, 1, 3)
    assert network.used_inputs == ("a", "b")


def test_long_tables_are_predicted_like_single_rows(network):
    x = np.random.default_rng(0).normal(size=(5000, 3))
    assert network.predict(x)[-1] == network.predict(x[-1:])[0]


def test_a_fresh_process_opens_every_function_without_a_compiler(monkeypatch):
    monkeypatch.setattr(wavelets, "WAVELETS", {})
    own = wavelets.define("sine", np.sin, np.cos, reach=2)
    random = np.random.default_rng(0)
    synapses = tuple(
        Synapse(0, Bank(*random.normal(size=(2, 3)), np.ones(3), function), random.normal(size=3))
        for function in (own, *FUNCTIONS.values())
    )
    network = Network(("a",), ("y",), (), (Neuron(0.0, synapses),), np.array([[-3.0, 3]]))
    script = """
import json, sys
from wavelut.model.network import Network
network = Network.from_json(json.load(sys.stdin))
print(json.dumps([network.predict([[-4], [0.3]]).tolist(), network.to_json()]))
sys.exit("numba" in sys.modules)
"""
    stored = json.dumps(network.to_json())
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=stored, text=True, timeout=120
    )
    assert json.loads(output) == [network.predict([[-4], [0.3]]).tolist(), json.loads(stored)]
