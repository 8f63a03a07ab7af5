"""A network of joint tables in training: how it grows, and how it learns."""

import copy
from typing import Self

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.network import Network
from wavelut.model.train.problem import Problem

from .comparisons import Comparisons
from .descent import ENTRIES, WIRES, JointTables, count_votes, descend
from .export import as_network
from .rewiring import rewire
from .rows import BLOCK_ROWS, RowBlocks, plain_rows

HIDDEN_PER_VOTE = 0.8
# A network is offered one comparison for so many of its tables, but always one for each input.
TABLES_PER_COMPARISON = 1.5
# With n votes for an output, each is worth this over n**0.75: a logit, or a standard deviation.
# Smaller steps ask for a wider margin, which generalises better, and larger ones fit more.
CLASS_STEP, TARGET_STEP = 6.0, 3.0
FIRST_LEANING, FIRST_SQUARE = 0.125, 0.1
RATE = 0.1
# Learning has this many stages. After each of the first, a falling share of the tables is rewired.
STAGES, REWIRED_STAGES, REWIRED = 16, 12, 0.5
# Wires are judged on this many rows, times the root of the learning rows.
PROBED, MOST_PROBED = 32, 8192
NOISE_LEVELS = 1 << 16


class JointNetwork:
    """It learns from `rows`, which are made of the rows `learning`. `gain` scales its outputs."""

    def __init__(
        self,
        problem: Problem,
        comparisons: Comparisons,
        learning: Ints,
        random: np.random.Generator,
    ) -> None:
        self.problem, self.comparisons, self.learning = problem, comparisons, learning
        self.random, self.gain = random, 1.0
        self.rows: RowBlocks = plain_rows(problem, comparisons, learning)
        goal = problem.goal
        means = np.average(goal.targets[learning], 0, goal.weights[learning])
        bias = np.log(means + 1 / len(learning)) if goal.classify else means
        entries = np.zeros((0, ENTRIES), np.float32)
        wiring = np.zeros((0, WIRES), np.uint32), np.zeros(0, np.int64)
        self.tables = JointTables(*wiring, entries, entries, entries, bias, 1.0, goal.classify)

    def fork(self) -> Self:
        """A copy with random numbers of its own."""
        twin = copy.copy(self)
        twin.tables, twin.random = copy.deepcopy(self.tables), self.random.spawn(1)[0]
        return twin

    @property
    def hidden(self) -> int:
        return int(np.count_nonzero(self.tables.votes < 0))

    @property
    def voted(self) -> Ints:
        """The outputs with votes. Of two classes, the first keeps a constant score."""
        return np.arange(self.tables.classify and self.problem.outputs == 2, self.problem.outputs)

    def grow(self, votes: int) -> None:
        """Add tables with random wires, until each output has so many `votes`."""
        old, hidden, first = self.tables, self.hidden, len(self.comparisons)
        former = (len(old.votes) - hidden) // len(self.voted)
        new_votes = np.tile(self.voted, votes - former)
        added = round(HIDDEN_PER_VOTE * votes * len(self.voted)) - hidden
        offered = self._offered(len(old.votes) + added + len(new_votes))
        reads = (offered, added), (first + np.arange(hidden + added), len(new_votes))
        wires = np.concatenate([self._dealt(*each) for each in reads])
        signs = (np.arange(ENTRIES) >> np.arange(WIRES)[:, None] & 1) * 2 - 1
        leanings = self.random.normal(0, FIRST_LEANING, wires.shape) @ signs
        places = np.repeat([hidden, len(old.votes)], [added, len(new_votes)])
        step = (CLASS_STEP if old.classify else TARGET_STEP) / votes**0.75
        bias = old.bias.copy()
        bias[self.voted] += (old.step * former - step * votes) / 2
        self.tables = old._replace(
            wires=np.insert(old.wires, places, wires, 0),
            votes=np.insert(old.votes, places, np.r_[[-1] * added, new_votes]),
            leanings=np.insert(old.leanings, places, leanings, 0),
            momenta=np.insert(old.momenta, places, 0, 0),
            squares=np.insert(old.squares, places, FIRST_SQUARE, 0),
            bias=bias,
            step=step,
        )

    def learn(self, steps: int) -> None:
        """Descend at a falling rate and with ever less noise, and move wires on the way."""
        tables, first = self.tables, len(self.comparisons)
        offered, hidden = self._offered(len(tables.votes)), np.arange(self.hidden)
        voters = np.arange(self.hidden, len(tables.votes))
        layers = [(hidden, offered), (voters, np.r_[offered, first + hidden])]
        probed = min(int(PROBED * np.sqrt(len(self.learning))), MOST_PROBED)
        levels = self.random.uniform(-1, 1, NOISE_LEVELS).astype(np.float32)
        for stage in range(STAGES):
            left = 1 - (stage + 0.5) / STAGES
            rate, noise = np.float32(RATE * min(2 * left, 1)), np.float32(min(2.5 * left, 1))
            descend(tables, self.rows, -(-steps // STAGES), rate, noise * levels, self.random)
            if stage < REWIRED_STAGES:
                share = REWIRED * (1 - stage / (REWIRED_STAGES + 1))
                rewire(tables, self.rows, layers, share, probed, self.random)

    def predict(self, rows: Ints, *, rounded: bool = False) -> Floats:
        """Standardized outputs (rows, outputs). Nothing is left to round."""
        tables, x = self.tables, self.problem.coding.table.x
        blocks = np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))
        counts = np.hstack([count_votes(tables, self.comparisons.bits(x[own])) for own in blocks])
        return self.gain * (tables.step * counts.T + tables.bias)

    def network(self) -> Network:
        return as_network(self.tables, self.comparisons, self.problem, self.gain)

    def _offered(self, tables: int) -> Ints:
        return np.arange(self.comparisons.offered(tables / TABLES_PER_COMPARISON))

    def _dealt(self, signals: Ints, count: int) -> Ints:
        """Wires (count, WIRES) that read each of `signals` about equally often."""
        wires = np.resize(self.random.permutation(signals), count * WIRES)
        return self.random.permutation(wires).reshape(count, WIRES)
