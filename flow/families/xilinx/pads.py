"""The I/O and clock buffers that Xilinx placers expect in a top level."""

from wavelut.flow.netlist import Bit, Module, add_cell, add_pad_buffers, unused_nets

_PAD_PINS = {"IBUFDS": ("I", "IB"), "IBUF": ("I",), "OBUF": ("O",)}


def add_buffers(module: Module) -> None:
    """Put a buffer behind every port that has none, and before the flip-flops' clocks."""
    add_pad_buffers(module, _bits(module, _PAD_PINS))
    cells, nets = module["cells"], unused_nets(module)
    for clock in sorted(_clocks(module) - _bits(module, {"BUFG": ("O",)}), key=str):
        driven = next(nets)
        for cell in cells.values():
            for pin, bits in cell["connections"].items():
                if cell["port_directions"][pin] == "input":
                    bits[:] = [driven if bit == clock else bit for bit in bits]
        add_cell(module, f"bufg${driven}", "BUFG", {}, {"I": clock}, {"O": driven})


def clock_port(module: Module) -> str | None:
    """The port from which the flip-flops' clock comes, through buffers or directly."""
    sources = {
        cell["connections"]["O"][0]: cell["connections"]["I"][0]
        for cell in module["cells"].values()
        if cell["type"] in ("BUFG", "IBUF", "IBUFDS")
    }
    for bit in _clocks(module):
        while bit in sources:
            bit = sources[bit]
        for name, port in module["ports"].items():
            if port["bits"] == [bit]:
                return str(name)
    return None


def _clocks(module: Module) -> set[Bit]:
    return _bits(module, dict.fromkeys(("FDRE", "FDSE", "FDCE", "FDPE"), ("C",)))


def _bits(module: Module, pins: dict[str, tuple[str, ...]]) -> set[Bit]:
    return {
        cell["connections"][pin][0]
        for cell in module["cells"].values()
        for pin in pins.get(cell["type"], ())
    }
