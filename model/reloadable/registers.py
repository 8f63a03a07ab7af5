"""The register map. An address is, from the top: a bank's number, a slot in it, two zero bits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from wavelut.model.errors import WavelutError
from wavelut.model.program import Range

from .design import GROUPS, WORD_BITS, Design, Parameters

# The addresses in bank 0.
IDENTITY, COMMAND, FROZEN = 0, 4, 8
COMMIT, CAPTURE = 1, 2
WORD_MASK = (1 << WORD_BITS) - 1


class RegisterBank(NamedTuple):
    """Parameters that share a memory: one lane's of a group, or a single one."""

    group: str
    indices: range


class MappedRegister(NamedTuple):
    name: str
    address: int
    group: str
    position: int
    values: Range


class RegisterMap:
    """`banks` begins with bank 1. An image holds a word for each of the `registers`, in order."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.banks = [
            RegisterBank(group, range(index, index + 1))
            for group, size in design.counts.items()
            if group not in GROUPS
            for index in range(size)
        ]
        lanes = [lane for neuron in range(len(design.neurons)) for lane in design.lanes(neuron)]
        self.banks += [RegisterBank(group, lane) for lane in lanes for group in design.groups]
        self.slot_bits = max((design.fold - 1).bit_length(), 2)
        self.address_bits = len(self.banks).bit_length() + self.slot_bits + 2
        names = _names(design)
        self.registers = [
            MappedRegister(
                f"{names[group][index]}_{group}",
                (number << self.slot_bits | slot) << 2,
                group,
                index,
                design.held(group, index),
            )
            for number, (group, indices) in enumerate(self.banks, 1)
            for slot, index in enumerate(indices)
        ]
        self.addresses = [register.address for register in self.registers]

    def words(self, parameters: Parameters) -> list[int]:
        return [int(parameters[r.group][r.position]) & WORD_MASK for r in self.registers]

    def parameters(self, words: Sequence[int]) -> Parameters:
        if len(words) != len(self.registers):
            raise WavelutError(f"it has {len(words):,} words, not {len(self.registers):,}")
        found = {group: np.zeros(size, np.int64) for group, size in self.design.counts.items()}
        for register, word in zip(self.registers, words, strict=True):
            if type(word) is not int or not -(1 << WORD_BITS - 1) <= word <= WORD_MASK:
                raise WavelutError(f"{word!r}, for {register.name}, is not a 32-bit word")
            value = word - (word >> WORD_BITS - 1 == 1) * (1 << WORD_BITS)
            if not register.values.low <= value <= register.values.high:
                raise WavelutError(f"register {register.name} cannot hold {value}")
            found[register.group][register.position] = value
        return found


register_map = lru_cache(maxsize=8)(RegisterMap)


def _names(design: Design) -> dict[str, list[str]]:
    """Inputs are x0, x1, ..., neurons n0, n1, ..., and n1_x0_w2 is the third wavelet between."""
    neurons = [f"n{index}" for index in range(len(design.neurons))]
    signals = [f"x{index}" for index in range(len(design.taps))] + neurons
    wavelets = []
    for neuron, own in zip(neurons, design.wavelets, strict=True):
        counters: dict[int, Iterator[int]] = defaultdict(count)
        sources = design.sources[own.start : own.stop]
        wavelets += [f"{neuron}_{signals[source]}_w{next(counters[source])}" for source in sources]
    names = {"low": signals, "span": signals, "bias": neurons}
    return names | dict.fromkeys(GROUPS, wavelets)
