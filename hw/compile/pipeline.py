"""Finds which bits are read and when, and puts delay lines between the stages."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import reduce
from operator import or_

from wavelut.flow.family import Family
from wavelut.hw.names import Namespace

from .adders.shared_chains import SharedChain, share_chains, with_shared_chains
from .cells import (
    ZERO,
    Add,
    Bit,
    Cell,
    Force,
    Previous,
    Register,
    Source,
    Valid,
    Word,
)
from .lower import Logic
from .retiming import retime

# Synthesis packs three plain flip-flops in a row into a shift register, which takes a LUT.
# Flip-flops are far more plentiful, so every third one gets a reset.
_RESET_EVERY = 3


class Pipeline:
    """The live part of `logic`, with every output port behind a register.

    A cell is live if an output depends on it. `needed` has the mask of each live cell's bits that
    are read.
    """

    def __init__(self, logic: Logic) -> None:
        self.logic = logic
        stages = (cell.stage for word in logic.outputs for cell, _ in word if cell)
        self.latency = 1 + max(stages, default=0)
        self.needed: dict[Cell, int] = defaultdict(int)
        self._readers: dict[Cell, list[tuple[Cell, int]]] = defaultdict(list)
        self._ports = Cell("outputs", 0, tuple(logic.outputs), stage=self.latency)
        self._trace(self._ports)
        self.cells = [cell for cell in logic.cells if cell in self.needed]
        self._postpone_forces()
        self.shared: list[SharedChain] = []

    def retime(self, family: Family, period: float) -> None:
        """Moves cells between the stages to save flip-flops."""
        if self.latency > 1:
            retime(self.cells, self._readers, self._ports, family, period - family.delays.register)

    def share_chains(self, longest: int, skew: float) -> None:
        """Puts adders that are due within `skew` nanoseconds on chains of up to `longest` bits."""
        adders = (cell for cell in self.cells if isinstance(cell, Add))
        widths = {adder: self.needed[adder].bit_length() for adder in adders}
        self.shared = share_chains(widths, longest, skew)

    def read_at_once(self, cell: Cell) -> int:
        """The mask of the cell's bits that are read in its own stage."""
        masks = (mask for reader, mask in self._readers[cell] if reader.start == cell.stage)
        return reduce(or_, masks, 0)

    def first_read(self, cell: Cell) -> int:
        return min([reader.start for reader, _ in self._readers[cell]])

    def waiting(self, cell: Cell) -> list[int]:
        """For each register of the cell's delay line, the mask of the bits that it holds."""
        readers = self._readers[cell]
        masks = [0] * (max([reader.start for reader, _ in readers]) - cell.stage)
        for reader, mask in readers:
            for age in range(reader.start - cell.stage):
                masks[age] |= mask
        return masks

    def with_registers(self) -> Logic:
        """The logic under unique names, with Registers so that a cell reads only its own stage."""
        wires: dict[tuple[Bit, int], Bit] = {}

        def at(word: Word, stage: int) -> Word:
            return tuple(wires.get((bit, stage), ZERO) if bit[0] else bit for bit in word)

        cells, names, twins = [], Namespace(), {}
        for cell in self.logic.cells:
            live = cell in self.needed
            if not live and not isinstance(cell, Source):
                continue
            twin, bits = copy(cell), cell.word
            if isinstance(cell, Previous):
                bits = tuple(_masked(bits, self.needed[cell]))
                word = tuple(_masked(cell.operands[0], self.needed[cell]))
                initial = sum((cell.initial >> index & 1) << k for k, (_, index) in enumerate(bits))
                twin = replace(
                    cell, width=len(bits), operands=(word, cell.operands[1]), initial=initial
                )
            twin.name = names.claim(cell.name)
            twin.operands = tuple(at(word, cell.start) for word in twin.operands)
            cells.append(twin)
            twins[cell] = twin
            wires.update({(bit, cell.stage): (twin, k) for k, bit in enumerate(bits)})
            for age, mask in enumerate(self.waiting(cell) if live else (), 1):
                held, stage = tuple(_masked(cell.word, mask)), cell.stage + age
                register = Register(
                    f"{twin.name}_d{age}",
                    len(held),
                    (at(held, stage - 1),),
                    resets=isinstance(cell, Valid) or age % _RESET_EVERY == 0,
                    stage=stage,
                    owner=cell.owner,
                )
                cells.append(register)
                wires.update({(bit, stage): (register, k) for k, bit in enumerate(held)})
        results = {
            position: tuple(
                wires[(cell, k), cell.stage] if cell and self.needed.get(cell, 0) >> k & 1 else ZERO
                for cell, k in word
            )
            for position, word in self.logic.results.items()
        }
        logic = Logic(cells, [at(word, self.latency) for word in self.logic.outputs], results)
        if not self.shared:
            return logic
        valid = [at(self.logic.outputs[0], stage) for stage in range(self.latency)]
        return with_shared_chains(logic, self.shared, twins, valid, names)

    def _trace(self, ports: Cell) -> None:
        for reader in [ports, *reversed(self.logic.cells)]:
            if reader is not ports and reader not in self.needed:
                continue
            read: dict[Cell, int] = defaultdict(int)
            masks = reader.reads(self.needed.get(reader, 0))
            for word, mask in zip(reader.operands, masks, strict=True):
                for cell, index in _masked(word, mask):
                    if cell:
                        read[cell] |= 1 << index
            for cell, mask in read.items():
                self.needed[cell] |= mask
                self._readers[cell].append((reader, mask))

    def _postpone_forces(self) -> None:
        """Gives each limit of a saturation its own stage, where the result is delayed anyway."""
        for cell in self.cells:
            if isinstance(cell, Force) and cell.follows_force:
                cell.stage += self.first_read(cell) > cell.stage + 1


def _masked(word: Word, mask: int) -> Iterator[Bit]:
    return (bit for position, bit in enumerate(word) if mask >> position & 1)
