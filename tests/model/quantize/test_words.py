from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from fxpmath import Fxp
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import dataset, sectors, uniform

from wavelut.hw.cost import estimate
from wavelut.model.errors import WavelutError
from wavelut.model.port import Port
from wavelut.model.program import Input, Output, Program
from wavelut.model.quantize.selection.deliver import deliver
from wavelut.model.quantize.words.conversion import Unit, in_units, on_ports
from wavelut.model.quantize.words.port_words import Words, by_column, parse_format
from wavelut.model.series import lagged, streamed
from wavelut.model.train.search import train

words = st.builds(Port, st.just("x"), st.integers(1, 9), st.booleans())


@cache
def trained():
    x = uniform(500, 2)[0] * [1, 20] + [2, -5]
    data = dataset(x, np.sin(2 * x[:, 0]) + x[:, 1] / 20)
    return train(data), data


def delivered(training, data, inputs=(), outputs=(), **options):
    chosen = Words.parse(data, by_column(inputs), by_column(outputs))
    return chosen.deliver(deliver, training, data, estimate=estimate, measure=None, **options)


@pytest.mark.parametrize(
    ("text", "port"),
    [
        ("fxp-s16/15", Port("x", 16, True, 2**-15)),
        ("Q1.15", Port("x", 16, True, 2**-15)),
        ("UQ4.8", Port("x", 12, False, 2**-8)),
        ("fxp-u8/-2", Port("x", 8, False, 4)),
        ("fxp-u12/1, offset=-1.65, Gain=-8e-4", Port("x", 12, False, -4e-4, -1.65)),
    ],
)
def test_formats_are_read(text, port):
    assert parse_format("x", text) == port


def test_nan_has_no_code():
    with pytest.raises(WavelutError, match="column 'x' holds NaN"):
        parse_format("x", "Q8.8").encode([1, np.nan])


def test_a_column_is_told_from_its_format():
    texts = ["Q1.7,gain=2", "a=b, c=fxp-u8/0,offset=1", "Q1 = u4.4"]
    assert by_column(texts) == {"": "Q1.7,gain=2", "a=b, c": "fxp-u8/0,offset=1", "Q1": "u4.4"}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["x0=Q15"], "'Q15' is not a number format"),
        (["x0=fxp-s16/15-complex"], "is not a number format"),
        (["x0=Q8.8,gian=2"], "'gian=2' is not one gain=NUMBER"),
        (["x0=Q8.8,gain=nan"], "is not one gain=NUMBER"),
        (["x0=Q8.8,gain=1,gain=2"], "is not one gain=NUMBER"),
        (["x0=Q8.8,gain=0"], "a step from"),
        (["x0=fxp-s64/0"], "1 to 48 bits"),
        (["x9=Q8.8"], "there is no port 'x9'; choose from"),
        (["x0=Q8.8", "x0=Q4.4"], "a second format"),
        (["x0=Q1.15,offset=100"], "'x0' does not fit: its format holds 99 to 101"),
        (["x0=fxp-s8/-6"], "'x0' does not fit"),
    ],
)
def test_a_bad_format_is_refused(inputs, message):
    with pytest.raises(WavelutError, match=message):
        Words.parse(dataset(*uniform(50, 2)), by_column(inputs), {})


def test_labels_have_no_format():
    data = replace(sectors(60), categories={"x0": ("a", "b")})
    with pytest.raises(WavelutError, match="this core gives a class"):
        Words.parse(data, {}, {"": "Q8.8"})
    with pytest.raises(WavelutError, match="'x0' holds labels"):
        Words.parse(data, {"x0": "Q8.8"}, {})


@settings(max_examples=150, deadline=None, derandomize=True)
@given(words, words, words, st.integers(-4, 4))
def test_ports_shift_round_and_saturate_as_fxpmath_does(given, inner, result, exponent):
    def fitted(values, port):
        word = Fxp(values + 0.5, port.signed, port.width, 0, rounding="floor", overflow="saturate")
        return np.asarray(word.val, float)

    inner = replace(inner, scale=2.0**exponent)
    program = on_ports(
        Program((Input("x", inner),), (Output(0, inner),)), {"x": given}, {"x": result}
    )
    codes = np.arange(given.low, given.high + 1)
    due = fitted(fitted(codes / inner.scale, inner) * inner.scale, result)
    assert np.array_equal(program.run(codes[:, None])[:, 0], due)
    assert (program.inputs, program.outputs[0].port) == ((given,), result)


@pytest.mark.parametrize("exponent", [-16, 16])
def test_the_widest_words_convert(exponent):
    inner, word = Port("x", 18, True, 2.0**exponent), Port("x", 48, True)
    program = on_ports(Program((Input("x", inner),), (Output(0, inner),)), {"x": word}, {"x": word})
    codes = np.array([[word.low], [-1], [0], [1], [3 << 15], [word.high]])
    assert np.array_equal(program.run(codes), np.floor(inner.decode(inner.encode(codes)) + 0.5))


def test_a_network_in_other_units_is_the_same_function():
    training, data = trained()
    network, inputs, output = training.best.network, [Unit(-0.01, 3), Unit(7, -2)], Unit(-0.5, 9)
    x = 1.5 * data.x
    counted = np.column_stack([unit.of(column) for unit, column in zip(inputs, x.T, strict=True)])
    found = in_units(network, inputs, [output]).predict(counted)
    assert found == pytest.approx(output.of(network.predict(x)))


@pytest.mark.parametrize(
    ("inputs", "output"),
    [
        (["x0=fxp-u12/0,gain=-0.00081,offset=3.3", "Q8.8"], "fxp-u10/0,gain=0.0049,offset=-2.5"),
        (["x1=fxp-s32/20"], "Q4.20"),
    ],
)
def test_a_core_takes_and_gives_the_users_words(inputs, output):
    training, data = trained()
    core = delivered(training, data, inputs, [output])
    ports = {port.column: port for port in core.program.inputs}
    assert ports | Words.parse(data, by_column(inputs), {}).inputs == ports
    assert core.program.outputs[0].port == parse_format("y0", output)
    x = data.x[core.check_rows]
    error = np.abs(core.program.predict(x, data.inputs) - core.point.network.predict(x))
    assert np.sqrt(np.mean(error**2)) < core.output_bounds[0] < 0.1 * np.std(data.y)
    assert np.std(core.program.predict(data.x, data.inputs) - data.y) < 0.05 * np.std(data.y)


def test_a_narrow_output_saturates_and_says_so():
    (training, data), notes = trained(), []
    core = delivered(training, data, outputs=["Q1.7"], progress=notes.append)
    found = core.program.predict(data.x, data.inputs)
    assert np.abs(found - np.clip(data.y, -1, 1)).max() < 0.15
    assert "'y0' saturates in" in notes[0]
    assert core.error_increase > 1


def test_a_series_may_leave_the_scaling_to_the_sender():
    wave = 100 + 3 * np.sin(np.arange(400) * 0.7)
    data = lagged(dataset(np.zeros((400, 0)), wave), 2)
    core = delivered(train(data), data, ports="codes")
    (port,) = streamed(core.program, data.series).inputs
    assert port.offset == pytest.approx(97, abs=0.01)
    assert np.std(core.program.predict(data.x, data.inputs) - data.y) < 0.1
