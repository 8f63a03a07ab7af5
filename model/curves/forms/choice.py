"""Picks the design that takes the fewest sites, and proves it on every code."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.port import Port
from wavelut.model.program import Input, Output, Program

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


def _proven(design: CurveDesign, band: Band, sites: Sites) -> Chosen | None:
    """The design with its size, if its operations keep within the band."""
    circuit = CurveCircuit()
    terms = design.build(circuit, "y", circuit.add(Input("x", Port("x", band.bits))))

    def program(result: Callable[[CurveCircuit], int]) -> Program:
        whole = CurveCircuit(circuit.operations, circuit.ranges)
        output = Output.fitted(result(whole), Port("y", 1), whole.ranges)
        return Program(tuple(whole.operations), (output,))

    codes = np.arange(len(band.low))[:, None]
    values = program(lambda whole: whole.total("y", terms)).run(codes)[:, 0]
    if not band.holds(values * design.step):
        return None
    size = sites(program(lambda whole: whole.narrowed("y", terms, span(values))))
    return Chosen(design, size, values)
