"""A float network's signals on sample rows, and how much the loss minds an error in each."""

import numpy as np
from scipy.special import softmax

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.network import Network
from wavelut.model.train.objective import probes

from .rows import CalibrationRows

# A curve is evaluated at so many even points, and at so many rows, which may lie far closer.
CURVE_POINTS, CURVE_ROWS = 4096, 256
OVERALL_SHARE = 0.05
# The log-loss is flat where a classifier is sure, yet a large error there costs much. So curvature
# is also probed with the scores divided by a temperature. These are (temperature, share).
SOFTENED = ((1, 0.35), (1, 0.35), (2, 0.12), (4, 0.03))


class Sensitivities:
    """Synapses are numbered through the network, neuron by neuron.

    `signals` (signals, rows) are clamped; `values` (synapses, rows) are the synapses' results, and
    `stiffness` (neurons, rows) is the curvature of the mean loss along each neuron's sum.
    """

    def __init__(self, network: Network, lesson: CalibrationRows) -> None:
        x, goal = lesson.x, lesson.goal
        self.network, self.lesson, self.x, self.goal = network, lesson, x, goal
        self.weights = lesson.weights / lesson.weights.sum()
        self.inputs = len(network.inputs)
        self.synapses = [synapse for neuron in network.neurons for synapse in neuron.synapses]
        self.source = np.array([synapse.source for synapse in self.synapses], np.int64)
        counts = [len(neuron.synapses) for neuron in network.neurons]
        self.target = np.repeat(np.arange(len(counts)), counts)
        biases = np.array([neuron.bias for neuron in network.neurons])
        self.signals = np.r_[x.T, np.repeat(biases[:, None], len(x), axis=1)]
        self.values = np.empty((len(self.source), len(x)))
        self.curves: dict[int, tuple[Floats, Floats]] = {}
        slopes: dict[int, Floats] = {}
        for signal in np.unique(self.source):
            slopes |= self._read(signal)
        self.outputs = (self.signals[-network.output_count :].T - goal.centre) / goal.spread
        self.stiffness = self._stiffness(slopes)

    def readers(self, signal: int) -> Ints:
        return np.flatnonzero(self.source == signal)

    def connected(self, kept: Mask) -> Mask:
        """Those of the synapses `kept` that lie on a path from an input to an output."""
        source, target = self.source, self.target + self.inputs
        first_output = self.inputs + self.network.hidden_count
        while True:
            fed = (source < self.inputs) | np.isin(source, target[kept])
            read = (target >= first_output) | np.isin(target, source[kept])
            if (fed & read)[kept].all():
                return kept
            kept = kept & fed & read

    def teaching(self) -> Floats:
        """The network's own answers, in the form of the goal's targets."""
        return softmax(self.outputs, axis=1) if self.goal.classify else self.outputs

    def _read(self, signal: int) -> dict[int, Floats]:
        """Evaluate a signal's synapses on a grid and interpolate. Returns a hidden one's slopes."""
        low, high = self.network.ranges[signal]
        raw = self.signals[signal].copy()
        x = self.signals[signal] = np.clip(raw, low, high)
        grid = np.union1d(np.linspace(low, high, CURVE_POINTS), x[:CURVE_ROWS])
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

    def _stiffness(self, slopes: dict[int, Floats]) -> Floats:
        random = np.random.default_rng(0)
        outputs = self.network.output_count
        stiffness = np.zeros((len(self.network.neurons), len(self.x)))
        rounds = SOFTENED if self.goal.classify else [(1, 1)] if outputs == 1 else [(1, 1 / 3)] * 3
        for temperature, share in rounds:
            errors = np.zeros_like(stiffness)
            found = probes(self.outputs / temperature, self.weights, self.goal.classify, random)
            errors[-outputs:] = (found / self.goal.spread).T
            for index in sorted(slopes, reverse=True):
                errors[self.source[index] - self.inputs] += (
                    errors[self.target[index]] * slopes[index]
                )
            stiffness += share * errors**2
        # A large error leaves the flat stretch that a row happens to lie on, so mix in the slope
        # that each synapse has overall.
        overall = stiffness.mean(axis=1)
        for index in sorted(slopes, reverse=True):
            source = self.source[index]
            slope = np.ptp(self.curves[index][1]) / np.ptp(self.network.ranges[source])
            overall[source - self.inputs] += overall[self.target[index]] * slope**2
        return stiffness + OVERALL_SHARE * overall[:, None] + 1e-300
