"""Makes a network of joints smaller, by dropping the votes that do least for their sites."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from wavelut.model.arrays import Floats, Ints, Mask, address_of
from wavelut.model.network import Network, Neuron
from wavelut.model.quantize.calibration.rows import CalibrationRows
from wavelut.model.train.objective import row_losses

# The sites that counting a vote takes.
COUNTING_SITES = 0.8
# The share of the votes that is dropped before their worth is measured again.
BATCH = 0.02
# A class's step is not raised to suit the learning rows, on which a network is right too often.
CLASS_GAINS, TARGET_GAINS = (0.25, 1.0), (0.25, 4.0)


class Trimmer:
    """Outputs are standardized here, and each vote is taken from its mean on the `rows`."""

    def __init__(self, network: Network, rows: CalibrationRows) -> None:
        self.network, self.goal, self.targets = network, rows.goal, rows.targets
        real = len(rows.targets)
        self.weights = rows.weights[:real] / rows.weights[:real].sum()
        outputs = network.neurons[network.hidden_count :]
        self.votes = [joint for neuron in outputs for joint in neuron.joints]
        self.owners = np.repeat(np.arange(len(outputs)), [len(n.joints) for n in outputs])
        signals = network.signals(rows.x[:real])
        self.values = np.empty((len(self.votes), real), np.float32)
        self.means = np.empty(len(self.votes))
        for index, vote in enumerate(self.votes):
            pairs = zip(vote.sources, vote.thresholds, strict=True)
            bits = [np.clip(signals[k], *network.ranges[k]) >= level for k, level in pairs]
            own = vote.entries[address_of([bit.view(np.uint8) for bit in bits])]
            self.means[index] = own @ self.weights
            self.values[index] = (own - self.means[index]) / self.goal.spread[self.owners[index]]
        self.levels = self.weights @ self.goal.standardized(signals[-len(outputs) :].T)
        self._dropped: list[int] = []

    def keeping(self, count: int) -> Network:
        """The network with its `count` best votes, and with its biases and step fitted again."""
        while len(self._dropped) < len(self.votes) - count:
            self._dropped += self._least_useful(self._kept(len(self._dropped))).tolist()
        kept = self._kept(len(self.votes) - count)
        levels, gains = self._refitted(self._totals(kept))
        outputs = []
        for index, gain in enumerate(gains):
            own = np.flatnonzero(kept & (self.owners == index))
            level = self.goal.centre[index] + self.goal.spread[index] * levels[index]
            votes = (replace(self.votes[k], entries=gain * self.votes[k].entries) for k in own)
            outputs.append(Neuron(float(level - gain * self.means[own].sum()), (), tuple(votes)))
        hidden = self.network.neurons[: self.network.hidden_count]
        return without_unread(replace(self.network, neurons=(*hidden, *outputs)))

    def _kept(self, dropped: int) -> Mask:
        return ~np.isin(np.arange(len(self.votes)), self._dropped[:dropped])

    def _totals(self, kept: Mask) -> Floats:
        """The sum (rows, outputs) of the votes `kept`."""
        chosen = (self.owners == np.arange(len(self.levels))[:, None]) & kept
        return (chosen.astype(np.float32) @ self.values).T.astype(np.float64)

    def _slopes(self, outputs: Floats) -> tuple[Floats, Floats]:
        """The first and the second derivative (rows, outputs) of the loss."""
        weights = self.weights[:, None]
        if not self.goal.classify:
            return weights * (outputs - self.targets), weights * np.ones_like(outputs)
        chances = softmax(outputs, axis=1)
        return weights * (chances - self.targets), weights * chances * (1 - chances)

    def _refitted(self, totals: Floats) -> tuple[Floats, Floats]:
        """The mean of each output, and a factor on its votes. Classes share one."""
        count, classify = len(self.levels), self.goal.classify

        def loss(numbers: Floats) -> tuple[float, Floats]:
            outputs = numbers[:count] + numbers[count:] * totals
            slopes = self._slopes(outputs)[0]
            by_gain = (slopes * totals).sum(axis=None if classify else 0)
            value = self.weights @ row_losses(outputs, self.targets, classify)
            return value, np.r_[slopes.sum(axis=0), by_gain]

        limits = [CLASS_GAINS] if classify else [TARGET_GAINS] * count
        start, bounds = np.r_[self.levels, np.ones(len(limits))], [(None, None)] * count + limits
        found = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 30}).x
        return found[:count], np.resize(found[count:], count)

    def _least_useful(self, kept: Mask) -> Ints:
        """The next votes to drop: those whose loss, to second order, is least for their sites."""
        totals = self._totals(kept)
        levels, gains = self._refitted(totals)
        slopes, curvatures = self._slopes(levels + gains * totals)
        rises = np.full(len(kept), np.inf)
        for index, gain in enumerate(gains):
            own = np.flatnonzero(kept & (self.owners == index))
            values, curvature = self.values[own], curvatures[:, index].astype(np.float32)
            # The bias makes up for the part of a vote that is the same in all rows that matter.
            varying = values**2 @ curvature - (values @ curvature) ** 2 / (curvature.sum() + 1e-30)
            rises[own] = gain**2 * varying / 2 - gain * (values @ slopes[:, index])
        return np.argsort(rises / self._sites(kept))[: max(int(BATCH * kept.sum()), 1)]

    def _sites(self, kept: Mask) -> Floats:
        """The sites of each vote, with its share of the hidden neurons that lead to it."""
        first, hidden = len(self.network.inputs), self.network.neurons[: self.network.hidden_count]
        readers = Counter(k for at in np.flatnonzero(kept) for k in self.votes[at].sources)
        for signal, neuron in reversed(list(enumerate(hidden, first))):
            readers.update(neuron.sources if readers[signal] else ())
        shares = [0.0] * first
        for signal, neuron in enumerate(hidden, first):
            shares.append((1 + sum(shares[k] for k in neuron.sources)) / max(readers[signal], 1))
        own = [(len(v.sources) > 1) + sum(shares[k] for k in v.sources) for v in self.votes]
        return COUNTING_SITES + np.array(own)


def without_unread(network: Network) -> Network:
    """A network of joints, without the hidden neurons that no output depends on."""
    first = len(network.inputs)
    live = np.ones(first + len(network.neurons), bool)
    live[first : first + network.hidden_count] = False
    for signal, neuron in reversed(list(enumerate(network.neurons, first))):
        live[list(neuron.sources)] |= live[signal]
    numbers = (np.cumsum(live) - 1).tolist()

    def renumbered(neuron: Neuron) -> Neuron:
        joints = (replace(j, sources=tuple(numbers[k] for k in j.sources)) for j in neuron.joints)
        return replace(neuron, joints=tuple(joints))

    neurons = tuple(renumbered(network.neurons[k]) for k in np.flatnonzero(live[first:]))
    return replace(network, neurons=neurons, ranges=network.ranges[live[: len(network.ranges)]])
