"""From a training to a core and its HDL, for given Options."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from wavelut.flow import parts, synthesis, tools
from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.network import Network
from wavelut.model.program import Program
from wavelut.model.series import streamed
from wavelut.model.training import Training

from .options import Options

if TYPE_CHECKING:
    from wavelut.hw import components

DEFAULTS = Options()


def quantize(
    training: Training,
    data: Dataset,
    options: Options = DEFAULTS,
    *,
    progress: Callable[[str], None] | None = None,
) -> Core:
    """Pick a network of `training`, which learned from `data`, and turn it into integers.

    Only `options.max_luts` needs Yosys, which is installed if it is missing.
    """
    from wavelut.hw import cost
    from wavelut.hw.export import verilog
    from wavelut.model.deliver import deliver

    check_ports(options, data)
    targets = list(map(parts.parse, options.parts))
    families = {part.family for part in targets} or {"xcup"}
    schedule = _schedule(options)

    def measure(program: Program) -> int:
        text = verilog(streamed(program, data.series), name=options.name, **schedule)
        return max(synthesis.synthesize(text, options.name, f).cost.luts for f in families)

    if options.max_luts:
        tools.ensure(progress or print)
    core = deliver(
        training,
        data,
        max_luts=options.max_luts,
        tolerance=options.tolerance,
        ports=options.ports,
        class_output=options.class_output,
        lut_inputs=targets[0].lut_inputs if targets else 6,
        estimate=lambda program: cost.estimate(streamed(program, data.series), **schedule),
        measure=measure,
        progress=progress,
    )
    return replace(core, program=streamed(core.program, data.series))


def check_ports(options: Options, data: Dataset) -> None:
    if data.series and options.ports == "codes":
        raise WavelutError(
            "--ports codes does not work with --lags or --horizon: all lags of a column "
            "share one port, which only --ports binary allows"
        )


def export(core: Core, options: Options = DEFAULTS) -> dict[str, str]:
    """The text of `NAME.v`, `NAME.vhd` and `interface.json`, by file name.

    A bound on LUTs holds for the options that `quantize` was given.
    """
    from wavelut.hw.export import export

    return export(
        core.program.finished(options.class_output), name=options.name, **_schedule(options)
    )


def component(core: Core, options: Options = DEFAULTS) -> "components.Network":
    """The core as an Amaranth component, for a design of your own."""
    from wavelut.hw import components

    return components.Network(core.program.finished(options.class_output), **_schedule(options))


def _schedule(options: Options) -> dict[str, Any]:
    family = parts.parse(options.parts[0]).family if options.parts else None
    return {"clock_mhz": options.clock_mhz, "family": family}


def count_clamped(network: Network, x: Floats, columns: Sequence[str]) -> int:
    """The rows of `x` in which an input that the network reads lies outside its range."""
    outside = np.zeros(len(x), bool)
    for name in set(network.used_inputs) & set(columns):
        low, high = network.ranges[network.inputs.index(name)]
        values = x[:, columns.index(name)]
        outside |= (values < low) | (values > high)
    return int(np.count_nonzero(outside))
