"""GMDH as published: fit a wavelet neuron to every pair of signals, and pass the best ones on."""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.wavelets import wavelet_named

from . import kernels
from .graph import Found, Graph, Rows, search_each_output
from .online import Learner, passes_for, run_passes
from .options import LEAST_SQUARES, PairwiseOptions
from .start import place
from .stepwise import aic, pss
from .task import Task

BLOCK_ROWS = 1024
BLOCK_PAIRS = 512
MAX_WAVELETS = 4000
# A neuron whose values span less of the target's standard deviation carries no signal.
LEAST_SPAN = 1e-6


class PairLayer(NamedTuple):
    """The best neurons, best first, and their `values` (neurons, rows)."""

    neurons: list[Neuron]
    values: Floats
    criterion: float


def fit_pairwise(task: Task, options: PairwiseOptions) -> Network:
    if options.rule != LEAST_SQUARES and task.class_weights is not None:
        raise WavelutError(f"pairwise weighs classes only with the rule {LEAST_SQUARES}")
    if (count := options.wavelets * max(len(task.usable), options.keep)) > MAX_WAVELETS:
        raise WavelutError(
            f"that makes {count:,} wavelets a layer, and the limit is {MAX_WAVELETS}"
        )
    return search_each_output(task, options, _search)


def _search(task: Task, options: PairwiseOptions, graph: Graph, rows: Rows) -> Found:
    fit_layer = _LeastSquares if options.rule == LEAST_SQUARES else _Online
    best = None
    for depth in range(1, options.max_layers + 1):
        layer = fit_layer(task, options, rows).best()
        task.say(f"layer {depth}: {options.criterion} {layer.criterion:.6g}")
        task.rounds.append(graph.round(layer.criterion))
        if best and layer.criterion >= best.criterion:
            break
        best, learned = layer, layer.values[:, : rows.learning]
        low, high = learned.min(axis=1), learned.max(axis=1)
        kept = np.flatnonzero(high - low > LEAST_SPAN)
        if len(kept) < 2:
            break
        sources = [graph.add(layer.neurons[index], low[index], high[index]) for index in kept]
        signals = np.clip(layer.values[kept], low[kept, None], high[kept, None])
        rows = replace(rows, sources=sources, signals=signals)
    assert best
    return Found(best.neurons[0], best.values[0])


class _Candidates:
    """Every pair of the `signals` (signals, rows), or the only signal alone."""

    def __init__(self, task: Task, options: PairwiseOptions, rows: Rows) -> None:
        self.task, self.options, self.rows = task, options, rows
        self.sources, self.signals, count = rows.sources, rows.signals, len(rows.sources)
        self.pairs = np.array(list(combinations(range(count), min(count, 2))))


class _LeastSquares(_Candidates):
    """Fits and scores all pairs from two Gram matrices: of the learning and of the checking rows.

    Their columns are the wavelets of every signal, then a constant, then the target.
    """

    def best(self) -> PairLayer:
        options, size = self.options, self.options.wavelets
        self.banks = [place(x.min(), x.max(), options, self.task.random) for x in self.signals]
        table = kernels.table_of(wavelet_named(options.wavelet))
        self.pieces = table[:, :4] + self.banks[0].alphas[0] * table[:, 4:]
        self.grams = [self._gram(part) for part in self.rows.parts]
        wavelets = (size * self.pairs[:, :, None] + np.arange(size)).reshape(len(self.pairs), -1)
        columns = np.c_[wavelets, np.full(len(wavelets), size * len(self.banks))]
        blocks = np.array_split(columns, 1 + len(columns) // BLOCK_PAIRS)
        scores = np.concatenate([self._scores(block) for block in blocks])
        if options.criterion == "pss":
            scores = self._leave_one_out(columns, scores)
        chosen = np.argsort(scores, kind="stable")[: options.keep]
        weights = self._solve(self.grams[0], columns[chosen])
        mixing = np.zeros((len(chosen), len(self.grams[0])))
        np.put_along_axis(mixing, columns[chosen], weights, axis=1)
        values = np.hstack([mixing @ design for _, design in self._designs(slice(None))])
        neurons = list(map(self._neuron, self.pairs[chosen], weights))
        return PairLayer(neurons, values, float(scores[chosen[0]]))

    def _neuron(self, pair: Ints, weights: Floats) -> Neuron:
        parts = zip(pair, np.split(weights[:-1], len(pair)), strict=True)
        synapses = (Synapse(self.sources[signal], self.banks[signal], own) for signal, own in parts)
        return Neuron(float(weights[-1]), tuple(synapses))

    def _designs(
        self, part: slice, signals: Ints | slice = slice(None)
    ) -> Iterator[tuple[slice, Floats]]:
        """Blocks of the rows `part`, and the columns (columns, rows) of `signals` on them."""
        centres = np.array([bank.centres for bank in self.banks])[signals]
        scales = np.array([bank.scales for bank in self.banks])[signals]
        first, end, _ = part.indices(len(self.rows.target))
        for start in range(first, end, BLOCK_ROWS):
            block = slice(start, min(start + BLOCK_ROWS, end))
            x = np.ascontiguousarray(self.signals[signals, block])
            design = np.empty((centres.size + 2, x.shape[1]))
            kernels.respond(self.pieces, x, centres, scales, design)
            design[-2], design[-1] = 1, self.rows.target[block]
            yield block, design

    def _gram(self, part: slice) -> Floats:
        gram = np.zeros((self.options.wavelets * len(self.banks) + 2,) * 2)
        for block, design in self._designs(part):
            if self.task.class_weights is not None:
                design *= np.sqrt(self.rows.weights[block])
            gram += design @ design.T
        return gram

    def _normal(self, gram: Floats, columns: Ints) -> Floats:
        """The matrices (pairs, weights, weights) of the normal equations. The bias is free."""
        penalty = np.r_[np.full(columns.shape[1] - 1, self.options.ridge * gram[-2, -2]), 0]
        return gram[columns[:, :, None], columns[:, None, :]] + np.diag(penalty)

    def _solve(self, gram: Floats, columns: Ints) -> Floats:
        return np.linalg.solve(self._normal(gram, columns), gram[columns, -1:])[..., 0]

    def _scores(self, columns: Ints) -> Floats:
        """The criterion of some pairs. For PSS it is the learning error, which is a lower bound."""
        learning, checking = self.grams
        weights, criterion = self._solve(learning, columns), self.options.criterion
        if criterion == "min-bias":
            gaps = weights - self._solve(checking, columns)
            return _mean_square(learning + checking, columns, gaps)
        errors = _mean_square(
            checking if criterion == "regularity" else learning,
            np.c_[columns, np.full(len(columns), -1)],
            np.c_[weights, -np.ones(len(weights))],
        )
        return aic(errors, self.rows.learning, columns.shape[1]) if criterion == "aic" else errors

    def _leave_one_out(self, columns: Ints, bounds: Floats) -> Floats:
        """The PSS of every pair that can be among the best, and infinity for the others."""
        scores, gram = np.full(len(bounds), np.inf), self.grams[0]
        for index in np.argsort(bounds):
            if np.count_nonzero(scores < bounds[index]) >= self.options.keep:
                break
            inverse = np.linalg.inv(self._normal(gram, columns[index, None])[0])
            weights, total = inverse @ gram[columns[index], -1], 0.0
            for block, design in self._designs(self.rows.parts[0], self.pairs[index]):
                design *= np.sqrt(self.rows.weights[block])
                terms = design[:-1]
                leverages = (terms * (inverse @ terms)).sum(axis=0)
                total += float(pss(design[-1] - weights @ terms, leverages))
            scores[index] = total / gram[-2, -2]
        return scores


def _mean_square(gram: Floats, columns: Ints, weights: Floats) -> Floats:
    """The mean square over the rows of each weighted sum of `columns`."""
    blocks = gram[columns[:, :, None], columns[:, None, :]]
    return np.einsum("pi,pij,pj->p", weights, blocks, weights) / gram[-2, -2]


class _Online(_Candidates):
    """Trains every pair's neuron by an online rule."""

    def best(self) -> PairLayer:
        ranked = heapq.nsmallest(self.options.keep, map(self._scored, self.pairs), itemgetter(0))
        scores, neurons, values = zip(*ranked, strict=True)
        return PairLayer(list(neurons), np.array(values), scores[0])

    def _scored(self, pair: Ints) -> tuple[float, Neuron, Floats]:
        options, rows = self.options, self.rows
        latest = None if rows.latest is None else rows.latest[:, None]
        x, names = self.signals[pair].T, ("u", "v")[: len(pair)]
        data = Dataset(names, ("y",), x, rows.target[:, None], latest=latest)
        learning, checking = rows.parts
        network = self._trained(data, learning)
        values = network.predict(x)[:, 0]
        if options.criterion == "regularity":
            score = rows.error(values[checking], checking)
        elif options.criterion == "min-bias":
            gaps = values - self._trained(data, checking).predict(x)[:, 0]
            score = float(np.average(gaps**2, weights=rows.weights))
        else:
            count = 1 + len(options.learn) * options.wavelets * len(pair)
            score = float(aic(rows.error(values[learning], learning), rows.learning, count))
        neuron = network.neurons[0]
        synapses = (replace(s, source=self.sources[pair[s.source]]) for s in neuron.synapses)
        return score, Neuron(neuron.bias, tuple(synapses)), values

    def _trained(self, data: Dataset, part: slice) -> Network:
        random = self.task.random
        learner = Learner(data, self.options, seed=random)
        shuffle = None if self.task.data.series else random
        run_passes(learner, data.take(part), passes_for(self.options, len(data)), shuffle)
        return learner.network()
