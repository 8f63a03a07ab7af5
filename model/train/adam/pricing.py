"""Joint refinement that charges for LUTs and sees the rounding that hardware will do.

At a given price per LUT there is a best step for each table's values, and a best number of address
bits for each signal. Refinement alternates between working those out, removing the synapses
that do not pay, and descending with noise of the size that the rounding will have.
"""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Mask
from wavelut.model.luts import MAX_ADDRESS_BITS, NEURON_LUTS, term_luts
from wavelut.model.train.basis import HIDDEN_LIMIT, KNOTS, SHAPES

from . import descent
from .descent import Charges
from .network import AdamNetwork

RATE = 0.02
STEPS_PER_APPRAISAL = 200
OPENING_PRICE = 0.4
# A synapse goes when it saves less than this share of its price.
PRUNE_BELOW = 0.7
OVERALL_SHARE = 0.02
SMOOTHING = 0.7
# The precision of the Gaussian prior on a synapse's slope.
RAMP_PRIOR = 0.25
ADDRESS_BITS = np.arange(5, MAX_ADDRESS_BITS + 1)
PER_BIT = term_luts(6)[ADDRESS_BITS]
# What each of those addresses leaves unresolved, in knots squared.
CELL_VARIANCE = (KNOTS / 2.0**ADDRESS_BITS) ** 2 / 12


class Appraisal(NamedTuple):
    """The `charges` for descent, the estimated cost, and each synapse's verdict and mean value."""

    charges: Charges
    luts: float
    unprofitable: Mask
    means: Floats


def opening_price(draft: AdamNetwork, floor: float) -> float:
    """A price per LUT so low that only synapses which fit nothing but noise are dropped."""
    return OPENING_PRICE * floor / len(draft.learning)


def appraise(draft: AdamNetwork, price: float, floor: float) -> Appraisal:
    """Work out the draft's best rounding at `price`, and set its noise to match.

    `floor` is the loss that no fit removes.
    """
    inputs, hidden, neurons = draft.problem.inputs, draft.hidden, len(draft.bias)
    tables, curvature, mass = draft.survey()
    # A neuron that saturates has no slope, yet it matters: mix in its synapses' overall slopes.
    overall = curvature.sum(axis=1) * (np.ptp(tables, axis=1) / (2 * HIDDEN_LIMIT)) ** 2
    overall = np.bincount(draft.source, overall, inputs + neurons)[inputs + draft.target]
    curvature += (OVERALL_SHARE * overall[:, None] + 1e-12) * mass
    stiffness = curvature.sum(axis=1)
    spans = descent.spans(tables)

    def value_steps(per_bit: Floats | float) -> tuple[Floats, Floats]:
        """The step at which a bit more would save just its price, and the bits it takes."""
        steps = np.sqrt(12 / np.log(2) * price * per_bit / stiffness)
        return steps, np.log2(1 + spans / steps)

    steepness = (curvature[:, 1:] * np.diff(tables) ** 2).sum(axis=1)
    steepness = np.bincount(draft.source, steepness, inputs + hidden).astype(float)
    steepness[:inputs] *= ~draft.problem.coarse
    bits_read = np.bincount(draft.source, value_steps(1.0)[1], inputs + hidden)
    costs = np.outer(steepness / 2, CELL_VARIANCE) + price * np.outer(bits_read, PER_BIT)
    address = costs.argmin(axis=1)
    # The quantizer has cheaper ways to read an input finely: a compander, or the head of a sum.
    per_bit = np.where(draft.source < inputs, 1.0, PER_BIT[address][draft.source])
    steps, bits = value_steps(per_bit)

    variance = np.bincount(draft.target, np.minimum(steps, spans) ** 2 / 12, neurons).astype(float)
    variance[:hidden] += CELL_VARIANCE[address[inputs:]] / descent.KNOTS_PER_UNIT**2
    # A classifier's curvature rises steeply with the noise, so a full step would overshoot.
    draft.noise = (draft.noise + np.minimum(np.sqrt(variance), 2 * draft.noise + 0.2)) / 2
    draft.blur = np.sqrt(CELL_VARIANCE[address[:inputs]]) * ~draft.problem.coarse

    centred = tables - ((curvature * tables).sum(axis=1) / stiffness)[:, None]
    benefit = (curvature * centred**2).sum(axis=1) / 2
    luts = per_bit * np.maximum(bits, 1)
    return Appraisal(
        Charges(price * per_bit / np.log(2), steps, _ridge(draft, stiffness, floor)),
        luts.sum() + NEURON_LUTS * hidden,
        benefit < PRUNE_BELOW * price * luts,
        (mass * tables).sum(axis=1),
    )


def _ridge(draft: AdamNetwork, stiffness: Floats, floor: float) -> Floats:
    """The penalty (synapses, shapes) on roughness, with its strength found for each synapse.

    This is MacKay's evidence update: a synapse whose ripples the rows cannot tell from noise is
    pulled straight, and one that has real detail is left alone.
    """
    classify = draft.problem.goal.classify
    variance = (1.0 if classify else 2 * floor) / len(draft.learning)
    roughness = np.arange(SHAPES) ** 2.0
    energy = draft.amounts**2 @ roughness
    evidence = (stiffness / variance)[:, None]
    strength = np.ones(len(energy))
    for _ in range(4):
        determined = (evidence / (evidence + np.outer(strength, roughness[1:]))).sum(axis=1)
        strength = (determined + 0.5) / (energy + 0.01)
    ridge = np.outer(SMOOTHING * strength, roughness)
    ridge[:, 0] = RAMP_PRIOR
    return 0.5 * variance * ridge


def refine(draft: AdamNetwork, price: float, floor: float, rates: Floats, *, prune: bool) -> None:
    """Descend with the step sizes `rates`, appraising the draft anew every so often."""
    for chunk in np.array_split(rates, -(-len(rates) // STEPS_PER_APPRAISAL)):
        found = appraise(draft, price, floor)
        if prune and found.unprofitable.any():
            draft.remove(found.unprofitable, found.means)
            found = appraise(draft, price, floor)
        draft.descend(found.charges, chunk)
