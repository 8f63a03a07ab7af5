"""For each synapse, the form with the least loss plus price."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.luts import MAX_ARGUMENT_BITS, MAX_PART_BITS, NEURON_LUTS, table_luts, term_luts
from wavelut.model.quantize.calibration.format_losses import OFFSET_LUTS

from .interpolated import (
    BitField,
    Digit,
    Form,
    InterpolatedFormats,
    Polynomials,
    Resources,
    Shifts,
    Tables,
)
from .plain import ADDRESS_BIT_LUTS, Address
from .profile import SEGMENT_BITS, Profile

MAX_SLICE_BITS = 6
MAX_VALUE_BITS = 24
# A DSP or RAM block counts as so many LUTs at first, and as more while there are too few.
BLOCK_LUTS = 6.0
RAM_WORD_BITS = 16
# What an offer takes and gives, along the first axis of an array.
LOSS, LUTS, DSPS, RAMS = range(4)


class FormChoice(NamedTuple):
    """Each synapse's best form of one kind: its `bill` (4, synapses), and what it reads."""

    bill: Floats
    bits: Ints
    steps: Floats
    form: Callable[[int], Form]


def cheapest(profile: Profile, price: float, resources: Resources) -> InterpolatedFormats:
    prices = np.array([1, price, price * BLOCK_LUTS, price * BLOCK_LUTS])
    while True:
        market = FormSelector(profile, prices, resources)
        offers = [market.tables(), market.shifts()]
        if resources.dsps:
            offers.append(market.polynomials())
        chosen = np.argmin([prices @ offer.bill for offer in offers], axis=0)
        bills = np.choose(chosen, [offer.bill for offer in offers])
        short = bills[DSPS:].sum(axis=1) > [resources.dsps, resources.rams]
        if not short.any():
            break
        prices[DSPS:] *= 1 + short / 2
    bits = np.choose(chosen, [offer.bits for offer in offers])
    kept = profile.sample.connected(bits > 0)
    addresses = addresses_for(profile, bits * kept)
    hidden = sum(signal >= profile.sample.inputs for signal in addresses)
    return InterpolatedFormats(
        addresses,
        bits * kept,
        np.choose(chosen, [offer.steps for offer in offers]),
        bills[LUTS] @ kept + NEURON_LUTS * hidden + OFFSET_LUTS * (len(addresses) - hidden),
        bills[LOSS].sum(),
        price,
        lambda synapse: offers[chosen[synapse]].form(synapse),
    )


def addresses_for(profile: Profile, bits: Ints) -> dict[int, Address]:
    """Each signal with as many bits as its readers take. The lags of a column get the same."""
    sample, addresses = profile.sample, {}
    for signal in np.unique(sample.source[bits > 0]).tolist():
        kin = sample.lesson.lags(signal) if signal < sample.inputs else [signal]
        window, most = profile.windows[signal], int(bits[np.isin(sample.source, kin)].max())
        addresses[signal] = replace(window, bits=min(most, window.bits))
    return addresses


class FormSelector:
    """Arrays of choices have the synapses on their last axis."""

    def __init__(self, profile: Profile, prices: Floats, resources: Resources) -> None:
        self.profile, self.prices, self.resources = profile, prices, resources
        self.term = term_luts(resources.lut_inputs, MAX_PART_BITS)
        self.alone = table_luts(resources.lut_inputs)
        self.every = np.arange(len(profile.span))

    def _step(self, per_bit: Floats | float, least: Floats | float = 0.0) -> Floats:
        """The step, of those that its neuron has, at which a bit more saves about its price."""
        profile = self.profile
        ideal = np.sqrt(6 / np.log(2) * self.prices[LUTS] * per_bit / profile.weight)
        ideal = np.maximum(ideal, np.maximum(least, profile.span / 2**MAX_VALUE_BITS))
        return profile.base * 2 ** np.round(np.log2(ideal / profile.base))

    def _rounding(self, step: Floats) -> Floats:
        return self.profile.weight * step**2 / 12

    def _best(self, bills: Floats) -> tuple[Ints, Floats]:
        """For each synapse the cheapest of `bills` (4, choices, synapses): its number and bill."""
        best = np.tensordot(self.prices, bills, 1).argmin(axis=0)
        return best, bills[:, best, self.every]

    def _table(self, address_bits: Ints, span: Floats) -> tuple[Floats, Floats, Mask]:
        """Bills, steps and whether RAM is used, for tables (choices, synapses) of a sum."""

        def bill(per_bit: Floats | float, word_bits: Ints | None = None) -> tuple[Floats, Floats]:
            step = np.broadcast_to(self._step(per_bit), span.shape)
            bits = _bits(span, step)
            rams = 0 if word_bits is None else np.ceil(bits / word_bits)
            return _bill(self._rounding(step), per_bit * bits, rams=rams), step

        bills, steps = bill(self.term[address_bits, None])
        if not self.resources.rams:
            return bills, steps, np.zeros(span.shape, bool)
        word_bits = np.minimum(self.resources.ram_bits >> address_bits, RAM_WORD_BITS)
        stored, stored_steps = bill(1.0, word_bits[:, None])
        in_ram = np.tensordot(self.prices, stored - bills, 1) < 0
        return np.where(in_ram, stored, bills), np.where(in_ram, stored_steps, steps), in_ram

    def tables(self) -> FormChoice:
        """The best way to each number of bits is the best way to fewer, and one table more."""
        profile, every = self.profile, self.every
        bills = np.zeros((4, MAX_ARGUMENT_BITS + 1, len(every)))
        steps = np.full(bills.shape[1:], np.inf)
        last: list[tuple[np.ndarray, ...]] = [()]
        for end in range(1, MAX_ARGUMENT_BITS + 1):
            coarse, start = _slices(end)
            reach = (2.0**-start - 2.0**-end)[:, None]
            span = np.where(start[:, None] > 0, profile.steepest.T[coarse] * reach, profile.span)
            added, step, in_ram = self._table(coarse + end - start, span)
            variance = (start > 0) * (4.0**-start - 4.0**-end) / 12
            added[LOSS] += profile.slope_misfit.T[coarse] * variance[:, None]
            best, bills[:, end] = self._best(bills[:, start] + added)
            last.append((coarse[best], start[best], step[best, every], in_ram[best, every]))
            steps[end] = np.minimum(steps[start[best], every], step[best, every])
        bills[LOSS] += profile.truncation.T
        bills[LUTS] += ADDRESS_BIT_LUTS * np.arange(MAX_ARGUMENT_BITS + 1)[:, None]
        bits, bill = self._best(bills)

        def form(synapse: int) -> Tables:
            slices, end = [], int(bits[synapse])
            while end:
                coarse, start, step, in_ram = (field[synapse].item() for field in last[end])
                slices.append(BitField(coarse, start, end, step, in_ram))
                end = start
            return Tables(tuple(reversed(slices)))

        return FormChoice(bill, bits, steps[bits, every], form)

    def shifts(self) -> FormChoice:
        profile = self.profile
        sizes = profile.base * 2**profile.powers.T
        bits = np.clip(np.round(np.log2(sizes / self._step(1.0))), 1, profile.finest)
        steps = sizes / 2**bits
        exact = (bits == profile.finest) & (profile.truncation[self.every, profile.finest] == 0)
        losses = profile.line_loss.T + np.cumsum(self._rounding(steps) * ~exact, axis=0)
        best, bill = self._best(_bill(losses, np.cumsum(bits, axis=0)))

        def form(synapse: int) -> Shifts:
            signed = profile.signs[synapse] * steps[:, synapse]
            digits = map(Digit, map(int, bits[:, synapse]), signed.tolist())
            return Shifts(tuple(digits)[: best[synapse] + 1])

        finest = np.minimum.accumulate(steps)[best, self.every]
        return FormChoice(bill, bits[0].astype(np.int64), finest, form)

    def polynomials(self) -> FormChoice:
        profile, every, factor_bits = self.profile, self.every, self.resources.dsp_bits
        segments, degrees = np.mgrid[: SEGMENT_BITS + 1, 1:3].reshape(2, -1, 1)
        looked_up = np.where(segments > 0, self.term[segments], 0)
        rises = profile.steepest[:, -1] / 2.0**segments
        # A slope has a sign and half steps, and must fit a multiplier however the step rounds.
        step = self._step(1 + looked_up * (degrees + 1) / 3, rises / 2 ** (factor_bits - 3))
        rise_bits = _bits(rises, step)
        # A segment's square term is about 13 times what a line misses, and is kept in half steps.
        missed = np.sqrt(profile.polynomial_loss[:, segments[:, 0], 0].T / profile.weight)
        slope_bits, bend_bits = rise_bits + 2, _bits(30 * missed, step)
        along_bits = np.clip(rise_bits + 1, 2, factor_bits - 1)
        bits: Ints = np.minimum(segments + along_bits, profile.finest).astype(np.int64)
        losses = profile.polynomial_loss[:, segments[:, 0], degrees[:, 0] - 1].T
        losses += profile.truncation[every, bits] + (1.5 + degrees) * self._rounding(step)
        losses[bits <= segments + degrees] = np.inf
        luts = looked_up * _bits(profile.span, step) + (degrees - 1) * bend_bits * (1 + looked_up)
        luts += slope_bits * (1 + (segments > 0) * self.alone[segments])
        best, bill = self._best(_bill(losses, luts, dsps=degrees))

        def form(synapse: int) -> Polynomials:
            choice = best[synapse]
            return Polynomials(
                segments[choice].item(), degrees[choice].item(), step[choice, synapse]
            )

        return FormChoice(bill, bits[best, every], step[best, every], form)


def _slices(end: int) -> tuple[Ints, Ints]:
    """Every `coarse` and `start` of a Slice that ends at bit `end`."""
    coarse, start = np.mgrid[:MAX_PART_BITS, :end].reshape(2, -1)
    lower = (coarse < start) & (end - start <= MAX_SLICE_BITS)
    possible = (lower | (coarse + start == 0)) & (coarse + end - start <= MAX_PART_BITS)
    return coarse[possible], start[possible]


def _bits(span: Floats, step: Floats) -> Floats:
    return np.maximum(np.ceil(np.log2(span / step + 1)), 1)


def _bill(loss: Floats, luts: Floats, dsps: Floats | int = 0, rams: Floats | int = 0) -> Floats:
    return np.array(np.broadcast_arrays(loss, luts, dsps, rams), float)
