"""Every format that each signal and synapse could take, with the loss that it would add."""

from dataclasses import dataclass

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.luts import MAX_ADDRESS_BITS
from wavelut.model.port import width_of

from . import distortion
from .distortion import COMPANDER_INPUTS, MAX_VALUE_BITS, PHASES
from .sensitivities import Sensitivities

# The shares of the rows that a window may let saturate, at either end.
TAILS = np.array([0, 0.002, 0.01, 0.03, 0.08, 0.2])
# The LUTs that subtract an offset from a binary port, and saturate the result.
OFFSET_LUTS = 3.0
VALUE_POINTS = 48
STEP_CHOICES = 2 * PHASES + 4


@dataclass(frozen=True, eq=False)
class Windows:
    """The candidate ranges, `low` to `low + width`, that a signal's table addresses could cover.

    `readers` are the synapses that read the signal. `loss` (windows, readers, address bits) is the
    loss that each adds if it reads only that many top bits. An input can also be companded: `cuts`
    (windows, companders, 33) are where each code starts, and `companded_loss` is (windows,
    companders, readers).
    """

    readers: Ints
    low: Floats
    width: Floats
    luts: Floats
    loss: Floats
    cuts: Ints
    companded_loss: Floats


class FormatLosses:
    """The `windows` of each signal, and the loss of rounding each synapse's values.

    `value_loss` and `exponents` are (synapses, value bits - 1, choices of step). A choice's step is
    `2 ** (exponent / PHASES)`.
    """

    def __init__(self, stats: Sensitivities, binary: bool) -> None:
        self.stats, self.binary = stats, binary
        shape = (len(stats.source), MAX_VALUE_BITS, STEP_CHOICES)
        self.exponents, self.value_loss = np.zeros(shape, np.int64), np.zeros(shape)
        self.windows = {int(s): self._measure_signal(s) for s in np.unique(stats.source)}

    def _measure_signal(self, signal: int) -> Windows:
        stats = self.stats
        readers = stats.readers(signal)
        order = np.argsort(stats.signals[signal])
        x = stats.signals[signal, order]
        weights = stats.sensitivity[stats.target[readers]][:, order] / 2
        values = stats.values[readers][:, order]
        values -= np.average(values, axis=1, weights=weights)[:, None]
        mass, moment = _running(weights), _running(weights * values)
        total = (weights * values**2).sum(axis=1)
        self._measure_values(readers, mass, moment)

        is_input = signal < stats.inputs
        propose = _hidden_windows if not is_input else _binary_windows if self.binary else _windows
        ends = stats.network.ranges[signal] if is_input or x[0] == x[-1] else x[[0, -1]]
        lows, highs = np.quantile(x, TAILS), np.quantile(x, 1 - TAILS)
        lows[0], highs[0] = ends
        low, width = propose(lows, highs)
        labels = stats.rows.labels[signal] if is_input else ()
        finest = width_of(0, len(labels) - 1) if labels else MAX_ADDRESS_BITS
        if labels:
            low, width, ends = np.zeros(1), np.array([2.0**finest]), np.zeros(2)
        whole_port = ((low == 0) | (low == -width / 2)) & (low <= ends[0]) & (low + width > ends[1])
        luts = OFFSET_LUTS * (is_input and self.binary) * ~whole_port
        fractions = np.linspace(0, 1, (1 << MAX_ADDRESS_BITS) + 1)
        if is_input:
            # A port rounds to nearest, which puts edges half of the finest address lower.
            fractions -= fractions[1] / 2
        edges = np.searchsorted(x, low[:, None] + width[:, None] * fractions)
        edges[:, 0], edges[:, -1] = 0, len(x)
        loss = np.maximum(total[:, None] - distortion.addressing(mass, moment, edges), 0)
        loss[:, :, finest + 1 :] = np.inf

        cuts = np.zeros((len(low), len(COMPANDER_INPUTS), 33), np.int64)
        companded = np.full((len(low), len(COMPANDER_INPUTS), len(readers)), np.inf)
        for index, bits in enumerate(b for b in COMPANDER_INPUTS if is_input and b <= finest):
            for window in np.argsort(loss[:, :, bits].sum(axis=1), kind="stable")[:3]:
                coarse = edges[window, :: 1 << MAX_ADDRESS_BITS - bits].copy()
                cuts[window, index], explained = distortion.compand(mass, moment, coarse)
                companded[window, index] = np.maximum(total - explained, 0)
        return Windows(readers, low, width, luts, loss, cuts, companded)

    def _measure_values(self, readers: Ints, mass: Floats, moment: Floats) -> None:
        rows = mass.shape[1] - 1
        # Groups of rows are smallest at the ends, where a synapse's extremes tend to lie.
        shares = np.sin(np.linspace(0, np.pi / 2, VALUE_POINTS)) ** 2
        groups = np.unique(np.round(rows * shares)).astype(np.int64)
        weights = np.maximum(np.diff(mass[:, groups]), 1e-300)
        means = np.diff(moment[:, groups]) / weights
        for reader, weight, values in zip(readers, weights, means, strict=True):
            span = np.ptp(values) or 1.0
            covering = np.log2(span / (2.0 ** np.arange(1, MAX_VALUE_BITS + 1) - 1))
            exponents = np.ceil(PHASES * covering)[:, None] + PHASES - np.arange(STEP_CHOICES)
            self.exponents[reader] = exponents
            self.value_loss[reader] = distortion.rounding(values, weight, 2 ** (exponents / PHASES))


def _running(values: Floats) -> Floats:
    sums = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(values, axis=1, out=sums[:, 1:])
    return sums


def _windows(lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """The windows of a port that may have any offset and scale: one for each pair of quantiles."""
    low, high = np.unique(np.array(np.meshgrid(lows, highs)).reshape(2, -1), axis=1)
    return low[high > low], (high - low)[high > low]


def _hidden_windows(lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """The windows of a hidden neuron. A width must be a step of its tables times a power of two."""
    widest = np.ceil(PHASES * np.log2(highs[0] - lows[0]))
    widths = 2 ** ((widest - np.arange(PHASES + 4)) / PHASES)
    starts = np.array([lows[1] + 0 * widths, highs[1] - widths, (lows[3] + highs[3] - widths) / 2])
    return starts.ravel(), np.tile(widths, len(starts))


def _binary_windows(lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """The width is a power of two, and the offset has few bits so that it is cheap to subtract."""
    low, width = _windows(lows, highs)
    centre = np.tile(low + width / 2, 2)
    width = 2 ** np.r_[np.ceil(np.log2(width)), np.round(np.log2(width))]
    width = np.r_[width, 2 * width.max()]
    low = np.round((np.r_[centre, centre[0]] / width - 0.5) * 8) / 8 * width
    whole = 2 ** (np.floor(np.log2(max(highs[0], -lows[0]))) + 1)
    whole_port = (-whole, 2 * whole) if lows[0] < 0 else (0, whole)
    low, width = np.unique(np.c_[[low, width], whole_port], axis=1)
    return low, width
