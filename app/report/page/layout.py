"""What goes where in report.html. The tables are those of the terminal's summary."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from wavelut.records import Json
from wavelut.report import summary
from wavelut.report.gather import FAILED, NOT_RUN, PASSED
from wavelut.report.plots.document import card, document, figure, tiles
from wavelut.report.plots.drawing import Plot
from wavelut.report.plots.markup import tag
from wavelut.report.plots.svg import svg
from wavelut.text import error, names, percent, plain

from . import accuracy, synapses, trade
from .diagram import diagram

# The chapter of a summary's section, by the first word of its title. Any other is on hardware.
CHAPTERS = {
    "Scores": "Accuracy",
    "Recall": "Accuracy",
    "Best": "Network",
    "Core": "Network",
    "Front": "Search",
    "Coverage": "Verification",
    "Stages": "Verification",
}
UNFOLDED_CURVES = 36


def plots(report: Json) -> dict[str, list[Plot]]:
    """By chapter, in the page's order."""
    return {
        "Accuracy": accuracy.plots(report),
        "Network": [diagram(report)],
        "Search": trade.search(report),
        "Hardware": trade.cost(report),
        "Verification": [],
    }


def page(report: Json) -> bytes:
    about, *sections = summary.sections(report, Path())
    chapters: dict[str, list[str]] = {}
    for name, own in plots(report).items():
        texts = [
            s for s in sections if CHAPTERS.get(s[0].split()[0].rstrip(",:"), "Hardware") == name
        ]
        if name == "Search":
            chapters[name] = [*map(figure, own), *(card(text, folded=True) for text in texts)]
        else:
            chapters[name] = [*map(card, texts), *map(figure, own)]
    chapters["Synapses"] = list(_synapses(report["figures"]))
    opening = [*(tag("p", line.strip()) for line in about), tiles(_headlines(report))]
    return document(report["options"]["name"], opening, chapters)


def _headlines(report: Json) -> Iterator[tuple[str, str, str]]:
    classifies = report["data"]["classes"]
    key, label, show = ("accuracy", "Accuracy", percent) if classifies else ("rmse", "RMSE", error)
    network = report["delivered" if "fixed" in report else "best"]
    in_float, rows = show(network["scores"][key]), f"{report['scored']['on']} rows"
    if "fixed" in report:
        yield f"{label}, fixed point", show(report["fixed"][key]), f"float {in_float}, {rows}"
    else:
        yield f"{label}, float", in_float, rows
    yield (
        "Synapses",
        f"{network['synapses']:,}",
        f"in {network['neurons']:,} neuron" + "s" * (network["neurons"] > 1),
    )
    for name, part in report.get("parts", {}).items():
        yield "LUTs, synthesized", f"{part['cost']['luts']:,}", name
    for name, mhz in trade.clocks(report).items():
        yield "Routed Fmax", f"{mhz:.0f} MHz", name
    counts = Counter(stage["status"] for stage in report["stages"])
    verdict = f"{counts[FAILED]} FAILED" if counts[FAILED] else f"{counts[PASSED]} passed"
    yield "Stages", verdict, f"{counts[NOT_RUN]} not run"


def _synapses(figures: Json) -> Iterator[str]:
    curves = synapses.curves(figures)
    if not curves:
        return
    note = "Blue is the float curve over its signal's range, and grey shows where the rows lie."
    if figures["rounding"]:
        note += " Orange is the core's table, which is fitted to the rows and may leave the curve."
    if (drawn := sum(map(len, curves.values()))) < len(figures["synapses"]):
        note += f" The last {drawn:,} of {len(figures['synapses']):,} synapses are drawn."
    yield tag("p", note, class_="note wide")
    shown = 0
    for neuron, drawings in reversed(curves.items()):
        sources = [s["source"] for s in figures["synapses"] if s["target"] == neuron]
        read = names(figures["signals"][source]["name"] for source in sources[:8])
        title = f"{plain(figures['signals'][neuron]['name'])}: {read}{', …' * (len(sources) > 8)}"
        grid = tag("div", *map(svg, drawings), class_="curves")
        is_open = "" if shown < UNFOLDED_CURVES else None
        look = "card" + " wide" * (len(drawings) > 2)
        yield tag("details", tag("summary", title), grid, class_=look, open=is_open)
        shown += len(drawings)
