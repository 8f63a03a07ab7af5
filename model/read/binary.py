"""Tables in workbooks, in Parquet files and in numpy's arrays."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelut.model.errors import WavelutError

from . import layout
from .grid import Grid
from .header import Record, head_of
from .layout import Query, TableLayout, fold, listing

# A sheet is loaded whole, with every empty cell between its corners.
MAX_SHEET_CELLS = 20_000_000
MAX_WORKBOOK_BYTES = 500_000_000


@dataclass(frozen=True)
class Sheet(Grid):
    sheet: Any

    @classmethod
    def of(cls, path: Path, query: Query) -> "Sheet":
        """The named sheet, or else the longest visible one, of those that have expected names."""
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

        check_archive(path)
        chosen, best, in_use = None, (-1, 0), []
        try:
            with CalamineWorkbook.from_path(path) as workbook:
                entries = workbook.sheets_metadata
                names = [each.name for each in entries if each.visible == SheetVisibleEnum.Visible]
                if query.sheet is not None:
                    names = [each.name for each in entries if fold(each.name) == fold(query.sheet)]
                    if not names:
                        raise WavelutError(
                            f"{path} has no sheet {query.sheet!r}; its sheets are "
                            f"{listing(workbook.sheet_names)}"
                        )
                for name in names:
                    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                    if head := head_of(_records(sheet)):
                        in_use.append(name)
                        rank = max(query.mentions(cells) for _, cells in head), sheet.height
                        if rank > best:
                            chosen, best = (sheet, head), rank
        except CalamineError as error:
            raise WavelutError(f"{path} cannot be read as a workbook: {error}") from None
        if not chosen:
            raise WavelutError(f"{path} is empty")
        found = cls.under(path, query, chosen[1], sheet=chosen[0])
        if len(in_use) > 1 or query.sheet is not None:
            others = f" of {listing(in_use)}; --sheet names another" * (len(in_use) > 1)
            found.notes.insert(0, f"{path}: read the sheet {chosen[0].name!r}{others}")
        return found

    def records(self) -> Iterator[Record]:
        return _records(self.sheet)

    def is_longer(self, rows: int) -> bool:
        return bool(self.sheet.end[0] + 2 - self.start > rows)


def check_archive(path: Path) -> None:
    """Refuse from what the archive declares, since loading it could exhaust the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise WavelutError(
                f"{path} unpacks to more than {MAX_WORKBOOK_BYTES:,} bytes, the limit: "
                "save the table as CSV or Parquet"
            )
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").match, archive.namelist()):
            with archive.open(name) as xml:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', xml.read(4096))
            if corner:
                columns = sum((c - 64) * 26**at for at, c in enumerate(reversed(corner[1])))
                if columns * int(corner[2]) > MAX_SHEET_CELLS:
                    raise WavelutError(
                        f"a sheet of {path} reaches to cell {(corner[1] + corner[2]).decode()}, "
                        f"and the limit is {MAX_SHEET_CELLS:,} cells: save the table as CSV"
                    )


def _records(sheet: Any) -> Iterator[Record]:
    if sheet.height:
        for line, row in enumerate(sheet.iter_rows(), 1):
            yield line, list(map(_text, row))


def _text(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


@dataclass(frozen=True)
class Parquet(TableLayout):
    file: Any

    @classmethod
    def of(cls, path: Path, query: Query) -> "Parquet":
        import pyarrow.parquet

        file = pyarrow.parquet.ParquetFile(path)
        # Like the index in pandas' CSV files, this one has no name.
        names = (re.sub(r"^__index_level_\d+__$", "", name) for name in file.schema_arrow.names)
        return cls(path, query, tuple(map(str.strip, names)), file)

    def blocks(self) -> Iterator[list[pa.Array]]:
        for batch in self.file.iter_batches():
            yield list(map(plain, batch.columns))

    def is_longer(self, rows: int) -> bool:
        return bool(self.file.metadata.num_rows > rows)


@dataclass(frozen=True)
class Array(TableLayout):
    """Rows by columns, one column, or records with named fields."""

    @classmethod
    def of(cls, path: Path, query: Query) -> "Array":
        array = _mapped(path)
        if array.ndim not in ((1,) if array.dtype.names else (1, 2)) or 0 in array.shape[1:]:
            raise WavelutError(f"{path} holds an array of shape {array.shape}, which is no table")
        layout.check_width(path, width := np.prod(array.shape[1:], dtype=int))
        return cls(path, query, array.dtype.names or layout.numbered(width))

    def blocks(self) -> Iterator[list[pa.Array]]:
        array, step = _mapped(self.path), layout.BLOCK_CELLS // len(self.names)
        for start in range(0, len(array), step):
            rows = array[start : start + step].astype(array.dtype.newbyteorder("="))
            columns = map(rows.__getitem__, self.names) if rows.dtype.names else np.c_[rows].T
            yield [plain(pa.array(column)) for column in columns]

    def is_longer(self, rows: int) -> bool:
        return len(_mapped(self.path)) > rows


def _mapped(path: Path) -> Any:
    try:
        return np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise WavelutError(f"{path} cannot be read as an array of numbers: {error}") from None


def plain(cells: pa.Array) -> pa.Array:
    """Numbers as they are, and all else as text."""
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return cells
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False").fill_null("")
    if pa.types.is_nested(cells.type):
        return pa.repeat(str(cells.type), len(cells))
    return cells.cast(pa.string()).fill_null("")
