"""Each form of synapse as operations of a Program."""

import math
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.program import Bits, Product, Sum, Table

from .curves import cell_means, polynomials, slice_effects
from .designed import Designed, add_design
from .interpolated import BitField, Digit, Polynomials, Shifts, Tables
from .profile import EVEN_SHARE, MASS_BITS
from .traced import TracedOperations

# The curve counts as this many rows in each cell.
PRIOR_ROWS = 2


class Argument(NamedTuple):
    """A synapse's `name`, and the operation `code` of `bits` bits that it reads."""

    name: str
    code: int
    bits: int


class Interpolation:
    """Adds the interpolated synapses of one neuron, in whose sum one count is worth `unit`.

    Their terms are right but for a constant. `drift` is what a given mode of rounding has added on
    each calibration row, which the neuron's bias must not undo.
    """

    def __init__(self, steps: TracedOperations, unit: float) -> None:
        self.steps, self.stats, self.formats, self.unit = steps, steps.stats, steps.formats, unit
        self.add, self.results, self.ranges = steps.add, steps.results, steps.ranges
        self.drift = np.zeros(len(self.stats.x))

    def terms(self, synapse: int, designed: Designed | None) -> list[int]:
        source, read = int(self.stats.source[synapse]), int(self.formats.address_bits[synapse])
        name, code = self.steps.synapse_name(synapse), self.steps.codes[source, False][0]
        argument = Argument(name, code, self.formats.addresses[source].bits)
        values = self.steps.curve(synapse, read)
        match self.formats.interpolated[synapse]:
            case Tables(slices):
                cells = self.results[code] << MASS_BITS >> argument.bits
                sensitivity = self.stats.sensitivity[self.stats.target[synapse]]
                rows = np.bincount(cells, sensitivity, 1 << MASS_BITS)
                mass = rows + EVEN_SHARE * rows.mean()
                if self.formats.rounding and source < self.stats.inputs:
                    values = values + self._towards_rows(synapse, argument, values, mass, slices)
                terms = self._designed(argument, designed) if designed else []
                rest = (part for part in slices if not designed or part.end > designed.bits)
                return terms + [self._slice(argument, values, mass, part) for part in rest]
            case Shifts(digits):
                return [self._digit(argument, digit) for digit in digits]
            case Polynomials() as form:
                return self._horner(argument, values, form)

    def _designed(self, argument: Argument, designed: Designed) -> list[int]:
        name, code, bits = argument
        top = self.add(Bits(f"{name} argument", code, ((bits - designed.bits, designed.bits),)))
        return add_design(self.steps, name, top, designed, self.unit)

    def _towards_rows(
        self,
        synapse: int,
        argument: Argument,
        values: Floats,
        mass: Floats,
        slices: tuple[BitField, ...],
    ) -> Floats:
        """What brings the tables to the mean of the rows, in each cell of the first one.

        An input with few distinct values is otherwise off by wherever they happen to lie in their
        cells, and a longer word may then do worse.
        """
        codes = self.results[argument.code]
        head, *rest = slices
        cells, count = codes >> argument.bits - head.end, 1 << head.end
        missed = self.stats.values[synapse] - cell_means(values, head.end)[cells]
        for coarse, start, end, *_ in rest:
            lower = codes >> argument.bits - end & (1 << end - start) - 1
            missed -= slice_effects(values, mass, coarse, start, end)[
                cells >> head.end - coarse, lower
            ]
        weights = self.stats.sensitivity[self.stats.target[synapse]]
        prior = PRIOR_ROWS * weights.mean()
        means = np.bincount(cells, weights * missed, count) / (
            np.bincount(cells, weights, count) + prior
        )
        return np.repeat(means, len(values) // count)

    def _slice(self, argument: Argument, values: Floats, mass: Floats, part: BitField) -> int:
        name, code, bits = argument
        shift = bits - part.end
        if part.start:
            wanted = slice_effects(values, mass, part.coarse, part.start, part.end).ravel()
            fields = [(shift, part.end - part.start), (bits - part.coarse, part.coarse)]
            name = f"{name} bits {shift} up"
            code = self.add(Bits(f"{name} address", code, tuple(f for f in fields if f[1])))
            shift = 0
        else:
            wanted = cell_means(values, part.end)
            first = self.ranges[code].low >> shift
            wanted[:first] = wanted[first]
        if self.formats.rounding:
            levels = self.formats.rounding(wanted / part.step)
            self.drift += (levels * part.step - wanted)[self.results[code] >> shift]
        else:
            levels = np.floor((wanted - wanted.min()) / part.step + 0.5)
        entries = (levels - levels.min()).astype(np.int64) * round(part.step / self.unit)
        return self.add(Table(name, code, shift, tuple(entries.tolist()), part.in_ram))

    def _digit(self, argument: Argument, digit: Digit) -> int:
        name, code, bits = argument
        top, zeros = (bits - digit.bits, digit.bits), round(math.log2(abs(digit.step) / self.unit))
        return self.add(Bits(f"{name} shifted", code, (top,), zeros, digit.step < 0))

    def _horner(self, argument: Argument, values: Floats, form: Polynomials) -> list[int]:
        name, code, bits = argument
        read = len(values).bit_length() - 1
        along_bits = read - form.segment_bits
        along = self.add(Bits(f"{name} along", code, ((bits - read, along_bits),)))
        coefficients = polynomials(values, form.segment_bits, form.degree)[0].T / form.step

        def coefficient(label: str, wanted: Floats, scale: int = 1) -> int:
            entries = tuple((np.floor(wanted + 0.5).astype(np.int64) * scale).tolist())
            if not form.segment_bits:
                return self.add(Sum(f"{name} {label}", (), entries[0]))
            return self.add(Table(f"{name} {label}", code, bits - form.segment_bits, entries))

        # The linear and square terms count in half steps. The added half offsets the product's
        # truncation.
        slope = coefficient("slope", 2 * coefficients[1] + (form.degree - 1) / 2)
        if form.degree == 2:
            bend = coefficient("bend", 2 * coefficients[2])
            turn = self.add(Product(f"{name} turn", (bend, along), along_bits))
            slope = self.add(Sum(f"{name} chord", (slope, turn)))
        scale = round(form.step / self.unit)
        rise = self.add(Product(f"{name} rise", (slope, along), along_bits + 1))
        if scale > 1:
            lowest, highest = self.ranges[rise]
            rise = self.add(Sum(f"{name} lifted", (rise,), -lowest))
            word = (0, max((highest - lowest).bit_length(), 1))
            rise = self.add(Bits(f"{name} scaled", rise, (word,), scale.bit_length() - 1))
        if not form.segment_bits:
            return [rise]
        return [coefficient("start", coefficients[0] - coefficients[0].min(), scale), rise]
