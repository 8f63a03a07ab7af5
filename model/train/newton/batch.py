"""The rows that second-order steps are taken on."""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints

from .network import NewtonNetwork

FEWEST_ERRORS_PER_WEIGHT = 14
SEARCHED_ROWS = 65_536
WORST_SHARE = 0.15


class Batch(NamedTuple):
    """Scaled inputs `x`, `targets` (outputs, rows), and the `roots` of the rows' weights."""

    x: Floats
    targets: Floats
    roots: Floats

    @classmethod
    def of(cls, sketch: NewtonNetwork, rows: Ints, weights: Floats | None = None) -> "Batch":
        roots = np.ones(len(rows)) if weights is None else np.sqrt(weights / weights.mean())
        return cls(sketch.space.inputs(rows), sketch.problem.goal.targets[rows].T, roots)

    def errors(self, outputs: Floats) -> Floats:
        return ((self.targets - outputs) * self.roots).ravel()


def affordable(sketch: NewtonNetwork, cells: int) -> Batch:
    """As many learning rows as give a Jacobian of about `cells` cells, weighted to stand for all.

    The rows that are fitted worst are always among them, since chance would miss the rare ones.
    """
    count, rows = len(sketch.weights), sketch.learning[:SEARCHED_ROWS]
    wanted = max(cells // count, FEWEST_ERRORS_PER_WEIGHT * count) // sketch.problem.outputs
    if wanted >= len(rows):
        return Batch.of(sketch, rows)
    losses = sketch.problem.goal.losses(sketch.predict(rows), rows)
    worst, others = np.split(np.argsort(-losses, kind="stable"), [round(WORST_SHARE * wanted)])
    drawn = np.sort(others)[: wanted - len(worst)]
    weights = np.r_[np.ones(len(worst)), np.full(len(drawn), len(others) / len(drawn))]
    return Batch.of(sketch, rows[np.r_[worst, drawn]], weights)
