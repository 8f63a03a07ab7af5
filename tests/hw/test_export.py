import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from cores import check_rtl, reference_for
from programs import (
    Draft,
    layered_program,
    network_over,
    random_codes,
    random_joints,
    random_program,
    random_series,
    small_program,
)

from wavelut.flow import tools as eda
from wavelut.hw.compile.schedule import schedule
from wavelut.hw.export import export, probes, verilog
from wavelut.hw.names import port_names
from wavelut.model.errors import WavelutError
from wavelut.model.port import Port
from wavelut.model.program import Input, Output, Program, Sum, Table
from wavelut.model.quantize.words.flags import FLAGS, with_flags

both_languages = pytest.mark.parametrize("simulator", ["icarus", "ghdl"])
AWKWARD = [
    *("input", "signal", "1x", "a__b", "a_b", "T (°C)", "A", "a", "*/ `x", "温度", "湿度", ""),
    *("clk", "two\nlines", "_", "n" * 300, "// synthesis translate_off", "back\\"),
]


def write(files, folder):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="ascii")


def assert_simulates(program, simulator, folder, name="core", **options):
    write(export(program, name=name, **options), folder)
    check = check_rtl(reference_for(program), folder, simulator)
    if check.status == "skipped":
        pytest.skip(check.detail)
    assert check.status == "passed", check.detail
    assert check.latency == schedule(program, **options).latency


def awkward_program():
    draft = Draft()
    inputs = [draft.input(column, 1 + k % 3) for k, column in enumerate(AWKWARD)]
    tables = [
        draft.add(Table(column, source, 0, (5, 0, 3, 9, 1, 1, 4, 2)))
        for column, source in zip(AWKWARD, inputs, strict=True)
    ]
    total = draft.add(Sum("*/ end", tuple(tables), -7))
    return draft.finish(**{"output": total, "Output": inputs[0], "出力": tables[1]})


@both_languages
@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 40))]
)
def test_random_programs_simulate_bit_for_bit(tools, tmp_path, simulator, seed):
    clock_mhz, family = [(None, None), (20, None), (350, None), (80, "ice40")][seed % 4]
    assert_simulates(random_program(seed), simulator, tmp_path, clock_mhz=clock_mhz, family=family)


@both_languages
def test_tables_of_several_signals_simulate_bit_for_bit(tools, tmp_path, simulator):
    assert_simulates(random_joints(1), simulator, tmp_path)


@both_languages
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(k, marks=pytest.mark.slow) for k in range(1, 6))]
)
def test_delay_lines_and_flags_simulate_bit_for_bit(tools, tmp_path, simulator, seed):
    plain = random_series(seed)
    program = with_flags(plain, network_over(plain), FLAGS)
    assert_simulates(program, simulator, tmp_path, clock_mhz=[None, 350][seed % 2])
    interface = json.loads((tmp_path / "interface.json").read_bytes())
    assert [port["port"] for port in interface["outputs"]] == ["y_y"]
    assert [port["port"] for port in interface["flags"]] == ["out_warmup", "out_clamped"]


@both_languages
@pytest.mark.parametrize("name", ["x_a", "valid_d1"])
def test_any_column_name_works(tools, tmp_path, simulator, name):
    assert_simulates(awkward_program(), simulator, tmp_path, name)


@both_languages
def test_a_core_may_be_a_constant_without_inputs(tools, tmp_path, simulator):
    draft = Draft()
    program = draft.finish(y=draft.add(Sum("y", (), -5)), z=draft.add(Sum("z", ())))
    assert_simulates(program, simulator, tmp_path)


@pytest.mark.parametrize("seed", range(6))
def test_probes_show_each_operation_in_its_cycle(tools, seed):
    program, options = random_program(seed), {"name": "core", "clock_mhz": 200}
    codes = random_codes(program, 1, seed)
    trace, ports = program.trace(codes), port_names(program)[0]
    found = [(*bit, probe.operation) for probe in probes(program, **options) for bit in probe.bits]
    pins = "".join(
        f", .{name}(valid ? {port.width}'d{code % (1 << port.width)} : {port.width}'d0)"
        for name, port, code in zip(ports, program.inputs, codes[0].tolist(), strict=True)
    )
    looks = "".join(
        f'initial #{10 * cycle + 1} $display("{k}:%b", core.{signal}[{index}]);\n'
        for k, (_, signal, index, cycle, _) in enumerate(found)
    )
    with eda.workspace() as work:
        (work / "all.v").write_text(
            f"""{verilog(program, **options)} module top; reg clk = 0, valid = 1;
            always #5 clk = ~clk; always @(posedge clk) valid <= 0; {looks} initial #999 $finish(0);
            core core(.clk(clk), .rst(1'b0), .in_valid(valid){pins}); endmodule"""
        )
        eda.run("iverilog", ["-g2005", "-s", "top", "all.v"], work)
        seen = set(eda.run("vvp", ["-n", "a.out"], work).split())
    assert seen == {f"{k}:{trace[bit[4]][0] >> bit[0] & 1}" for k, bit in enumerate(found)} != set()


def test_two_cores_compile_into_one_design(tools):
    with eda.workspace() as work:
        for name in ("first", "second"):
            write(export(small_program(), name=name), work)
        (work / "top.v").write_text("module top; first a(); second b(); endmodule\n")
        eda.run("iverilog", ["-g2005", "-s", "top", "top.v", "first.v", "second.v"], work)
        compiled = (work / "a.out").read_text()
    assert '"a" "first"' in compiled
    assert '"b" "second"' in compiled


def test_ports_are_named_after_columns():
    files = export(awkward_program(), name="core")
    inputs = json.loads(files["interface.json"])["inputs"]
    assert [port["column"] for port in inputs] == AWKWARD
    assert [port["port"] for port in inputs[:10]] == [
        *("x_input", "x_signal", "x_1x", "x_a_b", "x_a_b_2"),
        *("x_t_c", "x_a", "x_a_2", "x_x", "x_9"),
    ]
    assert "*/" not in files["core.v"]
    assert "`" not in files["core.v"]


def test_interface_describes_every_port():
    source = Input("AT", Port("AT", 8, signed=True, scale=0.25))
    score = Port("kind", 8, signed=True, scale=0.3, offset=2.0, label="wet")
    index = replace(score, scale=1.0, offset=0.0, label=None, classes=("dry", "wet"))
    files = export(Program((source,), (Output(0, score), Output(0, index))), name="plant")
    word = {"width": 8, "signed": True, "offset": 0}
    assert set(files) == {"plant.v", "plant.vhd", "interface.json", "component.xml"}
    assert json.loads(files["interface.json"]) == {
        "format": 1,
        "core": "tables",
        "top": "plant",
        "latency": 1,
        "inputs": [word | {"column": "AT", "port": "x_at", "scale": 0.25, "fxp": "fxp-s8/2"}],
        "outputs": [
            word
            | {"column": "kind", "port": "y_kind_wet", "scale": 0.3, "offset": 2, "class": "wet"},
            word | {"column": "kind", "port": "y_kind", "scale": 1, "classes": ["dry", "wet"]},
        ],
    }


def test_another_process_writes_the_same_bytes():
    files = export(layered_program(0, 6, [4], 2), name="core")
    script = (
        "import json, programs, wavelut.hw.export as hw;"
        "print(json.dumps(hw.export(programs.layered_program(0, 6, [4], 2), name='core')))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"PYTHONHASHSEED": "7"},
        capture_output=True,
        check=True,
        timeout=120,
    )
    assert json.loads(done.stdout) == files
    assert verilog(layered_program(0, 6, [4], 2), name="core") == files["core.v"]
    assert not any(".py" in text for text in files.values())


@pytest.mark.parametrize("name", ["", "1x", "a__b", "a_", "my core", "é", "../x", "a\n", "n" * 65])
def test_a_name_that_is_no_identifier_is_refused(name):
    with pytest.raises(WavelutError, match="cannot name a core: use up to 64 ASCII letters"):
        export(small_program(), name=name)


@pytest.mark.parametrize("name", ["module", "Signal", "logic", "ieee", "clk", "unsigned"])
def test_a_reserved_name_is_refused(name):
    with pytest.raises(WavelutError, match="the word is reserved"):
        export(small_program(), name=name)
