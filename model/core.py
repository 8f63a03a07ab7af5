"""A quantized network, with what verification needs to hold it against the float one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Floats, Ints
from .program import Program
from .training import Point


@dataclass(frozen=True, eq=False)
class Core:
    """`program` is `point.network` in integers. A classifier's program gives scores.

    `price` is the loss that the quantizer would accept to save a LUT.
    `rise` is the relative rise of the validation error from float to fixed point, and `luts` the
    size after synthesis if a budget made it necessary to measure that. On the `check_rows` of the
    data, no output is further from the float network than `output_bounds`, or `index_bound` for a
    class index.
    """

    program: Program
    point: Point
    check_rows: Ints
    output_bounds: Floats
    index_bound: float
    price: float
    rise: float
    luts: int | None

    def bounds(self, class_output: str) -> Floats:
        """Bounds on `agreement.deviation`, one per port of the finished core."""
        if self.point.network.classes and class_output == "index":
            return np.array([self.index_bound])
        return self.output_bounds

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "program": self.program.to_json(),
            "point": self.point.to_json(),
            "check_rows": self.check_rows.tolist(),
            "output_bounds": self.output_bounds.tolist(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Core":
        parsed: dict[str, Any] = {
            "program": Program.from_json(stored["program"]),
            "point": Point.from_json(stored["point"]),
            "check_rows": np.array(stored["check_rows"], np.int64),
            "output_bounds": np.array(stored["output_bounds"]),
        }
        return cls(**stored | parsed)
