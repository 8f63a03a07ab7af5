"""Picks the design that takes the fewest sites, and proves it on every code."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.port import Port
from wavelut.model.program import Input, Output, Program

from .band import Band
from .circuit import Circuit, Design, span
from .fabric import Fabric
from .search import designs

Sites = Callable[[Program], float]

# So many designs are estimated, and the rest go by their rough size.
_ESTIMATED = 24


class Chosen(NamedTuple):
    """A `design`, its estimated `sites`, and its `values` at every code, in its steps."""

    design: Design
    sites: float
    values: Ints


def smallest(
    band: Band, fabrics: Sequence[Fabric], sites: Sites, *, most: int = _ESTIMATED
) -> Chosen | None:
    """The smallest of the `most` likely designs on each fabric, or None if the band has no room."""
    offered = [design for fabric in fabrics for design in designs(band, fabric)[:most]]
    sized = [(sites(_alone(design, band, narrow=True)), design) for design in offered]
    for size, design in sorted(sized, key=lambda own: own[0]):
        codes = np.arange(len(band.low))[:, None]
        values = _alone(design, band, narrow=False).run(codes)[:, 0]
        if band.holds(values * design.step):
            return Chosen(design, size, values)
    return None


def _alone(design: Design, band: Band, *, narrow: bool) -> Program:
    """The design as a whole Program. If `narrow`, its result has only the bits of the band."""
    circuit = Circuit()
    terms = design.build(circuit, "y", circuit.add(Input("x", Port("x", band.bits))))
    if narrow:
        result = circuit.narrowed("y", terms, span(band.middle / design.step))
    else:
        result = circuit.total("y", terms)
    output = Output.fitted(result, Port("y", 1), circuit.ranges)
    return Program(tuple(circuit.operations), (output,))
