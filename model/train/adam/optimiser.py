"""Adam's part in the search: many candidates at a time, with every synapse a curve.

Each round tries two groups of candidate neurons. One reads the inputs alone and widens the network;
the other also reads the hidden neurons and deepens it. Candidates start with no effect on the
outputs, so they learn the residual, and all weights are then refined jointly.
"""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.compiled import in_parallel
from wavelut.model.train.basis import SHAPES
from wavelut.model.train.folds import Checkpoint, Folds
from wavelut.model.train.growth import Optimiser
from wavelut.model.train.trainable import TrainableNetwork

from .least_squares import fit_outputs
from .passes import measure
from .pricing import RATE, estimate_costs, opening_price, refine
from .screening import screened

DENSE_DISCOUNT = 0.01
SOLVES = 4
MAX_DEPTH = 3
FAN_IN = 16
START_SPREAD = 0.7
# Only a synapse from an input straight to an output gets all shapes. Elsewhere they gain too little
# for their time.
INNER_SHAPES = 12
STEPS_PER_STAGE = 400
STEPS_PER_PRICE = 400
# A taught classifier takes this many times the steps, since few of its rows lie near a border.
CLASS_EFFORT = 2
# The roughness penalty grows with the floor, the loss that no fit can remove. Too high a guess
# would flatten new synapses before they have learned anything. So the first guess is low, and each
# round starts from a share of the loss so far.
FIRST_FLOOR = 0.01
FLOOR_SHARE = 0.3


class Adam(Optimiser):
    """`effort` scales the steps of each refinement. So many `more_rounds` repeat the last."""

    least_gain, patience, luts_per_loss, price_factor = 0.01, 1, np.inf, 1.4
    # The number of candidate neurons in each round.
    usual_candidates: ClassVar[tuple[int, ...]] = (12, 12, 16, 16)

    def __init__(self, effort: float, more_rounds: int) -> None:
        self.effort = effort
        self.candidates = self.usual_candidates + self.usual_candidates[-1:] * more_rounds

    def start(self, folds: Folds) -> list[Checkpoint]:
        folds = folds.fork()
        for net in folds.nets:
            _feed_outputs(net, screened(net.problem, net.learning), SHAPES)
        starts = [(_converge, folds.fork()), (_fit_densely, folds)]
        return in_parallel(lambda job: job[0](job[1], FIRST_FLOOR, self.effort / 2), starts)

    def extend(self, parent: Checkpoint, number: int, stalls: int) -> list[Checkpoint]:
        if number == len(self.candidates):
            return []

        def attempt(job: tuple[Folds, Callable[[TrainableNetwork, int], None]]) -> Checkpoint:
            folds, add = job
            for net in folds.nets:
                add(net, self.candidates[number])
            return _converge(folds, FLOOR_SHARE * parent.exact.loss, self.effort)

        return in_parallel(attempt, [(parent.folds.fork(), add) for add in (_widen, _deepen)])

    def cheapen(self, parent: Checkpoint, path: list[Checkpoint], price: float) -> Checkpoint:
        folds, floor = (path[-1] if path else parent).folds.fork(), max(parent.exact.loss, 1e-9)
        rates = RATE * np.linspace(1, 0.05, round(STEPS_PER_PRICE * self.effort))
        for net in folds.nets:
            refine(net, price, floor, rates, prune=True)
        return _checkpoint(folds, price, floor)


class TaughtAdam(Adam):
    """With a teacher's rows a network hardly overfits, so one large group of candidates will do."""

    least_gain, price_factor = 0.02, 1.7
    usual_candidates = (24, 24, 24)

    def extend(self, parent: Checkpoint, number: int, stalls: int) -> list[Checkpoint]:
        if number == len(self.candidates):
            return []
        folds = parent.folds.fork()
        for net in folds.nets:
            _deepen(net, self.candidates[number])
        effort = self.effort * (CLASS_EFFORT if folds.delivered.problem.goal.classify else 1)
        return [_converge(folds, FLOOR_SHARE * parent.exact.loss, effort)]


def _checkpoint(folds: Folds, price: float, floor: float) -> Checkpoint:
    return Checkpoint.at(folds, price, estimate_costs(folds.delivered, price, floor).luts)


def _fit_densely(folds: Folds, floor: float, effort: float) -> Checkpoint:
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
    return _checkpoint(folds, price, floor)


def _converge(folds: Folds, floor: float, effort: float, discount: float = 1.0) -> Checkpoint:
    """Refine in three stages. Each takes the validation loss of the one before as its floor."""
    for stage, (start, end) in enumerate([(1, 1), (1, 0.6), (0.6, 0.03)]):
        rates = RATE * np.linspace(start, end, round(STEPS_PER_STAGE * effort))
        price = discount * opening_price(folds.delivered, floor)
        in_parallel(
            partial(_open, floor=floor, discount=discount, rates=rates, prune=stage > 0), folds.nets
        )
        floor = max(folds.validate().loss, 1e-9)
    return _checkpoint(folds, price, floor)


def _open(net: TrainableNetwork, floor: float, discount: float, rates: Floats, prune: bool) -> None:
    refine(net, discount * opening_price(net, floor), floor, rates, prune=prune)


def _widen(net: TrainableNetwork, count: int) -> None:
    later = np.flatnonzero(net.depths > 1)
    fresh = _add_candidates(net, count, 0, np.zeros(0, np.int64))
    for neuron in later[:, None] + count:
        chosen = net.random.permutation(fresh)[: FAN_IN // 2]
        net.connect(chosen, neuron, INNER_SHAPES)


def _deepen(net: TrainableNetwork, count: int) -> None:
    _widen(net, count // 2)
    shallow = net.problem.inputs + np.flatnonzero(net.depths < MAX_DEPTH)
    _add_candidates(net, count // 2, net.hidden, shallow)


def _add_candidates(net: TrainableNetwork, count: int, position: int, hidden_signals: Ints) -> Ints:
    """Add candidates at `position`, and return their signals.

    Each starts as a random direction through its signals, centred in its range and filling it.
    """
    problem, random = net.problem, net.random
    tables, curvature, _ = measure(net)
    benefit = curvature.sum(axis=1) * tables.var(axis=1)
    proven = np.sqrt(np.bincount(net.source, benefit, problem.inputs)[problem.usable]) + 1e-12
    # Half of the picks go to inputs that have helped so far; the rest may find pure interactions.
    chances = (proven / proven.sum() + 1 / len(proven)) / 2
    neurons = net.add_neurons(count, position)
    for neuron in neurons[:, None]:
        sources = np.r_[
            random.choice(problem.usable, min(FAN_IN, len(chances)), replace=False, p=chances),
            random.permutation(hidden_signals)[:FAN_IN],
        ]
        ramps = random.standard_normal(len(sources)) * START_SPREAD / np.sqrt(len(sources))
        net.connect(sources, neuron, INNER_SHAPES, ramps)
    _feed_outputs(net, problem.inputs + neurons, INNER_SHAPES)
    return problem.inputs + neurons


def _feed_outputs(net: TrainableNetwork, signals: Ints, size: int) -> None:
    problem = net.problem
    # Only differences of scores matter, so the first of two classes keeps a constant one.
    first = int(problem.goal.classify and problem.outputs == 2)
    outputs = net.hidden + np.arange(first, problem.outputs)
    net.connect(signals, outputs, size)
