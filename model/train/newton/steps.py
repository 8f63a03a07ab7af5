"""Levenberg-Marquardt steps on all weights, with priors that the evidence adjusts."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from wavelut.model.arrays import Floats
from wavelut.model.compiled import in_parallel
from wavelut.model.luts import MAX_ARGUMENT_BITS

from .batch import Batch
from .network import ROUGHNESS, NewtonNetwork

# Weights that cancel amplify the rounding of their arguments. This is the variance that the finest
# argument adds, counted so many times over that it stays a small part of the loss.
ROUNDING = 16 * 4.0 ** (2 - MAX_ARGUMENT_BITS) / 12
LEAST_DAMPING = 1e-13
MOST_RETREATS = 8
STEPS_PER_EVIDENCE = 4
# Refinement ends after two steps in a row that gain less than this share of the objective.
LEAST_GAIN = 1e-3


class Curvature(NamedTuple):
    """The Gauss-Newton `matrix` of the mean loss and the priors, and that `loss` itself."""

    matrix: Floats
    loss: float


def refine(sketch: NewtonNetwork, batch: Batch, steps: int) -> Curvature:
    """Take up to `steps` steps."""
    count, targets, rows = len(sketch.weights), batch.targets, len(batch.roots)
    freedom, stalls = targets.size - min(count, targets.size / 2), 0
    for step in range(steps + 1):
        found = sketch.forward(batch.x)
        jacobian, errors = sketch.jacobian(found, batch.roots), batch.errors(found.outputs)
        halves = in_parallel(lambda half: half @ half.T, np.array_split(jacobian, 2, axis=1))
        matrix = np.add(*halves) / rows
        variance = max(float(errors @ errors) / freedom, 1e-14) / rows
        if step % STEPS_PER_EVIDENCE == STEPS_PER_EVIDENCE - 1:
            determined = _weigh_evidence(sketch, matrix, variance)
            freedom = max(targets.size - determined, targets.size / 4)
        ridge = variance * sketch.prior
        rounding = np.outer(matrix.diagonal()[sketch.target], sketch.space.basis.steepness)
        ridge[len(sketch.bias) :] += ROUNDING * rounding[sketch.active]
        matrix[np.diag_indices(count)] += ridge
        if step == steps or stalls == 2:
            break
        gain = _step(sketch, batch, jacobian, errors, matrix, ridge)
        stalls = stalls + 1 if gain < LEAST_GAIN else 0
    return Curvature(matrix, float(errors @ errors) / rows / 2)


def fragility(sketch: NewtonNetwork, batch: Batch) -> float:
    """By what factor the loss would rise if each row had been left out of the fit."""
    spread = inverse(refine(sketch, batch, 0).matrix)
    found = sketch.forward(batch.x)
    jacobian = sketch.jacobian(found, batch.roots)
    squares = batch.errors(found.outputs) ** 2 + 1e-300
    leverage = np.einsum("ij,ij->j", spread @ jacobian, jacobian) / len(batch.roots)
    return float(np.average(np.maximum(1 - leverage, 0.01) ** -2, weights=squares))


def inverse(matrix: Floats, damping: float = LEAST_DAMPING) -> Floats:
    upper = np.triu(lapack.dpotri(_factor(matrix, damping)[0])[0])
    return upper + np.triu(upper, 1).T


def _factor(matrix: Floats, damping: float) -> tuple[Floats, bool]:
    # The second term outweighs the rounding errors that would make the matrix indefinite.
    return cho_factor(matrix + np.diag(damping + 1e-12 * matrix.diagonal()), check_finite=False)


def _weigh_evidence(sketch: NewtonNetwork, matrix: Floats, variance: float) -> float:
    """MacKay's update of each synapse's smoothing. Returns how many weights the rows determine."""
    ridge = variance * sketch.prior
    determined = 1 - ridge * inverse(matrix + np.diag(ridge)).diagonal()
    by_shape = np.zeros(sketch.amounts.shape)
    by_shape[sketch.active] = determined[len(sketch.bias) :]
    energy = sketch.amounts**2 @ ROUGHNESS + 0.01 * variance * len(sketch.learning)
    sketch.smoothing = (np.maximum(by_shape[:, 1:].sum(axis=1), 0) + 0.1) / energy
    return float(determined.sum())


def _step(
    sketch: NewtonNetwork,
    batch: Batch,
    jacobian: Floats,
    errors: Floats,
    matrix: Floats,
    ridge: Floats,
) -> float:
    """Move the weights downhill. Returns the share of the objective that this gained."""
    rows, weights = len(batch.roots), sketch.weights

    def moved(change: Floats) -> tuple[float, Floats]:
        sketch.weights = weights + change
        left = batch.errors(sketch.forward(batch.x).outputs)
        return float(left @ left / rows + ridge @ (weights + change) ** 2), left

    before = float(errors @ errors / rows + ridge @ weights**2) + 1e-300
    downhill = jacobian @ errors / rows - ridge * weights
    for _ in range(MOST_RETREATS):
        factor = _factor(matrix, sketch.damping)
        change = cho_solve(factor, downhill)
        after, left = moved(change)
        if after > before - downhill @ change / 2:
            # The valley bends: a second solve takes back what the linear model did not foresee.
            bent = change + cho_solve(factor, jacobian @ (left - errors + change @ jacobian) / rows)
            if (corrected := moved(bent)[0]) < after:
                change, after = bent, corrected
        if after < before:
            sketch.weights = weights + change
            sketch.damping = max(sketch.damping / 4, LEAST_DAMPING)
            return 1 - after / before
        sketch.damping = min(5 * sketch.damping, 1.0)
    sketch.weights = weights
    return 0.0
