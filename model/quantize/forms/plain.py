"""The formats that minimise the loss plus the price of their sites."""

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.luts import (
    ADDRESS_BIT_LUTS,
    MAX_ADDRESS_BITS,
    NEURON_LUTS,
    carry_sites,
    table_luts,
    term_luts,
)
from wavelut.model.quantize.calibration.distortion import MAX_VALUE_BITS, PHASES
from wavelut.model.quantize.calibration.format_losses import COMPANDERS, FormatLosses

from .formats import Address, Formats
from .selector import LOSS, LUTS, FormChoice

# A compander is monotonic, so its upper bits need fewer LUTs than an arbitrary table's.
COMPANDER_SHARE = 0.8
# The sites that interpolation must save to be chosen: only plain tables gain from polishing, and
# their narrow addresses take fewer flip-flops.
INTERPOLATION_MARGIN = 2.0
# A lag with a window of its own also needs the bits that the others have dropped to be delayed.
LAG_LUTS = 2.0
COMPANDED, INTERPOLATED = MAX_ADDRESS_BITS + 1, MAX_ADDRESS_BITS + 2
WORD_BITS = np.arange(1, MAX_VALUE_BITS + 1)


class FormatSelector:
    """Chooses each signal's window, and each synapse's form, address bits, value bits and step.

    A synapse is built in one of 13 *ways*: as a plain table of 0 to 10 top bits or of the
    compander's code, or in the interpolated form of its `offer`. The first table of a sum is its
    *head* and needs no adder; the others are its *terms*. `prices` are those of the offer's costs.

    The steps within a neuron, and its window, must differ by powers of two. So their exponents are
    equal modulo PHASES, and that remainder is the neuron's *phase*.
    """

    def __init__(self, losses: FormatLosses, prices: Floats, offer: FormChoice) -> None:
        self.losses, self.stats, self.prices = losses, losses.stats, prices
        self.price = float(prices[LUTS])
        self.bits = np.r_[np.arange(COMPANDED), losses.companded_bits, 0]
        alone = table_luts(losses.lut_inputs)
        self.term, self.head = term_luts(losses.lut_inputs)[self.bits], alone[self.bits]
        self.compander_luts = (
            COMPANDER_SHARE * losses.companded_bits * alone[losses.compander_inputs]
        )
        self.carry = carry_sites(losses.lut_inputs)
        self.as_term, self.as_head = self._costs(self.term, self.carry), self._costs(self.head, 0)
        self._take(offer)
        self.address_loss = np.zeros((len(self.stats.source), len(self.bits)))
        self.phase = np.zeros(len(self.stats.network.neurons), np.int64)
        self.window: dict[int, tuple[int, int]] = {}
        self.window_luts: dict[int, Floats] = {}
        for signal in losses.windows:
            if signal not in self.window_luts:
                self._share_window(signal)
            self._choose_window(signal)
        if not losses.binary:
            network = self.stats.network
            outputs = range(network.hidden_count, len(network.neurons))
            costs = np.array([self._incoming(neuron) for neuron in outputs])
            # Scores are compared with each other, so they share a scale.
            self.phase[outputs] = costs.sum(axis=0).argmin() if network.classes else costs.argmin(1)

    @property
    def shifts_offer(self) -> bool:
        """Whether a synapse that may be interpolated needs other steps than those of phase 0."""
        return bool(self.phase[self.stats.target[self.address_loss[:, INTERPOLATED] == 0]].any())

    def _take(self, offer: FormChoice) -> None:
        cost = self.prices @ offer.cost + self.price * INTERPOLATION_MARGIN
        cost = np.where(offer.bits > 0, cost, np.inf)[:, None]
        self.as_term[:, INTERPOLATED] = self.as_head[:, INTERPOLATED] = cost

    def _costs(self, per_bit: Floats, extra: float) -> Floats:
        """The least loss plus price (synapses, ways, phases) over all value widths."""
        luts = np.outer(per_bit, WORD_BITS) + ADDRESS_BIT_LUTS * self.bits[:, None] + extra
        costs = (self.losses.value_loss[:, None] + self.price * luts[None, :, :, None]).min(axis=2)
        costs[:, 0] = 0
        return costs

    def _incoming(self, neuron: int) -> Floats:
        """The cost (phases,) of a neuron's synapses, once their sources' windows are chosen."""
        own = self.stats.target == neuron
        return (self.address_loss[own, :, None] + self.as_term[own]).min(axis=1).sum(axis=0)

    def _share_window(self, signal: int) -> None:
        """Set what each window costs a signal. The lags of a column split the cost of one."""
        windows = self.losses.windows
        lags = self.stats.rows.lags(signal) if signal < self.stats.inputs else [signal]
        lags = [lag for lag in lags if lag in windows]
        self.window_luts |= {lag: windows[lag].luts.copy() for lag in lags}
        if len(lags) > 1:
            costs = np.array([self._readers_costs(lag).min(axis=1) for lag in lags])
            logic = self.price * (windows[signal].luts + LAG_LUTS)
            alone = (costs + logic).min(axis=1, keepdims=True)
            shared = (np.minimum(costs, alone).sum(axis=0) + logic).argmin()
            for lag in lags:
                self.window_luts[lag] += LAG_LUTS
                self.window_luts[lag][shared] /= len(lags)

    def _readers_costs(self, signal: int) -> Floats:
        """The cost (windows, companders and none) of a signal's readers."""
        windows = self.losses.windows[signal]
        readers = windows.readers
        costs = self.as_term[readers].mean(axis=2)
        direct = (windows.loss + costs[:, :COMPANDED]).min(axis=2)
        direct[-1] = np.minimum(direct[-1], costs[:, INTERPOLATED])
        companded = np.minimum(direct[:, None], windows.companded_loss + costs[:, COMPANDED])
        return np.c_[companded.sum(axis=2) + self.price * self.compander_luts, direct.sum(axis=1)]

    def _choose_window(self, signal: int) -> None:
        windows = self.losses.windows[signal]
        readers = windows.readers
        totals = self._readers_costs(signal) + self.price * self.window_luts[signal][:, None]
        neuron = signal - self.stats.inputs
        if neuron >= 0:
            octaves = np.log2(windows.width / self.stats.base[neuron])
            phases = np.round(PHASES * octaves).astype(np.int64) % PHASES
            totals += self._incoming(neuron)[phases, None]
        window, compander = map(int, np.unravel_index(totals.argmin(), totals.shape))
        if neuron >= 0:
            self.phase[neuron] = phases[window]
        self.window[signal] = window, compander
        self.address_loss[readers, :COMPANDED] = windows.loss[window]
        used = compander < COMPANDERS
        companded_loss = windows.companded_loss[window, compander] if used else np.inf
        self.address_loss[readers, COMPANDED] = companded_loss
        self.address_loss[readers, INTERPOLATED] = 0 if window == len(totals) - 1 else np.inf

    def formats(self, offer: FormChoice, sites: float | None = None) -> Formats:
        """`offer` must have the steps of each neuron's `phase`.

        With `sites`, the plain tables gain or lose value bits until the formats take that many.
        """
        self._take(offer)
        stats, losses = self.stats, self.losses
        every, phase = np.arange(len(stats.source)), self.phase[stats.target]
        as_term = self.address_loss + self.as_term[every, :, phase]
        as_head = self.address_loss + self.as_head[every, :, phase]
        # The first table of a sum needs no adder: give that place to the one that gains most.
        gain, is_head = as_term.min(axis=1) - as_head.min(axis=1), np.zeros(len(every), bool)
        for neuron in np.unique(stats.target):
            is_head[np.where(stats.target == neuron, gain, -1).argmax()] = True
        way = np.where(is_head, as_head.argmin(axis=1), as_term.argmin(axis=1))
        way[~stats.connected(way > 0)] = 0
        fine, per_bit = way == INTERPOLATED, np.where(is_head, self.head[way], self.term[way])
        value_loss = losses.value_loss[every, :, phase]
        word = (value_loss + self.price * np.outer(per_bit, WORD_BITS)).argmin(axis=1)
        luts = np.where(fine, offer.cost[LUTS], per_bit * (word + 1) + self.carry * ~is_head)
        bits = np.where(fine, offer.bits, self.bits[way])
        addresses, total = {}, float(luts @ (way > 0))
        for signal in np.unique(stats.source[way > 0]).tolist():
            addresses[signal], overhead = self._address(signal, way, bits)
            total += overhead
        if sites is not None:
            plain = np.flatnonzero((way > 0) & ~fine)
            resized = _resized(value_loss[plain], per_bit[plain], word[plain], sites - total)
            total += per_bit[plain] @ (resized - word[plain])
            word[plain] = resized
        rounding = np.where(fine, offer.cost[LOSS], value_loss[every, word])
        # The loss of a neuron that nothing reads is that of the synapses that would have read it.
        is_read = np.isin(stats.inputs + stats.target, list(addresses))
        is_read |= stats.target >= stats.network.hidden_count
        return Formats(
            addresses,
            bits,
            np.where(fine, offer.steps, losses.steps[every, word, phase]),
            way == COMPANDED,
            word + 1,
            {synapse: offer.form(synapse) for synapse in np.flatnonzero(fine).tolist()},
            total,
            float(self.address_loss[every, way] @ is_read + rounding @ (way > 0)),
            self.price,
        )

    def _address(self, signal: int, way: Ints, bits: Ints) -> tuple[Address, float]:
        stats, windows = self.stats, self.losses.windows[signal]
        (window, compander), readers = self.window[signal], windows.readers
        luts = self.window_luts[signal][window] + NEURON_LUTS * (signal >= stats.inputs)
        if (way[readers] == INTERPOLATED).any():
            return self.losses.profile.address(signal, bits), luts
        low, width = float(windows.low[window]), float(windows.width[window])
        address = Address(low, width, int(bits[readers].max()))
        if (way[readers] == COMPANDED).any():
            read, cuts = (
                int(self.losses.compander_inputs[compander]),
                windows.cuts[window, compander],
            )
            address = Address(low, width, max(address.bits, read), read, cuts)
            luts += self.compander_luts[compander]
        return address, luts


def _resized(value_loss: Floats, per_bit: Floats, word: Ints, spare: float) -> Ints:
    """Remove the value bits that matter least while `spare` is negative, then spend the rest."""
    word, every = word.copy(), np.arange(len(word))
    gains = -np.diff(value_loss, prepend=np.inf, append=np.inf) / per_bit[:, None]
    while spare < 0 and word.any():
        table = gains[every, word].argmin()
        word[table], spare = word[table] - 1, spare + per_bit[table]
    while (affordable := (gains[every, word + 1] > 0) & (per_bit <= spare)).any():
        table = np.where(affordable, gains[every, word + 1], 0).argmax()
        word[table], spare = word[table] + 1, spare - per_bit[table]
    return word
