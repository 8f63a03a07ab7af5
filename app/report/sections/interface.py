"""The core as a design sees it: its timing, its decision, and how its ports have changed."""

from wavelut.records import EARLIER_INTERFACE
from wavelut.report.content import CoreReport, QuantizedReport
from wavelut.report.summary import Lines, section
from wavelut.text import percent, plain, table

MOST_CHANGES = 24


@section(25, "Accuracy")
def decision(report: QuantizedReport) -> Lines:
    if not (found := report.detection):
        return
    rule = "" if found.threshold is None else f", from a probability of {found.threshold:.4g} on"
    yield f"Detecting {plain(found.positive)}{rule}, on the {report.scored.on} rows"
    rows = [["", "AUC", "true positives", "false positives"]]
    for kind, name in ("float", "delivered float"), ("fixed", "fixed point"):
        own = found.rates[kind]
        rows.append([name, f"{own.auc:.4f}", percent(own.true), percent(own.false)])
    yield from table(rows)
    if report.options.false_positives and report.scored.folds:
        yield "  The threshold was set on rows that the network learned from, so the rate may rise"


@section(35, "Network")
def interface(report: CoreReport) -> Lines:
    stored = report.interface
    rows = []
    if stored.get("slowed"):
        rows.append(["clock", "slower than usual, to reach that latency; --clock sets a floor"])
    if report.options.is_folded and not report.reloadable and "bram" not in report.options.use:
        rows.append(["folding", "without --use bram, it can take more logic than the full rate"])
    if stored.get("clock_enable"):
        rows.append(["ce", "holds the whole core while it is low"])
    if report.options.like:
        rows.append(["ports", "kept as --like gave them"])
    if rows:
        yield from ["Interface", *table(rows, left=2)]


@section(36, "Network")
def changes(report: CoreReport) -> Lines:
    if report.interface_changes:
        yield "The interface has CHANGED since the last core in this folder"
        yield from (f"  {change}" for change in report.interface_changes[:MOST_CHANGES])
        if more := report.interface_changes[MOST_CHANGES:]:
            yield f"  and {len(more):,} more, which report.json lists"
        yield f"  To keep the earlier one, run again with --like and its {EARLIER_INTERFACE}"
