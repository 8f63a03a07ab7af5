import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from programs import Draft, small_program
from systems import awkward_program, exported, scaled, write

from wavelut.flow import tools as flow_tools
from wavelut.hw.export.system import with_system_files
from wavelut.model.errors import WavelutError
from wavelut.model.program import Output

needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


def run_c(folder, body, given=b""):
    source = (
        f'#include <stdio.h>\n#include "plant_ports.h"\nint main(void) {{\n{body}\nreturn 0;\n}}\n'
    )
    (folder / "main.c").write_text(source)
    strict = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", "-fsanitize=undefined"]
    subprocess.run(["cc", "-std=c99", *strict, "main.c"], cwd=folder, check=True, timeout=60)
    if shutil.which("c++"):
        as_cpp = ["c++", "-x", "c++", "-fsyntax-only", *strict, "main.c"]
        subprocess.run(as_cpp, cwd=folder, check=True, timeout=60)
    done = subprocess.run(folder / "a.out", input=given, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def test_the_bus_adds_files_and_leaves_the_core_as_it_is():
    plain, bare = exported(awkward_program())
    files, interface = exported(awkward_program(), "axis")
    assert set(files) - set(plain) == {"plant_axis.v", "plant_axis.vhd"}
    assert (files["plant.v"], replace(interface, bus=None)) == (plain["plant.v"], bare)
    fields = [(field["byte"], field["bytes"]) for field in interface.bus["s_axis"]["fields"]]
    assert (fields, interface.bus["s_axis"]["bytes"]) == ([(0, 5), (5, 1), (6, 2), (8, 1)], 16)


def test_only_a_tables_core_has_a_bus():
    with pytest.raises(WavelutError, match="--bus axis is for --core tables"):
        with_system_files({"interface.json": json.dumps({"core": "learning"})}, "axis")


@needs_cc
def test_the_header_packs_and_unpacks_as_the_ports_say(tmp_path):
    program = scaled(awkward_program())
    files, interface = exported(program, "axis")
    write(files, tmp_path)
    random = np.random.default_rng(0)
    steps = np.r_[np.arange(-300, 300, 0.5), random.normal(0, 1e10, 200), 1e300, -np.inf]
    x = np.column_stack([port.decode(random.permutation(steps)) for port in program.inputs])
    packed = run_c(
        tmp_path,
        """double x[PLANT_INPUTS]; uint8_t t[PLANT_S_AXIS_BYTES];
        while (fread(x, sizeof x, 1, stdin))
        { plant_pack(t, x); fwrite(t, sizeof t, 1, stdout); }""",
        x.tobytes(),
    )

    def tdata(side, codes):
        layout = interface.bus[side]
        sizes = [field["bytes"] for field in layout["fields"]]
        for row in codes.tolist():
            fields = ((c % 256**n).to_bytes(n, "little") for c, n in zip(row, sizes, strict=True))
            yield b"".join(fields).ljust(layout["bytes"], b"\0")

    columns = [port.column for port in program.inputs]
    codes = program.encode(x, columns)
    assert packed == b"".join(tdata("s_axis", codes))
    unpacked = run_c(
        tmp_path,
        """double y[PLANT_OUTPUTS]; uint8_t t[PLANT_M_AXIS_BYTES];
        while (fread(t, sizeof t, 1, stdin))
        { plant_unpack(t, y); fwrite(y, sizeof y, 1, stdout); }""",
        b"".join(tdata("m_axis", program.run(codes))),
    )
    assert unpacked == program.predict(x, columns).tobytes()


@needs_cc
def test_labels_and_columns_stay_text_in_the_header(tmp_path):
    labels = ('a"b\\', "??/", "é1", "*/\n#error")
    draft = Draft()
    program = draft.finish(**{"*/ y": draft.input("*/ x ??/", 2)})
    program = replace(
        program, outputs=(Output(0, replace(program.outputs[0].port, classes=labels)),)
    )
    write(exported(program)[0], tmp_path)
    printed = run_c(
        tmp_path,
        """const char *names[] = PLANT_Y_Y_CLASSES; int k;
        for (k = 0; k < PLANT_Y_Y_CLASS_COUNT; k++) printf("%s|", names[k]);""",
    )
    assert printed.decode().split("|") == [*labels, ""]


@pytest.mark.parametrize("bus", [None, "axis"])
def test_fusesoc_lints_the_core_and_finds_both_languages(tmp_path, tools, monkeypatch, bus):
    pytest.importorskip("fusesoc")
    write(exported(small_program(), bus)[0], tmp_path / "rtl")
    monkeypatch.setenv("PATH", str(flow_tools.folder()), prepend=":")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def fusesoc(*arguments):
        start = [sys.executable, "-m", "fusesoc.main", "--cores-root", "rtl", "run"]
        subprocess.run(
            [*start, *arguments, "wavelut:cores:plant"], cwd=tmp_path, check=True, timeout=120
        )

    fusesoc("--target", "lint")
    fusesoc("--setup", "--tool", "ghdl", "--flag", "vhdl", "--work-root", "vhdl")
    copied = {path.name for path in (tmp_path / "vhdl").rglob("plant*.v*")}
    assert copied == {"plant.vhd", *["plant_axis.vhd"] * bool(bus)}
