"""What a curve is built from, and rough sizes that steer the search."""

from collections.abc import Sequence
from typing import NamedTuple

from wavelut.model.arrays import Ints

from .circuit import CurveCircuit, Terms

# A smaller table is not worth a block RAM.
_LEAST_RAM_ADDRESS_BITS = 7
# The top bits of a smooth table change seldom, and take about one LUT each.
_SMOOTH_BITS = 2


class Fabric(NamedTuple):
    """LUTs of `lut_inputs` inputs. Products are in `dsp` blocks, and large tables in `ram`."""

    lut_inputs: int = 6
    dsp: bool = False
    ram: bool = False

    @property
    def folds(self) -> bool:
        """Whether a table of one input less than a LUT shares the LUTs of its adder."""
        return self.lut_inputs >= 6

    def in_ram(self, address_bits: int) -> bool:
        return self.ram and address_bits >= _LEAST_RAM_ADDRESS_BITS

    def term(self, circuit: CurveCircuit, name: str, address: int, entries: Ints) -> Terms:
        in_ram = self.in_ram(len(entries).bit_length() - 1)
        return circuit.term(name, address, entries, in_ram=in_ram)

    def table_sites(self, address_bits: int, bits: int) -> float:
        bits = max(bits, 0)
        if self.in_ram(address_bits):
            return bits * 2.0**address_bits / 4096
        luts = 2.0 ** max(address_bits - self.lut_inputs, 0)
        # Beyond one LUT, a bit also takes multiplexers.
        each = 1.3 * luts + 0.4 if luts > 1 else 1.0
        smooth = min(_SMOOTH_BITS, bits)
        return (smooth + (bits - smooth) * each) * bool(address_bits)

    def term_sites(self, address_bits: int, bits: int) -> float:
        folded = self.folds and address_bits < self.lut_inputs
        return max(bits, 0) + (0 if folded else self.table_sites(address_bits, bits))

    def row_sites(self, widths: Sequence[int]) -> float:
        if self.dsp:
            return 0.0
        return sum(widths) + len(widths) if self.folds else 2 * sum(widths) + 3 * len(widths)
