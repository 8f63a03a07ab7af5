"""A teacher that labels extra rows, from which a network learns what too few rows cannot show it.

The teacher blends models that are far too large for logic: the mean of the grown networks,
extremely randomised trees and, on a small table, two kernel fits. Each fold has its own, so no
validation row is ever taught.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.special import softmax

from wavelut.model.arrays import Floats, Ints

from .adam.descent import RowArrays
from .adam.passes import predict_at
from .folds import Checkpoint, Folds
from .objective import row_losses
from .trainable import Lessons, TrainableNetwork

# With more rows a network is held back by its size, and extra rows only spread it thinner.
FEWEST_ROWS, MOST_ROWS, MOST_KERNEL_ROWS = 50, 5_000, 2_000
TREES = 64
# A class that no tree votes for gets this share of the votes.
UNSEEN = 0.01
# Laplace's kernel is as wide as the learning rows lie apart, and Gauss's has this share of that.
GAUSS_WIDTH = 0.6
KERNEL_RIDGES = (0.03, 0.1)
# A kernel fit gives about a class's probability. Near a half, the log-odds move this much faster.
LOG_ODDS_SLOPE = 4
# The models get equal shares, unless that adds more than the loss of this many rows per unit².
EVEN_SHARES = 1.0
# The teacher must have less than this share of the loss of the best model so far.
LEAD = 0.92
# Extra rows for each real one, the fewest of them, and the most cells in them.
EXTRA, FEWEST_EXTRA, MOST_CELLS = 8, 12_000, 10_000_000
# They count as this many times the evidence of the real ones. A class says less than
# a number does, so a teacher's probabilities add more.
TAUGHT_EVIDENCE, TAUGHT_CLASS_EVIDENCE = 10, 24
NEIGHBOURS = 10
# Each value of an extra row moves towards a neighbour's by a share with this mean and deviation,
# and then by noise of this share of its column's deviation.
TOWARDS, REACH, JITTER = 0.3, 0.6, 0.1
BLOCK_ROWS = 256


class Teacher:
    """The models that learned from the rows of `nets`. Inputs are positions among the knots."""

    def __init__(self, nets: Sequence[TrainableNetwork], kernels: bool) -> None:
        from sklearn.ensemble import ExtraTreesRegressor

        self.nets, self.net = nets, (net := nets[0])
        self.rows = net.problem.rows
        self.positions, targets, weights = (array[net.learning] for array in self.rows[:3])
        share, seed = "sqrt" if self.rows.classify else 0.5, int(net.random.integers(2**31))
        self.trees = ExtraTreesRegressor(TREES, max_features=share, random_state=seed)
        self.trees.fit(self.positions, targets.squeeze(), weights)
        self.amounts = []
        grams = self._kernels(self.positions) if kernels else ()
        for gram, ridge in zip(grams, KERNEL_RIDGES, strict=False):
            amounts = solve(gram + np.diag(ridge / weights), targets, assume_a="pos")
            amounts *= LOG_ODDS_SLOPE if self.rows.classify else 1
            self.amounts.append(amounts.astype(np.float32))

    def opinions(self, positions: Floats) -> Floats:
        """Each model's outputs (models, rows, outputs)."""
        votes = self.trees.predict(positions).reshape(len(positions), -1)
        found = [
            np.mean([predict_at(net, positions) for net in self.nets], axis=0),
            np.log(votes + UNSEEN) if self.rows.classify else votes,
        ]
        if self.amounts:
            blocks = np.split(positions, range(BLOCK_ROWS, len(positions), BLOCK_ROWS))
            fits = [list(map(np.matmul, self._kernels(block), self.amounts)) for block in blocks]
            found += list(np.concatenate(fits, axis=1))
        return np.array(found)

    def _kernels(self, positions: Floats) -> tuple[Floats, Floats]:
        """Laplace's and Gauss's kernel, each (rows, learning rows)."""
        from sklearn.metrics.pairwise import euclidean_distances

        width = np.sqrt(2 * self.positions.var(axis=0).sum()) + 1e-9
        distances = euclidean_distances(positions, self.positions) / width
        return np.exp(-distances), np.exp(-((distances / GAUSS_WIDTH) ** 2))

    def lessons(self, shares: Floats) -> Lessons:
        """The learning rows, and more between and around them that a blend of the models labels."""
        from sklearn.neighbors import NearestNeighbors

        real, random = self.positions, self.net.random
        count = min(max(EXTRA * len(real), FEWEST_EXTRA), MOST_CELLS // real.shape[1])
        near = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(real).kneighbors(return_distance=False)
        own = np.resize(np.arange(len(real)), count)
        partner = near[own, random.integers(NEIGHBOURS, size=count)]
        moves, noise = random.standard_normal((2, count, real.shape[1]), np.float32)
        moves = (TOWARDS + REACH * moves) * (real[partner] - real[own])
        positions = real[own] + moves + JITTER * real.std(axis=0) * noise
        positions = np.clip(positions, real.min(axis=0), real.max(axis=0))
        outputs = np.tensordot(shares, self.opinions(positions), 1)
        targets = softmax(outputs, axis=1) if self.rows.classify else outputs
        known, weights = (array[self.net.learning] for array in self.rows[1:3])
        rows = np.r_[real, positions], np.r_[known, targets], np.r_[weights, weights[own]]
        worth = TAUGHT_CLASS_EVIDENCE if self.rows.classify else TAUGHT_EVIDENCE
        return Lessons(RowArrays(*rows, self.rows.classify), np.arange(len(real) + count), worth)


def taught(grown: list[Checkpoint], parent: Checkpoint, rival_loss: float) -> Folds | None:
    """The networks of `parent` with extra rows, if a teacher with those `grown` is well ahead."""
    folds = parent.folds
    count, rows = len(folds.delivered.learning), folds.delivered.problem.rows
    if folds.delivered.problem.data.series or not FEWEST_ROWS <= count <= MOST_ROWS:
        return None
    kernels, checked = count <= MOST_KERNEL_ROWS, len(folds.checking)
    members = list(zip(*(each.folds.fork().nets for each in grown), strict=True))
    teachers = [Teacher(nets, kernels) for nets in members[:checked]]
    pairs = zip(teachers, folds.checking, strict=True)
    opinions = np.hstack([each.opinions(each.rows.positions[own]) for each, own in pairs])
    targets, weights = rows.targets[folds.validation], rows.weights[folds.validation]
    even = np.full(len(opinions), 1 / len(opinions))

    def loss(shares: Floats, among: Ints) -> float:
        outputs = np.tensordot(shares, opinions[:, among], 1)
        losses = row_losses(outputs, targets[among], rows.classify)
        return float(weights[among] @ losses / (rival_loss + 1e-12))

    def best_shares(among: Ints) -> Floats:
        def objective(shares: Floats) -> float:
            return (loss(shares, among) + EVEN_SHARES * np.sum((shares - even) ** 2)) / len(among)

        return minimize(objective, even, bounds=[(0, 10)] * len(even)).x

    # On a few hundred rows, shares that were fitted to a fold would flatter it and its student.
    every = np.arange(len(targets))
    parts = np.split(every, np.cumsum([len(own) for own in folds.checking])[:-1])
    blends = [best_shares(np.delete(every, part)) for part in parts[: folds.count]]
    blends.append(best_shares(every))
    if not sum(map(loss, blends, parts)) < LEAD * len(every):
        return None
    teachers += [Teacher(nets, kernels) for nets in members[checked:]]
    students = folds.fork()
    for student, teacher, shares in zip(students.nets, teachers, blends, strict=True):
        student.lessons = teacher.lessons(shares)
    return students
