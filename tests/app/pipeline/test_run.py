import json
import re
from pathlib import Path

import pytest
from amaranth.back import rtlil
from command_line import report_of, statuses

from wavelut import Options, WavelutError, component, export, quantize, read, train
from wavelut.flow.synthesis import reference_cost


def test_from_a_table_to_a_verified_bitstream(wavelut, tools, tables, generated, tmp_path):
    out = tmp_path / "my dir" / "é"
    arguments = tables / "plant.csv", "--target", "y", "--test", tables / "test.csv", "-o", out
    summary = wavelut("run", *arguments, "--sim", "icarus").out
    assert statuses(out) == {
        "accuracy": "passed",
        "rtl verilator": "not run",
        "rtl icarus": "passed",
        "rtl ghdl": "not run",
        "files": "passed",
        "synth lfe5u-12f icarus": "passed",
        "placed lfe5u-12f icarus": "passed",
        "bitstream lfe5u-12f": "passed",
        "synth xc7vx485t icarus": "passed",
        "placed xc7vx485t": "not run",
        "bitstream xc7vx485t": "not run",
    }
    for words in (
        "60 test rows",
        "linear fit",
        "best float",
        "delivered float",
        "fixed point",
        "MHz",
    ):
        assert words in summary
    bitstream = out / "lfe5u-12f" / "plant_core.unpinned.bit"
    assert bitstream.stat().st_size > 10_000
    assert str(bitstream) in summary
    verilog = out / "rtl" / "plant_core.v"
    assert verilog.read_bytes() == (generated / "rtl" / "plant_core.v").read_bytes()

    wavelut("generate", out)
    assert statuses(out)["rtl icarus"] == "passed"
    verilog.write_text(verilog.read_text() + "// edited\n")
    summary = wavelut("report", out).out
    assert [name for name, status in statuses(out).items() if status == "passed"] == ["accuracy"]
    assert "MHz" not in summary
    assert "rtl/ has changed" in summary
    wavelut("verify", out, "--stage", "rtl", "--sim", "icarus")
    assert not bitstream.exists()


def test_one_wrong_table_word_fails_every_stage(wavelut, tools, folder):
    verilog = folder / "rtl" / "plant_core.v"
    text = verilog.read_text()
    words = list(re.finditer(r"(\d+)'d(\d+);? +// \d+", text))
    word = words[len(words) // 4]
    wrong = int(word[2]) ^ 1 << int(word[1]) - 1
    verilog.write_text(f"{text[: word.start(2)]}{wrong}{text[word.end(2) :]}")
    summary = wavelut("verify", folder, "--part", "ice40hx1k", "--sim", "icarus", status=1).out
    failed = [stage for stage in report_of(folder)["stages"] if stage["status"] == "failed"]
    assert [stage["stage"] for stage in failed] == ["rtl", "synth", "placed"]
    for stage in failed:
        assert "$var" in (folder / stage["waveform"]).read_text()
        assert stage["waveform"] in summary


def test_a_missed_clock_fails_and_leaves_no_bitstream(wavelut, tools, folder):
    wavelut("generate", folder, "--clock", 2000, "--part", "ice40hx1k")
    assert "misses the clock of 2000" in wavelut("build", folder, status=1).out
    assert not list(folder.rglob("*.bit"))


def test_a_bound_outlasts_other_options(wavelut, tools, folder):
    def luts():
        return reference_cost((folder / "rtl" / "plant_core.v").read_text(), "plant_core").luts

    model = (folder / "model.json").read_bytes()
    wavelut("quantize", folder, "--max-luts", 25, "--ports", "codes")
    assert "again" in wavelut("generate", folder, "--clock", 400).err
    assert luts() == report_of(folder)["measured_luts"] <= 25
    assert (folder / "model.json").read_bytes() == model


def test_train_remembers_the_bound_and_shows_the_front(wavelut, tools, tables, tmp_path):
    wavelut("train", tables / "test.csv", "--target", "y", "-o", tmp_path, "--max-luts", 60)
    assert "Budgets, in fixed point" not in wavelut("report", tmp_path).out
    assert "Budgets, in fixed point" in wavelut("report", tmp_path, "--budgets").out
    assert "best unconstrained" in wavelut("predict", tmp_path, tables / "test.csv", "--float").err
    assert "of 60 LUT sites" in wavelut("quantize", tmp_path).out


def test_the_steps_from_python(tables):
    data, options = read(tables / "test.csv", "y", note=print), Options(name="plant", clock_mhz=200)
    core = quantize(train(data), data, options)
    assert core.program.predict(data.x, data.inputs) == pytest.approx(data.y, abs=2)
    block = component(core, options)
    assert json.loads(export(core, options)["interface.json"])["latency"] == block.latency
    assert "out_valid" in rtlil.convert(block)


def test_python_options_are_checked():
    with pytest.raises(WavelutError, match="option ports must be one of binary, codes, not 'hex'"):
        Options(ports="hex")


def test_tools_are_listed_and_located(wavelut, tools):
    assert re.search(r"^yosys +\d", wavelut("tools", "list").out, re.MULTILINE)
    wavelut("tools", "install")
    assert (Path(wavelut("tools", "path").out.strip()) / "yosys").is_file()
