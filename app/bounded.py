"""Joins `--max-error`, `--monotonic` and short exact tables to the steps of a run."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from wavelut import boundary
from wavelut.flow import parts
from wavelut.model.core import Core
from wavelut.model.curves.bound import Bound
from wavelut.model.dataset import Dataset
from wavelut.model.program import Program
from wavelut.model.quantize.words.ranges import within
from wavelut.model.training import Training
from wavelut.options import Options
from wavelut.options.bounding import SPLINES

if TYPE_CHECKING:
    from wavelut.sim.benches.tables import TablesBench

# A table of one input and at most so many rows may be a data sheet's.
SHORT_ROWS = 128
# What a design is charged for each cycle beyond `--latency`.
_LATE_CYCLE_SITES = 1e6


def train(data: Dataset, options: Options) -> Training | None:
    """Splines that have learned from every row, or None if this run is one for wavelets."""
    if not (options.is_bounded or _may_be_a_data_sheet(data, options)):
        return None
    from wavelut.model.curves import deliver
    from wavelut.model.curves.interpolation import is_exact_and_curved

    if options.is_bounded or is_exact_and_curved(data.x[:, 0], data.y):
        return deliver.train(data, _bound(options), SPLINES)
    return None


def _may_be_a_data_sheet(data: Dataset, options: Options) -> bool:
    is_plain = not (data.classes or data.series or data.categories)
    is_free = options.core == "tables" and not (options.max_luts or options.bits)
    return is_plain and is_free and len(data.inputs) == 1 and len(data) <= SHORT_ROWS


def governs(training: Training, options: Options) -> bool:
    """Whether `quantize` below makes the core."""
    is_free = not (options.max_luts or options.bits)
    return options.is_bounded or (training.best.simple == SPLINES and is_free)


def quantize(fitted: boundary.Boundary, room: Mapping[str, int], schedule: dict[str, Any]) -> Core:
    """`room` has the blocks that the core may use, under the names of the quantizer's Resources."""
    from wavelut.hw import cost
    from wavelut.hw.pacing import least_latency
    from wavelut.model.curves.deliver import deliver
    from wavelut.model.curves.forms.fabric import Fabric
    from wavelut.model.curves.quantizer import Platform

    options, data, words = fitted.options, fitted.data, fitted.words
    lut_inputs = parts.parse(options.parts[0]).lut_inputs if options.parts else 6

    def sites(program: Program) -> float:
        size = cost.estimate(program, **schedule).luts
        if not boundary.limits_latency(options):
            return size
        least = least_latency(program, boundary.pacing(options), **schedule)
        return size + _LATE_CYCLE_SITES * max(least - (options.exact_latency or 0), 0)

    def made(blocks: set[str]) -> Core:
        """The core with these kinds of block, or without a kind of which it takes too many."""
        choices = product(*({False, name in blocks} for name in cost.Blocks._fields))
        fabrics = [Fabric(lut_inputs, dsp, ram) for dsp, ram in choices]
        ports = words.inputs, words.outputs, options.ports == "binary"
        platform = Platform(fabrics, sites, *ports, options.tolerance)
        core = deliver(fitted.training, data, _bound(options), platform, SPLINES)
        used = cost.blocks(core.program, schedule["family"])._asdict() if blocks else {}
        fitting = {name for name in blocks if used[name] <= room[name]}
        return core if fitting == blocks else made(fitting)

    for note in words.notes:
        fitted.say(note)
    core = made(room.keys() & set(cost.Blocks._fields))
    network = within(core.point.network, data.columns, fitted.seen, fitted.stated)
    return fitted.settled(replace(core, point=replace(core.point, network=network)))


def bench(plain: "TablesBench", data: Dataset, options: Options) -> "TablesBench":
    """`plain`, or a bench that also checks the bound on the rows of `data`."""
    if not options.is_bounded:
        return plain
    from wavelut.sim.benches.bounded import BoundedBench

    return BoundedBench(**vars(plain), data=data, bound=_bound(options))


def _bound(options: Options) -> Bound:
    return Bound(options.max_error, options.monotonic)
