"""A table as people and instruments lay it out in text or on a sheet, with remarks among rows."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from wavelut.model.errors import WavelutError

from .header import Header, Record, filled_width, header_of, is_comment
from .layout import BLOCK_CELLS, Query, TableLayout, is_number, listing
from .numerals import spice_number

_SETTING = re.compile(r"(?<![\w.])([^\W\d][\w.]{0,80}(?:\(\w{1,80}\))?) ?= ?([^\s,;)]+)")


@dataclass(frozen=True)
class Grid(TableLayout):
    """Its rows start on line `start`.

    A remark such as `Vg=1` just below the header makes a column, whose value holds until the next
    such remark. In a table that is timed, or has one column, an empty line is a row of gaps.
    """

    header: Header
    start: int

    @classmethod
    def under(
        cls, path: Path, query: Query, head: list[Record], *, aligned: bool = False, **own: Any
    ) -> Self:
        """The table whose first rows, or the titles above it, are `head`."""
        header = header_of(path, head, query, aligned=aligned)
        below = [record for record in head if record[0] > header.end]
        leading = takewhile(header.is_remark, (cells for _, cells in below))
        named = dict.fromkeys(name for cells in leading for name in _settings(cells))
        settings = tuple(name for name in named if name not in header.names)
        own |= {"units": header.units, "radixes": header.radixes, "settings": len(settings)}
        found = cls(path, query, header.names + settings, header, below[0][0], **own)
        if captions := header.captions[1:]:
            shown = listing(list(filter(None, captions[0])), 4)
            found.notes.append(f"{path}: the rows start below {shown}")
        for radix, word in (2, "binary"), (8, "octal"), (16, "hexadecimal"):
            if names := [n for at, n in enumerate(header.names) if header.radixes.get(at) == radix]:
                found.notes.append(f"{path}: read as {word}, without a sign: {listing(names)}")
        return found

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Every line of the file."""

    @property
    def keeps_gaps(self) -> bool:
        return self.query.timed or len(self.names) == 1

    def where(self, row: int) -> str:
        line, _ = next(islice(self._rows([]), row, None))
        return f"{self.path}, line {line}"

    def blocks(self) -> Iterator[list[pa.Array]]:
        return self._blocks_from(0)

    def _blocks_from(self, first_row: int) -> Iterator[list[pa.Array]]:
        remarks: list[int] = []
        rows, width = islice(self._rows(remarks), first_row, None), len(self.names)
        while records := list(islice(rows, BLOCK_CELLS // width)):
            flat = [cell for _, cells in records for cell in cells]
            yield [pa.array(flat[column::width], pa.string()) for column in range(width)]
        if remarks:
            self.notes.append(
                f"left out comments and other lines that are no rows: {len(remarks):,}; the first "
                f"is {self.path}, line {remarks[0]}"
            )

    def _rows(self, remarks: list[int]) -> Iterator[Record]:
        """The rows, each with a cell for every name. The lines of `remarks` are gathered."""
        header, width = self.header, len(self.header.names)
        settings = dict.fromkeys(self.names[width:], "")
        gaps: list[int] = []
        is_first, after_remark = True, False
        for line, cells in self.records():
            if line <= header.end:
                continue
            if not any(cells):
                if (self.keeps_gaps and not is_first) or (self.query.per_row and len(cells) > 1):
                    gaps.append(line)
            elif (after_remark or len(cells) != width or not cells[0][:1].isdigit()) and (
                after_remark := header.is_remark(cells, after_remark=after_remark)
            ):
                changed = {name: own for name, own in _settings(cells).items() if name in settings}
                settings |= changed
                remarks += [] if changed else [line]
                # What may be a row with a spoilt first cell keeps its place among the results.
                is_rowlike = len(cells) == width and any(map(is_number, cells))
                is_spoilt = self.query.per_row and is_rowlike and not is_comment(cells)
                gaps += [line] * (is_spoilt or (self.query.timed and not is_first))
            elif len(cells) < header.width or any(cells[width:]):
                raise WavelutError(
                    f"{self.path}, line {line}: {filled_width(cells)} cells under "
                    f"{filled_width(header.names)} column names"
                )
            else:
                yield from ((gap, [""] * len(self.names)) for gap in gaps)
                gaps.clear()
                is_first = False
                yield line, [*cells[:width], *[""] * (width - len(cells)), *settings.values()]


def _settings(cells: list[str]) -> dict[str, str]:
    """Each NAME=NUMBER of a remark."""
    found = ((name, spice_number(value)) for name, value in _SETTING.findall(" ".join(cells)))
    return {name: number for name, number in found if number}
