"""A cubic of two signals, or a linear sum of many, as sums of one-dimensional functions."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.network import Neuron, Synapse
from wavelut.model.wavelets import Bank

from .graph import Graph, rescaled

# Signals that correlate more than this would give large terms that cancel.
CORRELATED = 0.7
LEAST_SPREAD = 1e-4
# A term is the product of the variables that it lists.
Term = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Variable:
    """`offset + synapse(signal)`, whose `values` on all rows run from -1 to 1."""

    synapse: Synapse
    offset: float
    values: Floats

    @classmethod
    def of(cls, source: int, function: str, signal: Floats) -> "Variable":
        """The built-in `function` of a signal of the graph."""
        bank = Bank.single(function)
        values = bank.responses(signal)[:, 0]
        gain = 2 / np.ptp(values)
        offset = -1 - gain * values.min()
        return cls(Synapse(source, bank, np.array([gain])), offset, offset + gain * values)


def products(terms: list[Term], values: Floats) -> Floats:
    """The terms (terms, rows) for the variables' `values` (variables, rows)."""
    result = np.ones((len(terms), values.shape[1]))
    for row, term in zip(result, terms, strict=True):
        for variable in term:
            row *= values[variable]
    return result


def polynomial(
    graph: Graph, variables: list[Variable], terms: list[Term], weights: Floats
) -> Neuron:
    """The neuron that sums the weighted `terms`. Neurons that it needs are added to `graph`."""
    used = sorted({variable for term in terms for variable in term})
    own = [variables[index] for index in used]
    terms = [tuple(map(used.index, term)) for term in terms]
    if max(map(len, terms)) < 2:
        mixture = np.zeros(len(own))
        mixture[[term[0] for term in terms[1:]]] = weights[1:]
        return rescaled(_mixed(own, mixture), 1.0, weights[0])
    values = np.array([variable.values for variable in own])
    mixtures = _mixtures(values) if any(len(set(term)) > 1 for term in terms) else np.eye(len(own))
    # Two cubics that agree on a grid of 4 by 4 points are the same.
    axes = mixtures[: len(own)]
    grid = np.linalg.solve(axes, np.indices((4,) * len(own)).reshape(len(own), -1) - 1.5)
    powers = (mixtures @ grid)[:, None] ** np.arange(1, 4)[:, None]
    design = np.vstack([np.ones(grid.shape[1]), *powers])
    solved = np.linalg.lstsq(design.T, weights @ products(terms, grid))[0]
    synapses = map(partial(_cubic, graph, own), mixtures, solved[1:].reshape(-1, 3))
    return Neuron(float(solved[0]), tuple(synapses))


def _mixtures(values: Floats) -> Floats:
    """The directions a, b, a + b and a - b, along which any cubic of two variables is a sum."""
    (uu, uv), (_, vv) = np.cov(values)
    a, b = np.eye(2)
    if abs(uv) > CORRELATED * np.sqrt(uu * vv):
        b = b - a * uv / uu
        b *= 2 / max(np.ptp(b @ values), LEAST_SPREAD)
    return np.array([a, b, a + b, a - b])


def _mixed(variables: list[Variable], mixture: Floats) -> Neuron:
    parts = [(share, each) for share, each in zip(mixture, variables, strict=True) if share]
    synapses = (replace(v.synapse, weights=share * v.synapse.weights) for share, v in parts)
    return Neuron(float(sum(share * v.offset for share, v in parts)), tuple(synapses))


def _cubic(graph: Graph, variables: list[Variable], mixture: Floats, weights: Floats) -> Synapse:
    """The synapse that weighs the first three powers of a mixture of variables."""
    neuron = _mixed(variables, mixture)
    first = neuron.synapses[0]
    if len(neuron.synapses) == 1 and first.bank.function.name == "identity":
        gain = first.weights[0]
        return Synapse(first.source, Bank.cubic(-neuron.bias / gain, gain), weights)
    values = mixture @ [variable.values for variable in variables]
    source = graph.add(neuron, values.min(), max(values.max(), values.min() + LEAST_SPREAD))
    return Synapse(source, Bank.cubic(0.0, 1.0), weights)
