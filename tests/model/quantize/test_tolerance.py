from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter
from tables import dataset, uniform

import wavelut
from wavelut.model.methods.outcome import conclude
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.series import lagged
from wavelut.model.wavelets import Bank


@pytest.mark.parametrize(
    ("luts", "standard_error", "taken"), [(100, 0.1, True), (500, 0.1, False), (100, 0.01, False)]
)
def test_a_network_that_may_be_worse_is_taken_only_if_it_is_much_smaller(
    luts, standard_error, taken
):
    x, noise = uniform(500, 4)
    slopes = np.array([1, 0.1, 0.1, 0.1])
    data = dataset(x, x @ slopes + 0.2 * noise)

    def line(inputs):
        bank = Bank.single("identity", 0.5)
        neuron = Neuron(0.65, tuple(Synapse(k, bank, slopes[[k]]) for k in range(inputs)))
        network = Network(data.inputs, data.targets, (), (neuron,), np.tile([0.0, 1.0], (4, 1)))
        return conclude(network, data, np.arange(250))

    training = line(4)
    best = replace(training.best, luts=1000)
    worse = {"criterion": 1.06 * best.criterion, "standard_error": standard_error * best.criterion}
    small = replace(line(1).best, luts=luts, **worse)
    core = wavelut.quantize(replace(training, best=best, front=(small, best)), data)
    assert len(core.point.network.used_inputs) == (1 if taken else 4)


def test_rounding_leaves_a_forecast_most_of_a_small_lead_over_the_last_value():
    y = lfilter([1], [1, -0.96], uniform(8000, 1)[1])
    data = lagged(dataset(np.zeros((len(y), 0)), y), 1, 1)
    neuron = Neuron(0.0, (Synapse(0, Bank.single("identity"), np.array([0.96])),))
    network = Network(data.inputs, data.targets, (), (neuron,), np.array([[y.min(), y.max()]]))
    core = wavelut.quantize(conclude(network, data, np.arange(len(data) // 2)), data)
    exact, fixed = network.predict(data.x), core.program.predict(data.x, data.inputs)
    lead = np.mean((data.latest - data.y) ** 2) - np.mean((exact - data.y) ** 2)
    assert np.mean((fixed - exact) ** 2) < 0.2 * lead
