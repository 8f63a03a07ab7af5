"""Compares a float network with its integer Program, for each synapse and each neuron."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.network import Network
from wavelut.model.program import Input, Program, Sum, Warmup
from wavelut.model.scores import rmse
from wavelut.model.wavelets import Bank

# A synapse, as the numbers of two signals: the one it reads, and that of its neuron.
Link = tuple[int, int]


class NeuronSum(NamedTuple):
    """The operation that adds up a neuron. Its result stands for `offset + scale * result`."""

    operation: int
    offset: float
    scale: float


def signal_names(network: Network) -> list[str]:
    hidden = [f"n{number + 1}" for number in range(network.hidden_count)]
    return [*network.inputs, *hidden, *(network.classes or network.targets)]


def synapse_values(network: Network, signals: Floats) -> dict[Link, Floats]:
    """What each neuron adds for each signal that it reads, given `signals` (signals, rows)."""
    responses: dict[tuple[int, Bank], Floats] = {}
    values: dict[Link, Floats] = {}
    for target, neuron in enumerate(network.neurons, len(network.inputs)):
        for synapse in neuron.synapses:
            source, bank = key = synapse.source, synapse.bank
            if key not in responses:
                responses[key] = bank.responses(np.clip(signals[source], *network.ranges[source]))
            value = responses[key] @ synapse.weights
            values[source, target] = values.get((source, target), 0) + value
    return values


class Comparison:
    """Runs both models on the rows `x`. `exact` and `fixed` hold their signals (signals, rows).

    A Program from an earlier version does not store the scale and offset of a hidden neuron's sum.
    They are then estimated from the mean and the standard deviation of the float neuron.
    """

    def __init__(self, network: Network, program: Program, x: Floats) -> None:
        self.network, self.program = network, program.unrolled
        self.trace = self.program.trace(self.program.encode(x, network.inputs))
        self.exact = network.signals(x)
        self.fixed = self.exact.copy()
        self.totals = dict(self._totals())
        self._signal_of = {total.operation: signal for signal, total in self.totals.items()}
        self._reads = self._dependence()

    def _totals(self) -> Iterator[tuple[int, NeuronSum]]:
        operations, names = self.program.operations, signal_names(self.network)
        first, outputs = len(self.network.inputs), self.program.outputs
        sums = {
            step.name: (at, step.meaning)
            for at, step in enumerate(operations)
            if isinstance(step, Sum)
        }
        for signal in range(first, len(names) - len(outputs)):
            self.fixed[signal] = self.exact[signal].mean()  # if the quantizer has dropped it
            if found := sums.get(f"{names[signal]} sum"):
                at, meaning = found
                total = (
                    NeuronSum(at, *meaning) if meaning else self._matched(at, self.exact[signal])
                )
                self.fixed[signal] = total.offset + total.scale * self.trace[at]
                yield signal, total
        for signal, output in enumerate(outputs, len(names) - len(outputs)):
            at = output.source
            self.fixed[signal] = output.port.decode(self.trace[at])
            # Rounding to the output's format may follow the sum, so walk back to it.
            while len((step := operations[at]).sources) == 1 and not (
                isinstance(step, Sum) and step.name == names[signal]
            ):
                at = step.sources[0]
            yield signal, self._matched(at, self.fixed[signal])

    def _matched(self, operation: int, values: Floats) -> NeuronSum:
        """The scale and offset that give a sum the mean and standard deviation of `values`."""
        results = self.trace[operation]
        scale = rmse(values - values.mean()) / (results.std() or np.inf)
        return NeuronSum(operation, values.mean() - scale * results.mean(), scale)

    def _dependence(self) -> list[frozenset[int]]:
        """For each operation, the signals that its result depends on."""
        reads: list[frozenset[int]] = []
        for at, step in enumerate(self.program.operations):
            if isinstance(step, Input):
                reads.append(frozenset([self.network.inputs.index(step.port.column)]))
            elif at in self._signal_of:
                reads.append(frozenset([self._signal_of[at]]))
            else:
                reads.append(frozenset().union(*(reads[source] for source in step.sources)))
        return reads

    def tables(self, grid: Floats) -> dict[Link, Floats]:
        """What the Program adds for each synapse, as its signal sweeps its row of `grid`.

        The quantizer moves each table's offset into the bias, so the offset is restored here: a
        table is shifted to the mean of its float curve.
        """
        results = self._along(grid)
        curves = synapse_values(self.network, self.exact)
        tables = {}
        for (source, target), terms in self._terms().items():
            if (source, target) in curves:
                level = sum(self.trace[term].mean() for term in terms)
                steps = sum(results[term] for term in terms) - level
                mean = curves[source, target].mean()
                tables[source, target] = mean + self.totals[target].scale * steps
        return tables

    def _along(self, grid: Floats) -> list[Ints]:
        """Each operation's results, with every signal forced to its row of `grid`."""
        results: list[Ints] = []
        for at, step in enumerate(self.program.operations):
            if isinstance(step, Input):
                results.append(step.port.encode(grid[min(self._reads[at])]))
            elif self._signal_of.get(at, len(grid)) < len(grid):
                _, offset, scale = self.totals[self._signal_of[at]]
                sums = np.rint((grid[self._signal_of[at]] - offset) / (scale or np.inf))
                results.append(np.clip(sums, *self.program.ranges[at]).astype(np.int64))
            else:
                assert not isinstance(step, Warmup)
                results.append(step.apply([results[source] for source in step.sources]))
        return results

    def _terms(self) -> dict[Link, list[int]]:
        """The operations whose sum is each synapse: one table, or the parts that interpolate."""
        operations, terms = self.program.operations, defaultdict(list)
        for target, total in self.totals.items():
            waiting = list(operations[total.operation].sources)
            while waiting:
                at = waiting.pop()
                if len(self._reads[at]) == 1:
                    terms[min(self._reads[at]), target].append(at)
                else:
                    waiting += operations[at].sources
        return terms

    def errors(self) -> Floats:
        """Splits fixed point minus float at the outputs into (neurons, outputs, rows).

        A neuron's own error is its total error less what it inherits from the signals it reads.
        It is propagated to the outputs with each later synapse's secant slope, taken between the
        float and the fixed-point argument. Unlike derivatives, secants make the parts add up.
        """
        network, first = self.network, len(self.network.inputs)
        exact, fixed = synapse_values(network, self.exact), synapse_values(network, self.fixed)
        miss = self.fixed - self.exact
        own = miss.copy()
        gains = np.zeros((len(network.neurons), network.output_count, miss.shape[1]))
        gains[network.hidden_count :] = np.eye(network.output_count)[:, :, None]
        for source, target in reversed(exact):
            if source >= first:
                passed = fixed[source, target] - exact[source, target]
                own[target] -= passed
                secant = passed / np.where(miss[source] == 0, np.inf, miss[source])
                gains[source - first] += secant * gains[target - first]
        return gains * own[first:, None]
