"""Which columns are inputs when the user has not named them."""

from collections.abc import Callable

import numpy as np

from .categories import MAX_LABELS
from .columns import Column
from .layout import TableLayout, fold

ROW_NUMBER_NAMES = {"", "#", "id", "index", "no", "no.", "nr", "row", "unnamed: 0"}
DATE_NAMES = {"date", "datetime", "timestamp", "time stamp"}
# Text with more labels than this, and fewer rows for each, is an identifier and not a category.
FEW_LABELS, ROWS_PER_LABEL = 8, 10

Note = Callable[[str], None]


def choose_inputs(
    layout: TableLayout, columns: list[Column], note: Note, *, timed: bool, with_text: bool
) -> list[Column]:
    """The columns that are asked for, and the others that hold measurements or categories."""
    numbers = sum(not column.is_text and not _unfit(column, False) for column in columns)
    inputs = []
    for column in columns:
        reason = _unfit(column, with_text)
        jumps = _clock_jumps(column) if timed and not column.asked else None
        if jumps is not None:
            reason = "it tells the time"
        # A counting column is kept if it is the only one: it may be a sweep of a converter's codes.
        elif numbers > 1 and _numbers_rows(column):
            reason = "it numbers the rows"
        if column.asked or not reason:
            layout.find(column.name)  # refuses a name that two columns have
            inputs.append(column)
        elif column.name or column.numbers or column.words:
            note(f"column {column.name!r} is not an input: {reason}")
        if jumps:
            note(
                f"{layout.where(jumps[0])}: {column.name!r} jumps, but rows are taken as evenly "
                "spaced; put an empty line wherever samples are missing"
            )
    return inputs


def _unfit(column: Column, with_text: bool) -> str:
    if 2 * (column.numbers + column.words) < column.rows:
        return "most of its cells are empty"
    if column.is_date or fold(column.name) in DATE_NAMES:
        return "it holds dates or times"
    if not column.name:
        return "it has no name"
    if not column.is_text:
        return ""
    example = repr(column.first["word"].text[:40])
    if not with_text:
        return f"it holds text ({example})"
    count = len(column.labels()) if column.has_few_labels else MAX_LABELS + 1
    if count > min(max(FEW_LABELS, column.rows / ROWS_PER_LABEL), column.rows / 2, MAX_LABELS):
        return f"it holds text with too many different values ({example})"
    return f"it holds the same text throughout ({example})" if count == 1 else ""


def _clock_jumps(column: Column) -> list[int] | None:
    """For a time column, which rises in nearly equal steps, the rows after its jumps. Else None."""
    rows = np.flatnonzero(~np.isnan(column.values))
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(column.values[rows]) / np.diff(rows)
        if len(steps) < 4 or not steps.min() > 0:
            return None
        jumps = ~np.isclose(steps, np.median(steps), rtol=0.25, atol=0)
    return None if jumps.mean() > 0.1 else rows[1:][jumps].tolist()


def _numbers_rows(column: Column) -> bool:
    values = column.values
    if fold(column.name) in ROW_NUMBER_NAMES:
        return bool((values % 1 == 0).all()) and len(np.unique(values)) == len(values)
    return len(values) > 3 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
