"""What the first rows of a file say about its table: its names, its units and its radixes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile, zip_longest
from pathlib import Path
from statistics import median_low

from wavelut.model.errors import WavelutError

from .layout import GAPS, MAX_COLUMNS, Query, check_width, is_number, numbered

HEAD_ROWS = 200
# How many rows show what a column holds.
SAMPLED_ROWS = 20
COMMENT_MARKS = ("#", "//", "%", "!")
RADIXES = {"binary": 2, "bin": 2, "octal": 8, "oct": 8, "hex": 16, "hexadecimal": 16}
RADIXES |= dict.fromkeys(("signed", "unsigned", "decimal", "dec", "real", "ascii"), 10)
# A number in any dress, as opposed to a unit such as 1/s.
_FIGURE = re.compile(r"\W{0,3}\d(?![/\d]*[/^])")
_NAMES_UNITS = re.compile(r"(\b|_)units?(\b|_)", re.IGNORECASE)
_BUS = re.compile(r"\[(\d{1,3}):(\d{1,3})\]$")

# A row's line number, and its cells without the spaces around them.
Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Header:
    """`captions` are the rows from the names to the data, and `end` is the line of the last.

    A row has at least `width` cells. In an `aligned` table spaces part them, also those of a
    sentence. A mark such as `#` starts a comment, unless all rows start with one.
    """

    names: tuple[str, ...]
    end: int
    width: int
    aligned: bool
    starts_with_text: bool
    has_comments: bool
    captions: list[list[str]] = field(default_factory=list)
    units: dict[int, str] = field(default_factory=dict)
    radixes: dict[int, int] = field(default_factory=dict)

    @property
    def is_ragged(self) -> bool:
        return self.width < filled_width(self.names)

    def is_remark(self, cells: list[str], *, after_remark: bool = False) -> bool:
        """Whether a line is a comment, a sentence, a setting, or the header once more."""
        if not is_word(cells[0]):
            return False
        if is_comment(cells):
            return self.has_comments
        width, has_number = filled_width(cells), any(map(is_number, cells))
        if cells[:width] in self.captions:
            return True
        if self.starts_with_text:
            return len(cells) < self.width and not has_number
        is_sentence = " " in cells[0] and cells[0][0].isalpha() if not self.aligned else width > 1
        is_misfit = not self.width <= width <= len(self.names)
        return is_misfit or after_remark or (is_sentence and not has_number)


def head_of(records: Iterator[Record]) -> list[Record]:
    """The first rows that are not empty."""
    return list(islice((record for record in records if any(record[1])), HEAD_ROWS))


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last filled one."""
    return next(count for count in range(len(cells), 0, -1) if cells[count - 1])


def is_word(cell: str) -> bool:
    return not is_number(cell) and cell.lower() not in GAPS


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(COMMENT_MARKS) and is_word(cells[0])


def top_row(head: list[Record], query: Query) -> Record:
    """Of the rows as wide as the table, the one with the expected names, or else the first."""
    width = median_low(filled_width(cells) for _, cells in head[len(head) // 2 :])
    wide = [record for record in head if filled_width(record[1]) >= width]
    above = list(takewhile(lambda row: not all(map(is_number, filter(None, row[1]))), wide))
    counts = [query.mentions(cells) for _, cells in above]
    if not any(counts):
        return next((record for record in wide if not is_comment(record[1])), wide[0])
    best = [at for at, count in enumerate(counts) if count == max(counts)]
    # Settings further up may name a channel too, and so may a unit just below its name.
    apart = [at for at in best if at - 1 not in best and not any(map(is_number, above[at][1]))]
    return above[apart[-1] if apart and len(above) < len(wide) else best[0]]


def header_of(path: Path, head: list[Record], query: Query, *, aligned: bool) -> Header:
    line, cells = _names_row(head, query, aligned)
    check_width(path, filled_width(cells))
    below = [record for record in head if record[0] > line]
    rows, captions = [row for _, row in below], []
    if _is_data(cells, rows) and not query.mentions(cells):
        first = next(at for at, row in head if at == line or _is_like(row, cells))
        rows = [row for at, row in head if at >= first]
        names = numbered(
            max(filled_width(row) for row in rows if not is_comment(row) or row == cells)
        )
        end = first - 1
    elif not below:
        raise WavelutError(f"{path} has a header and no rows")
    else:
        names = tuple(cells[:MAX_COLUMNS])
        count = _count_captions(rows)
        captions, rows = [cells, *rows[:count]], rows[count:]
        end = below[count - 1][0] if count else line
    has_comments = not all(map(is_comment, rows))
    rows = [row for row in rows if not (has_comments and is_comment(row))]
    longest = median_low(map(len, rows))
    # Names may stand above settings, or above a column that is never written.
    width = filled_width(names) if aligned else min(filled_width(names), max(longest, 2))
    rows = [row for row in rows if len(row) >= width] or rows
    # A setting above the names may give the units too, after its own name.
    above = [["", *row[1:]] for at, row in head if at < line and _NAMES_UNITS.search(row[0])]
    stated = captions[1:] or [row for row in above[-1:] if len(row) >= width and not aligned]
    units, radixes = _units_and_radixes(names, stated, rows)
    starts_with_text = 0 in radixes or 2 * sum(is_word(row[0]) for row in rows) > len(rows)
    starts_with_text |= all(row[0] == "" or is_word(row[0]) for row in rows) and not captions
    captions = [row[: filled_width(row)] for row in captions if any(map(is_number, rows[0]))]
    return Header(
        names, end, width, aligned, starts_with_text, has_comments, captions, units, radixes
    )


def _names_row(head: list[Record], query: Query, aligned: bool) -> Record:
    """The top row. It may be the last of the leading comments, as numpy.savetxt writes names."""
    line, cells = top_row(head, query)
    leading = list(takewhile(lambda record: is_comment(record[1]), head))
    if 0 < len(leading) < len(head) and (is_comment(cells) or line == head[len(leading)][0]):
        at, names = (line, cells) if is_comment(cells) else leading[-1]
        is_marked = aligned and names[0] in COMMENT_MARKS
        names = names[1:] if is_marked else [names[0].removeprefix("# "), *names[1:]]
        following = head[len(leading)][1]
        fits = any(names) and filled_width(names) == filled_width(following)
        is_heading = fits and not any(map(is_number, names)) and _is_data(following, [])
        if query.mentions(names) or (is_heading and not (aligned and query.typed)):
            return at, names
        if is_comment(cells):
            return head[len(leading)]
    return line, cells


def _count_captions(rows: list[list[str]]) -> int:
    """How many of the rows below the names hold units, radixes or settings."""
    body = rows[len(rows) // 2 :][:SAMPLED_ROWS]
    columns = [[row[at] for row in body if at < len(row)] for at in range(max(map(len, body)))]
    numeric = [at for at, cells in enumerate(columns) if 2 * sum(map(is_number, cells)) > len(body)]

    def holds_units(row: list[str]) -> bool:
        over_numbers = [row[at] for at in numeric if at < len(row)]
        has_label = any(
            is_word(cell) and cell in own for cell, own in zip(row, columns, strict=False)
        )
        is_short = len(row) < min(map(len, body)) or "=" in row[0] or is_comment(row)
        is_words = any(map(is_word, over_numbers)) and not any(map(_FIGURE.match, over_numbers))
        return _holds_radixes(row) or (is_words and not has_label and not is_short)

    def holds_setting(row: list[str]) -> bool:
        return 0 in numeric and is_word(row[0]) and "=" not in row[0] and not is_comment(row)

    found = list(takewhile(lambda row: holds_units(row) or holds_setting(row), rows[:-1]))
    # A lone word in the first row is rather a mistake.
    return len(found) if len(found) > 1 or any(map(holds_units, found)) else 0


def _holds_radixes(row: list[str]) -> bool:
    words = [cell.split()[-1].lower() for cell in row if cell]
    return 2 * sum(word in RADIXES for word in words) > len(words)


def _units_and_radixes(
    names: Sequence[str], captions: list[list[str]], rows: list[list[str]]
) -> tuple[dict[int, str], dict[int, int]]:
    """By position. Without a row of radixes, words of a fixed number of digits show theirs."""
    stated = next(filter(_holds_radixes, captions), None)
    unit_rows = [row for row in captions if row is not stated and not any(map(is_number, row[:2]))]
    units = {at: cell.strip("[]()")[:40] for at, cell in enumerate([*unit_rows, []][0])}
    units = {at: unit for at, unit in units.items() if is_word(unit) and unit.strip("-=:")}
    if stated:
        found = [RADIXES.get(["", *cell.lower().split()][-1], 10) for cell in stated]
    else:
        found = list(map(_radix, names, zip_longest(*rows, fillvalue="")))
    return units, {at: radix for at, radix in enumerate(found) if radix != 10}


def _radix(name: str, cells: Sequence[str]) -> int:
    cells = list(filter(None, cells))
    if not cells or not cells[0].isalnum() or len(set(map(len, cells))) > 1:
        return 10
    digits, length = "".join(cells), len(cells[0])
    if length == 1 and digits.isdigit():
        return 10
    bits = abs(int(bus[1]) - int(bus[2])) + 1 if (bus := _BUS.search(name)) else None
    is_padded = any(cell[0] == "0" for cell in cells)
    if set(digits) <= set("01") and (length == bits or (is_padded and len(set(cells)) > 3)):
        return 2
    bare = [cell.removesuffix("h") for cell in cells]
    if not re.fullmatch("[0-9a-f]+|[0-9A-F]+", "".join(bare)):
        return 10
    decimal = sum(map(str.isdigit, bare))
    if bits and length == -(-bits // 4):
        return 16 if is_padded or decimal < len(cells) else 10
    # Among labels such as A1 none is a number, and among numbers a mistyped cell is rare.
    is_mixed = 0.05 < decimal / len(cells) < 0.8 and len(set(cells)) > 8
    return 16 if is_mixed and length <= 8 and not all(map(is_number, bare)) else 10


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has numbers, and no word above a number. Names may count from 0 or from 1."""
    filled, below = list(filter(None, cells)), below[:SAMPLED_ROWS]
    counting = [str(index) for index in range(len(filled) + 1)]
    if filled == counting[:-1] or not any(map(is_number, cells)):
        return False
    if filled == counting[1:] and len(filled) > 2 and any("." in row[0] for row in below):
        return False
    words = [at for at, cell in enumerate(cells) if is_word(cell)]
    return not any(is_number(row[at]) for row in below for at in words if at < len(row))


def _is_like(row: list[str], model: list[str]) -> bool:
    """Whether a row is data of the same length as the row `model`."""
    return len(row) == len(model) and not is_comment(row) and _is_data(row, [model])
