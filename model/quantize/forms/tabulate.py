"""Fill the tables: a float network and its formats become a Program."""

import math

import numpy as np

from wavelut.model.port import Port
from wavelut.model.program import Sum, Table, Window
from wavelut.model.quantize.assembly import Assembly
from wavelut.model.quantize.calibration.distortion import COMPANDED_BITS, best_offset

from .plain import Address, TableFormats

# An address that few rows reach leans on the synapse's curve, as if that were this many rows.
CURVE_ROWS = 0.5


class Tabulation(Assembly[TableFormats]):
    def _input(self, signal: int, address: Address) -> None:
        name, cell = self.names[signal], address.cell
        port = Port(name, address.bits, False, cell, address.low + (cell - address.finest_cell) / 2)
        start = shift = 0
        if self.binary or self.sample.lesson.labels[signal]:
            port = self._binary_port(signal, self._port_scale(signal))
            start, shift = round(address.low / port.scale), round(math.log2(cell / port.scale))
        code = self._port(signal, port)
        if start:
            code = self._add(Sum(f"{name} offset", (code,), -start))
        if start or shift or port.signed or port.width != address.bits:
            code = self._add(Window(f"{name} code", code, shift, address.bits))
        centres = port.decode(start + (np.arange(1 << address.bits) + 0.5) * (1 << shift) - 0.5)
        self.codes[signal, False] = code, centres
        if address.compander_bits:
            shift = address.bits - address.compander_bits
            entries = np.repeat(np.arange(1 << COMPANDED_BITS), np.diff(address.cuts))
            code = self._add(Table(f"{name} companded", code, shift, tuple(entries.tolist())))
            cuts = address.cuts << shift
            self.codes[signal, True] = code, (centres[cuts[:-1]] + centres[cuts[1:] - 1]) / 2

    def _port_scale(self, signal: int) -> float:
        kin = self._kin(signal)
        addresses = [self.formats.addresses[other] for other in kin]
        if self.sample.lesson.whole_inputs[kin].all():
            return min(1.0, *(address.cell for address in addresses))
        # Unread low bits cost nothing, and keep the addresses' edges where they were planned.
        return min(address.finest_cell for address in addresses)

    def _terms(self, neuron: int, unit: float, on_grid: bool) -> tuple[tuple[int, ...], float]:
        """Each table also makes up for the errors of those before it, so the finest comes last."""
        sample, formats = self.sample, self.formats
        weights = sample.stiffness[neuron] / sample.stiffness[neuron].mean()
        own = np.flatnonzero(sample.target == neuron)
        kept = own[formats.address_bits[own] > 0]
        owed = sample.values[np.setdiff1d(own, kept)].sum(axis=0)
        mean = float(np.average(owed, weights=weights))
        level = self.network.neurons[neuron].bias + mean
        tables: list[int] = []
        owed -= mean
        for synapse in kept[np.argsort(-formats.steps[kept], kind="stable")]:
            source, step = int(sample.source[synapse]), formats.steps[synapse]
            code, centres = self.codes[source, bool(formats.companded[synapse])]
            size = 1 << int(formats.address_bits[synapse])
            shift = (len(centres) // size).bit_length() - 1
            addresses = self.results[code] >> shift
            curve = np.interp(centres, *sample.curves[synapse]).reshape(size, -1).mean(axis=1)
            owed += sample.values[synapse]
            mass = np.bincount(addresses, weights, size) + CURVE_ROWS
            wanted = (np.bincount(addresses, weights * owed, size) + CURVE_ROWS * curve) / mass
            bits = int(formats.value_bits[synapse])
            offset = best_offset(wanted, mass, step, bits)[0]
            if on_grid and len(tables) == len(kept) - 1:
                offset = unit * round((level + offset) / unit) - level
            levels = np.clip(np.floor((wanted - offset) / step + 0.5), 0, (1 << bits) - 1)
            owed -= offset + step * levels[addresses]
            level += offset + step * levels.min()
            entries = (levels - levels.min()).astype(np.int64) * round(step / unit)
            name = self._synapse_name(synapse)
            tables.append(self._add(Table(name, code, shift, tuple(entries.tolist()))))
        return tuple(tables), float(level)
