"""Growth by GMDH's principle: add candidates, select on validation, stop when that stalls.

Each round tries two groups of candidate neurons. One reads the inputs alone and widens the network;
the other also reads the hidden neurons and deepens it. Candidates start with no effect on the
outputs, so they learn the residual, and all weights are then refined jointly.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.compiled import in_parallel

from .adam.least_squares import fit_outputs
from .adam.network import AdamNetwork
from .adam.pricing import RATE, estimate_costs, opening_price, refine
from .folds import Folds
from .trainable import TrainableNetwork

# A callback that gets each round's best network and its criterion.
Record = Callable[[TrainableNetwork, float], None]
# The number of candidate neurons in each round.
CANDIDATES = (12, 12, 16, 16)
DENSE_DISCOUNT = 0.01
SOLVES = 4
LEAST_GAIN = 0.01
MAX_DEPTH = 3
FAN_IN = 16
START_SPREAD = 0.7
STEPS_PER_STAGE = 400
# The roughness penalty grows with the floor, the loss that no fit can remove. Too high a guess
# would flatten new synapses before they have learned anything. So the first guess is low, and each
# round starts from a share of the best loss so far.
FIRST_FLOOR = 0.01
FLOOR_SHARE = 0.3


class Grown(NamedTuple):
    loss: float
    folds: Folds
    price: float


def grow(folds: Folds, effort: float, record: Record) -> list[Grown]:
    """Every network that was tried, best first. `effort` scales the steps of each refinement."""
    for net in folds.nets:
        _feed_outputs(net, net.problem.usable)
    starts = _converge, _fit_densely
    tried = in_parallel(lambda start: start(folds.fork(), FIRST_FLOOR, effort / 2), starts)
    best = parent = tried[0]
    plain = min(tried, key=lambda grown: grown.loss)
    record(plain.folds.delivered, plain.loss)
    for index, count in enumerate(CANDIDATES):
        attempts = _round(parent.folds, count, FLOOR_SHARE * best.loss, effort)
        tried += attempts
        parent = min(attempts, key=lambda grown: grown.loss)
        record(parent.folds.delivered, parent.loss)
        # Interactions can take two rounds to show, so the first is never the last.
        if index and parent.loss > (1 - LEAST_GAIN) * best.loss:
            break
        best = min(best, parent, key=lambda grown: grown.loss)
    return sorted(tried, key=lambda grown: grown.loss)


def _round(parent: Folds, count: int, floor: float, effort: float) -> list[Grown]:
    def attempt(job: tuple[Folds, Callable[[AdamNetwork, int], None]]) -> Grown:
        folds, extend = job
        for net in folds.nets:
            extend(net, count)
        return _converge(folds, floor, effort)

    return in_parallel(attempt, [(parent.fork(), _widen), (parent.fork(), _deepen)])


def _fit_densely(folds: Folds, floor: float, effort: float) -> Grown:
    """A fit that keeps nearly all inputs, which often wins if rows are few or inputs correlate.

    Growth does not start from this network: its weights may cancel, which Adam would not undo.
    """
    if folds.delivered.problem.goal.classify:
        return _converge(folds, floor, effort, DENSE_DISCOUNT)
    for _ in range(SOLVES):
        for net in folds.nets:
            price = DENSE_DISCOUNT * opening_price(net, floor)
            fit_outputs(net, estimate_costs(net, price, floor).penalties.ridge)
        floor = max(folds.validate().loss, 1e-9)
    return Grown(floor, folds, price)


def _converge(folds: Folds, floor: float, effort: float, discount: float = 1.0) -> Grown:
    """Refine in three stages. Each takes the validation loss of the one before as its floor."""
    for stage, (start, end) in enumerate([(1, 1), (1, 0.6), (0.6, 0.03)]):
        rates = RATE * np.linspace(start, end, round(STEPS_PER_STAGE * effort))
        for net in folds.nets:
            price = discount * opening_price(net, floor)
            refine(net, price, floor, rates, prune=stage > 0)
        floor = max(folds.validate().loss, 1e-9)
    return Grown(floor, folds, price)


def _widen(net: AdamNetwork, count: int) -> None:
    later = np.flatnonzero(net.depths > 1)
    fresh = _add_candidates(net, count, 0, np.zeros(0, np.int64))
    for neuron in later + count:
        chosen = net.random.permutation(fresh)[: FAN_IN // 2]
        net.connect(chosen, np.full(len(chosen), neuron))


def _deepen(net: AdamNetwork, count: int) -> None:
    _widen(net, count // 2)
    shallow = net.problem.inputs + np.flatnonzero(net.depths < MAX_DEPTH)
    _add_candidates(net, count // 2, net.hidden, shallow)


def _add_candidates(net: AdamNetwork, count: int, position: int, hidden_signals: Ints) -> Ints:
    """Add candidates at `position`, and return their signals.

    Each starts as a random direction through its signals, centred in its range and filling it.
    """
    problem, random = net.problem, net.random
    tables, curvature, _ = net.measure()
    benefit = curvature.sum(axis=1) * tables.var(axis=1)
    proven = np.sqrt(np.bincount(net.source, benefit, problem.inputs)[problem.usable]) + 1e-12
    # Half of the picks go to inputs that have helped so far; the rest may find pure interactions.
    chances = (proven / proven.sum() + 1 / len(proven)) / 2
    neurons = net.add_neurons(count, position)
    for neuron in neurons:
        sources = np.r_[
            random.choice(problem.usable, min(FAN_IN, len(chances)), replace=False, p=chances),
            random.permutation(hidden_signals)[:FAN_IN],
        ]
        ramps = random.standard_normal(len(sources)) * START_SPREAD / np.sqrt(len(sources))
        net.connect(sources, np.full(len(sources), neuron), ramps)
    _feed_outputs(net, problem.inputs + neurons)
    return problem.inputs + neurons


def _feed_outputs(net: AdamNetwork, signals: Ints) -> None:
    problem = net.problem
    # Only differences of scores matter, so the first of two classes keeps a constant one.
    first = int(problem.goal.classify and problem.outputs == 2)
    outputs = net.hidden + np.arange(first, problem.outputs)
    net.connect(np.tile(signals, len(outputs)), np.repeat(outputs, len(signals)))
