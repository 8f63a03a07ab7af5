"""Fill a synapse's plain table."""

from collections.abc import Callable

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.program import Table
from wavelut.model.quantize.calibration.distortion import best_offset

from .traced import TracedOperations

# An entry is the mean over the rows that address it, and the synapse's curve counts as this many
# more rows. That fills the entries which few rows reach.
CURVE_ROWS = 0.5


def add_table(
    steps: TracedOperations,
    synapse: int,
    wanted: Floats,
    unit: float,
    align: Callable[[float], float],
) -> tuple[int, float]:
    """Add the table that comes closest to the values `wanted` on the calibration rows.

    Returns its position, and the value of an entry of 0. One count is worth `unit`, and `align`
    may move the levels to which entries are rounded.
    """
    stats, formats = steps.stats, steps.formats
    sensitivity = stats.sensitivity[stats.target[synapse]]
    weights, step = sensitivity / sensitivity.mean(), formats.steps[synapse]
    code, centres = steps.codes[int(stats.source[synapse]), bool(formats.companded[synapse])]
    size, bits = 1 << int(formats.address_bits[synapse]), int(formats.value_bits[synapse])
    shift = (len(centres) // size).bit_length() - 1
    addresses = steps.results[code] >> shift
    curve = np.interp(centres, *stats.curves[synapse]).reshape(size, -1).mean(axis=1)
    mass = np.bincount(addresses, weights, size) + CURVE_ROWS
    means = (np.bincount(addresses, weights * wanted, size) + CURVE_ROWS * curve) / mass
    offset = align(best_offset(means, mass, step, bits)[0])
    levels = np.clip(np.floor((means - offset) / step + 0.5), 0, (1 << bits) - 1)
    entries = (levels - levels.min()).astype(np.int64) * round(step / unit)
    table = Table(steps.synapse_name(synapse), code, shift, tuple(entries.tolist()))
    return steps.add(table), float(offset + step * levels.min())
