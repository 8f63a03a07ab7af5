"""Finds the Sums that only join bits, since no two of their terms can set the same one."""

from functools import reduce
from operator import or_

from wavelut.model.program import Bits, Program, Sum, Table


def joining_sums(program: Program) -> set[int]:
    """The positions of the Sums that are wiring."""
    return {
        position
        for position, step in enumerate(program.operations)
        if isinstance(step, Sum) and not step.bias and _disjoint(program, step.sources)
    }


def _disjoint(program: Program, sources: tuple[int, ...]) -> bool:
    if len(sources) < 2 or any(program.ranges[source].signed for source in sources):
        return False
    masks = [_mask(program, source) for source in sources]
    return all(masks) and sum(masks) == reduce(or_, masks)


def _mask(program: Program, position: int) -> int:
    """The bits that an operation can set."""
    step, ones = program.operations[position], (1 << program.ranges[position].high.bit_length()) - 1
    if isinstance(step, Table):
        used = reduce(or_, step.entries)
        return ones & -(used & -used)
    return ones >> step.zeros << step.zeros if isinstance(step, Bits) else ones
