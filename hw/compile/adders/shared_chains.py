"""Puts adders end to end on one carry chain, where a packer spends sites on the ends of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wavelut.hw.compile.cells import ZERO, Add, Bit, Cell, Lookup, Word
from wavelut.hw.compile.lower import Logic
from wavelut.hw.names import Namespace


@dataclass
class SharedChain:
    """Adders that work at the same time, each with its number of bits.

    No carry may pass from one to the next. So one that can overflow is followed by a `gap` bit.
    """

    widths: dict[Add, int] = field(default_factory=dict)

    def gap(self, adder: Add) -> bool:
        return adder.wraps or self.widths[adder] < adder.width

    @property
    def width(self) -> int:
        *inner, _ = self.widths
        return sum(self.widths.values()) + sum(map(self.gap, inner))


def share_chains(widths: Mapping[Add, int], longest: int, skew: float) -> list[SharedChain]:
    """Chains of at most `longest` bits, whose adders are due within `skew` nanoseconds."""
    batches: list[list[Add]] = []
    for adder in sorted(widths, key=lambda adder: (adder.stage, adder.ns)):
        first = batches[-1][0] if batches else None
        if not first or first.stage < adder.stage or first.ns + skew < adder.ns:
            batches.append([])
        batches[-1].append(adder)
    chains = []
    for batch in batches:
        # Neighbours in `widths` mostly belong to one neuron, which keeps the wires short.
        chains.append(SharedChain())
        for adder in filter(set(batch).__contains__, widths):
            if chains[-1].widths and chains[-1].width + widths[adder] > longest:
                chains.append(SharedChain())
            chains[-1].widths[adder] = widths[adder]
    return [chain for chain in chains if len(chain.widths) > 1]


def with_shared_chains(
    logic: Logic,
    chains: Sequence[SharedChain],
    twins: Mapping[Cell, Cell],
    valid: Sequence[Word],
    names: Namespace,
) -> Logic:
    """`logic`, in which `twins` stand for the adders of `chains`, with one adder for each chain.

    `valid` has the valid bit of each stage.
    """
    idle: dict[int, Lookup] = {}
    moved: dict[Bit, Bit] = {}
    wholes = []
    for chain in chains:
        if (stage := next(iter(chain.widths)).stage) not in idle:
            idle[stage] = Lookup(names.claim("idle"), 1, (valid[stage],), (1, 0), stage=stage)
        whole, sources = _joined(chain, twins, idle[stage])
        whole.name = names.claim(whole.name)
        wholes.append(whole)
        moved |= {bit: new for bit, new in zip(sources, whole.word, strict=True) if bit}
        # An adder's upper bits are left out if no result depends on them, but may still be wired.
        for adder, width in chain.widths.items():
            moved |= dict.fromkeys(twins[adder].word[width:], ZERO)

    def rewired(word: Word) -> Word:
        return tuple(moved.get(bit, bit) for bit in word)

    cells = [cell for cell in (*logic.cells, *idle.values(), *wholes) if (cell, 0) not in moved]
    for cell in cells:
        cell.operands = tuple(map(rewired, cell.operands))
    cells.sort(key=lambda cell: (cell.stage, cell.ns))
    results = {position: rewired(word) for position, word in logic.results.items()}
    return Logic(cells, list(map(rewired, logic.outputs)), results)


def _joined(
    chain: SharedChain, twins: Mapping[Cell, Cell], idle: Lookup
) -> tuple[Add, list[Bit | None]]:
    """One adder for those of a chain, and for each of its bits the one that it replaces.

    `idle` is 0 whenever a result counts. It takes the place of a 0 that stops a carry, since
    synthesis would cut the chain at a true constant.
    """
    left: Word = ()
    right: Word = ()
    sources: list[Bit | None] = []
    for adder, width in chain.widths.items():
        if left and (left[-1], right[-1]) == (ZERO, ZERO):
            left = left[:-1] + idle.word
        twin, gap = twins[adder], chain.gap(adder)
        left += twin.operands[0][:width] + (ZERO,) * gap
        right += twin.operands[1][:width] + (ZERO,) * gap
        sources += [*twin.word[:width], *[None] * gap]
    width = chain.width
    neurons = dict.fromkeys(adder.name.removeprefix("add ") for adder in chain.widths)
    operands = left[:width], right[:width]
    whole = Add(f"add {' '.join(neurons)}", width, operands, folded=False, wraps=True)
    whole.stage, whole.ns = idle.stage, max(adder.ns for adder in chain.widths)
    owners = {adder.owner for adder in chain.widths}
    whole.owner = owners.pop() if len(owners) == 1 else None
    return whole, sources[:width]
