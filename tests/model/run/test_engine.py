from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import random_codes, random_joints, random_program, small_program

from wavelut.model.errors import WavelutError
from wavelut.model.port import Port
from wavelut.model.program import Input, Output, Program, Sum
from wavelut.model.run import engine, hot_loop
from wavelut.model.run.engine import evaluate


@pytest.fixture(autouse=True, scope="module", params=[0, np.inf], ids=["compiled", "interpreted"])
def both_ways(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hot_loop, "COMPILE_FROM", request.param)
        patch.setattr(engine, "BLOCK_ROWS", 16)
        patch.setattr(engine, "THREAD_ROWS", 40)
        yield


def assert_equals_trace(program, rows):
    codes = random_codes(program, rows)
    trace = program.trace(codes)
    found = evaluate(program, codes, [port.column for port in program.inputs])
    assert ([trace[output.source] for output in program.outputs] == found.T).all()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([1, 20, 100]))
def test_the_engine_equals_the_trace(seed, rows):
    assert_equals_trace(random_program(seed), rows)
    assert_equals_trace(random_joints(seed), min(rows, 20))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(1e-6, 1e6), st.floats(-1e6, 1e6), st.integers(1, 52), st.booleans())
def test_ties_and_extremes_get_the_codes_that_the_port_gives(scale, offset, width, signed):
    port = Port("x", width, signed, scale, offset)
    program = Program((Input("x", port), Sum("y", (0,))), (Output(1, replace(port, column="y")),))
    ties = offset + scale * (np.arange(-20, 20) + 0.5)
    x = np.r_[ties, np.nextafter(ties, 0), np.inf, -np.inf, 1e308, -1e308][:, None]
    assert (evaluate(program, x, ["x"]) == port.decode(port.encode(x))).all()


def test_a_gap_is_refused_only_where_it_is_read():
    assert evaluate(small_program(), np.array([[1, 2, 3, np.nan]]), "abcd").shape == (1, 1)
    with pytest.raises(WavelutError, match="column 'b' holds NaN"):
        evaluate(small_program(), np.array([[1, np.nan, 3]]), "abc")


def test_rows_of_the_wrong_width_are_refused():
    with pytest.raises(ValueError, match="3 columns are named"):
        evaluate(small_program(), np.zeros((5, 2)), ["a", "b", "c"])
