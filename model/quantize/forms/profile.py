"""How each synapse bends over its argument's window, and what the loss minds of that."""

import math
from functools import cached_property

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.luts import MAX_ADDRESS_BITS, MAX_ARGUMENT_BITS, MAX_PART_BITS
from wavelut.model.port import width_of
from wavelut.model.quantize.calibration.sensitivities import Sensitivities

from .curves import cell_means, extended, polynomials
from .plain import Address

GRID_BITS, MASS_BITS = 12, 6
# This share of a synapse's weight is spread evenly, for rows unlike any in the sample.
EVEN_SHARE = 0.002
DIGITS = 8
SEGMENT_BITS = 9


class Profile:
    """Arrays have a row per synapse. An argument runs from 0 to 1 over its window.

    `truncation[:, p]` is the loss of reading only `p` top bits. `slope_misfit[:, c]` is the loss,
    per variance of a slice of lower bits, of one slope for each cell of `c` top bits, and
    `steepest[:, c]` the largest of those slopes. An error `e` on every row costs `weight * e²`.
    Steps within a neuron are its `base` times powers of two.
    """

    def __init__(self, sample: Sensitivities, binary: bool) -> None:
        self.sample = sample
        self.windows = {int(s): _window(sample, int(s), binary) for s in np.unique(sample.source)}
        count = len(sample.source)
        self.values, self.mass = np.zeros((2, count, 1 << GRID_BITS))
        self.span, self.weight, self.base = np.ones((3, count))
        self.finest = np.array([self.windows[source].bits for source in sample.source], np.int64)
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

    def _trace(self, synapse: int) -> None:
        sample, source = self.sample, int(self.sample.source[synapse])
        window, (grid, curve) = self.windows[source], sample.curves[synapse]
        along = (np.arange(1 << GRID_BITS) + 0.5) / (1 << GRID_BITS)
        x = window.low + window.width * along
        if _is_whole(sample, source, window):
            x -= 0.5
        self.values[synapse], self.span[synapse] = extended(x, grid, curve), np.ptp(curve)
        places = (sample.signals[source] - x[0]) / window.width * (1 << MASS_BITS)
        cells = np.clip(places.astype(np.int64), 0, (1 << MASS_BITS) - 1)
        mass = np.bincount(cells, sample.stiffness[sample.target[synapse]] / 2, 1 << MASS_BITS)
        self.weight[synapse] = mass.sum()
        mass = np.repeat(mass, len(x) >> MASS_BITS) + EVEN_SHARE * mass.mean() * (x >= grid[0])
        self.mass[synapse] = mass * (self.weight[synapse] / mass.sum())
        if onward := self.windows.get(sample.inputs + int(sample.target[synapse])):
            self.base[synapse] = onward.width

    def _loss(self, errors: Floats) -> Floats:
        return np.einsum("ij,ij,ij->i", self.mass, errors, errors)

    def _truncation(self) -> Floats:
        losses = np.zeros((len(self.values), MAX_ARGUMENT_BITS + 1))
        for bits in range(MAX_ADDRESS_BITS + 1):
            means = np.repeat(cell_means(self.values, bits), 1 << GRID_BITS - bits, axis=1)
            losses[:, bits] = self._loss(self.values - means)
        beyond = np.arange(MAX_ARGUMENT_BITS + 1 - MAX_ADDRESS_BITS)
        losses[:, MAX_ADDRESS_BITS:] = losses[:, [MAX_ADDRESS_BITS]] / 4.0**beyond
        for synapse, source in enumerate(self.sample.source):
            if _is_whole(self.sample, source, self.windows[source]):
                # Nothing lies between whole numbers.
                losses[synapse] = np.maximum(
                    losses[synapse] - losses[synapse, self.finest[synapse]], 0
                )
        losses[np.arange(MAX_ARGUMENT_BITS + 1) > self.finest[:, None]] = np.inf
        return losses

    def _fit_lines(self) -> None:
        """The best line's slope as `signs` times `base * 2 ** powers`, and the loss after each."""
        along = np.arange(1 << GRID_BITS) / (1 << GRID_BITS)
        along = along - (self.mass @ along / self.weight)[:, None]
        centred = self.values - ((self.mass * self.values).sum(axis=1) / self.weight)[:, None]
        spread = self._loss(along)
        left = (self.mass * along * centred).sum(axis=1) / spread
        misfit = self._loss(centred - left[:, None] * along)
        self.signs, self.powers, self.line_loss = np.zeros((3, len(left), DIGITS))
        for digit in range(DIGITS):
            self.signs[:, digit] = np.where(left < 0, -1, 1)
            self.powers[:, digit] = np.floor(np.log2(np.abs(left) / self.base * 4 / 3 + 1e-300))
            left = left - self.signs[:, digit] * self.base * 2 ** self.powers[:, digit]
            self.line_loss[:, digit] = misfit + spread * left**2

    @cached_property
    def polynomial_loss(self) -> Floats:
        """The loss (synapses, segment bits, degree - 1) of piecewise polynomials."""
        losses = [
            [
                self._loss(self.values - polynomials(self.values, bits, degree)[1])
                for degree in (1, 2)
            ]
            for bits in range(SEGMENT_BITS + 1)
        ]
        return np.array(losses).transpose(2, 0, 1)


def _is_whole(sample: Sensitivities, signal: int, window: Address) -> bool:
    return signal < sample.inputs and bool(sample.lesson.whole_inputs[signal]) and window.cell == 1


def _window(sample: Sensitivities, signal: int, binary: bool) -> Address:
    """The finest address. A binary port's window is a power of two, and ends with its range."""
    low, high = map(float, sample.network.ranges[signal])
    if signal < sample.inputs and (labels := sample.lesson.labels[signal]):
        bits = width_of(0, len(labels) - 1)
        return Address(0.0, 2.0**bits, bits)
    if signal >= sample.inputs or not binary:
        return Address(low, high - low, MAX_ARGUMENT_BITS)
    if sample.lesson.whole_inputs[sample.lesson.lags(signal)].all():
        bits = width_of(0, math.floor(high) - math.ceil(low))
        return Address(math.floor(high) + 1 - 2.0**bits, 2.0**bits, min(bits, MAX_ARGUMENT_BITS))
    width = 2.0 ** math.ceil(math.log2(high - low))
    return Address(high - width, width, MAX_ARGUMENT_BITS)
