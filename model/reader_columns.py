"""Cells of text as columns of numbers, and what else stood in them."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import Floats
from .errors import WavelutError
from .reader_layout import NUMBER, Layout

MAX_ROWS = 20_000_000
MAX_CELLS = 200_000_000
GAPS = ("", "?", "na", "n/a", "#n/a", "nan", "-nan", "null")
MAYBE_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2},[0-9]{3}$"
DECORATED_NUMBER = re.compile(r"[-+]?\d{1,3}([,.'\s]\d{3})+([.,]\d+)?|\([\d.,]+\)|[\d.,]+-")


class Cell(NamedTuple):
    row: int
    text: str


@dataclass(eq=False)
class Column:
    """A column, gathered block by block. `first` has the first cell of each notable kind."""

    name: str
    keeps_text: bool
    rows: int = 0
    numbers: int = 0
    words: int = 0
    first: dict[str, Cell] = field(default_factory=dict)
    _values: list[Floats] = field(default_factory=list)
    _texts: list[pa.Array] = field(default_factory=list)

    @property
    def values(self) -> Floats:
        """NaN where a cell is no number."""
        if len(self._values) > 1:
            self._values = [np.concatenate(self._values)]
        return self._values[0]

    @property
    def texts(self) -> pa.Array:
        return pc.utf8_trim_whitespace(pa.concat_arrays(self._texts))

    @property
    def is_text(self) -> bool:
        """Whether words are the rule here, and not strays among numbers."""
        return self.words > self.numbers and not DECORATED_NUMBER.fullmatch(self.first["word"].text)

    def extend(self, cells: pa.Array) -> None:
        try:
            # A copy lets Arrow give all its memory back once the file is read.
            values = pc.cast(cells, pa.float64()).to_numpy().copy()
        except pa.ArrowInvalid:
            values = None
        if values is None or not np.isfinite(values).all():
            values = self._sift(cells)
        if "point" not in self.first:
            self._note("point", cells, pc.match_substring(cells, "."))
        self._values.append(values)
        if self.keeps_text:
            self._texts.append(cells)
        self.numbers += int(np.count_nonzero(~np.isnan(values)))
        self.rows += len(cells)

    def _sift(self, cells: pa.Array) -> Floats:
        """The numbers among cells that are not all plain ones."""
        cells = pc.utf8_trim_whitespace(cells)
        numbers = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
        numbers = pc.if_else(pc.match_substring_regex(numbers, NUMBER), numbers, None)
        if "decimal comma" not in self.first:
            commas = pc.match_substring(numbers, ",")
            if self._note("comma", cells, commas):
                doubtful = pc.match_substring_regex(numbers, MAYBE_THOUSANDS)
                self._note("decimal comma", cells, pc.and_not(commas, doubtful))
        parsed = pc.cast(pc.replace_substring(numbers, ",", "."), pa.float64())
        values = parsed.to_numpy(zero_copy_only=False, writable=True)
        others = ~np.isfinite(values)
        if others.any():
            values[others] = np.nan
            words = pc.and_not(others, pc.is_in(pc.ascii_lower(cells), pa.array(GAPS)))
            self._note("word", cells, words)
            self.words += words.true_count
        return values

    def _note(self, kind: str, cells: pa.Array, matches: pa.BooleanArray) -> bool:
        """Remember the first cell of a kind. Tells whether any of these cells is of it."""
        if matches.true_count and kind not in self.first:
            index = pc.index(matches, True).as_py()
            self.first[kind] = Cell(self.rows + index, cells[index].as_py())
        return bool(matches.true_count)


def read_columns(
    layout: Layout, positions: Iterable[int], with_text: Collection[int] = ()
) -> dict[int, Column]:
    """The columns at `positions`. Those also in `with_text` keep their cells as written."""
    columns = {index: Column(layout.names[index], index in with_text) for index in positions}
    rows = 0
    for block in layout.blocks():
        rows += len(block[0])
        if rows > MAX_ROWS or rows * len(columns) > MAX_CELLS:
            raise WavelutError(
                f"{layout.path} is too large: the limits are {MAX_ROWS:,} rows and "
                f"{MAX_CELLS:,} cells"
            )
        for index, column in columns.items():
            column.extend(block[index])
    pa.default_memory_pool().release_unused()
    return columns


def check_numbers(layout: Layout, columns: Collection[Column]) -> None:
    """Refuse a word among numbers, and a comma or point that may mean thousands."""

    def first(kind: str) -> tuple[Cell, str] | None:
        found = ((column.first[kind], column.name) for column in columns if kind in column.first)
        return min(found, default=None)

    def place(cell: Cell, name: str) -> str:
        return f"{layout.where(cell.row)}: {cell.text[:40]!r} in column {name!r}"

    if word := first("word"):
        raise WavelutError(
            f"{place(*word)} is not a number. Write a finite number without units or thousands "
            "separators, or leave the cell empty"
        )
    comma, point = first("comma"), first("point")
    if comma and point:
        raise WavelutError(
            f"{place(*comma)} has a comma, but {point[0].text!r} in column {point[1]!r} has a "
            "point. Use one decimal mark and no thousands separators"
        )
    if comma and not first("decimal comma") and layout.separator != ";":
        raise WavelutError(
            f"{place(*comma)} may have a decimal comma or a thousands comma. Use a decimal point "
            "and no thousands separators"
        )
