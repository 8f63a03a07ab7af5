import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from reloadable_cores import SHAPES, core, rows, series, trained
from tables import sectors

from wavelut.flow import parts
from wavelut.flow.placement import place
from wavelut.flow.synthesis import synthesize
from wavelut.hw.reloadable.export import export
from wavelut.model.network import Neuron
from wavelut.model.reloadable.core import Learning, design_for
from wavelut.model.reloadable.fitting import fit
from wavelut.model.reloadable.registers import register_map
from wavelut.model.series import lagged
from wavelut.sim.benches.reloadable.bench import ReloadableBench, replay
from wavelut.sim.benches.reloadable.script import BusScript
from wavelut.sim.run.failure import CheckFailed
from wavelut.sim.run.simulation import Simulation, netlist_design
from wavelut.sim.run.simulators import HdlDesign

pytestmark = pytest.mark.usefixtures("tools")
EVERYTHING = (*SHAPES, "turning-points")
CORES = {
    "unfolded": (rows(), {"fold": 1, "wavelets": 2}),
    "network": (series(), {"fold": 4, "wavelets": 2, "hidden": (2,), "wavelet": "rasp"}),
    "long fold": (rows(), {"fold": 19, "wavelets": 10, "hidden": (1,), "wavelet": "rasp"}),
    "classifier": (sectors(200), {"fold": 3, "wavelets": 2}),
    "weights": (rows(), {"fold": 6, "learning": Learning(beta=1)}),
    "everything": (series(2), {"fold": 7, "wavelets": 2, "learning": Learning(adapt=EVERYTHING)}),
    "unfolded learner": (
        rows(),
        {"fold": 1, "wavelets": 2, "wavelet": "rasp"}
        | {"learning": Learning(adapt=SHAPES[:2], beta=0, delay=40)},
    ),
}


def made(name):
    data, options = CORES[name]
    image = core(data, **options)
    return image, export(image, name="c"), data


def check(image, files, data, simulator="icarus", design=None):
    source = files["c.vhd" if simulator == "ghdl" else "c.v"].encode()
    bench = ReloadableBench(image, json.loads(files["interface.json"]), data)
    return bench(Simulation(simulator, design or HdlDesign("c", source)))


@pytest.mark.parametrize("name", CORES)
@pytest.mark.parametrize("simulator", ["icarus", pytest.param("ghdl", marks=pytest.mark.slow)])
def test_the_hdl_equals_the_reference(name, simulator):
    image, files, data = made(name)
    assert check(image, files, data, simulator).samples > 50
    assert len(re.findall(r"\) \* \$signed", files["c.v"])) == image.design.multipliers


def test_signals_pass_over_layers_and_a_neuron_may_be_constant():
    data = rows()
    network = trained(data, hidden=(2, 1), wavelets=2)
    first, second, middle, last = network.neurons
    neurons = first, Neuron(0.3, ()), middle, Neuron(0.0, (*last.synapses, second.synapses[1]))
    image = design_for(replace(network, neurons=neurons), data, fold=3)
    assert check(image, export(image, name="c"), data, "ghdl").samples > 50


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "fault"),
    [
        ("c.v", r"(initial active_weight_0\[1\] = \d+'d)\d+", r"\g<1>7", "s_axi_rdata|y_y0"),
        ("c.v", r"\(normaliser > ", "(normaliser < ", "y_y0 is"),
        ("c.v", r"(assign out_valid = .*);", r"\1 & !rst;", "between two clock edges"),
        ("interface.json", r'"latency": \d+', '"latency": 20', "out_valid is 0"),
        ("interface.json", r'"update_latency": \d+', '"update_latency": 9', "in_ready is 1"),
        ("interface.json", r'"scale": [^,]+', '"scale": 0.5', "gives port x_x0 the scale 0.5"),
    ],
)
def test_a_fault_is_found(file, pattern, replacement, fault):
    image, files, data = made("weights")
    files[file], count = re.subn(pattern, replacement, files[file], count=1)
    assert count
    with pytest.raises(CheckFailed, match=fault):
        check(image, files, data)


def test_a_wrong_range_at_power_up_is_found_although_no_real_row_reaches_it():
    image, files, data = made("unfolded")
    inner = data.take(np.flatnonzero(np.abs(data.x).max(axis=1) < 0.5 * np.abs(data.x).max()))
    pattern = r"(initial active_span_0\[0\] = \d+'d)(\d+)"
    files["c.v"], count = re.subn(pattern, lambda m: f"{m[1]}{int(m[2]) - 1024}", files["c.v"])
    assert count
    with pytest.raises(CheckFailed, match="y_y0 is"):
        check(image, files, inner)


@pytest.mark.parametrize("horizon", [0, 2])
def test_the_documented_reference_gives_what_a_core_on_a_series_gives(horizon):
    table = rows(count=60)
    data = lagged(table, 3, horizon, column_lags={"x1": 1, table.targets[0]: 2})
    image = core(data, fold=4, wavelets=2, learning=Learning())
    files = export(image, name="c")
    script = BusScript(image, json.loads(files["interface.json"]))
    # Straight from the table, as a user's bench would.
    lines = np.hstack([table.x, table.y])[data.series.warmup :][: len(data)]
    columns = table.inputs + table.targets
    codes = [port.encode(lines[:, columns.index(port.column)]) for port in image.ports]
    script.offer(np.column_stack(codes), image.outputs[0].encode(data.y))
    script.drain()
    replay(script, Simulation("icarus", HdlDesign("c", files["c.v"].encode())))
    assert np.array_equal(image.learn(data)[0], image.outputs[0].decode(script.results))


def test_an_independent_manager_can_use_the_bus():
    image, files, data = made("network")
    other = fit(image.design, trained(data, (2,), 2, wavelet="rasp", width=3), data)
    assert np.mean(np.array(other.words) != image.words) > 0.3
    words = zip(register_map(image.design).addresses, other.words, strict=True)
    plan = [(0, image.design.identity), *words]
    simulation = Simulation("icarus", HdlDesign("c", files["c.v"].encode()))
    simulation.run(Path(__file__).with_name("axi_lite_bench.py"), plan)


@pytest.mark.slow
def test_a_learning_core_equals_the_reference_after_synthesis_and_placement():
    image, files, data = made("weights")
    part = parts.parse("lfe5u-25f")
    netlist = synthesize(files["c.v"], "c", part)
    assert netlist.cost.dsps == image.design.multipliers
    for stage in netlist, place(netlist, part).netlist:
        assert (
            "without delays" in check(image, files, data, design=netlist_design(stage, "c")).detail
        )
