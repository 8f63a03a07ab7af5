"""The default kind of core: a fixed network as tables and adders."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from wavelut import boundary, bounded
from wavelut.boundary import LARGEST_DEFAULT_PART, Boundary
from wavelut.flow import parts, synthesis, tools
from wavelut.flow.parts import Part
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program
from wavelut.model.training import Training
from wavelut.options import DEFAULT_METHOD, Options
from wavelut.plan import Plan

from . import CoreKind, StoredCore

if TYPE_CHECKING:
    from wavelut.sim.benches.tables import TablesBench
    from wavelut.sim.stimulus.reference import Reference

REFERENCE_FAMILY = "xcup"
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
        from wavelut.model.quantize.joint.contest import deliver_best

        fitted = Boundary(training, data, options, progress or (lambda message: None))
        if bounded.governs(training, options):
            return bounded.quantize(fitted, _blocks(options, progress), schedule(options))
        targets, whole = list(map(parts.parse, options.parts)), fitted.whole

        # Folding changes no result, so a core is chosen by its size at the full rate.
        def measure(program: Program, *, unfolded: bool = True) -> int:
            from wavelut.hw.export.system import verilog

            tools.ensure(progress or print)
            text, top = verilog(_files(program, options, unfolded=unfolded))
            measured: Sequence[Part | str] = targets or [REFERENCE_FAMILY]
            return max(synthesis.synthesize(text, top, target).cost.luts for target in measured)

        limited = [] if options.is_folded else targets
        room = min((part.luts for part in limited), default=math.inf)
        capacity = int(PART_FILL * room) if limited else None
        core = deliver_best(
            fitted.words,
            fitted.training,
            data,
            max_luts=capacity if (options.max_luts or 0) > room else options.max_luts,
            capacity=capacity,
            tolerance=options.tolerance,
            ports=options.ports,
            class_output=fitted.class_output,
            lut_inputs=targets[0].lut_inputs if targets else 6,
            folded=options.is_folded,
            estimate=lambda program: cost.estimate(whole(program), **schedule(options)),
            measure=lambda program: measure(whole(program)),
            fits=partial(fitted.fits, **schedule(options)),
            bits=options.bits,
            layer_bits=options.layer_bits,
            rounding=options.rounding,
            progress=progress,
            **_blocks(options, progress),
        )
        core = fitted.settled(core)
        if options.max_luts and options.is_folded:
            core = replace(
                core, luts=(luts := measure(self.program(core, options), unfolded=False))
            )
            if luts > options.max_luts:
                raise WavelutError(f"folded, the core grows to {luts} sites: leave out --fold")
        return core

    def must_quantize(self, options: Options, earlier: Options) -> bool:
        if options.max_luts:
            return options != earlier
        keys = "core", "ports", "parts"
        changed = any(getattr(options, key) != getattr(earlier, key) for key in keys)
        return changed or boundary.must_quantize(options, earlier)

    def program(self, core: Core, options: Options) -> Program:
        """The Program with the outputs that the logic has."""
        return boundary.finished(core.program, core.point.network, core.decision, options)

    def export(self, core: Core, options: Options) -> dict[str, str]:
        return _files(self.program(core, options), options)

    def reference(self, stored: StoredCore, plan: Plan) -> "Reference":
        """The core's Program, with its real rows and its directed vectors."""
        from wavelut.sim.stimulus.reference import Reference

        core, options, data = stored.core, stored.options, stored.data
        x = data.x[core.check_rows]
        program = self.program(core, options)
        floats, bounds = boundary.expected(core, options, [out.port for out in program.results], x)
        how = plan.vectors, plan.seed, options.fold or 1
        return Reference(program, data.inputs, x, floats, bounds.tolist(), *how)

    def bench(self, stored: StoredCore, plan: Plan) -> "TablesBench":
        from wavelut.hw.export import probes
        from wavelut.hw.interface import Interface
        from wavelut.sim.benches.tables import TablesBench

        expected, options = self.reference(stored, plan), stored.options
        made = {"name": options.name, "pacing": boundary.pacing(options), **schedule(options)}
        located = partial(probes, expected.program, **made)
        bench = TablesBench(expected, Interface.read(stored.rtl), located)
        return bounded.bench(bench, stored.data, options)

    def handoff(self, bench: "TablesBench") -> tuple[dict[str, str], dict[str, Any]]:
        from wavelut.sim.handoff import testbench

        if not bench.fits():
            return {}, {}
        return testbench.files(bench.first_script(), bench.interface), bench.coverage()


KIND = TablesKind()


def schedule(options: Options) -> dict[str, Any]:
    family = parts.parse(options.parts[0]).subfamily if options.parts else None
    return {"clock_mhz": options.clock_mhz, "family": family}


def _blocks(options: Options, progress: Callable[[str], None] | None) -> dict[str, int]:
    """The DSPs and block RAM that `options.use` allows, and that every part has."""
    targets = [parts.parse(name) for name in options.parts or [LARGEST_DEFAULT_PART]]
    allowed = {}
    for block in boundary.quantizer_blocks(options):
        for attribute in _CAPACITIES[block]:
            allowed[attribute] = min(getattr(part, attribute) for part in targets)
        lacking = [part.name for part in targets if not getattr(part, _CAPACITIES[block][0])]
        if lacking and progress:
            progress(f"--use {block} has no effect, since {lacking[0]} has no such blocks")
    return {attribute: room for attribute, room in allowed.items() if room}


def _files(program: Program, options: Options, *, unfolded: bool = False) -> dict[str, str]:
    from wavelut.hw.export import export
    from wavelut.hw.export.system import with_system_files

    pacing = boundary.pacing(options)
    if unfolded and options.is_folded:
        pacing = replace(pacing, fold=1, latency=None)
    rule = options.threshold_rule
    files = export(program, name=options.name, pacing=pacing, decision=rule, **schedule(options))
    return with_system_files(files, options.bus)
