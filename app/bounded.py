"""Joins `--max-error`, `--monotonic` and short exact tables to the steps of a run."""

from collections.abc import Callable, Collection
from itertools import product
from typing import TYPE_CHECKING, Any

from wavelut.flow import parts
from wavelut.model.core import Core
from wavelut.model.curves.bound import Bound
from wavelut.model.dataset import Dataset
from wavelut.model.program import Program
from wavelut.model.training import Training
from wavelut.options import Options
from wavelut.options.bounding import SPLINES

if TYPE_CHECKING:
    from wavelut.model.quantize.words.port_words import Words
    from wavelut.sim.benches.tables import TablesBench

# A table of one input and at most so many rows may be a data sheet's.
SHORT_ROWS = 128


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


def quantize(
    training: Training,
    data: Dataset,
    options: Options,
    words: "Words",
    blocks: Collection[str],
    schedule: dict[str, Any],
    say: Callable[[str], None] | None,
) -> Core:
    """`blocks` names the Resources beside LUTs that the core may use."""
    from wavelut.hw import cost
    from wavelut.model.curves.deliver import deliver
    from wavelut.model.curves.forms.fabric import Fabric
    from wavelut.model.curves.quantizer import Platform

    def sites(program: Program) -> float:
        return cost.estimate(program, **schedule).luts

    if say:
        for note in words.notes:
            say(note)
    lut_inputs = parts.parse(options.parts[0]).lut_inputs if options.parts else 6
    choices = ({False, block in blocks} for block in ("dsps", "rams"))
    fabrics = [Fabric(lut_inputs, dsp, ram) for dsp, ram in product(*choices)]
    is_binary = options.ports == "binary"
    platform = Platform(fabrics, sites, words.inputs, words.outputs, is_binary, options.tolerance)
    return deliver(training, data, _bound(options), platform, SPLINES)


def bench(plain: "TablesBench", data: Dataset, options: Options) -> "TablesBench":
    """`plain`, or a bench that also checks the bound on the rows of `data`."""
    if not options.is_bounded:
        return plain
    from wavelut.sim.benches.bounded import BoundedBench

    return BoundedBench(**vars(plain), data=data, bound=_bound(options))


def _bound(options: Options) -> Bound:
    return Bound(options.max_error, options.monotonic)
