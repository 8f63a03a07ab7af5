"""What every format gives: named columns, block by block."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from wavelut.model.errors import WavelutError

MAX_COLUMNS = 1024
BLOCK_CELLS = 1 << 18
NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|[0-9]*[.,][0-9]+)([eE][-+]?[0-9]+)?$"
_NUMBER = re.compile(NUMBER)
GAPS: tuple[str, ...] = ("", "?", "na", "n/a", "#n/a", "nan", "-nan", "null")
GAPS += ("#div/0!", "#value!", "#ref!", "#num!", "#name?")  # a spreadsheet's errors

Names = str | Sequence[str]
Note = Callable[[str], None]


@dataclass(frozen=True)
class Query:
    """What is wanted of a file, and what the user has said about it.

    The `expected` names tell the header from titles, and the table from others in the file. If they
    are `typed` by the user, a small number may rather be a column's position. `per_row` says that
    each row gets a result, also an empty one.
    """

    expected: Sequence[str] = ()
    typed: bool = False
    timed: bool = False
    per_row: bool = False
    missing: Sequence[str] = ()
    encoding: str | None = None
    sheet: str | None = None
    decimal: str | None = None

    @cached_property
    def _folded(self) -> set[str]:
        return set(map(fold, self.expected))

    def mentions(self, names: Sequence[str]) -> int:
        """How many of these names are expected."""
        positions = map(str, range(len(names) + 1 if self.typed else 0))
        return len(self._folded.intersection(map(fold, set(names))).difference(positions))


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
    """A table in a file. A column without a name has the name ''.

    `units` and `radixes` are by position. The last `settings` columns come from lines between the
    rows. `notes` tells the user what was chosen or passed over.
    """

    path: Path
    query: Query
    names: tuple[str, ...]
    units: dict[int, str] = field(default_factory=dict, kw_only=True)
    radixes: dict[int, int] = field(default_factory=dict, kw_only=True)
    settings: int = field(default=0, kw_only=True)
    notes: list[str] = field(default_factory=list, kw_only=True)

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

    @property
    def points_are_decimal(self) -> bool:
        return True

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


def check_width(path: Path, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise WavelutError(f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.match(cell.replace("\N{MINUS SIGN}", "-")))
