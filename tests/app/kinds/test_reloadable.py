import json
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command_line import contents, report_of, statuses, write_table

from wavelut import records
from wavelut.flow.synthesis import synthesize
from wavelut.folder import Folder
from wavelut.model.reloadable.core import Learning
from wavelut.model.reloadable.image import Image
from wavelut.model.scores import rmse
from wavelut.model.training import Training
from wavelut.sim.benches.reloadable.bench import replay
from wavelut.sim.benches.reloadable.script import BusScript
from wavelut.sim.run.simulation import Simulation, netlist_design, rtl_design

FUNCTIONS = (lambda a, b: a * a + b, lambda a, b: np.sin(2 * a) - b, lambda a, b: np.abs(b) - a)
SMALL = "--wavelets", "3", "--passes", "3"


@pytest.fixture
def make(wavelut, tmp_path):
    """Runs a command on a table of one of the FUNCTIONS, into a new folder."""

    def call(command, number, *options, status=0):
        a, b = np.random.default_rng(number).uniform(-2, 2, (2, 200)).round(3)
        columns = {"T (°C)": a, "b */ '\"": b, "y": FUNCTIONS[number](a, b)}
        table = write_table(tmp_path / f"{number}.csv", columns)
        folder = tmp_path / "my dir" / "é" / f"{command} {number}"
        options += ("--until", "generate", "--name", "c") if command == "run" else ()
        result = wavelut(
            command, table, "--target", "y", "-o", folder, *SMALL, *options, status=status
        )
        return result if status else folder

    return call


def attach(folder):
    """The exported loader, on a script in place of a bus."""
    image = records.load_core(Folder(folder)).program
    script = BusScript(image, json.loads((folder / "rtl/interface.json").read_bytes()))
    return (
        image,
        script,
        runpy.run_path(folder / "rtl/c_loader.py")["Core"](script.read, script.write),
    )


@pytest.mark.usefixtures("tools")
@pytest.mark.parametrize(
    ("shape", "fold"),
    [("--method neuron", 6), pytest.param("--method layers --hidden 2", 3, marks=pytest.mark.slow)],
)
def test_one_netlist_takes_three_models_while_samples_flow(wavelut, make, shape, fold):
    folder = make("run", 0, "--core", "programmable", "--fold", fold, *shape.split())
    start, script, loader = attach(folder)
    models = [make("train", 1, *shape.split()), make("train", 2, *shape.split()), folder]
    data = records.load_rows(Folder(folder))[0]
    script.offer(*start.stream(data))
    for model in models:
        script.wait(5)
        loader.load(json.loads(wavelut("image", folder, model).out))
        script.offer(*start.stream(data.take(slice(40))))
    script.wait(20)
    script.reset()
    netlist = synthesize((folder / "rtl/c.v").read_text(), "c", "xc7")
    replay(script, Simulation("icarus", netlist_design(netlist, "c")))

    found = start.outputs[0].decode(script.results).ravel()
    edges, x = [0, *script.commits, len(found)], np.r_[data.x, *[data.x[:40]] * 3]
    for model, first, end in zip([folder, *models], edges, edges[1:], strict=False):
        exact = Training.from_json(records.MODEL.load(Folder(model))["training"]).best.network
        assert end - first >= 5
        assert np.abs(found[first:end] - exact.predict(x[first:end]).ravel()).max() < 0.02


@pytest.mark.usefixtures("tools")
def test_what_a_core_has_learned_becomes_a_run_folder(wavelut, make, tmp_path):
    folder = make("run", 0, "--core", "learning", "--adapt", "centres", "--beta", "0.75")
    start, script, loader = attach(folder)
    data = records.load_rows(Folder(make("train", 1, "--method", "neuron")))[0]
    script.offer(*start.stream(data))
    script.drain()
    loader.freeze()
    dump, new = tmp_path / "learned.json", tmp_path / "new"
    dump.write_text(json.dumps(loader.read_back()))
    replay(script, Simulation("ghdl", rtl_design(folder / "rtl", "c", "ghdl")))

    wavelut("readback", folder, dump, "-o", new)
    found = np.loadtxt(wavelut("predict", new, tmp_path / "1.csv", "--float").out.split()[1:])
    learned = Image.from_json(start.design, json.loads(dump.read_text()))
    assert np.abs(found - learned.predict(data.x, data.inputs).ravel()).max() < 0.01
    assert rmse(found - data.y.ravel()) < 0.3 * rmse(start.predict(data.x, data.inputs) - data.y)
    again = Image.from_json(start.design, json.loads(wavelut("image", folder, new).out))
    assert np.array_equal(*(each.predict(data.x, data.inputs) for each in (again, learned)))
    wavelut("quantize", new, "--core", "tables")

    before = contents(folder)
    assert (
        "would replace the model" in wavelut("readback", folder, dump, "-o", folder, status=2).err
    )
    for text, reason in (
        ("[1", "is no image"),
        ("{}", "lacks the key 'words'"),
        ("[]", "is no image"),
    ):
        dump.write_text(text)
        assert reason in wavelut("readback", folder, dump, "-o", tmp_path / "not", status=2).err
    assert contents(folder) == before
    assert not (tmp_path / "not").exists()


@pytest.mark.usefixtures("tools")
def test_the_steps_work_on_a_core_that_changes_its_kind(wavelut, make, tmp_path):
    folder = make("run", 0, "--core", "learning", "--update-delay", "2", "--fold", "3")
    assert "update delay 2" in wavelut("report", folder).out
    wavelut("generate", folder, "--core", "programmable")
    out = wavelut("verify", folder, "--stage", "rtl", "--sim", "icarus").out
    assert "a sample every 3 clocks" in out
    assert statuses(folder)["rtl icarus"] == "passed"
    found = np.loadtxt(wavelut("predict", folder, tmp_path / "0.csv").out.split()[1:])
    data = records.load_rows(Folder(folder))[0]
    image = records.load_core(Folder(folder)).program
    assert np.array_equal(found, image.predict(data.x, data.inputs).ravel())
    assert report_of(folder)["reloadable"]["multipliers"] == 6

    other = make("train", 1, "--method", "layers")
    assert "hidden neurons is 4" in wavelut("image", folder, other, status=2).err
    assert (
        "--beta is for --core learning" in wavelut("generate", folder, "--beta", "1", status=2).err
    )
    wavelut("generate", folder, "--core", "tables")
    assert {path.suffix for path in (folder / "rtl").iterdir()}.isdisjoint({".py"})
    assert "has no registers" in wavelut("image", folder, other, status=2).err


def test_the_c_header_writes_what_the_python_loader_writes(wavelut, make, tmp_path):
    folder, model = make("run", 0, "--core", "learning"), make("train", 1, "--method", "neuron")
    (tmp_path / "image.h").write_text(wavelut("image", folder, model, "--c").out)
    (tmp_path / "main.c").write_text(
        """#include <stdio.h>
        #include "c_registers.h"
        #include "image.h"
        uint32_t bus[1024], copy[C_IMAGE_WORDS];
        int main(void) {
            if (c_load(bus, c_image) != -1) return 1;
            bus[C_IDENTITY / 4] = c_start[0];
            if (c_load(bus, c_image) || bus[C_COMMAND / 4] != C_COMMIT) return 2;
            c_read_back(bus, copy);
            for (unsigned i = 0; i < C_IMAGE_WORDS; i++) if (copy[i] != c_image[i]) return 3;
            for (int i = 0; i < 1024; i++) printf("%lu\\n", (unsigned long) bus[i]);
        }"""
    )
    compiler = ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-I", folder / "rtl", "main.c"]
    subprocess.run(compiler, cwd=tmp_path, check=True, timeout=60)
    words = list(map(int, subprocess.check_output(tmp_path / "a.out", timeout=60).split()))
    bus, loader = {0: words[0]}, runpy.run_path(folder / "rtl/c_loader.py")["Core"]
    python = loader(bus.get, bus.__setitem__)
    python.load(image := json.loads(wavelut("image", folder, model).out))
    assert python.read_back() == image
    assert words == [bus.get(4 * index, 0) for index in range(1024)]
    with pytest.raises(ValueError, match="belongs to another core"):
        python.load(image | {"identity": 1})


def test_the_core_follows_a_changing_plant_as_the_float_rule_does(tmp_path):
    example = runpy.run_path(Path(__file__).parents[3] / "examples" / "changing_plant.py")
    errors = example["errors"](Learning())
    frozen, exact, fixed = (rmse(error[-2000:]) for error in errors.values())
    assert fixed < 1.1 * exact < 0.2 * frozen
    example["plot"](errors, str(tmp_path / "plot.svg"))
    assert "fixed point" in (tmp_path / "plot.svg").read_text()
