import numpy as np
import pytest
from networks import loss, quickly, random_networks, random_quantizer

from wavelut.model.program import Table
from wavelut.model.quantize.assembly import Assembly
from wavelut.model.quantize.tuning.polish import polish
from wavelut.model.quantize.tuning.wiring import Examples, TableNetwork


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
