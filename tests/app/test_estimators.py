import json
import pickle

import numpy as np
import pandas as pd
import pytest
from amaranth.back import rtlil
from scipy.special import softmax
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from wavelut import Options, WaveletClassifier, WaveletRegressor, WavelutError, load, quantize
from wavelut.model.emit.card import card

SITES = {"north": 2.0, "=1+1": -1.0, "*/": 0.5, "west": 4.0}


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.uniform(-2, 2, 200), "site": random.choice([*SITES], 200)})
    return table.assign(power=table.a**2 + table.site.map(SITES) + random.normal(0, 0.2, 200))


@pytest.fixture(scope="module")
def fitted(frame):
    return WaveletRegressor(options=Options(name="plant")).fit(frame[["a", "site"]], frame.power)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [WaveletRegressor(), WaveletClassifier()], ids=str)
def test_scikit_learn_accepts_the_estimator(estimator):
    repeats = "check_sample_weight_equivalence_on_dense_data"
    expected = {repeats: "it keeps only 9 rows, and repeats would fall into other folds"}
    results = check_estimator(estimator, expected_failed_checks=expected, on_skip=None)
    unpassed = {result["check_name"] for result in results if result["status"] != "passed"}
    assert len(results) > 40
    assert unpassed <= {"check_array_api_input", repeats}


@pytest.mark.parametrize("kind", [WaveletRegressor, WaveletClassifier])
def test_a_search_over_a_pipeline_finds_the_method_for_an_interaction(kind):
    x = np.random.default_rng(0).uniform(-100, 100, (160, 2))
    y = (
        x.prod(axis=1)
        if kind is WaveletRegressor
        else np.where(x.prod(axis=1) > 0, "like", "unlike")
    )
    pipeline = make_pipeline(StandardScaler(), kind(fixed_point=False))
    method = f"{kind.__name__.lower()}__method"
    search = GridSearchCV(pipeline, {method: ["neuron", "gmdh"]}, cv=2, error_score="raise")
    assert search.fit(x, y).best_params_ == {method: "gmdh"}
    assert search.score(x, y) > 0.9


def test_a_frame_s_names_and_categories_reach_the_core(fitted, frame):
    x = frame[["a", "site"]]
    assert fitted.score(x, frame.power) > 0.97
    assert fitted.categories_ == {"site": ("=1+1", "*/", "north", "west")}
    program = fitted.program()
    assert [port.column for port in program.inputs] == ["a", "site"]
    assert program.outputs[0].port.column == "power"
    codes = np.c_[x.a, x.site.map(fitted.categories_["site"].index)]
    assert (program.predict(codes, ["a", "site"])[:, 0] == fitted.predict(x)).all()
    assert (pickle.loads(pickle.dumps(fitted)).predict(x) == fitted.predict(x)).all()
    assert "out_valid" in rtlil.convert(fitted.component())
    assert "void plant_step(" in fitted.c_source()
    exec(fitted.formula(), names := {})
    assert names["predict"](*codes[0]) == pytest.approx(fitted.network_.predict(codes[:1])[0])


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (pd.DataFrame({"a": [1.0], "site": ["east"]}), "not seen 'east' in column 'site'"),
        (pd.DataFrame({"a": [1.0], "site": [None]}), "contains NaN"),
        (np.ones((1, 2)), "must be a data frame with the labels of 'site'"),
    ],
)
def test_a_label_is_never_guessed(fitted, x, message):
    with pytest.raises(ValueError, match=message):
        fitted.predict(x)


def test_a_saved_estimator_predicts_alike_on_the_command_line(fitted, frame, wavelut, tmp_path):
    assert fitted.save(tmp_path / "my dir/é")["data"]["targets"] == ["power"]
    frame.to_csv(tmp_path / "rows.csv")
    printed = wavelut("predict", tmp_path / "my dir/é", tmp_path / "rows.csv").out.split()
    assert list(map(float, printed[1:])) == fitted.predict(frame[["a", "site"]]).tolist()
    assert json.loads((tmp_path / "my dir/é/rtl/interface.json").read_bytes())["top"] == "plant"


@pytest.mark.slow
def test_a_classifier_is_built_and_verified(frame, tmp_path):
    x, labels = frame[["a", "site"]], np.where(frame.power > 3, "high", "low")
    model = WaveletClassifier(options=Options(parts=("ice40hx8k",))).fit(x, labels)
    assert model.score(x, labels) > 0.9
    passed = {s["stage"] for s in model.build(tmp_path)["stages"] if s["status"] == "passed"}
    assert passed >= {"rtl", "synth", "placed", "bitstream"}


def test_bad_settings_are_named(frame):
    x, y = frame[["a"]], frame.power
    with pytest.raises(ValueError, match="there is no method 'best'"):
        WaveletRegressor(method="best").fit(x, y)
    with pytest.raises(WavelutError, match="fit with fixed_point=True"):
        WaveletRegressor(method="neuron", fixed_point=False).fit(x, y).program()


def test_a_few_rows_of_noise_give_a_model():
    random = np.random.RandomState(0)
    x, y = random.normal(size=(15, 4)), random.randint(0, 2, 15)
    assert WaveletClassifier().fit(x, y).predict_proba(x).sum(axis=1) == pytest.approx(np.ones(15))


def test_heavy_rows_count_more_and_rows_without_weight_not_at_all():
    x = np.random.default_rng(0).uniform(0, 1, (300, 1))
    group = np.arange(300) % 3
    y, weights = 4 * x[:, 0] + np.choose(group, [0, 1, 3]), np.choose(group, [9, 1, 0])
    model = WaveletRegressor().fit(x, y, sample_weight=weights)
    assert np.mean(model.predict(x) - 4 * x[:, 0]) == pytest.approx(0.1, abs=0.06)
    for wrong in weights[1:], -weights, 0 * weights:
        with pytest.raises(ValueError, match="sample_weight needs 300 weights"):
            model.fit(x, y, sample_weight=wrong)


def test_probabilities_are_those_of_the_hardware_s_scores():
    x = np.random.default_rng(0).uniform(0, 3, (150, 1))
    labels = (x[:, 0] + np.random.default_rng(1).normal(0, 0.4, 150)).clip(0, 2).astype(int)
    model = WaveletClassifier(method="neuron", options=Options(class_output="scores")).fit(
        x, labels
    )
    ports = model.program().predict(x, ["x0"])
    assert model.predict_proba(x) == pytest.approx(softmax(ports, axis=1), abs=1e-12)
    assert model.predict_proba(x) == pytest.approx(softmax(model.network_.predict(x), 1), abs=0.2)


def test_a_run_folder_comes_back(fitted, frame, tmp_path):
    report = fitted.save(tmp_path)
    run, x = load(tmp_path), frame[["site", "a"]]
    assert (run.predict(x)[:, 0] == fitted.predict(frame[["a", "site"]])).all()
    assert (run.core.point.network.predict(x) == fitted.network_.predict(x)).all()
    assert run.report["fixed"] == report["fixed"] and run.options.name == "plant"
    assert quantize(run.training, run.data, run.options).program == run.core.program
    assert "Core plant" in run._repr_html_()
    with pytest.raises(WavelutError, match="is not a run folder"):
        load(tmp_path / "rtl")


def test_a_core_s_card_keeps_users_text_as_text():
    x = pd.DataFrame({"<b>a": np.linspace(0, 1, 40)})
    html = card(WaveletRegressor(method="neuron").fit(x, x["<b>a"].rename("<i>") ** 2).core_)
    assert "<td>&lt;b&gt;a</td>" in html and "<i>" not in html
