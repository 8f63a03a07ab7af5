"""One table per synapse: the formats that minimise the loss plus the price of their LUTs."""

from dataclasses import dataclass, field

import numpy as np

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.luts import MAX_ADDRESS_BITS, NEURON_LUTS, table_luts, term_luts
from wavelut.model.quantize.calibration import distortion
from wavelut.model.quantize.calibration.distortion import COMPANDED_BITS, COMPANDER_INPUTS, PHASES
from wavelut.model.quantize.calibration.format_losses import FormatLosses

# An address bit may cost no LUT, but it has to be registered.
ADDRESS_BIT_LUTS = 0.03
# A compander is monotonic, so its upper bits need fewer LUTs than an arbitrary table's.
COMPANDER_SHARE = 0.8
COMPANDED = MAX_ADDRESS_BITS + 1
WORD_BITS = np.arange(1, distortion.MAX_VALUE_BITS + 1)


@dataclass(frozen=True, eq=False)
class Address:
    """A signal as `bits` bits over `low` to `low + width`.

    If it is also companded, code `k` starts at `cuts[k]` among its top `compander_bits` bits.
    """

    low: float
    width: float
    bits: int
    compander_bits: int = 0
    cuts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    @property
    def cell(self) -> float:
        return self.width / (1 << self.bits)

    @property
    def finest_cell(self) -> float:
        return self.width / (1 << MAX_ADDRESS_BITS)


@dataclass(frozen=True, eq=False)
class Formats:
    """Each signal's address, and per synapse its address bits (0 if dropped) and finest step.

    They are the best formats at `price` per LUT, and are expected to take `luts` and to add `loss`.
    """

    addresses: dict[int, Address]
    address_bits: Ints
    steps: Floats
    luts: float
    loss: float
    price: float


@dataclass(frozen=True, eq=False)
class TableFormats(Formats):
    """Each synapse is one table."""

    companded: Mask
    value_bits: Ints


class TableSelector:
    """Chooses each signal's window, and each synapse's address bits, value bits and step.

    A synapse is addressed in one of 12 *ways*: by 0 to 10 top bits, or through the compander. The
    first table of a sum is its *head* and needs no adder; the others are its *terms*.

    The steps within a neuron, and its window, must differ by powers of two. So their exponents are
    equal modulo PHASES, and that remainder is the neuron's *phase*.
    """

    def __init__(self, losses: FormatLosses, price: float, lut_inputs: int) -> None:
        self.losses, self.stats, self.price = losses, losses.stats, price
        self.bits = np.r_[np.arange(COMPANDED), COMPANDED_BITS]
        self.alone = table_luts(lut_inputs)
        self.term, self.head = term_luts(lut_inputs)[self.bits], self.alone[self.bits]
        count = len(self.stats.source)
        phases = (losses.exponents % PHASES)[..., None] == np.arange(PHASES)
        by_phase = np.where(phases, losses.value_loss[..., None], np.inf)
        self.step_choice, self.value_loss = by_phase.argmin(axis=2), by_phase.min(axis=2)
        self.as_term, self.as_head = self._costs(self.term), self._costs(self.head)
        self.address_loss = np.zeros((count, len(self.bits)))
        self.phase = np.zeros(len(self.stats.network.neurons), np.int64)
        self.window: dict[int, tuple[int, int]] = {}

    def _costs(self, per_bit: Floats) -> Floats:
        """The least loss plus price (synapses, ways, phases) over all value widths."""
        luts = np.outer(per_bit, WORD_BITS) + ADDRESS_BIT_LUTS * self.bits[:, None]
        costs = (self.value_loss[:, None] + self.price * luts[None, :, :, None]).min(axis=2)
        costs[:, 0] = 0
        return costs

    def _incoming(self, neuron: int) -> Floats:
        """The cost (phases,) of a neuron's synapses, once their sources' windows are chosen."""
        own = self.stats.target == neuron
        return (self.address_loss[own, :, None] + self.as_term[own]).min(axis=1).sum(axis=0)

    def _choose_window(self, signal: int) -> None:
        windows = self.losses.windows[signal]
        readers = windows.readers
        costs = self.as_term[readers].mean(axis=2)
        direct = (windows.loss + costs[:, :COMPANDED]).min(axis=2)
        companded = np.minimum(direct[:, None], windows.companded_loss + costs[:, COMPANDED])
        compander_luts = COMPANDER_SHARE * COMPANDED_BITS * self.alone[list(COMPANDER_INPUTS)]
        totals = np.c_[companded.sum(axis=2) + self.price * compander_luts, direct.sum(axis=1)]
        totals += self.price * windows.luts[:, None]
        neuron = signal - self.stats.inputs
        if neuron >= 0:
            phases = np.round(PHASES * np.log2(windows.width)).astype(np.int64) % PHASES
            totals += self._incoming(neuron)[phases, None]
        window, compander = map(int, np.unravel_index(totals.argmin(), totals.shape))
        if neuron >= 0:
            self.phase[neuron] = phases[window]
        self.window[signal] = window, compander
        self.address_loss[readers, :COMPANDED] = windows.loss[window]
        used = compander < len(COMPANDER_INPUTS)
        companded_loss = windows.companded_loss[window, compander] if used else np.inf
        self.address_loss[readers, COMPANDED] = companded_loss

    def formats(self) -> TableFormats:
        stats, network = self.stats, self.stats.network
        for signal in self.losses.windows:
            self._choose_window(signal)
        if not self.losses.binary:
            outputs = range(network.hidden_count, len(network.neurons))
            costs = np.array([self._incoming(neuron) for neuron in outputs])
            # Scores are compared with each other, so they share a scale.
            self.phase[outputs] = costs.sum(axis=0).argmin() if network.classes else costs.argmin(1)
        every, phase = np.arange(len(stats.source)), self.phase[stats.target]
        as_term = self.address_loss + self.as_term[every, :, phase]
        as_head = self.address_loss + self.as_head[every, :, phase]
        # The first table of a sum needs no adder: give that place to the one that gains most.
        gain, is_head = as_term.min(axis=1) - as_head.min(axis=1), np.zeros(len(every), bool)
        for neuron in np.unique(stats.target):
            is_head[np.where(stats.target == neuron, gain, -1).argmax()] = True
        way = np.where(is_head, as_head.argmin(axis=1), as_term.argmin(axis=1))
        way[~stats.connected(way > 0)] = 0
        per_bit = np.where(is_head, self.head[way], self.term[way]) * (way > 0)
        word_costs = self.value_loss[every, :, phase] + self.price * np.outer(per_bit, WORD_BITS)
        word = word_costs.argmin(axis=1)
        exponents = self.losses.exponents[every, word, self.step_choice[every, word, phase]]
        addresses, luts = {}, float(per_bit @ (word + 1))
        for signal in np.unique(stats.source[way > 0]).tolist():
            addresses[signal], overhead = self._address(signal, way[stats.source == signal])
            luts += overhead
        value_loss = (way > 0) * self.value_loss[every, word, phase]
        loss = (self.address_loss[every, way] + value_loss).sum()
        bits, steps, companded = self.bits[way], 2 ** (exponents / PHASES), way == COMPANDED
        return TableFormats(addresses, bits, steps, luts, loss, self.price, companded, word + 1)

    def _address(self, signal: int, ways: Ints) -> tuple[Address, float]:
        windows, (window, compander) = self.losses.windows[signal], self.window[signal]
        luts = windows.luts[window] + NEURON_LUTS * (signal >= self.stats.inputs)
        compander_bits, cuts = 0, np.zeros(0, np.int64)
        if (ways == COMPANDED).any():
            compander_bits, cuts = COMPANDER_INPUTS[compander], windows.cuts[window, compander]
            luts += COMPANDER_SHARE * COMPANDED_BITS * self.alone[compander_bits]
        bits = int(ways[ways < COMPANDED].max(initial=compander_bits))
        low, width = float(windows.low[window]), float(windows.width[window])
        return Address(low, width, bits, compander_bits, cuts), luts
