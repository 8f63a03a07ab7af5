"""Exported cores, and references for them, for the tests of flow and sim."""

import json
from dataclasses import dataclass
from pathlib import Path

from programs import random_codes

from wavelut.flow.synthesis import synthesize
from wavelut.hw.export import export
from wavelut.sim.verify import Reference, check_netlist, check_rtl


def reference_for(program, rows=40, vectors=50):
    """A Reference for a Program with unscaled ports. Its float network is a third of a step off."""
    columns = [port.column for port in program.unrolled.inputs]
    x = random_codes(program.unrolled, rows).astype(float)
    predictions = program.predict(x, columns) + 1 / 3
    return Reference(program, columns, x, predictions, [0.5] * len(program.outputs), vectors)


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

    def check_rtl(self, simulator="icarus"):
        return check_rtl(self.reference, self.rtl, simulator)

    def check_netlist(self, netlist, simulator="icarus"):
        return check_netlist(self.reference, self.rtl, netlist, simulator)
