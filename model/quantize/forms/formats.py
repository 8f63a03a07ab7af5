"""What the quantizer decides: how each signal is addressed, and which form each synapse takes."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.luts import MAX_ADDRESS_BITS

from .interpolated import Form


@dataclass(frozen=True, eq=False)
class Address:
    """A signal as `bits` bits over `low` to `low + width`.

    If it is also companded, code `k` starts at `cuts[k]` among its top `compander_bits` bits.
    """

    low: float
    width: float
    bits: int
    compander_bits: int = 0
    cuts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    @property
    def cell(self) -> float:
        return self.width / (1 << self.bits)

    @property
    def finest_cell(self) -> float:
        return min(self.width / (1 << MAX_ADDRESS_BITS), self.cell)


@dataclass(frozen=True, eq=False)
class Formats:
    """Each signal's address, and per synapse its address bits (0 if dropped) and finest step.

    The synapses in `interpolated` have that form. Each other one is a plain table of `value_bits`,
    which may read its signal `companded`. A given `rounding` is applied as it is, bias included.

    They are the best formats at `price` per site, and are expected to take `luts` sites and to add
    `loss`.
    """

    addresses: dict[int, Address]
    address_bits: Ints
    steps: Floats
    companded: Mask
    value_bits: Ints
    interpolated: dict[int, Form]
    luts: float
    loss: float
    price: float
    rounding: Callable[[Floats], Floats] | None = None
