"""Kondo's GMDH-type network, which selects its terms, its neurons, its family and its depth."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations, combinations_with_replacement, compress, repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from wavelut.model.arrays import Floats
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.wavelets import FUNCTIONS, Bank

from .cubic import LEAST_SPREAD, Term, Variable, polynomial, products
from .graph import Found, Graph, Rows, search_each_output
from .options import KondoOptions
from .stepwise import stepwise
from .task import Task

MAX_LINEAR_NEURONS = 20_000


class FunctionFamily(NamedTuple):
    """A built-in `function` as the activation, and its inverse between 0 and 1."""

    function: str
    inverse: Callable[[Floats], Floats]

    def activate(self, z: Floats) -> Floats:
        return FUNCTIONS[self.function].value(z, 0.0)


FAMILIES = {
    "sigmoid": FunctionFamily("sigmoid", logit),
    "radial": FunctionFamily("radial", lambda value: np.sqrt(-np.log(value))),
    "polynomial": FunctionFamily("identity", lambda value: value),
}


class CandidateNeuron(NamedTuple):
    """A neuron's sum z, and the `limits` that it keeps on the learning rows."""

    terms: list[Term]
    weights: Floats
    limits: tuple[float, float]
    criterion: float
    error: float


def fit_kondo(task: Task, options: KondoOptions) -> Network:
    return search_each_output(task, options, _search)


def _search(task: Task, options: KondoOptions, graph: Graph, rows: Rows) -> Found:
    """Add layers to `graph` while the criterion falls, and return the best output neuron."""
    learned = rows.target[: rows.learning]
    gain = max(float(np.ptp(learned)), LEAST_SPREAD) / (1 - 2 * options.margin)
    offset = learned.min() - options.margin * gain
    rows = replace(rows, target=(rows.target - offset) / gain)
    variables = list(map(Variable.of, rows.sources, repeat("identity"), rows.signals))
    families, least, found = options.families, math.inf, None
    for depth in range(1, options.max_layers + 1):
        values = np.array([variable.values for variable in variables])
        layers = _layers(values, rows, families, options)
        name = min(layers, key=lambda name: np.mean([each.error for each in layers[name]]))
        families, family, layer = (name,), FAMILIES[name], layers[name]
        criterion = float(np.mean([candidate.criterion for candidate in layer]))
        task.say(f"layer {depth}: {name}, {options.criterion} {criterion:.6g}")
        task.rounds.append(graph.round(criterion))
        if criterion >= least:
            break
        least, outputs, following = criterion, [], []
        for terms, weights, (low, high), *_ in layer:
            z = np.clip(weights @ products(terms, values), low, high)
            y = offset + gain * family.activate(z)
            if np.ptp(y) <= gain * LEAST_SPREAD:
                outputs.append(Found(Neuron(float(y.mean()), ()), y))
                continue
            source = graph.add(polynomial(graph, variables, terms, weights), low, high)
            following.append(Variable.of(source, family.function, z))
            synapse = Synapse(source, Bank.single(family.function), np.array([gain]))
            outputs.append(Found(Neuron(float(offset), (synapse,)), y))
        found, variables = outputs[0], following
        if not variables:
            break
    assert found
    return found


def _layers(
    values: Floats, rows: Rows, families: tuple[str, ...], options: KondoOptions
) -> dict[str, list[CandidateNeuron]]:
    """Each family's neurons of least checking error, best first."""
    learning, checking = rows.parts
    roots = np.sqrt(rows.weights[learning])
    wanted = {name: roots * FAMILIES[name].inverse(rows.target[learning]) for name in families}
    found: dict[str, dict[tuple[Term, ...], CandidateNeuron]] = {name: {} for name in families}
    for terms in _term_sets(len(values), options.linear_inputs):
        design = products(terms, values)
        weighted = design[:, learning] * roots
        gram = weighted @ weighted.T
        for name in families:
            fit = stepwise(weighted, gram, wanted[name], options.criterion, options.novelty)
            z = fit.weights @ design
            limits = float(z[learning].min()), float(z[learning].max())
            error = rows.error(FAMILIES[name].activate(np.clip(z[checking], *limits)), checking)
            chosen, weights = list(compress(terms, fit.chosen)), fit.weights[fit.chosen]
            candidate = CandidateNeuron(chosen, weights, limits, fit.criterion, error)
            # Several pairs can end with the same terms, and are then one neuron.
            found[name].setdefault(tuple(chosen), candidate)
    by_error = attrgetter("error")
    return {name: sorted(own.values(), key=by_error)[: options.keep] for name, own in found.items()}


def _term_sets(count: int, linear_inputs: int | None) -> Iterator[list[Term]]:
    """The terms of every cubic neuron, and of every linear one, over `count` variables."""
    size = min(linear_inputs or count, count - 1)
    if size > 2 and math.comb(count, size) > MAX_LINEAR_NEURONS:
        raise WavelutError(
            f"{size} linear_inputs out of {count} signals make {math.comb(count, size):,} neurons, "
            f"and the limit is {MAX_LINEAR_NEURONS:,}"
        )
    for pair in combinations(range(count), min(count, 2)):
        yield [term for degree in range(4) for term in combinations_with_replacement(pair, degree)]
    if size > 2:
        for group in combinations(range(count), size):
            yield [(), *((variable,) for variable in group)]
