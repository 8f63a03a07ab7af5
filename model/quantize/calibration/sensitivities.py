"""A float network's signals on the calibration rows, and the loss's sensitivity to each neuron."""

import numpy as np
from scipy.special import softmax

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.network import Network, connected
from wavelut.model.train.objective import probes

from .rows import CalibrationRows

# A synapse's curve is evaluated at this many even points, and at this many rows, since rows may
# crowd into a small part of the range.
CURVE_POINTS, CURVE_ROWS = 4096, 256
OVERALL_SHARE = 0.05
# The log-loss is flat where a classifier is confident, yet a large error there costs much. So its
# curvature is also probed with the scores divided by a temperature. These are (temperature, share).
SOFTENED = ((1, 0.35), (1, 0.35), (2, 0.12), (4, 0.03))


class Sensitivities:
    """The calibration statistics of a network, which the quantizer's code calls `stats`.

    Synapses are numbered through the network, and synapse `s` leads from signal `source[s]` to
    neuron `target[s]`. `signals` (signals, rows) are clamped, and `values` (synapses, rows) are the
    synapses' results. `sensitivity` (neurons, rows) is the second derivative of the mean loss by
    each neuron's sum, so an error `e` there adds about `sensitivity * e² / 2`. The steps of a
    neuron's sum are counted from its `base`: the width of its range, or 1 for an output.
    """

    def __init__(self, network: Network, rows: CalibrationRows, points: int = CURVE_POINTS) -> None:
        x, goal = rows.x, rows.goal
        self.network, self.rows, self.x, self.goal = network, rows, x, goal
        self.weights = rows.weights / rows.weights.sum()
        self.inputs = len(network.inputs)
        self.synapses = network.synapses
        self.source = np.array([synapse.source for synapse in self.synapses], np.int64)
        counts = [len(neuron.synapses) for neuron in network.neurons]
        self.target = np.repeat(np.arange(len(counts)), counts)
        biases = np.array([neuron.bias for neuron in network.neurons])
        self.signals = np.r_[x.T, np.repeat(biases[:, None], len(x), axis=1)]
        self.base = np.r_[np.ptp(network.ranges[self.inputs :], axis=1), [1] * network.output_count]
        self.values = np.empty((len(self.source), len(x)))
        self.curves: dict[int, tuple[Floats, Floats]] = {}
        slopes: dict[int, Floats] = {}
        for signal in np.unique(self.source):
            slopes |= self._read(signal, points)
        self.outputs = goal.standardized(self.signals[-network.output_count :].T)
        self.sensitivity = self._sensitivity(slopes)

    def readers(self, signal: int) -> Ints:
        return np.flatnonzero(self.source == signal)

    def connected(self, kept: Mask) -> Mask:
        """Those of the synapses `kept` that lie on a path from an input to an output."""
        return connected(self.source, self.target, kept, self.inputs, self.network.hidden_count)

    def float_targets(self) -> Floats:
        """The float network's outputs, in the form of the goal's targets."""
        return softmax(self.outputs, axis=1) if self.goal.classify else self.outputs

    def _read(self, signal: int, points: int) -> dict[int, Floats]:
        """Evaluate the synapses that read a signal. If it is hidden, return their slopes."""
        low, high = self.network.ranges[signal]
        raw = self.signals[signal].copy()
        x = self.signals[signal] = np.clip(raw, low, high)
        grid = np.union1d(np.linspace(low, high, points), x[:CURVE_ROWS])
        cell = np.clip(np.searchsorted(grid, x) - 1, 0, len(grid) - 2)
        gaps = np.diff(grid)
        fraction = (x - grid[cell]) / gaps[cell]
        slopes = {}
        banks = {self.synapses[index].bank for index in self.readers(signal)}
        responses = {bank: bank.responses(grid) for bank in banks}
        for index in self.readers(signal):
            synapse = self.synapses[index]
            curve = responses[synapse.bank] @ synapse.weights
            rises = np.diff(curve)[cell]
            self.curves[index] = grid, curve
            self.values[index] = curve[cell] + fraction * rises
            self.signals[self.inputs + self.target[index]] += self.values[index]
            if signal >= self.inputs:
                slopes[index] = rises / gaps[cell] * (raw == x)
        return slopes

    def _sensitivity(self, slopes: dict[int, Floats]) -> Floats:
        random = np.random.default_rng(0)
        outputs = self.network.output_count
        sensitivity = np.zeros((len(self.network.neurons), len(self.x)))
        rounds = SOFTENED if self.goal.classify else [(1, 1)] if outputs == 1 else [(1, 1 / 3)] * 3
        for temperature, share in rounds:
            errors = np.zeros_like(sensitivity)
            found = probes(self.outputs / temperature, self.weights, self.goal.classify, random)
            errors[-outputs:] = (found / self.goal.spread).T
            for index in sorted(slopes, reverse=True):
                upstream = self.source[index] - self.inputs
                errors[upstream] += errors[self.target[index]] * slopes[index]
            sensitivity += share * errors**2
        # A synapse may be flat at a row, yet a large error would move its input off the flat part.
        # So mix in each synapse's overall slope.
        overall = sensitivity.mean(axis=1)
        for index in sorted(slopes, reverse=True):
            source = self.source[index]
            slope = np.ptp(self.curves[index][1]) / np.ptp(self.network.ranges[source])
            overall[source - self.inputs] += overall[self.target[index]] * slope**2
        return sensitivity + OVERALL_SHARE * overall[:, None] + 1e-300
