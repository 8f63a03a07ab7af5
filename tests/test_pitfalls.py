"""Faults that users of similar tools have reported, where no other test covers them."""

import hashlib
import subprocess
import sys

import numpy as np
import pytest
from command_line import contents, write_table
from cores import Core, passed, reference_for
from fxpmath import Fxp
from programs import Draft, wave

import wavelut
from wavelut.model.port import MAX_WIDTH
from wavelut.model.program import Product, Sum, Table, Window
from wavelut.sim.stimulus.reference import Reference

four_state = pytest.mark.parametrize("simulator", ["icarus", "ghdl"])


def check_against(program, codes, expected, folder, simulator):
    """The logic must give exactly `expected`, which was worked out without the Program."""
    columns = [port.column for port in program.inputs]
    exact = [0] * len(program.outputs)
    core = Core(Reference(program, columns, codes, expected, exact, 20), folder)
    passed(core.check_rtl(simulator))
    return core


@four_state
def test_a_memory_gives_a_defined_result_for_an_all_zero_first_sample(tools, tmp_path, simulator):
    draft, entries = Draft(), wave(6, 9, 1, 1)
    program = draft.finish(y=draft.add(Table("y", draft.input("a", 6), 0, entries, in_ram=True)))
    check_against(program, np.arange(64)[:, None], np.c_[entries].T, tmp_path, simulator)


@four_state
def test_inputs_wider_and_narrower_than_a_table_read_its_own_integers(tools, tmp_path, simulator):
    draft, entries = Draft(), np.random.default_rng(0).integers(-999, 999, 32)
    wide, narrow = draft.input("wide", 8), draft.input("narrow", 2)
    program = draft.finish(
        y=draft.add(Table("y", wide, 3, tuple(entries.tolist()))),
        z=draft.add(Table("z", narrow, 0, tuple(entries.tolist()))),
    )
    codes = np.c_[np.arange(256), np.arange(256) % 4]
    check_against(program, codes, entries[codes >> [3, 0]], tmp_path, simulator)


@pytest.mark.parametrize("ties_up", [0, 1])
def test_negatives_ties_and_overflow_agree_with_fxpmath(tools, tmp_path, ties_up):
    draft, codes = Draft(), np.arange(-128, 128)
    raised = draft.add(Sum("raised", (draft.input("a", 8, signed=True),), 32 + 2 * ties_up))
    program = draft.finish(y=draft.add(Sum("y", (draft.add(Window("y", raised, 2, 4)),), -8)))
    word = Fxp(codes / 4 + ties_up / 2, True, 4, 0, rounding="floor", overflow="saturate")
    check_against(program, codes[:, None], word.val[:, None], tmp_path, "icarus")


@four_state
def test_wide_words_are_right_or_refused(tools, tmp_path, simulator):
    def adder(width):
        draft = Draft()
        terms = draft.input("a", width, signed=True), draft.input("b", width, signed=True)
        return draft.finish(y=draft.add(Sum("y", terms)))

    end = 1 << MAX_WIDTH - 2
    codes = np.array([[-end, -end], [end - 1, end - 1], [end - 1, -3]])
    check_against(adder(MAX_WIDTH - 1), codes, codes.sum(1)[:, None], tmp_path, simulator)
    for width in MAX_WIDTH, 64, 65:
        with pytest.raises((ValueError, wavelut.WavelutError), match=str(MAX_WIDTH)):
            adder(width)


@pytest.mark.parametrize("family", ["ecp5", pytest.param("xc7", marks=pytest.mark.slow)])
def test_products_keep_their_sign_and_take_one_dsp_each(tools, tmp_path, family):
    draft, constants = Draft(), [7, -1, -2048]
    a, b = draft.input("a", 12, signed=True), draft.input("b", 12, signed=True)
    factors = [b, *(draft.add(Sum("constant", (), value)) for value in constants)]
    products = {f"y{k}": draft.add(Product("y", (a, f), 0)) for k, f in enumerate(factors)}
    codes = np.array([[x, y] for x in [*constants, 2047] for y in constants])
    expected = codes[:, :1] * np.c_[codes[:, 1], np.tile(constants, (len(codes), 1))]
    core = check_against(draft.finish(**products), codes, expected, tmp_path, "icarus")
    passed(core.check_netlist(core.synthesize(family)))
    lone = Core(reference_for(draft.finish(y=products["y0"])), tmp_path / "lone")
    assert lone.synthesize(family).cost.dsps == 1


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    x = np.linspace(-9, 9, 120).round(2)
    return write_table(tmp_path_factory.mktemp("one") / "one.csv", {"x": x, "y": np.sin(x / 3)})


def test_one_feature_with_one_row_lists_strides_and_values_out_of_range(table):
    data = wavelut.read(table, "y")
    core = wavelut.quantize(wavelut.train(data), data)
    program, network = core.program, core.point.network
    at_the_ends = network.predict(np.c_[network.ranges[0]].reshape(2, 1))
    strided = np.repeat(data.x, 2, axis=1)[::-3, ::2]
    for predict in network.predict, lambda x: program.predict(x, ["x"]):
        whole = predict(data.x)
        assert np.allclose(predict(data.x[:1].tolist()), whole[:1], rtol=0, atol=1e-12)
        assert np.allclose(predict(strided), whole[::-3], rtol=0, atol=1e-12)
        assert np.abs(predict([[-1e9], [1e9]]) - at_the_ends).max() < 0.1
    assert network.count_clamped(np.array([[-1e9], [0], [1e9]]), ["x"]) == 2


@pytest.mark.slow
def test_two_processes_write_identical_bytes_and_predicting_changes_nothing(table, tmp_path):
    def command(*arguments):
        words = [sys.executable, "-m", "wavelut", *arguments]
        subprocess.run(words, check=True, capture_output=True, timeout=600)

    for name in "ab":
        command("run", table, "--target", "y", "-o", tmp_path / name / "run", "--until", "generate")
    command("predict", tmp_path / "a" / "run", table)
    first, second = (
        {path: hashlib.sha256(data).digest() for path, data in contents(tmp_path / name).items()}
        for name in "ab"
    )
    assert first == second
