import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wavelut.model import wavelets
from wavelut.model.network import JointSynapse, Network, Neuron, Synapse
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


def test_a_joint_is_addressed_by_comparisons_of_clamped_signals():
    """h = a >= 1 xor b >= 0. y reads h, a >= 2 and a >= 9, which the clamp makes false."""
    xor = JointSynapse((0, 1), (1.0, 0.0), np.array([0.0, 1, 1, 0]))
    vote = JointSynapse((3, 0, 0), (0.5, 2.0, 9.0), 10.0 * np.arange(8))
    neurons = Neuron(0.0, (), (xor,)), Neuron(1.0, (), (vote,))
    ranges = np.array([[0, 5], [-1, 1], [0, 1], [0, 1]], float)
    network = Network(("a", "b", "c"), ("y",), (), neurons, ranges)
    x = [[0, -1, 0], [1, -1, 0], [2, 0, 0], [10, -3, 0]]
    assert network.predict(x)[:, 0].tolist() == [1, 11, 21, 31]
    assert (network.depth, network.synapse_count, network.used_inputs) == (2, 2, ("a", "b"))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(bits=st.integers(1, 6), values=st.integers(1, 64), seed=st.integers(0, 1000))
def test_joints_are_stored_exactly(bits, values, seed):
    random = np.random.default_rng(seed)
    entries = random.choice(random.normal(size=values), 1 << bits)
    joint = JointSynapse(tuple(random.integers(0, 2, bits)), tuple(random.random(bits)), entries)
    network = Network(("a", "b"), ("y",), (), (Neuron(0.0, (), (joint,)),), np.eye(2))
    (opened,) = Network.from_json(json.loads(json.dumps(network.to_json()))).joints
    assert (opened.sources, opened.thresholds) == (joint.sources, joint.thresholds)
    assert opened.entries.tolist() == entries.tolist()


def test_a_network_without_joints_stores_nothing_of_them(network):
    text = json.dumps(network.to_json())
    assert not any(key in text for key in ("joints", "comparisons", "palettes"))
