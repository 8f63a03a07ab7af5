"""Plots of the error over the inputs, where there are one or two."""

from collections.abc import Iterator

from wavelut.model.curves.errors import LargestError
from wavelut.report.content import QuantizedReport, Report
from wavelut.report.plots.chart import Axis, Mark, chart
from wavelut.report.plots.drawing import BLUE, INK, MUTED, ORANGE, Area, Dots, Line, Plot, box


def plots(report: Report) -> Iterator[Plot]:
    is_core = isinstance(report, QuantizedReport)
    colour, model = (ORANGE, "Fixed point") if is_core else (BLUE, "Float")
    for on, found in report.largest_errors.items():
        for number, error in enumerate(found, 1):
            if not error.cells:
                continue
            inputs = list(error.at)
            if len(inputs) == 1:
                marks = _envelope(error, colour, report.options.max_error)
                axis, how = Axis("error"), "Each stroke spans the errors in its part of the range."
            else:
                marks = _shades(error, colour)
                axis, how = Axis(inputs[1]), "Each cell is shaded by its largest error."
            title = f"{error.target}: error over {' and '.join(inputs)}"
            caption = (
                f"{model} minus actual on the {on} rows. {how} "
                f"The black dot is the largest, {error.error:+.4g}."
            )
            yield Plot(f"error-{on}-{number}", chart(title, Axis(inputs[0]), axis, marks), caption)


def _position(error: LargestError, index: int, place: float) -> float:
    low, high = error.ranges[index]
    share = place / error.bins
    return low * (1 - share) + high * share


def _envelope(error: LargestError, colour: str, bound: float | None) -> list[Mark]:
    strokes = [[(_position(error, 0, at + 0.5), e) for e in ends] for at, *ends in error.cells]
    marks: list[Mark] = [Line(stroke, colour, 2) for stroke in strokes]
    marks.append(Dots([point for stroke in strokes for point in stroke], colour, 2.5))
    for level in (-bound, bound) if bound else ():
        marks.append(Line([(end, level) for end in error.ranges[0]], MUTED, dashed=True))
    (place,) = error.at.values()
    return [*marks, Dots([(place, error.error)], INK, 6)]


def _shades(error: LargestError, colour: str) -> list[Mark]:
    width, height = (high / error.bins - low / error.bins for low, high in error.ranges)
    marks: list[Mark] = []
    for across, up, *ends in error.cells:
        size = max(map(abs, ends))
        outline = box(_position(error, 0, across), _position(error, 1, up), width, height)
        shade = 0.08 + 0.92 * min(size / (abs(error.error) or 1.0), 1.0)
        marks.append(Area(outline, colour, shade, f"{size:.4g}"))
    first, second = error.at.values()
    return [*marks, Dots([(first, second)], INK, 6)]
