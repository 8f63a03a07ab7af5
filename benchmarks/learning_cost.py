"""What the learning core costs, and how fast it runs. Writes a table of docs/learning.md.

python benchmarks/learning_cost.py DATA
"""

import json
import sys
from pathlib import Path

import numpy as np
from experiments.common import load_series
from harness import publish, table
from learning import DELAY, PAGE, chosen, untaught

from wavelut.flow import parts
from wavelut.flow.placement import place
from wavelut.flow.synthesis import reference_cost, synthesize
from wavelut.hw.reloadable.export import export
from wavelut.model.dataset import Dataset
from wavelut.model.methods.online import Learner
from wavelut.model.methods.options import NeuronOptions
from wavelut.model.reloadable.core import Learning, design_for
from wavelut.model.reloadable.image import Image


def one_input() -> Image:
    x = np.linspace(-1, 1, 200)[:, None]
    data = Dataset(("x",), ("y",), x, np.sin(3 * x))
    network = Learner(data, NeuronOptions(wavelets=8)).network()
    return design_for(network, data, fold=8, learning=Learning(delay=DELAY))


def rows(name: str, image: Image) -> list[list[str]]:
    files, part = export(image, name="core"), parts.parse("lfe5u-85f-8")
    interval = json.loads(files["interface.json"])["interval"]
    netlist = synthesize(files["core.v"], "core", part)
    placed = place(netlist, part)
    assert placed.bitstream and not placed.untimed
    speed = [f"{placed.fmax_mhz:.0f} MHz", f"{placed.fmax_mhz / interval:.1f} million"]
    return [
        [name, where, f"{cost.luts:,}", f"{cost.ffs:,}", f"{cost.dsps}", f"{interval:g}", *timing]
        for where, cost, timing in (
            ("UltraScale+", reference_cost(files["core.v"], "core"), ["not placed", ""]),
            ("ECP5-85, speed 8", netlist.cost, speed),
        )
    ]


if __name__ == "__main__":
    data, _ = load_series(Path(sys.argv[1]), "mackey_glass")
    found = rows("45 RASP wavelets, 9 inputs", untaught(data, *chosen(data)))
    found += rows("8 adaptive wavelets, 1 input", one_input())
    header = [
        "core",
        "part",
        "LUT sites",
        "flip-flops",
        "DSPs",
        "clocks a sample",
        "Fmax",
        "samples a second",
    ]
    publish(PAGE, "cost", table(header, found))
