import ctypes
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from programs import random_codes, random_joints, random_program, series_program, small_program

from wavelut.model.emit.c_source import c_header, c_source
from wavelut.model.errors import WavelutError
from wavelut.model.port import Port
from wavelut.model.program import Input, Output, Program, Sum, Warmup

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off"]


def compiled(folder, programs):
    """One library of all programs, and the type of each one's codes."""
    texts = [c_source(program, f"core{index}") for index, program in enumerate(programs)]
    (folder / "cores.c").write_text("".join(texts), "ascii")
    command = ["cc", *STRICT, "-ftrapv", "-shared", "-fPIC", "cores.c", "-o", "cores.so"]
    subprocess.run(command, cwd=folder, check=True, timeout=120)
    kinds = [np.int32 if "typedef int32_t" in text else np.int64 for text in texts]
    return ctypes.CDLL(str(folder / "cores.so")), kinds


def call(library, core, function, rows, outputs):
    state = ctypes.create_string_buffer(b"\x55" * 4096)
    library[f"{core}_reset"](state)
    results = np.zeros((len(rows), outputs), rows.dtype)
    for row, result in zip(rows, results, strict=True):
        library[f"{core}_{function}"](state, row.ctypes, result.ctypes)
    return results


def test_every_operation_gives_the_programs_codes(tmp_path):
    series = series_program()
    flag = Output(len(series.operations), Port("warmup", 1), flag=True)
    operations = (*series.operations, Warmup("warmup", series.warmup))
    programs = [*map(random_program, range(40)), *map(random_joints, range(5)), small_program()]
    programs.append(Program(operations, (*series.outputs, flag), series.series))
    library, kinds = compiled(tmp_path, programs)
    assert set(kinds) == {np.int32, np.int64}
    for index, (program, kind) in enumerate(zip(programs, kinds, strict=True)):
        codes = random_codes(program, 200)
        found = call(library, f"core{index}", "step", codes.astype(kind), len(program.outputs))
        assert (found == program.run(codes)).all(), index


def test_values_round_and_saturate_as_the_ports_do_and_names_stay_text(tmp_path):
    name = '*/ #error "é" ??/\n\\'
    port = Port(name, 6, True, 0.1, -1.7)
    output = Output(1, replace(port, scale=0.3, label=name))
    program = Program((Input(name, port), Sum(name, (0,))), (output,))
    library, _ = compiled(tmp_path, [program])
    x = np.r_[np.arange(-8, 8, 0.05), 1e300, -np.inf][:, None]
    assert (call(library, "core0", "predict", x, 1) == program.predict(x, [name])).all()
    assert call(library, "core0", "step", np.int32([[99], [-99]]), 1).tolist() == [[31], [-32]]


def test_a_name_must_be_one_in_c():
    with pytest.raises(WavelutError, match="'my core' is no name in C"):
        c_source(small_program(), "my core")


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
@pytest.mark.parametrize("included", ["core.h", "core.c"])
def test_cpp_links_against_the_c_or_includes_it(tmp_path, included):
    program = small_program()
    codes = random_codes(program, 1)
    (tmp_path / "core.c").write_text(c_source(program, "core"))
    (tmp_path / "core.h").write_text(c_header(program, "core"))
    (tmp_path / "main.cpp").write_text(
        f'#include <stdio.h>\n#include "core.h"\n#include "{included}"\n'
        f"int main() {{ core_code in[] = {{{', '.join(map(str, codes[0]))}}}, out[core_OUTPUTS];"
        "core_state state; core_reset(&state); core_step(&state, in, out);"
        'printf("%ld", (long)out[0]); }'
    )
    objects = ["core.o"] * (included == "core.h")
    for command in ["cc", *STRICT, "-c", "core.c"], ["c++", "-Werror", "main.cpp", *objects]:
        subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
    assert int(subprocess.check_output([tmp_path / "a.out"])) == program.run(codes)[0, 0]
