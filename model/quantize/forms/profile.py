"""The loss of approximating each synapse's curve by truncation, slopes, lines or polynomials."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.luts import MAX_ADDRESS_BITS, MAX_ARGUMENT_BITS, MAX_PART_BITS
from wavelut.model.port import width_of
from wavelut.model.quantize.calibration.sensitivities import Sensitivities

from .curves import cell_means, extended, polynomials
from .formats import Address

GRID_BITS, MASS_BITS = 12, 6
# This share of a synapse's weight is spread evenly, for inputs unlike any calibration row.
EVEN_SHARE = 0.002
DIGITS = 8
SEGMENT_BITS = 9


class Profile:
    """Arrays have a row per synapse. An argument runs from 0 to 1 over its window.

    `truncation[:, p]` is the loss of reading only the top `p` bits. Suppose that each cell of the
    top `c` bits has one slope: then `slope_misfit[:, c]` times the variance of the lower bits is
    the loss, and `steepest[:, c]` is the largest slope. An error `e` on every row costs `weight *
    e²`.
    """

    def __init__(self, stats: Sensitivities, binary: bool) -> None:
        self.stats = stats
        self.windows = {int(s): _window(stats, int(s), binary) for s in np.unique(stats.source)}
        count = len(stats.source)
        self.values, self.mass = np.zeros((2, count, 1 << GRID_BITS))
        self.span, self.weight = np.ones((2, count))
        self.finest = np.array([self.windows[source].bits for source in stats.source], np.int64)
        for synapse in range(count):
            self._trace(synapse)
        self.truncation = self._truncation()
        slopes = np.gradient(self.values, axis=1) * (1 << GRID_BITS)
        self.slope_misfit, self.steepest = np.zeros((2, count, MAX_PART_BITS))
        mass: Floats = self.mass
        moment: Floats = mass * slopes
        total = self._loss(slopes)
        for bits in reversed(range(MAX_ADDRESS_BITS)):
            mass, moment = cell_means(mass, bits), cell_means(moment, bits)
            means = moment / (mass + 1e-300)
            explained = (means * moment).mean(axis=1) * (1 << GRID_BITS)
            self.slope_misfit[:, bits] = np.maximum(total - explained, 0)
            self.steepest[:, bits] = np.abs(means).max(axis=1)
        # The grid is too coarse for smaller cells, in which a smooth slope varies in proportion.
        for bits in range(MAX_ADDRESS_BITS, MAX_PART_BITS):
            self.slope_misfit[:, bits] = self.slope_misfit[:, bits - 1] / 4
            self.steepest[:, bits] = self.steepest[:, bits - 1]
        self._fit_lines()

    def address(self, signal: int, bits: Ints) -> Address:
        """A signal with as many bits as the most of its readers' `bits` (synapses,).

        The lags of a column get the same, so that they can share their saturation.
        """
        stats, window = self.stats, self.windows[signal]
        lags = stats.rows.lags(signal) if signal < stats.inputs else [signal]
        return replace(window, bits=min(int(bits[np.isin(stats.source, lags)].max()), window.bits))

    def _trace(self, synapse: int) -> None:
        stats, source = self.stats, int(self.stats.source[synapse])
        window, (grid, curve) = self.windows[source], stats.curves[synapse]
        along = (np.arange(1 << GRID_BITS) + 0.5) / (1 << GRID_BITS)
        x = window.low + window.width * along
        if _is_whole(stats, source, window):
            x -= 0.5
        self.values[synapse], self.span[synapse] = extended(x, grid, curve), np.ptp(curve)
        places = (stats.signals[source] - x[0]) / window.width * (1 << MASS_BITS)
        cells = np.clip(places.astype(np.int64), 0, (1 << MASS_BITS) - 1)
        mass = np.bincount(cells, stats.sensitivity[stats.target[synapse]] / 2, 1 << MASS_BITS)
        self.weight[synapse] = mass.sum()
        mass = np.repeat(mass, len(x) >> MASS_BITS) + EVEN_SHARE * mass.mean() * (x >= grid[0])
        self.mass[synapse] = mass * (self.weight[synapse] / mass.sum())

    def _loss(self, errors: Floats) -> Floats:
        return np.einsum("ij,ij,ij->i", self.mass, errors, errors)

    def _truncation(self) -> Floats:
        losses = np.zeros((len(self.values), MAX_ARGUMENT_BITS + 1))
        for bits in range(MAX_ADDRESS_BITS + 1):
            means = np.repeat(cell_means(self.values, bits), 1 << GRID_BITS - bits, axis=1)
            losses[:, bits] = self._loss(self.values - means)
        beyond = np.arange(MAX_ARGUMENT_BITS + 1 - MAX_ADDRESS_BITS)
        losses[:, MAX_ADDRESS_BITS:] = losses[:, [MAX_ADDRESS_BITS]] / 4.0**beyond
        for synapse, source in enumerate(self.stats.source):
            if _is_whole(self.stats, source, self.windows[source]):
                # An input of whole numbers is exact at its finest address.
                at_finest = losses[synapse, self.finest[synapse]]
                losses[synapse] = np.maximum(losses[synapse] - at_finest, 0)
        losses[np.arange(MAX_ARGUMENT_BITS + 1) > self.finest[:, None]] = np.inf
        return losses

    def _fit_lines(self) -> None:
        along = np.arange(1 << GRID_BITS) / (1 << GRID_BITS)
        along = along - (self.mass @ along / self.weight)[:, None]
        centred = self.values - ((self.mass * self.values).sum(axis=1) / self.weight)[:, None]
        self._spread = self._loss(along)
        self._slope = (self.mass * along * centred).sum(axis=1) / self._spread
        self._misfit = self._loss(centred - self._slope[:, None] * along)

    def digits(self, base: Floats) -> tuple[Floats, Floats]:
        """Each best line's slope as a sum of digits (DIGITS, synapses), each `±base * 2 ** k`.

        Also returns the loss if the sum ends with each of them.
        """
        left, (digits, losses) = self._slope, np.zeros((2, DIGITS, len(base)))
        for index in range(DIGITS):
            power = np.floor(np.log2(np.abs(left) / base * 4 / 3 + 1e-300))
            digits[index] = np.where(left < 0, -base, base) * 2**power
            left = left - digits[index]
            losses[index] = self._misfit + self._spread * left**2
        return digits, losses

    @cached_property
    def polynomial_loss(self) -> Floats:
        """The loss (synapses, segment bits, degree - 1) of piecewise polynomials."""
        losses = np.empty((len(self.values), SEGMENT_BITS + 1, 2))
        for bits, index in np.ndindex(losses.shape[1:]):
            fitted = polynomials(self.values, bits, index + 1)[1]
            losses[:, bits, index] = self._loss(self.values - fitted)
        return losses


def _is_whole(stats: Sensitivities, signal: int, window: Address) -> bool:
    return signal < stats.inputs and bool(stats.rows.whole_inputs[signal]) and window.cell == 1


def _window(stats: Sensitivities, signal: int, binary: bool) -> Address:
    """The finest address. A binary port's window is a power of two, and ends with its range."""
    low, high = map(float, stats.network.ranges[signal])
    if signal < stats.inputs and (labels := stats.rows.labels[signal]):
        bits = width_of(0, len(labels) - 1)
        return Address(0.0, 2.0**bits, bits)
    if signal >= stats.inputs or not binary:
        return Address(low, high - low, MAX_ARGUMENT_BITS)
    if stats.rows.whole_inputs[stats.rows.lags(signal)].all():
        bits = width_of(0, math.floor(high) - math.ceil(low))
        return Address(math.floor(high) + 1 - 2.0**bits, 2.0**bits, min(bits, MAX_ARGUMENT_BITS))
    width = 2.0 ** math.ceil(math.log2(high - low))
    return Address(high - width, width, MAX_ARGUMENT_BITS)
