"""Cells that are no measurements: overload codes, markers for "no reading", and glitches.

A value is suspect if a void parts it from the rest of its column, one that the column's own tail
does not explain. A suspect value is real after all if other columns bear it out.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from wavelut.model.arrays import Floats, Mask
from wavelut.model.dataset import Dataset

# How many times further from the middle than any other value a suspect lies. A marker, which is a
# code or a whole number that recurs, needs less.
FAR, FAR_MARKER = 10.0, 3.0
# The void must also be this many times the mean logarithmic distance in the TAIL values below it.
# A power law, however heavy, leaves such a void in about one column of 10,000.
VOID, TAIL = 12.0, 20
# A column with fewer values holds settings, which may lie anywhere.
FEW_VALUES = 10
RECURS = 3
SCREENED_ROWS = 4096
# In a series, an effect may come this many samples after its cause.
ECHO_ROWS = 32
# All nines, the ends of 16- and 32-bit words and of floats, and SCPI's overload and "no number".
_CODE = re.compile(
    r"9{3,}(\.9+)?|3276[78]|65535|214748364[78]|4294967295|9\.9(1|0{5}\d*|09{4}\d*)?e\+37"
    r"|3\.4028\d*e\+38|1\.797\d*e\+308"
)


def blank(name: str, column: Floats, values: list[float], where: Callable[[int], str]) -> str:
    """Turn the wild `values` of a column into NaN, and return a note. `where` names a row."""
    rows = np.flatnonzero(np.isin(column, values))
    column[rows] = np.nan
    shown = ", ".join(f"{value:g}" for value in values[:3]) + " and more" * (len(values) > 3)
    return (
        f"wild cells in {name!r} count as empty: {len(rows):,} with {shown}, where the others lie "
        f"from {np.nanmin(column):g} to {np.nanmax(column):g}; the first is {where(int(rows[0]))}"
    )


def without_wild_rows(data: Dataset, note: Callable[[str], None]) -> Dataset:
    """The rows of `data`, which is no series, that have no wild cell."""
    kept, columns = np.ones(len(data), bool), _measured(data)
    for name, values in wild_values(data).items():
        kept &= ~np.isin(columns[name], values)
        note(blank(name, columns[name].copy(), values, lambda row: f"at index {row}"))
    return data if kept.all() else data.take(kept)


def wild_values(
    table: Dataset, *, timed: bool = False, copies: Mapping[str, Floats] | None = None
) -> dict[str, list[float]]:
    """The wild values of each column that has any. Contiguous `copies` of them are read faster."""
    columns = {name: (copies or {}).get(name, own) for name, own in _measured(table).items()}
    with np.errstate(all="ignore"):
        suspects = {name: _suspects(column) for name, column in columns.items()}
        seen = Counter(value for values in suspects.values() for value in values)
        wild: dict[str, list[float]] = {}
        for name, values in suspects.items():
            sure = [value for value in values if _is_code(value) or seen[value] > 1]
            rows = np.isin(columns[name], [value for value in values if value not in sure])
            wild[name] = sure if rows.any() and _is_real(table, name, rows, timed) else values
    # What marks a gap in one column does so in the others, where it is not among their values.
    for name, values in list(wild.items()):
        for marker in values:
            if marker and np.count_nonzero(columns[name] == marker) >= RECURS:
                for other, column in columns.items():
                    if marker not in wild[other] and _stands_apart(column, marker):
                        wild[other] = [*wild[other], marker]
    return {name: values for name, values in wild.items() if values}


def _measured(table: Dataset) -> dict[str, Floats]:
    """Views of the columns that hold amounts, and not labels."""
    columns = dict(zip(table.inputs, table.x.T, strict=True))
    if not table.classes:
        columns |= dict(zip(table.targets, table.y.T, strict=True))
    return {name: column for name, column in columns.items() if name not in table.categories}


def _is_code(value: float) -> bool:
    return bool(_CODE.fullmatch(repr(abs(value)).removesuffix(".0")))


def _suspects(column: Floats) -> list[float]:
    """The values that a void parts from the others, furthest first."""
    if len(column) > SCREENED_ROWS and not _may_have_void(column):
        return []
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) < 3 or counts.sum() < FEW_VALUES:
        return []
    distances = np.abs(values - values[len(values) // 2])
    order = np.argsort(-distances, kind="stable")
    most = min(max(3, len(values) // 100), len(values) - 2)
    found = 0
    is_far = distances[order[:most]] > FAR_MARKER * distances[order[1 : most + 1]]
    for rank in np.flatnonzero(is_far).tolist():
        value, count = float(values[order[rank]]), counts[order[rank]]
        tail = distances[order[rank + 1 :][: min(TAIL, (len(values) - rank) // 2) + 1]]
        void = np.log(distances[order[rank]] / tail[0])
        is_marker = count >= RECURS and value % 1 == 0
        least = max(np.log(FAR_MARKER if is_marker else FAR), VOID * np.log(tail / tail[-1]).mean())
        if _is_code(value) or (len(values) - rank > FEW_VALUES and void > least):
            found = rank + 1
    suspects = [at for at in order[:found] if values[at] or counts[at] < RECURS]
    if _is_lone_negative(values, counts) and 0 not in suspects:
        suspects.append(0)
    return values[suspects].tolist() if 2 * counts[suspects].sum() < counts.sum() else []


def _may_have_void(column: Floats) -> bool:
    """A cheap first look at a long column: its ends, beside a sample of its rows."""
    sample = column[:: len(column) // SCREENED_ROWS]
    values = np.unique(np.r_[np.fmin.reduce(column), sample, np.fmax.reduce(column)])
    values = values[np.isfinite(values)]
    if len(values) < 3:
        return True
    distances = np.sort(np.abs(values - values[len(values) // 2]))[len(values) // 2 :]
    return bool((distances[1:] > 2 * distances[:-1]).any() or values[0] < 0 <= values[1])


def _is_lone_negative(values: Floats, counts: np.ndarray) -> bool:
    """Whether a whole negative number recurs well below amounts that are never negative."""
    if len(values) <= 2 * TAIL or not values[0] < 0 <= values[1]:
        return False
    is_apart = values[1] - values[0] > max(values[TAIL] - values[1], np.median(values) / 10) * 3
    return bool(is_apart and counts[0] >= RECURS and values[0] % 1 == 0)


def _stands_apart(column: Floats, marker: float) -> bool:
    """Whether `marker` is in the column, well beyond all its other values."""
    if not (marked := column == marker).any():
        return False
    others = column[~marked & ~np.isnan(column)]
    if not len(others):
        return False
    return bool(max(others.min() - marker, marker - others.max()) > np.ptp(others) / 20)


def _is_real(table: Dataset, name: str, rows: Mask, timed: bool) -> bool:
    """Whether the other side of the table bears out the suspect cells of a column."""
    is_target = name in table.targets
    others = table.x if is_target else table.y
    if table.classes:
        others = (others == np.arange(len(table.classes))).astype(float)
        if (others[~rows].sum(axis=0) < 2).any():
            return True
    elif _peaks_at(others, _echoes(rows, backwards=is_target) if timed else rows):
        return True
    if np.count_nonzero(rows) < RECURS or not others.size:
        return False
    return _is_region(others, rows) if is_target else _shifts(others, rows)


def _echoes(rows: Mask, *, backwards: bool) -> Mask:
    """The rows, and those just after them or just before."""
    spread = np.convolve(rows, np.ones(ECHO_ROWS + 1)) > 0
    return spread[ECHO_ROWS:] if backwards else spread[:-ECHO_ROWS]


def _peaks_at(columns: Floats, rows: Mask) -> bool:
    """Whether some column has its greatest excursion, and a large one, on these rows."""
    for column in columns.T:
        distances = np.nan_to_num(np.abs(column - np.nanmedian(column)))
        peak, usual = distances.max(), np.quantile(distances, 0.9)
        only_there = distances[~rows].max(initial=0) < peak > FAR_MARKER * usual
        if only_there and not _is_code(float(column[distances.argmax()])):
            return True
    return False


def _shifts(targets: Floats, rows: Mask) -> bool:
    """Whether the targets are clearly other ones on these rows, as under another setting."""
    spread = np.nanstd(targets, axis=0)
    shift = np.abs(np.nanmean(targets[rows], axis=0) - np.nanmean(targets[~rows], axis=0))
    return bool((shift > spread * max(0.8, 4 / np.sqrt(np.count_nonzero(rows)))).any())


def _is_region(x: Floats, rows: Mask) -> bool:
    """Whether the inputs tell these rows from the others, as they do for a step or a limit."""
    from sklearn.model_selection import cross_val_predict
    from sklearn.tree import DecisionTreeClassifier

    kept = np.r_[np.flatnonzero(rows)[:SCREENED_ROWS], np.flatnonzero(~rows)]
    step = max(len(kept) // (4 * SCREENED_ROWS), 1)
    kept = np.r_[kept[:SCREENED_ROWS], kept[SCREENED_ROWS::step]]
    kept = np.random.default_rng(0).permutation(kept)
    ranks, truth = x[kept].argsort(axis=0).argsort(axis=0), rows[kept]
    tree = DecisionTreeClassifier(max_depth=6, random_state=0)
    guess = cross_val_predict(tree, ranks, truth, cv=RECURS)
    return bool(np.count_nonzero(guess & truth) > 0.5 * np.count_nonzero(guess | truth))
