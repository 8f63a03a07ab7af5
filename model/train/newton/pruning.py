"""Estimates each synapse's LUTs, and removes those that cost more than they save.

The loss of a cut is computed with all other weights making up for it, as in Hassibi and Stork's
optimal brain surgeon. So of two nearly redundant lags, one goes and the other takes over.
"""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.luts import NEURON_LUTS, TERM_SITES, curved_luts, straight_luts
from wavelut.model.train.trainable import TrainableNetwork

from .passes import forward
from .steps import Batch, Curvature, inverse, refine

# A round cuts at most this share of the logic, since the quadratic model of the loss is local.
MOST_CUT = 0.25
PRUNING_ROUNDS = 5
RETRAINING_STEPS = 4
LEAST_PRUNING_DAMPING = 1e-4
# A synapse rounds in about this many places, and one bit more in all of them takes as many LUTs.
ROUNDINGS = 3


class Cut(NamedTuple):
    """A set of `weights` to zero, and the synapses whose linear or curved parts that saves."""

    weights: Ints
    ramps: Ints
    bends: Ints


def _synapse_luts(
    net: TrainableNetwork, curvature: Curvature, price: float
) -> tuple[Floats, Floats]:
    """The LUTs of each synapse's linear part and of its curved part. Also sets `net.noise`."""
    sensitivity = curvature.matrix.diagonal()[net.target]
    steps = np.sqrt(12 / np.log(2) * price / sensitivity)
    values = net.space.basis.values[:, ::16]
    spans, bends = (np.ptp(net.amounts[:, k:] @ values[k:], axis=1) for k in (0, 1))
    variance = ROUNDINGS * np.minimum(steps, spans) ** 2 / 12
    net.noise = np.sqrt(np.bincount(net.target, variance, len(net.bias)))
    straight = straight_luts(np.maximum(np.log2(1 + spans / steps), 1)) + TERM_SITES
    return straight, curved_luts(np.log2(1 + bends / steps)) + (net.sizes > 1)


def _size(net: TrainableNetwork, curvature: Curvature, price: float) -> float:
    return float(np.sum(_synapse_luts(net, curvature, price)) + NEURON_LUTS * net.hidden)


def prune(net: TrainableNetwork, batch: Batch, price: float) -> tuple[TrainableNetwork, float]:
    """The network without the synapses that cost more than they save at `price`, and its LUTs."""
    curvature = refine(net, batch, 0)
    luts = _size(net, curvature, price)
    for _ in range(PRUNING_ROUNDS):
        trial = net.fork()
        if not _make_cuts(trial, curvature, price):
            net.pruning_damping = max(net.pruning_damping / 4, LEAST_PRUNING_DAMPING)
            break
        retrained = refine(trial, batch, RETRAINING_STEPS)
        left = _size(trial, retrained, price)
        if retrained.loss + price * left < curvature.loss + price * luts:
            net, curvature, luts = trial, retrained, left
        else:
            net.pruning_damping *= 8
    return net, luts


def _make_cuts(net: TrainableNetwork, curvature: Curvature, price: float) -> bool:
    """Make the cuts that lose less than `price` per LUT. Tells whether there were any."""
    ramp_luts, bend_luts = _synapse_luts(net, curvature, price)
    allowance = MOST_CUT * (ramp_luts.sum() + bend_luts.sum())
    # The quadratic model is exact for the outputs' weights, but holds only for small changes of a
    # hidden sum. So those are damped.
    owner = np.r_[np.arange(len(net.bias)), np.repeat(net.target, net.sizes)]
    same_sum = (owner == owner[:, None]) & (owner < net.hidden)
    weights, spread = net.weights, inverse(curvature.matrix * (1 + net.pruning_damping * same_sum))
    left = np.ones(len(weights), bool)

    def ratio(cut: Cut) -> float:
        own = cut.weights[left[cut.weights]]
        if not len(own):
            return np.inf
        loss = weights[own] @ np.linalg.solve(spread[np.ix_(own, own)], weights[own]) / 2
        return loss / (ramp_luts[cut.ramps].sum() + bend_luts[cut.bends].sum() + 1e-9)

    cuts = _cuts(net)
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
    net.weights = weights * left
    net.sizes = np.add.reduceat(left, net.starts, dtype=np.int64)
    x = net.space.inputs(net.learning[:256])
    net.remove(net.sizes == 0, np.mean(forward(net, x).results, axis=1))
    return True


def _cuts(net: TrainableNetwork) -> list[Cut]:
    """Drop a synapse, straighten one, or drop a neuron."""
    spans = list(map(np.arange, net.starts, net.starts + net.sizes))
    each, none = np.arange(len(spans))[:, None], np.zeros(0, np.int64)
    synapses = list(zip(spans, each, strict=True))
    cuts = [Cut(span, own, own) for span, own in synapses]
    cuts += [Cut(span[1:], none, own) for span, own in synapses if len(span) > 1]
    for neuron in range(net.hidden):
        readers = np.flatnonzero(net.source == net.problem.inputs + neuron)
        gone = np.r_[readers, np.flatnonzero(net.target == neuron)]
        cuts.append(Cut(np.concatenate([spans[reader] for reader in readers]), gone, gone))
    return cuts
