from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import loss, quickly, random_networks, random_quantizer

from wavelut.model.errors import WavelutError
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.program import Product, Table
from wavelut.model.quantize.calibration.rows import CalibrationRows
from wavelut.model.quantize.calibration.sensitivities import Sensitivities
from wavelut.model.quantize.forms.interpolated import Polynomials, Shifts, Tables
from wavelut.model.quantize.forms.uniform import uniform
from wavelut.model.quantize.quantizer import Quantizer
from wavelut.model.train.problem import Goal
from wavelut.model.wavelets import Bank

RESOURCES = [{}, {"lut_inputs": 4}, {"dsps": 50}, {"rams": 50}, {"dsps": 2, "rams": 2}]


def one_synapse(bank, weights, **resources):
    """A quantizer for one curve over every code of a 16-bit converter."""
    template, data = random_quantizer(0, True, **resources)
    x = np.arange(65536.0)[:, None]
    neuron = Neuron(0.0, (Synapse(0, bank, np.array(weights)),))
    network = Network(("x",), ("y",), (), (neuron,), np.array([[0.0, 65535.0]]))
    data = replace(data, inputs=("x",), targets=("y",), x=x, y=network.predict(x))
    stats = Sensitivities(network, CalibrationRows(data, Goal.of(data, None), np.arange(len(data))))
    point = replace(template.point, network=network, criterion=1e-8)
    return Quantizer(point, stats, True, template.resources), data


CUBIC = Bank.cubic(30000, 1 / 30000), [1.0, 0.4, -0.7]
LINE = Bank.single("identity"), [0.875 / 4096]


@pytest.mark.parametrize(
    ("curve", "resources", "kind"),
    [
        (CUBIC, {}, Tables),
        (CUBIC, {"rams": 4}, Tables),
        (CUBIC, {"dsps": 2}, Polynomials),
        (LINE, {"lut_inputs": 4}, Shifts),
    ],
)
def test_each_form_is_chosen_where_it_suits_and_is_right_for_every_code(curve, resources, kind):
    quantizer, data = one_synapse(*curve, **resources)
    formats = quantizer.narrowest(2e-9)
    program = quantizer.program(formats)
    assert isinstance(formats.interpolated[0], kind)
    assert any(getattr(step, "in_ram", False) for step in program.operations) == (
        "rams" in resources
    )
    assert np.abs(program.predict(data.x, data.inputs) - data.y).max() < np.ptp(data.y) / 2**13
    assert formats.luts < 300


@quickly
@given(st.integers(0, 10_000), st.booleans(), st.booleans(), st.sampled_from(RESOURCES))
def test_the_loss_that_was_planned_is_the_loss_that_interpolation_adds(
    seed, binary, straight, resources
):
    quantizer, data = random_quantizer(seed, binary, straight=straight, **resources)
    for allowed in (1e-3, 1e-7):
        formats = quantizer.narrowest(allowed)
        program = quantizer.program(formats)
        assert formats.loss <= allowed
        assert loss(program, data) < 2 * allowed
        steps = program.operations
        assert sum(isinstance(step, Product) for step in steps) <= resources.get("dsps", 0)
        assert sum(isinstance(s, Table) and s.in_ram for s in steps) <= resources.get("rams", 0)


@quickly
@random_networks
def test_inputs_out_of_range_saturate_as_in_float(seed, binary):
    quantizer, data = random_quantizer(seed, binary)
    program = quantizer.program(quantizer.narrowest(1e-7))
    far = np.random.default_rng(seed).choice([-1e300, 1e300], (20, len(data.inputs)))
    errors = program.predict(far, data.inputs) - quantizer.stats.network.predict(far)
    assert (np.abs(errors) < 0.01 * data.y.std(axis=0)).all()


def uniform_errors(bits, rounding):
    quantizer, data = one_synapse(*CUBIC)
    program = quantizer.program(uniform(quantizer.profile, bits, rounding))
    assert max(len(step.entries) for step in program.operations if isinstance(step, Table)) <= 1024
    return (program.predict(data.x, data.inputs) - data.y) / np.ptp(data.y) * 2**bits


@pytest.mark.parametrize("bits", [3, 8, 12, 16])
def test_a_word_length_gives_errors_of_about_its_last_bit(bits):
    assert 0.2 < uniform_errors(bits, "nearest").std() < 1.5


def test_each_bit_lowers_the_error_even_for_an_input_with_few_uneven_values():
    template, data = one_synapse(
        Bank(np.array([900.0, 9000]), np.array([1e-3, 2e-4]), np.zeros(2)), [1.0, 0.6]
    )
    network = template.point.network
    x = np.resize(np.geomspace(200, 60000, 40), (4096, 1))
    data = replace(data, x=x, y=network.predict(x))
    rows = CalibrationRows(data, Goal.of(data, None), np.arange(len(data)))
    quantizer = Quantizer(
        template.point, Sensitivities(network, rows, 1 << 15), True, template.resources
    )
    programs = (
        quantizer.program(uniform(quantizer.profile, bits, "nearest")) for bits in range(4, 17)
    )
    errors = np.array([np.std(program.predict(x, data.inputs) - data.y) for program in programs])
    assert (errors[1:] < errors[:-1]).all() and errors[-1] < errors[0] / 2**11


def test_a_rounding_mode_keeps_its_bias():
    floor, nearest, ceil = (uniform_errors(8, mode).mean() for mode in ("floor", "nearest", "ceil"))
    assert floor < -0.4 and abs(nearest) < 0.1 and ceil > 0.4


@pytest.mark.parametrize(
    ("bits", "rounding", "cause"), [(19, "floor", "2 to 18 bits"), (8, "up", "no rounding 'up'")]
)
def test_an_impossible_word_is_refused(bits, rounding, cause):
    with pytest.raises(WavelutError, match=cause):
        uniform(one_synapse(*CUBIC)[0].profile, bits, rounding)


def test_a_network_without_synapses_becomes_its_constant():
    template, data = one_synapse(*LINE, dsps=1, rams=1)
    network = replace(template.point.network, neurons=(Neuron(3.0, ()),))
    stats = Sensitivities(network, template.stats.rows)
    quantizer = Quantizer(template.point, stats, True, template.resources)
    for formats in quantizer.narrowest(1e-3), uniform(quantizer.profile, 8, "floor"):
        assert quantizer.program(formats).predict(data.x[:1], data.inputs) == 3
