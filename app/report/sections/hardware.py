"""Size and speed: of the bare core on each part, with its bus, and on each board."""

from dataclasses import astuple

from wavelut.flow.netlist import Cost
from wavelut.flow.parts import UNITS
from wavelut.model.series import highest_sample_rate
from wavelut.report.content import CoreReport, fmax
from wavelut.report.summary import Lines, section
from wavelut.text import table

_RESOURCES = ("LUT sites", "flip-flops", "DSPs", "RAMs")


@section(40, "Hardware")
def cost(report: CoreReport) -> Lines:
    rows, notes = [["", *UNITS.values(), "routed Fmax", "latency"]], []
    for name, part in report.parts.items():
        counts = [" of ".join(f"{n:,}" for n in amounts) for amounts in part.use.values()]
        mhz = fmax(part.placement)
        latency = f"{1000 * report.latency / mhz:.1f} ns" if mhz else ""
        rows.append([name, *counts, _clock(mhz) if part.placement else "not placed", latency])
        if (placed := part.placement) and (untimed := placed.get("untimed")):
            notes.append(f"  {name}: {untimed}; the others allow {placed['fmax_mhz']:.1f} MHz")
    if report.parts:
        yield from ["Cost after synthesis", *table(rows), *notes]


@section(50, "Hardware")
def sample_rates(report: CoreReport) -> Lines:
    series, rows = report.data.series, []
    if series and series.horizon and report.clocks and not report.reloadable:
        for name, mhz in report.clocks.items():
            rate = highest_sample_rate(series.horizon, report.latency, mhz)
            rows.append([name, f"{rate:.1f} million samples a second"])
        yield "Highest rate at which a forecast arrives before the event, at Fmax"
        yield from table(rows, left=2)


@section(70, "Hardware")
def bus(report: CoreReport) -> Lines:
    if not (bus := report.bus):
        return
    sizes = f"TDATA of {8 * bus['s_axis']['bytes']} bits in, {8 * bus['m_axis']['bytes']} out"
    yield f"AXI4-Stream {bus['top']}: {sizes}, latency {bus['latency']} cycles without stalls"
    rows = [["with the core", *_RESOURCES, "routed Fmax"]]
    for name, own in bus["parts"].items():
        clock = _clock(fmax(own["placement"])) if own["placement"] else "not placed"
        rows.append([name, *_counts(own["cost"]), clock])
    yield from table(rows) if bus["parts"] else ()


@section(80, "Hardware")
def boards(report: CoreReport) -> Lines:
    rows = [["", "part", *_RESOURCES, "clock", "routed Fmax"]]
    for name, own in report.boards.items():
        clocks = f"{own.clock_mhz:g} MHz", _clock(own.fmax_mhz)
        rows.append([name, own.part, *_counts(own.cost), *clocks])
    if report.boards:
        yield from ["Boards, with the link and the self-test", *table(rows, left=2)]


def _counts(cost: Cost) -> list[str]:
    return [f"{count:,}" for count in astuple(cost)]


def _clock(mhz: float | None) -> str:
    return f"{mhz:.1f} MHz" if mhz else "not established"
