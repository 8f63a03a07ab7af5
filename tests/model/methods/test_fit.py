"""What holds for every method."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tables import curved, dataset

import wavelut
from wavelut.cli import main
from wavelut.model import wavelets
from wavelut.model.errors import WavelutError
from wavelut.model.methods.fit import fit
from wavelut.model.methods.options import METHODS
from wavelut.model.methods.task import Task
from wavelut.model.quantize.agreement import distance
from wavelut.model.read.categories import in_effect_order
from wavelut.model.reloadable.core import design_for
from wavelut.model.scores import rmse, score
from wavelut.model.training import Training

CONCRETE = Path(__file__).parents[4] / "shared" / "data" / "concrete.train.csv"
QUICK = {
    "pairwise": {"max_layers": 3},
    "layers": {"passes": 40},
    "neuron": {},
    "kondo": {"max_layers": 2, "keep": 4},
}
every_method = pytest.mark.parametrize("method", METHODS)


def train(data, method, **arguments):
    return fit(data, METHODS[method](**QUICK[method]), **arguments)


def classes(count):
    table = curved()
    limits = np.quantile(table.y, np.arange(1, count) / count)
    return dataset(table.x, np.digitize(table.y, limits), tuple("abc"[:count]))


@every_method
def test_several_targets_are_learned_and_scored_on_rows_that_were_held_out(method):
    table = curved()
    data = dataset(table.x, np.c_[table.y, 1000 + 50 * np.abs(table.x[:, 1])])
    training = train(data, method)
    unseen = data.take(training.validation)
    errors = training.best.network.predict(unseen.x) - unseen.y
    assert len(unseen) == 60
    assert training.best.loss == pytest.approx(rmse(errors))
    assert (errors.std(axis=0) < 0.25 * data.y.std(axis=0)).all()


@every_method
def test_checking_rows_are_not_learned(method):
    data = curved()
    data.y[240:] += 5
    options = METHODS[method](split="chronological", **QUICK[method])
    assert fit(data, options).best.loss > 4.5


@every_method
@pytest.mark.parametrize("count", [2, 3])
def test_classes_are_learned(method, count):
    data = classes(count)
    training = train(data, method)
    unseen = data.take(training.validation)
    found = score(unseen, training.best.network.predict(unseen.x))
    assert training.best.accuracy == found.accuracy > 75
    assert training.best.loss == pytest.approx(found.log_loss)


@every_method
def test_a_heavy_class_is_chosen_more_often(method):
    x = curved().x
    data = dataset(x, x[:, 0] + np.random.default_rng(0).normal(size=len(x)) > 0, ("a", "b"))
    shares = [
        train(data, method, class_weights=weights).best.network.predict(x).argmax(axis=1).mean()
        for weights in (np.array([5.0, 1]), np.array([1.0, 5]))
    ]
    assert shares[0] < 0.3 < 0.7 < shares[1]


@every_method
def test_a_seed_fixes_the_result_and_it_survives_json(method):
    first, again, other = (json.dumps(train(curved(), method, seed=s).to_json()) for s in (1, 1, 2))
    assert first == again != other
    assert json.dumps(Training.from_json(json.loads(first)).to_json()) == first


@every_method
@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_units_do_not_matter(method, scale):
    data = curved()
    scaled = replace(data, x=data.x * scale, y=data.y / scale)
    loss = train(scaled, method).best.loss * scale
    assert loss == pytest.approx(train(data, method).best.loss, rel=1e-3)


X = curved(40).x
AWKWARD = {
    "ten rows": dataset(X[:10], X[:10, 0]),
    "one input": dataset(X[:, :1], X[:, 0] ** 2),
    "twins and a constant": dataset(np.c_[X[:, 0], X[:, 0], np.ones(40)], X[:, 0] ** 3),
    "a constant target": dataset(X, np.full(40, 3.0)),
    "two values": dataset(np.sign(X), X[:, 0] * X[:, 1]),
    "an outlier": dataset(np.r_[X, [[1e9] * 4]], np.r_[X[:, 0], 0]),
    "one row differs": dataset(np.eye(40)[:, :3], X[:, 0]),
}


@pytest.mark.filterwarnings("error")
@every_method
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_rows_give_bounded_predictions_for_any_input(method, name):
    data = AWKWARD[name]
    wild = np.random.default_rng(0).normal(size=(200, len(data.inputs))) ** 21
    predictions = train(data, method).best.network.predict(np.r_[data.x, wild])
    assert np.abs(predictions).max() < 100


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (curved(9), METHODS["kondo"](), "at least 10 rows"),
        (curved(), METHODS["neuron"](turning_points=True), "needs a series of numbers"),
        (curved(), METHODS["layers"](hidden=(256, 256)), "the limit is 100,000"),
        (dataset(np.tile(X, 51), X[:, 0]), METHODS["pairwise"](), "at most 200 inputs"),
        (dataset(np.tile(X, 9), X[:, 0]), METHODS["kondo"](linear_inputs=9), "limit is 20,000"),
    ],
)
def test_what_cannot_be_done_is_refused(data, options, message):
    with pytest.raises(WavelutError, match=message):
        fit(data, options)


@every_method
@pytest.mark.parametrize("data", [curved(), classes(2)], ids=["numbers", "classes"])
def test_the_core_is_as_good_as_the_network_and_stays_within_its_bounds(method, data):
    training = train(data, method)
    core, network = wavelut.quantize(training, data), training.best.network
    assert core.error_increase <= 0.01
    x = data.x[core.check_rows]
    ports = [output.port for output in core.program.outputs]
    gaps = distance(ports, core.program.predict(x, data.inputs), network.predict(x))
    assert (gaps <= core.output_bounds).all()
    if not data.classes:
        assert core.output_bounds.max() < 0.5 * data.y.std()


def test_a_run_with_an_own_wavelet_goes_on_in_a_process_that_does_not_know_it(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(wavelets, "WAVELETS", dict(wavelets.WAVELETS))
    wavelut.define_wavelet("bell", lambda t: 1 / np.cosh(t), lambda t: -np.tanh(t) / np.cosh(t))
    data, table, run = curved(), str(tmp_path / "rows.csv"), str(tmp_path / "run")
    np.savetxt(table, np.c_[data.x, data.y], delimiter=",", header="a,b,c,d,y", comments="")
    method = "--method", "neuron", "--wavelet", "bell"
    assert main(["train", table, "--target", "y", "-o", run, *method]) == 0
    for arguments in ["quantize", run], ["predict", run, table, "--float"]:
        command = [sys.executable, "-m", "wavelut", *arguments]
        output = subprocess.check_output(command, text=True, timeout=300)
    expected = fit(data, METHODS["neuron"](wavelet="bell")).best.network.predict(data.x)
    np.testing.assert_allclose(np.array(output.split()[1:], float), expected[:, 0], atol=1e-5)


@pytest.mark.slow
@pytest.mark.skipif(not CONCRETE.exists(), reason="the concrete data set is not there")
@pytest.mark.usefixtures("tools")
@every_method
def test_every_method_verifies_on_concrete(method, tmp_path):
    target = CONCRETE.read_text().partition("\n")[0].split(",")[-1]
    run = ["run", str(CONCRETE), "--target", target, "-o", str(tmp_path), "--method", method]
    assert main([*run, "--until", "generate"]) == 0
    assert main(["verify", str(tmp_path)]) == 0
    stages = json.loads((tmp_path / "report.json").read_bytes())["stages"]
    assert {"rtl", "synth"} <= {stage["stage"] for stage in stages if stage["status"] == "passed"}


def lots(effect):
    """Rows from 40 lots, as the reader gives them."""
    table = curved(400)
    codes = np.arange(400) * 7 // 3 % 40
    y = table.y[:, 0] + effect * np.sin(codes**2) + np.random.default_rng(1).normal(0, 0.3, 400)
    data = dataset(np.c_[table.x[:, :1], codes], y)
    return replace(data, categories={"x1": tuple(f"lot {n}" for n in range(40))})


@every_method
def test_no_checking_row_has_a_say_in_the_order_of_labels(method):
    def learned(data):
        data = in_effect_order(data)
        task = Task(data, METHODS[method](**QUICK[method]), 0, None, print)
        training = fit(data, task.options)
        rows = data.take(training.validation)
        error = rmse(training.best.network.predict(rows.x) - rows.y)
        assert error == pytest.approx(training.best.loss)
        return task

    data = lots(1.0)
    task, y = learned(data), data.y.copy()
    y[task.checking] += 9 * np.cos(data.x[task.checking, 1:])
    assert (learned(replace(data, y=y)).data.x == task.data.x).all()


@pytest.mark.parametrize("wavelet", ["adaptive", "rasp"])
def test_a_network_that_reads_labels_still_fits_a_programmable_core(wavelet):
    data = in_effect_order(lots(1.0))
    network = fit(data, METHODS["neuron"](wavelet=wavelet)).best.network
    fixed = design_for(network, data).predict(data.x, data.inputs)
    assert rmse(fixed - network.predict(data.x)) < 0.02 * fixed.std()
    assert rmse(fixed - data.y) < 0.5
