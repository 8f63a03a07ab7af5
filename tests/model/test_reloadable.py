import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reloadable_cores import SHAPES, core, rows, series, trained
from tables import dataset, sectors

from wavelut.model.errors import WavelutError
from wavelut.model.methods import online
from wavelut.model.methods.options import NeuronOptions
from wavelut.model.reloadable import arithmetic
from wavelut.model.reloadable.core import Learning, design_for
from wavelut.model.reloadable.design import Design
from wavelut.model.reloadable.fitting import fit
from wavelut.model.reloadable.image import Image
from wavelut.model.reloadable.reference import CoreModel
from wavelut.model.scores import rmse
from wavelut.model.series import lagged
from wavelut.model.wavelets import FUNCTIONS

CHANGED = rows(lambda a, b: a * a - b, count=3000)


@pytest.mark.parametrize("wavelet", ["adaptive", "rasp"])
@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_the_table_follows_the_mother_wavelet(wavelet, alpha):
    table = arithmetic.interpolated(wavelet, 8) / 2**arithmetic.VALUE_POINT
    t = (np.arange(len(table)) + 0.5) / 2**arithmetic.ARGUMENT_POINT
    exact = FUNCTIONS[wavelet].value(t, alpha)
    assert np.abs(table[:, 0] + alpha * table[:, 2] - exact).max() < 0.004


@settings(derandomize=True, database=None, deadline=None)
@given(st.floats(0, 0.999))
def test_the_leak_is_near_one_less_beta_and_never_above_one(beta):
    leak = sum(sign / 2**shift for sign, shift in arithmetic.leak_for(beta))
    assert leak <= 1
    assert leak == pytest.approx(1 - beta, rel=0.1)


@pytest.mark.parametrize(
    "data",
    [
        rows(),
        series(),
        sectors(300),
        dataset(rows().x * [1e-9, 1e6] + [5, 0], 1e7 + rows().y),
        dataset(rows().x, np.c_[rows().y, 100 * rows().x[:, 0]]),
    ],
    ids=["plain", "series", "classes", "awkward units", "two targets"],
)
@pytest.mark.parametrize("options", [{}, {"hidden": (3, 2), "wavelet": "rasp"}])
def test_an_image_computes_its_network_and_gives_it_back(data, options):
    network = trained(data, **options)
    image, exact = design_for(network, data), network.predict(data.x)
    design = Design.from_json(json.loads(json.dumps(image.design.to_json())))
    stored = Image.from_json(design, json.loads(json.dumps(image.to_json())))
    assert design == image.design
    spread = exact.std(axis=0) if data.classes else data.y.std(axis=0)
    for found in stored.predict(data.x, data.inputs), stored.network(network).predict(data.x):
        assert np.all(np.abs(found - exact).std(axis=0) < 0.01 * spread)
        assert np.all(np.abs(found - exact).max(axis=0) < 0.05 * spread)


@pytest.mark.parametrize(
    "data",
    [
        rows(size=1.8),
        rows(size=0.2),
        dataset(rows().x[:, :1], rows().y),
        replace(rows(), inputs=("x1", "x0")),
        replace(dataset(300 + rows().x, 1e4 * rows().y), inputs=("p", "q"), targets=("r",)),
    ],
    ids=["wider", "narrower", "one input", "columns swapped", "other columns"],
)
def test_another_network_of_the_shape_or_a_smaller_one_fits(data):
    design, network = core(rows(), wavelets=4).design, trained(data)
    image = fit(design, network, data)
    assert rmse(image.predict(data.x, data.inputs) - network.predict(data.x)) < 0.003 * data.y.std()
    assert (image.ports == design.inputs) == ("x0" in data.inputs)


@pytest.mark.parametrize(
    ("data", "options", "reason"),
    [
        (rows(), {"wavelet": "rasp"}, "its wavelet is rasp, and the core's is adaptive"),
        (rows(), {"wavelet": "bspline"}, "made of bspline functions"),
        (rows(), {"wavelets": 4}, "has 4 wavelets on x0, and the core's has 3"),
        (rows(), {"hidden": (2,)}, "number of hidden neurons is 2, and the core's is 0"),
        (series(), {}, "horizon is 1, and the core's is none"),
        (dataset(np.c_[rows().x, rows().y], rows().y), {}, "reads 3 columns, and the core 2"),
        (rows(size=9), {}, "x0 runs from -8.8.* and the core's port from -4 to"),
        (rows(size=0.001), {}, "too narrow"),
        (rows(lambda a, b: 500 * a), {}, "too large|beyond the range"),
        (rows(lambda a, b: a / 1000), {}, "would move its results by"),
    ],
)
def test_a_network_that_does_not_fit_is_refused_with_the_reason(data, options, reason):
    with pytest.raises(WavelutError, match=reason):
        fit(core(rows()).design, trained(data, **options), data)


def test_a_missing_tap_or_other_labels_are_refused():
    longer = lagged(rows(), 3, 1)
    with pytest.raises(WavelutError, match=r"reads x0\[k-2\]"):
        fit(core(series()).design, trained(longer), longer)
    plain = dataset(np.rint(rows().x + 1), rows().y)
    ours, theirs = (replace(plain, categories={"x0": tuple(order)}) for order in ("abc", "cab"))
    with pytest.raises(WavelutError, match="numbers the labels of x0 otherwise"):
        fit(core(ours).design, trained(theirs), theirs)


@pytest.mark.parametrize(
    ("data", "options", "reason"),
    [
        (rows(), {"hidden": (2,)}, "one neuron, and this network has 3"),
        (sectors(100), {}, "tells classes apart"),
        (rows(), {"fold": 7}, "fold must be 1 to 6"),
        (rows(), {"wavelet": "rasp", "learning": Learning(adapt=["alphas"])}, "has no alpha"),
        (rows(), {"learning": Learning(adapt=["turning-points"])}, "needs a series"),
        (series(3), {"learning": Learning(delay=1)}, "delay must be 2 to 1023"),
    ],
)
def test_a_learning_core_that_cannot_be_is_refused(data, options, reason):
    with pytest.raises(WavelutError, match=reason):
        core(data, **{"learning": Learning()} | options)


@pytest.mark.parametrize(
    ("wavelet", "adapt", "turning"),
    [
        ("adaptive", (), False),
        ("adaptive", SHAPES, False),
        ("rasp", SHAPES[:2], False),
        ("adaptive", ("centres",), True),
    ],
)
def test_each_group_moves_as_in_the_float_rule(wavelet, adapt, turning):
    before, after = (lagged(data, 1, 1, column_lags={"y0": 0}) for data in (rows(), CHANGED))
    before, after = (replace(data, y=data.y + data.x[:, :1] ** 3) for data in (before, after))
    after = replace(after, latest=np.roll(after.y, 1, axis=0))
    options = NeuronOptions(wavelet=wavelet, learn=("weights", *adapt), turning_points=turning)
    rule = online.Learner(before, options)
    start = rule.network()
    learning = Learning(adapt=(*adapt, *["turning-points"] * turning))
    forecasts, learned = design_for(start, before, learning=learning).learn(after)
    exact = rule.partial_fit(after.x, after.y, after.latest)
    assert rmse(forecasts - after.y) == pytest.approx(rmse(exact - after.y), rel=0.03)

    def group(network, name):
        synapses = network.neurons[0].synapses
        return np.hstack([getattr(s if name == "weights" else s.bank, name) for s in synapses])

    for name in "weights", *adapt:
        name = name.replace("widths", "scales")
        moves = [
            group(n, name) - group(start, name) for n in (learned.network(start), rule.network())
        ]
        assert np.corrcoef(moves)[0, 1] > 0.7, name


@pytest.mark.parametrize("beta", [0, 0.9, 1])
@pytest.mark.parametrize("delay", [0, 1, 7, 40])
def test_no_beta_and_no_delay_makes_it_diverge(beta, delay):
    """Inputs that stay put make all pending steps point the same way."""
    image = core(rows(), learning=Learning(beta=beta, delay=delay))
    slow = CHANGED.take(np.arange(100).repeat(100))
    errors = np.abs(image.learn(slow)[0] - slow.y)
    frozen = np.abs(image.predict(slow.x, slow.inputs) - slow.y)
    assert errors.max() < 1.5 * frozen.max()
    assert errors[-3000:].mean() < 0.8 * frozen[-3000:].mean()


def test_a_prediction_has_learned_from_the_samples_before_the_delay():
    image = core(rows(), learning=Learning(delay=3))
    moved = image.learn(CHANGED)[0] != image.predict(CHANGED.x, CHANGED.inputs)
    assert np.flatnonzero(moved)[0] == 4


@pytest.mark.parametrize("adapt", [(), (*SHAPES, "turning-points")])
def test_silence_saturation_and_freezing_change_nothing(adapt):
    data = series()
    image = core(data, learning=Learning(adapt=adapt))
    learner, port = CoreModel(image.design, image.parameters), image.outputs[0]
    taps, truths = image.encode(data.x, data.inputs), port.encode(data.y)
    still, level = taps[[5] * 20_000], truths[[5] * 20_000]

    def changed(*arguments, **options):
        learner.run(*arguments, **options)
        before = learner.parameters
        learner.run(*arguments, **options)
        return {group for group in before if (before[group] != learner.parameters[group]).any()}

    assert changed(taps, truths) == {"bias", *image.design.rule.groups}
    assert not changed(still, level)
    assert not changed(taps, truths, frozen=True)
    assert not changed(taps, np.full_like(truths, port.high))
    noise = np.random.default_rng(0).integers(-99, 99, level.shape)
    assert changed(still + noise % 5, level + noise) == {"bias", "weight"}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda stored: {"identity": 1}, "belongs to another core"),
        (lambda stored: {"words": stored["words"][1:]}, "has 28 words, not 29"),
        (lambda stored: {"words": [*stored["words"][:-1], 1 << 20]}, "n0_x1_w2_alpha cannot hold"),
        (lambda stored: {"words": [*stored["words"][:-1], 0.5]}, "is not a 32-bit word"),
    ],
)
def test_a_damaged_image_is_refused(change, reason):
    image = core(rows())
    with pytest.raises(WavelutError, match=reason):
        Image.from_json(image.design, image.to_json() | change(image.to_json()))
