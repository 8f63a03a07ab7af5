"""Networks of joints on a front: how they compete, and what the options make of them."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from command_line import report_of, statuses, write_table
from networks import random_joint_network, taught_by, training_of
from tables import dataset, oscillation, switches

from wavelut import load
from wavelut.cli import main
from wavelut.flow.synthesis import reference_cost
from wavelut.folder import Folder
from wavelut.hw.cost import estimate
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.quantize.joint import translation
from wavelut.model.quantize.joint.contest import deliver_best
from wavelut.model.quantize.words.port_words import Words
from wavelut.model.wavelets import Bank
from wavelut.options import Options
from wavelut.pipeline import cores, steps


def line(data, slope=0.0):
    """A network without joints, which follows the first input."""
    synapse = Synapse(0, Bank.single("identity", 128, 1 / 128), np.array([slope + 1e-3]))
    neurons = [Neuron(0.0, ())] * (len(data.classes) - 1)
    neurons.append(Neuron(0.0 if data.classes else float(data.y.mean()), (synapse,)))
    ranges = np.tile([0.0, 255.0], (len(data.inputs), 1))
    return Network(data.inputs, data.targets, data.classes, tuple(neurons), ranges)


@cache
def trained(classes=""):
    x = np.random.default_rng(0).integers(0, 256, (4400, 8))
    data = dataset(x, np.zeros(len(x)), classes)
    network = random_joint_network(data, 3, votes=16, most_thresholds=8)
    data = taught_by(network, data)
    return training_of([line(data), network], data), data


def delivered(classes="", **given):
    (training, data), options = trained(classes), Options(**given)
    core = cores.quantize(training, data, options)
    assert core.accuracy.passed, core.accuracy.detail
    return core, cores.finished(core, options), data


@pytest.mark.parametrize("ports", ["binary", "codes"])
@pytest.mark.parametrize("classes", ["", "abc"])
def test_the_better_kind_of_network_is_delivered(classes, ports):
    core, program, data = delivered(classes, ports=ports)
    assert core.point.network.has_joints
    assert core.error_increase < 0.015
    found, exact = program.predict(data), core.point.network.predict(data.x)
    if classes:
        assert np.mean(found[:, 0] == exact.argmax(axis=1)) > 0.93
    else:
        assert np.abs(found - exact).max() < 0.1 * exact.std()


def mistranslate(monkeypatch, change, only=""):
    add_joint = translation.add_joint

    def wrong(steps, name, address, entries):
        return add_joint(steps, name, address, change(entries) if only in name else entries)

    monkeypatch.setattr(translation, "add_joint", wrong)


def test_joints_with_reversed_entries_fail_the_run(wavelut, tmp_path, monkeypatch):
    mistranslate(monkeypatch, lambda entries: entries[::-1])
    data = switches(3000)
    columns = dict(zip(data.inputs, data.x.T, strict=True))
    table = write_table(tmp_path / "t.csv", columns | {"y": np.take(data.classes, data.labels)})
    arguments = table, "--target", "y", "-o", tmp_path / "out", "--until", "generate"
    assert "from the float network" in wavelut("run", *arguments, status=1).out
    assert statuses(tmp_path / "out")["accuracy"] == "failed"
    assert report_of(tmp_path / "out")["figures"]["joints"]


@pytest.mark.parametrize("classes", ["", "abc"])
def test_one_wrong_entry_of_one_vote_fails_the_accuracy_stage(monkeypatch, classes):
    def first_changed(entries):
        return [max(entries) - entries[0], *entries[1:]]

    training, data = trained(classes)
    mistranslate(monkeypatch, first_changed, f"{(classes or data.targets)[0]} vote16")
    core = cores.quantize(training, data, Options(ports="codes"))
    assert not core.accuracy.passed, core.accuracy.detail


def test_a_value_one_rounding_error_below_a_threshold_is_no_fault():
    x = np.random.default_rng(0).integers(-128, 128, (4400, 8)).astype(float)
    network = random_joint_network(dataset(x, x[:, 0]), 3, votes=16, most_thresholds=8)
    for row, joint in enumerate(network.joints):
        for source, threshold in zip(joint.sources, joint.thresholds, strict=True):
            if source < x.shape[1]:
                x[row::100, source] = np.nextafter(threshold, -np.inf)
    data = taught_by(network, dataset(x, x[:, 0]))
    core = cores.quantize(training_of([network], data), data, Options(ports="codes"))
    assert np.abs(core.program.predict(data) - network.predict(x)).max() > 1e-6
    assert core.accuracy.passed, core.accuracy.detail


def test_joints_lose_to_a_better_network():
    training, data = trained()
    data = taught_by(line(data, 5), data)
    training = training_of([line(data, 5), training.best.network], data)
    assert not cores.quantize(training, data).point.network.has_joints


@pytest.mark.parametrize("limit", ["max_luts", "capacity"])
def test_a_limit_holds_for_what_is_measured_and_not_for_the_estimate(limit):
    training, data = trained("abc")
    options = {"max_luts": None, "capacity": None, limit: 140}
    options |= {"tolerance": 0.01, "ports": "codes", "class_output": "scores", "progress": None}

    def with_a_bus(program):
        return estimate(program).luts + 50

    judges = {"estimate": estimate, "measure": with_a_bus, "fits": lambda program: True}
    core = deliver_best(Words({}, {}), training, data, **options, **judges)
    assert core.point.network.has_joints and core.budget == 140
    assert 125 <= core.luts == with_a_bus(core.program) <= 140


@pytest.mark.slow
def test_a_budget_is_filled_by_dropping_votes(tools):
    whole = delivered("abc", ports="codes")[0]
    options = {"ports": "codes", "max_luts": 120}
    core = delivered("abc", **options)[0]
    sites = reference_cost(cores.export(core, Options(**options))["wavelut_core.v"], "wavelut_core")
    assert 110 <= sites.luts == core.luts <= 120
    assert core.point.network.has_joints
    assert whole.point.criterion < core.point.criterion < trained("abc")[0].front[0].criterion


def test_a_shallower_network_meets_a_short_latency():
    training, data = trained()
    shallow = random_joint_network(data, 3, layers=(), votes=2)
    training = training_of([shallow, training.best.network], data)
    options = Options(latency=3, clock_mhz=250, ports="codes")
    core = cores.quantize(training, data, options)
    assert core.point.network.depth == 1
    assert json.loads(cores.export(core, options)["interface.json"])["latency"] == 3


def test_scores_and_log_odds_are_binary_numbers():
    for output in "scores", "logit":
        core, program, data = delivered("ab", class_output=output, positive="b")
        assert all(own.port.exponent is not None for own in program.outputs)
        scores = core.program.predict(data)
        assert np.array_equal(
            program.predict(data), scores if output == "scores" else np.diff(scores)
        )


def test_a_threshold_gives_one_bit():
    core, program, data = delivered("ab", threshold=0.8, positive="b")
    wanted = np.diff(core.program.predict(data)) >= np.log(4)
    assert 0 < wanted.mean() < 1
    assert np.array_equal(program.predict(data), wanted)


def test_the_ports_have_the_formats_that_are_asked_for():
    formats = ["fxp-u12/0,gain=0.07,offset=-9", "x1=fxp-s10/0,gain=-0.3,offset=128"]
    output = "fxp-s16/0,gain=-0.3,offset=5"
    core, program, data = delivered(input_formats=formats, output_formats=[output])
    assert {port.width for port in program.inputs} == {10, 12}
    assert (program.outputs[0].port.width, program.outputs[0].port.scale) == (16, -0.3)
    exact = core.point.network.predict(data.x)
    assert np.abs(program.predict(data) - exact).max() < 0.1 * exact.std() + 0.3


@pytest.mark.parametrize("ports", ["binary", "codes"])
def test_an_earlier_interface_is_kept(tmp_path, ports):
    options = Options(class_output="scores", ports=ports)
    core, _, data = delivered("abc", class_output="scores", ports=ports)
    earlier = json.loads(cores.export(core, options)["interface.json"])
    network = core.point.network
    hidden, outputs = network.neurons[:-3], network.neurons[-3:]
    milder = (
        Neuron(0.7 * own.bias, (), tuple(replace(j, entries=0.7 * j.entries) for j in own.joints))
        for own in outputs
    )
    network = replace(network, neurons=(*hidden, *milder))
    (tmp_path / "interface.json").write_text(json.dumps(earlier))
    options = Options(like=tmp_path / "interface.json")
    again = cores.quantize(training_of([network], data), data, options)
    later = json.loads(cores.export(again, options)["interface.json"])
    assert (later["inputs"], later["outputs"]) == (earlier["inputs"], earlier["outputs"])
    errors = cores.finished(again, options).predict(data) - again.program.predict(data)
    assert np.quantile(np.abs(errors), 0.99) <= 0.51 * later["outputs"][0]["scale"]


def test_the_port_of_a_series_is_widened_to_a_stated_range():
    network = random_joint_network(oscillation(), 1)
    data = taught_by(network, oscillation())
    options = Options(ports="codes", input_ranges=["y0=-9:9"])
    program = cores.quantize(training_of([network], data), data, options).program
    assert program.inputs[0].holds(np.array([-9.0, 9.0])).all()
    assert program.predict(6 * data.x, data.inputs) == pytest.approx(network.predict(6 * data.x))


@pytest.mark.parametrize(("option", "value"), [("bits", 8), ("fold", 4)])
def test_some_options_take_the_best_network_without_joints(option, value):
    (training, data), said = trained(), []
    training = training_of([line(data, 30), training.best.network], data)
    options = Options(**{option: value})
    assert not cores.quantize(
        training, data, options, progress=said.append
    ).point.network.has_joints
    assert any(f"--{option} cannot be used with tables of several" in text for text in said)
    with pytest.raises(WavelutError, match="every network of this model has them"):
        cores.quantize(training_of([training.best.network], data), data, options)


def test_a_core_of_joints_is_not_folded():
    with pytest.raises(WavelutError, match="give `quantize` --fold too"):
        cores.export(delivered()[0], Options(fold=4))


def test_the_summary_and_the_page_stay_short_with_hundreds_of_inputs(tmp_path, capsys):
    data = dataset(np.random.default_rng(0).integers(0, 256, (200, 300)), np.zeros(200), "abc")
    network = random_joint_network(data, 0, layers=(100, 60), votes=40)
    data, folder = taught_by(network, data), Folder(tmp_path)
    steps.save_model(folder, data, None, training_of([network], data), Options(), method="gmdh")
    folder.commit()
    assert main(["quantize", str(tmp_path), "--ports", "codes"]) == 0
    capsys.readouterr()
    assert main(["report", str(tmp_path), "--plots", "svg"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) < 70 and max(map(len, lines)) < 200
    assert (tmp_path / "report.html").stat().st_size < 100_000
    assert {"network", "inputs", "votes"} <= {path.stem for path in tmp_path.glob("plots/*")}
    joints = report_of(tmp_path)["figures"]["joints"]
    assert (sum(joints["tables"]), joints["votes"]) == (network.synapse_count, [40] * 3)
    assert np.sum(joints["wires"]) == sum(len(joint.sources) for joint in network.joints)


@pytest.mark.parametrize("later", [False, True])
def test_a_core_that_cannot_hold_joints_still_gets_a_good_network(tmp_path, capsys, later):
    x = np.random.default_rng(0).integers(0, 2, (2600, 4))
    columns = dict(zip("abcd", x.T, strict=True)) | {"y": np.where(x[:, 0] ^ x[:, 1], "p", "q")}
    given = [str(write_table(tmp_path / "t.csv", columns)), "--target", "y", "--effort", "0.3"]
    out = str(tmp_path / "out")
    if later:
        assert main(["train", *given, "-o", out]) == 0
        assert any(point.network.has_joints for point in load(out).training.front)
        assert main(["quantize", out, "--bits", "8"]) == 0
    else:
        assert main(["run", *given, "--bits", "8", "--until", "quantize", "-o", out]) == 0
        assert "joint tables" not in capsys.readouterr().err
    assert report_of(tmp_path / "out")["fixed"]["accuracy"] == 100
