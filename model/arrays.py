"""Names for the array types that the packages pass around, and how bits make an address."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Always float64, but numpy's stubs often lose the precision.
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def address_of(bits: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The numbers whose binary digits are `bits`, the lowest first. They keep the bits' type."""
    address = bits[-1]
    for bit in bits[-2::-1]:
        address = address + address + bit
    return address
