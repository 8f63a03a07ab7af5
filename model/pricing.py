"""Joint refinement that charges for LUTs and sees the rounding that hardware will do.

At a given price per LUT there is a best step for each table's values, and a best number of address
bits for each hidden signal. Refinement alternates between working those out, removing the synapses
that do not pay, and descending with noise of the size that the rounding will have.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Mask
from .axis import HIDDEN_LIMIT, SHAPES
from .descent import Charges
from .draft import Draft
from .luts import MAX_ADDRESS_BITS, NEURON_LUTS, term_luts
from .tune import T

ADDRESS_BITS = np.arange(5, MAX_ADDRESS_BITS + 1)
PER_BIT = term_luts(6)[ADDRESS_BITS]


class Appraisal(NamedTuple):
    charges: Charges
    luts: float
    unprofitable: Mask
    means: Floats


def appraise(draft: Draft, price: float, floor: float) -> Appraisal:
    """What the draft will cost and lose in fixed point. `floor` is the loss that no fit removes."""
    inputs, hidden, neurons = draft.problem.inputs, draft.hidden, len(draft.bias)
    tables, curvature, mass = draft.survey()
    stiffness = curvature.sum(axis=1) + 1e-12
    centred = tables - (curvature * tables).sum(axis=1, keepdims=True) / stiffness[:, None]
    benefit = 0.5 * (curvature * centred**2).sum(axis=1)
    spans = (80 * ((tables - tables.mean(axis=1, keepdims=True)) ** 4).mean(axis=1)) ** 0.25
    neuron_stiffness = np.zeros(neurons)
    neuron_stiffness[draft.target] = stiffness

    def value_steps(per_bit: Floats | float) -> tuple[Floats, Floats]:
        steps = np.sqrt(12 / np.log(2) * price * per_bit / stiffness)
        return steps, np.log2(1 + spans / steps)

    bits_read = np.bincount(draft.source, value_steps(1.0)[1], inputs + hidden)[inputs:]
    cell_variance = (2 * HIDDEN_LIMIT / 2.0**ADDRESS_BITS) ** 2 / 12
    choice = np.argmin(
        np.outer(neuron_stiffness[:hidden] / 2, cell_variance)
        + price * np.outer(bits_read, PER_BIT),
        axis=1,
    )
    per_bit = np.r_[np.ones(inputs), PER_BIT[choice]][draft.source]
    steps, bits = value_steps(per_bit)
    value_variance = np.minimum(steps, spans) ** 2 / 12
    variance = np.bincount(draft.target, value_variance, neurons).astype(float)
    variance[:hidden] += cell_variance[choice]
    # A classifier's curvature rises steeply with the noise, so a full step would overshoot.
    draft.noise = (draft.noise + np.minimum(np.sqrt(variance), 2 * draft.noise + 0.2)) / 2
    ridge = _ridge(draft, stiffness, floor)
    charges = Charges(price * per_bit / np.log(2), steps, ridge)
    luts = per_bit * np.maximum(bits, 1)
    return Appraisal(
        charges,
        luts.sum() + NEURON_LUTS * hidden,
        benefit < T.prune * price * luts,
        (mass * tables).sum(axis=1),
    )


def _ridge(draft: Draft, stiffness: Floats, floor: float) -> Floats:
    """The penalty (synapses, shapes) on roughness, with its strength found for each synapse.

    This is MacKay's evidence update: a synapse whose ripples the rows cannot tell from noise is
    pulled straight, and one that has real detail is left alone.
    """
    classify = draft.problem.goal.classify
    variance = (T.cvar if classify else 2 * floor) / len(draft.learning)
    roughness = np.arange(SHAPES) ** T.rp
    energy = draft.amounts**2 @ roughness
    evidence = (stiffness / variance)[:, None]
    strength = np.ones(len(energy))
    for _ in range(4):
        determined = (evidence / (evidence + np.outer(strength, roughness[1:]))).sum(axis=1)
        strength = (determined + T.a0) / (energy + T.b0)
    ridge = np.outer(T.ard * strength, roughness)
    ridge[:, 0] = T.clin if classify else T.lin
    return 0.5 * variance * ridge


def refine(draft: Draft, price: float, floor: float, rates: Floats, *, prune: bool) -> None:
    """Descend with the step sizes `rates`, appraising the draft anew every so often."""
    for index, chunk in enumerate(np.array_split(rates, -(-len(rates) // T.chunk))):
        found = appraise(draft, price, floor)
        if prune and found.unprofitable.any():
            draft.remove(found.unprofitable, found.means)
            found = appraise(draft, price, floor)
        draft.descend(found.charges, chunk)
