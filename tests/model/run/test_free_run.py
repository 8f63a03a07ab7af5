from dataclasses import replace

import numpy as np
import pytest
from networks import random_joint_network
from programs import series_program

from wavelut.model.dataset import Dataset, Series, Tap
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.program import Output
from wavelut.model.run import hot_loop
from wavelut.model.run.free_run import free_run, free_run_samples
from wavelut.model.series import frame, lagged
from wavelut.model.wavelets import Bank

nan = np.nan


@pytest.fixture(params=[0, np.inf], ids=["compiled", "interpreted"])
def both_ways(request, monkeypatch):
    monkeypatch.setattr(hot_loop, "COMPILE_FROM", request.param)


def plant(rows, gap=None):
    samples = np.random.default_rng(0).uniform(0, [31, 15], (rows, 2))
    if gap:
        samples[gap] = nan
    return Dataset(("u",), ("y",), samples[:, :1], samples[:, 1:])


def one_at_a_time(predict, table, data):
    """The free run as its definition has it: each result overwrites the measurement."""
    samples = {"u": table.x[:, 0], "y": table.y[:, 0].copy()}
    for time in data.times:
        row = [samples[column][time - lag] for column, lag in data.series.taps]
        samples["y"][time + data.series.horizon] = predict([row])[0, 0]
    return samples["y"][data.times + data.series.horizon, None]


def wavy_network(inputs):
    random = np.random.default_rng(1)

    def neuron(sources, bias):
        bank = Bank(np.linspace(0, 30, 5), np.full(5, 0.15), np.full(5, 0.3))
        return Neuron(bias, tuple(Synapse(s, bank, random.normal(0, 1, 5)) for s in sources))

    count = len(inputs)
    neurons = neuron(range(count), 8), neuron(range(count + 1), 7)
    return Network(inputs, ("y",), (), neurons, np.tile([2.0, 25], (count + 1, 1)))


def test_a_program_reads_its_own_results_through_its_ports(both_ways):
    program = series_program()
    source, port = program.outputs[0].source, program.outputs[0].port
    # Quarters make ties, and the largest results saturate the input port.
    program = replace(program, outputs=(Output(source, replace(port, scale=0.25, offset=-3)),))
    table = plant(200, gap=90)
    data = frame(table, program.series)
    found = free_run(program, data)
    assert (found == one_at_a_time(lambda x: program.predict(x, data.inputs), table, data)).all()
    assert (found != program.predict(data.x, data.inputs)).mean() > 0.5


@pytest.mark.parametrize(("horizon", "gap"), [(0, 50), (1, 50), (3, None)])
def test_a_network_reads_its_own_results(both_ways, horizon, gap):
    table = plant(120, gap)
    data = lagged(table, 2, horizon, column_lags={"y": 3})
    network = wavy_network(data.inputs)
    found = free_run(network, data)
    assert found == pytest.approx(one_at_a_time(network.predict, table, data), abs=1e-8)
    assert np.abs(found - network.predict(data.x)).mean() > 0.1
    samples = np.hstack([table.x, table.y])
    by_sample = free_run_samples(network, data.series, ["y"], samples, ["u", "y"])
    assert (by_sample[data.times] == found).all()


def test_targets_are_needed_only_at_the_start_and_after_a_gap():
    program, table = series_program(), plant(40, gap=20)
    samples = np.hstack([table.x, table.y])
    whole = free_run_samples(program, program.series, ["y"], samples, ["u", "y"])
    assert np.flatnonzero(np.isnan(whole)).tolist() == [0, 1, 2, 20, 21, 22, 23]
    samples[3:20, 1] = samples[24:, 1] = nan
    sparse = free_run_samples(program, program.series, ["y"], samples, ["u", "y"])
    np.testing.assert_array_equal(sparse, whole)
    samples[22, 1] = nan
    unstarted = free_run_samples(program, program.series, ["y"], samples, ["u", "y"])
    assert np.isnan(unstarted[20:]).all()


@pytest.mark.parametrize(
    ("series", "message"),
    [(None, "needs a series"), (Series((Tap("u", 0),), 0), "nothing to feed back.*TARGET=N")],
)
def test_a_free_run_without_meaning_is_refused(series, message):
    with pytest.raises(WavelutError, match=message):
        free_run(wavy_network(("u",)), replace(plant(9), series=series))


def test_a_network_of_joints_runs_free(both_ways):
    table = plant(60)
    data = lagged(table, 2, 1)
    network = random_joint_network(data, 2)
    wanted = one_at_a_time(network.predict, table, data)
    assert np.ptp(wanted) > 0
    assert not np.allclose(wanted, network.predict(data.x))
    np.testing.assert_allclose(free_run(network, data), wanted)
