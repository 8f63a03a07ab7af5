import math

import numpy as np
import pytest
from fxpmath import Fxp
from hypothesis import given, settings
from hypothesis import strategies as st

from wavelut.model.errors import WavelutError
from wavelut.model.port import MAX_WIDTH, Port, width_of

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)
widths = st.sampled_from([1, 2, 3, 8, 16, 31, 32, 33, MAX_WIDTH - 1, MAX_WIDTH])


@st.composite
def ports_and_values(draw, scales, offsets):
    """Values on codes, on ties, between them and just past both ends."""
    port = Port("x", draw(widths), draw(st.booleans()), draw(scales), draw(offsets))
    edges = st.sampled_from([port.low - 2, port.low - 1, port.low, -1, 0, port.high - 1, port.high])
    codes = draw(st.lists(edges | st.integers(port.low, port.high), min_size=1, max_size=4))
    steps = [code + part for code in codes for part in (0, 0.25, 0.5, 0.75)]
    return port, [port.offset + port.scale * step for step in steps]


@quick
@given(ports_and_values(st.floats(1e-9, 1e9), st.floats(-1e6, 1e6)))
def test_a_code_is_the_nearest_with_ties_up_and_saturated(case):
    port, values = case
    nearest = [math.floor((value - port.offset) / port.scale + 0.5) for value in values]
    assert port.encode(values).tolist() == [min(max(n, port.low), port.high) for n in nearest]


@quick
@given(ports_and_values(st.integers(-20, 20).map(lambda power: 2.0**power), st.just(0.0)))
def test_a_binary_port_is_the_fxpmath_word_that_it_names(case):
    port, values = case
    raised = np.array(values) + port.scale / 2
    word = Fxp(raised, dtype=port.format, rounding="floor", overflow="saturate")
    assert port.encode(values).tolist() == word.val.tolist()
    assert port.decode(word.val).tolist() == word.astype(float).tolist()


def test_negative_ties_go_up_and_huge_values_saturate():
    port = Port("x", 4, True, 0.5)
    values = [-0.25, -0.75, -0.76, 0.25, 1e308, -1e308]
    assert port.encode(values).tolist() == [0, -1, -2, 1, 7, -8]


def test_only_a_plain_fixed_point_number_has_a_format():
    assert Port("x", 8, scale=0.25).format == "fxp-u8/2"
    assert Port("x", 8, scale=0.3).format is None
    assert Port("x", 8, offset=1.0).format is None


@quick
@given(st.integers(-(2**50), 2**50), st.integers(0, 2**50))
def test_a_width_is_the_least_that_holds_its_range(low, span):
    def holds(width):
        port = Port("x", width, low < 0)
        return port.low <= low and low + span <= port.high

    width = width_of(low, low + span)
    assert holds(width)
    assert width == 1 or not holds(width - 1)


@pytest.mark.parametrize("width", [0, MAX_WIDTH + 1, 64])
def test_a_word_that_a_float_cannot_hold_is_refused(width):
    with pytest.raises(WavelutError, match=f"'x' needs a word of {width} bits"):
        Port("x", width)
