"""The benches that users take away: for cocotb, in plain Verilog and in plain VHDL-93."""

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
    expected = [script.compared, due, *(script.expected * due[:, None]).T]
    common = {"top": top, "cycles": len(due), "results": int(due.sum())}
    return {
        "inputs.txt": _lines([script.reset, script.valid, *script.codes.T], [*inputs.values()]),
        "expected.txt": _lines(expected, [1, *outputs.values()]),
        "Makefile": fill("bench.mk", **common),
        "test_core.py": fill("test_core.txt", **common, inputs=inputs, outputs=outputs),
        f"{top}_tb.v": fill("bench.v", **common, **_verilog(inputs, outputs)),
        f"{top}_tb.vhd": fill("bench.vhd", **common, **_vhdl(inputs, outputs)),
    }


def netlist_file(design: HdlDesign) -> bytes:
    """A netlist's Verilog, after the line from which the Makefile takes DELAY."""
    return f"// DELAY={design.delay}\n".encode() + design.source


def _lines(columns: list[Ints], widths: list[int]) -> str:
    """A line of binary numbers for each cycle, since VHDL-93 reads no hexadecimal."""
    words = [
        [f"{code:0{width}b}" for code in (codes.astype(np.int64) % (1 << width)).tolist()]
        for codes, width in zip(columns, widths, strict=True)
    ]
    return "".join(f"{' '.join(line)}\n" for line in zip(*words, strict=True))


def _verilog(inputs: dict[str, int], outputs: dict[str, int]) -> dict[str, str]:
    wanted = {f"want_{name}": width for name, width in outputs.items()}
    groups = ("reg ", inputs), ("reg ", wanted), ("wire", outputs)
    results = [name for name in outputs if name != "out_valid"]
    return {
        "declarations": "\n  ".join(
            f"{kind} [{width - 1}:0] {name};"
            for kind, ports in groups
            for name, width in ports.items()
        ),
        "connections": ",\n    ".join(f".{name}({name})" for name in ["clk", *inputs, *outputs]),
        "read_inputs": "\n      ".join(f"read(inputs); {name} = word;" for name in inputs),
        "read_expected": "\n        ".join(f"read(expected); {name} = word;" for name in wanted),
        "comparisons": "\n        ".join(
            f'compare("{name}", {name}, want_{name});' for name in results
        ),
    }


def _vhdl(inputs: dict[str, int], outputs: dict[str, int]) -> dict[str, str]:
    ports, scalars = inputs | outputs, ("rst", "in_valid", "out_valid")
    results = [name for name in outputs if name != "out_valid"]
    return {
        "declarations": "\n  ".join(
            f"signal {name} : std_logic_vector({width - 1} downto 0);"
            for name, width in ports.items()
        ),
        "connections": ",\n    ".join(
            f"{name} => {name}{'(0)' * (name in scalars)}" for name in ["clk", *ports]
        ),
        "read_inputs": "\n      ".join(f"drive({name});" for name in inputs),
        "comparisons": "\n            ".join(f'compare("{name}", {name});' for name in results),
    }
