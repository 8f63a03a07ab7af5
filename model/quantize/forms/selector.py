"""For each synapse, the interpolated form that minimises the loss plus the price of its logic."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.luts import (
    ADDRESS_BIT_LUTS,
    MAX_ARGUMENT_BITS,
    MAX_PART_BITS,
    carry_sites,
    table_luts,
    term_luts,
)

from . import interpolated as forms
from .interpolated import Form, Resources
from .profile import SEGMENT_BITS, Profile

MAX_SLICE_BITS = 6
MAX_VALUE_BITS = 24
RAM_WORD_BITS = 16
# The first axis of a cost array. Its dot product with the prices is what gets minimised.
LOSS, LUTS, DSPS, RAMS = range(4)


class FormChoice(NamedTuple):
    """Each synapse's best form: its `cost` (4, synapses), argument bits and step."""

    cost: Floats
    bits: Ints
    steps: Floats
    form: Callable[[int], Form]


class FormSelector:
    """Finds the best forms for all synapses at once, along the arrays' last axis.

    The steps of each synapse are its `base` times powers of two.
    """

    def __init__(
        self, profile: Profile, prices: Floats, resources: Resources, base: Floats
    ) -> None:
        self.profile, self.prices, self.resources, self.base = profile, prices, resources, base
        self.term = term_luts(resources.lut_inputs, MAX_PART_BITS)
        self.alone = table_luts(resources.lut_inputs)
        self.carry = carry_sites(resources.lut_inputs)
        self.every = np.arange(len(profile.span))

    def cheapest(self) -> FormChoice:
        choices = [self.tables(), self.shifts()]
        if self.resources.dsps:
            choices.append(self.polynomials())
        chosen = np.argmin([self.prices @ choice.cost for choice in choices], axis=0)
        return FormChoice(
            np.choose(chosen, [choice.cost for choice in choices]),
            np.choose(chosen, [choice.bits for choice in choices]),
            np.choose(chosen, [choice.steps for choice in choices]),
            lambda synapse: choices[chosen[synapse]].form(synapse),
        )

    def _step(self, per_bit: Floats | float, least: Floats | float = 0.0) -> Floats:
        """The step at which one more bit saves about its price, among those its neuron allows."""
        profile = self.profile
        ideal = np.sqrt(6 / np.log(2) * self.prices[LUTS] * per_bit / profile.weight)
        ideal = np.maximum(ideal, np.maximum(least, profile.span / 2**MAX_VALUE_BITS))
        return self.base * 2 ** np.round(np.log2(ideal / self.base))

    def _rounding(self, step: Floats) -> Floats:
        return self.profile.weight * step**2 / 12

    def _best(self, costs: Floats) -> tuple[Ints, Floats]:
        """The index and the cost of each synapse's cheapest of `costs` (4, choices, synapses)."""
        best = np.tensordot(self.prices, costs, 1).argmin(axis=0)
        return best, costs[:, best, self.every]

    def _table(self, address_bits: Ints, span: Floats) -> tuple[Floats, Floats, Mask]:
        """Costs, steps and whether RAM is used, for tables (choices, synapses) of a sum."""

        def cost(per_bit: Floats | float, word_bits: Ints | None = None) -> tuple[Floats, Floats]:
            step = np.broadcast_to(self._step(per_bit), span.shape)
            bits = _bits(span, step)
            rams = 0 if word_bits is None else np.ceil(bits / word_bits)
            return _cost(self._rounding(step), per_bit * bits + self.carry, rams=rams), step

        costs, steps = cost(self.term[address_bits, None])
        if not self.resources.rams:
            return costs, steps, np.zeros(span.shape, bool)
        word_bits = np.minimum(self.resources.ram_bits >> address_bits, RAM_WORD_BITS)
        stored, stored_steps = cost(1.0, word_bits[:, None])
        in_ram = np.tensordot(self.prices, stored - costs, 1) < 0
        return np.where(in_ram, stored, costs), np.where(in_ram, stored_steps, steps), in_ram

    def tables(self) -> FormChoice:
        """Multipartite tables, by dynamic programming over the number of argument bits.

        The best form for `end` bits is the best one for `start` bits, plus a table for the bits
        between.
        """
        profile, every = self.profile, self.every
        costs = np.zeros((4, MAX_ARGUMENT_BITS + 1, len(every)))
        steps = np.full(costs.shape[1:], np.inf)
        last: list[tuple[np.ndarray, ...]] = [()]
        for end in range(1, MAX_ARGUMENT_BITS + 1):
            coarse, start = _slices(end)
            reach = (2.0**-start - 2.0**-end)[:, None]
            span = np.where(start[:, None] > 0, profile.steepest.T[coarse] * reach, profile.span)
            added, step, in_ram = self._table(coarse + end - start, span)
            variance = (start > 0) * (4.0**-start - 4.0**-end) / 12
            added[LOSS] += profile.slope_misfit.T[coarse] * variance[:, None]
            best, costs[:, end] = self._best(costs[:, start] + added)
            last.append((coarse[best], start[best], step[best, every], in_ram[best, every]))
            steps[end] = np.minimum(steps[start[best], every], step[best, every])
        so_far = costs[:DSPS].copy()
        costs[LOSS] += profile.truncation.T
        costs[LUTS] += ADDRESS_BIT_LUTS * np.arange(MAX_ARGUMENT_BITS + 1)[:, None]
        bits, cost = self._best(costs)

        def form(synapse: int) -> forms.Tables:
            slices, end = [], int(bits[synapse])
            while end:
                coarse, start, step, in_ram = (field[synapse].item() for field in last[end])
                planned = so_far[:, end, synapse].tolist()
                slices.append(forms.BitField(coarse, start, end, step, in_ram, *planned))
                end = start
            return forms.Tables(tuple(reversed(slices)))

        return FormChoice(cost, bits, steps[bits, every], form)

    def shifts(self) -> FormChoice:
        profile = self.profile
        digits, line_loss = profile.digits(self.base)
        sizes = np.abs(digits)
        bits = np.clip(np.round(np.log2(np.maximum(sizes / self._step(1.0), 1))), 1, profile.finest)
        steps = sizes / 2**bits
        exact = (bits == profile.finest) & (profile.truncation[self.every, profile.finest] == 0)
        losses = line_loss + np.cumsum(self._rounding(steps) * ~exact, axis=0)
        best, cost = self._best(_cost(losses, np.cumsum(bits + self.carry, axis=0)))

        def form(synapse: int) -> forms.Shifts:
            signed = np.copysign(steps[:, synapse], digits[:, synapse])
            terms = map(forms.Digit, map(int, bits[:, synapse]), signed.tolist())
            return forms.Shifts(tuple(terms)[: best[synapse] + 1])

        finest = np.minimum.accumulate(steps)[best, self.every]
        return FormChoice(cost, bits[0].astype(np.int64), finest, form)

    def polynomials(self) -> FormChoice:
        profile, every, factor_bits = self.profile, self.every, self.resources.dsp_bits
        segments, degrees = np.mgrid[: SEGMENT_BITS + 1, 1:3].reshape(2, -1, 1)
        looked_up = np.where(segments > 0, self.term[segments], 0)
        rises = profile.steepest[:, -1] / 2.0**segments
        # A slope has a sign bit and counts in half steps. It must fit a multiplier, whichever way
        # the step is rounded.
        step = self._step(1 + looked_up * (degrees + 1) / 3, rises / 2 ** (factor_bits - 3))
        rise_bits = _bits(rises, step)
        # A segment's square term is about 13 times the RMS error of a line, and counts in half
        # steps.
        missed = np.sqrt(profile.polynomial_loss[:, segments[:, 0], 0].T / profile.weight)
        slope_bits, bend_bits = rise_bits + 2, _bits(30 * missed, step)
        along_bits = np.clip(rise_bits + 1, 2, factor_bits - 1)
        bits: Ints = np.minimum(segments + along_bits, profile.finest).astype(np.int64)
        losses = profile.polynomial_loss[:, segments[:, 0], degrees[:, 0] - 1].T
        losses += profile.truncation[every, bits] + (1.5 + degrees) * self._rounding(step)
        losses[bits <= segments + degrees] = np.inf
        luts = looked_up * _bits(profile.span, step) + (degrees - 1) * bend_bits * (1 + looked_up)
        luts += slope_bits * (1 + (segments > 0) * self.alone[segments])
        best, cost = self._best(_cost(losses, luts, dsps=degrees))

        def form(synapse: int) -> forms.Polynomials:
            at = best[synapse]
            return forms.Polynomials(segments[at].item(), degrees[at].item(), step[at, synapse])

        return FormChoice(cost, bits[best, every], step[best, every], form)


def _slices(end: int) -> tuple[Ints, Ints]:
    """Every `coarse` and `start` of a BitField that ends at bit `end`."""
    coarse, start = np.mgrid[:MAX_PART_BITS, :end].reshape(2, -1)
    lower = (coarse < start) & (end - start <= MAX_SLICE_BITS)
    possible = (lower | (coarse + start == 0)) & (coarse + end - start <= MAX_PART_BITS)
    return coarse[possible], start[possible]


def _bits(span: Floats, step: Floats) -> Floats:
    return np.maximum(np.ceil(np.log2(span / step + 1)), 1)


def _cost(loss: Floats, luts: Floats, dsps: Floats | int = 0, rams: Floats | int = 0) -> Floats:
    return np.array(np.broadcast_arrays(loss, luts, dsps, rams), float)
