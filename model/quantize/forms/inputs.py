"""An input's port, and the logic that turns its code into an address."""

import math

import numpy as np

from wavelut.model.port import Port, width_of
from wavelut.model.program import Table, Window

from .traced import TracedOperations


def add_input(steps: TracedOperations, signal: int, binary: bool) -> None:
    address, name = steps.formats.addresses[signal], steps.names[signal]
    cell, start, shift = address.cell, 0, 0
    # No interpolation can follow the kink that clamping makes, so it needs an exact clamp.
    exact = _is_interpolated(steps, signal)
    if binary or steps.stats.rows.labels[signal]:
        port = _binary_port(steps, signal)
        start, shift = round(address.low / port.scale), round(math.log2(cell / port.scale))
    else:
        lowered = 0 if exact else address.finest_cell
        port = Port(name, address.bits, False, cell, address.low + (cell - lowered) / 2)
    # The window may begin below the range. Then saturate at the range's start, and then at its end.
    below = round(steps.network.ranges[signal, 0] / port.scale) - start >> shift
    unused = max(below, 0) if exact and binary else 0
    bias = -start - (unused << shift)
    code = steps.offset(f"{name} offset", steps.add_port(signal, port), bias)
    if bias or shift or port.signed or port.width != address.bits:
        code = steps.add(Window(f"{name} code", code, shift, address.bits))
    if unused:
        code = steps.offset(f"{name} offset", code, unused)
        code = steps.add(Window(f"{name} code", code, 0, address.bits))
    centres = port.decode(start + (np.arange(1 << address.bits) + 0.5) * (1 << shift) - 0.5)
    steps.codes[signal, False] = code, centres
    if address.compander_bits:
        shift = address.bits - address.compander_bits
        entries = np.repeat(np.arange(len(address.cuts) - 1), np.diff(address.cuts))
        code = steps.add(Table(f"{name} companded", code, shift, tuple(entries.tolist())))
        cuts = address.cuts << shift
        steps.codes[signal, True] = code, (centres[cuts[:-1]] + centres[cuts[1:] - 1]) / 2


def _is_interpolated(steps: TracedOperations, signal: int) -> bool:
    return not steps.formats.interpolated.keys().isdisjoint(steps.stats.readers(signal).tolist())


def _binary_port(steps: TracedOperations, signal: int) -> Port:
    """A plain fixed-point word, or the number of a category's label. A column's lags share it."""
    rows, name = steps.stats.rows, steps.names[signal]
    if labels := rows.labels[signal]:
        return Port(name, width_of(0, len(labels) - 1), classes=labels)
    lags = [lag for lag in rows.lags(signal) if lag in steps.formats.addresses]
    addresses = [steps.formats.addresses[lag] for lag in lags]
    if rows.whole_inputs[rows.lags(signal)].all():
        scale = min(1.0, *(address.cell for address in addresses))
    else:
        # Unread low bits cost nothing, and keep the addresses' edges where they were planned.
        scale = min(min(address.finest_cell, address.cell / 2) for address in addresses)
    ends = np.floor(steps.network.ranges[lags] / scale + 0.5)
    low, high = int(ends.min()), int(ends.max())
    return Port(name, width_of(low, high), low < 0, scale)
