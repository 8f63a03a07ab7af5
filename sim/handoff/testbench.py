"""The stand-alone benches: for cocotb, in plain Verilog and in plain VHDL-93."""

from functools import partial

import numpy as np

from wavelut.hw.interface import Interface
from wavelut.model.arrays import Ints
from wavelut.sim.run.ports import input_widths, output_widths
from wavelut.sim.run.simulators import HdlDesign
from wavelut.sim.stimulus.cycles import Script
from wavelut.sim.templates import fill


def files(script: Script, interface: Interface) -> dict[str, str]:
    """The text of each file of testbench/. All three benches read the same two vector files."""
    top = interface.top
    inputs, outputs = input_widths(interface), output_widths(interface)
    due = script.due & script.compared
    expected = [script.compared, due, *[script.ready] * (interface.fold > 1)]
    expected += [*(script.expected * due[:, None]).T]
    values = {"top": top, "inputs": inputs, "outputs": outputs}
    text = partial(fill, **values, cycles=len(due), results=int(due.sum()))
    return {
        "inputs.txt": _lines(
            script.driven(clock_enable=interface.clock_enable), [*inputs.values()]
        ),
        "expected.txt": _lines(expected, [1, *outputs.values()]),
        "Makefile": text("bench.mk"),
        "test_core.py": text("test_core.txt"),
        f"{top}_tb.v": text("bench.v"),
        f"{top}_tb.vhd": text("bench.vhd"),
    }


def netlist_file(design: HdlDesign) -> bytes:
    """A netlist's Verilog, after the line from which the Makefile takes DELAY."""
    return f"// DELAY={design.delay}\n".encode() + design.source


def _lines(columns: list[Ints], widths: list[int]) -> str:
    """A line of binary numbers for each cycle, since VHDL-93 reads no hexadecimal."""
    characters = []
    for codes, width in zip(columns, widths, strict=True):
        bits = codes.astype(np.int64) >> np.arange(width)[::-1, None] & 1
        characters += [*(bits + ord("0")).astype(np.uint8), np.full(len(codes), ord(" "), np.uint8)]
    characters[-1][:] = ord("\n")
    return np.array(characters).T.tobytes().decode()
