import numpy as np
import pytest
from programs import network_over, random_codes, random_series, small_program

from wavelut.model.errors import WavelutError
from wavelut.model.program import BLOCK_ROWS, Program
from wavelut.model.quantize.words.flags import FLAGS, with_flags
from wavelut.model.series import highest_sample_rate


@pytest.mark.parametrize("seed", range(8))
def test_flags_follow_the_history(seed):
    plain = random_series(seed)
    program = with_flags(plain, network_over(plain), FLAGS)
    codes = random_codes(plain, BLOCK_ROWS + 20)
    middle = np.array([(port.low + port.high) // 2 for port in plain.inputs])
    codes = np.where(np.random.default_rng(0).random(codes.shape) < 0.1, codes, middle)
    result, warmup, clamped = Program.from_json(program.to_json()).run(codes).T

    outside = np.zeros(len(codes), bool)
    for (port, lag), ends in zip(plain.taps.values(), network_over(plain).ranges, strict=True):
        low, high = plain.inputs[port].encode(ends)
        past = np.r_[[0] * lag, codes[:, port]][: len(codes)]
        outside |= (past < low) | (past > high)
    assert np.array_equal(result, plain.run(codes)[:, 0])
    assert np.flatnonzero(warmup).tolist() == list(range(plain.warmup))
    assert np.array_equal(clamped, outside)
    assert 0 < outside.mean() < 1
    assert program.results == plain.outputs


@pytest.mark.parametrize(
    ("name", "message"), [("warmup", "needs --lags"), ("full", "choose from warmup, clamped")]
)
def test_a_flag_that_has_no_meaning_is_refused(name, message):
    with pytest.raises(WavelutError, match=message):
        with_flags(small_program(), network_over(small_program()), [name])


def test_a_forecast_must_be_out_before_its_sample():
    assert [highest_sample_rate(horizon, 8, 200) for horizon in (0, 1, 30)] == [None, 25, 200]
