"""From a training to a core and its HDL, for given Options."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from wavelut.flow import parts, synthesis, tools
from wavelut.flow.parts import Part
from wavelut.kinds import reloadable
from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network
from wavelut.model.program import Program
from wavelut.model.quantize.words.flags import check_flags, with_flags
from wavelut.model.series import streamed
from wavelut.model.training import Training
from wavelut.options import Options
from wavelut.records import Json

if TYPE_CHECKING:
    from wavelut.hw import components
    from wavelut.hw.stream import Stream
    from wavelut.model.quantize.words.port_words import Words

DEFAULTS = Options()
REFERENCE_FAMILY = "xcup"
# A run without parts takes a Virtex-7, which has more of everything, and an ECP5 up to this one.
LARGEST_DEFAULT_PART = "lfe5u-85f"
# How many of each block there are, and how large they are, as a Part and `deliver` name that.
_CAPACITIES = {"dsp": ("dsps", "dsp_bits"), "bram": ("rams", "ram_bits")}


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
    reloadable.check_options(options)
    if options.core != "tables":
        return cast(Core, reloadable.quantize(training, data, options, settings=settings))
    return _tables(training, data, options, progress)


def _tables(
    training: Training, data: Dataset, options: Options, progress: Callable[[str], None] | None
) -> Core:
    from wavelut.hw import cost
    from wavelut.model.quantize.selection.deliver import deliver

    words = checked_words(options, data)
    targets = list(map(parts.parse, options.parts))

    def whole(program: Program) -> Program:
        return with_flags(streamed(program, data.series), training.best.network, options.flags)

    def measure(program: Program) -> int:
        from wavelut.hw.export.system import verilog

        text, top = verilog(_files(whole(program), options))
        measured: Sequence[Part | str] = targets or [REFERENCE_FAMILY]
        return max(synthesis.synthesize(text, top, target).cost.luts for target in measured)

    if options.max_luts:
        tools.ensure(progress or print)
    core = words.deliver(
        deliver,
        training,
        data,
        max_luts=options.max_luts,
        tolerance=options.tolerance,
        ports=options.ports,
        class_output=options.class_output,
        lut_inputs=targets[0].lut_inputs if targets else 6,
        estimate=lambda program: cost.estimate(whole(program), **schedule(options)),
        measure=measure,
        bits=options.bits,
        rounding=options.rounding,
        progress=progress,
        **_blocks(options, progress),
    )
    return replace(core, program=streamed(core.program, data.series))


def _blocks(options: Options, progress: Callable[[str], None] | None) -> dict[str, int]:
    """The DSPs and block RAM that `options.use` allows, and that every part has."""
    targets = [parts.parse(name) for name in options.parts or [LARGEST_DEFAULT_PART]]
    allowed = {}
    for block in options.use:
        for attribute in _CAPACITIES[block]:
            allowed[attribute] = min(getattr(part, attribute) for part in targets)
        lacking = [part.name for part in targets if not getattr(part, _CAPACITIES[block][0])]
        if lacking and progress:
            progress(f"--use {block} has no effect, since {lacking[0]} has no such blocks")
    return {attribute: room for attribute, room in allowed.items() if room}


def checked_words(options: Options, data: Dataset) -> "Words":
    """The words on the ports. Options that do not suit `data` are refused."""
    from wavelut.model.quantize.words.port_words import Words, by_column

    check_flags(options.flags, series=data.series is not None)
    return Words.parse(data, by_column(options.input_formats), by_column(options.output_formats))


def finished(core: Core, options: Options) -> Program:
    """The Program with the outputs that the logic has."""
    if not isinstance(core, Core):
        raise WavelutError("this is for --core tables, and not for a programmable or learning core")
    if options.core != "tables":
        raise WavelutError(f"this is a core of tables: give `quantize` core={options.core!r} too")
    return with_flags(
        core.program.finished(options.class_output), core.point.network, options.flags
    )


def export(core: Core, options: Options = DEFAULTS) -> dict[str, str]:
    """The text of `NAME.v`, `NAME.vhd`, `interface.json` and the rest of rtl/, by file name.

    A bound on LUTs holds for the options that `quantize` was given.
    """
    if not isinstance(core, Core):
        return reloadable.export(core, options)
    return _files(finished(core, options), options)


def _files(program: Program, options: Options) -> dict[str, str]:
    from wavelut.hw.export import export
    from wavelut.hw.export.system import with_system_files

    files = export(program, name=options.name, **schedule(options))
    return with_system_files(files, options.bus)


def component(core: Core, options: Options = DEFAULTS) -> "components.Network":
    """The core as an Amaranth component, for a design of your own."""
    from wavelut.hw import components

    return components.Network(finished(core, options), **schedule(options))


def stream(core: Core, options: Options = DEFAULTS) -> "Stream":
    """The core as a component with Amaranth streams, which may stall on either side."""
    from wavelut.hw.stream import Stream

    return Stream(component(core, options))


def schedule(options: Options) -> dict[str, Any]:
    family = parts.parse(options.parts[0]).subfamily if options.parts else None
    return {"clock_mhz": options.clock_mhz, "family": family}


def count_clamped(network: Network, x: Floats, columns: Sequence[str]) -> int:
    """The rows of `x` in which an input that the network reads lies outside its range."""
    outside = np.zeros(len(x), bool)
    for name in set(network.used_inputs) & set(columns):
        low, high = network.ranges[network.inputs.index(name)]
        values = x[:, columns.index(name)]
        outside |= (values < low) | (values > high)
    return int(np.count_nonzero(outside))
