"""The bench that each kind of core gets."""

from functools import partial

from wavelut import records
from wavelut.folder import Folder
from wavelut.hw.export import probes
from wavelut.hw.interface import Interface
from wavelut.plan import Plan
from wavelut.records import RTL, options_of
from wavelut.sim.benches.tables import TablesBench
from wavelut.sim.run.simulation import Bench
from wavelut.sim.stimulus.reference import Reference

from . import cores


def bench_for(folder: Folder, plan: Plan) -> Bench:
    options = options_of(RTL.load(folder))
    if options.core != "tables":
        from wavelut.kinds import reloadable_bench

        return reloadable_bench.bench(folder, plan)
    expected = reference(folder, plan)
    located = partial(probes, expected.program, name=options.name, **cores.schedule(options))
    return TablesBench(expected, Interface.read(folder.path / "rtl"), located)


def bus_bench(core_bench: Bench) -> Bench:
    from wavelut.sim.benches.axi_stream import AxisBench

    assert isinstance(core_bench, TablesBench)
    return AxisBench(core_bench.reference, core_bench.interface)


def reference(folder: Folder, plan: Plan) -> Reference:
    """The Program of a tables core, with its real rows and its directed vectors."""
    core, options = records.load_core(folder), options_of(RTL.load(folder))
    data, _ = records.load_rows(folder)
    x = data.x[core.check_rows]
    return Reference(
        cores.finished(core, options),
        data.inputs,
        x,
        core.point.network.predict(x),
        core.bounds(options.class_output).tolist(),
        plan.vectors,
        plan.seed,
    )
