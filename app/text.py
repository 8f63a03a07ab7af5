"""Names, figures and tables as text for the terminal."""

from collections.abc import Iterable


class Row(str):
    """A line of a table, which keeps its cells so that the page can show it as HTML."""

    cells: list[str]
    left: int


def plain(text: str) -> str:
    """Text from a user's table, with any control characters escaped."""
    return text if text.isprintable() else repr(text)


def names(texts: Iterable[str]) -> str:
    return ", ".join(map(plain, texts))


def table(rows: list[list[str]], left: int = 1) -> list[str]:
    """Indented columns, of which the first `left` are aligned to the left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = [str.ljust] * left + [str.rjust] * (len(widths) - left)
    lines: list[str] = []
    for cells in rows:
        padded = (align(cell, w) for cell, align, w in zip(cells, aligns, widths, strict=True))
        line = Row(f"  {'  '.join(padded)}".rstrip())
        line.cells, line.left = cells, left
        lines.append(line)
    return lines


def error(value: float | None) -> str:
    return "" if value is None else f"{value:#.4g}".rstrip(".")


def percent(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}%"
