"""A Drawing as PDF. Only this module imports matplotlib, which is slow to load."""

import io
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from wavelut.text import plain

from .drawing import Area, Drawing, Inset, Line, Text

POINTS_PER_INCH = 72
# Journals refuse Type 3 fonts, and a column's name is not a formula.
SETTINGS: Any = {"pdf.fonttype": 42, "text.parse_math": False, "text.usetex": False}
ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def pdf(drawing: Drawing) -> bytes:
    content = io.BytesIO()
    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        inches = drawing.width / POINTS_PER_INCH, drawing.height / POINTS_PER_INCH
        figure = Figure(figsize=inches)
        _draw(figure, drawing, np.zeros(2), np.array([drawing.width, drawing.height]))
        figure.savefig(content, format="pdf", metadata={"CreationDate": None})
    return content.getvalue()


def _draw(figure: Figure, drawing: Drawing, corner: np.ndarray, page: np.ndarray) -> None:
    def placed(points: object) -> np.ndarray:
        return (np.reshape(np.array(points, float), (-1, 2)) + corner) / page * (1, -1) + (0, 1)

    for shape in drawing.shapes:
        if isinstance(shape, Inset):
            _draw(figure, shape.drawing, np.add(corner, (shape.x, shape.y)), page)
        elif isinstance(shape, Text):
            x, y = placed((shape.x, shape.y))[0]
            figure.text(
                x,
                y,
                plain(shape.text),
                color=shape.colour,
                size=0.92 * shape.size,  # matplotlib's font is wider than Helvetica
                weight="bold" if shape.bold else "normal",
                ha=ALIGNMENTS[shape.anchor],
                va="center_baseline",
                rotation=90 * shape.turned,
                rotation_mode="anchor",
            )
        elif isinstance(shape, Area):
            colour = shape.colour, shape.opacity
            figure.add_artist(Polygon(placed(shape.points), color=colour, linewidth=0, zorder=2))
        else:
            xs, ys = placed(shape.points).T
            line = Line2D(xs, ys, color=shape.colour, alpha=shape.opacity, zorder=2)
            if isinstance(shape, Line):
                line.set(linewidth=shape.width, linestyle="--" if shape.dashed else "-")
            else:
                line.set(linestyle="", marker="o", markersize=shape.diameter, markeredgewidth=0)
            figure.add_artist(line)
