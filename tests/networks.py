"""Random float networks, ready to be quantized."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import dataset

from wavelut.model.network import JointSynapse, Network, Neuron, Synapse
from wavelut.model.program import Table
from wavelut.model.quantize.calibration.rows import CalibrationRows
from wavelut.model.quantize.calibration.sensitivities import Sensitivities
from wavelut.model.quantize.forms.interpolated import Resources
from wavelut.model.quantize.joint.trimming import without_unread
from wavelut.model.quantize.quantizer import Quantizer
from wavelut.model.train.problem import Goal
from wavelut.model.training import Point, Training
from wavelut.model.wavelets import Bank

random_networks = given(seed=st.integers(0, 10_000), binary=st.booleans())
quickly = settings(max_examples=15, deadline=None, derandomize=True)


def random_quantizer(seed, binary, *, straight=False, **resources):
    """A random network over inputs of any size, sign and offset."""
    random = np.random.default_rng(seed)
    inputs, hidden, outputs = random.integers([1, 0, 1], [4, 4, 3])
    width = 10.0 ** random.uniform(-4, 4, inputs)
    low = width * random.uniform(-3, 3, inputs)
    ranges = np.r_[np.c_[low, low + width], np.tile([-2.0, 2.0], (hidden, 1))]
    banks = [
        Bank(np.linspace(*ends, 4), np.full(4, 2 / np.ptp(ends)), np.zeros(4)) for ends in ranges
    ]
    if straight:
        banks = [Bank.single("identity", ends.mean(), 2 / np.ptp(ends)) for ends in ranges]
    neurons = tuple(
        Neuron(
            random.normal(0, 0.3),
            tuple(
                Synapse(source, banks[source], random.normal(0, 0.5, len(banks[source])))
                for source in range(inputs + min(index, hidden))
            ),
        )
        for index in range(hidden + outputs)
    )
    x = low + width * random.random((4096, inputs))
    names = dataset(x, np.zeros((len(x), outputs)))
    network = Network(names.inputs, names.targets, (), neurons, ranges)
    data = dataset(x, network.predict(x))
    return quantizer_of(network, data, binary, **resources), data


def quantizer_of(network, data, binary, **resources):
    calibration = CalibrationRows(data, Goal.of(data, None), np.arange(len(data)))
    point = Point(network, 0, 0.0, None, 0.01, 0.0, 0.0, 0.0, 0.01)
    return Quantizer(point, Sensitivities(network, calibration), binary, Resources(**resources))


def loss(program, data):
    errors = (program.predict(data.x, data.inputs) - data.y) / data.y.std(axis=0)
    return 0.5 * (errors**2).sum(axis=1).mean()


def reverse_tables(monkeypatch):
    """Break the quantizer on purpose."""
    unbroken = Quantizer.program

    def reversed_tables(*arguments, **options):
        program = unbroken(*arguments, **options)
        steps = [
            replace(step, entries=step.entries[::-1]) if isinstance(step, Table) else step
            for step in program.operations
        ]
        return replace(program, operations=tuple(steps))

    monkeypatch.setattr(Quantizer, "program", reversed_tables)


def random_joint_network(data, seed, layers=(8, 4), votes=12, most_thresholds=63):
    """Random joints over the inputs of `data`, with thresholds on a grid as training puts them."""
    random, columns = np.random.default_rng(seed), np.array(data.columns)
    ranges = np.c_[data.x.min(axis=0), data.x.max(axis=0)]
    grids = []
    for column, (low, high) in zip(columns, ranges, strict=True):
        values = data.x[:, columns == column]
        cell = 2.0 ** np.ceil(np.log2(np.ptp(values) / most_thresholds or 1))
        is_whole = np.array_equal(values, np.round(values))
        cell, lsb = (max(cell, 1), 1) if is_whole else (cell, cell)
        grid = np.arange(low // cell, high // cell + 2) * cell - lsb / 2
        grids.append(grid[(low < grid) & (grid <= high)].tolist() or [low])

    def joint(signals, values):
        sources = random.integers(signals, size=random.choice([1, 3, 6, 6, 6])).tolist()
        thresholds = tuple(float(random.choice(grids[k])) for k in sources)
        return JointSynapse(tuple(sources), thresholds, random.choice(values, 1 << len(sources)))

    neurons = []
    for count in layers:
        neurons += [Neuron(0.0, (), (joint(len(grids), [0.0, 1.0]),)) for _ in range(count)]
        grids += [[0.5]] * count
    step = random.uniform(0.2, 0.9)
    for _ in data.classes or data.targets:
        step = step if data.classes else 10 ** random.uniform(-2, 2)
        own = (joint(len(grids), [0, step * random.choice([1, 1, 2, 3])]) for _ in range(votes))
        neurons.append(Neuron(step * random.normal(-votes / 2), (), tuple(own)))
    ranges = np.r_[ranges, np.tile([0.0, 1.0], (sum(layers), 1))]
    network = Network(data.inputs, data.targets, data.classes, tuple(neurons), ranges)
    return without_unread(network)


def taught_by(network, data, seed=0):
    """`data` with noisy outcomes that follow `network`."""
    random, outputs = np.random.default_rng(seed), network.predict(data.x)
    if data.classes:
        y = (outputs + random.gumbel(size=outputs.shape)).argmax(axis=1)[:, None].astype(float)
    else:
        y = outputs + 0.2 * outputs.std(axis=0) * random.standard_normal(outputs.shape)
    return replace(data, y=y)


def training_of(networks, data):
    """A Training with these networks on its front, validated on every fourth row."""
    goal, rows, points = Goal.of(data, None), np.arange(0, len(data), 4), []
    for network in networks:
        outputs = network.predict(data.x[rows])
        scores, criterion = (
            goal.scores(goal.standardized(outputs), rows),
            goal.criterion(outputs, rows),
        )
        sites = 2 * network.synapse_count
        points.append(Point(network, sites, *scores, criterion, 0.0, 0.0, 1e-5, criterion))
    front = tuple(sorted(points, key=lambda point: point.luts))
    return Training(min(points, key=lambda point: point.criterion), front, rows, 0, None)
