"""Cores for `--max-error` and `--monotonic`, judged by the Program's interpreter."""

import re
from dataclasses import replace

import numpy as np
import pytest
from tables import dataset, oscillation

import wavelut
from wavelut import bounded
from wavelut.hw import cost
from wavelut.model.curves.errors import largest_errors
from wavelut.model.curves.polylines import Polyline
from wavelut.model.errors import WavelutError
from wavelut.model.network import Synapse
from wavelut.options import Options
from wavelut.pipeline import cores, methods

CODES = np.arange(1024.0)


def points(rows, inputs, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (rows, inputs))


def curve(y, x=CODES):
    return dataset(np.reshape(x, (-1, 1)), y)


def program_for(data, **given):
    options = Options(**given)
    # Where splines miss the bound, any training will do: the quantizer must refuse.
    training = bounded.train(data, options) or bounded.train(data, Options(max_error=1e9))
    return cores.quantize(training, data, options).program


def worst(program, data):
    return np.abs(program.predict(data.x, data.inputs) - data.y).max()


def reversals(program):
    """Over all codes of the ports, for the input and output that has the most."""
    axes = [np.arange(port.low, port.high + 1) for port in program.inputs]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    results = program.run(grid.reshape(-1, len(axes))).reshape(*grid.shape[:-1], -1)
    changes = (np.diff(y, axis=k) for y in np.moveaxis(results, -1, 0) for k in range(len(axes)))
    return max(min((own > 0).sum(), (own < 0).sum()) for own in changes)


def noisy(rows=300, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(-3, 3, rows)
    return curve(np.tanh(x) + random.normal(0, 0.01, rows), x)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ports": "codes"},
        {"parts": ("ice40hx8k",)},
        {"use": ("dsp", "bram")},
        {"input_formats": ("fxp-s14/0",), "output_formats": ("Q8.8",)},
        {"input_formats": ("fxp-s12/0,gain=-1",), "output_formats": ("UQ12.0,gain=-0.003",)},
        {"output_formats": ("Q8.24",)},
    ],
    ids=str,
)
def test_a_curve_keeps_its_bound_and_its_direction_on_any_ports(options):
    data = curve(-np.log(CODES + 50))
    program = program_for(data, max_error=0.01, monotonic=True, **options)
    assert worst(program, data) <= 0.01
    assert reversals(program) == 0


@pytest.mark.parametrize(
    "y",
    [0 * CODES + 5.1, CODES > 300, 1e-9 * np.sqrt(CODES), np.c_[np.sqrt(CODES), -(CODES**2) / 1e5]],
    ids=["constant", "step", "tiny", "two targets"],
)
def test_awkward_curves_keep_the_bound(y):
    data = curve(y)
    error = 1e-3 * np.abs(data.y).max()
    program = program_for(data, max_error=error, monotonic=True)
    assert worst(program, data) <= error


def test_a_looser_bound_gives_a_smaller_core():
    data = curve(np.exp(CODES / 1024))
    sizes = [cost.estimate(program_for(data, max_error=e)).luts for e in (1e-4, 2e-3, 4e-2)]
    assert sizes[0] > sizes[1] > sizes[2]


def test_past_the_data_a_core_stays_near_its_last_value():
    data = curve(np.sqrt(CODES[300:700]), CODES[300:700])
    program = program_for(data, max_error=0.01, input_formats=("UQ14.0",))
    beyond = program.predict(np.arange(1 << 14)[:, None], data.inputs)
    assert data.y.min() - 2 < beyond.min() and beyond.max() < data.y.max() + 2


@pytest.mark.parametrize("given", [{"max_error": 0.1, "monotonic": True}, {}], ids=str)
def test_a_data_sheet_gives_the_curve_between_its_rows(given):
    def celsius(counts):
        return 1 / (1 / 298.15 + np.log(counts / (4096 - counts)) / 3950) - 273.15

    ratio = np.exp(3950 * (1 / (np.arange(-40, 126, 5) + 273.15) - 1 / 298.15))
    counts = 4096 * ratio / (1 + ratio)
    program = program_for(curve(celsius(counts), counts), input_formats=("UQ12.0",), **given)
    between = np.arange(np.ceil(counts.min()), counts.max())
    assert worst(program, curve(celsius(between), between)) <= 0.1


def test_python_fits_a_data_sheet_with_splines_too():
    counts = np.linspace(300, 3800, 34)
    between = np.arange(300.0, 3800)
    data, truth = curve(np.log(counts), counts), curve(np.log(between), between)
    training = wavelut.train(data)
    assert training.best.simple == "splines"
    assert worst(wavelut.quantize(training, data).program, truth) < 1e-3
    assert worst(wavelut.quantize(training, data, Options(bits=10)).program, truth) < 2e-2
    model = wavelut.WaveletRegressor().fit(data.x, data.y[:, 0])
    assert np.abs(model.predict(truth.x) - truth.y[:, 0]).max() < 1e-3


def test_only_short_exact_curves_take_splines_unasked():
    x = np.arange(30.0)
    assert bounded.train(curve(np.sqrt(x + 1), x), Options())
    assert not bounded.train(curve(np.sqrt(x + 1), x), Options(max_luts=50))
    assert not bounded.train(curve(2 * x, x), Options())
    assert not bounded.train(noisy(60), Options())
    assert not bounded.train(curve(np.sqrt(CODES)), Options())


@pytest.mark.parametrize(
    ("data", "given", "cause"),
    [
        (noisy(), {"monotonic": True}, "turn back"),
        (curve([0, 1, 1.5, 2], [0, 1, 1, 2]), {}, r"codes differ.*row 2 \(.*row 3 \("),
        (curve(np.sqrt(CODES)), {"output_formats": ("Q8.4",)}, "format has no code"),
        (dataset(points(400, 2), points(400, 1, seed=1)), {}, "no network"),
    ],
    ids=["reversal", "repeats", "format", "noise"],
)
def test_a_refusal_names_an_error_that_can_be_had(data, given, cause):
    with pytest.raises(WavelutError, match=cause) as refusal:
        program_for(data, max_error=0.005, **given)
    least = float(re.search(r"'y0' is (\S+)\. In", str(refusal.value))[1])
    assert worst(program_for(data, max_error=least, **given), data) <= least


def test_monotonic_alone_smooths_noise():
    data = noisy()
    program = program_for(data, monotonic=True)
    assert reversals(program) == 0
    assert worst(program, replace(data, y=np.tanh(data.x))) < 0.02


@pytest.mark.parametrize("inputs", [1, 2])
def test_data_without_a_direction_is_refused(inputs):
    x = points(300, inputs)
    with pytest.raises(WavelutError, match="both rises and falls with 'x0'"):
        program_for(dataset(x, np.cos(3 * x[:, 0]) + 0.3 * x[:, -1]), monotonic=True)


def test_classes_are_refused():
    with pytest.raises(WavelutError, match="--max-error is for numbers"):
        program_for(dataset(points(20, 1), np.arange(20) % 2, "ab"), max_error=1)


def test_an_angle_holds_between_its_rows_and_never_turns_back():
    grid = np.indices((256, 256)).reshape(2, -1).T
    grid = grid[np.hypot(*grid.T) >= 32]
    whole = dataset(grid, np.arctan2(grid[:, 1], grid[:, 0]))
    sample = whole.take(np.random.default_rng(0).choice(len(whole), 8000, replace=False))
    program = program_for(sample, max_error=0.01, monotonic=True)
    assert worst(program, whole) <= 0.01
    assert reversals(program) == 0


def test_an_angle_holds_between_the_lines_of_a_grid():
    def angles(x):
        x = x[np.hypot(*x.T) >= 128]
        return dataset(x, np.arctan2(x[:, 1], x[:, 0]))

    program = program_for(angles(16 * np.indices((33, 33)).reshape(2, -1).T), max_error=0.004)
    assert worst(program, angles(np.indices((513, 48)).reshape(2, -1).T)) <= 0.004


def test_a_noisy_table_of_several_inputs_keeps_the_bound_on_a_fixed_port():
    x, noise = points(600, 3), np.random.default_rng(1).normal(0, 0.02, 600)
    data = dataset(x, np.sin(2 * x[:, 0]) + x[:, 1] ** 2 + noise)
    assert worst(program_for(data, max_error=0.075, output_formats=("Q4.8",)), data) <= 0.075


def test_a_series_keeps_the_bound():
    data = oscillation(200)
    error = 0.3 * np.ptp(data.y)
    program = program_for(data, max_error=error)
    assert program.series and worst(program, data) <= error


@pytest.mark.slow
def test_a_wavelet_network_serves_where_splines_cannot():
    x = points(1500, 2)
    data, options = dataset(x, x[:, 0] * x[:, 1]), Options(max_error=0.05)
    assert bounded.train(data, options) is None
    core = cores.quantize(methods.train(data), data, options)
    assert worst(core.program, data) <= 0.05


def test_a_polyline_is_stored_as_the_same_function():
    line = Polyline.through(0, CODES + 5, np.sqrt(CODES) - 3, 0.01)
    assert len(line.corners) < 100
    for synapse in line, Synapse(0, line.bank, line.weights):
        assert np.abs(synapse(CODES + 5) - np.sqrt(CODES) + 3).max() <= 0.01


def test_the_largest_error_is_found_with_its_place():
    data = dataset(points(500, 2), np.zeros(500))
    predictions = np.full((500, 1), 0.1)
    predictions[77] = -0.5
    (found,) = largest_errors(data, predictions, 2 * np.arange(500))
    assert (found.error, found.row, list(found.at.values())) == (-0.5, 155, list(data.x[77]))
    assert [cell[2] for cell in found.cells].count(-0.5) == 1
