import json

import pytest
from command_line import contents, write_table

from wavelut.flow.families import ice40


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target z", "no column 'z'; its columns are 'T (°C)', 'b', 'c', 'y'"),
        ("--target c", "single class"),
        ("--target y --test none.csv", "none.csv does not exist"),
        ("--target y --part xc9000", "unknown part 'xc9000'"),
        ("--target y --name module", "'module' cannot name a core"),
        ("--target y --class-weight balanced", "this is a regression"),
        ("--target y --pins none.lpf", "exactly one --part"),
        ("--target y --pins none.lpf --part lfe5u-25f", "none.lpf does not exist"),
        ("--target y --until generate --vectors 0", "--vectors is for verify"),
        ("--target y --stage synth --sim ghdl", "ghdl simulates only VHDL"),
        ("--target y --vectors 20000000", "--vectors is at most"),
        ("--target y --stage rtl,routed", "'routed' is not one of rtl, synth, placed"),
        ("--target y --bits 8 --max-luts 90", "--bits leaves nothing for --max-luts"),
        ("--target y --rounding floor", "give --bits"),
        ("--target y --flags warmup", "warmup is for a series"),
        ("--target y --input-format z=Q4.4", "there is no port 'z'"),
        ("--target y --beta 1", "--beta is for --core learning"),
        ("--target y --core learning --bus axis", "--bus is for --core tables"),
        ("--target y --program", "give --board"),
        ("--target y --board icebreaker --part ice40up5k", "leave out --part"),
        ("--target y --board icebreaker --until verify", "--board is for build"),
        ("--target y --until train --formal", "--formal is for verify"),
        ("--target y --clock nan", "'nan' is not a number from 1"),
        ("--target y --max-luts 0", "'0' is not a whole number of at least 1"),
    ],
)
def test_bad_options_are_refused_before_training(wavelut, tables, tmp_path, options, message):
    out = tmp_path / "out"
    result = wavelut("run", tables / "plant.csv", "-o", out, *options.split(), status=2)
    assert message in result.err
    assert "Training" not in result.err
    assert not result.out
    assert not out.exists()


def test_a_missing_file(wavelut, tmp_path):
    result = wavelut("train", tmp_path / "no.csv", "--target", "y", "-o", tmp_path, status=2)
    assert result.err == f"wavelut: {tmp_path / 'no.csv'} does not exist\n"


def test_too_few_rows(wavelut, tmp_path):
    table = write_table(tmp_path / "few.csv", {"x": [3, 1, 2], "y": [0.5, 1.5, 2.5]})
    result = wavelut("train", table, "--target", "y", "-o", tmp_path / "out", status=2)
    assert "at least 10" in result.err


@pytest.mark.parametrize(
    ("weights", "message"), [("cat=2", "the labels are '-1', "), ("-1=0", "not a positive number")]
)
def test_bad_class_weights(wavelut, tables, tmp_path, weights, message):
    arguments = tables / "kinds.csv", "--target", "kind", "-o", tmp_path
    assert message in wavelut("train", *arguments, f"--class-weight={weights}", status=2).err


def test_a_missing_tool(wavelut, tools, folder, monkeypatch):
    monkeypatch.setenv("YOSYS", str(folder / "none"))
    result = wavelut("build", folder, "--part", "ice40hx8k", status=2)
    assert "YOSYS is set to" in result.err


def test_a_core_too_large_for_its_part(wavelut, tools, folder, monkeypatch):
    monkeypatch.setitem(ice40.DEVICES, "ice40lp384", ice40.Device(5, 0, 0, ("qn32",)))
    result = wavelut("build", folder, "--part", "ice40lp384", status=2)
    assert "LUT sites, and ice40lp384 has 5" in result.err
    assert not list(folder.rglob("*.bit"))


def test_build_needs_a_part(wavelut, folder):
    assert "needs a --part" in wavelut("build", folder, status=2).err


def test_a_folder_that_is_no_run(wavelut, tmp_path):
    assert "is not a run folder" in wavelut("report", tmp_path, status=2).err


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("wavelut.json", "report"),
        ("model.json", "report"),
        ("rows.npz", "quantize"),
        ("fixed.json", "generate"),
        ("rtl.json", "verify"),
    ],
)
def test_a_damaged_file(wavelut, folder, name, command):
    (folder / name).write_bytes((folder / name).read_bytes()[:-40])
    before = contents(folder)
    (message,) = wavelut(command, folder, status=2).err.splitlines()
    assert f"{name} is damaged" in message
    assert contents(folder) == before


def test_a_later_format(wavelut, folder):
    (folder / "wavelut.json").write_text(json.dumps({"format": 2}))
    assert "has format 2" in wavelut("report", folder, status=2).err


def test_a_stale_core_is_never_used(wavelut, tables, folder):
    summary = wavelut("train", tables / "test.csv", "--target", "y", "-o", folder).out
    assert "fixed point" not in summary
    for command in ["generate"], ["verify"], ["predict", tables / "test.csv"]:
        result = wavelut(command[0], folder, *command[1:], status=2)
        assert "fixed.json is stale" in result.err
    wavelut("quantize", folder)
    assert "rtl.json is stale" in wavelut("build", folder, "--part", "ice40hx8k", status=2).err
