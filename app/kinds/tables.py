"""The default kind of core: a fixed network as tables and adders, with a sample on every clock."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from wavelut import bounded
from wavelut.flow import parts, synthesis, tools
from wavelut.flow.parts import Part
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.program import Program
from wavelut.model.quantize.words.flags import check_flags, with_flags
from wavelut.model.series import streamed
from wavelut.model.training import Training
from wavelut.options import DEFAULT_METHOD, Options
from wavelut.plan import Plan

from . import CoreKind, StoredCore

if TYPE_CHECKING:
    from wavelut.model.quantize.words.port_words import Words
    from wavelut.sim.benches.tables import TablesBench
    from wavelut.sim.stimulus.reference import Reference

REFERENCE_FAMILY = "xcup"
# A run without parts takes a Virtex-7, which has more of everything, and an ECP5 up to this one.
LARGEST_DEFAULT_PART = "lfe5u-85f"
# A part's other sites are left for routing, and for the logic around the core.
PART_FILL = 0.85
# How many of each block there are, and how large they are, as a Part and `deliver` name that.
_CAPACITIES = {"dsp": ("dsps", "dsp_bits"), "bram": ("rams", "ram_bits")}


class TablesKind(CoreKind):
    core_class = Core
    default_method = DEFAULT_METHOD

    def quantize(
        self,
        training: Training,
        data: Dataset,
        options: Options,
        progress: Callable[[str], None] | None,
        settings: dict[str, Any],
    ) -> Core:
        from wavelut.hw import cost
        from wavelut.model.quantize.selection.deliver import deliver

        words = checked_words(options, data)
        if bounded.governs(training, options):
            blocks = _blocks(options, progress)
            core = bounded.quantize(
                training, data, options, words, blocks, schedule(options), progress
            )
            return replace(core, program=streamed(core.program, data.series))
        targets = list(map(parts.parse, options.parts))

        def whole(program: Program) -> Program:
            return with_flags(streamed(program, data.series), training.best.network, options.flags)

        def measure(program: Program) -> int:
            from wavelut.hw.export.system import verilog

            tools.ensure(progress or print)
            text, top = verilog(_files(whole(program), options))
            measured: Sequence[Part | str] = targets or [REFERENCE_FAMILY]
            return max(synthesis.synthesize(text, top, target).cost.luts for target in measured)

        room = min((part.luts for part in targets), default=math.inf)
        capacity = int(PART_FILL * room) if targets else None
        core = words.deliver(
            deliver,
            training,
            data,
            max_luts=capacity if (options.max_luts or 0) > room else options.max_luts,
            capacity=capacity,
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

    def must_quantize(self, options: Options, earlier: Options) -> bool:
        if options.max_luts:
            return options != earlier
        keys = "core", "ports", "parts", "use"
        return any(getattr(options, key) != getattr(earlier, key) for key in keys)

    def program(self, core: Core, options: Options) -> Program:
        """The Program with the outputs that the logic has."""
        finished = core.program.finished(options.class_output)
        return with_flags(finished, core.point.network, options.flags)

    def export(self, core: Core, options: Options) -> dict[str, str]:
        return _files(self.program(core, options), options)

    def reference(self, stored: StoredCore, plan: Plan) -> "Reference":
        """The core's Program, with its real rows and its directed vectors."""
        from wavelut.sim.stimulus.reference import Reference

        core, options, data = stored.core, stored.options, stored.data
        x = data.x[core.check_rows]
        floats, bounds = core.point.network.predict(x), core.bounds(options.class_output).tolist()
        program = self.program(core, options)
        return Reference(program, data.inputs, x, floats, bounds, plan.vectors, plan.seed)

    def bench(self, stored: StoredCore, plan: Plan) -> "TablesBench":
        from wavelut.hw.export import probes
        from wavelut.hw.interface import Interface
        from wavelut.sim.benches.tables import TablesBench

        expected, options = self.reference(stored, plan), stored.options
        located = partial(probes, expected.program, name=options.name, **schedule(options))
        bench = TablesBench(expected, Interface.read(stored.rtl), located)
        return bounded.bench(bench, stored.data, options)

    def handoff(self, bench: "TablesBench") -> tuple[dict[str, str], dict[str, Any]]:
        from wavelut.sim.handoff import testbench

        if not bench.fits():
            return {}, {}
        return testbench.files(bench.first_script(), bench.interface), bench.coverage()


KIND = TablesKind()


def checked_words(options: Options, data: Dataset) -> "Words":
    """The words on the ports. Options that do not suit `data` are refused."""
    from wavelut.model.quantize.words.port_words import Words, by_column

    check_flags(options.flags, series=data.series is not None)
    return Words.parse(data, by_column(options.input_formats), by_column(options.output_formats))


def schedule(options: Options) -> dict[str, Any]:
    family = parts.parse(options.parts[0]).subfamily if options.parts else None
    return {"clock_mhz": options.clock_mhz, "family": family}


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


def _files(program: Program, options: Options) -> dict[str, str]:
    from wavelut.hw.export import export
    from wavelut.hw.export.system import with_system_files

    files = export(program, name=options.name, **schedule(options))
    return with_system_files(files, options.bus)
