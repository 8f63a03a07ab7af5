import json

import pytest
from command_line import contents, report_of

from wavelut.model.quantize.joint import contest
from wavelut.report import page


def options(folder):
    return report_of(folder)["options"]


def test_none_undoes_an_inherited_option(wavelut, folder):
    wavelut("quantize", folder, "--bits", 5, "--bus", "axis", "--flags", "clamped")
    wavelut("generate", folder)
    assert {"bus", "flags"} <= set(json.loads((folder / "rtl" / "interface.json").read_bytes()))
    wavelut("generate", folder, "--bus", "none", "--flags", "none")
    assert not {"bus", "flags"} & set(json.loads((folder / "rtl" / "interface.json").read_bytes()))
    assert not list((folder / "rtl").glob("*axis*"))


def test_layers_take_their_own_word_lengths_and_the_report_shows_the_noise(wavelut, folder):
    assert "give --bits" in wavelut("quantize", folder, "--layer-bits", 4, status=2).err
    ratios = []
    for first in 4, 8:
        summary = wavelut("quantize", folder, "--bits", 12, "--layer-bits", first).out
        assert f"{first}, then 12 bits" in summary
        ratios.append(report_of(folder)["precision"]["signals"][-1]["sqnr_db"])
    assert ratios[1] - ratios[0] == pytest.approx(24, abs=6)
    assert "with 95% confidence" in wavelut("report", folder).out


def test_a_word_length_replaces_an_inherited_budget(wavelut, tables, tmp_path):
    arguments = tables / "test.csv", "--target", "y", "-o", tmp_path, "--method", "neuron"
    wavelut("train", *arguments, "--max-luts", 60)
    errors = []
    for bits, rounding in (3, "floor"), (3, "nearest"), (10, "nearest"):
        summary = wavelut("quantize", tmp_path, "--bits", bits, "--rounding", rounding).out
        assert f"{bits} bits, rounding mode {rounding}" in summary
        errors.append(report_of(tmp_path)["fixed"]["rmse"])
    assert options(tmp_path)["max_luts"] is None
    assert errors[0] != errors[1] > errors[2]


@pytest.mark.parametrize(
    ("arguments", "blocks"),
    [
        ("", {}),
        ("--use dsp", {"dsps": 156, "dsp_bits": 18}),
        ("--use bram --part xc7vx485t --part ice40up5k", {"rams": 30, "ram_bits": 4096}),
        ("--use dsp --part ice40hx8k", {}),
    ],
)
def test_the_quantizer_gets_the_blocks_that_every_part_has(
    wavelut, folder, monkeypatch, arguments, blocks
):
    given = {}

    def note_and_stop(*_, **keywords):
        given.update(keywords)
        raise KeyboardInterrupt

    monkeypatch.setattr(contest, "deliver", note_and_stop)
    said = wavelut("quantize", folder, *arguments.split(), status=130).err
    assert {key: given[key] for key in given if key.startswith(("dsp", "ram"))} == blocks
    assert ("has no effect" in said) == ("hx8k" in arguments)


def test_an_interrupted_page_loses_no_work(wavelut, folder, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(page, "save", interrupt)
    wavelut("generate", folder, "--name", "other", status=130)
    assert (folder / "rtl" / "other.v").exists()
    assert options(folder)["name"] == "other"
    assert not (folder / "report.html").exists()


def test_a_report_that_the_user_edited_is_kept(wavelut, folder):
    (folder / "report.html").write_text("mine")
    before = contents(folder)
    result = wavelut("report", folder)
    assert "fixed point" in result.out
    assert "report.html has been edited" in result.err
    assert contents(folder) == before
