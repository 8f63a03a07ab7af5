"""Plots of the predictions and errors, in float and in fixed point."""

from collections.abc import Iterable

from wavelut.report.content import DataSummary, Report
from wavelut.report.figures import Figures, RocFigures, RoundingFigures, TargetFigures
from wavelut.report.plots.chart import MARGIN, WIDTH, Axis, Mark, bars, chart, stairs, titled
from wavelut.report.plots.drawing import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    PAPER,
    Area,
    Dots,
    Line,
    Plot,
    Text,
    box,
    fitted,
    text_width,
)

NAMES = {"float": "float", "fixed": "fixed point", "actual": "actual"}
COLOURS = {"float": BLUE, "fixed": ORANGE, "actual": "#9aa4b2"}
MAX_NEURONS = 10
LABEL_WIDTH, LEAST_CELL, MOST_CELL = 96, 11, 64


def plots(report: Report, figures: Figures) -> list[Plot]:
    data, scored = report.data, report.scored
    rows = f"{scored.rows:,} {scored.on} rows"
    if figures.scored_rows < scored.rows:
        rows = f"{figures.scored_rows:,} of the {rows}"
    found = [_rounding(figures.rounding, figures, data)] if figures.rounding else []
    found += [_confusion(*item, data.classes, rows) for item in figures.confusion.items()]
    found += [_roc(figures.roc, rows)] if figures.roc else []
    fit = _forecast if data.series else _scatter
    for number, target in enumerate(figures.targets, 1):
        found += [fit(target, number, scored.on), _residuals(target, number, rows)]
    return found


def _legend(kinds: Iterable[str]) -> dict[str, str]:
    return {NAMES[kind]: COLOURS[kind] for kind in kinds}


def _roc(roc: RocFigures, rows: str) -> Plot:
    marks: list[Mark] = [Line([(0, 0), (100, 100)], MUTED, dashed=True)]
    for (kind, points), width in zip(roc.curves.items(), (2.4, 1.2), strict=False):
        marks.append(Line(points, COLOURS[kind], width))
    axes = Axis("false positives, %"), Axis("true positives, %")
    drawing = chart(f"ROC: detecting {roc.positive}", *axes, marks, _legend(roc.curves))
    areas = " and ".join(f"{area:.4f} in {NAMES[kind]}" for kind, area in roc.areas.items())
    return Plot("roc", drawing, f"{rows}. The area under the curve (AUC) is {areas}.")


def _scatter(target: TargetFigures, number: int, on: str) -> Plot:
    name, samples, kinds = target.name, target.samples, target.counts
    actual = samples["actual"]
    marks: list[Mark] = [
        Line([(end, end) for end in (min(actual), max(actual))], MUTED, dashed=True)
    ]
    for kind, diameter in zip(kinds, (5.5, 3.5), strict=False):
        points = list(zip(actual, samples[kind], strict=True))
        marks.append(Dots(points, COLOURS[kind], diameter, 0.75))
    title = f"{name}: predicted against actual"
    drawing = chart(title, Axis("actual"), Axis("predicted"), marks, _legend(kinds))
    return Plot(f"predictions-{number}", drawing, f"{len(actual):,} of the {on} rows.")


def _forecast(target: TargetFigures, number: int, on: str) -> Plot:
    samples = target.samples
    widths = {"actual": 3.0, "float": 1.6, "fixed": 1.0}
    marks = [
        Line(list(enumerate(samples[kind])), COLOURS[kind], width)
        for kind, width in widths.items()
        if kind in samples
    ]
    title, axes = f"{target.name}: forecast", (Axis("row", whole=True), Axis(target.name))
    caption = f"The first {len(samples['actual']):,} {on} rows, each from its measured history."
    return Plot(f"predictions-{number}", chart(title, *axes, marks, _legend(samples)), caption)


def _residuals(target: TargetFigures, number: int, rows: str) -> Plot:
    edges, counts = target.edges, target.counts
    outlines = {
        kind: [(edges[0], 0), *stairs(edges, own), (edges[-1], 0)] for kind, own in counts.items()
    }
    marks: list[Mark] = [Area(outlines["float"], BLUE, 0.18)]
    marks += [Line(outline, COLOURS[kind], 1.5) for kind, outline in outlines.items()]
    axes = Axis("predicted minus actual"), Axis("rows", whole=True)
    drawing = chart(f"{target.name}: residuals", *axes, marks, _legend(counts))
    return Plot(f"residuals-{number}", drawing, f"{rows}.")


def _confusion(kind: str, counts: list[list[int]], classes: list[str], rows: str) -> Plot:
    labels = min(max(map(text_width, classes)), LABEL_WIDTH) + 8
    left = 2 * MARGIN + 6 + labels
    cell = max(min((WIDTH - left - MARGIN) / len(classes), MOST_CELL), LEAST_CELL)
    side, size = cell * len(classes), min(11.5, cell - 2)
    drawing = titled(
        f"Confusion matrix, {NAMES[kind]}", {}, max(WIDTH, round(left + side + MARGIN))
    )
    left += (drawing.width - left - side - MARGIN) / 2
    top, turned = drawing.height, labels > cell
    drawing.add(Area(box(left, top, side, side), "#f4f6f9"))
    for row, label in enumerate(classes):
        middle, shown = (row + 0.5) * cell, fitted(label, LABEL_WIDTH, size)
        drawing.add(Text(left - 6, top + middle, shown, "end", size=size, tip=label))
        x, y = left + middle, top + side + (6 if turned else 12)
        drawing.add(Text(x, y, shown, "end" if turned else "middle", size=size, turned=turned))
        total = sum(counts[row])
        for column, count in enumerate(counts[row]):
            if count:
                x, y, share = left + column * cell, top + row * cell, count / total
                tip = f"{label} taken for {classes[column]}: {count:,}"
                shade = 0.1 + 0.9 * share**0.7
                drawing.add(Area(box(x, y, cell - 1, cell - 1), COLOURS[kind], shade, tip))
                colour = PAPER if share > 0.6 else INK
                digits = min(size, 1.5 * cell / len(str(count)))
                x, y = x + cell / 2, y + cell / 2
                drawing.add(Text(x, y, str(count), "middle", colour, digits, tip=tip))
    bottom = top + side + (labels if turned else 20) + 12
    drawing.add(
        Text(left - labels - 14, top + side / 2, "actual", "middle", INK, turned=True),
        Text(left + side / 2, bottom, "predicted", "middle", INK),
    )
    drawing.height = bottom + MARGIN
    return Plot(f"confusion-{kind}", drawing, f"{rows}, shaded by their share of the actual class.")


def _rounding(rounding: RoundingFigures, figures: Figures, data: DataSummary) -> Plot:
    names = [signal.name for signal in figures.signals[len(data.inputs) :]]
    ranked = sorted(zip(rounding.rms_by_neuron, names, strict=True), reverse=True)
    rows = [(name, [rms]) for rms, name in ranked[:MAX_NEURONS]]
    which = f"The largest {MAX_NEURONS} of {len(names)}" if len(names) > MAX_NEURONS else "The"
    caption = (
        f"{which} parts of fixed point minus float at the "
        f"{'class scores' if data.classes else 'outputs'}, as RMS over "
        f"{rounding.rows:,} training rows. The whole is {rounding.rms:.3g}: "
        "parts can cancel, since tables make up for one another."
    )
    return Plot("rounding", bars("Rounding error by neuron", rows, style=".3g"), caption)
