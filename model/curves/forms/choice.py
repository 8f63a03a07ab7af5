"""Picks the design that takes the fewest sites, and proves it on every code."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.port import Port
from wavelut.model.program import Input, Output, Program, Range

from .band import Band
from .circuit import CurveCircuit, CurveDesign, span
from .fabric import Fabric
from .search import designs

Sites = Callable[[Program], float]

# So many designs are estimated, and the rest go by their rough size.
_ESTIMATED = 24
# With more than so many, there is time to search a second band too.
_FEW = 12


class Chosen(NamedTuple):
    """A `design`, its estimated `sites`, and its `values` at every code, in its steps."""

    design: CurveDesign
    sites: float
    values: Ints


def smallest(
    band: Band, fabrics: Sequence[Fabric], sites: Sites, *, most: int = _ESTIMATED
) -> Chosen | None:
    """The smallest of the `most` likely designs on each fabric, or None if the band has no room."""

    def search(own: Band) -> list[Chosen]:
        offered = (design for fabric in fabrics for design in designs(own, fabric)[:most])
        return list(filter(None, (_proven(design, band, sites) for design in offered)))

    best = min(search(band), key=attrgetter("sites"), default=None)
    narrow = band.within_word()
    if best and narrow and most > _FEW and not narrow.holds(best.values * best.design.step):
        return min([*search(narrow), best], key=attrgetter("sites"))
    return best


def values_of(design: CurveDesign, bits: int) -> Ints:
    """What the design's operations give for every code, in its steps."""
    return _program(design, bits, None).run(np.arange(1 << bits)[:, None])[:, 0]


def _proven(design: CurveDesign, band: Band, sites: Sites) -> Chosen | None:
    """The design with its size, if its operations keep within the band."""
    values = values_of(design, band.bits)
    if not band.holds(values * design.step):
        return None
    return Chosen(design, sites(_program(design, band.bits, span(values))), values)


def _program(design: CurveDesign, bits: int, known: Range | None) -> Program:
    """The design on its own. If its range is `known`, the output is no wider."""
    circuit = CurveCircuit()
    terms = design.build(circuit, "y", circuit.add(Input("x", Port("x", bits))))
    result = circuit.narrowed("y", terms, known) if known else circuit.total("y", terms)
    output = Output.fitted(result, Port("y", 1), circuit.ranges)
    return Program(tuple(circuit.operations), (output,))
