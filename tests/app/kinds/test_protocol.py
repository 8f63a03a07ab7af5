import subprocess
import sys

import pytest

from wavelut import Options, WavelutError, c_source, export, quantize, read, train

KIND = """
from wavelut.kinds.tables import TablesKind

class Signed(TablesKind):
    def export(self, core, options):
        return super().export(core, options) | {"signature.txt": options.name}

KIND = Signed()
"""
WITH_ONE_MORE_KIND = """
import sys
from wavelut import kinds
kinds.__path__.append(sys.argv[1])
kinds.NAMES += ("signed",)
from wavelut.cli import main
sys.exit(main(sys.argv[2:]))
"""


def test_one_module_adds_a_kind_of_core(tables, tools, tmp_path):
    (tmp_path / "signed.py").write_text(KIND)
    run = ["run", tables / "test.csv", "--target", "y", "--core", "signed", "-o", tmp_path / "out"]
    run += ["--until", "verify", "--stage", "rtl", "--sim", "icarus"]
    command = [sys.executable, "-c", WITH_ONE_MORE_KIND, tmp_path, *run]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "match bit for bit" in done.stdout
    assert (tmp_path / "out/rtl/signature.txt").read_text() == "test_core"


def test_a_core_is_refused_where_another_kind_is_needed(tables):
    data, programmable = read(tables / "test.csv", "y"), Options(core="programmable")
    training = train(data, "neuron")
    with pytest.raises(WavelutError, match="give `quantize` core='programmable' too"):
        export(quantize(training, data), programmable)
    with pytest.raises(WavelutError, match="for --core tables, and not for a programmable core"):
        c_source(quantize(training, data, programmable))
