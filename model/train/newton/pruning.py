"""What each synapse of a sketch costs, and the removal of those that do not pay.

The loss of a cut is judged with all other weights making up for it, as in Hassibi and Stork's
optimal brain surgeon. So of two lags that tell nearly the same, one goes and the other takes over.
"""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.luts import NEURON_LUTS, curved_luts, straight_luts

from .batch import Batch
from .network import NewtonNetwork
from .steps import Curvature, inverse, refine

# The quadratic model of the loss holds only for so much of the logic at a time.
MOST_CUT = 0.25
MOST_OPERATIONS = 5
HEALING_STEPS = 4
LEAST_CAUTION = 1e-4
# A synapse rounds in about this many places, and one bit more in all of them takes as many LUTs.
ROUNDINGS = 3


class Cut(NamedTuple):
    """Setting `weights` to zero saves the `ramps` and `bends` of some synapses."""

    weights: Ints
    ramps: Ints
    bends: Ints


def _appraise(sketch: NewtonNetwork, curvature: Curvature, price: float) -> tuple[Floats, Floats]:
    """Each synapse's LUTs if it were straight, and for its bends. Sets the sketch's noise too."""
    stiffness = curvature.matrix.diagonal()[sketch.target]
    steps = np.sqrt(12 / np.log(2) * price / stiffness)
    values = sketch.space.basis.values[:, ::16]
    spans, bends = (np.ptp(sketch.amounts[:, k:] @ values[k:], axis=1) for k in (0, 1))
    variance = ROUNDINGS * np.minimum(steps, spans) ** 2 / 12
    sketch.noise = np.sqrt(np.bincount(sketch.target, variance, len(sketch.bias)))
    straight = straight_luts(np.maximum(np.log2(1 + spans / steps), 1))
    return straight, curved_luts(np.log2(1 + bends / steps)) + (sketch.sizes > 1)


def _size(sketch: NewtonNetwork, curvature: Curvature, price: float) -> float:
    return float(np.sum(_appraise(sketch, curvature, price)) + NEURON_LUTS * sketch.hidden)


def prune(sketch: NewtonNetwork, batch: Batch, price: float) -> tuple[NewtonNetwork, float]:
    """The sketch without the synapses that do not pay at `price`, and its LUTs."""
    curvature = refine(sketch, batch, 0)
    luts = _size(sketch, curvature, price)
    for _ in range(MOST_OPERATIONS):
        trial = sketch.fork()
        if not _operate(trial, curvature, price):
            sketch.caution = max(sketch.caution / 4, LEAST_CAUTION)
            break
        healed = refine(trial, batch, HEALING_STEPS)
        left = _size(trial, healed, price)
        if healed.loss + price * left < curvature.loss + price * luts:
            sketch, curvature, luts = trial, healed, left
        else:
            sketch.caution *= 8
    return sketch, luts


def _operate(sketch: NewtonNetwork, curvature: Curvature, price: float) -> bool:
    """Make the cuts that lose less than `price` per LUT. Tells whether there were any."""
    ramp_luts, bend_luts = _appraise(sketch, curvature, price)
    allowance = MOST_CUT * (ramp_luts.sum() + bend_luts.sum())
    # The model is exact for the outputs' weights, but holds only for small moves of a hidden sum.
    owner = np.r_[np.arange(len(sketch.bias)), np.repeat(sketch.target, sketch.sizes)]
    same_sum = (owner == owner[:, None]) & (owner < sketch.hidden)
    weights, spread = sketch.weights, inverse(curvature.matrix * (1 + sketch.caution * same_sum))
    left = np.ones(len(weights), bool)

    def ratio(cut: Cut) -> float:
        own = cut.weights[left[cut.weights]]
        if not len(own):
            return np.inf
        loss = weights[own] @ np.linalg.solve(spread[np.ix_(own, own)], weights[own]) / 2
        return loss / (ramp_luts[cut.ramps].sum() + bend_luts[cut.bends].sum() + 1e-9)

    cuts = _cuts(sketch)
    ratios = np.array([ratio(cut) for cut in cuts])
    while allowance > 0 and len(cuts) and ratios.min() < price:
        # Each cut changes the others' worth, so the cheapest is worked out anew before it is made.
        index = int(ratios.argmin())
        ratios[index] = ratio(cut := cuts[index])
        if ratios[index] >= price or ratios[index] > 1.2 * ratios.min() + 0.01 * price:
            continue
        own = cut.weights[left[cut.weights]]
        pull = np.linalg.solve(spread[np.ix_(own, own)], spread[own])
        weights -= weights[own] @ pull
        spread -= spread[:, own] @ pull
        allowance -= ramp_luts[cut.ramps].sum() + bend_luts[cut.bends].sum()
        left[own], ramp_luts[cut.ramps], bend_luts[cut.bends], ratios[index] = False, 0, 0, np.inf
    if left.all():
        return False
    sketch.weights = weights * left
    sketch.sizes = np.add.reduceat(left, sketch.starts, dtype=np.int64)
    x = sketch.space.inputs(sketch.learning[:256])
    sketch.remove(sketch.sizes == 0, np.mean(sketch.forward(x).results, axis=1))
    return True


def _cuts(sketch: NewtonNetwork) -> list[Cut]:
    """Drop a synapse, straighten one, or drop a neuron."""
    spans = list(map(np.arange, sketch.starts, sketch.starts + sketch.sizes))
    each, none = np.arange(len(spans))[:, None], np.zeros(0, np.int64)
    cuts = [Cut(span, own, own) for span, own in zip(spans, each, strict=True)]
    cuts += [
        Cut(span[1:], none, own) for span, own in zip(spans, each, strict=True) if len(span) > 1
    ]
    for neuron in range(sketch.hidden):
        readers = np.flatnonzero(sketch.source == sketch.problem.inputs + neuron)
        gone = np.r_[readers, np.flatnonzero(sketch.target == neuron)]
        cuts.append(Cut(np.concatenate([spans[reader] for reader in readers]), gone, gone))
    return cuts
