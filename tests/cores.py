"""Exported cores, and references for them, for the tests of flow and sim."""

import json
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from programs import random_codes

from wavelut.flow.synthesis import synthesize
from wavelut.hw.export import export, probes
from wavelut.hw.interface import Interface
from wavelut.sim.benches.tables import TablesBench
from wavelut.sim.run.simulation import carry_out, netlist_design, rtl_design
from wavelut.sim.stimulus.reference import Reference


def reference_for(program, rows=40, vectors=50, seed=0):
    """A Reference for a Program with unscaled ports. Its float network is a third of a step off."""
    columns = [port.column for port in program.unrolled.inputs]
    x = random_codes(program.unrolled, rows).astype(float)
    predictions = program.predict(x, columns) + 1 / 3
    return Reference(program, columns, x, predictions, [0.5] * len(program.outputs), vectors, seed)


@dataclass
class Core:
    """A core named `plant` in `folder`/rtl, to edit and to check."""

    reference: Reference
    folder: Path

    def __post_init__(self):
        self.rtl = self.folder / "rtl"
        self.rtl.mkdir(parents=True)
        for name, text in export(self.reference.program, name="plant").items():
            (self.rtl / name).write_text(text, encoding="utf-8")

    def read(self, name):
        return (self.rtl / name).read_text(encoding="utf-8")

    def edit(self, name, change):
        before = self.read(name)
        after = change(before)
        assert after != before
        (self.rtl / name).write_text(after, encoding="utf-8")

    def edit_interface(self, change):
        interface = json.loads(self.read("interface.json"))
        change(interface)
        (self.rtl / "interface.json").write_text(json.dumps(interface))

    def synthesize(self, family):
        return synthesize(self.read("plant.v"), "plant", family)

    def bench(self):
        located = partial(probes, self.reference.program, name="plant")
        return TablesBench(self.reference, Interface.read(self.rtl), located)

    def check_rtl(self, simulator="icarus", timeout=None):
        bench = self.bench()
        design = partial(rtl_design, self.rtl, bench.interface.top, simulator)
        return carry_out(bench, "rtl", simulator, design, timeout=timeout)

    def check_netlist(self, netlist, simulator="icarus"):
        stage = "placed" if netlist.is_placed else "synth"
        return carry_out(self.bench(), stage, simulator, partial(netlist_design, netlist, "plant"))


def check_rtl(reference, rtl, simulator):
    """Simulate a core of any name."""
    bench = TablesBench(reference, Interface.read(rtl))
    return carry_out(
        bench, "rtl", simulator, partial(rtl_design, rtl, bench.interface.top, simulator)
    )


def passed(check):
    if check.status == "skipped" and "ghdl is not installed" in check.detail:
        pytest.skip(check.detail)
    assert check.status == "passed", check.detail
    return check


def change_one_word(core, table="h0_b", bit=0, files=("plant.v", "plant.vhd")):
    """Flip a bit of one word of a table of `small_program`. Rounding can hide the default one."""
    patterns = {
        "plant.v": (rf"(?s)(rom_table_{table} =.*?\d+'d)(\d+)", 1 << bit),
        "plant.vhd": (rf'(constant rom_table_{table}[^"]*"\d*)(\d)(?=\d{{{bit}}}")', 1),
    }

    def flip(pattern, mask, text):
        return re.sub(pattern, lambda word: f"{word[1]}{int(word[2]) ^ mask}", text)

    for name in files:
        core.edit(name, partial(flip, *patterns[name]))
