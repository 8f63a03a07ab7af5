"""Levenberg-Marquardt steps on a batch of rows, with priors set by MacKay's evidence update."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from wavelut.model.arrays import Floats, Ints
from wavelut.model.compiled import in_parallel
from wavelut.model.train.trainable import TrainableNetwork

from .passes import ROUGHNESS, forward, jacobian_of, prior_of

# Weights that cancel amplify the rounding of their arguments, so they are penalised. This is the
# rounding variance of an 18-bit argument, times 16 so that it ends up a small part of the loss.
ROUNDING = 16 * 4.0 ** (2 - 18) / 12
# The lags of a signal that drives a plant may cancel while it is smooth, and then ring at its next
# jump. So they are taken to carry noise of this share of the errors' variance.
DRIVE_NOISE = 2e-3
CORRELATED_ROWS, CORRELATED_LAGS = 4096, 8
LEAST_DAMPING = 1e-13
MOST_RETRIES = 8
STEPS_PER_EVIDENCE = 4
# Refinement ends after two steps in a row that gain less than this share of the objective.
LEAST_GAIN = 1e-3
FEWEST_ERRORS_PER_WEIGHT = 14
SEARCHED_ROWS = 65_536
WORST_SHARE = 0.15


class Batch(NamedTuple):
    """Scaled inputs `x`, `targets` (outputs, rows), and the `roots` of the rows' weights.

    It takes `redundancy` rows to give the evidence of an independent one.
    """

    x: Floats
    targets: Floats
    roots: Floats
    redundancy: float

    @classmethod
    def of(cls, net: TrainableNetwork, rows: Ints, shares: Floats | float = 1.0) -> "Batch":
        weights = shares * net.problem.goal.weights[rows]
        roots = np.sqrt(weights / weights.mean())
        return cls(
            net.space.inputs(rows), net.problem.goal.targets[rows].T, roots, _redundancy(net)
        )

    def errors(self, outputs: Floats) -> Floats:
        return ((self.targets - outputs) * self.roots).ravel()


def _redundancy(net: TrainableNetwork) -> float:
    """That of copied rows, or of a series whose errors resemble the ones before them."""
    problem = net.problem
    if not problem.data.series:
        return 1 / problem.distinct
    rows = np.sort(net.learning)[:CORRELATED_ROWS]
    errors = problem.goal.targets[rows] - net.predict(rows)
    errors -= errors.mean(axis=0)
    alike = sum(np.vdot(errors[lag:], errors[:-lag]) for lag in range(1, CORRELATED_LAGS + 1))
    return max(1 + 2 * float(alike / (np.vdot(errors, errors) + 1e-300)), 1.0)


def draw_batch(net: TrainableNetwork, cells: int) -> Batch:
    """As many learning rows as give a Jacobian of about `cells` cells, weighted to stand for all.

    The rows with the largest errors are always included, since a random draw would miss rare ones.
    """
    count, rows = len(net.weights), net.learning[:SEARCHED_ROWS]
    wanted = max(cells // count, FEWEST_ERRORS_PER_WEIGHT * count) // net.problem.outputs
    if wanted >= len(rows):
        return Batch.of(net, rows)
    losses = net.problem.goal.losses(net.predict(rows), rows)
    worst, others = np.split(np.argsort(-losses, kind="stable"), [round(WORST_SHARE * wanted)])
    drawn = np.sort(others)[: wanted - len(worst)]
    weights = np.r_[np.ones(len(worst)), np.full(len(drawn), len(others) / len(drawn))]
    return Batch.of(net, rows[np.r_[worst, drawn]], weights)


class Curvature(NamedTuple):
    """The Gauss-Newton `matrix` of the mean loss and the priors, and that `loss` itself."""

    matrix: Floats
    loss: float


def refine(net: TrainableNetwork, batch: Batch, steps: int) -> Curvature:
    """Take up to `steps` steps."""
    count, targets, rows = len(net.weights), batch.targets, len(batch.roots)
    freedom, stalls = targets.size - min(count, targets.size / 2), 0
    data = net.problem.data
    driving = [s for s, name in enumerate(data.columns) if data.series and name not in data.targets]
    drives = np.isin(net.source, driving)
    for step in range(steps + 1):
        found = forward(net, batch.x)
        jacobian, errors = jacobian_of(net, found, batch.roots), batch.errors(found.outputs)
        halves = in_parallel(lambda half: half @ half.T, np.array_split(jacobian, 2, axis=1))
        matrix = np.add(*halves) / rows
        noise = max(float(errors @ errors) / freedom, 1e-14)
        variance = noise * batch.redundancy / rows
        if step % STEPS_PER_EVIDENCE == STEPS_PER_EVIDENCE - 1:
            determined = _update_smoothing(net, matrix, variance)
            freedom = max(targets.size - determined, targets.size / 4)
        ridge = variance * prior_of(net)
        rounding = np.outer(matrix.diagonal()[net.target], net.space.basis.steepness)
        rounding *= np.maximum(ROUNDING, DRIVE_NOISE * noise * drives)[:, None]
        ridge[len(net.bias) :] += rounding[net.active]
        matrix[np.diag_indices(count)] += ridge
        if step == steps or stalls == 2:
            break
        gain = _step(net, batch, jacobian, errors, matrix, ridge)
        stalls = stalls + 1 if gain < LEAST_GAIN else 0
    return Curvature(matrix, float(errors @ errors) / rows / 2)


def leave_one_out_ratio(net: TrainableNetwork, batch: Batch) -> float:
    """The leave-one-out loss over the training loss, estimated from each row's leverage."""
    spread = inverse(refine(net, batch, 0).matrix)
    found = forward(net, batch.x)
    jacobian = jacobian_of(net, found, batch.roots)
    squares = batch.errors(found.outputs) ** 2 + 1e-300
    leverage = np.einsum("ij,ij->j", spread @ jacobian, jacobian) / len(batch.roots)
    return float(np.average(np.maximum(1 - leverage, 0.01) ** -2, weights=squares))


def inverse(matrix: Floats, damping: float = LEAST_DAMPING) -> Floats:
    upper = np.triu(lapack.dpotri(_factor(matrix, damping)[0])[0])
    return upper + np.triu(upper, 1).T


def _factor(matrix: Floats, damping: float) -> tuple[Floats, bool]:
    # The second term outweighs the rounding errors that would make the matrix indefinite.
    return cho_factor(matrix + np.diag(damping + 1e-12 * matrix.diagonal()), check_finite=False)


def _update_smoothing(net: TrainableNetwork, matrix: Floats, variance: float) -> float:
    """MacKay's update of each synapse's smoothing. Returns how many weights the rows determine."""
    ridge = variance * prior_of(net)
    determined = 1 - ridge * inverse(matrix + np.diag(ridge)).diagonal()
    by_shape = np.zeros(net.amounts.shape)
    by_shape[net.active] = determined[len(net.bias) :]
    energy = net.amounts**2 @ ROUGHNESS + 0.01 * variance * len(net.learning)
    net.smoothing = (np.maximum(by_shape[:, 1:].sum(axis=1), 0) + 0.1) / energy
    return float(determined.sum())


def _step(
    net: TrainableNetwork,
    batch: Batch,
    jacobian: Floats,
    errors: Floats,
    gram: Floats,
    ridge: Floats,
) -> float:
    """Move the weights downhill. Returns the share of the objective that this gained."""
    rows, weights = len(batch.roots), net.weights

    def moved(change: Floats) -> tuple[float, Floats]:
        net.weights = weights + change
        left = batch.errors(forward(net, batch.x).outputs)
        return float(left @ left / rows + ridge @ (weights + change) ** 2), left

    before = float(errors @ errors / rows + ridge @ weights**2) + 1e-300
    downhill = jacobian @ errors / rows - ridge * weights
    for _ in range(MOST_RETRIES):
        factor = _factor(gram, net.damping)
        change = cho_solve(factor, downhill)
        after, left = moved(change)
        if after > before - downhill @ change / 2:
            # A second solve corrects for the curvature that the linear model of the errors left
            # out.
            bent = change + cho_solve(factor, jacobian @ (left - errors + change @ jacobian) / rows)
            if (corrected := moved(bent)[0]) < after:
                change, after = bent, corrected
        if after < before:
            net.weights = weights + change
            net.damping = max(net.damping / 4, LEAST_DAMPING)
            return 1 - after / before
        net.damping = min(5 * net.damping, 1.0)
    net.weights = weights
    return 0.0
