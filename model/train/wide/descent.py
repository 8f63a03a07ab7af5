"""The compiled loops that run joint tables on a block of rows, and learn their entries.

An entry is a real *leaning* from -1 to 1, and its sign is the bit. Each step draws the bits with
the leanings as their odds, runs the real logic, and takes the gradient as if the logic were smooth.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelut.model.arrays import Floats, Ints
from wavelut.model.compiled import compiled

from .comparisons import Bytes
from .rows import RowBlocks

WIRES = 6
ENTRIES = 1 << WIRES
# A row whose errors add up to less than this is learned from only now and then, with more weight.
# Most rows of a good classifier are such, and the way back costs far more than the way forward.
SMALL_ERROR = 0.3
# The same goes for each output's error in a row, as most classes are not in question.
FAINT_ERROR = 0.04
MOMENTUM_RATE, SQUARES_RATE, BIAS_RATE = np.float32(0.2), np.float32(0.01), 0.3

Indices = NDArray[np.uint32]


class JointTables(NamedTuple):
    """Table `t` reads the signals `wires[t]`: first the comparisons, then the hidden tables.

    It votes for output `votes[t]`, or is hidden if that is -1. Hidden tables come first, and read
    only comparisons. An output is its `bias` plus `step` for each vote that is 1. `momenta` and
    `squares` are Adam's means for the `leanings`.
    """

    wires: Indices
    votes: Ints
    leanings: Floats
    momenta: Floats
    squares: Floats
    bias: Floats
    step: float
    classify: bool


class BlockPass(NamedTuple):
    """One block's `signals`, each table's `addresses`, and the `counts` of votes, all by row.

    For the rows `chosen` to learn from, `errors` (outputs, rows) is the gradient of each output's
    votes, and `gradients` (tables, rows) that of each hidden table.
    """

    signals: Bytes
    addresses: Bytes
    counts: NDArray[np.int16]
    chosen: Indices
    errors: Floats
    gradients: Floats


@compiled
def new_pass(tables: JointTables, comparisons: int, rows: int) -> BlockPass:
    count, outputs = len(tables.wires), len(tables.bias)
    return BlockPass(
        np.empty((comparisons + count, rows), np.uint8),
        np.empty((count, rows), np.uint8),
        np.empty((outputs, rows), np.int16),
        np.empty(rows, np.uint32),
        np.empty((outputs, rows), np.float32),
        np.empty((count, rows), np.float32),
    )


@compiled
def forward(tables: JointTables, bits: Bytes, noise: Floats, work: BlockPass) -> None:
    """Run the logic on `bits`. An entry is 1 where its leaning is above its share of `noise`."""
    signals, first = work.signals, len(bits)
    given, flat = bits.ravel(), signals.ravel()
    for index in range(len(given)):
        flat[index] = given[index]
    work.counts[:] = 0
    for table, wires in enumerate(tables.wires):
        leanings, levels = tables.leanings[table], noise[table * (ENTRIES - 3) % ENTRIES**2 :]
        word = np.uint64(0)
        for entry in range(ENTRIES):
            word |= np.uint64(leanings[entry] > levels[entry]) << np.uint64(entry)
        a, b, c = signals[wires[0]], signals[wires[1]], signals[wires[2]]
        d, e, f = signals[wires[3]], signals[wires[4]], signals[wires[5]]
        address, result = work.addresses[table], signals[first + table]
        for row in range(len(address)):
            address[row] = (
                a[row] | b[row] << 1 | c[row] << 2 | d[row] << 3 | e[row] << 4 | f[row] << 5
            )
        for row in range(len(address)):
            result[row] = word >> np.uint64(address[row] & ENTRIES - 1) & np.uint64(1)
        if tables.votes[table] >= 0:
            count = work.counts[tables.votes[table]]
            for row in range(len(address)):
                count[row] += result[row]


@compiled
def choose_rows(
    tables: JointTables, rows: RowBlocks, block: int, random: np.random.Generator, work: BlockPass
) -> int:
    """Pick rows by the size of their errors, weighted so that sums stay fair. Returns how many."""
    error, chosen = np.empty(len(tables.bias), np.float32), 0
    for row in range(work.counts.shape[1]):
        highest, total, size = -np.inf, 0.0, 0.0
        for output in range(len(error)):
            error[output] = tables.step * work.counts[output, row] + tables.bias[output]
            highest = max(highest, error[output])
        if tables.classify:
            for output in range(len(error)):
                error[output] = np.exp(np.float32(error[output] - highest))
                total += error[output]
        for output in range(len(error)):
            error[output] = error[output] / (total or 1.0) - rows.targets[block, output, row]
            size += abs(error[output])
        chance = min(size / SMALL_ERROR, 1.0)
        if random.random() < chance:
            work.chosen[chosen] = row
            level = FAINT_ERROR * random.random()
            for output in range(len(error)):
                value = error[output] / chance
                if abs(value) < FAINT_ERROR:
                    value = np.copysign(FAINT_ERROR, value) * (abs(value) > level)
                work.errors[output, chosen] = value * rows.weights[block, row]
            chosen += 1
    return chosen


@compiled
def backward(tables: JointTables, work: BlockPass, chosen: int, totals: Floats) -> None:
    """Fill the hidden tables' gradients, and each table's `totals` (tables, ENTRIES) by address."""
    first, hidden = len(work.signals) - len(tables.wires), np.count_nonzero(tables.votes < 0)
    address = np.empty(chosen, np.uint8)
    totals[:] = 0
    work.gradients[:hidden, :chosen] = 0
    for output in range(len(tables.bias)):
        places = np.flatnonzero(work.errors[output, :chosen]).astype(np.uint32)
        rows, errors = work.chosen[places], work.errors[output][places]
        for table in np.flatnonzero(tables.votes == output):
            for index, row in enumerate(rows):
                address[index] = work.addresses[table, row]
                totals[table, address[index]] += errors[index]
            for slot in range(WIRES):
                source, bit = np.int64(tables.wires[table, slot]) - first, np.uint32(1 << slot)
                if source < 0:
                    continue
                passed, leanings = work.gradients[source], tables.leanings[table]
                for index, place in enumerate(places):
                    effect = leanings[address[index] | bit] - leanings[address[index] & ~bit]
                    passed[place] += errors[index] * effect * np.float32(0.5)
    for source in np.flatnonzero(tables.votes < 0):
        total, gradient, addresses = totals[source], work.gradients[source], work.addresses[source]
        for index in range(chosen):
            total[addresses[work.chosen[index]]] += gradient[index]


@compiled
def descend(
    tables: JointTables,
    rows: RowBlocks,
    steps: int,
    rate: np.float32,
    noise: Floats,
    random: np.random.Generator,
) -> None:
    """Take steps of Adam. `noise` holds at least twice ENTRIES**2 levels to draw the bits with."""
    blocks, comparisons, length = rows.bits.shape
    work, totals = new_pass(tables, comparisons, length), np.empty_like(tables.leanings)
    for _ in range(steps):
        block = int(random.random() * blocks)
        start = int(random.random() * (len(noise) - 2 * ENTRIES**2))
        forward(tables, rows.bits[block], noise[start:], work)
        chosen = choose_rows(tables, rows, block, random, work)
        backward(tables, work, chosen, totals)
        for output in range(len(tables.bias)):
            tables.bias[output] -= BIAS_RATE * work.errors[output, :chosen].sum() / length
        for table, total in enumerate(totals):
            momenta, squares = tables.momenta[table], tables.squares[table]
            leanings, usual = tables.leanings[table], np.float32(1e-12)
            for entry in range(ENTRIES):
                momenta[entry] += MOMENTUM_RATE * (total[entry] - momenta[entry])
                squares[entry] += SQUARES_RATE * (total[entry] ** 2 - squares[entry])
                usual += squares[entry] * np.float32(1 / ENTRIES)
            for entry in range(ENTRIES):
                # The table's usual square keeps an entry that few rows address from leaping.
                moved = leanings[entry] - rate * momenta[entry] / np.sqrt(squares[entry] + usual)
                leanings[entry] = min(max(moved, np.float32(-1)), np.float32(1))


@compiled
def count_votes(tables: JointTables, bits: Bytes) -> NDArray[np.int16]:
    """The votes (outputs, rows) for `bits` (comparisons, rows)."""
    work = new_pass(tables, len(bits), bits.shape[1])
    forward(tables, bits, np.zeros(2 * ENTRIES**2, np.float32), work)
    return work.counts
