"""Rows that sum up other rows, as spreadsheets have them."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelut.model.arrays import Floats, Mask
from wavelut.model.errors import WavelutError

from .layout import TableLayout, fold, is_number, listing
from .numerals import decimals

LAST_ROWS = 12
# The columns that are searched for a row's name, and for its sums.
NAMING_COLUMNS, SUMMED_COLUMNS = 3, 16
_TOTAL = r"(?i)\b((sub)?totals?|sum|summe|zwischensumme|gesamt|somme|totale|suma)\b"
_STATISTIC = re.compile(
    rf"{_TOTAL}|^(mean|average|avg|median|mittelwert|moyenne|std|st ?dev|standard deviation)\b"
    r"|^(min|max|minimum|maximum|count)[.:]?$"
)


def without_summaries(layout: TableLayout) -> Iterator[list[pa.Array]]:
    """The blocks of a table, with no rows such as Total or Mean in the last."""
    blocks = layout.blocks()
    block, is_whole = next(blocks, None), True
    for following in blocks:
        assert block
        yield block
        block, is_whole = following, False
    if not block:
        return
    texts = [cells for cells in block[:NAMING_COLUMNS] if cells.type == pa.string()]
    rows, words = _last_summaries(texts, len(block[0]))
    block = [cells[:rows] for cells in block]
    # A table of several blocks is no spreadsheet. A subtotal becomes a gap, so no row shifts.
    if is_whole and texts and not layout.query.per_row:
        sums = _subtotals(texts[0][:rows], block)
        words += texts[0][:rows].filter(sums).to_pylist()
        if sums.any():
            block = [pc.if_else(sums, "", cells.cast(pa.string())) for cells in block]
    if words:
        layout.notes.append(f"left out the summaries in {layout.path}: {listing(words, 5)}")
    yield block


def _last_summaries(texts: list[pa.Array], rows: int) -> tuple[int, list[str]]:
    """The number of rows above the last ones that name a statistic, and those names."""
    words: list[str] = []
    while rows > 1 and len(words) < LAST_ROWS:
        written = ((cells, cells[rows - 1].as_py()) for cells in texts)
        cells, word = next(((c, w) for c, w in written if w and not is_number(w)), (None, ""))
        found = _STATISTIC.search(fold(word))
        # A word that recurs is a label, or part of the rows' names.
        if not found or pc.match_substring(cells, found[0], ignore_case=True).true_count > 1:
            break
        words.insert(0, word)
        rows -= 1
    return rows, words


def _subtotals(names: pa.Array, block: list[pa.Array]) -> Mask:
    """The rows that are called a total, if in some column they outgrow all the others."""
    named = np.zeros(len(names), bool)
    if not len(names) or is_number(names[len(names) // 2].as_py()):
        return named
    named = np.array(pc.match_substring_regex(names, _TOTAL))
    for cells in block[:SUMMED_COLUMNS] if 0 < 2 * named.sum() < len(named) else ():
        sizes = np.nan_to_num(np.abs(decimals(pc.utf8_trim_whitespace(cells.cast(pa.string())))))
        if np.median(sizes[named]) > 1.5 * sizes[~named].max():
            return named
    return np.zeros_like(named)


def refuse_totals(layout: TableLayout, columns: list[Floats]) -> None:
    """Refuse a last row of sums, whatever it is called. They may be those of unrounded values."""

    def ends_in_total(values: Floats) -> bool:
        with np.errstate(over="ignore", invalid="ignore"):
            total = values[:-1].sum()
            total = np.nansum(values[:-1]) if np.isnan(total) else total
            if not (total and np.isclose(values[-1], total, rtol=0.05, atol=0)):
                return False
            is_large = abs(total) > 3 * np.nanmax(np.abs(values[:-1]))
        is_exact = np.isclose(values[-1], total, atol=0)
        return bool((is_large or is_exact) and np.count_nonzero(values) > 5)

    totals = sum(map(ends_in_total, columns))
    if totals > max(len(columns) / 2, 1):
        raise WavelutError(f"{layout.where(len(columns[0]) - 1)} holds totals: remove that row")
