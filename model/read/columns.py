"""Cells as columns of numbers or of labels, and what else stood in them."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelut.model.arrays import Floats, Mask
from wavelut.model.errors import WavelutError

from .categories import MAX_LABELS, finder, identity
from .layout import GAPS, NUMBER, TableLayout

MAX_ROWS = 20_000_000
MAX_CELLS = 200_000_000
# One label may be written in several ways.
MAX_SPELLINGS = 4 * MAX_LABELS
NO_LABEL = ("", "?")
MAYBE_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2},[0-9]{3}$"
DECORATED_NUMBER = re.compile(
    r"[-+]?\d{1,3}([,.'’\s]\d{3})+([.,]\d+)?|\([\d.,]+\)|[\d.,]+-"  # noqa: RUF001
    r"|[-+]?[$€£¥]\s*[-+]?[\d.,]+|[-+]?[\d.,]+\s*[%$€£¥]"
)
ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?$"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"\d{{4}}[-/]\d\d\b|\d{{1,4}}[-/.]\d\d?[-/.]\d\d|\d\d?:\d\d"
    rf"|\d\d?[-. ]+{_MONTH}[-., ]+\d|{_MONTH}[-. ]+\d\d?\b",
    re.IGNORECASE,
)


class StrayCell(NamedTuple):
    row: int
    text: str


@dataclass(eq=False)
class Column:
    """A column, gathered block by block.

    `first` has the first cell of each notable kind (a word, a date, a comma, a point), for error
    messages. `spellings` numbers its distinct texts while they are few; they are not collected if
    the column starts with numbers alone and is not `labelled`. A column that the user `asked` for
    may hold ISO dates, which become days since 1970.
    """

    name: str
    labelled: bool = False
    asked: bool = False
    rows: int = 0
    numbers: int = 0
    words: int = 0
    first: dict[str, StrayCell] = field(default_factory=dict)
    spellings: dict[str, int] = field(default_factory=dict)
    _values: list[Floats] = field(default_factory=list)
    _spelled: list[np.ndarray] = field(default_factory=list)

    @property
    def values(self) -> Floats:
        """NaN where a cell is no number."""
        if len(self._values) > 1:
            self._values = [np.concatenate(self._values)]
        return self._values[0]

    @property
    def is_text(self) -> bool:
        """Whether this is a column of words, as opposed to numbers with a few stray words."""
        return self.words > self.numbers and not DECORATED_NUMBER.fullmatch(self.first["word"].text)

    @property
    def is_date(self) -> bool:
        return self.is_text and bool(DATE.match(self.first["word"].text))

    @property
    def has_few_labels(self) -> bool:
        return 0 < len(self.spellings) <= MAX_SPELLINGS

    def labels(self, rows: Mask | slice = slice(None)) -> tuple[str, ...]:
        """The labels on these rows, sorted, each as it was first written."""
        written = self._written()
        distinct: dict[tuple[float, str], str] = {}
        for index in np.unique(self._indices()[rows]):
            if label := written[index]:
                distinct.setdefault(identity(label), label)
        return tuple(distinct[key] for key in sorted(distinct))

    def codes(self, labels: Sequence[str]) -> Floats:
        """Each row's position among `labels`: NaN for a gap, and -1 for any other label."""
        find = finder(labels)
        codes = [
            code if (code := find(text)) is not None else -1 if label else np.nan
            for text, label in zip(self.spellings, self._written(), strict=True)
        ]
        return np.array(codes, float)[self._indices()]

    def text(self, row: int) -> str:
        return self._written()[self._indices()[row]][:40]

    def _indices(self) -> np.ndarray:
        return np.concatenate(self._spelled)

    def _written(self) -> list[str]:
        # Among words NA may be a label. Among numbers it is a gap.
        gaps = NO_LABEL if self.words else GAPS
        return ["" if label.lower() in gaps else label for label in self.spellings]

    def extend(self, cells: pa.Array) -> None:
        try:
            # A copy lets Arrow give all its memory back once the file is read.
            values = np.array(pc.cast(cells, pa.float64()))
        except pa.ArrowInvalid:
            values = None
        if values is None or not np.isfinite(values).all():
            values = self._sift(_trimmed(cells))
        if "point" not in self.first and cells.type == pa.string() and "date" not in self.first:
            self._note("point", cells, pc.match_substring(cells, "."))
        self._values.append(values)
        self.numbers += int(np.count_nonzero(~np.isnan(values)))
        may_be_labels = self.labelled or self.words or not self.numbers
        if self.has_few_labels or (may_be_labels and not self.rows):
            self._spell(_trimmed(cells))
        self.rows += len(cells)

    def _spell(self, cells: pa.Array) -> None:
        encoded = cells.dictionary_encode()
        distinct = encoded.dictionary[: MAX_SPELLINGS + 1].to_pylist()
        indices = [self.spellings.setdefault(text, len(self.spellings)) for text in distinct]
        if self.has_few_labels:
            self._spelled.append(np.array(indices, np.int16)[encoded.indices])

    def _sift(self, cells: pa.Array) -> Floats:
        """The numbers among cells that are not all plain ones."""
        may_be_dates = self.asked and not self.labelled and not self.numbers
        if may_be_dates and not pc.match_substring_regex(cells, NUMBER).true_count:
            self._note("date", cells, pc.match_substring_regex(cells, ISO_DATE))
        values = _days(cells) if "date" in self.first else self._numbers(cells)
        others = ~np.isfinite(values)
        if others.any():
            values[others] = np.nan
            words = pc.and_not(others, pc.is_in(pc.ascii_lower(cells), pa.array(GAPS)))
            self._note("word", cells, words)
            self.words += words.true_count
        return values

    def _numbers(self, cells: pa.Array) -> Floats:
        numbers = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
        numbers = pc.if_else(pc.match_substring_regex(numbers, NUMBER), numbers, None)
        if "decimal comma" not in self.first:
            commas = pc.match_substring(numbers, ",")
            if self._note("comma", cells, commas):
                doubtful = pc.match_substring_regex(numbers, MAYBE_THOUSANDS)
                self._note("decimal comma", cells, pc.and_not(commas, doubtful))
        return np.array(pc.cast(pc.replace_substring(numbers, ",", "."), pa.float64()))

    def _note(self, kind: str, cells: pa.Array, matches: pa.BooleanArray) -> bool:
        """Remember the first cell of a kind. Tells whether any of these cells is of it."""
        if matches.true_count and kind not in self.first:
            index = pc.index(matches, True).as_py()
            self.first[kind] = StrayCell(self.rows + index, cells[index].as_py())
        return bool(matches.true_count)


def _days(cells: pa.Array) -> Floats:
    dates = pc.if_else(pc.match_substring_regex(cells, ISO_DATE), cells, None)
    moments = np.array(dates.cast(pa.timestamp("ns")))
    return (moments - np.datetime64(0, "ns")) / np.timedelta64(1, "D")


def _trimmed(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))


def fill(
    layout: TableLayout, columns: Mapping[int, Column], check: Callable[[], None] = lambda: None
) -> int:
    """Read the column at each position, and count the rows. `check` may refuse after any block."""
    if layout.is_longer(min(MAX_ROWS, MAX_CELLS // max(len(columns), 1))):
        raise WavelutError(
            f"{layout.path} is too large: the limits are {MAX_ROWS:,} rows and {MAX_CELLS:,} cells"
        )
    rows = 0
    for block in layout.blocks():
        rows += len(block[0])
        for position, column in columns.items():
            column.extend(block[position])
        check()
    pa.default_memory_pool().release_unused()
    if not rows:
        raise WavelutError(f"{layout.path} has no rows")
    return rows


def check_numbers(layout: TableLayout, columns: Collection[Column]) -> None:
    """Refuse a word among numbers, and a comma or point that may mean thousands."""

    def first(kind: str) -> tuple[StrayCell, str] | None:
        found = ((column.first[kind], column.name) for column in columns if kind in column.first)
        return min(found, default=None)

    def place(cell: StrayCell, name: str) -> str:
        return f"{layout.where(cell.row)}: {cell.text[:40]!r} in column {name!r}"

    if (word := first("word")) and DATE.match(word[0].text):
        raise WavelutError(
            f"{place(*word)} is not a number. Dates are read only in a column that holds nothing "
            "else, and as in 2024-01-31 or 2024-01-31 14:30:00"
        )
    if word:
        raise WavelutError(
            f"{place(*word)} is not a number. Write a finite number without units or thousands "
            "separators, or leave the cell empty. --ignore leaves a column out"
        )
    comma, point = first("comma"), first("point")
    if comma and point:
        raise WavelutError(
            f"{place(*comma)} has a comma, but {point[0].text!r} in column {point[1]!r} has a "
            "point. Use one decimal mark and no thousands separators"
        )
    if comma and not first("decimal comma") and not layout.commas_are_decimal:
        raise WavelutError(
            f"{place(*comma)} may have a decimal comma or a thousands comma. Use a decimal point "
            "and no thousands separators"
        )
