"""A wrong value in any file that goes with the HDL is found, and named."""

import json
import re
from types import SimpleNamespace

import pytest
from reloadable_cores import core, rows
from systems import awkward_program, exported, scaled, write

from wavelut.hw.reloadable.export import export
from wavelut.kinds import StoredCore
from wavelut.model.reloadable.core import Learning
from wavelut.pipeline.signoff import check_files
from wavelut.sim.run.failure import CheckFailed

pytestmark = pytest.mark.usefixtures("tools")


@pytest.fixture(scope="module")
def cores():
    image, plain = core(rows(), fold=6, learning=Learning()), awkward_program()
    return {
        "plain": (plain, exported(plain, "axis", name="c")[0]),
        "scaled": (plain, exported(scaled(plain), "axis", name="c")[0]),
        "learning": (image, export(image, name="c")),
    }


def check(folder, program, files, **edited):
    write(files | edited, folder)
    model, generated = SimpleNamespace(program=program), json.loads(files["interface.json"])
    return check_files(StoredCore(model, None, None, folder, generated)).detail


def test_the_generated_files_are_true_and_a_users_note_is_welcome(cores, tmp_path):
    for name, (program, files) in cores.items():
        noted = files["interface.json"].replace("{", '{"reviewed": true,', 1)
        assert ".h" in check(tmp_path / name, program, files, **{"interface.json": noted})


@pytest.mark.parametrize(
    ("kind", "file", "pattern", "replacement", "message"),
    [
        ("plain", "interface.json", "fxp-s9/0", "fxp-s9/1", "the fxp 'fxp-s9/1' of port"),
        ("plain", "interface.json", "fxp-s9/0", "nonsense", "the fxp 'nonsense'"),
        ("scaled", "interface.json", '"width"', '"fxp": "fxp-s34/0", "width"', "contradicts"),
        ("plain", "interface.json", '"tables"', '"learning"', 'core is "learning"'),
        ("plain", "interface.json", '"format": 1', '"format": 7', "format is 7"),
        ("plain", "interface.json", r'"fifo_depth": \d+', '"fifo_depth": 3', "bus.fifo_depth is 3"),
        ("plain", "interface.json", '"top"', '"horizon": 2, "top"', "horizon is 2.*has absent"),
        ("plain", "c_ports.h", r"LATENCY \d+", "LATENCY 77", "C_LATENCY is 77"),
        ("scaled", "c_ports.h", r"_SCALE 0\.3", "_SCALE 0.4", "_SCALE is 0.4"),
        ("plain", "c_ports.h", r" \+ 0\.5", "", "c_encode_"),
        ("plain", "c_ports.h", r"tdata \+ 5", "tdata + 6", "packed"),
        ("plain", "c_ports.h", "#endif", "", "does not compile.*c_ports.h"),
        ("learning", "interface.json", '"update_delay": 0', '"update_delay": 1', "update_delay"),
        (
            "learning",
            "registers.json",
            r'"address": \d+',
            '"address": 0',
            r"registers\[0\].address",
        ),
        ("learning", "c_registers.h", "COMMIT 1u", "COMMIT 2u", "C_COMMIT is 2"),
        ("learning", "c_registers.h", r"(addresses.* = \{\s+)\w+", r"\g<1>0x1c", "loaded"),
        ("learning", "c_loader.py", r"(ADDRESSES = \[\s+)\w+", r"\g<1>0", r"ADDRESSES\[0\] is 0"),
    ],
)
def test_a_wrong_value(cores, tmp_path, kind, file, pattern, replacement, message):
    program, files = cores[kind]
    text, count = re.subn(pattern, replacement, files[file], count=1)
    assert count
    with pytest.raises(CheckFailed, match=f"(?s){message}"):
        check(tmp_path, program, files, **{file: text})
