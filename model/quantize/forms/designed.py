"""The forms of `model.curves`, for the synapses that are largest as multipartite tables.

Their size shows only in a search of about a second, so they are left out of planning. Each then has
to beat the tables that were planned, at the same price and with no more loss.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats
from wavelut.model.curves.forms.band import Band
from wavelut.model.curves.forms.choice import values_of
from wavelut.model.curves.forms.circuit import CurveCircuit, CurveDesign
from wavelut.model.curves.forms.fabric import Fabric
from wavelut.model.curves.forms.search import designs
from wavelut.model.port import Port
from wavelut.model.program import Input, Range, Table, renumbered

from .curves import cell_means
from .formats import Formats
from .interpolated import BitField, Resources, Tables
from .profile import Profile
from .traced import TracedOperations

# Smaller tables than these, in sites on six-input LUTs, beat a table of slopes and a product.
LEAST_SITES = 64
# These limit the time: the searches, and the codes that they try in all.
MOST_SEARCHES, MOST_CODES = 16, 1 << 18
# That time is not spent on synapses that make up less than this share of a core.
LEAST_SHARE = 0.15
# The search tries every code. A wider argument keeps its tables for the lower bits.
MOST_BITS = 17
# Rough sizes are uncertain, so a design must promise to save this share.
LEAST_SAVING = 0.1
# The errors of a design spread over its band like this: half the width over their RMS.
CREST = 3.0
# Where rows are rare or matter little, the band widens by this power of that, and up to so far.
WIDENING, WIDEST = 0.4, 8.0
TRIED_DESIGNS = 4


class Designed(NamedTuple):
    """`design` stands for the slices of a synapse's top `bits` bits, in multiples of `step`."""

    design: CurveDesign
    bits: int
    step: float


class Designer:
    """Looks for designs for the synapses `wanted`, each with the last slice that it replaces."""

    def __init__(self, profile: Profile, formats: Formats, resources: Resources) -> None:
        self.profile, self.formats, self.fabric = profile, formats, Fabric(resources.lut_inputs)
        least = LEAST_SITES * (1 if self.fabric.folds else 2)
        large = [(synapse, part) for synapse, part in _curved(formats) if part.luts >= least]
        self.wanted: dict[int, BitField] = {}
        codes = 0
        for synapse, part in sorted(large, key=lambda own: -own[1].luts):
            if len(self.wanted) < MOST_SEARCHES and codes + (1 << part.end) <= MOST_CODES:
                self.wanted[synapse], codes = part, codes + (1 << part.end)
        is_minor = sum(part.luts for part in self.wanted.values()) < LEAST_SHARE * formats.luts
        # The many small tables of a product fold badly.
        if is_minor or resources.folded:
            self.wanted = {}

    def best(self, synapse: int, curve: Floats, reached: Range) -> Designed | None:
        """The cheapest design for `curve`, which has a value for each code, if it beats the tables.

        Only the codes `reached` occur.
        """
        tables, price, unit = self.wanted[synapse], self.formats.price, self.formats.steps[synapse]
        mass = self.profile.mass[synapse]
        mass = cell_means(np.repeat(mass, max(len(curve) // len(mass), 1)), tables.end)
        mass = mass * (self.profile.weight[synapse] / mass.sum())
        room = np.minimum((mass.mean() / (mass + 1e-300)) ** WIDENING, WIDEST)
        room *= CREST * np.sqrt(tables.loss / (mass @ room**2))
        room[: reached.low] = room[reached.high + 1 :] = np.inf
        mass[np.isinf(room)] = 0
        curve = curve - curve.min()
        most_sites = (1 - LEAST_SAVING) * tables.luts
        for share in (1, 0.7):
            band = Band((curve - share * room) / unit, (curve + share * room) / unit)
            offers = []
            for design in designs(band, self.fabric, most_sites, thorough=False)[:TRIED_DESIGNS]:
                values, step = values_of(design, band.bits), design.step * unit
                loss = _variance(values * step - curve, mass)
                if design.rough_sites <= most_sites:
                    found = Designed(design, band.bits, step)
                    offers.append((loss > tables.loss, loss + price * design.rough_sites, found))
            if not offers:
                break
            is_worse, _, found = min(offers, key=lambda offer: offer[:2])
            if not is_worse:
                return found
        return None


def _curved(formats: Formats) -> Iterator[tuple[int, BitField]]:
    for synapse, form in formats.interpolated.items():
        slices = form.slices if isinstance(form, Tables) else ()
        if any(part.coarse for part in slices) and not any(part.in_ram for part in slices):
            yield synapse, [part for part in slices if part.end <= MOST_BITS][-1]


def _variance(errors: Floats, mass: Floats) -> float:
    """A neuron's bias takes up the mean error."""
    return float(mass @ (errors - np.average(errors, weights=mass)) ** 2)


def add_design(
    steps: TracedOperations, name: str, code: int, designed: Designed, unit: float
) -> list[int]:
    """Add the design of the word `code`. Returns terms in counts of `unit`, less some constant."""
    circuit = CurveCircuit()
    terms = designed.design.build(circuit, name, circuit.add(Input("", Port("", designed.bits))))
    scale, operations, added = round(designed.step / unit), circuit.operations, [*terms.sources]
    # Every term is a table or a sum of tables, so scaling their entries takes no logic.
    while added:
        position = added.pop()
        if isinstance(term := operations[position], Table):
            operations[position] = replace(term, entries=tuple(scale * e for e in term.entries))
        else:
            added += term.sources
    positions = [code]
    for operation in operations[1:]:
        positions.append(steps.add(renumbered(operation, positions)))
    return [positions[source] for source in terms.sources]
