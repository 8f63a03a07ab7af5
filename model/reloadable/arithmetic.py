"""The number formats and constant tables that the reference and the logic share.

No factor is wider than 18 bits, so each product takes one DSP block. `X_POINT` is the number of
fraction bits of X.
"""

import math
from functools import cache

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.wavelets import FUNCTIONS

FACTOR_BITS = 18
FACTOR_LIMIT = (1 << FACTOR_BITS - 1) - 1
# A clamped signal is an unsigned word that counts from the low end of its range.
SIGNAL_BITS = 16
# A typical wavelet's scale, and the target's standard deviation, are about 2 ** UNIT_BITS codes.
UNIT_BITS = 12
ARGUMENT_POINT = 10
# The argument's lowest bits interpolate within a piece of the mother wavelet.
PIECE_BITS = 6
PIECES_PER_UNIT = 1 << ARGUMENT_POINT - PIECE_BITS
# The fraction bits of a wavelet's value, of alpha, and of each sensitivity.
VALUE_POINT = 14
VALUE_BITS = 16
SUM_POINT = 6
# A slope is stored as the change in value over one piece.
SLOPE_POINT = VALUE_POINT - (ARGUMENT_POINT - PIECE_BITS)

# A parameter that is learned has these further bits, which only the updates see.
LEARNED_POINT = 10
# An error counts as 8 standard deviations at most.
ERROR_BITS = UNIT_BITS + 4
ERROR_LIMIT = (1 << ERROR_BITS - 1) - 1
# The fraction bits of a step, which is the error in codes divided by the normaliser.
STEP_POINT = 9
# The normaliser needs only the top bits of a sensitivity, so a small table squares them.
SQUARE_SHIFT = 10
SQUARE_POINT = 2 * (VALUE_POINT - SQUARE_SHIFT)
# The normaliser stops here, so that learning never comes to a halt.
NORMALISER_LIMIT = (1 << SQUARE_POINT + 14) - 1
MANTISSA_BITS = 4
RECIPROCAL_POINT = 5
# Rounded down, so that no step is longer than the rule's.
RECIPROCALS = (1 << RECIPROCAL_POINT + MANTISSA_BITS) // (
    np.arange(1 << MANTISSA_BITS) + (1 << MANTISSA_BITS) + 1
)
# Repeating one input says nothing about a wavelet's shape, and noise would make it drift. So shapes
# learn only from a sample in which some signal has moved by two cells, about 1% of its range.
CELL_BITS = 7
PULLS = 64
# Beyond this, tanh is flat.
PULL_REACH = 4
LEAK_TERMS = 2
LEAK_TOLERANCE = 0.02


@cache
def pieces(wavelet: str, reach: int) -> Ints:
    """The wavelet as linear pieces over |t|, in rows (4, pieces).

    The rows are each piece's first value and its slope at alpha 0, and then the same two for the
    derivative by alpha.
    """
    codes = np.arange(reach * PIECES_PER_UNIT + 1) << PIECE_BITS
    # The argument is rounded down, so on average it is half a code more than it says.
    t = (codes + 0.5) / (1 << ARGUMENT_POINT)
    base, hat = (FUNCTIONS[wavelet].value(t, alpha) for alpha in (0.0, 1.0))
    ends = np.rint(np.array([base, hat - base]) * (1 << VALUE_POINT)).astype(np.int64)
    return np.stack([ends[:, :-1], np.diff(ends)], axis=1).reshape(4, -1)


@cache
def interpolated(wavelet: str, reach: int) -> Ints:
    """`pieces` expanded to (codes of |t|, 4), with the interpolated value at every code.

    This matches the logic, which adds a shifted slope for each bit of the position within a piece,
    and truncates each.
    """
    table = pieces(wavelet, reach).repeat(1 << PIECE_BITS, axis=1)
    along = np.arange(table.shape[1])
    for bit in range(PIECE_BITS):
        table[::2] += (along >> bit & 1) * (table[1::2] >> PIECE_BITS - bit)
    return np.ascontiguousarray(table.T)


def leak_for(beta: float) -> tuple[tuple[int, int], ...]:
    """`1 - beta` as a few terms (sign, shift), each worth `sign / 2 ** shift`."""
    terms: list[tuple[int, int]] = []
    rest = 1 - beta
    least = max(LEAK_TOLERANCE * rest, (1 << SQUARE_POINT) / NORMALISER_LIMIT)
    while abs(rest) > least and len(terms) < LEAK_TERMS:
        sign, shift = (1 if rest > 0 else -1), -math.floor(math.log2(abs(rest) * 4 / 3))
        terms.append((sign, shift))
        rest -= sign / 2**shift
    return tuple(terms)


def pulls(steepness: float, rate: float) -> tuple[Ints, int]:
    """The turning-point rule's step for each `|lead| >> shift`, and that shift."""
    reach = PULL_REACH * (1 << UNIT_BITS) / max(steepness, 1)
    shift = max(math.ceil(math.log2(reach / PULLS)), 0)
    leads = (np.arange(PULLS) + 0.5) * 2.0 ** (shift - UNIT_BITS)
    steps = rate * steepness * (1 - np.tanh(steepness * leads) ** 2) * 2 ** (UNIT_BITS + STEP_POINT)
    steps[-1] = 0
    return np.rint(steps).clip(0, FACTOR_LIMIT).astype(np.int64), shift
