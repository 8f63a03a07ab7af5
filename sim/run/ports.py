"""A core's ports as bits, the way that benches see them."""

from itertools import accumulate

from wavelut.hw.interface import Interface
from wavelut.model.port import Port


def input_widths(interface: Interface) -> dict[str, int]:
    """The width of each input but the clock."""
    control = {"rst": 1, "in_valid": 1} | ({"ce": 1} if interface.clock_enable else {})
    return control | {name: port.width for name, port in interface.inputs.items()}


def output_widths(interface: Interface) -> dict[str, int]:
    control = {"out_valid": 1} | ({"in_ready": 1} if interface.fold > 1 else {})
    return control | {name: port.width for name, port in interface.outputs.items()}


def spans(widths: dict[str, int]) -> dict[str, tuple[int, int]]:
    """The highest and the lowest bit of each port, when they lie side by side in one word."""
    ends = accumulate(widths.values())
    return {name: (end - 1, end - widths[name]) for name, end in zip(widths, ends, strict=True)}


def split(levels: str, widths: dict[str, int]) -> dict[str, str]:
    """Each port's bits, highest first, from a word that `spans` lays out, given lowest first."""
    return {name: levels[low : high + 1][::-1] for name, (high, low) in spans(widths).items()}


def code_of(bits: str, port: Port) -> int | str:
    """The code that the bits stand for, or the bits themselves if some are undefined."""
    if bits.strip("01"):
        return bits
    return int(bits, 2) - (1 << len(bits) if port.signed and bits[0] == "1" else 0)
