import numpy as np
import pytest
from hypothesis import assume
from networks import loss, quantizer_of, quickly, random_networks, random_quantizer
from tables import dataset, uniform

from wavelut.hw.cost import estimate
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.program import Table
from wavelut.model.quantize.assembly import Assembly
from wavelut.model.quantize.selection.deliver import deliver
from wavelut.model.quantize.tuning.polish import AFTER_RETRAINING, BOLD, polish
from wavelut.model.quantize.tuning.retrain import retrain
from wavelut.model.quantize.tuning.teacher import TaughtRows
from wavelut.model.quantize.tuning.wiring import Examples, TableNetwork
from wavelut.model.train.search import train
from wavelut.model.wavelets import Bank


def table_bits(program):
    tables = [step for step in program.operations if isinstance(step, Table)]
    return np.array([np.bitwise_or.reduce(table.entries) for table in tables])


@quickly
@random_networks
def test_the_loss_that_was_planned_is_the_loss_that_rounding_adds(seed, binary):
    quantizer, data = random_quantizer(seed, binary)
    for allowed in (1e-2, 1e-4):
        formats = quantizer.narrowest(allowed)
        assert formats.loss <= allowed
        assert loss(quantizer.program(formats), data) < 2 * allowed


def polishing(seed, binary, allowed):
    """A random network's Program before and after polishing, and its rows."""
    quantizer, data = random_quantizer(seed, binary)
    assembly = Assembly(quantizer.stats, quantizer.narrowest(allowed), binary)
    goal = quantizer.stats.goal
    tables = TableNetwork(assembly.program, assembly.tables, goal)
    if tables.tables:
        polish(tables, Examples(data.x, data.inputs, goal.targets, goal.weights))
    return assembly.program, tables.program(), data


@pytest.mark.parametrize("allowed", [2e-2, 1e-5], ids=["plain", "mixed"])
@quickly
@random_networks
def test_polishing_loses_no_accuracy_and_widens_no_table(allowed, seed, binary):
    unpolished, polished, data = polishing(seed, binary, allowed)
    assert loss(polished, data) <= loss(unpolished, data) + 1e-12
    before, after = table_bits(unpolished), table_bits(polished)
    before, after = before[before > 0], after[before > 0]
    assert ((after < 2 * before) & (after % (before & -before) == 0)).all()


@quickly
@random_networks
def test_inputs_out_of_range_saturate_as_in_float(seed, binary):
    quantizer, data = random_quantizer(seed, binary)
    program = quantizer.program(quantizer.narrowest(1e-5))
    far = np.random.default_rng(seed).choice([-1e300, 1e300], (20, len(data.inputs)))
    errors = program.predict(far, data.inputs) - quantizer.stats.network.predict(far)
    assert (np.abs(errors) < 0.1 * data.y.std(axis=0)).all()


def test_one_core_mixes_plain_tables_with_interpolated_synapses():
    quantizer, data = random_quantizer(5, False)
    formats = quantizer.narrowest(1e-4)
    assert 0 < len(formats.interpolated) < np.count_nonzero(formats.address_bits)
    assert loss(quantizer.program(formats), data) < 2e-4


def test_polishing_gains_something():
    quantizer, data = random_quantizer(5, False)
    formats = quantizer.narrowest(2e-2)
    assert loss(quantizer.program(formats), data) < 0.98 * loss(quantizer.unpolished(formats), data)


@quickly
@random_networks
def test_retraining_restores_spoiled_tables_and_widens_none(seed, binary):
    quantizer, data = random_quantizer(seed, binary)
    assembly, goal = (
        Assembly(quantizer.stats, quantizer.narrowest(2e-2), binary),
        quantizer.stats.goal,
    )
    tables = TableNetwork(assembly.program, assembly.tables, goal)
    assume(tables.tables)
    wiring = tables.wiring
    slips = np.random.default_rng(seed).integers(-1, 2, wiring.entries.shape) * wiring.step[:, None]
    wiring.entries[:] = np.clip(wiring.entries + slips, 0, wiring.limit[:, None])
    spoiled, sound = loss(tables.program(), data), loss(assembly.program, data)
    retrain(tables, Examples(data.x, data.inputs, goal.targets, goal.weights))
    assert loss(tables.program(), data) - sound < 0.5 * (spoiled - sound)
    assert (wiring.entries >= 0).all() and (wiring.entries <= wiring.limit[:, None]).all()
    assert not (wiring.entries % wiring.step[:, None]).any()


def test_training_through_the_rounding_closes_part_of_the_gap_on_new_rows():
    shares = []
    for seed in range(8):
        known, rows = random_quantizer(seed, False)
        network, data, unseen = (
            known.point.network,
            rows.take(slice(1000)),
            rows.take(slice(1000, None)),
        )
        quantizer = quantizer_of(network, data, False)
        formats = quantizer.narrowest(2e-2)
        taught = TaughtRows(network, data, quantizer.stats.goal, np.arange(len(data))).examples
        retrained = quantizer.program(formats, AFTER_RETRAINING, taught)
        programs = quantizer.unpolished(formats), quantizer.program(formats, BOLD), retrained
        losses = np.array([loss(program, unseen) for program in programs])
        shares.append(losses / losses[0])
    _, polished, retrained = np.mean(shares, axis=0)
    assert retrained < min(polished, 0.9)


@pytest.mark.parametrize(("binary", "family"), [(False, None), (True, None), (False, "ecp5")])
def test_precise_synapses_take_the_forms_of_curves_in_fewer_sites(binary, family):
    """One synapse reads an input, and the other a hidden neuron."""
    x = uniform(4096, 1)[0]
    bank = Bank(np.array([0.2, 0.9]), np.array([3.0, 2.0]), np.zeros(2))
    hidden, output = (Neuron(0.4, (Synapse(k, bank, np.array([0.4, -0.3])),)) for k in (0, 1))
    network = Network(("x0",), ("y0",), (), (hidden, output), np.tile([0.0, 1.0], (2, 1)))
    data = dataset(x, network.predict(x))
    quantizer = quantizer_of(network, data, binary, lut_inputs=4 if family else 6)
    formats = quantizer.narrowest(1e-7)
    planned, designed = (quantizer.program(formats, designed=own) for own in (False, True))
    products = {step.name[:10] for step in designed.operations if " rise row" in step.name}
    assert products == {"n1 from x0", "y0 from n1"}
    assert loss(designed, data) < 1.5e-7
    assert estimate(designed, family=family).luts < 0.8 * estimate(planned, family=family).luts


def test_the_default_core_of_an_exact_table_has_the_forms_of_curves():
    x = uniform(1000, 1)[0]
    data = dataset(x, np.sin(7 * x))
    core = deliver(train(data), data, estimate=estimate, measure=None)
    assert core.accuracy.passed and loss(core.program, data) < 5e-7
    assert any(" rise row" in step.name for step in core.program.operations)


def test_an_ordinary_core_spends_no_time_on_designs():
    quantizer, _ = random_quantizer(5, True)
    assert not quantizer.designer(quantizer.narrowest(1e-4)).wanted


@pytest.mark.parametrize("folded", [False, True])
def test_a_folded_core_gets_no_designs(folded):
    quantizer, _ = random_quantizer(5, True, folded=folded)
    assert bool(quantizer.designer(quantizer.narrowest(1e-7)).wanted) != folded
