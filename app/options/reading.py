"""The options for reading a table."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wavelut.model.options import Declared, option
from wavelut.model.options.domains import SWITCH, Domain, one_of, path, repeated, text, whole


def _lag_count(written: str) -> tuple[str, int]:
    column, _, count = written.rpartition("=")
    return column.strip(), whole(0).read(count)


def names(metavar: str) -> Domain:
    """Names with commas between them. One that contains a comma is quoted, as in CSV."""
    return text(f"{metavar},...", lambda line: next(csv.reader([line], skipinitialspace=True)))


_COLUMNS = names("COL")
_TASKS = one_of(("regression", "classification"))
_MARKS = one_of(("point", "comma"))
_ALSO: dict = {"also": ("predict",)}
_LAGS = repeated(text("[COL=]N", _lag_count))


class ReadingOptions(Declared, step="read"):
    """Every field but `test` and `lags` is passed by name to `wavelut.read`."""

    test: Path | None = option(None, path(), "rows that are only scored, never trained on")
    task: str | None = option(None, _TASKS, "needed for a target of a few whole numbers")
    inputs: Sequence[str] | None = option(
        None, _COLUMNS, "only these columns are inputs; for import, in the network's order"
    )
    ignore: Sequence[str] = option((), _COLUMNS, "columns that are not inputs")
    categories: Sequence[str] | None = option(
        None, _COLUMNS, "columns that hold labels (default: text with few labels)", but=("import",)
    )
    missing: tuple[str, ...] = option(
        (), repeated(text("VALUE")), "a number or word that marks a gap; may be repeated", **_ALSO
    )
    encoding: str | None = option(
        None, text("NAME"), "of a text file, such as cp1252 (default: UTF-8)", **_ALSO
    )
    sheet: str | None = option(
        None, text("NAME"), "of a workbook (default: the longest that has the columns)", **_ALSO
    )
    decimal: str | None = option(
        None, _MARKS, "the decimal mark; the other then parts thousands", **_ALSO
    )
    keep_wild: bool = option(
        False, SWITCH, "learn also from cells that look like overload codes, markers or glitches"
    )
    lags: tuple[tuple[str, int], ...] = option(
        (), _LAGS, "series: read the last N samples (of COL); may be repeated", but=("import",)
    )
    horizon: int | None = option(
        None, whole(0), "series: predict N samples ahead (default with --lags: 1)", but=("import",)
    )

    @property
    def written(self) -> dict[str, Any]:
        """The options that say how a file is written, and so also serve tests and predictions."""
        return {name: getattr(self, name) for name, own in self.declared().items() if own.also}
