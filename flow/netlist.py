"""A flat netlist of one family's cells, and what it costs."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from .devices import FABRICS

# A module of Yosys's JSON format. A bit is a net's number, or one of "0", "1", "x" and "z".
Module = dict[str, Any]
Bit = int | str

# The LUTs that each cell occupies.
_LUTS = {
    **{f"LUT{inputs}": 1 for inputs in range(1, 7)},
    **dict.fromkeys(("LUT6_2", "INV", "SRL16E", "SRLC16E", "SRLC32E", "CFGLUT5"), 1),
    **dict.fromkeys(("RAM32M", "RAM64M"), 4),
    **dict.fromkeys(("RAM32M16", "RAM64M8", "RAM32X16DR8", "RAM64X8SW"), 8),
    "SLICE_LUTX": 1,
    "CCU2C": 2,
    "TRELLIS_DPR16X4": 6,
    "TRELLIS_COMB": 1,
    "SB_LUT4": 1,
    "ICESTORM_LC": 1,
}
_FFS = ("FD", "SLICE_FFX", "TRELLIS_FF", "SB_DFF")
_DSPS = ("DSP48", "MULT18X18", "SB_MAC16", "ICESTORM_DSP")
_RAMS = ("RAMB", "URAM", "DP16KD", "PDPW16KD", "SB_RAM", "SB_SPRAM", "ICESTORM_RAM")


@dataclass(frozen=True)
class Cost:
    """LUTs, flip-flops, DSP blocks and block RAMs, of which one of 36 Kb counts twice."""

    luts: int
    ffs: int
    dsps: int = 0
    rams: int = 0

    @classmethod
    def of(cls, module: Module, lut_inputs: int = 6) -> "Cost":
        cells = module["cells"].values()
        kinds: Mapping[str, int] = Counter(cell["type"] for cell in cells)

        def cells_of(prefixes: tuple[str, ...]) -> int:
            return sum(number for kind, number in kinds.items() if kind.startswith(prefixes))

        luts = sum(_luts(kind, lut_inputs) * number for kind, number in kinds.items())
        packed_ffs = sum(int(cell["parameters"].get("DFF_ENABLE", "0"), 2) for cell in cells)
        rams = cells_of(_RAMS) + cells_of(("RAMB36",))
        return cls(luts + _lone_carries(module), cells_of(_FFS) + packed_ffs, cells_of(_DSPS), rams)


def _luts(kind: str, lut_inputs: int) -> int:
    if ram := re.fullmatch(r"RAM(\d+)X1([SD])", kind):
        return max(int(ram[1]) >> lut_inputs, 1) * (2 if ram[2] == "D" else 1)
    return _LUTS.get(kind, 0)


def _lone_carries(module: Module) -> int:
    """An iCE40 carry shares a logic cell only with a LUT that reads the same two operands."""

    def operands(kind: str, first: str, second: str) -> Counter[tuple[Bit, Bit]]:
        return Counter(
            (cell["connections"][first][0], cell["connections"][second][0])
            for cell in module["cells"].values()
            if cell["type"] == kind
        )

    return (operands("SB_CARRY", "I0", "I1") - operands("SB_LUT4", "I1", "I2")).total()


@dataclass(frozen=True)
class Netlist:
    """`json` is the text that Yosys or nextpnr wrote for the core named `top`."""

    family: str
    top: str
    json: str = field(repr=False)
    log: str = field(default="", repr=False, compare=False)

    @property
    def is_placed(self) -> bool:
        return "arch.name" in self.module().get("settings", {})

    @property
    def cost(self) -> Cost:
        return Cost.of(self.module(), FABRICS[self.family].lut_inputs)

    def module(self) -> Module:
        """A fresh copy of the one module."""
        (module,) = json.loads(self.json)["modules"].values()
        return module


def unused_nets(module: Module) -> Iterator[int]:
    """Numbers for new nets."""
    buses = [net["bits"] for net in (*module["netnames"].values(), *module["ports"].values())]
    buses += [bits for cell in module["cells"].values() for bits in cell["connections"].values()]
    return count(max(bit for bits in buses for bit in bits if isinstance(bit, int)) + 1)


def add_cell(
    module: Module,
    name: str,
    kind: str,
    parameters: dict[str, str],
    inputs: dict[str, Bit],
    outputs: dict[str, Bit],
) -> None:
    module["cells"][name] = {
        "type": kind,
        "parameters": parameters,
        "port_directions": dict.fromkeys(inputs, "input") | dict.fromkeys(outputs, "output"),
        "connections": {pin: [bit] for pin, bit in (inputs | outputs).items()},
    }


def real_cells(module: Module) -> dict[str, Any]:
    """The cells without $scopeinfo, which is only a note on the hierarchy that was flattened."""
    return {name: cell for name, cell in module["cells"].items() if cell["type"] != "$scopeinfo"}


def design_text(module: Module, top: str) -> str:
    """The JSON of a design that consists of this module, for a placer or Yosys to read."""
    return json.dumps({"modules": {top: module | {"cells": real_cells(module)}}})
