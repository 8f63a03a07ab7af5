"""Samples for checking a bus or a board. Their results differ, so that a mix-up shows."""

import numpy as np

from wavelut.model.arrays import Ints

from .reference import Reference
from .vectors import corner_codes


def real_codes(reference: Reference) -> Ints:
    """The real rows as codes (rows, ports). A port of a series takes one lag of its column."""
    program = reference.program
    taps = program.unrolled.encode(reference.x, reference.columns)
    codes = np.zeros((len(taps), len(program.inputs)), np.int64)
    for column, (port, _) in zip(taps.T, program.taps.values(), strict=True):
        codes[:, port] = column
    return codes


def mixed_codes(reference: Reference, count: int, random: np.random.Generator) -> Ints:
    """Half are real rows, whose results differ most, and the others corners and random codes."""
    program, real = reference.program, real_codes(reference)
    pools = real, real, corner_codes(program, random), reference.sampler.draw(count, random)
    drawn = np.stack([random.choice(pool, count) for pool in pools])
    return drawn[random.integers(len(pools), size=count), np.arange(count)]
