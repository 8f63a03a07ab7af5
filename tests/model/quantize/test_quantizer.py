import numpy as np
from networks import loss, quickly, random_networks, random_quantizer

from wavelut.model.program import Table
from wavelut.model.quantize.polish import polish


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


@quickly
@random_networks
def test_polishing_loses_no_accuracy_and_widens_no_table(seed, binary):
    quantizer, data = random_quantizer(seed, binary)
    unpolished, goal = quantizer.unpolished(quantizer.narrowest(2e-2)), quantizer.stats.rows.goal
    polished = polish(
        unpolished, unpolished.encode(data.x, data.inputs), goal, goal.targets, goal.weights
    )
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


def test_polishing_gains_something():
    quantizer, data = random_quantizer(5, False)
    formats = quantizer.narrowest(2e-2)
    assert loss(quantizer.program(formats), data) < 0.98 * loss(quantizer.unpolished(formats), data)
