import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import dataset

from wavelut.model.lesson import Lesson
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.polish import polish
from wavelut.model.problem import Goal
from wavelut.model.program import Table
from wavelut.model.quantizer import Quantizer
from wavelut.model.training import Point
from wavelut.model.wavelets import Bank

random_networks = given(seed=st.integers(0, 10_000), binary=st.booleans())
quickly = settings(max_examples=15, deadline=None, derandomize=True)


def random_quantizer(seed, binary):
    """A random network over inputs of any size, sign and offset."""
    random = np.random.default_rng(seed)
    inputs, hidden, outputs = random.integers([1, 0, 1], [4, 4, 3])
    width = 10.0 ** random.uniform(-4, 4, inputs)
    low = width * random.uniform(-3, 3, inputs)
    ranges = np.r_[np.c_[low, low + width], np.tile([-2.0, 2.0], (hidden, 1))]
    banks = [
        Bank(np.linspace(*ends, 4), np.full(4, 2 / np.ptp(ends)), np.zeros(4)) for ends in ranges
    ]
    neurons = tuple(
        Neuron(
            random.normal(0, 0.3),
            tuple(
                Synapse(source, banks[source], random.normal(0, 0.5, 4))
                for source in range(inputs + min(index, hidden))
            ),
        )
        for index in range(hidden + outputs)
    )
    x = low + width * random.random((4096, inputs))
    names = dataset(x, np.zeros((len(x), outputs)))
    network = Network(names.inputs, names.targets, (), neurons, ranges)
    data = dataset(x, network.predict(x))
    lesson = Lesson(data, Goal.of(data, None), np.arange(len(data)))
    point = Point(network, 0, 0.0, None, 0.01, 0.0, 0.0, 0.0, 0.01)
    return Quantizer(point, lesson, binary=binary, lut_inputs=6), data


def loss(program, data):
    errors = (program.predict(data.x, data.inputs) - data.y) / data.y.std(axis=0)
    return 0.5 * (errors**2).sum(axis=1).mean()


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
    rough, goal = quantizer.rough(quantizer.narrowest(2e-2)), quantizer.lesson.goal
    polished = polish(rough, rough.encode(data.x, data.inputs), goal, goal.targets, goal.weights)
    assert loss(polished, data) <= loss(rough, data) + 1e-12
    before, after = table_bits(rough), table_bits(polished)
    assert ((after < 2 * before) & (after % (before & -before) == 0))[before > 0].all()


@quickly
@random_networks
def test_inputs_out_of_range_saturate_as_in_float(seed, binary):
    quantizer, data = random_quantizer(seed, binary)
    program = quantizer.program(quantizer.narrowest(1e-5))
    far = np.random.default_rng(seed).choice([-1e300, 1e300], (20, len(data.inputs)))
    errors = program.predict(far, data.inputs) - quantizer.sample.network.predict(far)
    assert (np.abs(errors) < 0.1 * data.y.std(axis=0)).all()


def test_polishing_gains_something():
    quantizer, data = random_quantizer(5, False)
    formats = quantizer.narrowest(2e-2)
    assert loss(quantizer.program(formats), data) < 0.98 * loss(quantizer.rough(formats), data)
