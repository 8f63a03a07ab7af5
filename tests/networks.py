"""Random float networks, ready to be quantized."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import dataset

from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.program import Table
from wavelut.model.quantize.calibration.rows import CalibrationRows
from wavelut.model.quantize.calibration.sensitivities import Sensitivities
from wavelut.model.quantize.forms.interpolated import Resources
from wavelut.model.quantize.quantizer import Quantizer
from wavelut.model.train.problem import Goal
from wavelut.model.training import Point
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
    calibration = CalibrationRows(data, Goal.of(data, None), np.arange(len(data)))
    point = Point(network, 0, 0.0, None, 0.01, 0.0, 0.0, 0.0, 0.01)
    return Quantizer(
        point, Sensitivities(network, calibration), binary, Resources(**resources)
    ), data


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
