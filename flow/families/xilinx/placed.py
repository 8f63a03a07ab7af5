"""A netlist from nextpnr's Xilinx placers, turned back into the primitives that it was made of.

The placer notes each cell's primitive in X_ORIG_TYPE, and each pin's in X_ORIG_PORT_*.
"""

import re
from collections.abc import Iterator
from typing import Any

from wavelut.flow.netlist import Bit, Module, add_cell, unused_nets
from wavelut.model.errors import WavelutError

from .before_packing import Unfit, check_start_values

_CONSTANTS = {"PSEUDO_GND": "0", "PSEUDO_VCC": "1"}
# A pin that both list is low, as `checked_fasm` sees to.
_TIED_PINS = {"DSP_VCC_PINS": "1", "DSP_GND_PINS": "0"}
# A shift register's X_ORIG_PORT_A* are out of date: its address starts at the LUT's pin A2.
_SHIFT_ADDRESSES = {
    "SRL16E": {f"A{index + 2}": f"A{index}" for index in range(4)},
    "SRLC32E": {f"A{index + 2}": f"A[{index}]" for index in range(5)},
}
_PIN = re.compile(r"(\w+?)(?:\[(\d+)\])?")


def restore(module: Module) -> Module:
    """The module in terms of primitives.

    A cell that names no primitive keeps its type, so that simulation refuses it by name.
    """
    try:
        check_start_values(module)
    except Unfit as fault:
        raise WavelutError(str(fault)) from None
    constants = {
        bit: _CONSTANTS[cell["type"]]
        for cell in module["cells"].values()
        if cell["type"] in _CONSTANTS
        for bit in cell["connections"]["Y"]
    }
    restored: Module = module | {"cells": {}}
    nets = unused_nets(module)
    for name, cell in module["cells"].items():
        if cell["type"] not in (*_CONSTANTS, "PAD"):
            restored["cells"][name] = primitive = _primitive(cell, constants, nets)
            _apply_inversions(restored, name, primitive, nets)
    return restored


def _primitive(cell: dict[str, Any], constants: dict[Bit, str], nets: Iterator[int]) -> Module:
    attributes = cell["attributes"]
    kind = attributes.get("X_ORIG_TYPE", cell["type"]).strip()
    bits = {pin: constants.get(on[0], on[0]) for pin, on in cell["connections"].items() if on}
    for attribute, value in _TIED_PINS.items():
        bits |= dict.fromkeys(attributes.get(attribute, "").split(), value)
    origins = {pin: attributes.get(f"X_ORIG_PORT_{pin}", "") for pin in bits}
    if kind in _SHIFT_ADDRESSES:
        origins = {pin: origin for pin, origin in origins.items() if not pin.startswith("A")}
        origins |= _SHIFT_ADDRESSES[kind]
    connections: dict[str, list[Bit]] = {}
    directions = {}
    for pin, origin in origins.items():
        direction = cell["port_directions"].get(pin, "input")
        # The router may serve several inputs of a LUT from one pin.
        for name, index in map(_split, origin.split()):
            directions[name] = direction
            bus = connections.setdefault(name, [])
            while len(bus) <= index:
                bus.append(next(nets) if direction == "output" else "0")
            bus[index] = bits.get(pin, "0")
    # openXC7 takes a constant off the pin that starts a carry chain.
    if start := cell["parameters"].get("PRECYINIT_CONST", "").strip():
        connections["CYINIT"], directions["CYINIT"] = [start[-1]], "input"
    return {
        "type": kind,
        "parameters": dict(cell["parameters"]),
        "port_directions": directions,
        "connections": connections,
    }


def _split(pin: str) -> tuple[str, int]:
    match = _PIN.fullmatch(pin)
    return (match[1], int(match[2] or 0)) if match else (pin, 0)


def _apply_inversions(module: Module, name: str, cell: Module, nets: Iterator[int]) -> None:
    """Replace each IS_..._INVERTED parameter by an inverter, or flip the pin's constant.

    The placer ties a pin low by tying it high and marking it as inverted.
    """
    for parameter, mask in list(cell["parameters"].items()):
        inversion = re.fullmatch(r"IS_(.+)_INVERTED", parameter)
        if not inversion:
            continue
        pin, first = _split(inversion[1])
        if pin not in cell["connections"]:
            continue
        del cell["parameters"][parameter]
        bus = cell["connections"][pin]
        for index, flag in zip(range(first, len(bus)), reversed(mask.strip()), strict=False):
            if flag != "1":
                continue
            if bus[index] in ("0", "1"):
                bus[index] = "1" if bus[index] == "0" else "0"
            else:
                source, bus[index] = bus[index], next(nets)
                add_cell(
                    module, f"{name}${pin}${index}", "INV", {}, {"I": source}, {"O": bus[index]}
                )
