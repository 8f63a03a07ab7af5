"""The Verilog is proven equal to its Program, a wrong one is refuted, and no doubt is a pass."""

import json
import re

import numpy as np
import pytest
from cores import reference_for
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import (
    Draft,
    layered_program,
    network_over,
    precise_program,
    random_joints,
    random_program,
    random_series,
    series_program,
    small_program,
    voting_program,
    wave,
)

from wavelut.hw.export import export
from wavelut.hw.interface import Interface
from wavelut.hw.pacing import Pacing
from wavelut.model.program import Sum, Table
from wavelut.model.quantize.words.flags import FLAGS, with_flags
from wavelut.sim.formal.aig import TRUE, Aig
from wavelut.sim.formal.conformance import prove_program
from wavelut.sim.formal.sums import SumRewriter
from wavelut.sim.run.simulation import attempt

pytestmark = pytest.mark.usefixtures("tools")


def proof(program, edit=None, timeout=300, **options):
    files = export(program, name="plant", pacing=Pacing(**options))
    interface, verilog = Interface.from_json(json.loads(files["interface.json"])), files["plant.v"]
    if edit:
        verilog = edit(verilog)
        assert verilog != files["plant.v"]
    reference = reference_for(program)
    return attempt("", "", lambda: prove_program(reference, interface, verilog.encode(), timeout))


def reading(port, value):
    """An edit after which the core reads `value` in place of a port."""

    def edit(text):
        head, body = text.split("\n);\n", 1)
        bits = re.search(rf"(\[\d+:0\] )?{port}\b,?", head[head.index("module ") :])[1] or ""
        body = re.sub(rf"\b{port}\b", "trapped", body)
        return f"{head}\n);\nwire {bits}trapped;\n{value}\n{body}"

    return edit


def flagged(program):
    return with_flags(program, network_over(program), FLAGS)


@pytest.mark.parametrize(
    ("program", "options"),
    [
        *((random_program(seed), {}) for seed in range(4)),
        *((flagged(random_series(seed)), {"clock_enable": bool(seed)}) for seed in range(2)),
        (precise_program("mixed"), {}),
        *((random_joints(seed), {}) for seed in range(6)),
        (voting_program(0, 60, (20,), 2, 90), {}),
        (layered_program(1, 12, (3,), 1, fan_in=12), {}),
        (small_program(), {"fold": 3, "clock_enable": True}),
        (series_program(), {"fold": 4}),
        (flagged(random_series(1)), {"fold": 3, "clock_enable": True}),
    ],
)
def test_a_generated_core_is_proven(program, options):
    check = proof(program, **options)
    assert check.status == "passed", check.detail


def test_a_fault_on_one_input_in_four_billion_is_found_behind_a_long_sum():
    draft = Draft()
    codes = [draft.input(f"x{index}", 4) for index in range(8)]
    terms = tuple(draft.add(Table("t", code, 0, wave(4, 5, 0.7, code))) for code in codes)
    every = ", ".join(f"x_x{index}" for index in range(8))
    trap = reading("x_x0", f"assign trapped = x_x0 ^ {{{{{every}}} == 32'h13579bdf, 3'd0}};")
    check = proof(draft.finish(y=draft.add(Sum("y", terms))), trap)
    assert check.status == "failed"
    assert "sample x_x0=1, x_x1=3, x_x2=5, x_x3=7, x_x4=9, x_x5=11, x_x6=13" in check.detail


@pytest.mark.parametrize(
    "table", [r"rom_table_y0_vote_7 = 64'h", r"rom_table_y0_\d+ = 64'h", r"rom_table_n6\d = 64'h"]
)
def test_one_wrong_word_of_a_vote_a_counter_or_a_hidden_table_is_found(table):
    def edit(text):
        return re.sub(f"({table})(.)", lambda m: f"{m[1]}{int(m[2], 16) ^ 8:x}", text, count=1)

    check = proof(voting_program(0, 60, (20,), 1, 40), edit)
    assert check.status == "failed" and "port y_y0 is" in check.detail, check.detail


@pytest.mark.parametrize(
    ("port", "value", "status", "message"),
    [
        ("rst", "assign trapped = rst & !in_valid;", "failed", "out_valid can rise"),
        ("in_valid", "assign trapped = in_valid | &x_y;", "failed", "out_valid can rise"),
        ("x_u", "assign trapped = x_u == 7 ? 5'bx : x_u;", "skipped", "remembers more samples"),
        (
            "in_valid",
            "reg [15:0] n = 0; always @(posedge clk) n <= n + 1; assign trapped = in_valid | &n;",
            "skipped",
            "no part of its pipeline",
        ),
        (
            "x_y",
            "reg [15:0] n; always @(posedge clk) n <= rst ? 0 : in_valid ? n + 1 : n;"
            "assign trapped = x_y ^ &n;",
            "skipped",
            "remembers more samples",
        ),
    ],
)
def test_faults_of_control_and_hidden_state_never_pass(port, value, status, message):
    check = proof(series_program(), reading(port, value))
    assert check.status == status and message in check.detail, check.detail


def test_a_folded_series_core_is_refuted_with_the_history_that_shows_its_fault():
    trap = reading("x_u", "assign trapped = x_u ^ {x_u == 7 && x_y == 3, 4'd0};")
    check = proof(series_program(), trap, fold=4)
    assert check.status == "failed" and "after the samples" in check.detail, check.detail


def test_a_delay_line_that_moves_between_two_rounds_never_passes():
    def edit(text):
        return text.replace("at_step_0 & in_valid", "(at_step_0 | &{step, x_u, x_y}) & in_valid")

    assert proof(series_program(), edit, fold=4).status != "passed"


def test_a_register_that_ignores_the_clock_enable_is_found():
    edit = reading("ce", "assign trapped = ce | &x_a;")
    assert "while ce is low" in proof(small_program(), edit, clock_enable=True).detail


def test_a_proof_that_runs_out_of_time_says_so():
    assert "ran out of time after 0.001 s" in proof(small_program(), timeout=0.001).detail


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 13), st.integers(-300, 300))), st.integers(1, 12))
def test_a_linear_form_becomes_its_binary_value(terms, width):
    aig = Aig()
    literals = [
        TRUE,
        TRUE ^ 1,
        *(bit ^ k for bit in [aig.input() for _ in range(6)] for k in (0, 1)),
    ]
    terms = [(literals[index], weight) for index, weight in terms]
    exact = sum((weight * aig.values([bit]) for bit, weight in terms), np.array(0))
    found = aig.values(SumRewriter(aig, [], []).total(terms, width))
    assert np.all(found == exact % (1 << width))
