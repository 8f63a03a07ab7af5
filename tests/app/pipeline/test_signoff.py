"""The checks that `verify` adds to its benches, through the command line."""

import json
import re
import shutil
import subprocess

import pytest
from command_line import statuses

from wavelut.flow import toolchain

pytestmark = pytest.mark.usefixtures("tools")
QUICK = "--stage", "rtl", "--sim", "icarus"


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count
    path.write_text(text)


def test_a_wrong_fxp_fails_verify(wavelut, folder):
    edit(folder / "rtl/interface.json", r'"fxp": "[^"]*"', '"fxp": "fxp-u3/1"')
    assert "the fxp 'fxp-u3/1' of port" in wavelut("verify", folder, *QUICK, status=1).out
    assert (statuses(folder)["rtl icarus"], statuses(folder)["files"]) == ("passed", "failed")


def test_a_fault_on_one_input_in_both_languages_fails_the_proof_alone(wavelut, folder):
    first, second = json.loads((folder / "rtl/interface.json").read_bytes())["inputs"]
    a, b, top = first["port"], second["port"], first["width"] - 1
    rare = f"{0x9E3779B97F4A:b}"[: first["width"] + second["width"]]
    verilog = f"wire [{top}:0] trap = {{{a}, {b}}} == 'b{rare} ? ~{a} : {a};"
    vhdl = f"signal trap : std_logic_vector({top} downto 0);\nbegin\n"
    vhdl += f'trap <= not {a} when {a} & {b} = "{rare}" else {a};'
    for suffix, start, trap in (
        ("v", "\n);\n", f"\n);\n{verilog}"),
        ("vhd", "\nbegin\n", f"\n{vhdl}"),
    ):
        path = folder / f"rtl/plant_core.{suffix}"
        head, body = path.read_text().split(start, 1)
        path.write_text(f"{head}{trap}\n" + re.sub(rf"\b{a}\b", "trap", body))
    wavelut("verify", folder, *QUICK, "--formal", "--allow-skips", status=1)
    found = statuses(folder)
    assert (found["rtl icarus"], found["program formal"]) == ("passed", "failed")
    assert found["rtl formal"] != "failed"


@pytest.mark.skipif(not shutil.which("ghdl"), reason="ghdl is not installed")
def test_a_fault_in_the_vhdl_alone_differs_from_the_program(wavelut, folder):
    edit(folder / "rtl/plant_core.vhd", r"y_y <= (.*);", r"y_y <= not \1;")
    result = wavelut("verify", folder, *QUICK, "--formal", status=1)
    assert "the VHDL differs from the Program: port y_y" in result.out


@pytest.mark.slow
def test_coverage_is_of_the_core_alone_and_verilators_tool_reads_it(wavelut, folder):
    unused = "reg never = 0;\nalways @(posedge clk) if (never) never <= 0;\nendmodule"
    edit(folder / "rtl/plant_core.v", "endmodule", unused)
    assert "toggles are hit" in wavelut("verify", folder, *QUICK, "--coverage").out
    bench, lines = folder / "testbench", (folder / "rtl/plant_core.v").read_text().splitlines()
    counts = dict(re.findall(r"(?m)^DA:(\d+),(\d+)", (bench / "coverage.info").read_text()))
    assert "never" in lines[max(map(int, counts)) - 1] and counts[max(counts, key=int)] == "0"
    assert sum(count != "0" for count in counts.values()) > 0.8 * len(counts)
    tool = toolchain.prefix() / "bin/verilator_coverage_bin_dbg"
    subprocess.run([tool, "--annotate", "marked", "coverage.dat"], cwd=bench, check=True)
    assert re.search(r"%\d+ +reg never", (bench / "marked/plant_core.v").read_text())


@pytest.mark.slow
def test_timing_with_a_pins_file(wavelut, folder, tmp_path):
    interface = json.loads((folder / "rtl/interface.json").read_bytes())
    ports = ["clk", "rst", "in_valid", "out_valid"]
    for port in interface["inputs"] + interface["outputs"]:
        ports += [f"{port['port']}[{bit}]" for bit in range(port["width"])]
    pins = [21, 1, 2, 3, 4, 7, 8, 9, 10, 11, 12, 19, 20, 22, 23, 24, 25, 26, 28, 29, 31, 32, 33, 34]
    pins += [37, 38, 39, 41, 42, 43, 44, 45, 47, 48, 49, 50, 52, 56, 58, 60, 61, 62, 63, 64]
    lines = (f"set_io {port} {pin}\n" for port, pin in zip(ports, pins, strict=False))
    (tmp_path / "pins.pcf").write_text("".join(lines))
    wavelut("build", folder, "--part", "hx1k", "--pins", tmp_path / "pins.pcf")
    timing = "verify", folder, "--stage", "placed", "--timing"
    assert "samples match with the placer's delays" in wavelut(*timing).out
    too_fast = wavelut(*timing, "--timing-clock", 500, status=1).out
    assert "FAILED   stage timing on icarus: with the placer's delays at 500 MHz" in too_fast


def test_a_netlist_serves_again_until_it_or_the_verilog_changes(wavelut, folder):
    def synthesizes(status=0):
        how = "--stage", "synth", "--part", "lfe5u-12f"
        return "Synthesizing" in wavelut("verify", folder, *how, status=status).err

    assert synthesizes() and not synthesizes()
    (folder / "lfe5u-12f/synth.json").unlink()
    assert synthesizes()
    edit(folder / "rtl/plant_core.v", r"assign y_y = (.*);", r"assign y_y = ~(\1);")
    assert synthesizes(status=1) and not synthesizes(status=1)
