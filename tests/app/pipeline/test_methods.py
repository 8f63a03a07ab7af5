from dataclasses import fields

import numpy as np
import pytest
from command_line import report_of, statuses
from skl2onnx import to_onnx
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wavelut as api
from wavelut.model.methods.options import METHODS
from wavelut.options import flag

VERIFY = "--stage", "rtl", "--sim", "icarus"


@pytest.mark.usefixtures("tools")
@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("pairwise --keep 3 --criterion aic", {"keep": 3, "criterion": "aic"}),
        ("layers --hidden 2,2", {"hidden": [2, 2]}),
        ("neuron --wavelet bspline", {"wavelet": "bspline"}),
        ("kondo --families sigmoid", {"families": ["sigmoid"]}),
    ],
)
def test_each_method_takes_its_options_and_verifies(wavelut, tables, tmp_path, options, settings):
    run = "run", tables / "plant.csv", "--target", "y", "-o", tmp_path, "--until", "verify"
    wavelut(*run, *VERIFY, "--method", *options.split())
    report = report_of(tmp_path)
    assert report["method"] == options.split()[0]
    assert settings.items() <= report["settings"].items()
    assert report["fixed"]["rmse"] < report["baseline"]["rmse"]
    assert statuses(tmp_path)["rtl icarus"] == "passed"


def test_every_option_of_every_method_has_a_flag(wavelut):
    words = wavelut("train", "--help").out.split()
    assert {flag(field.name) for kind in METHODS.values() for field in fields(kind)} <= set(words)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--keep 3", "method gmdh has no option --keep"),
        ("--method kondo --wavelet rasp", "method kondo has no option --wavelet"),
        ("--wavelet morlet", "there is no wavelet 'morlet'"),
        ("--method neuron --forgetting 2", "forgetting must be a number from 0 to 1"),
        ("--method layers --hidden wide", "--hidden"),
    ],
)
def test_a_wrong_option_is_refused(wavelut, tables, tmp_path, options, message):
    train = "train", tables / "plant.csv", "--target", "y", "-o", tmp_path / "run"
    assert message in wavelut(*train, *options.split(), status=2).err


def test_every_public_name_exists():
    assert all(callable(getattr(api, name)) for name in api.__all__)


@pytest.mark.usefixtures("tools")
def test_an_imported_perceptron_goes_to_logic(wavelut, tables, tmp_path):
    data, folder = api.read(tables / "plant.csv", "y"), tmp_path / "my dir" / "é"
    x = data.x[:, [1, 0]]
    mlp = MLPRegressor(hidden_layer_sizes=4, solver="lbfgs", tol=1e-3, random_state=0)
    model = make_pipeline(StandardScaler(), mlp).fit(x, data.y[:, 0])
    (path := tmp_path / "model.onnx").write_bytes(to_onnx(model, x[:1]).SerializeToString())
    command = "import", path, tables / "plant.csv", "--target", "y", "-o", folder
    assert "has 2 inputs, but there are 3 columns" in wavelut(*command, status=2).err

    out = wavelut(*command, "--inputs", "b,T (°C)").out
    assert "inputs are 0 = 'b', 1 = 'T (°C)'" in out
    assert "which the imported network may have learned from" in out
    for step in ["quantize"], ["generate"], ["verify", *VERIFY]:
        wavelut(step[0], folder, *step[1:])
    report, original = report_of(folder), np.sqrt(np.mean((model.predict(x) - data.y[:, 0]) ** 2))
    assert report["best"]["scores"]["rmse"] == pytest.approx(original)
    assert report["fixed"]["rmse"] < 1.011 * original
    assert statuses(folder)["rtl icarus"] == "passed"
    training = api.import_perceptron(model, data, inputs=["b", "T (°C)"])
    assert training.best.loss == pytest.approx(original)
