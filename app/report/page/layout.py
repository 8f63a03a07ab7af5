"""The chapters of report.html. The tables are those of the terminal's summary."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from wavelut.model.scores import Scores
from wavelut.report import summary
from wavelut.report.content import CoreReport, QuantizedReport, Report
from wavelut.report.figures import Figures
from wavelut.report.plots.document import card, document, figure, tiles
from wavelut.report.plots.drawing import Plot
from wavelut.report.plots.markup import tag
from wavelut.report.plots.svg import svg
from wavelut.results import Status
from wavelut.text import error, names, percent, plain

from . import accuracy, errors, joints, synapses, trade
from .diagram import diagram

UNFOLDED_CURVES = 36


def plots(report: Report, figures: Figures) -> dict[str, list[Plot]]:
    """The plots of each chapter, in the page's order."""
    data, tables = report.data, figures.joints
    return {
        "Accuracy": [*accuracy.plots(report, figures), *errors.plots(report)],
        "Network": list(joints.plots(data, tables)) if tables else [diagram(data, figures)],
        "Search": list(trade.search(report, figures)),
        "Hardware": list(trade.cost(report)) if isinstance(report, CoreReport) else [],
        "Verification": [],
    }


def page(report: Report, figures: Figures) -> bytes:
    sections = list(summary.written(report, Path()))

    def texts(chapter: str, *, folded: bool = False) -> list[list[str]]:
        return [lines for own, lines in sections if (own.chapter, own.folded) == (chapter, folded)]

    chapters: dict[str, list[str]] = {}
    for name, own in plots(report, figures).items():
        folded = [card(lines, folded=True) for lines in texts(name, folded=True)]
        chapters[name] = [*map(card, texts(name)), *map(figure, own), *folded]
    chapters["Synapses"] = list(_synapses(figures))
    opening = [tag("p", line.strip()) for lines in texts("Opening") for line in lines]
    return document(report.options.name, [*opening, tiles(_headlines(report))], chapters)


def _headlines(report: Report) -> Iterator[tuple[str, str, str]]:
    """The tiles at the top of the page: a label, a value and a remark for each."""

    def show(scores: Scores) -> str:
        return percent(scores.accuracy) if report.data.classes else error(scores.rmse)

    *_, network = report.networks.values()
    label, rows = "Accuracy" if report.data.classes else "RMSE", f"{report.scored.on} rows"
    if isinstance(report, QuantizedReport):
        yield f"{label}, fixed point", show(report.fixed), f"float {show(network.scores)}, {rows}"
    else:
        yield f"{label}, float", show(network.scores), rows
    plural = "s" * (network.neurons > 1)
    yield "Synapses", f"{network.synapses:,}", f"in {network.neurons:,} neuron{plural}"
    if isinstance(report, CoreReport):
        for name, part in report.parts.items():
            yield "LUT sites", f"{part.cost.luts:,}", name
        for name, mhz in report.clocks.items():
            yield "Routed Fmax", f"{mhz:.0f} MHz", name
    counts = Counter(stage.status for stage in report.stages)
    failed, passed = counts[Status.FAILED], counts[Status.PASSED]
    verdict = f"{failed} FAILED" if failed else f"{passed} passed"
    yield "Stages", verdict, f"{counts[Status.NOT_RUN]} not run"


def _synapses(figures: Figures) -> Iterator[str]:
    curves = synapses.curves(figures)
    if not curves:
        return
    note = "Blue is the float curve over its signal's range, and grey shows where the rows lie."
    if figures.rounding:
        note += " Orange is the core's table, which is fitted to the rows and may leave the curve."
    if (drawn := sum(map(len, curves.values()))) < len(figures.synapses):
        note += f" The last {drawn:,} of {len(figures.synapses):,} synapses are drawn."
    yield tag("p", note, class_="note wide")
    shown = 0
    for neuron, drawings in reversed(curves.items()):
        sources = [s.source for s in figures.synapses if s.target == neuron]
        read = names(figures.signals[source].name for source in sources[:8])
        title = f"{plain(figures.signals[neuron].name)}: {read}{', …' * (len(sources) > 8)}"
        grid = tag("div", *map(svg, drawings), class_="curves")
        is_open = "" if shown < UNFOLDED_CURVES else None
        look = "card" + " wide" * (len(drawings) > 2)
        yield tag("details", tag("summary", title), grid, class_=look, open=is_open)
        shown += len(drawings)
