"""Which signals a table reads: its least useful wire moves to where the errors point.

This is GMDH's step on the scale of one table. Candidates are screened by the gain that a Newton
step would bring, with the squared gradient for the curvature, so none has to be trained.
"""

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.compiled import compiled

from .comparisons import Bytes
from .descent import ENTRIES, WIRES, JointTables, backward, choose_rows, forward, new_pass
from .rows import RowBlocks

# Groups of this many tables choose from the same random candidates, which then stay in the cache.
# Their number does not grow with the inputs, and nor does the time.
GROUP, CANDIDATES = 48, 256
# Rows with less than this share of a table's mean gradient are left out of its screening.
FAINT = 0.5


def rewire(
    tables: JointTables,
    rows: RowBlocks,
    layers: list[tuple[Ints, Ints]],
    share: float,
    probed: int,
    random: np.random.Generator,
) -> None:
    """Move one wire of a `share` of the tables, judging by up to `probed` rows.

    `layers` has the numbers of each layer's tables, and those of the signals that they may read.
    """
    signals, addresses, gradients = _probe(tables, rows, probed, random)
    curvature, leanings = _curvature(addresses, gradients) + 1e-9, tables.leanings
    # (wires, ENTRIES): the entry that each is paired with when one wire is taken away.
    partners = np.arange(ENTRIES) ^ 1 << np.arange(WIRES)[:, None]
    both = curvature[:, None] + curvature[:, partners]
    pull = curvature[:, partners] / both * (leanings[:, partners] - leanings[:, None])
    worth = (pull**2 * both * curvature[:, None] / curvature[:, partners]).sum(axis=2)
    centred = leanings - np.average(leanings, 1, curvature, keepdims=True)
    weakness = worth.min(axis=1) / ((curvature * centred**2).sum(axis=1) + 1e-9)
    for members, readable in layers:
        weakest = members[np.argsort(weakness[members], kind="stable")]
        moved = random.permutation(weakest[: int(share * len(members) + random.random())])
        for group in np.split(moved, range(GROUP, len(moved), GROUP)):
            candidates = random.permutation(readable)[:CANDIDATES]
            bits = np.ascontiguousarray(signals[candidates].T)
            for table in group:
                slot = worth[table].argmin()
                gains = _gains(bits, addresses[table] & ~np.uint8(1 << slot), gradients[table])
                tables.wires[table, slot] = candidates[gains.argmax()]
                leanings[table] += pull[table, slot]


@compiled
def _probe(
    tables: JointTables, rows: RowBlocks, most: int, random: np.random.Generator
) -> tuple[Bytes, Bytes, Floats]:
    """Every signal, and each table's address and gradient, on up to `most` rows with errors."""
    blocks, comparisons, length = rows.bits.shape
    work, totals = new_pass(tables, comparisons, length), np.empty_like(tables.leanings)
    signals = np.zeros((len(work.signals), most), np.uint8)
    addresses = np.zeros((len(totals), most), np.uint8)
    gradients = np.zeros((len(totals), most), np.float32)
    quiet, filled = np.zeros(2 * ENTRIES**2, np.float32), 0
    start = int(random.random() * blocks)
    for turn in range(blocks):
        block = (start + turn) % blocks
        forward(tables, rows.bits[block], quiet, work)
        chosen = min(choose_rows(tables, rows, block, random, work), most - filled)
        backward(tables, work, chosen, totals)
        for signal in range(len(signals)):
            for row in range(chosen):
                signals[signal, filled + row] = work.signals[signal, work.chosen[row]]
        for table, vote in enumerate(tables.votes):
            gradient = work.gradients[table] if vote < 0 else work.errors[vote]
            for row in range(chosen):
                addresses[table, filled + row] = work.addresses[table, work.chosen[row]]
                gradients[table, filled + row] = gradient[row]
        filled += chosen
        if filled == most:
            break
    return signals, addresses, gradients


@compiled
def _curvature(addresses: Bytes, gradients: Floats) -> Floats:
    """The sum of the squared gradients (tables, ENTRIES) of the rows that address each entry."""
    sums = np.zeros((len(addresses), ENTRIES), np.float32)
    for table in range(len(addresses)):
        for row in range(addresses.shape[1]):
            sums[table, addresses[table, row]] += gradients[table, row] ** 2
    return sums


@compiled
def _gains(bits: Bytes, cells: Bytes, gradient: Floats) -> Floats:
    """What each candidate in `bits` (rows, candidates) gains by splitting the rows' `cells`."""
    count, faint = bits.shape[1], FAINT * np.abs(gradient).mean()
    # Sums over a cell's rows in which the candidate is 1, and over all its rows.
    slopes, bends = np.zeros((ENTRIES, count), np.float32), np.zeros((ENTRIES, count), np.float32)
    slope, bend = np.zeros(ENTRIES, np.float32), np.zeros(ENTRIES, np.float32)
    for row, cell in enumerate(cells):
        value = gradient[row]
        if abs(value) > faint:
            slope[cell] += value
            bend[cell] += value * value
            own_slopes, own_bends, own_bits = slopes[cell], bends[cell], bits[row]
            for candidate in range(count):
                bit = np.float32(own_bits[candidate])
                own_slopes[candidate] += value * bit
                own_bends[candidate] += value * value * bit
    gains, ridge = np.zeros(count, np.float32), np.float32(bend.sum() / ENTRIES + 1e-12)
    for cell in np.flatnonzero(bend):
        for candidate in range(count):
            one, weight = slopes[cell, candidate], bends[cell, candidate]
            gains[candidate] += one**2 / (weight + ridge)
            gains[candidate] += (slope[cell] - one) ** 2 / (bend[cell] - weight + ridge)
    return gains
