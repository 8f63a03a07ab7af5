"""Each form of synapse as operations of a Program."""

import math
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.luts import MAX_ADDRESS_BITS
from wavelut.model.port import Port
from wavelut.model.program import Bits, Product, Sum, Table, Window
from wavelut.model.quantize.assembly import Assembly

from .curves import cell_means, extended, polynomials, slice_effects
from .interpolated import BitField, Digit, InterpolatedFormats, Polynomials, Shifts, Tables
from .plain import Address
from .profile import EVEN_SHARE, MASS_BITS


class Argument(NamedTuple):
    """A synapse's `name`, and the operation `code` of `bits` bits that it reads."""

    name: str
    code: int
    bits: int


class Interpolation(Assembly[InterpolatedFormats]):
    """Builds interpolated synapses.

    No form can follow the kink that clamping makes at the end of a range, so signals are clamped
    exactly before a synapse reads them.
    """

    def _input(self, signal: int, address: Address) -> None:
        name, cell, calibration = self.names[signal], address.cell, self.stats.rows
        codes = np.arange(1 << address.bits)
        if not (self.binary or calibration.labels[signal]):
            port = Port(name, address.bits, False, cell, address.low + cell / 2)
            self.codes[signal, False] = self._port(signal, port), port.decode(codes)
            return
        cells = [self.formats.addresses[other].cell for other in self._same_port(signal)]
        whole = calibration.whole_inputs[calibration.lags(signal)].all()
        port = self._binary_port(signal, 1.0 if whole else min(cells) / 2)
        shift = round(math.log2(cell / port.scale))
        start = round(address.low / port.scale)
        # The window may begin below the range. So saturate at the range's start, then at its end.
        unused = max(round(self.network.ranges[signal, 0] / port.scale) - start >> shift, 0)
        code = self._port(signal, port)
        for bias, places in [(-start - (unused << shift), shift)] + [(unused, 0)] * bool(unused):
            code = self.offset(f"{name} offset", code, bias)
            code = self.add(Window(f"{name} code", code, places, address.bits))
        self.codes[signal, False] = code, port.decode(start + (codes + 0.5) * (1 << shift) - 0.5)

    def _terms(self, neuron: int, unit: float, on_grid: bool) -> tuple[tuple[int, ...], float]:
        stats, terms = self.stats, []
        own = np.flatnonzero(stats.target == neuron)
        self._drift = np.zeros(len(stats.x))
        for synapse in own[self.formats.address_bits[own] > 0]:
            terms += self._synapse(synapse, unit)
        # The terms are right but for a constant, which is their mean error on the calibration rows.
        missing = stats.values[own].sum(axis=0) - unit * sum(self.results[t] for t in terms)
        level = np.average(missing + self._drift, weights=stats.sensitivity[neuron])
        return tuple(terms), self.network.neurons[neuron].bias + float(level)

    def _synapse(self, synapse: int, unit: float) -> list[int]:
        source, read = int(self.stats.source[synapse]), int(self.formats.address_bits[synapse])
        code, centres = self.codes[source, False]
        argument = Argument(self._synapse_name(synapse), code, self.formats.addresses[source].bits)
        grid_bits = min(max(read, MAX_ADDRESS_BITS), argument.bits)
        on_grid = extended(cell_means(centres, grid_bits), *self.stats.curves[synapse])
        values = cell_means(on_grid, read)
        match self.formats.form(synapse):
            case Tables(slices):
                cells = self.results[code] << MASS_BITS >> argument.bits
                sensitivity = self.stats.sensitivity[self.stats.target[synapse]]
                rows = np.bincount(cells, sensitivity, 1 << MASS_BITS)
                mass = rows + EVEN_SHARE * rows.mean()
                return [self._slice(argument, values, mass, part, unit) for part in slices]
            case Shifts(digits):
                return [self._digit(argument, digit, unit) for digit in digits]
            case Polynomials() as form:
                return self._horner(argument, values, form, unit)

    def _slice(
        self, argument: Argument, values: Floats, mass: Floats, part: BitField, unit: float
    ) -> int:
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
            self._drift += (levels * part.step - wanted)[self.results[code] >> shift]
        else:
            levels = np.floor((wanted - wanted.min()) / part.step + 0.5)
        entries = (levels - levels.min()).astype(np.int64) * round(part.step / unit)
        return self.add(Table(name, code, shift, tuple(entries.tolist()), part.in_ram))

    def _digit(self, argument: Argument, digit: Digit, unit: float) -> int:
        name, code, bits = argument
        top, zeros = (bits - digit.bits, digit.bits), round(math.log2(abs(digit.step) / unit))
        return self.add(Bits(f"{name} shifted", code, (top,), zeros, digit.step < 0))

    def _horner(
        self, argument: Argument, values: Floats, form: Polynomials, unit: float
    ) -> list[int]:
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
        scale = round(form.step / unit)
        rise = self.add(Product(f"{name} rise", (slope, along), along_bits + 1))
        if scale > 1:
            lowest, highest = self.ranges[rise]
            rise = self.add(Sum(f"{name} lifted", (rise,), -lowest))
            word = (0, max((highest - lowest).bit_length(), 1))
            rise = self.add(Bits(f"{name} scaled", rise, (word,), scale.bit_length() - 1))
        if not form.segment_bits:
            return [rise]
        return [coefficient("start", coefficients[0] - coefficients[0].min(), scale), rise]
