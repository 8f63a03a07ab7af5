"""A teacher that labels extra rows, from which a network learns what too few rows cannot show it.

The teacher blends a grown network with models that are far too large for logic: extremely
randomised trees and, on a small table, a kernel fit. Each fold has its own, so no validation row is
ever taught.
"""

import numpy as np
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.special import softmax

from wavelut.model.arrays import Floats

from .adam.descent import RowArrays
from .adam.network import AdamNetwork
from .folds import Checkpoint, Folds
from .objective import row_losses

# With more rows a network is held back by its size, and extra rows only spread it thinner.
FEWEST_ROWS, MOST_ROWS, MOST_KERNEL_ROWS = 50, 5_000, 2_000
TREES = 48
# A class that no tree votes for gets this share of the votes.
UNSEEN = 0.01
KERNEL_RIDGE = 0.03
# The teacher must have less than this share of the loss of the best model so far.
LEAD = 0.92
# Extra rows for each real one, the fewest of them, and the most cells in them.
EXTRA, FEWEST_EXTRA, MOST_CELLS = 8, 6_000, 10_000_000
NEIGHBOURS = 10
# Each value of an extra row moves towards a neighbour's by a share with this mean and deviation,
# and then by noise of this share of its column's deviation.
TOWARDS, REACH, JITTER = 0.3, 0.6, 0.1
BLOCK_ROWS = 2048


class Teacher:
    """The models that learned from the rows of `net`. Inputs are positions among the knots."""

    def __init__(self, net: AdamNetwork, kernel: bool) -> None:
        from sklearn.ensemble import ExtraTreesRegressor

        self.net, self.rows = net, net.problem.rows
        self.positions, targets, weights = (array[net.learning] for array in self.rows[:3])
        share, seed = "sqrt" if self.rows.classify else 0.5, int(net.random.integers(2**31))
        self.trees = ExtraTreesRegressor(TREES, max_features=share, random_state=seed)
        self.trees.fit(self.positions, targets.squeeze(), weights)
        self.amounts = None
        if kernel:
            gram = self._kernel(self.positions) + np.diag(KERNEL_RIDGE / weights)
            self.amounts = solve(gram, targets, assume_a="pos", check_finite=False)

    def opinions(self, positions: Floats) -> Floats:
        """Each model's outputs (models, rows, outputs)."""
        votes = self.trees.predict(positions).reshape(len(positions), -1)
        found = [
            self.net.predict_at(positions),
            np.log(votes + UNSEEN) if self.rows.classify else votes,
        ]
        if self.amounts is not None:
            blocks = np.split(positions, range(BLOCK_ROWS, len(positions), BLOCK_ROWS))
            found.append(np.concatenate([self._kernel(block) @ self.amounts for block in blocks]))
        return np.array(found)

    def _kernel(self, positions: Floats) -> Floats:
        """Laplace's kernel (rows, learning rows), as wide as the learning rows lie apart."""
        from sklearn.metrics.pairwise import euclidean_distances

        width = np.sqrt(2 * self.positions.var(axis=0).sum()) + 1e-9
        return np.exp(-euclidean_distances(positions, self.positions) / width)

    def extra_rows(self, shares: Floats) -> RowArrays:
        """Rows between and around neighbouring learning rows, labelled by a blend of the models."""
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
        weights = self.rows.weights[self.net.learning][own]
        return RowArrays(positions, targets, weights, self.rows.classify)


def taught(best: Checkpoint, parent: Checkpoint, rival_loss: float) -> Folds | None:
    """The networks of `parent` with extra rows, if a teacher with `best` in it is well ahead."""
    folds = best.folds.fork()
    count, rows = len(folds.delivered.learning), folds.delivered.problem.rows
    if folds.delivered.problem.data.series or not FEWEST_ROWS <= count <= MOST_ROWS:
        return None
    kernel, checked = count <= MOST_KERNEL_ROWS, len(folds.checking)
    teachers = [Teacher(net, kernel) for net in folds.nets[:checked]]
    pairs = zip(teachers, folds.checking, strict=True)
    opinions = np.hstack([each.opinions(each.rows.positions[own]) for each, own in pairs])
    targets, weights = rows.targets[folds.validation], rows.weights[folds.validation]

    def loss(shares: Floats) -> float:
        losses = row_losses(np.tensordot(shares, opinions, 1), targets, rows.classify)
        return np.mean(weights * losses) / (rival_loss + 1e-12)

    models = len(opinions)
    blend = minimize(loss, np.full(models, 1 / models), bounds=[(0, 10)] * models)
    if not blend.fun < LEAD:
        return None
    teachers += [Teacher(net, kernel) for net in folds.nets[checked:]]
    students = parent.folds.fork()
    for student, teacher in zip(students.nets, teachers, strict=True):
        student.teach(teacher.extra_rows(blend.x))
    return students
