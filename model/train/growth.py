"""GMDH's principle: offer candidates, select by an external criterion, stop when it stalls.

Each round offers two groups of candidate neurons. One reads the inputs alone and widens the
network; the other also reads the hidden neurons and deepens it. Candidates start with no effect on
the outputs, so what they learn is the residual, and all weights are then refined jointly.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.compiled import in_parallel

from .adam.least_squares import fit_outputs
from .adam.network import AdamNetwork
from .adam.pricing import RATE, appraise, opening_price, refine
from .folds import Folds
from .trainable import TrainableNetwork

# Is told each round's best network and its criterion.
Record = Callable[[TrainableNetwork, float], None]
# The neurons that each round offers.
CANDIDATES = (12, 12, 16, 16)
DENSE_DISCOUNT = 0.01
SOLVES = 4
LEAST_GAIN = 0.01
MAX_DEPTH = 3
FAN_IN = 16
START_SPREAD = 0.7
STEPS_PER_STAGE = 400
# Smoothing is set by the loss that a fit cannot remove. Too high a guess at it would flatten new
# synapses before they have learned anything, so the guesses start low.
FIRST_FLOOR = 0.01
HOPED_FOR = 0.3


class Grown(NamedTuple):
    loss: float
    panel: Folds
    price: float


def grow(panel: Folds, effort: float, record: Record) -> list[Grown]:
    """Every network that was tried, best first. `effort` scales the steps of each refinement."""
    for draft in panel.drafts:
        _feed_outputs(draft, draft.problem.usable)
    tried = in_parallel(
        lambda job: job(panel.fork(), FIRST_FLOOR, effort / 2), [_settle, _settle_densely]
    )
    best = parent = tried[0]
    plain = min(tried, key=lambda grown: grown.loss)
    record(plain.panel.delivered, plain.loss)
    for index, count in enumerate(CANDIDATES):
        offers = _round(parent.panel, count, HOPED_FOR * best.loss, effort)
        tried += offers
        parent = min(offers, key=lambda grown: grown.loss)
        record(parent.panel.delivered, parent.loss)
        # Interactions can take two rounds to show, so the first is never the last.
        if index and parent.loss > (1 - LEAST_GAIN) * best.loss:
            break
        best = min(best, parent, key=lambda grown: grown.loss)
    return sorted(tried, key=lambda grown: grown.loss)


def _round(parent: Folds, count: int, floor: float, effort: float) -> list[Grown]:
    def attempt(offer: tuple[Folds, Callable[[AdamNetwork, int], None]]) -> Grown:
        panel, extend = offer
        for draft in panel.drafts:
            extend(draft, count)
        return _settle(panel, floor, effort)

    return in_parallel(attempt, [(parent.fork(), _widen), (parent.fork(), _deepen)])


def _settle_densely(panel: Folds, floor: float, effort: float) -> Grown:
    """A little of every input often beats a choice among them, if rows are few or inputs alike.

    Nothing grows from this network: its weights may cancel, which descent would not undo.
    """
    if panel.delivered.problem.goal.classify:
        return _settle(panel, floor, effort, DENSE_DISCOUNT)
    for _ in range(SOLVES):
        for draft in panel.drafts:
            price = DENSE_DISCOUNT * opening_price(draft, floor)
            fit_outputs(draft, appraise(draft, price, floor).charges.ridge)
        floor = max(panel.judge().loss, 1e-9)
    return Grown(floor, panel, price)


def _settle(panel: Folds, floor: float, effort: float, discount: float = 1.0) -> Grown:
    """Refine in stages, each with the criterion of the one before as its guess at the noise."""
    for stage, (start, end) in enumerate([(1, 1), (1, 0.6), (0.6, 0.03)]):
        rates = RATE * np.linspace(start, end, round(STEPS_PER_STAGE * effort))
        for draft in panel.drafts:
            price = discount * opening_price(draft, floor)
            refine(draft, price, floor, rates, prune=stage > 0)
        floor = max(panel.judge().loss, 1e-9)
    return Grown(floor, panel, price)


def _widen(draft: AdamNetwork, count: int) -> None:
    inputs = draft.problem.inputs
    later = np.flatnonzero(draft.depths[inputs : inputs + draft.hidden] > 1)
    fresh = _offer(draft, count, 0, np.zeros(0, np.int64))
    for neuron in later + count:
        chosen = draft.random.permutation(fresh)[: FAN_IN // 2]
        draft.connect(chosen, np.full(len(chosen), neuron))


def _deepen(draft: AdamNetwork, count: int) -> None:
    _widen(draft, count // 2)
    inputs = draft.problem.inputs
    shallow = np.flatnonzero(draft.depths[inputs : inputs + draft.hidden] < MAX_DEPTH)
    _offer(draft, count // 2, draft.hidden, inputs + shallow)


def _offer(draft: AdamNetwork, count: int, position: int, hidden_signals: Ints) -> Ints:
    """Add candidates at `position`, and return their signals.

    Each starts as a random direction through its signals, centred in its range and filling it.
    """
    problem, random = draft.problem, draft.random
    tables, curvature, _ = draft.survey()
    benefit = curvature.sum(axis=1) * tables.var(axis=1)
    proven = np.sqrt(np.bincount(draft.source, benefit, problem.inputs)[problem.usable]) + 1e-12
    # Half of the picks go to inputs that have helped so far; the rest may find pure interactions.
    chances = (proven / proven.sum() + 1 / len(proven)) / 2
    neurons = draft.add_neurons(count, position)
    for neuron in neurons:
        sources = np.r_[
            random.choice(problem.usable, min(FAN_IN, len(chances)), replace=False, p=chances),
            random.permutation(hidden_signals)[:FAN_IN],
        ]
        ramps = random.standard_normal(len(sources)) * START_SPREAD / np.sqrt(len(sources))
        draft.connect(sources, np.full(len(sources), neuron), ramps)
    _feed_outputs(draft, problem.inputs + neurons)
    return problem.inputs + neurons


def _feed_outputs(draft: AdamNetwork, signals: Ints) -> None:
    problem = draft.problem
    # Only differences of scores matter, so the first of two classes keeps a constant one.
    first = int(problem.goal.classify and problem.outputs == 2)
    outputs = draft.hidden + np.arange(first, problem.outputs)
    draft.connect(np.tile(signals, len(outputs)), np.repeat(outputs, len(signals)))
