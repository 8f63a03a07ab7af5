"""A block RAM of any family, whose ports may differ in width.

Where hardware leaves a read undefined, because another port writes the same bits, the model
inverts them. An X would also spoil logic that rightly ignores the value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from wavelut.sim.netlist.gates import LOW, NetlistCell, join

from .common import word

# What a port puts out while it writes.
WriteMode = Literal["old", "new", "hold"]


@dataclass(frozen=True)
class WritePort:
    """`enables` has an entry for each bit of `data`.

    With `shows_old`, the other port reads the old word during a write, instead of undefined bits.
    """

    port: str
    clock: str
    address: Sequence[str]
    data: Sequence[str]
    enables: Sequence[str]
    mode: WriteMode = "old"
    shows_old: bool = False


@dataclass(frozen=True)
class ReadPort:
    """`outputs` has None for an open pin. The reset wins over `enable`."""

    port: str
    clock: str
    address: Sequence[str]
    outputs: Sequence[str | None]
    enable: str
    reset: str = LOW
    reset_is_asynchronous: bool = False
    reset_value: int = 0
    start: int = 0


def both(first: str, second: str) -> str:
    return LOW if LOW in (first, second) else f"({first} & {second})"


def block_ram(
    cell: NetlistCell,
    size: int,
    contents: int,
    reads: Sequence[ReadPort],
    writes: Sequence[WritePort],
) -> None:
    """A memory of `size` bits. Word k of a port that is w bits wide starts at bit k * w."""
    reads = [read for read in reads if any(read.outputs)]
    writes = [write for write in writes if set(write.enables) - {LOW}]
    if not reads:
        return
    memory = cell.state(size, contents, is_constant=not writes)
    for write in writes:
        target, mask = word(memory, write.address, len(write.data)), join(write.enables)
        written = f"{target} & ~{mask} | {join(write.data)} & {mask}"
        cell.write(target, write.clock, written, _is_active(write))
    for read in reads:
        _read(cell, memory, read, writes)


def _read(cell: NetlistCell, memory: str, read: ReadPort, writes: Sequence[WritePort]) -> None:
    width, enable = len(read.outputs), read.enable
    value = word(memory, read.address, width)
    for write in writes:
        if write.port != read.port:
            if not write.shows_old:
                value = f"({value} ^ {_as_seen(cell, read, write, write.enables)})"
        elif write.mode == "new":
            mask, data = (_as_seen(cell, read, write, bits) for bits in (write.enables, write.data))
            value = f"({value} & ~{mask} | {data} & {mask})"
        elif write.mode == "hold":
            enable = f"{enable} & !{_is_active(write)}"
    latch = cell.state(width, read.start)
    reset = read.reset, f"{width}'d{read.reset_value}"
    cell.update(
        latch,
        read.clock,
        value,
        enable=enable,
        reset=reset,
        asynchronous=read.reset_is_asynchronous,
    )
    cell.drive(read.outputs, latch)


def _is_active(write: WritePort) -> str:
    return f"({' | '.join(dict.fromkeys(write.enables))})"


def _as_seen(cell: NetlistCell, read: ReadPort, write: WritePort, bits: Sequence[str]) -> str:
    """The written `bits` at their places in the word being read. Other places are 0."""
    shared, width = min(len(read.address), len(write.address)), len(read.outputs)
    same = f"{join(read.address[-shared:])} == {join(write.address[-shared:])}"
    moved = join(bits)
    if lane := write.address[:-shared]:
        moved += f" << {join(lane)} * {len(bits)}"
    if lane := read.address[:-shared]:
        moved += f" >> {join(lane)} * {width}"
    wide = cell.wire(f"{_is_active(write)} && {same} ? {moved} : {LOW}", max(width, len(bits)))
    return f"{wide}[{width - 1}:0]" if len(bits) > width else wide
