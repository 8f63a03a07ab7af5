"""Training with a price on LUTs, and with noise in place of the hardware's rounding.

At a given price per LUT there is a best step for each table's values, and a best number of address
bits for each signal. `refine` repeats three things: work those out, remove the synapses that cost
more than they save, and descend with noise as large as that rounding.
"""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Mask
from wavelut.model.luts import MAX_ADDRESS_BITS, NEURON_LUTS, TERM_SITES, term_luts
from wavelut.model.train.basis import HIDDEN_LIMIT, KNOTS, SHAPES
from wavelut.model.train.trainable import TrainableNetwork

from . import descent
from .descent import Penalties
from .passes import descend, measure

RATE = 0.02
STEPS_PER_ESTIMATE = 200
OPENING_PRICE = 0.4
# A synapse is removed when the loss that it saves is less than this share of its price.
PRUNE_BELOW = 0.7
OVERALL_SHARE = 0.02
SMOOTHING = 0.7
# The precision of the Gaussian prior on a synapse's slope.
RAMP_PRIOR = 0.25
ADDRESS_BITS = np.arange(5, MAX_ADDRESS_BITS + 1)
PER_BIT = term_luts(6)[ADDRESS_BITS]
# The variance of the rounding error of each of those address widths, in knots squared.
CELL_VARIANCE = (KNOTS / 2.0**ADDRESS_BITS) ** 2 / 12


class SynapseCosts(NamedTuple):
    """The `penalties` for descent, the total LUTs, and which synapses cost more than they save.

    A synapse that is removed leaves its entry of `means` in its neuron's bias.
    """

    penalties: Penalties
    luts: float
    unprofitable: Mask
    means: Floats


def opening_price(net: TrainableNetwork, floor: float) -> float:
    """A price per LUT so low that only synapses which fit nothing but noise are dropped."""
    return OPENING_PRICE * floor / net.evidence


def estimate_costs(net: TrainableNetwork, price: float, floor: float) -> SynapseCosts:
    """Work out the network's best rounding at `price`, and set its noise to match.

    `floor` is the loss that no fit can remove.
    """
    inputs, hidden, neurons = net.problem.inputs, net.hidden, len(net.bias)
    tables, curvature, mass = measure(net)
    # A neuron that saturates has no slope, yet it matters: mix in its synapses' overall slopes.
    overall = curvature.sum(axis=1) * (np.ptp(tables, axis=1) / (2 * HIDDEN_LIMIT)) ** 2
    overall = np.bincount(net.source, overall, inputs + neurons)[inputs + net.target]
    curvature += (OVERALL_SHARE * overall[:, None] + 1e-12) * mass
    sensitivity = curvature.sum(axis=1)
    spans = descent.spans(tables)

    def value_steps(per_bit: Floats | float) -> tuple[Floats, Floats]:
        """The step at which one more bit saves exactly its price, and the bits at that step."""
        steps = np.sqrt(12 / np.log(2) * price * per_bit / sensitivity)
        return steps, np.log2(1 + spans / steps)

    steepness = (curvature[:, 1:] * np.diff(tables) ** 2).sum(axis=1)
    steepness = np.bincount(net.source, steepness, inputs + hidden).astype(float)
    steepness[:inputs] *= ~net.problem.coarse
    bits_read = np.bincount(net.source, value_steps(1.0)[1], inputs + hidden)
    costs = np.outer(steepness / 2, CELL_VARIANCE) + price * np.outer(bits_read, PER_BIT)
    address = costs.argmin(axis=1)
    # An input's extra address bits are not charged: the quantizer gets them cheaply, from a
    # compander or in the first table of a sum.
    per_bit = np.where(net.source < inputs, 1.0, PER_BIT[address][net.source])
    steps, bits = value_steps(per_bit)

    variance = np.bincount(net.target, np.minimum(steps, spans) ** 2 / 12, neurons).astype(float)
    variance[:hidden] += CELL_VARIANCE[address[inputs:]] / descent.KNOTS_PER_UNIT**2
    # A classifier's curvature rises steeply with the noise, so a full step would overshoot.
    net.noise = (net.noise + np.minimum(np.sqrt(variance), 2 * net.noise + 0.2)) / 2
    net.blur = np.sqrt(CELL_VARIANCE[address[:inputs]]) * ~net.problem.coarse

    centred = tables - ((curvature * tables).sum(axis=1) / sensitivity)[:, None]
    benefit = (curvature * centred**2).sum(axis=1) / 2
    luts = per_bit * np.maximum(bits, 1) + TERM_SITES
    return SynapseCosts(
        Penalties(price * per_bit / np.log(2), steps, _ridge(net, sensitivity, floor)),
        luts.sum() + NEURON_LUTS * hidden,
        benefit < PRUNE_BELOW * price * luts,
        (mass * tables).sum(axis=1),
    )


def _ridge(net: TrainableNetwork, sensitivity: Floats, floor: float) -> Floats:
    """The penalty (synapses, shapes) on roughness, with its strength found for each synapse.

    This is MacKay's evidence update: a synapse whose ripples the rows cannot tell from noise is
    pulled straight, and one that has real detail is left alone.
    """
    classify = net.problem.goal.classify
    variance = (1.0 if classify else 2 * floor) / net.evidence
    roughness = np.arange(SHAPES) ** 2.0
    energy = net.amounts**2 @ roughness
    evidence = (sensitivity / variance)[:, None]
    strength = np.ones(len(energy))
    for _ in range(4):
        determined = (evidence / (evidence + np.outer(strength, roughness[1:]))).sum(axis=1)
        strength = (determined + 0.5) / (energy + 0.01)
    ridge = np.outer(SMOOTHING * strength, roughness)
    ridge[:, 0] = RAMP_PRIOR
    return 0.5 * variance * ridge


def refine(
    net: TrainableNetwork, price: float, floor: float, rates: Floats, *, prune: bool
) -> None:
    """Descend with the learning rates `rates`, and estimate the costs anew at intervals."""
    for chunk in np.array_split(rates, -(-len(rates) // STEPS_PER_ESTIMATE)):
        found = estimate_costs(net, price, floor)
        if prune and found.unprofitable.any():
            net.remove(found.unprofitable, found.means)
            found = estimate_costs(net, price, floor)
        descend(net, found.penalties, chunk)
