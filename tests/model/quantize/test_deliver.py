import json

import numpy as np
import pytest
from tables import dataset, saddle, sectors, uniform

from wavelut.hw.cost import estimate
from wavelut.model.core import Core
from wavelut.model.errors import WavelutError
from wavelut.model.methods.outcome import conclude
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.program import Table
from wavelut.model.quantize.agreement import distance
from wavelut.model.quantize.selection.deliver import deliver
from wavelut.model.scores import log_loss, rmse
from wavelut.model.train.search import train
from wavelut.model.wavelets import Bank


def luts(program):
    return estimate(program).luts


def core_of(data, training=None, measure=luts, **options):
    return deliver(
        training or train(data, no_joints=True), data, estimate=estimate, measure=measure, **options
    )


def error(core, data):
    return rmse(core.program.predict(data.x, data.inputs) - data.y)


@pytest.fixture(scope="module")
def regression():
    return saddle(3000), train(saddle(3000))


@pytest.fixture(scope="module")
def classification():
    return sectors(2600), train(sectors(2600))


def test_the_tolerance_holds_and_a_looser_one_is_cheaper(regression):
    data, training = regression
    rows, sizes = data.take(training.validation), []
    for tolerance in (0.01, 0.2):
        core = core_of(*regression, tolerance=tolerance)
        exact = rmse(core.point.network.predict(rows.x) - rows.y)
        assert core.error_increase == pytest.approx(error(core, rows) / exact - 1)
        assert core.error_increase <= tolerance
        sizes.append(luts(core.program))
    assert sizes[1] < 0.7 * sizes[0]


def test_a_classifiers_tolerance_is_on_the_log_loss(classification):
    data, training = classification
    core, rows = core_of(*classification), data.take(training.validation)
    fixed = log_loss(core.program.predict(rows.x, rows.inputs), rows.labels)
    assert fixed <= 1.01 * log_loss(core.point.network.predict(rows.x), rows.labels)


def test_more_luts_buy_accuracy(regression):
    fresh, errors = saddle(2000, seed=1), []
    for budget in (12, 30, 90):
        core = core_of(*regression, max_luts=budget, ports="codes")
        assert 0.7 * budget <= core.luts == luts(core.program) <= budget
        errors.append(error(core, fresh))
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 0.115


def test_synthesis_has_the_last_word_on_the_budget(regression):
    core = core_of(*regression, max_luts=80, measure=lambda program: 2 * luts(program) + 5)
    assert core.luts == 2 * luts(core.program) + 5 <= 80


def test_unlucky_syntheses_do_not_leave_the_budget_unused(regression):
    seen = []

    def measure(program):
        """The first core is unlucky, and so is each that a bisection would try next."""
        seen.append(program)
        return luts(program) + 10 * (len(seen) == 1 or 30 < luts(program) < 37)

    core = core_of(*regression, max_luts=40, measure=measure)
    assert 37 <= core.luts == luts(core.program) <= 40


def test_the_budget_includes_the_argmax(classification):
    core = core_of(*classification, max_luts=45)
    assert core.luts == luts(core.program.with_class_index()) <= 45


def test_an_impossible_budget_is_refused(regression):
    with pytest.raises(WavelutError, match="no core that reads an input fits 20 LUT sites"):
        core_of(*regression, max_luts=20, measure=lambda program: 21)


@pytest.mark.parametrize("class_output", ["index", "scores"])
def test_stored_bounds_hold_on_the_check_rows(classification, class_output):
    data, _ = classification
    stored = json.dumps(core_of(*classification, max_luts=40, ports="codes").to_json())
    core = Core.from_json(json.loads(stored))
    program, x = core.program.finished(class_output), data.x[core.check_rows]
    ports = [output.port for output in program.outputs]
    found = distance(ports, program.predict(x, data.inputs), core.point.network.predict(x))
    assert (found <= core.bounds(class_output)).all()
    assert core.accuracy.passed and core.budget == 40


def test_binary_ports_are_plain_numbers_and_whole_ones_stay_whole():
    x, noise = uniform(2500, 2)
    data = dataset(
        np.c_[np.round(4000 * x[:, 0]), x[:, 1] - 0.5], np.round(900 * (x.sum(1) + noise / 9))
    )
    program = core_of(data).program
    assert program.inputs[0].format == "fxp-u12/0"
    assert program.inputs[1].format.startswith("fxp-s")
    assert program.outputs[0].port.format.endswith("/0")


@pytest.mark.parametrize("size", [1e-150, 1e150])
def test_wild_scales_and_constant_or_twin_columns_stay_finite(size):
    x, noise = uniform(2500, 1)
    data = dataset(size * np.c_[x, x, 0 * x], size * (np.sin(5 * x[:, 0]) + 0.1 * noise))
    assert error(core_of(data), data) < 0.105 * size


def test_the_fewest_rows_and_one_input_give_a_core():
    x, _ = uniform(10, 1)
    data = dataset(x, 3 * x)
    assert error(core_of(data), data) < 0.3 * data.y.std()


def test_neurons_that_always_saturate_are_kept():
    bits = np.round(uniform(300, 3)[0])
    data = dataset(bits, bits.sum(axis=1) % 2, "ab")
    program = core_of(data).program.with_class_index()
    assert (program.predict(data.x, data.inputs) == data.y).all()


def test_a_skewed_input_with_several_readers_gets_a_compander():
    x, noise = uniform(3000, 1)
    skewed, centres = np.exp(4 * x), np.exp(np.linspace(0, 4, 8))
    bank, random = Bank(centres, 1 / centres, np.zeros(8)), np.random.default_rng(0)
    neurons = tuple(Neuron(0.0, (Synapse(0, bank, random.normal(0, 1, 8)),)) for _ in range(6))
    names = dataset(skewed, np.zeros((3000, 6)))
    network = Network(names.inputs, names.targets, (), neurons, np.array([[1, np.exp(4)]]))
    data = dataset(skewed, network.predict(skewed) + 0.1 * noise[:, None])
    training = conclude(network, data, np.arange(600))
    program = core_of(data, training, max_luts=50, ports="codes").program
    assert "x0 companded" in [step.name for step in program.operations if isinstance(step, Table)]


def test_a_class_that_is_never_in_doubt_keeps_its_synapses():
    x, noise = uniform(2600, 2)
    apart = x[:, 1] > 0.9
    labels = np.where(apart, 2, x[:, 0] + 0.1 * noise > 0.5)
    data = dataset(np.c_[x[:, 0], x[:, 1] + apart], labels, "abc")
    program = core_of(data, max_luts=8, ports="codes", class_output="scores").program
    assert (program.predict(data.x[apart], data.inputs).argmax(axis=1) == 2).all()


@pytest.mark.parametrize("ports", ["binary", "codes"])
def test_close_values_of_a_coarse_input_keep_addresses_of_their_own(ports):
    x, noise = uniform(2500, 1)
    level = np.floor(4 * x).astype(int)
    data = dataset(np.array([31.7, 39.6, 55.5, 71.3])[level], level[:, 0] % 2 + 0.05 * noise)
    assert error(core_of(data, max_luts=4, ports=ports), data) < 0.06
