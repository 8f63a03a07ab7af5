"""A Drawing as SVG, which stands alone or inside a web page."""

from collections.abc import Sequence

from wavelut.text import plain

from .drawing import PAPER, Area, Dots, Drawing, Inset, Line, Place, Shape, Text
from .markup import Markup, tag


def svg(drawing: Drawing) -> Markup:
    return tag(
        "svg",
        tag("rect", width="100%", height="100%", fill=PAPER),
        *map(_element, drawing.shapes),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {drawing.width:.0f} {drawing.height:.0f}",
        width=f"{drawing.width:.0f}",
        height=f"{drawing.height:.0f}",
        role="img",
        aria_label=plain(drawing.title),
        font_family="Helvetica, Arial, sans-serif",
        fill="none",
        stroke_linecap="round",
        stroke_linejoin="round",
    )


def _element(shape: Shape) -> Markup:
    if isinstance(shape, Inset):
        shift = f"translate({shape.x:.1f} {shape.y:.1f})"
        return tag("g", *map(_element, shape.drawing.shapes), transform=shift)
    tip = tag("title", plain(shape.tip)) if shape.tip else ""
    if isinstance(shape, Text):
        return tag(
            "text",
            plain(shape.text),
            tip,
            transform=f"translate({shape.x:.1f} {shape.y:.1f})" + " rotate(-90)" * shape.turned,
            dy="0.35em",
            fill=shape.colour,
            font_size=f"{shape.size:g}",
            font_weight="bold" if shape.bold else None,
            text_anchor=shape.anchor,
        )
    pairs = _pairs(shape.points)
    style: dict[str, object]
    match shape:
        case Line():
            style = {"d": "M" + " ".join(pairs), "stroke_width": f"{shape.width:.2g}"}
            style |= {"stroke": shape.colour, "stroke_dasharray": "4 4" if shape.dashed else None}
        case Area():
            style = {"d": f"M{' '.join(pairs)}z", "fill": shape.colour}
        case Dots():
            style = {"d": "".join(f"M{pair}h.01" for pair in pairs), "stroke": shape.colour}
            style["stroke_width"] = f"{shape.diameter:g}"
    return tag("path", tip, opacity=f"{shape.opacity:.2f}" if shape.opacity < 1 else None, **style)


def _pairs(points: Sequence[Place]) -> list[str]:
    return [f"{x:.1f},{y:.1f}" for x, y in points]
