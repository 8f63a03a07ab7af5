"""The stand-alone benches pass only for their own core, and need no wavelut."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import cocotb
import find_libpython
import pytest
from cores import Core, change_one_word, reference_for
from programs import small_program

from wavelut.flow import tools as eda
from wavelut.flow.parts import parse
from wavelut.flow.placement import place
from wavelut.sim.handoff import testbench
from wavelut.sim.run.simulation import netlist_design

pytestmark = pytest.mark.usefixtures("tools")
COMMANDS = {
    "cocotb on icarus": "PYTHONOPTIMIZE=1 make SIM=icarus",
    "cocotb on ghdl": "make SIM=ghdl",
    "cocotb on verilator": "make SIM=verilator",
    "verilog": "iverilog -g2005 -o bench plant_tb.v ../rtl/plant.v && vvp bench",
    "vhdl": "ghdl -a --std=93 ../rtl/plant.vhd plant_tb.vhd && ghdl --elab-run --std=93 plant_tb",
}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Variables for a virtual environment that holds cocotb and no wavelut."""
    if not find_libpython.find_libpython():
        pytest.skip("cocotb's makefiles need a Python with its shared library")
    home = tmp_path_factory.mktemp("only-cocotb")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True, timeout=60)
    (packages,) = home.glob("lib/python*/site-packages")
    for package in Path(cocotb.__file__).parents[1].iterdir():
        if "wavelut" not in package.name and package.suffix != ".pth":
            (packages / package.name).symlink_to(package)
    script = home / "bin" / "cocotb-config"
    script.write_text('#!/bin/sh\nexec python -m cocotb_tools.config "$@"\n')
    script.chmod(0o755)
    variables = {"PATH": f"{home / 'bin'}:{eda.folder()}:{os.environ['PATH']}"}
    assert "No module named" in shell("python -c 'import wavelut'", home, variables).stdout
    return variables


def shell(command, folder, variables):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, shell=True, cwd=folder, env=variables, timeout=600, **streams)


@pytest.fixture
def core(tmp_path):
    core = Core(reference_for(small_program()), tmp_path / "my dir" / "é")
    bench = core.bench()
    (core.folder / "testbench").mkdir()
    for name, text in testbench.files(bench.first_script(), bench.interface).items():
        (core.folder / "testbench" / name).write_text(text)
    return core


@pytest.fixture
def run(core, environment):
    def call(command, *, fails_with=None):
        if "ghdl" in command and not shutil.which("ghdl"):
            pytest.skip("ghdl is not installed")
        done = shell(command, core.folder / "testbench", environment)
        assert bool(done.returncode) == bool(fails_with), done.stdout
        assert (fails_with or "results match") in done.stdout

    return call


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * ("verilator" in n)) for n in COMMANDS]
)
def test_a_bench_passes_and_then_fails_for_an_older_file_of_another_core(core, run, name):
    run(COMMANDS[name])
    change_one_word(core)
    for path in core.rtl.iterdir():
        os.utime(path, (0, 0))
    run(COMMANDS[name], fails_with="port y_y is")


@pytest.mark.parametrize("name", ["cocotb on icarus", "verilog", "vhdl"])
def test_one_wrong_vector_fails_and_so_does_a_short_file(core, run, name):
    path = core.folder / "testbench" / "expected.txt"
    lines = path.read_text().splitlines(keepends=True)
    last = max(number for number, line in enumerate(lines) if line.startswith("1 1"))
    wrong = f"{lines[last][:-2]}{1 - int(lines[last][-2])}\n"
    path.write_text("".join([*lines[:last], wrong, *lines[last + 1 :]]))
    run(COMMANDS[name], fails_with=f"cycle {last}: port y_y is")
    path.write_text("".join(lines[:last]))
    complaints = {"verilog": "missing or damaged", "vhdl": "simulation failed"}
    run(COMMANDS[name], fails_with=complaints.get(name, "expected.txt has"))


@pytest.mark.slow
def test_the_same_vectors_serve_after_synthesis_and_placement(core, run):
    netlist = core.synthesize("ecp5")
    for stage in netlist, place(netlist, parse("lfe5u-12f")).netlist:
        design = netlist_design(stage, "plant")
        (core.folder / "gates.v").write_bytes(testbench.netlist_file(design))
        run("make NETLIST=../gates.v")
        run(f"iverilog -Pplant_tb.DELAY={design.delay} plant_tb.v ../gates.v && vvp a.out")


def test_make_never_succeeds_without_a_simulation(run):
    run("make RTL=elsewhere", fails_with="elsewhere/plant.v is missing")
    run("make TOPLEVEL_LANG=vhdl", fails_with="icarus does not read vhdl")
