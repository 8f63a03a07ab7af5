"""Tables of delimited or aligned text, also compressed."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, open_csv

from wavelut.model.errors import WavelutError

from .grid import Grid
from .header import COMMENT_MARKS, Record, filled_width, head_of, is_word, top_row
from .layout import NUMBER, Query

SEPARATORS = ",;\t| "
MAX_LINE = 1 << 20
BLOCK_BYTES = 1 << 22
_STARTS_NUMBER = np.isin(np.arange(256), list(b"+-.0123456789"))


@dataclass(frozen=True)
class TextFile(Grid):
    separator: str

    @classmethod
    def of(cls, path: Path, query: Query) -> "TextFile":
        with _open(path, query) as file:
            lines = io.StringIO(file.read(MAX_LINE), newline="").readlines()
            if file.read(1) and not (lines := lines[:-1]):
                raise _too_wide(path)
        heads: dict[str, list[Record]] = {}
        top = "".join(lines)
        # Those that the file lacks all give the same single column.
        lacking = [separator for separator in SEPARATORS if separator not in top]
        tried = [separator for separator in SEPARATORS if separator not in lacking[1:]]
        for separator in tried:
            try:
                if head := head_of(_records(path, lines, separator)):
                    heads[separator] = head
            except WavelutError:
                if separator == tried[-1] and not heads:
                    raise
        if not heads:
            raise WavelutError(f"{path} is empty")
        separator = max(heads, key=lambda separator: _plausibility(heads[separator], query))
        head = heads[separator]
        return cls.under(path, query, head, aligned=separator == " ", separator=separator)

    @property
    def commas_are_decimal(self) -> bool:
        return self.separator == ";"

    @property
    def points_are_decimal(self) -> bool:
        return self.separator == ","

    def records(self) -> Iterator[Record]:
        return _records(self.path, _lines(self.path, self.query), self.separator)

    def is_longer(self, rows: int) -> bool:
        with pa.input_stream(self.path) as file:
            lines = 1 - self.start
            while lines <= rows and (chunk := file.read(BLOCK_BYTES)):
                lines += chunk.count(b"\n") or chunk.count(b"\r")
                if len(chunk) > MAX_LINE and not re.search(rb"[\r\n]", chunk):
                    raise _too_wide(self.path)
        return lines > rows

    def blocks(self) -> Iterator[list[pa.Array]]:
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
        starts_with_gap = self.query.per_row and self.start > self.header.end + 1
        if not (self.header.aligned or self.header.is_ragged or self.settings or starts_with_gap):
            try:
                for block in self._regular_blocks():
                    yield block
                    done += len(block[0])
                return
            except pa.ArrowInvalid:
                pass  # Python's slower reader copes with uneven rows, or names the line.
        yield from self._blocks_from(done)

    def _regular_blocks(self) -> Iterator[list[pa.Array]]:
        """Blocks from Arrow's reader, which needs the same number of cells in every row."""
        if f'{self.separator} "' in next(
            islice(_lines(self.path, self.query), self.start - 1, None)
        ):
            raise pa.ArrowInvalid("a quote after a space would be taken for text")
        keys = [str(index) for index in range(len(self.names))]
        read = ReadOptions(column_names=keys, block_size=BLOCK_BYTES, skip_rows=self.start - 1)
        read.encoding = self.query.encoding or "utf8"
        parse = ParseOptions(delimiter=self.separator, newlines_in_values=True)
        parse.ignore_empty_lines = not self.keeps_gaps
        convert = ConvertOptions(column_types=dict.fromkeys(keys, pa.string()))
        with pa.input_stream(self.path) as file:
            for batch in open_csv(file, read, parse, convert):
                block = _without_empty_rows(batch.columns)
                has_empty_rows = sum(map(len, block[:1])) < len(batch)
                if has_empty_rows and (self.keeps_gaps or self.query.per_row):
                    raise pa.ArrowInvalid("only the rows that follow tell a gap from the end")
                if block and self._may_hold_remarks(block[0]):
                    raise pa.ArrowInvalid("only whole rows tell remarks from data")
                if block:
                    yield block

    def _may_hold_remarks(self, first_cells: pa.Array) -> bool:
        """A quick look at the first column, and at first only at each cell's first byte."""
        _, offsets, text = first_cells.buffers()
        if not text:
            return False
        starts = np.frombuffer(offsets, np.int32)[first_cells.offset :][: len(first_cells)]
        initials = np.frombuffer(text, np.uint8).take(starts, mode="clip")
        odd = first_cells.filter(pa.array(~_STARTS_NUMBER[initials]))
        odd = pc.utf8_trim_whitespace(odd)
        if self.header.starts_with_text:
            marked = f"^({'|'.join(COMMENT_MARKS)})"
            heading = pc.equal(odd, self.names[0]).true_count if self.names[0] else 0
            return bool(heading or pc.match_substring_regex(odd, marked).true_count)
        words = odd.filter(pc.invert(pc.match_substring_regex(odd, NUMBER)))
        return any(map(is_word, words.unique().to_pylist()))


def _open(path: Path, query: Query) -> io.TextIOWrapper:
    try:
        encoding = codecs.lookup(query.encoding or "utf-8").name
        encoding = "utf-8-sig" if encoding == "utf-8" else encoding
        return io.TextIOWrapper(pa.input_stream(path), encoding=encoding, newline="")
    except LookupError:
        raise WavelutError(
            f"{query.encoding!r} is no encoding: name one such as cp1252, utf-16 or shift_jis"
        ) from None


def _lines(path: Path, query: Query) -> Iterator[str]:
    with _open(path, query) as file:
        for line in iter(partial(file.readline, MAX_LINE), ""):
            if len(line) == MAX_LINE:
                raise _too_wide(path)
            yield line


def _too_wide(path: Path) -> WavelutError:
    return WavelutError(f"{path} has a line past the limit of {MAX_LINE:,} characters")


def _records(path: Path, lines: Iterable[str], separator: str) -> Iterator[Record]:
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for row in reader:
            yield line, list(map(str.strip, row))
            line = reader.line_num + 1
    except csv.Error as error:
        raise WavelutError(f"{path}, line {line}: {error}; is a quote left open?") from None


def _plausibility(head: list[Record], query: Query) -> tuple[bool, int, bool]:
    """A sort key: the right separator finds a name, puts most digits into numbers, and fits."""
    numbers = filter(re.compile(NUMBER).match, (cell for _, cells in head for cell in cells))
    line, names = top_row(head, query)
    fits = all(filled_width(cells) <= len(names) for later, cells in head if later > line)
    return bool(query.mentions(names)), sum(map(str.isdigit, "".join(numbers))), fits


def _without_empty_rows(block: list[pa.Array]) -> list[pa.Array]:
    filled = pa.scalar(False)
    for cells in block:
        filled = pc.or_(filled, pc.not_equal(pc.utf8_trim_whitespace(cells), ""))
        if pc.all(filled).as_py():
            return block
    return [cells.filter(filled) for cells in block] if pc.any(filled).as_py() else []
