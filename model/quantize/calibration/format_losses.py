"""Every format that each signal and synapse could take, with the loss that it would add."""

from dataclasses import dataclass

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.luts import MAX_ADDRESS_BITS
from wavelut.model.port import width_of
from wavelut.model.quantize.forms.profile import Profile

from . import distortion
from .distortion import MAX_VALUE_BITS, PHASES

# The shares of the rows that a window may let saturate, at either end.
TAILS = np.array([0, 0.002, 0.01, 0.03, 0.08, 0.2])
# The LUTs that subtract an offset from a binary port, and saturate the result.
OFFSET_LUTS = 3.0
# Those for the window of a whole range, whose offset has many bits.
WHOLE_RANGE_LUTS = 8.0
# A compander is a table that maps an address onto uneven steps. It reads up to this many bits more
# than it gives.
COMPANDERS = 4
VALUE_POINTS = 48
STEP_CHOICES = 2 * PHASES + 4


@dataclass(frozen=True, eq=False)
class Windows:
    """The candidate ranges, `low` to `low + width`, that a signal's table addresses could cover.

    `readers` are the synapses that read the signal. `loss` (windows, readers, address bits) is the
    loss that each adds if it reads only that many top bits. An input can also be companded: `cuts`
    (windows, companders, codes + 1) are where each code starts, and `companded_loss` is (windows,
    companders, readers). The last window is that of the whole range, which interpolation needs.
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

    `value_loss` and `steps` are (synapses, value bits - 1, phases). A step of phase `p` is its
    neuron's base times `2 ** (p / PHASES)` times a power of two.
    """

    def __init__(self, profile: Profile, binary: bool, lut_inputs: int) -> None:
        self.stats = stats = profile.stats
        self.profile, self.binary, self.lut_inputs = profile, binary, lut_inputs
        # The most address bits at which a table is as cheap as any.
        self.companded_bits = min(lut_inputs, 5)
        self.compander_inputs = self.companded_bits + 1 + np.arange(COMPANDERS)
        self.steps, self.value_loss = np.zeros((2, len(stats.source), MAX_VALUE_BITS, PHASES))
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
        ends = stats.network.ranges[signal] if x[0] == x[-1] else x[[0, -1]]
        if is_input:
            # The lags of a column are offered the same windows, so that they can share one.
            lags = stats.rows.lags(signal)
            ranges = stats.network.ranges[lags]
            ends = np.array([ranges[:, 0].min(), ranges[:, 1].max()])
        typical = stats.signals[lags[0]] if is_input else x
        lows, highs = np.quantile(typical, [TAILS, 1 - TAILS])
        lows[0], highs[0] = ends
        if is_input:
            low, width = (_binary_windows if self.binary else _windows)(lows, highs)
        else:
            low, width = _hidden_windows(lows, highs, stats.base[signal - stats.inputs])
        labels = stats.rows.labels[signal] if is_input else ()
        finest = width_of(0, len(labels) - 1) if labels else MAX_ADDRESS_BITS
        if labels:
            low, width, ends = np.zeros(1), np.array([2.0**finest]), np.zeros(2)
        whole = self.profile.windows[signal]
        low, width = np.r_[low, whole.low], np.r_[width, whole.width]
        whole_port = ((low == 0) | (low == -width / 2)) & (low <= ends[0]) & (low + width > ends[1])
        luts = OFFSET_LUTS * (is_input and self.binary) * ~whole_port
        luts[-1] *= WHOLE_RANGE_LUTS / OFFSET_LUTS
        fractions = np.linspace(0, 1, (1 << MAX_ADDRESS_BITS) + 1)
        if is_input:
            # A port rounds to nearest, which puts edges half of the finest address lower.
            fractions -= fractions[1] / 2
        edges = np.searchsorted(x, low[:, None] + width[:, None] * fractions)
        edges[:, 0], edges[:, -1] = 0, len(x)
        loss = np.maximum(total[:, None] - distortion.addressing(mass, moment, edges), 0)
        loss[:, :, finest + 1 :] = loss[-1, :, whole.bits + 1 :] = np.inf

        cuts = np.zeros((len(low), COMPANDERS, (1 << self.companded_bits) + 1), np.int64)
        companded = np.full((len(low), COMPANDERS, len(readers)), np.inf)
        for index, bits in enumerate(b for b in self.compander_inputs if is_input and b <= finest):
            for window in np.argsort(loss[:-1, :, bits].sum(axis=1), kind="stable")[:3]:
                coarse = edges[window, :: 1 << MAX_ADDRESS_BITS - bits].copy()
                cuts[window, index], explained = distortion.compand(
                    mass, moment, coarse, self.companded_bits
                )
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
            span, base = np.ptp(values) or 1.0, self.stats.base[self.stats.target[reader]]
            covering = np.log2(span / base / (2.0 ** np.arange(1, MAX_VALUE_BITS + 1) - 1))
            exponents = np.ceil(PHASES * covering)[:, None] + PHASES - np.arange(STEP_CHOICES)
            steps = base * 2 ** (exponents / PHASES)
            losses = distortion.rounding(values, weight, steps)[..., None]
            by_phase = np.where(exponents[..., None] % PHASES == np.arange(PHASES), losses, np.inf)
            self.value_loss[reader] = by_phase.min(axis=1)
            self.steps[reader] = np.take_along_axis(steps, by_phase.argmin(axis=1), axis=1)


def _running(values: Floats) -> Floats:
    sums = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(values, axis=1, out=sums[:, 1:])
    return sums


def _windows(lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """The windows of a port that may have any offset and scale: one for each pair of quantiles."""
    low, high = np.unique(np.array(np.meshgrid(lows, highs)).reshape(2, -1), axis=1)
    return low[high > low], (high - low)[high > low]


def _hidden_windows(lows: Floats, highs: Floats, base: float) -> tuple[Floats, Floats]:
    """The windows of a hidden neuron. A width must be a step of its tables times a power of two."""
    widest = np.ceil(PHASES * np.log2((highs[0] - lows[0]) / base))
    widths = base * 2 ** ((widest - np.arange(PHASES + 4)) / PHASES)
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
