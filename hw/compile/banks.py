"""Splits a table that is wider than a LUT into banks, on a family with no multiplexers for that.

Synthesis gives such a table about eight four-input LUTs for each bit of 64 words. In banks it takes
five: each bank of 16 words is one LUT, the reset of its flip-flop clears it unless the upper
address bits choose it, and one more LUT joins four banks.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from .cells import Bit, Cell, Force, Lookup, Word
from .values import Time

MOST_ADDRESS_BITS = 8
# With fewer such bits, the decoders and the stage cost more than banks save.
_LEAST_BITS = 6

Place = Callable[[Cell, Time], Word]


@lru_cache(maxsize=4096)
def irregular_bits(entries: tuple[int, ...], lut_inputs: int) -> tuple[int, ...]:
    """The bits that gain from banks: those in which most banks differ, and are not constant."""
    if not lut_inputs < len(entries).bit_length() - 1 <= MOST_ADDRESS_BITS:
        return ()
    words, found = np.array(entries).reshape(-1, 1 << lut_inputs), []
    for bit in range(max(entries).bit_length()):
        column = words >> bit & 1
        varying = {tuple(bank ^ bank[0]) for bank in column if np.ptp(bank)}
        flat = column.ravel()
        needs_all = np.any(flat[::2] != flat[1::2])
        if needs_all and 2 * len(varying) > len(words):
            found.append(bit)
    return tuple(found) if len(found) >= _LEAST_BITS else ()


def selected(entries: Sequence[int], bits: Sequence[int]) -> tuple[int, ...]:
    """The entries with only these `bits`."""
    return tuple(sum((entry >> bit & 1) << k for k, bit in enumerate(bits)) for entry in entries)


def in_banks(
    place: Place, table: Lookup, bits: Sequence[int], lut_inputs: int, read: Time, done: Time
) -> dict[int, Bit]:
    """These `bits` of the table. The banks are `read` in the stage before they are `done`."""
    (address,), size = table.operands, 1 << lut_inputs
    lower, upper = address[:lut_inputs], address[lut_inputs:]
    columns: dict[int, list[Bit]] = {bit: [] for bit in bits}
    for bank in range(1 << len(upper)):
        words, name = table.entries[bank * size : (bank + 1) * size], f"{table.name} bank{bank}"
        used = [bit for bit in bits if any(word >> bit & 1 for word in words)]
        if used:
            others = tuple(int(number != bank) for number in range(1 << len(upper)))
            found = place(Lookup(name, len(used), (lower,), selected(words, used)), read)
            idle = place(Lookup(f"{name} idle", 1, (upper,), others), read)
            chosen = Force(f"{name} chosen", len(used), (found, idle), 0)
            for bit, wire in zip(used, place(chosen, read._replace(delay=0.0)), strict=True):
                columns[bit].append(wire)
    return {
        bit: _joined(place, f"{table.name} bit{bit}", wires, lut_inputs, done)
        for bit, wires in columns.items()
    }


def _joined(place: Place, name: str, wires: list[Bit], lut_inputs: int, done: Time) -> Bit:
    """The XOR of `wires`, of which at most one is set.

    Of an OR, synthesis would make a flip-flop's set, which then takes a site of its own.
    """
    share = done._replace(delay=done.delay / (1 + (len(wires) > lut_inputs)))
    while len(wires) > 1:
        group = tuple(wires[:lut_inputs])
        parities = tuple(number.bit_count() & 1 for number in range(1 << len(group)))
        wires = [*wires[lut_inputs:], *place(Lookup(name, 1, (group,), parities), share)]
    return wires[0]
