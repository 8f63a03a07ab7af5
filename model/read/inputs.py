"""Which columns are inputs when the user has not named them."""

import re

import numpy as np

from wavelut.model.arrays import Floats

from .categories import MAX_LABELS
from .clock import rises_evenly
from .columns import Column
from .layout import Note, TableLayout, fold

ROW_NUMBER_NAMES = {"", "#", "id", "index", "no", "no.", "nr", "row", "unnamed: 0"}
COUNTER_WORDS = re.compile(
    r"\b(id|idx|index|no|nr|num|number|rank|row|line|record|sample|scan|obs|seq|unnamed)\b"
    r"|^[ikn]$|^column \d+$"
)
DATE_NAMES = {"date", "datetime", "timestamp", "time stamp"}
# Text with more labels than this, and fewer rows for each, is an identifier and not a category.
FEW_LABELS, ROWS_PER_LABEL = 8, 10
SWEEP_ROWS = 4096


def choose_inputs(
    layout: TableLayout,
    columns: list[Column],
    targets: list[Column],
    note: Note,
    *,
    clock: str | None,
    with_text: bool,
) -> list[Column]:
    """The columns that are asked for, and the others that hold measurements or categories."""
    numbers = [column for column in columns if not column.is_text and not _unfit(column, False)]
    settings = layout.names[len(layout.names) - layout.settings :]
    timed, inputs = layout.query.timed, []
    for column in columns:
        reason = _unfit(column, with_text)
        if timed and (column.name == clock or rises_evenly(column.values)):
            reason = "it tells the time"
        # A counting column may be a sweep of a converter's codes.
        elif len(numbers) > 1 and _numbers_rows(column) and not _is_sweep(column, numbers, targets):
            reason = "it numbers the rows"
        elif column.name in settings and len(np.unique(column.values)) == 1:
            reason = "it is set only once"
        if column.asked or not reason:
            layout.find(column.name)  # refuses a name that two columns have
            inputs.append(column)
        elif column.name or column.numbers or column.words:
            note(f"column {column.name!r} is not an input: {reason}")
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


def _numbers_rows(column: Column) -> bool:
    values = column.values
    if fold(column.name) in ROW_NUMBER_NAMES:
        return bool((values % 1 == 0).all()) and len(np.unique(values)) == len(values)
    return len(values) > 3 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _is_sweep(counter: Column, numbers: list[Column], targets: list[Column]) -> bool:
    """Whether a target follows a counting column, whose name does not say that it counts rows."""
    if fold(counter.name) in ROW_NUMBER_NAMES or COUNTER_WORDS.search(fold(counter.name)):
        return False
    step = max(counter.rows // SWEEP_ROWS, 1)
    others = [column.values[::step] for column in numbers if not _numbers_rows(column)]
    for target in targets:
        y = target.values
        if target.has_few_labels and len(labels := target.labels()) <= FEW_LABELS:
            y = target.codes(labels)
            # A table that is sorted by class would give its classes away.
            if np.count_nonzero(np.diff(y)) < len(labels):
                continue
        if _follows_the_rows(y[::step], others):
            return True
    return False


def _follows_the_rows(y: Floats, others: list[Floats]) -> bool:
    """Whether a row's position explains clearly more of `y` than a line in the `others` does."""
    table = np.column_stack([y, *others[: len(y) // 4]])
    table = table[np.isfinite(table).all(axis=1)]
    if len(table) < 8:
        return False
    # Clipped, so that a wild cell has no say.
    table = np.clip(table, *np.quantile(table, [0.02, 0.98], axis=0))
    table = (table - table.mean(axis=0)) / np.maximum(table.std(axis=0), 1e-300)
    degree = min(len(table) // 8, 16)
    curves = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(table)), degree)
    y, line = table[:, 0], table[:, 1:]
    without, with_rows = (
        np.sum((y - x @ np.linalg.lstsq(x, y)[0]) ** 2) for x in (line, np.c_[line, curves])
    )
    noise = with_rows / (len(y) - line.shape[1] - degree - 1)
    return bool(without - with_rows > noise * (2 * degree + 20) + 1e-9)
