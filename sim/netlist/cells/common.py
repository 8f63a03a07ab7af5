"""The pieces that the cells of all families are made of."""

from collections.abc import Sequence
from typing import Any

from wavelut.sim.netlist.gates import HIGH, NetlistCell, join


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{index}" for index in range(count)]


def lut(cell: NetlistCell, table: str, inputs: Sequence[str], output: str) -> None:
    cell.assign(output, cell.lookup(cell.number(table), [cell.pin(name) for name in inputs]))


def mux(cell: NetlistCell, select: str, low: str, high: str, output: str) -> None:
    cell.assign(output, f"{cell.pin(select)} ? {cell.pin(high)} : {cell.pin(low)}")


def buffer(cell: NetlistCell, source: str, output: str, *, enable: str = "") -> None:
    if cell.pin(enable, HIGH) != HIGH:
        cell.refuse(f"a connected {enable}")
    cell.assign(output, cell.pin(source))


def product(cell: NetlistCell, first: str, second: str, width: int) -> str:
    """Two signed factors, multiplied to a word of `width` bits."""
    return cell.wire(f"$signed({first}) * $signed({second})", width)


def dsp_register(
    cell: NetlistCell, value: str, width: int, reset: str, name: str = "", **controls: Any
) -> str:
    """A register on pin CLK that the pin `reset` clears. It is a new one unless `name` is given."""
    name = name or cell.state(width, 0)
    cell.update(name, cell.pin("CLK"), value, reset=(cell.pin(reset), f"{width}'d0"), **controls)
    return name


def lut_ram(
    cell: NetlistCell,
    start: int,
    clock: str,
    enable: str,
    address: Sequence[str],
    data: Sequence[str],
) -> str:
    """A memory that is written at the clock, for `word` to read at any time."""
    memory = cell.state(len(data) << len(address), start)
    cell.write(word(memory, address, len(data)), clock, join(data), enable)
    return memory


def word(memory: str, address: Sequence[str], width: int) -> str:
    """A word of a memory that is one long vector."""
    return f"{memory}[{join(address)}{f' * {width} +: {width}' if width > 1 else ''}]"
