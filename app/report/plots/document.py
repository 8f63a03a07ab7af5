"""A self-contained web page, and the cards, tables and figures in it."""

import base64
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from itertools import groupby

from wavelut.text import Row

from .chart import WIDTH
from .drawing import Plot
from .markup import Markup, tag
from .svg import svg

NARROW_LETTERS = 56
STATUSES = {"passed": "good", "FAILED": "bad", "not run": "idle"}


def document(title: str, opening: Sequence[str], chapters: Mapping[str, Sequence[str]]) -> bytes:
    """`chapters` maps each heading to its blocks of HTML. An empty chapter is left out."""
    style, script = (
        Markup(files(__package__).joinpath(name).read_text(encoding="utf-8"))
        for name in ("style.css", "save.js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    anchors = {name: name.lower().replace(" ", "-") for name in chapters if any(chapters[name])}
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", style),
    )
    body = tag(
        "body",
        tag("header", tag("p", "wavelut", class_="brand"), tag("h1", title), *opening),
        tag("nav", *(tag("a", name, href=f"#{anchor}") for name, anchor in anchors.items())),
        tag(
            "main",
            *(
                tag("section", tag("h2", name), tag("div", *chapters[name], class_="cards"), id=id_)
                for name, id_ in anchors.items()
            ),
        ),
        tag("script", script),
    )
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n".encode(errors="replace")


def tiles(facts: Iterable[tuple[str, str, str]]) -> Markup:
    """Headline figures, each with a label above it and a remark below."""
    made = (
        tag("div", tag("dt", label), tag("dd", value), tag("dd", remark, class_="remark"))
        for label, value, remark in facts
    )
    return tag("dl", *made, class_="tiles")


def figure(plot: Plot) -> Markup:
    buttons = (tag("button", kind.upper(), data_save=kind) for kind in ("svg", "pdf"))
    return tag(
        "figure",
        tag("div", svg(plot.drawing), class_="scroll"),
        tag("figcaption", tag("span", *_prose(plot.caption)), *buttons),
        class_="card wide" if plot.drawing.width > WIDTH else "card",
        style=f"--natural: {plot.drawing.width:.0f}px",
        data_name=plot.name,
    )


def card(lines: Sequence[str], *, folded: bool = False) -> Markup:
    """A section of a summary: its title, then sentences and the Rows of tables."""
    blocks = []
    for is_table, group in groupby(lines[1:], lambda line: isinstance(line, Row)):
        if is_table:
            blocks.append(_table([row for row in group if isinstance(row, Row)]))
        else:
            blocks += [tag("p", *_prose(line.strip())) for line in group]
    if folded:
        return tag("details", tag("summary", *_prose(lines[0])), *blocks, class_="card wide")
    is_wide = any(isinstance(line, Row) and len(line) > NARROW_LETTERS for line in lines)
    return tag("div", tag("h3", *_prose(lines[0])), *blocks, class_="card" + " wide" * is_wide)


def _table(rows: Sequence[Row]) -> Markup:
    def row(line: Row, cell: str) -> Markup:
        made = []
        for index, text in enumerate(line.cells):
            content = _prose(text)
            if text in STATUSES and index and cell == "td":
                content = [tag("span", text, class_=f"status {STATUSES[text]}")]
            made.append(tag(cell, *content, class_="number" if index >= line.left else None))
        return tag("tr", *made)

    has_header = rows[0].left < len(rows[0].cells)
    made = [row(line, "td" if index or not has_header else "th") for index, line in enumerate(rows)]
    return tag("div", tag("table", *made, class_=None if has_header else "words"), class_="scroll")


def _prose(text: str) -> list[str]:
    """Text in which our commands, written in backticks, are set as code."""
    pieces = re.split(r"`(wavelut [^`]*)`", text)
    return [tag("code", piece) if index % 2 else piece for index, piece in enumerate(pieces)]
