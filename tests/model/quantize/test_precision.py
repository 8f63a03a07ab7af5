import numpy as np
import pytest
from fxpmath import Fxp
from hypothesis import given
from hypothesis import strategies as st
from networks import quickly, random_quantizer

from wavelut.model.core import Core
from wavelut.model.port import Port
from wavelut.model.program import Window
from wavelut.model.quantize.forms.uniform import ROUNDINGS, uniform
from wavelut.model.quantize.precision import precision


def measured(bits, layers=()):
    quantizer, data = random_quantizer(5, True)
    data.y[:] += np.random.default_rng(0).normal(0, 0.02, data.y.shape)
    program = quantizer.program(uniform(quantizer.profile, bits, "nearest", layers))
    core = Core(program, quantizer.point, np.arange(1), np.ones(1), 0.0, 0.0, 0.0, None)
    return precision(core, data), core, data


def test_a_bit_is_worth_about_six_decibels_in_every_neuron():
    (short, *_), (long, core, _) = measured(6), measured(10)
    assert {signal.kind for signal in long.signals} == {"input", "neuron", "output"}
    gains = [b.sqnr_db - a.sqnr_db for a, b in zip(short.signals, long.signals, strict=True)]
    inner = [gain for gain, own in zip(gains, long.signals, strict=True) if own.kind != "input"]
    assert inner == pytest.approx([24] * len(inner), abs=3)
    assert long.signals[-1].format == core.program.outputs[-1].port.format


def test_the_interval_holds_the_gap_and_excludes_zero_only_for_a_real_one():
    (short, core, data), (long, *_) = measured(5), measured(14)
    errors = core.program.predict(data.x, data.inputs), core.point.network.predict(data.x)
    fixed, exact = (np.sqrt(np.mean((outputs - data.y) ** 2)) for outputs in errors)
    assert 0 < short.low < short.gap == pytest.approx(fixed - exact) and short.gap < short.high
    assert long.low < 0 < long.high


def test_a_layer_has_a_word_length_of_its_own():
    first, *later = [own for own in measured(10, (4,))[0].signals if own.kind == "neuron"]
    usual = next(own for own in measured(10)[0].signals if own.kind == "neuron")
    assert first.format == "fxp-u10/0" and later
    assert usual.sqnr_db - first.sqnr_db == pytest.approx(36, abs=4)


@quickly
@given(st.integers(2, 16), st.integers(0, 6), st.booleans(), st.integers(0, 1000))
def test_rounding_and_saturation_are_those_of_fxpmath(width, fraction, signed, seed):
    step = 2.0**-fraction
    counts = np.random.default_rng(seed).integers(-4 << width, 4 << width, 200)
    values = counts * step / 4

    def theirs(numbers, rounding, signed=signed):
        return Fxp(numbers, signed, width, fraction, rounding=rounding, overflow="saturate").val

    port = Port("x", width, signed, step)
    # Ties go up, which is half a step and then the floor.
    assert (port.encode(values) == theirs(values + step / 2, "floor")).all()
    assert (Window("x", 0, 2, width).apply([counts]) == theirs(values, "floor", False)).all()
    for mode in "floor", "ceil", "trunc":
        ours = np.clip(ROUNDINGS[mode](values / step), port.low, port.high)
        assert (ours == theirs(values, mode)).all()
