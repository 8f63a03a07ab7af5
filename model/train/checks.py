"""What every training method asks of its rows."""

import numpy as np

from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError

MIN_ROWS = 10
# Training starts with a synapse from every input to every output.
MAX_CONNECTIONS = 16_384


def check_trainable(data: Dataset) -> None:
    if len(data) < MIN_ROWS:
        raise WavelutError(f"training needs at least {MIN_ROWS} rows, and there are {len(data)}")
    outputs = len(data.classes or data.targets)
    if len(data.inputs) * outputs > MAX_CONNECTIONS:
        raise WavelutError(
            f"{len(data.inputs)} inputs times {outputs} {'classes' if data.classes else 'targets'} "
            f"is past the limit of {MAX_CONNECTIONS:,}: leave out some columns"
        )
    if not (np.isfinite(data.x).all() and np.isfinite(data.y).all()):
        raise WavelutError("the rows hold values that are not finite")
    if not np.ptp(data.x, axis=0).any():
        raise WavelutError("every input column is constant, so there is nothing to learn from")
    if data.classes:
        counts = np.bincount(data.labels, minlength=len(data.classes))
        if counts.min() < 2:
            raise WavelutError(
                f"class {data.classes[counts.argmin()]!r} has {counts.min()} of the rows, "
                "and each class needs at least 2"
            )
