"""A network under construction, for the methods that select their neurons layer by layer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.optimize import minimize_scalar

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network, Neuron
from wavelut.model.train.objective import row_losses
from wavelut.model.train.problem import Goal
from wavelut.model.training import Round

from .task import Task

MAX_INPUTS = 200
MAX_LOGIT_GAIN = 20.0


def rescaled(neuron: Neuron, gain: float, offset: float) -> Neuron:
    """The neuron whose value is `offset + gain * neuron`."""
    synapses = tuple(replace(s, weights=gain * s.weights) for s in neuron.synapses)
    return Neuron(float(offset + gain * neuron.bias), synapses)


class Graph:
    """Signals are numbered as in a Network: the inputs, then the neurons as they are added."""

    def __init__(self, data: Dataset, input_ranges: Floats) -> None:
        self.data, self.ranges = data, list(input_ranges)
        self.neurons: dict[int, Neuron] = {}

    def add(self, neuron: Neuron, low: float, high: float) -> int:
        """Add a hidden neuron that is clamped from `low` to `high`, and return its signal."""
        self.neurons[len(self.ranges)] = neuron
        self.ranges.append(np.array([low, high]))
        return len(self.ranges) - 1

    def round(self, criterion: float) -> Round:
        """A layer's record for the report: its criterion, and the size of the graph before it."""
        synapses = sum(len(neuron.synapses) for neuron in self.neurons.values())
        return Round(len(self.neurons), synapses, float(criterion))

    def network(self, outputs: list[Neuron]) -> Network:
        """The `outputs` with the neurons that they depend on."""
        data = self.data
        needed = set(range(len(data.inputs))) | {s.source for n in outputs for s in n.synapses}
        for signal in reversed(self.neurons):
            if signal in needed:
                needed |= {synapse.source for synapse in self.neurons[signal].synapses}
        number = {signal: index for index, signal in enumerate(sorted(needed))}
        neurons = tuple(
            Neuron(n.bias, tuple(replace(s, source=number[s.source]) for s in n.synapses))
            for n in (*(self.neurons[s] for s in number if s in self.neurons), *outputs)
        )
        ranges = np.array([self.ranges[signal] for signal in number])
        return Network(data.inputs, data.targets, data.classes, neurons, ranges)


@dataclass(frozen=True, eq=False)
class Rows:
    """What a layer is fitted to: the graph's signals `sources`, their values, and one target.

    `signals` is (signals, rows). The first `learning` rows are learned from, and the others check.
    """

    sources: list[int]
    signals: Floats
    target: Floats
    weights: Floats
    latest: Floats | None
    learning: int

    @property
    def parts(self) -> tuple[slice, slice]:
        return slice(self.learning), slice(self.learning, None)

    def error(self, values: Floats, part: slice) -> float:
        """The mean squared error of `values`, which belong to the rows `part`."""
        return float(np.average((values - self.target[part]) ** 2, weights=self.weights[part]))


class Found(NamedTuple):
    """An output neuron that is not in the graph, and its values on the rows."""

    neuron: Neuron
    values: Floats


Kind = TypeVar("Kind")


def search_each_output(
    task: Task, options: Kind, search: Callable[[Task, Kind, Graph, Rows], Found]
) -> Network:
    """Run `search` once for each target or class, and join the results into one network."""
    data, goal, order = task.data, task.goal, np.r_[task.learning, task.checking]
    if len(task.usable) > MAX_INPUTS:
        raise WavelutError(
            f"this method tries every pair of at most {MAX_INPUTS} inputs, "
            f"and there are {len(task.usable)}"
        )
    graph, inputs = Graph(data, task.ranges), data.x.T[np.ix_(task.usable, order)]
    found = []
    for output in [1] if len(data.classes) == 2 else range(len(goal.centre)):
        if len(data.classes or data.targets) > 1:
            task.say(f"searching for {(data.classes or data.targets)[output]}")
        latest = None if task.latest is None else task.latest[order, output]
        target, weights = goal.targets[order, output], goal.weights[order]
        rows = Rows(task.usable.tolist(), inputs, target, weights, latest, len(task.learning))
        found.append(search(task, options, graph, rows))
    if not data.classes:
        neurons = [each.neuron for each in found]
        return graph.network(list(map(rescaled, neurons, goal.spread, goal.centre)))
    if len(found) == 1:
        found.insert(0, Found(Neuron(0.5, ()), np.full(len(order), 0.5)))
    memberships = np.column_stack([each.values for each in found])[: len(task.learning)]
    gain = _logit_gain(memberships, goal, task.learning)
    return graph.network([rescaled(each.neuron, gain, -gain / 2) for each in found])


def _logit_gain(memberships: Floats, goal: Goal, rows: Ints) -> float:
    """The factor that turns fits to 0 and 1 into the logits of least log-loss."""
    # Laplace smoothing: one more row per class keeps the logits of separable classes finite.
    targets, weights = goal.targets[rows], goal.weights[rows]
    targets = (len(rows) * targets + 1) / (len(rows) + targets.shape[1])
    return minimize_scalar(
        lambda gain: weights @ row_losses(gain * memberships, targets, True),
        bounds=(1.0, MAX_LOGIT_GAIN),
    ).x
