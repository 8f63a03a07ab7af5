"""Charts with two axes, and charts of bars."""

import math
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from .drawing import (
    COLOURS,
    GRID,
    INK,
    MUTED,
    Area,
    Dots,
    Drawing,
    Line,
    Place,
    Text,
    box,
    fitted,
    text_width,
)

WIDTH, PLOT_HEIGHT = 460, 216
MARGIN, ROW, TITLE_SIZE = 14, 18, 13.5
MOST_TICKS = 8

Mark = Line | Area | Dots


class Axis(Struct, frozen=True):
    """`whole` keeps the ticks on whole numbers, and `names` label the ticks 0, 1, 2 and so on."""

    label: str
    log: bool = False
    whole: bool = False
    names: Sequence[str] = ()


class Scale:
    """Maps the span of some values onto the pixels from `start` to `end`."""

    def __init__(self, values: Iterable[float], start: float, end: float, log: bool = False):
        values = list(values)
        self.start, self.end, self.log = start, end, log and min(values) > 0
        low, high = self._warp(min(values)), self._warp(max(values))
        spare = 0.04 * high - 0.04 * low or 0.05 * abs(high) or 1.0
        self.low, self.high = low - spare, high + spare

    def _warp(self, value: float) -> float:
        return math.log10(value) if self.log else value

    def __call__(self, value: float) -> float:
        share = (self._warp(value) - self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)

    def ticks(self, whole: bool) -> dict[float, str]:
        """Round values within the span, with their labels."""
        low, high = (10**self.low, 10**self.high) if self.log else (self.low, self.high)
        if self.log and high > 8 * low:
            stride = math.ceil((self.high - self.low) / 8)
            powers = range(math.floor(self.low), math.ceil(self.high) + 1, stride)
            digits = (1, 2, 5) if high < 1000 * low else (1,)
            values = [digit * 10.0**power for power in powers for digit in digits]
            return {value: f"{value:,g}" for value in values if low <= value <= high}
        rough = max((high - low) / MOST_TICKS, whole)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= rough)
        values = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return {value: f"{value:,.12g}" for value in values}


def titled(title: str, legend: Mapping[str, str], width: float = WIDTH) -> Drawing:
    """A new drawing with only a title and a `legend`, which maps names to colours."""
    drawing = Drawing(title, width, 0)
    shown = fitted(title, width - 2 * MARGIN, 0.9 * TITLE_SIZE)
    drawing.add(Text(MARGIN, ROW, shown, colour=INK, size=TITLE_SIZE, bold=True))
    x, y = math.inf, ROW + 4
    for name, colour in legend.items():
        shown = fitted(name, width - 4 * MARGIN)
        if x + MARGIN + text_width(shown) > width:
            x, y = MARGIN, y + ROW
        drawing.add(Dots([(x + 4, y)], colour, 8), Text(x + 13, y, shown))
        x += 24 + 0.9 * text_width(shown)
    drawing.height = y + ROW
    return drawing


def chart(
    title: str,
    x_axis: Axis,
    y_axis: Axis,
    marks: Sequence[Mark],
    legend: Mapping[str, str] | None = None,
) -> Drawing:
    """A chart of `marks`, whose points are in data units. The axes are scaled to fit them."""
    drawing = titled(title, legend or {})
    xs, ys = zip(*(point for mark in marks for point in mark.points), strict=True)
    top, bottom, right = drawing.height, drawing.height + PLOT_HEIGHT, WIDTH - MARGIN - 6
    y = Scale(ys, bottom, top, y_axis.log)
    y_ticks = y.ticks(y_axis.whole)
    left = 36 + max(map(text_width, y_ticks.values()), default=0)
    x = Scale((-0.5, len(x_axis.names) - 0.5) if x_axis.names else xs, left, right, x_axis.log)
    for value, label in y_ticks.items():
        drawing.add(Line([(left, y(value)), (right, y(value))], GRID))
        drawing.add(Text(left - 6, y(value), label, "end"))
    room = (right - left) / max(len(x_axis.names), 1)
    named = {float(index): fitted(name, room) for index, name in enumerate(x_axis.names)}
    free = -math.inf
    for value, label in (named or x.ticks(x_axis.whole)).items():
        drawing.add(Line([(x(value), bottom), (x(value), bottom + 4)], MUTED))
        reach = 0.45 * text_width(label)
        if free <= x(value) - reach and x(value) + reach < WIDTH:
            drawing.add(Text(x(value), bottom + 15, label, "middle"))
            free = x(value) + reach + 2 * (not named)
    x_label, y_label = fitted(x_axis.label, right - left), fitted(y_axis.label, PLOT_HEIGHT + 50)
    drawing.add(
        Line([(left, bottom), (right, bottom)], MUTED),
        Text((left + right) / 2, bottom + 35, x_label, "middle", INK),
        Text(MARGIN + 4, (top + bottom) / 2, y_label, "middle", INK, turned=True),
        *(replace(mark, points=[(x(a), y(b)) for a, b in mark.points]) for mark in marks),
    )
    drawing.height = bottom + 50
    return drawing


def bars(
    title: str,
    rows: Sequence[tuple[str, Sequence[float]]],
    legend: Sequence[str] = (),
    style: str = ",g",
) -> Drawing:
    """A group of bars for each named row. `style` formats the value that follows each bar."""
    drawing = titled(title, dict(zip(legend, COLOURS, strict=False)))
    left = MARGIN + 8 + min(max(text_width(name) for name, _ in rows), WIDTH / 3)
    longest = max(max(values) for _, values in rows) or 1.0
    y = drawing.height
    for name, values in rows:
        middle = y + ROW * len(values) / 2 - 2
        drawing.add(Text(left - 8, middle, fitted(name, WIDTH / 3), "end", INK, tip=name))
        for value, colour in zip(values, COLOURS, strict=False):
            length = (WIDTH - left - 70) * (value / longest)
            drawing.add(Area(box(left, y, length, ROW - 4), colour))
            drawing.add(Text(left + length + 6, y + ROW / 2 - 2, format(value, style)))
            y += ROW
        y += 8 * (len(values) > 1) + 1
    drawing.height = y + MARGIN
    return drawing


def stairs(xs: Sequence[float], ys: Sequence[float]) -> list[Place]:
    """The outline that has the height `ys[i]` from `xs[i]` to `xs[i + 1]`."""
    return [(x, y) for index, y in enumerate(ys) for x in xs[index : index + 2]]
