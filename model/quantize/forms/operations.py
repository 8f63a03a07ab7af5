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
    """No form can follow the kink at the end of a range, so signals are clamped exactly."""

    def _input(self, signal: int, address: Address) -> None:
        name, cell, lesson = self.names[signal], address.cell, self.sample.lesson
        codes = np.arange(1 << address.bits)
        if not (self.binary or lesson.labels[signal]):
            port = Port(name, address.bits, False, cell, address.low + cell / 2)
            self.codes[signal, False] = self._port(signal, port), port.decode(codes)
            return
        cells = [self.formats.addresses[other].cell for other in self._kin(signal)]
        whole = lesson.whole_inputs[lesson.lags(signal)].all()
        port = self._binary_port(signal, 1.0 if whole else min(cells) / 2)
        shift = round(math.log2(cell / port.scale))
        start = round(address.low / port.scale)
        # The window may begin below the range. So saturate at the range's start, then at its end.
        unused = max(round(self.network.ranges[signal, 0] / port.scale) - start >> shift, 0)
        code = self._port(signal, port)
        for bias, places in [(-start - (unused << shift), shift)] + [(unused, 0)] * bool(unused):
            code = self._add(Sum(f"{name} offset", (code,), bias)) if bias else code
            code = self._add(Window(f"{name} code", code, places, address.bits))
        self.codes[signal, False] = code, port.decode(start + (codes + 0.5) * (1 << shift) - 0.5)

    def _terms(self, neuron: int, unit: float, on_grid: bool) -> tuple[tuple[int, ...], float]:
        sample, terms = self.sample, []
        own = np.flatnonzero(sample.target == neuron)
        self._drift = np.zeros(len(sample.x))
        for synapse in own[self.formats.address_bits[own] > 0]:
            terms += self._synapse(synapse, unit)
        # The terms are right up to a constant, which the rows reveal.
        missing = sample.values[own].sum(axis=0) - unit * sum(self.results[t] for t in terms)
        level = np.average(missing + self._drift, weights=sample.stiffness[neuron])
        return tuple(terms), self.network.neurons[neuron].bias + float(level)

    def _synapse(self, synapse: int, unit: float) -> list[int]:
        source, read = int(self.sample.source[synapse]), int(self.formats.address_bits[synapse])
        code, centres = self.codes[source, False]
        argument = Argument(self._synapse_name(synapse), code, self.formats.addresses[source].bits)
        fine = min(max(read, MAX_ADDRESS_BITS), argument.bits)
        values = cell_means(extended(cell_means(centres, fine), *self.sample.curves[synapse]), read)
        match self.formats.form(synapse):
            case Tables(slices):
                cells = self.results[code] << MASS_BITS >> argument.bits
                stiffness = self.sample.stiffness[self.sample.target[synapse]]
                rows = np.bincount(cells, stiffness, 1 << MASS_BITS)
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
            code = self._add(Bits(f"{name} address", code, tuple(f for f in fields if f[1])))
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
        return self._add(Table(name, code, shift, tuple(entries.tolist()), part.in_ram))

    def _digit(self, argument: Argument, digit: Digit, unit: float) -> int:
        top = (argument.bits - digit.bits, digit.bits)
        zeros = round(math.log2(abs(digit.step) / unit))
        return self._add(
            Bits(f"{argument.name} shifted", argument.code, (top,), zeros, digit.step < 0)
        )

    def _horner(
        self, argument: Argument, values: Floats, form: Polynomials, unit: float
    ) -> list[int]:
        name, code, bits = argument
        read = len(values).bit_length() - 1
        along_bits = read - form.segment_bits
        along = self._add(Bits(f"{name} along", code, ((bits - read, along_bits),)))
        coefficients = polynomials(values, form.segment_bits, form.degree)[0].T / form.step

        def coefficient(label: str, wanted: Floats, scale: int = 1) -> int:
            entries = (np.floor(wanted + 0.5).astype(np.int64) * scale).tolist()
            if not form.segment_bits:
                return self._add(Sum(f"{name} {label}", (), entries[0]))
            return self._add(
                Table(f"{name} {label}", code, bits - form.segment_bits, tuple(entries))
            )

        # Slopes and bends are in half steps. The half makes up for the product's rounding down.
        slope = coefficient("slope", 2 * coefficients[1] + (form.degree - 1) / 2)
        if form.degree == 2:
            bend = coefficient("bend", 2 * coefficients[2])
            turn = self._add(Product(f"{name} turn", (bend, along), along_bits))
            slope = self._add(Sum(f"{name} chord", (slope, turn)))
        scale = round(form.step / unit)
        rise = self._add(Product(f"{name} rise", (slope, along), along_bits + 1))
        if scale > 1:
            lowest, highest = self.ranges[rise]
            rise = self._add(Sum(f"{name} lifted", (rise,), -lowest))
            word = (0, max((highest - lowest).bit_length(), 1))
            rise = self._add(Bits(f"{name} scaled", rise, (word,), scale.bit_length() - 1))
        if not form.segment_bits:
            return [rise]
        return [coefficient("start", coefficients[0] - coefficients[0].min(), scale), rise]
