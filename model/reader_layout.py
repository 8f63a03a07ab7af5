"""Where the table lies in a text file: its separator, its header and its rows of cells."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from statistics import median_low

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .errors import WavelutError

MAX_COLUMNS = 1024
SEPARATORS = ",;\t| "
HEAD_ROWS = 200
BLOCK_BYTES = 1 << 22
BLOCK_CELLS = 1 << 18
NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|[0-9]*[.,][0-9]+)([eE][-+]?[0-9]+)?$"

Record = tuple[int, list[str]]


def fold(name: str) -> str:
    """A name without what people vary: letter case, spacing and the form of its characters."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def listing(names: Sequence[str], most: int = 40) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def _records(path: Path, separator: str) -> Iterator[Record]:
    """Each row's line number and its cells, without the spaces around them."""
    line = 1
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
            for row in reader:
                yield line, list(map(str.strip, row))
                line = reader.line_num + 1
    except UnicodeDecodeError:
        raise WavelutError(f"{path} is not UTF-8 text: save it as CSV in UTF-8") from None
    except csv.Error as error:
        raise WavelutError(f"{path}, line {line}: {error}; is a quote left open?") from None


def _width(cells: list[str]) -> int:
    """The number of cells up to the last filled one."""
    return max(index for index, cell in enumerate(cells, 1) if cell)


def _all_numbers(cells: list[str]) -> bool:
    return all(re.match(NUMBER, cell) for cell in cells if cell)


def _mentions(cells: list[str], expected: Sequence[str]) -> bool:
    return not set(map(fold, cells)).isdisjoint(map(fold, expected))


def _header(head: list[Record], expected: Sequence[str]) -> Record:
    """Of the rows as wide as the table, the first with an expected name, or else the first."""
    width = median_low(_width(cells) for _, cells in head[len(head) // 2 :])
    wide = [record for record in head if _width(record[1]) >= width]
    above_numbers = takewhile(lambda record: not _all_numbers(record[1]), wide)
    return next((record for record in above_numbers if _mentions(record[1], expected)), wide[0])


def _plausibility(head: list[Record], expected: Sequence[str]) -> tuple[int, bool, bool]:
    """The right separator puts the most digits into numbers, under a header that fits them."""
    numbers = (cell for _, cells in head for cell in cells if re.match(NUMBER, cell))
    line, names = _header(head, expected)
    fits = all(_width(cells) <= len(names) for later, cells in head if later > line)
    return sum(map(str.isdigit, "".join(numbers))), _mentions(names, expected), fits


@dataclass(frozen=True)
class Layout:
    """A table whose rows start on line `start`. A column without a name has the name ''.

    In a table that is `timed`, or has one column, an empty line between rows is a row of gaps.
    """

    path: Path
    separator: str
    names: tuple[str, ...]
    start: int
    timed: bool = False

    @classmethod
    def of(cls, path: Path, expected: Sequence[str], *, timed: bool = False) -> "Layout":
        """The layout of a file. `expected` names tell the header from titles above it."""
        if not path.is_file():
            raise WavelutError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
        heads: dict[str, list[Record]] = {}
        for separator in SEPARATORS:
            try:
                rows = (record for record in _records(path, separator) if any(record[1]))
                heads[separator] = list(islice(rows, HEAD_ROWS))
            except WavelutError:
                if separator == SEPARATORS[-1] and not heads:
                    raise
        heads = {separator: head for separator, head in heads.items() if head}
        if not heads:
            raise WavelutError(f"{path} is empty")
        separator = max(heads, key=lambda separator: _plausibility(heads[separator], expected))
        line, names = _header(heads[separator], expected)
        if _all_numbers(names) and names != [str(index) for index in range(len(names))]:
            raise WavelutError(
                f"{path} has no header: above line {line} it needs a line with a name for each "
                f"of its {_width(names)} columns"
            )
        if names[0] == "#" and separator == " ":  # as numpy.savetxt marks a header
            names = names[1:]
        names[0] = names[0].removeprefix("# ")
        if len(names) > MAX_COLUMNS:
            raise WavelutError(f"{path} has {len(names):,} columns; the limit is {MAX_COLUMNS:,}")
        start = next((later for later, _ in heads[separator] if later > line), None)
        if start is None:
            raise WavelutError(f"{path} has a header and no rows")
        return cls(path, separator, tuple(names), start, timed)

    def find(self, name: str) -> int:
        """The position of a column. An exact name wins over one that is written another way."""
        found = [index for index, own in enumerate(self.names) if own == name] or [
            index for index, own in enumerate(self.names) if fold(own) == fold(name)
        ]
        if not found or not name:
            columns = listing([own for own in self.names if own])
            raise WavelutError(f"{self.path} has no column {name!r}; its columns are {columns}")
        if len(found) > 1:
            raise WavelutError(f"{self.path} has {len(found)} columns named {name!r}: rename them")
        return found[0]

    def where(self, row: int) -> str:
        """The file and line of a row, for a message."""
        line, _ = next(islice(self._rows(), row, None))
        return f"{self.path}, line {line}"

    def _rows(self) -> Iterator[Record]:
        gaps: list[Record] = []
        for line, cells in _records(self.path, self.separator):
            if line < self.start:
                continue
            if any(cells):
                yield from gaps
                gaps.clear()
                yield line, cells
            elif self.timed or len(self.names) == 1:
                gaps.append((line, [""] * len(self.names)))

    def blocks(self) -> Iterator[list[pa.Array]]:
        """The cells as text, column by column, some thousand rows at a time."""
        done = 0
        for block in self._blocks():
            for cells in block:
                self._check_quotes(cells, done)
            yield block
            done += len(block[0])

    def _check_quotes(self, cells: pa.Array, first_row: int) -> None:
        """Refuse a cell that holds a whole row: a stray quote has swallowed it."""
        text = bytes(cells.buffers()[2] or b"")
        if b"\n" in text or b"\r" in text:
            row = rf"[\r\n]([^\r\n]*[{self.separator}]){{{min(len(self.names) - 1, 100)}}}"
            if (index := pc.index(pc.match_substring_regex(cells, row), True).as_py()) >= 0:
                raise WavelutError(f"{self.where(first_row + index)}: a quote is left open")

    def _blocks(self) -> Iterator[list[pa.Array]]:
        done = 0
        if self.separator != " " and len(self.names) > 1:
            try:
                for block in self._regular_blocks():
                    yield block
                    done += len(block[0])
                return
            except pa.ArrowInvalid:
                pass  # Python's slower reader copes with uneven rows, or names the line.
        rows = islice(self._rows(), done, None)
        width, named = len(self.names), _width(list(self.names))
        while records := list(islice(rows, BLOCK_CELLS // width)):
            flat: list[str] = []
            for line, cells in records:
                if len(cells) < named or any(cells[width:]):
                    raise WavelutError(
                        f"{self.path}, line {line}: {_width(cells)} cells under {named} column "
                        f"names, with {self.separator!r} between them"
                    )
                flat += cells[:width] + [""] * (width - len(cells))
            yield [pa.array(flat[column::width], pa.string()) for column in range(width)]

    def _regular_blocks(self) -> Iterator[list[pa.Array]]:
        """Blocks from Arrow's reader, which needs the same number of cells in every row."""
        with self.path.open(encoding="utf-8", newline="") as text:
            offset = sum(len(line.encode()) for line in islice(text, self.start - 1))
            if f'{self.separator} "' in text.readline():
                raise pa.ArrowInvalid("a quote after a space would be taken for text")
        keys = [str(index) for index in range(len(self.names))]
        with pa.OSFile(str(self.path)) as file:
            file.seek(offset)
            for batch in pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(column_names=keys, block_size=BLOCK_BYTES),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=not self.timed,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
            ):
                block = _without_empty_rows(batch.columns)
                if self.timed and sum(map(len, block[:1])) < len(batch):
                    raise pa.ArrowInvalid("only the rows that follow tell a gap from the end")
                if block:
                    yield block


def _without_empty_rows(block: list[pa.Array]) -> list[pa.Array]:
    filled = pa.scalar(False)
    for cells in block:
        filled = pc.or_(filled, pc.not_equal(pc.utf8_trim_whitespace(cells), ""))
        if pc.all(filled).as_py():
            return block
    return [cells.filter(filled) for cells in block] if pc.any(filled).as_py() else []
