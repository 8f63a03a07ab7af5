"""A flat netlist of one family's cells, and what it costs."""

import json
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from . import families

# A module of Yosys's JSON format. A bit is a net's number, or one of "0", "1", "x" and "z".
Module = dict[str, Any]
Bit = int | str


class Primitive(NamedTuple):
    """A library cell with one output pin.

    `inputs` maps each input pin to a constant, "0" or "1", or to the role of the signal it takes.
    """

    kind: str
    parameters: dict[str, str]
    inputs: dict[str, str]
    output: str


@dataclass(frozen=True)
class Cost:
    """LUT sites, flip-flops, DSP blocks and block RAMs. A block RAM of 36 Kb counts as two."""

    luts: int
    ffs: int
    dsps: int = 0
    rams: int = 0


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
        return families.find(self.family).cost(self.module())

    def module(self) -> Module:
        """The netlist's only module, as a new copy that the caller may change."""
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


def add_pad_buffers(module: Module, buffered: Container[Bit] = ()) -> None:
    """Put an IBUF or an OBUF behind each bit of a port, unless it is `buffered` already."""
    nets = unused_nets(module)
    for name, port in module["ports"].items():
        for index, bit in enumerate(port["bits"]):
            if bit not in buffered:
                pad = port["bits"][index] = next(nets)
                is_input = port["direction"] == "input"
                kind, source, result = ("IBUF", pad, bit) if is_input else ("OBUF", bit, pad)
                add_cell(module, f"{kind.lower()}${pad}", kind, {}, {"I": source}, {"O": result})
        module["netnames"][name] = {"bits": list(port["bits"])}


def real_cells(module: Module) -> dict[str, Any]:
    """The cells without $scopeinfo, which is only a note on the hierarchy that was flattened."""
    return {name: cell for name, cell in module["cells"].items() if cell["type"] != "$scopeinfo"}


def design_text(module: Module, top: str) -> str:
    """The JSON of a design that consists of this module, for a placer or Yosys to read."""
    return json.dumps({"modules": {top: module | {"cells": real_cells(module)}}})
