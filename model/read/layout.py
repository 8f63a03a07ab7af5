"""Where a table lies in a file: its header, its columns and its rows of cells."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from statistics import median_low

import pyarrow as pa

from wavelut.model.errors import WavelutError

MAX_COLUMNS = 1024
HEAD_ROWS = 200
BLOCK_CELLS = 1 << 18
NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|[0-9]*[.,][0-9]+)([eE][-+]?[0-9]+)?$"
GAPS = ("", "?", "na", "n/a", "#n/a", "nan", "-nan", "null")

# A row's line number, and its cells without the spaces around them.
Record = tuple[int, list[str]]
Names = str | Sequence[str]


def fold(name: str) -> str:
    """A name without what people vary: letter case, spacing and the form of its characters."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def listing(names: Sequence[str], most: int = 40) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def numbered(count: int) -> tuple[str, ...]:
    """The names of columns without a header."""
    return tuple(f"column {number}" for number in range(1, count + 1))


@dataclass(frozen=True)
class TableLayout(ABC):
    """A table in a file. A column without a name has the name ''."""

    path: Path
    names: tuple[str, ...]

    def __post_init__(self) -> None:
        check_width(self.path, len(self.names))

    @abstractmethod
    def blocks(self) -> Iterator[list[pa.Array]]:
        """The cells as text or as numbers, column by column, some thousand rows at a time."""

    @abstractmethod
    def is_longer(self, rows: int) -> bool:
        """Whether there are more rows than these, found without reading their cells."""

    @property
    def has_header(self) -> bool:
        return self.names != numbered(len(self.names))

    @property
    def commas_are_decimal(self) -> bool:
        return False

    def where(self, row: int) -> str:
        """The place of a row, for a message."""
        return f"{self.path}, row {row + 1}"

    def find(self, name: str) -> int:
        """The position of a column."""
        found = self._matches(name)
        if not found:
            columns = listing([own for own in self.names if own])
            why = "its" if self.has_header else "it has no header, so its"
            raise WavelutError(f"{self.path} has no column {name!r}; {why} columns are {columns}")
        if len(found) > 1:
            raise WavelutError(f"{self.path} has {len(found)} columns named {name!r}: rename them")
        return found[0]

    def find_all(self, names: Names) -> list[int]:
        """The positions of columns whose names may be joined by commas, and may hold some."""
        parts = as_list(names)
        if all(map(self._matches, parts)):
            return list(map(self.find, parts))
        parts, positions = ",".join(parts).split(","), []
        while parts:
            runs = [",".join(parts[:count]).strip() for count in range(len(parts), 0, -1)]
            name = next(filter(self._matches, runs), runs[-1])
            positions.append(self.find(name))
            del parts[: name.count(",") + 1]
        return positions

    def _matches(self, name: str) -> list[int]:
        """An exact name wins over one that is written another way."""
        if name.isdigit() and not self.has_header:
            name = f"column {name}"
        for spelling in str, fold:
            wanted = spelling(name)
            if found := [at for at, own in enumerate(self.names) if spelling(own) == wanted != ""]:
                return found
        return []


@dataclass(frozen=True)
class Grid(TableLayout):
    """A table as people lay it out, in text or on a sheet. Its rows start on line `start`.

    In one that is `timed`, or has one column, an empty line between rows is a row of gaps.
    """

    start: int
    timed: bool

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Every line of the file."""

    @property
    def keeps_gaps(self) -> bool:
        return self.timed or len(self.names) == 1

    def where(self, row: int) -> str:
        line, _ = next(islice(self._rows(), row, None))
        return f"{self.path}, line {line}"

    def blocks(self) -> Iterator[list[pa.Array]]:
        return self._blocks_from(0)

    def _blocks_from(self, first_row: int) -> Iterator[list[pa.Array]]:
        rows = islice(self._rows(), first_row, None)
        width, named = len(self.names), filled_width(self.names)
        while records := list(islice(rows, BLOCK_CELLS // width)):
            flat: list[str] = []
            for line, cells in records:
                if len(cells) < named or any(cells[width:]):
                    raise WavelutError(
                        f"{self.path}, line {line}: {filled_width(cells)} cells under {named} "
                        "column names"
                    )
                flat += cells[:width] + [""] * (width - len(cells))
            yield [pa.array(flat[column::width], pa.string()) for column in range(width)]

    def _rows(self) -> Iterator[Record]:
        gaps: list[int] = []
        for line, cells in self.records():
            if line < self.start:
                continue
            if any(cells):
                yield from ((gap, [""] * len(self.names)) for gap in gaps)
                gaps.clear()
                yield line, cells
            elif self.keeps_gaps:
                gaps.append(line)


def check_width(path: Path, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise WavelutError(f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}")


def head_of(records: Iterator[Record]) -> list[Record]:
    """The first rows that are not empty."""
    return list(islice((record for record in records if any(record[1])), HEAD_ROWS))


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last filled one."""
    return max(index for index, cell in enumerate(cells, 1) if cell)


def is_number(cell: str) -> bool:
    return bool(re.match(NUMBER, cell.replace("\N{MINUS SIGN}", "-")))


def mentions(cells: list[str], expected: Sequence[str]) -> bool:
    """Whether a row holds an expected name. A small number may rather be a column's position."""
    positions = set(map(str, range(len(cells) + 1)))
    return bool(set(map(fold, cells)) & set(map(fold, expected)) - positions)


def top_row(head: list[Record], expected: Sequence[str]) -> Record:
    """Of the rows as wide as the table, the first with an expected name, or else the first."""
    width = median_low(filled_width(cells) for _, cells in head[len(head) // 2 :])
    wide = [record for record in head if filled_width(record[1]) >= width]
    above_numbers = takewhile(lambda record: not all(map(is_number, filter(None, record[1]))), wide)
    return next((record for record in above_numbers if mentions(record[1], expected)), wide[0])


def names_and_start(
    path: Path, head: list[Record], expected: Sequence[str]
) -> tuple[tuple[str, ...], int]:
    """The names of the columns, and the line of the first row."""
    line, cells = top_row(head, expected)
    check_width(path, filled_width(cells))
    below = [record for record in head if record[0] > line]
    if _is_data(cells, [row for _, row in below]) and not mentions(cells, expected):
        first = next(at for at, row in head if at == line or _is_like(row, cells))
        return numbered(max(filled_width(row) for at, row in head if at >= line)), first
    if not below:
        raise WavelutError(f"{path} has a header and no rows")
    return (cells[0].removeprefix("# "), *cells[1:MAX_COLUMNS]), below[0][0]


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has numbers, and no word above a number. pandas names columns 0, 1, 2..."""
    filled = list(filter(None, cells))
    if filled == [str(index) for index in range(len(filled))] or not any(map(is_number, cells)):
        return False
    words = [k for k, cell in enumerate(cells) if not is_number(cell) and cell.lower() not in GAPS]
    return not any(is_number(row[at]) for row in below[:20] for at in words if at < len(row))


def _is_like(row: list[str], model: list[str]) -> bool:
    """Whether a row is data of the same length as the row `model`."""
    return len(row) == len(model) and _is_data(row, [model])
