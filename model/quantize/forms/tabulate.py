"""Fill the tables: a float network and its formats become a Program."""

import math

import numpy as np

from wavelut.model.port import Port
from wavelut.model.program import Table, Window
from wavelut.model.quantize.assembly import Assembly
from wavelut.model.quantize.calibration.distortion import COMPANDED_BITS, best_offset

from .plain import Address, TableFormats

# An entry is the mean over the rows that address it, and the synapse's curve counts as this many
# more rows. That fills the entries which few rows reach.
CURVE_ROWS = 0.5


class Tabulation(Assembly[TableFormats]):
    def _input(self, signal: int, address: Address) -> None:
        name, cell = self.names[signal], address.cell
        port = Port(name, address.bits, False, cell, address.low + (cell - address.finest_cell) / 2)
        start = shift = 0
        if self.binary or self.stats.rows.labels[signal]:
            port = self._binary_port(signal, self._port_scale(signal))
            start, shift = round(address.low / port.scale), round(math.log2(cell / port.scale))
        code = self.offset(f"{name} offset", self._port(signal, port), -start)
        if start or shift or port.signed or port.width != address.bits:
            code = self.add(Window(f"{name} code", code, shift, address.bits))
        centres = port.decode(start + (np.arange(1 << address.bits) + 0.5) * (1 << shift) - 0.5)
        self.codes[signal, False] = code, centres
        if address.compander_bits:
            shift = address.bits - address.compander_bits
            entries = np.repeat(np.arange(1 << COMPANDED_BITS), np.diff(address.cuts))
            code = self.add(Table(f"{name} companded", code, shift, tuple(entries.tolist())))
            cuts = address.cuts << shift
            self.codes[signal, True] = code, (centres[cuts[:-1]] + centres[cuts[1:] - 1]) / 2

    def _port_scale(self, signal: int) -> float:
        same_port = self._same_port(signal)
        addresses = [self.formats.addresses[other] for other in same_port]
        if self.stats.rows.whole_inputs[same_port].all():
            return min(1.0, *(address.cell for address in addresses))
        # Unread low bits cost nothing, and keep the addresses' edges where they were planned.
        return min(address.finest_cell for address in addresses)

    def _terms(self, neuron: int, unit: float, on_grid: bool) -> tuple[tuple[int, ...], float]:
        """Each table corrects the rounding errors of those before it, so the finest is last."""
        stats, formats = self.stats, self.formats
        weights = stats.sensitivity[neuron] / stats.sensitivity[neuron].mean()
        own = np.flatnonzero(stats.target == neuron)
        kept = own[formats.address_bits[own] > 0]
        residual = stats.values[np.setdiff1d(own, kept)].sum(axis=0)
        mean = float(np.average(residual, weights=weights))
        level = self.network.neurons[neuron].bias + mean
        tables: list[int] = []
        residual -= mean
        for synapse in kept[np.argsort(-formats.steps[kept], kind="stable")]:
            source, step = int(stats.source[synapse]), formats.steps[synapse]
            code, centres = self.codes[source, bool(formats.companded[synapse])]
            size = 1 << int(formats.address_bits[synapse])
            shift = (len(centres) // size).bit_length() - 1
            addresses = self.results[code] >> shift
            curve = np.interp(centres, *stats.curves[synapse]).reshape(size, -1).mean(axis=1)
            residual += stats.values[synapse]
            mass = np.bincount(addresses, weights, size) + CURVE_ROWS
            wanted = (np.bincount(addresses, weights * residual, size) + CURVE_ROWS * curve) / mass
            bits = int(formats.value_bits[synapse])
            offset = best_offset(wanted, mass, step, bits)[0]
            if on_grid and len(tables) == len(kept) - 1:
                offset = unit * round((level + offset) / unit) - level
            levels = np.clip(np.floor((wanted - offset) / step + 0.5), 0, (1 << bits) - 1)
            residual -= offset + step * levels[addresses]
            level += offset + step * levels.min()
            entries = (levels - levels.min()).astype(np.int64) * round(step / unit)
            name = self._synapse_name(synapse)
            tables.append(self.add(Table(name, code, shift, tuple(entries.tolist()))))
        return tuple(tables), float(level)
