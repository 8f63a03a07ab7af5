import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import (
    Draft,
    random_codes,
    random_joints,
    random_program,
    series_program,
    small_program,
)

from wavelut.model.port import Port
from wavelut.model.program import BLOCK_ROWS, Delay, Input, Joint, Output, Program, Sum, Table

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32)


def every_code(program):
    return np.array(list(product(*(range(p.low, p.high + 1) for p in program.inputs))))


@quick
@given(seeds)
def test_ranges_hold_for_every_code(seed):
    program = random_program(seed)
    few = sum(port.width for port in program.inputs) <= 13
    codes = every_code(program) if few else random_codes(program, 2000)
    for result, (low, high) in zip(program.trace(codes), program.ranges, strict=True):
        assert low <= result.min() <= result.max() <= high


small = st.integers(-3, 3)
scores = st.tuples(st.lists(st.tuples(*[small] * 4), max_size=2), small, small)


@settings(quick, max_examples=300)
@given(st.lists(scores, min_size=2, max_size=4))
def test_the_class_index_is_the_first_of_the_best_scores(classes):
    draft, outputs = Draft(), []
    inputs = draft.input("a", 2), draft.input("b", 2)
    for label, (tables, bias, offset) in enumerate(classes):
        terms = [draft.add(Table("t", inputs[k], 0, entries)) for k, entries in enumerate(tables)]
        total = draft.add(Sum("score", tuple(terms), bias))
        outputs.append(Output(total, Port("kind", 6, True, 0.5, offset / 2, label=str(label))))
    program = Program(tuple(draft.operations), tuple(outputs))
    codes, finished = every_code(program), program.finished("index")
    best = program.predict(codes, "ab").argmax(axis=1)
    assert finished.run(codes)[:, 0].tolist() == best.tolist()
    assert finished.outputs[0].port.classes == tuple(map(str, range(len(classes))))
    assert program.finished("scores") is program


def test_a_regression_is_finished_as_it_is():
    program = small_program()
    assert program.finished("index") is program


@quick
@given(seeds.map(random_program) | seeds.map(random_joints) | st.just(series_program()))
def test_json_gives_the_same_program_back(program):
    assert Program.from_json(json.loads(json.dumps(program.to_json()))) == program


def test_a_stream_gives_what_its_histories_give_also_across_blocks():
    program = series_program()
    codes = random_codes(program, BLOCK_ROWS + 10)
    u, y = np.pad(codes, ((3, 0), (0, 0))).T
    histories = np.column_stack([y[2:-1], u[3:], u[:-3]])
    expected = program.predict(histories, ["y[k-1]", "u[k]", "u[k-3]"])
    assert np.array_equal(program.run(codes), expected)
    assert np.array_equal(program.run(codes[:2]), expected[:2])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Table("t", 0, 0, (1, 2, 3)), "t has no entry for some addresses 0 to 3"),
        (Sum("s", (1,)), "s reads an operation that does not precede it"),
        (Sum("s", (0,), 2**52), "s is wider than 52 bits"),
        (Sum("s", (0,), 1), "port y cannot hold 1 to 4"),
        (Delay("d", 0, 1), "d must delay an input, within the series' warm-up"),
    ],
)
def test_a_program_that_could_overflow_is_refused(step, message):
    port = Port("x", 2)
    with pytest.raises(ValueError, match=message):
        Program((Input("x", port), step), (Output(1, replace(port, column="y")),))


def test_a_joint_is_addressed_by_single_bits_of_its_sources():
    draft = Draft()
    a, b = draft.input("a", 3), draft.input("b", 12, signed=True)
    program = draft.finish(y=draft.add(Joint("y", (a, b, a), (2, 11, 0), tuple(range(8)))))
    assert program.run([[4, 5], [1, -300], [7, -1], [2, 2047]]).ravel().tolist() == [1, 6, 7, 0]
    with pytest.raises(ValueError, match="all their entries"):
        draft.add(Joint("short", (a, b), (0, 0), (0, 1)))
