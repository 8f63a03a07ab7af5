"""A quantized network, with the bounds that verification checks it against."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .arrays import Floats, Ints
from .emit.card import card, headline
from .program import Input, Program
from .quantize.words.decision import Decision
from .training import Point, Stored


@dataclass(frozen=True)
class Accuracy:
    """The verdict of the accuracy stage, and its reason."""

    passed: bool
    detail: str


@dataclass(frozen=True, eq=False, repr=False)
class Core(Stored):
    """`program` is `point.network` in integers. A classifier's program gives scores.

    `price` is the loss that the quantizer would accept to save one site. `error_increase` is how
    much the validation error grows from float to fixed point, as a fraction; it may exceed the
    tolerance if the error is `floored`, too small to matter. `luts` are the sites after synthesis,
    which are measured only under a `budget`. On the `check_rows` of the data, the outputs must lie
    within `output_bounds` of the float network's, and a class index within `index_bound`.
    `decision` is set for two classes, of which one is to be detected.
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
    accuracy: Accuracy | None = None
    budget: int | None = None
    floored: bool = False
    decision: Decision | None = None
    kind: ClassVar[str] = "tables"

    @property
    def inputs_read(self) -> list[str]:
        """The inputs that have a say in the outputs. Rounding may have dropped some."""
        program = self.program.unrolled
        live = {output.source for output in program.results}
        for position, step in reversed(list(enumerate(program.operations))):
            if position in live and program.ranges[position].low < program.ranges[position].high:
                live.update(step.sources)
        steps = map(program.operations.__getitem__, sorted(live))
        return [step.port.column for step in steps if isinstance(step, Input)]

    def __repr__(self) -> str:
        return f"<{headline(self)}>"

    def _repr_html_(self) -> str:
        return card(self)

    def bounds(self, class_output: str) -> Floats:
        """The largest `agreement.distance` allowed on each output port of the finished core."""
        if self.point.network.classes and class_output == "index":
            return np.array([self.index_bound])
        if self.point.network.classes:
            return np.full_like(self.output_bounds, self.output_bounds.max())
        return self.output_bounds
