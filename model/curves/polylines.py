"""Synapses that are straight between their corners."""

from dataclasses import dataclass

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.network import Network, Synapse
from wavelut.model.wavelets import FUNCTIONS, Bank

MOST_CORNERS = 1024


@dataclass(frozen=True, eq=False)
class Polyline(Synapse):
    """A bank of ramps. It also keeps its corners, which evaluate faster."""

    corners: Floats
    values: Floats

    @classmethod
    def through(cls, source: int, x: Floats, y: Floats, tolerance: float) -> "Polyline":
        """The points (x, y), less those that change the line by at most `tolerance`."""
        kept = np.array([0, len(x) - 1])
        while len(kept) <= MOST_CORNERS // 2:
            misses = np.abs(y - np.interp(x, x[kept], y[kept]))
            worst = np.maximum.reduceat(misses, kept[:-1])
            if worst.max() <= tolerance:
                break
            piece = np.minimum(np.searchsorted(kept, np.arange(len(x)), "right"), len(worst)) - 1
            peaks = np.flatnonzero((misses == worst[piece]) & (misses > tolerance))
            kept = np.union1d(kept, peaks[np.unique(piece[peaks], return_index=True)[1]])
        x, y = x[kept], y[kept]
        span = x[-1] - x[0]
        turns = np.diff(np.diff(y) / np.diff(x) * span, prepend=0)
        # The first two ramps start below the range, and differ by the constant y[0].
        centres = np.r_[x[0] - span, x[:-1]]
        weights = np.r_[y[0], turns[0] - y[0], turns[1:]]
        ones = np.ones(len(centres))
        return cls(source, Bank(centres, ones / span, ones, FUNCTIONS["relu"]), weights, x, y)

    def __call__(self, x: Floats) -> Floats:
        return np.interp(x, self.corners, self.values)


def forward(network: Network, x: Floats) -> Floats:
    """`network.signals(x)`, through each synapse's own way to evaluate itself."""
    signals = [*x.T]
    for neuron in network.neurons:
        read = (s(np.clip(signals[s.source], *network.ranges[s.source])) for s in neuron.synapses)
        signals.append(sum(read, np.full(len(x), neuron.bias)))
    return np.array(signals)
