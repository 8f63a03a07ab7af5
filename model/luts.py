"""What tables cost in LUT sites, as far as training and the quantizer need to know."""

import numpy as np

from .arrays import Floats

MAX_ADDRESS_BITS = 10
# An interpolated synapse splits its argument over several tables. These are the most bits of the
# argument, and the most address bits of each table.
MAX_ARGUMENT_BITS, MAX_PART_BITS = 22, 12
# The longest word that `--bits` may ask for.
MAX_WORD_BITS = 18
# A hidden neuron's bias and saturation take sites, and so do the top bits of its sum.
NEURON_LUTS = 2.0
# A term of a sum also takes the site of the carry bit above its own bits.
TERM_SITES = 1.0
# An address bit may cost no LUT, but it has to be registered.
ADDRESS_BIT_LUTS = 0.03


def table_luts(lut_inputs: int, most_bits: int = MAX_ADDRESS_BITS) -> Floats:
    """LUTs per value bit of a table on its own, indexed by its address bits."""
    return 2.0 ** np.maximum(np.arange(most_bits + 1) - lut_inputs, 0)


def term_luts(lut_inputs: int, most_bits: int = MAX_ADDRESS_BITS) -> Floats:
    """LUTs per value bit of a table that is added to a sum, indexed by its address bits.

    A six-input LUT holds a table of five address bits and the adder's XOR together.
    """
    folded = np.arange(most_bits + 1) <= (5 if lut_inputs == 6 else 0)
    return np.where(folded, 1.0, 1 + table_luts(lut_inputs, most_bits))


def carry_sites(lut_inputs: int) -> float:
    """The sites that adding a term takes beyond `term_luts`, whatever its width.

    With four-input LUTs an adder spans the whole of a partial sum, and its chain has ends.
    """
    return TERM_SITES if lut_inputs == 6 else 3.5 * TERM_SITES


def straight_luts(bits: Floats) -> Floats:
    """Roughly the LUTs of a linear synapse whose values have `bits` bits."""
    return np.maximum(bits, bits * (bits + 5) / 10)


def curved_luts(bits: Floats) -> Floats:
    """Roughly the extra LUTs of a synapse whose distance from a straight line needs `bits` bits."""
    return 3 * np.maximum(2 ** (0.4 * bits) - 4, 0)
