"""The band of a synapse: from the rows themselves, or from its share of the allowed error."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter1d

from wavelut.model.arrays import Floats, Ints
from wavelut.model.network import Network

from .bound import extremes
from .forms.band import Band
from .interpolation import Curve

# Between the rows the truth is unknown, so the core keeps to the float curve within this share of
# the bound.
BETWEEN_SHARE = 0.75
# A synapse's tolerance is the least over this share of the rows, which makes it hold between them.
_NEIGHBOURS = 1 / 16
# A hidden neuron's error is taken to pass on linearly, so it stays below this share of its span.
_LINEAR_SHARE = 1 / 64

Tolerance = Callable[[Floats], Floats]


class Cells(NamedTuple):
    """For each code of a synapse's argument, the signal's value at its `first` and `last` code.

    Only the codes `wanted` lie within the data.
    """

    first: Floats
    last: Floats
    wanted: slice


def around(curve: Curve, cells: Cells, tolerance: Tolerance, direction: int) -> Band:
    ends = np.array([curve(cells.first[cells.wanted]), curve(cells.last[cells.wanted])])
    allowed = tolerance(cells.first[cells.wanted])
    # A cell over which the curve changes by more than is allowed still gets a narrow band.
    room = np.maximum(allowed - np.ptp(ends, axis=0) / 2, allowed / 8)
    low, high = np.full(len(cells.first), -np.inf), np.full(len(cells.first), np.inf)
    low[cells.wanted], high[cells.wanted] = ends.mean(axis=0) - room, ends.mean(axis=0) + room
    return Band(low, high, direction)


def through_rows(
    curve: Curve, cells: Cells, codes: Ints, x: Floats, y: Floats, error: float, direction: int
) -> Band:
    """Within `error` of every row (`x`, `y`), which has one of the `codes`, and near `curve`."""
    count = len(cells.first)
    least, greatest = extremes(codes, y, count)
    low, high = greatest - error, least + error
    if direction:
        low = np.maximum.accumulate(low[::direction])[::direction]
        high = np.minimum.accumulate(high[::-direction])[::-direction]
    near = around(curve, cells, lambda x: np.full(len(x), BETWEEN_SHARE * error), direction)
    # Rows that lie on a code say all there is to say about it. Any other code also follows the
    # curve, as far as the rows allow.
    on_code = np.zeros(count, bool)
    on_code[codes[(x == cells.first[codes]) & (x == cells.last[codes])]] = True
    follows = near.limited & ~on_code
    least_room = np.minimum(high - low, error / 2)
    lowest = np.clip(near.low, low, high - least_room)
    highest = np.clip(near.high, low + least_room, high)
    low, high = np.where(follows, lowest, low), np.where(follows, highest, high)
    limited = near.limited
    return Band(np.where(limited, low, -np.inf), np.where(limited, high, np.inf), direction)


def gains(network: Network, signals: Floats) -> Floats:
    """How much each output changes with each signal: (signals, outputs, rows), on the rows."""
    count, first = network.output_count, len(network.inputs)
    found = np.zeros((len(signals), count, signals.shape[1]), np.float32)
    found[-count:] = np.eye(count)[:, :, None]
    for index in reversed(range(len(network.neurons))):
        for synapse in network.neurons[index].synapses:
            low, high = network.ranges[synapse.source]
            step = (high - low) * 2.0**-18 or 1.0
            below = np.clip(signals[synapse.source] - step, low, max(high - 2 * step, low))
            slope = (synapse(below + 2 * step) - synapse(below)) / (2 * step)
            found[synapse.source] += found[first + index] * slope
    return np.abs(found)


def tolerances(network: Network, signals: Floats, slack: Floats) -> list[list[Tolerance]]:
    """For each neuron's synapses, errors that together stay within the `slack` (outputs, rows)."""
    first, found = len(network.inputs), gains(network, signals)
    sizes = np.array([len(neuron.synapses) for neuron in network.neurons])
    shares = slack / (sizes @ found[first:].any(axis=2))[:, None]
    orders = {
        source: np.argsort(signals[source]) for source in {s.source for s in network.synapses}
    }

    def tolerance(allowed: Floats, source: int) -> Tolerance:
        order = orders[source]
        least = minimum_filter1d(allowed[order], int(len(order) * _NEIGHBOURS) + 3)
        places, firsts = np.unique(signals[source][order], return_index=True)
        least = np.minimum.reduceat(least, firsts)
        return lambda x: np.interp(x, places, least)

    each = []
    for signal, neuron in enumerate(network.neurons, first):
        allowed = (shares / np.maximum(found[signal], 1e-30)).min(axis=0)
        if signal < len(network.ranges):
            allowed = np.minimum(allowed, _LINEAR_SHARE * (np.ptp(signals[signal]) or 1.0))
        each.append([tolerance(allowed, synapse.source) for synapse in neuron.synapses])
    return each
