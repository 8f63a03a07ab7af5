"""A quantized network, with the bounds that verification checks it against."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .arrays import Floats, Ints
from .program import Program
from .training import Point, Stored


@dataclass(frozen=True, eq=False)
class Core(Stored):
    """`program` is `point.network` in integers. A classifier's program gives scores.

    `price` is the loss that the quantizer would accept to save one LUT. `error_increase` is how
    much the validation error grows from float to fixed point, as a fraction. `luts` is the size
    after synthesis, which is measured only under a budget. On the `check_rows` of the data, no
    output is further from the float network's than `output_bounds`, or `index_bound` for a class
    index.
    """

    KEYS: ClassVar = {"error_increase": "rise"}

    program: Program
    point: Point
    check_rows: Ints
    output_bounds: Floats
    index_bound: float
    price: float
    error_increase: float
    luts: int | None
    kind: ClassVar[str] = "tables"

    def bounds(self, class_output: str) -> Floats:
        """The largest `agreement.deviation` allowed on each output port of the finished core."""
        if self.point.network.classes and class_output == "index":
            return np.array([self.index_bound])
        if self.point.network.classes:
            return np.full_like(self.output_bounds, self.output_bounds.max())
        return self.output_bounds
