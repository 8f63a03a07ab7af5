"""What keeps a bad core from being handed over as a good one."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import quickly, random_quantizer, reverse_tables
from tables import dataset, saddle, uniform

from wavelut.hw.cost import estimate
from wavelut.model.errors import WavelutError
from wavelut.model.methods.outcome import conclude
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.program import Bits
from wavelut.model.quantize.agreement import distance
from wavelut.model.quantize.forms.uniform import ROUNDINGS
from wavelut.model.quantize.quantizer import Quantizer
from wavelut.model.quantize.selection.deliver import deliver
from wavelut.model.scores import rmse
from wavelut.model.series import lagged
from wavelut.model.train.search import train
from wavelut.model.wavelets import Bank


def sites(program):
    return estimate(program).luts


def core_of(data, training, measure=sites, **options):
    return deliver(training, data, estimate=estimate, measure=measure, **options)


def error(core, data):
    return rmse(core.program.predict(data.x, data.inputs) - data.y)


def linear(data, slopes, margin=0.0):
    """A training that is one line for each output, over inputs from 0 to 1."""
    bank, known = Bank.single("identity"), np.tile([0.0, 1.0], (len(data.inputs), 1))
    neurons = tuple(
        Neuron(0.0, tuple(Synapse(k, bank, np.array([w])) for k, w in enumerate(row)))
        for row in slopes
    )
    ranges = known + np.array([-margin, margin])
    network = Network(data.inputs, data.targets, data.classes, neurons, ranges, known)
    return conclude(network, data, np.arange(0, len(data), 4))


def plane(noise, margin=0.0):
    x, scatter = uniform(2000, 3)
    data = dataset(x, x @ [2, 1, -1] + noise * scatter)
    return data, linear(data, [[2, 1, -1]], margin)


def with_simple(training):
    line = replace(training.best, simple="line")
    return replace(training, best=line, front=(line,), simple=line)


@pytest.fixture(scope="module")
def regression():
    return saddle(3000), train(saddle(3000))


def test_reversed_tables_fail_and_do_not_move_the_bound(monkeypatch, regression):
    sound = core_of(*regression)
    reverse_tables(monkeypatch)
    broken = core_of(*regression)
    assert sound.accuracy.passed and not broken.accuracy.passed
    assert "from the float network" in broken.accuracy.detail
    assert max(broken.output_bounds, sound.output_bounds) < 0.15 * regression[0].y.std()


@pytest.mark.parametrize(("options", "tilt"), [({}, 0.02), ({"max_luts": 8}, 0.1)])
def test_a_reversed_table_fails_although_it_is_nearly_symmetric(monkeypatch, options, tilt):
    x, noise = uniform(3000, 1)
    bank = Bank(np.array([0.5 + tilt / 4]), np.array([2.0]), np.zeros(1))
    synapse = Synapse(0, bank, np.ones(1))
    y = synapse(x[:, 0])
    data = dataset(x, y + 0.3 * y.std() * noise / noise.std())
    network = Network(
        data.inputs, data.targets, (), (Neuron(0.0, (synapse,)),), np.array([[0, 1.0]])
    )
    training = conclude(network, data, np.arange(0, len(data), 4))
    sound = core_of(data, training, ports="codes", **options)
    reverse_tables(monkeypatch)
    broken = core_of(data, training, ports="codes", **options)
    assert sound.accuracy.passed and not broken.accuracy.passed


@pytest.mark.parametrize("budget", [12, 20])
def test_a_tight_budget_allows_little_more_than_its_rounding_adds(regression, budget):
    verdict = core_of(*regression, max_luts=budget, ports="codes").accuracy
    found, allowed = map(float, re.findall(r"([\d.]+)%", verdict.detail)[:2])
    assert verdict.passed and found < allowed < 2.5 * found


@quickly
@given(
    st.integers(0, 10_000),
    st.sampled_from(["binary", "codes"]),
    st.fixed_dictionaries({"max_luts": st.integers(12, 200)})
    | st.fixed_dictionaries({"bits": st.integers(2, 13), "rounding": st.sampled_from([*ROUNDINGS])})
    | st.fixed_dictionaries({"tolerance": st.floats(0.001, 0.5)}),
)
def test_a_sound_quantizer_raises_no_alarm(seed, ports, options):
    quantizer, exact = random_quantizer(seed, False)
    noise = np.random.default_rng(seed).normal(0, 0.1 * exact.y.std(axis=0), exact.y.shape)
    data = replace(exact, y=exact.y + noise)
    training = conclude(quantizer.point.network, data, np.arange(0, len(data), 4))
    core = core_of(data, training, ports=ports, **options)
    assert core.accuracy.passed, core.accuracy.detail
    x, ports = data.x[core.check_rows], [output.port for output in core.program.outputs]
    found = distance(ports, core.program.predict(x, data.inputs), core.point.network.predict(x))
    assert (found <= core.output_bounds).all()


def test_a_core_that_is_behind_the_line_fails(monkeypatch):
    data, training = plane(0.05)
    training = with_simple(training)
    monkeypatch.setattr(Quantizer, "narrowest", lambda own, _: own.formats(1e-2))
    monkeypatch.setattr("wavelut.model.quantize.selection.tolerance.ATTEMPTS", 1)
    verdict = core_of(data, training).accuracy
    assert not verdict.passed and "above that of the line" in verdict.detail


@pytest.mark.parametrize(("option", "tight"), [("max_luts", 8), ("bits", 3)])
def test_the_users_own_limit_is_no_failure_and_the_limit_that_is_named_will_do(option, tight):
    data, training = plane(0.05)
    training = with_simple(training)
    verdict = core_of(data, training, ports="codes", **{option: tight}).accuracy
    assert verdict.passed and "above that of the line, because of" in verdict.detail
    named = int(verdict.detail.rpartition(": ")[2].removeprefix("about ").split()[0])
    enough = core_of(data, training, ports="codes", **{option: named}).accuracy
    assert enough.detail.endswith("not behind the line")


@pytest.mark.parametrize("bus", [130, 147, 160])
def test_a_bus_that_fills_the_budget_leaves_a_real_core_or_a_refusal(regression, bus):
    try:
        core = core_of(*regression, max_luts=150, measure=lambda program: sites(program) + bus)
    except WavelutError as refusal:
        assert f"about {bus} of them around the network" in str(refusal) and bus > 130
    else:
        assert core.luts <= 150 and error(core, regression[0]) < 0.98 * regression[0].y.std()


def test_only_a_tight_budget_retrains_its_tables(monkeypatch, regression):
    retrained = []
    monkeypatch.setattr(
        "wavelut.model.quantize.quantizer.retrain", lambda *own: retrained.append(own)
    )
    core_of(*regression)
    assert not retrained
    core_of(*regression, max_luts=30)
    assert retrained and len(retrained[0][1].x) > 10 * len(regression[0])


def test_a_part_is_a_budget_only_for_a_core_that_does_not_fit(regression):
    free = core_of(*regression)
    assert core_of(*regression, capacity=sites(free.program)).program == free.program
    fitted = core_of(*regression, capacity=sites(free.program) // 2)
    assert sites(fitted.program) == fitted.luts <= fitted.budget == sites(free.program) // 2


def test_the_best_core_that_fits_a_further_limit_is_delivered(regression):
    def is_narrow(program):
        return sites(program) <= 20

    free = core_of(*regression, max_luts=60)
    narrow = core_of(*regression, max_luts=60, fits=is_narrow)
    assert is_narrow(narrow.program) and not is_narrow(free.program) and narrow.accuracy.passed
    assert core_of(*regression, max_luts=60, fits=lambda program: False).program == free.program


def test_an_exact_network_gets_logic_only_down_to_the_floor():
    data, training = plane(0)
    floored, chased = core_of(data, training), core_of(data, with_simple(training))
    assert floored.floored and floored.accuracy.passed and chased.accuracy.passed
    assert 1e-4 < error(floored, data) / data.y.std() < 1e-3
    assert error(chased, data) < 0.1 * error(floored, data)


def test_a_fine_line_is_shifts_and_adds():
    program = core_of(*plane(0.001)).program
    assert sum(isinstance(step, Bits) for step in program.operations) >= 3
    assert sites(program) < 200


def test_the_default_core_follows_the_network_past_the_data():
    data, training = plane(0.05, margin=0.125)
    x = np.array([[1.1, 0.5, -0.1], [-0.1, -0.1, 0.5]])
    found = core_of(data, training).program.predict(x, data.inputs)
    assert found[:, 0] == pytest.approx(x @ [2, 1, -1], abs=0.04)


def test_an_unsure_classifier_that_is_reproduced_keeps_its_classes():
    x, noise = uniform(6000, 3)
    slopes = 0.3 * (np.eye(3) + 0.1)
    data = dataset(x, (x @ slopes + 0.1 * noise[:, None] * [1, 0, -1]).argmax(axis=1), "abc")
    training = linear(data.take(slice(1000)), slopes)
    program = core_of(data.take(slice(1000)), training).program
    changed = program.predict(x, data.inputs).argmax(axis=1) != (x @ slopes).argmax(axis=1)
    assert changed.mean() <= 0.01


@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.integers(15, 150), st.floats(1.2, 3), st.sampled_from([{}, {"dsps": 4}, {"rams": 2}]))
def test_more_freedom_never_hurts(regression, budget, factor, blocks):
    data, training = regression
    rows = data.take(training.validation)
    tight = core_of(*regression, max_luts=budget)
    loose = core_of(*regression, max_luts=round(factor * budget), **blocks)
    assert error(loose, rows) <= 1.03 * error(tight, rows)


def test_the_lags_of_a_column_share_one_window():
    walk = 50 + np.convolve(uniform(3000, 1)[1], np.ones(4), "same") ** 2
    data = lagged(dataset(np.empty((3000, 0)), walk), 4, 1)
    slopes = np.array([0.7, 0.2, -0.2, 0.1])
    bank, ranges = Bank.single("identity"), np.c_[data.x.min(axis=0), data.x.max(axis=0)]
    neuron = Neuron(10.0, tuple(Synapse(k, bank, slopes[k : k + 1]) for k in range(4)))
    network = Network(data.inputs, data.targets, (), (neuron,), ranges)
    program = core_of(data, conclude(network, data, np.arange(2400, len(data)))).program
    offsets = [step.bias for step in program.operations if step.name.endswith("offset")]
    assert len(offsets) > 2 and len(set(offsets)) == 1
