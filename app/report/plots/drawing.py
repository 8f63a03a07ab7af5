"""A picture as a list of shapes, from which SVG and PDF are both written.

Lengths are in pixels, and y runs downwards. A shape's `tip` is its tooltip in a browser.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from wavelut.text import plain

INK, MUTED, GRID, PAPER = "#1b2432", "#5d6878", "#e4e8ee", "#ffffff"
BLUE, ORANGE, GREEN = "#2563b8", "#e0701b", "#17876a"
COLOURS = (BLUE, ORANGE, GREEN, "#a8479a", "#b08a00", "#2aa3c7", "#c23b3b", "#555f6e")
FONT_SIZE = 12.0
LETTER_WIDTH = 0.62

Place = tuple[float, float]
Anchor = Literal["start", "middle", "end"]


class Line(Struct, frozen=True):
    points: Sequence[Place]
    colour: str
    width: float = 1.0
    opacity: float = 1.0
    dashed: bool = False
    tip: str = ""


class Area(Struct, frozen=True):
    points: Sequence[Place]
    colour: str
    opacity: float = 1.0
    tip: str = ""


class Dots(Struct, frozen=True):
    points: Sequence[Place]
    colour: str
    diameter: float = 6.0
    opacity: float = 1.0
    tip: str = ""


class Text(Struct, frozen=True):
    """Text centred vertically on `y`. If it is `turned`, it is rotated to read upwards."""

    x: float
    y: float
    text: str
    anchor: Anchor = "start"
    colour: str = MUTED
    size: float = FONT_SIZE
    bold: bool = False
    turned: bool = False
    tip: str = ""


class Inset(Struct, frozen=True):
    x: float
    y: float
    drawing: "Drawing"


Shape = Line | Area | Dots | Text | Inset


class Drawing(Struct):
    title: str
    width: float
    height: float
    shapes: list[Shape] = []

    def add(self, *shapes: Shape) -> None:
        self.shapes += shapes


class Plot(Struct, frozen=True):
    """A drawing with its caption. `name` is its file's name, without the extension."""

    name: str
    drawing: Drawing
    caption: str = ""


def box(x: float, y: float, width: float, height: float) -> list[Place]:
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]


def text_width(text: str, size: float = FONT_SIZE) -> float:
    return LETTER_WIDTH * size * (len(text) + 0.2 * sum(map(str.isupper, text)))


def fitted(text: str, width: float, size: float = FONT_SIZE) -> str:
    """`text`, shortened to `width` in the middle, since names often differ only at the end."""
    text, room = plain(text), max(round(width / size / LETTER_WIDTH), 4)
    return text if len(text) <= room else f"{text[: room // 2]}…{text[1 - (room + 1) // 2 :]}"
