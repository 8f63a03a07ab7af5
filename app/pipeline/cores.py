# amaranth: UnusedElaboratable=no
"""From a training to a core and its HDL, with no run folder."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from wavelut import boundary, kinds
from wavelut.kinds.tables import schedule
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program
from wavelut.model.quantize.joint.plain import without_joints
from wavelut.model.training import Training
from wavelut.options import Options
from wavelut.records import Json

from .importing import Imported, quantize_imported

if TYPE_CHECKING:
    from wavelut.hw import components
    from wavelut.hw.pacing import PacedNetwork
    from wavelut.hw.stream import Stream

DEFAULTS = Options()


def quantize(
    training: Training,
    data: Dataset,
    options: Options = DEFAULTS,
    *,
    progress: Callable[[str], None] | None = None,
    settings: Json | None = None,
) -> Core:
    """Pick a network of `training`, which learned from `data`, and turn it into integers.

    Only `options.max_luts` needs Yosys, which is installed if it is missing. A learning core's
    rule takes its constants from the `settings` of the training method.
    """

    def make(training: Training, data: Dataset) -> Core:
        return kinds.find(options.core).quantize(training, data, options, progress, settings or {})

    if isinstance(training, Imported):
        return quantize_imported(training, options, make, progress)
    if option := _ruling_out_joints(options):
        training = without_joints(training, option, progress)
    return make(training, data)


def finished(core: Core, options: Options) -> Program:
    """The Program with the outputs that the logic has."""
    return kinds.with_program(_kind(core, options), "this").program(core, options)


def export(core: Core, options: Options = DEFAULTS) -> dict[str, str]:
    """The text of `NAME.v`, `NAME.vhd`, `interface.json` and the rest of rtl/, by file name.

    A bound on LUTs holds for the options that `quantize` was given.
    """
    return kinds.find(_kind(core, options)).export(core, options)


def component(core: Core, options: Options = DEFAULTS) -> "components.Network | PacedNetwork":
    """The core as an Amaranth component, for a design of your own."""
    from wavelut.hw import components
    from wavelut.hw.pacing import PacedNetwork

    program = finished(core, options)
    if options.latency or options.clock_enable or options.is_folded:
        return PacedNetwork(program, boundary.pacing(options), **schedule(options))
    return components.Network(program, **schedule(options))


def stream(core: Core, options: Options = DEFAULTS) -> "Stream":
    """The core as a component with Amaranth streams, which may stall on either side."""
    from wavelut.hw.stream import Stream

    if options.clock_enable:
        raise WavelutError("clock_enable is for a bare core: a stream stalls by its handshake")
    return Stream(component(core, options))


def suited(settings: Json, options: Options) -> Json:
    """A method's `settings`, so that it spends no time on joints that `options` cannot use."""
    is_ruled_out = "no_joints" in settings and _ruling_out_joints(options)
    return settings | {"no_joints": True} if is_ruled_out else settings


def _ruling_out_joints(options: Options) -> str | None:
    """An option for which a network needs words, wavelets or curves, if one is given."""
    given = {
        f"--core {options.core}": options.core != Core.kind,
        "--bits": options.bits is not None,
        "--fold": options.is_folded,
        "--max-error": options.max_error is not None,
        "--monotonic": options.is_bounded,
    }
    return next(filter(given.get, given), None)


def _kind(core: Core, options: Options) -> str:
    """The kind of `core`. Options that leave the kind at its default suit any core."""
    name = core.kind if options.core == DEFAULTS.core else options.core
    if not isinstance(core, kinds.find(name).core_class):
        raise WavelutError(f"this is a {core.kind} core: give `quantize` core={name!r} too")
    return name
