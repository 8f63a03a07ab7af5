"""A core that is retrained in place: its ports, its latency, its decision, and what it leaves."""

import csv
import json

import numpy as np
import pandas
import pytest
from amaranth.hdl import Fragment
from command_line import contents, report_of, write_table

from wavelut import Dataset, Options, WaveletClassifier, WaveletRegressor, records, train
from wavelut.folder import Folder
from wavelut.pipeline import cores

QUICK = "--method", "neuron"
GENERATE = *QUICK, "--until", "generate"
RTL_ONLY = "--stage", "rtl", "--sim", "icarus", "--vectors", 50


def interface_of(folder):
    return json.loads((folder / "rtl/interface.json").read_bytes())


def program_of(folder):
    stored = records.stored_core(Folder(folder))
    return cores.finished(stored.core, stored.options)


def plant(path, rows=200, stuck=False, gain=1, shifts=("day", "night", "late")):
    random = np.random.default_rng(rows)
    a, b = random.uniform(-2, 2, (2, rows)).round(3)
    b, shift = (0 * b + 0.5 if stuck else b), random.integers(len(shifts), size=rows)
    y = a**2 / 2 + b + shift / 2 + random.normal(0, 0.2, rows)
    return write_table(path, {"b": b, "a": gain * a, "shift": np.array(shifts)[shift], "y": y})


def alarms(path, rows=1500, labels=("fault", "ok")):
    random = np.random.default_rng(rows)
    x = random.uniform(0, 3, rows).round(2)
    is_ok = x + random.normal(0, 0.5, rows) > 0.9
    return write_table(path, {"x": x, "state": np.array(labels)[is_ok.astype(int)]})


def test_a_changed_interface_is_reported_and_can_be_had_back(wavelut, tmp_path):
    out, first, second = tmp_path / "out", plant(tmp_path / "a.csv"), tmp_path / "b.csv"
    run = "--target", "y", "-o", out, *GENERATE
    assert "CHANGED" not in wavelut("run", first, *run, "--bus", "axis", "--flags", "clamped").out
    kept = (out / "rtl/interface.json").read_bytes()

    plant(second, 120, stuck=True, shifts=("late", "day"))
    summary = wavelut("run", second, *run).out
    for words in 'name: "a_core" -> "b_core"', "port x_b is gone", "the bus is gone", "--like":
        assert words in summary
    wavelut("run", second, *run, "--like", out / "earlier_interface.json")
    assert (out / "rtl/interface.json").read_bytes() == kept
    assert (out / "earlier_interface.json").read_bytes() == kept
    assert "b" not in report_of(out)["delivered"]["inputs"]
    wavelut("verify", out, *RTL_ONLY)
    assert "codes[2]" in wavelut("export", out, "c").out
    predicted = np.array(wavelut("predict", out, second).out.split()[1:], float)
    with second.open() as file:
        assert np.std(predicted - [float(row["y"]) for row in csv.DictReader(file)]) < 0.3


def test_what_does_not_suit_the_kept_interface_is_named(wavelut, tmp_path):
    first, out = plant(tmp_path / "a.csv"), tmp_path / "out"
    wavelut("run", first, "--target", "y", "-o", out, *GENERATE)
    before, like = contents(out), ("--like", out / "rtl/interface.json")
    renamed, mistyped, text = (
        tmp_path / "renamed.json",
        tmp_path / "mistyped.json",
        like[1].read_text(),
    )
    renamed.write_text(text.replace('"x_a"', '"adc"'))
    mistyped.write_text(text.replace('"signed": true', '"signed": "yes"'))
    for table, more, message in [
        (first, ("--like", renamed), "cannot keep the port name adc"),
        (first, ("--like", mistyped), "cannot have the signed 'yes'"),
        (plant(tmp_path / "b.csv", gain=50), (), "'a' runs from"),
        (plant(tmp_path / "c.csv", shifts=("day", "dawn")), (), "no code for 'dawn'"),
        (first, ("--latency", 99), "--latency contradicts --like"),
        (first, ("--bus", "axis"), "--bus contradicts --like"),
        (first, ("--lags", 2), "give the same --lags"),
        (first, ("--input-format", "Q4.4"), "--like sets the formats"),
        (first, ("--like", first), "is damaged"),
        (first, ("--like", out / "report.json"), "is damaged"),
    ]:
        run = "run", table, "--target", "y", "-o", out, *GENERATE, *like, *more
        assert message in wavelut(*run, status=2).err
    assert contents(out) == before


def test_a_series_keeps_its_fold_and_its_clock_enable(wavelut, tmp_path):
    run = "--target", "y", "--inputs", "a,b", "--lags", 2, *GENERATE
    paced = "--fold", 4, "--clock-enable", "--latency", 60, "--flags", "warmup"
    wavelut("run", plant(tmp_path / "a.csv"), *run, "-o", tmp_path / "a", *paced)
    like = "--like", tmp_path / "a/rtl/interface.json"
    wavelut("run", tmp_path / "a.csv", *run[:2], *run[4:], "--seed", 1, "-o", tmp_path / "b", *like)
    assert interface_of(tmp_path / "a") == interface_of(tmp_path / "b")
    wavelut("verify", tmp_path / "b", *RTL_ONLY)


@pytest.mark.parametrize("step", ["train", "quantize"])
def test_nothing_of_an_earlier_core_looks_current(wavelut, tables, folder, step):
    wavelut("verify", folder, *RTL_ONLY)
    edited = folder / "rtl/plant_core.vhd"
    edited.write_text("-- mine")
    (folder / "rtl/notes.txt").write_text("mine too")
    if step == "train":
        wavelut("train", tables / "test.csv", "--target", "y", "-o", folder, *QUICK)
    else:
        wavelut("quantize", folder, "--bits", 5)
    left = {str(path): text for path, text in contents(folder).items() if len(path.parts) > 1}
    assert left == {"rtl/plant_core.vhd.edited": b"-- mine", "rtl/notes.txt": b"mine too"}


@pytest.mark.parametrize(
    ("more", "low", "high"), [((), 300, 3800), (("--input-range", "code=100:3000"), 100, 3000)]
)
def test_the_flag_rises_outside_the_range(wavelut, tmp_path, more, low, high):
    code = np.r_[300, 3800, np.random.default_rng(0).integers(300, 3800, 200)]
    table = write_table(tmp_path / "adc.csv", {"code": code, "y": (code / 1000) ** 2})
    flagged = "--flags", "clamped", "--input-format", "UQ12.0", *more
    wavelut("run", table, "--target", "y", "-o", tmp_path / "out", "--until", "generate", *flagged)
    flag = program_of(tmp_path / "out").run(np.c_[:4096])[:, -1]
    assert np.flatnonzero(flag == 0).tolist() == list(range(low, high + 1))


def test_a_stated_range_widens_its_port(wavelut, folder):
    assert "is constant beyond" in wavelut("generate", folder, "--input-range", "b=-100:9").err
    port = next(port for port in program_of(folder).inputs if port.column == "b")
    assert port.limits[0] <= -100
    wavelut("verify", folder, *RTL_ONLY)
    for text, message in ("b=3:1", "LOW < HIGH"), ("z=0:1", "no input"), ("b=7:9", "holds no row"):
        assert message in wavelut("generate", folder, "--input-range", text, status=2).err


def test_a_latency_is_exact_or_the_least_is_named(wavelut, folder):
    for asked, latency in (1, 1), (12, 12), ("least", 1):
        wavelut("generate", folder, "--latency", asked)
        assert interface_of(folder)["latency"] == latency
    refused = wavelut("generate", folder, "--latency", 2, "--fold", 8, status=2).err
    least = int(refused.rpartition("the least that is possible with --fold 8 is ")[2].split()[0])
    wavelut("generate", folder, "--latency", least - 1, "--fold", 8, status=2)
    assert "--use bram" in wavelut("generate", folder, "--latency", least, "--fold", 8).out
    assert interface_of(folder)["latency"] == least


@pytest.mark.parametrize("labels", [("fault", "ok"), ("worn", "ok")])
def test_a_decision_is_the_logit_against_its_threshold(wavelut, tmp_path, labels):
    table, out = alarms(tmp_path / "a.csv", labels=labels), tmp_path / "out"
    run = "run", table, "--target", "state", "-o", out, *GENERATE
    assert "AUC" in wavelut(*run, "--class-output", "logit").out
    assert [port["positive"] for port in interface_of(out)["outputs"]] == [labels[0]]
    wavelut("verify", out, *RTL_ONLY)
    logit = np.array(wavelut("predict", out, table).out.split()[1:], float)

    wavelut("generate", out, "--class-output", "index", "--threshold", 0.2)
    (port,) = interface_of(out)["outputs"]
    assert (port["classes"], port["width"]) == (["ok", labels[0]], 1)
    decided = wavelut("predict", out, table).out.split()[1:]
    assert decided == np.where(logit >= np.log(0.25), *labels).tolist()
    wavelut("verify", out, *RTL_ONLY)

    wavelut("generate", out, "--false-positives", 0.1)
    report = report_of(out)
    assert 6 < report["detection"]["rates"]["fixed"]["false"] <= 10
    assert report["figures"]["roc"]["areas"]["fixed"] > 0.9
    assert "ROC: detecting" in (out / "report.html").read_text()
    kept = interface_of(out)
    wavelut(*run, "--seed", 1, "--like", out / "rtl/interface.json")
    assert interface_of(out) == kept


@pytest.mark.parametrize("outputs", ["logit", "scores"])
def test_scores_keep_their_format(wavelut, tmp_path, outputs):
    run, out = ("--target", "state", "-o", tmp_path / "out", *GENERATE), tmp_path / "out"
    wavelut("run", alarms(tmp_path / "a.csv"), *run, "--class-output", outputs, "--ports", "codes")
    kept = interface_of(out)
    wavelut("run", alarms(tmp_path / "b.csv", 400), *run, "--like", out / "rtl/interface.json")
    assert interface_of(out) == kept
    wavelut("verify", out, *RTL_ONLY)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("--class-output", "logit"), "for two classes, and this is a regression"),
        (("--threshold", 1), "not a number between 0 and 1"),
        (("--threshold", 0.5, "--false-positives", 0.1), "give one"),
        (("--threshold", 0.5, "--class-output", "scores"), "gives one bit"),
        (("--clock-enable", "--bus", "axis"), "the bus stalls by its handshake"),
        (("--fold", 257), "at most 256"),
    ],
)
def test_options_that_make_no_sense_are_refused(wavelut, folder, more, message):
    assert message in wavelut("generate", folder, *more, status=2).err


def test_an_estimator_decides_as_its_core_does():
    random = np.random.default_rng(0)
    x = random.uniform(0, 3, (300, 1))
    y = np.where(x[:, 0] + random.normal(0, 0.5, 300) > 0.9, "ok", "fault")
    model = WaveletClassifier(method="neuron", options=Options(threshold=0.1)).fit(x, y)
    bits = model.program().predict(x, ["x0"])[:, 0]
    assert model.predict(x).tolist() == np.where(bits, "fault", "ok").tolist()
    assert bits.mean() > (y == "fault").mean() + 0.1


def test_units_reach_the_header(wavelut, tmp_path):
    rows = "".join(f"{k % 17} mV,{(k % 17) ** 2 + k % 3}\n" for k in range(200))
    (tmp_path / "a.csv").write_text(f"u,y\n{rows}")
    wavelut("run", tmp_path / "a.csv", "--target", "y", "-o", tmp_path / "out", *GENERATE)
    assert interface_of(tmp_path / "out")["inputs"][0]["unit"] == "mV"
    assert '"u" in "mV"' in (tmp_path / "out/rtl/a_core.vhd").read_text()


def test_python_takes_the_same_options(folder):
    stored = records.stored_core(Folder(folder))
    paced = cores.component(stored.core, Options(fold=4, clock_enable=True, latency=99))
    assert {"ce", "in_ready"} < paced.signature.members.keys()
    assert paced.latency == 99
    Fragment.get(paced, None)
    like = Options(like=folder / "rtl/interface.json")
    x, y = stored.data.x[:100], stored.data.y[:100, 0]
    frame = pandas.DataFrame(x, columns=stored.data.inputs).iloc[:, ::-1]
    model = WaveletRegressor(method="neuron", options=like).fit(frame, pandas.Series(y, name="y"))
    assert np.std(model.predict(frame) - y) < 0.5
    kept = cores.export(model.core_, like)["interface.json"]
    assert kept == (folder / "rtl/interface.json").read_text()


def test_the_rate_of_false_positives_holds_on_rows_that_a_small_table_lacks():
    random = np.random.default_rng(0)
    x = random.normal(size=(4160, 60))
    labels = (x[:, :30].sum(axis=1) + random.normal(size=len(x)) > 0).astype(int)
    names = tuple(f"x{k}" for k in range(60))
    data = Dataset(names, ("y",), x[:160], labels[:160, None] * 1.0, classes=("no", "yes"))
    core = cores.quantize(train(data), data, Options(false_positives=0.1, positive="yes"))
    scores = core.program.predict(x[160:][labels[160:] == 0], names)
    # With 80 negatives to set it by, the rate has a standard error of 0.034.
    assert core.decision.detected(scores, data.classes).mean() == pytest.approx(0.1, abs=0.07)
