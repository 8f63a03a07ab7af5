"""Each synapse's float curve, with the table that the core holds for it."""

import math

from wavelut.report.figures import Figures, SynapseFigures
from wavelut.report.plots.chart import MARGIN, ROW, Scale, stairs, titled
from wavelut.report.plots.drawing import (
    BLUE,
    GRID,
    INK,
    ORANGE,
    Area,
    Drawing,
    Inset,
    Line,
    Plot,
    Text,
    fitted,
)

WIDTH, HEIGHT, SMALL = 176, 134, 10.0
LEFT, RIGHT, TOP, BOTTOM = 8, 168, 35, 116
SHEET_COLUMNS = 6
LEGEND = {"float curve": BLUE, "table": ORANGE}


def curves(figures: Figures) -> dict[int, list[Drawing]]:
    """The drawings of each neuron's synapses, by the neuron's signal."""
    found: dict[int, list[Drawing]] = {}
    for synapse in figures.synapses:
        if synapse.curve:
            found.setdefault(synapse.target, []).append(_curve(synapse, figures))
    return found


def sheet(figures: Figures) -> Plot:
    """All curves in one drawing."""
    drawings = [drawing for own in curves(figures).values() for drawing in own]
    columns = max(SHEET_COLUMNS, math.isqrt(len(drawings) // 2))
    legend = LEGEND if figures.rounding else {}
    whole = titled("Synapses", legend, columns * WIDTH + 2 * MARGIN)
    for index, drawing in enumerate(drawings):
        row, column = divmod(index, columns)
        whole.add(Inset(MARGIN + column * WIDTH, whole.height + row * HEIGHT, drawing))
    whole.height += math.ceil(len(drawings) / columns) * HEIGHT + ROW
    return Plot("synapses", whole)


def _curve(synapse: SynapseFigures, figures: Figures) -> Drawing:
    source, target = figures.signals[synapse.source], figures.signals[synapse.target]
    curve, table = synapse.curve, synapse.table
    title = f"{source.name} → {target.name}"
    drawing = Drawing(title, WIDTH, HEIGHT)
    y = Scale(curve + (table.values if table else []), BOTTOM, TOP)

    def across(count: int) -> list[float]:
        return [LEFT + (RIGHT - LEFT) * index / (count - 1) for index in range(count)]

    def sampled(values: list[float]) -> list[tuple[float, float]]:
        return list(zip(across(len(values)), map(y, values), strict=True))

    counts = source.counts
    heights = [BOTTOM - 26 * count / max(counts) for count in counts]
    outline = stairs(across(len(counts) + 1), heights)
    drawing.add(
        Area([(LEFT, BOTTOM), *outline, (RIGHT, BOTTOM)], GRID),
        Line([(LEFT, BOTTOM), (RIGHT, BOTTOM)], GRID),
        Line(sampled(curve), BLUE, 3.2, 0.45) if table else Line(sampled(curve), BLUE, 1.8),
    )
    if table and table.starts:
        edges = [LEFT + (RIGHT - LEFT) * start for start in [*table.starts, 1]]
        drawing.add(Line(stairs(edges, list(map(y, table.values))), ORANGE, 1.3))
    elif table:
        drawing.add(Line(sampled(table.values), ORANGE, 1.1))
    span = f"span {max(curve) - min(curve):.3g}"
    remark = "no table" if figures.rounding and not table else span
    ends = source.labels or [f"{end:.4g}" for end in source.range]
    low, high = (fitted(end, WIDTH / 2, SMALL) for end in (ends[0], ends[-1]))
    drawing.add(
        Text(LEFT, 12, fitted(title, WIDTH, 11), colour=INK, size=11, bold=True, tip=title),
        Text(LEFT, 25, remark, size=SMALL),
        Text(LEFT, BOTTOM + 9, low, size=SMALL),
        Text(RIGHT, BOTTOM + 9, high, "end", size=SMALL),
    )
    return drawing
