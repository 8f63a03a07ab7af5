"""One finished network as a Training, which the quantizer takes."""

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset
from wavelut.model.network import Network
from wavelut.model.train.problem import Goal
from wavelut.model.training import Point, Training

ROUGH_LUTS_PER_SYNAPSE = 16


def conclude(
    network: Network,
    data: Dataset,
    validation: Ints,
    class_weights: Floats | None = None,
    *,
    forecasts: Floats | None = None,
) -> Training:
    """A front of one network, scored on the `validation` rows of `data`.

    If the network has gone on to learn from those rows, give the `forecasts` that it made for them
    before it did. Without any `validation` rows, as for an imported network, it is scored on every
    row.
    """
    held_out = validation if forecasts is None else validation[:0]
    if not len(validation):
        validation = np.arange(len(data))
    goal, present = Goal.of(data, class_weights), network.predict(data.x[validation])
    unseen = present if forecasts is None else forecasts
    criterion = goal.criterion(unseen, validation)
    loss, accuracy = goal.scores(goal.standardized(unseen), validation)
    point = Point(
        network=network,
        luts=ROUGH_LUTS_PER_SYNAPSE * network.synapse_count,
        loss=loss,
        accuracy=accuracy,
        criterion=criterion,
        standard_error=0.0,
        training_gap=max(criterion - goal.criterion(present, validation), 0.0),
        price=0.0,
        rounded_criterion=criterion,
    )
    return Training(point, (point,), held_out, 0 if len(held_out) else 1, class_weights)
