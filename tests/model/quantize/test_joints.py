"""Networks of joints: their ports and comparisons, their Programs, and their trimming."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import random_joint_network, taught_by
from tables import dataset, oscillation

from wavelut.model.network import JointSynapse, Network, Neuron
from wavelut.model.port import Port
from wavelut.model.program import Input, Joint, Output, Program, Window
from wavelut.model.quantize.calibration.rows import CalibrationRows
from wavelut.model.quantize.joint.comparisons import (
    add_comparisons,
    add_joint,
    port_for,
    within_ports,
)
from wavelut.model.quantize.joint.translation import Translation
from wavelut.model.quantize.joint.trimming import Trimmer
from wavelut.model.quantize.words.conversion import Rewriter, on_binary_scales
from wavelut.model.quantize.words.port_words import Words
from wavelut.model.series import streamed
from wavelut.model.train.problem import Goal

quickly = settings(max_examples=40, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 10**6)


def mixed_inputs(seed, classes=(), targets=1, rows=400):
    """Whole numbers, reals of any size and offset, and a category."""
    random = np.random.default_rng(seed)
    reals = 10.0 ** random.uniform(-4, 4, 3) * (random.random((rows, 3)) + random.normal(0, 3, 3))
    whole = random.integers([0, -40, 900, 0], [256, 9, 5000, 3], (rows, 4))
    data = dataset(np.c_[reals, whole], random.normal(size=(rows, targets)), classes)
    return replace(data, categories={"x6": ("red", "green", "blue")})


def translated(network, data, *, binary, allowed=1e-9):
    exact = network.predict(data.x)
    spreads = exact.std(axis=0) + 1e-9
    return Translation(network, data, exact, spreads, Words({}, {}), binary=binary, allowed=allowed)


def comparing(port, thresholds):
    steps = Rewriter()
    literals = add_comparisons(steps, steps.add(Input("x", port)), port, thresholds)
    results = [add_joint(steps, "result", [literal], [0, 1]) for literal in literals]
    return Program(tuple(steps.operations), tuple(Output(k, Port("y", 1)) for k in results))


@settings(quickly, max_examples=150)
@given(seeds, st.integers(1, 13), st.booleans(), st.sampled_from([1.0, 0.25, -0.5, 3.0]))
def test_comparisons_hold_for_every_code(seed, width, signed, scale):
    random, port = np.random.default_rng(seed), Port("x", width, signed, scale, 7.0)
    codes = np.arange(port.low, port.high + 1)
    cells = random.integers(0, 60, random.choice([1, 3, 40])) << random.integers(width)
    thresholds = port.decode(random.choice(codes) + cells - 2 - random.choice([0, 0.5])).tolist()
    found = comparing(port, thresholds).run(codes[:, None])
    assert np.array_equal(found, port.decode(codes)[:, None] >= thresholds)


def test_a_comparison_takes_the_fewest_tables():
    def logic(width, firsts):
        steps = comparing(Port("x", width), [first - 0.5 for first in firsts]).operations
        own = [step for step in steps if step.name != "result"]
        return tuple(sum(isinstance(step, kind) for step in own) for kind in (Joint, Window))

    assert logic(8, [128]) == (0, 0)
    assert logic(8, [36]) == (1, 0)
    assert logic(11, [1001]) == (2, 0)
    # The middle one of these is the top bit of the window.
    assert logic(11, range(991, 1031)) == (39, 1)


def test_a_port_of_codes_has_one_code_between_neighbouring_thresholds():
    assert port_for("x", [35.5], 0, 255, binary=False).width == 1
    port = port_for("x", [35.5, 47.5, 71.5], 0, 255, binary=False)
    assert port.encode([0, 35, 36, 47, 48, 71, 72]).tolist() == [0, 0, 1, 1, 2, 3, 4]
    assert port_for("x", [35.5], 0, 255, binary=True) == Port("x", 8)


def test_a_threshold_beyond_a_fixed_port_moves_to_its_end():
    vote = JointSynapse((0, 0, 1), (9.5, 240.5, 9.5), np.arange(8.0))
    network = Network(("a", "b"), ("y",), (), (Neuron(0.0, (), (vote,)),), np.eye(2))
    port = port_for("a", [99.5], 0, 255, binary=False)
    assert within_ports(network, {0: port}).joints[0].thresholds == (99.5, 99.5, 9.5)


@quickly
@given(seeds, st.booleans(), st.sampled_from([1, 3, 63]))
def test_a_regression_is_translated_exactly(seed, binary, thresholds):
    data = mixed_inputs(seed, targets=2)
    network = random_joint_network(data, seed, most_thresholds=thresholds)
    program = translated(network, data, binary=binary).program
    exact = network.predict(data.x)
    errors = np.abs(program.predict(data.x, data.inputs) - exact) / (exact.std(axis=0) + 1e-9)
    assert errors.max() < 1e-3
    if binary:
        ports = (*program.inputs, *(output.port for output in program.outputs))
        assert all(port.exponent is not None for port in ports)


@quickly
@given(seeds, st.booleans(), st.sampled_from([1e-2, 1e-4, 1e-8]))
def test_class_scores_lose_what_is_allowed_at_most(seed, binary, allowed):
    data = mixed_inputs(seed, "abc")
    network = random_joint_network(data, seed)
    program = translated(network, data, binary=binary, allowed=allowed).program
    scores = program.predict(data.x, data.inputs)
    exact, found = (
        own - np.logaddexp.reduce(own, axis=1)[:, None] for own in (network.predict(data.x), scores)
    )
    assert (np.exp(exact) * (exact - found)).sum(axis=1).mean() <= allowed
    index = program.with_class_index().predict(data.x, data.inputs)[:, 0]
    assert np.allclose(scores[np.arange(len(index)), index.astype(int)], scores.max(axis=1))
    if binary:
        ported = on_binary_scales(program)
        assert all(output.port.exponent is not None for output in ported.outputs)
        assert np.array_equal(ported.predict(data.x, data.inputs), scores)


@pytest.mark.parametrize("binary", [True, False])
def test_the_lags_of_a_column_share_a_port(binary):
    data = oscillation()
    network = random_joint_network(data, 0)
    program = streamed(translated(network, data, binary=binary).program, data.series)
    assert len(program.inputs) == 1
    exact = network.predict(data.x)
    assert program.predict(data.x, data.inputs) == pytest.approx(exact, abs=1e-3 * exact.std())


@quickly
@given(st.integers(-300, 300).filter(bool), st.integers(-9, 9), st.booleans())
def test_a_code_is_scaled_by_shifts_and_adds(factor, exponent, signed):
    steps, port = Rewriter(), Port("x", 5, signed)
    code, shift = steps.scaled("y", steps.add(Input("x", port)), factor * 2.0**exponent)
    output = Output.fitted(code, Port("y", 1, scale=2.0**shift), steps.ranges)
    x = np.arange(port.low, port.high + 1.0)[:, None]
    found = Program(tuple(steps.operations), (output,)).predict(x, ["x"])
    assert np.array_equal(found, factor * 2.0**exponent * x)


@pytest.mark.parametrize("classes", ["", "abc"])
def test_trimming_drops_the_idle_votes_first(classes):
    data = mixed_inputs(1, classes, rows=4096)
    network = random_joint_network(data, 1)
    data = taught_by(network, data)
    goal, rows = Goal.of(data, None), np.arange(len(data))
    *others, last = network.neurons
    size = 3 * max(joint.entries.max() for joint in last.joints)
    noise = (
        JointSynapse((3,), (level + 0.5,), np.array([0, size])) for level in range(20, 240, 40)
    )
    padded = replace(network, neurons=(*others, Neuron(last.bias, (), (*last.joints, *noise))))
    trimmer = Trimmer(padded, CalibrationRows(data, goal, rows))
    votes = len(trimmer.votes)
    best, kept, few = (
        goal.criterion(own.predict(data.x), rows)
        for own in (network, trimmer.keeping(votes - 6), trimmer.keeping(2))
    )
    assert kept < 1.02 * best < goal.criterion(padded.predict(data.x), rows)
    assert few > kept
    assert trimmer.keeping(1).hidden_count < network.hidden_count
