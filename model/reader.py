"""Tables of delimited text as Datasets.

Whatever is left out is told to `note`, and whatever is ambiguous is refused.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Literal
from warnings import warn

import numpy as np

from .arrays import Floats, Ints, Mask
from .dataset import Dataset, Series
from .errors import WavelutError
from .reader_columns import GAPS, Column, check_numbers, read_columns
from .reader_layout import NUMBER, Layout, fold, listing
from .series import choose_taps, frame

MAX_CLASSES = 256
FEW_VALUES = 20
NO_LABEL = ("", "?")
ROW_NUMBER_NAMES = {"", "#", "id", "index", "no", "no.", "nr", "row", "unnamed: 0"}

Task = Literal["regression", "classification"]
Note = Callable[[str], None]


def read(
    path: str | PathLike[str],
    target: str | Sequence[str],
    *,
    task: Task | None = None,
    lags: int | None = None,
    column_lags: Mapping[str, int] | None = None,
    horizon: int | None = None,
    note: Note = warn,
) -> Dataset:
    """The complete rows of a table, with every number column but the targets as an input.

    `target` is one column's name, several names, or several joined by commas. With any of `lags`,
    `column_lags` and `horizon` the table is a series, as for `series.lagged`.
    """
    timed = lags is not None or horizon is not None or bool(column_lags)
    names = [target] if isinstance(target, str) else list(target)
    parts = [part.strip() for name in names for part in name.split(",")]
    layout = Layout.of(Path(path), names + parts, timed=timed)
    if isinstance(target, str) and fold(target) not in map(fold, layout.names):
        names = parts
    positions = [layout.find(name) for name in names]
    if len(set(positions)) < len(positions):
        raise WavelutError(f"the targets {listing(names)} name a column twice")
    columns = read_columns(layout, range(len(layout.names)), positions)
    targets = [columns.pop(position) for position in positions]
    counts = {layout.names[layout.find(name)]: n for name, n in (column_lags or {}).items()}
    wanted = [column for column in columns.values() if counts.get(column.name) != 0]
    if timed:
        wanted = [c for c in wanted if c.name in counts or not _is_clock(layout, c, note)]
    inputs = _choose_inputs(layout, wanted, note)
    classified = _is_classified(layout, targets, task)
    if not inputs and (classified or not timed):
        raise WavelutError(f"{layout.path} has no column of numbers to predict from")
    check_numbers(layout, inputs if classified else inputs + targets)
    _refuse_totals(layout, inputs)
    classes = _classes(layout, targets[0], inputs, note) if classified else ()
    data = _table(layout, inputs, targets, classes)
    series = None
    if timed:
        counts = {name: n for name, n in counts.items() if n or name in data.targets}
        lags, horizon = (1 if value is None else value for value in (lags, horizon))
        series = choose_taps(data, lags, horizon, counts)
    data = _complete_rows(layout, data, series, note)
    for name, values in zip(data.targets, data.y.T, strict=True):
        if len(data) > 1 and values.min() == values.max():
            only = f"class, {classes[0]!r}" if classes else f"value, {values[0]:g}"
            raise WavelutError(f"target {name!r} has a single {only}: there is nothing to learn")
    return data


def read_like(path: str | PathLike[str], like: Dataset, *, note: Note = warn) -> Dataset:
    """The complete rows of a test table, with the columns and classes of `like`."""
    layout = Layout.of(Path(path), like.targets, timed=bool(like.series))
    names = tuple(name for name in dict.fromkeys(like.columns) if name not in like.targets)
    found = _named(layout, names + like.targets, like.targets if like.classes else ())
    inputs, targets = found[: len(names)], found[len(names) :]
    check_numbers(layout, inputs if like.classes else found)
    return _complete_rows(layout, _table(layout, inputs, targets, like.classes), like.series, note)


def read_inputs(path: str | PathLike[str], names: Sequence[str], *, timed: bool = False) -> Floats:
    """The named columns (rows, names) of every row of a table, with NaN for an empty cell."""
    layout = Layout.of(Path(path), names, timed=timed)
    if not names:
        return np.empty((sum(len(block[0]) for block in layout.blocks()), 0))
    columns = _named(layout, names)
    check_numbers(layout, columns)
    return np.column_stack([column.values for column in columns])


def _named(layout: Layout, names: Sequence[str], with_text: Sequence[str] = ()) -> list[Column]:
    positions = [layout.find(name) for name in names]
    if len(set(positions)) < len(positions):
        twins = [name for name, at in zip(names, positions, strict=True) if positions.count(at) > 1]
        raise WavelutError(f"{layout.path} needs a column for each of {listing(twins)}")
    columns = read_columns(layout, positions, [layout.find(name) for name in with_text])
    for name, position in zip(names, positions, strict=True):
        columns[position].name = name
    return list(columns.values())


def _choose_inputs(layout: Layout, columns: list[Column], note: Note) -> list[Column]:
    numeric = []
    for column in columns:
        if column.is_text:
            example = column.first["word"].text[:40]
            note(f"column {column.name!r} is not an input: it holds text or dates ({example!r})")
        elif 2 * (column.numbers + column.words) < column.rows:
            if column.name or column.numbers:
                note(f"column {column.name!r} is not an input: most of its cells are empty")
        else:
            numeric.append(column)
    # A lone column that counts is a sweep, such as a converter's codes.
    counting = [column for column in numeric if len(numeric) > 1 and _numbers_rows(column)]
    inputs = []
    for column in numeric:
        if column in counting:
            note(f"column {column.name!r} is not an input: it numbers the rows")
        elif not column.name:
            note("a column is not an input: it has no name")
        else:
            layout.find(column.name)  # refuses a name that two columns have
            inputs.append(column)
    return inputs


def _is_clock(layout: Layout, column: Column, note: Note) -> bool:
    """Whether a series' column rises in equal steps, but for a few jumps."""
    rows = np.flatnonzero(~np.isnan(column.values))
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(column.values[rows]) / np.diff(rows)
        if len(steps) < 4 or not steps.min() > 0:
            return False
        jumps = ~np.isclose(steps, np.median(steps), rtol=0.25, atol=0)
    if jumps.mean() > 0.1:
        return False
    note(f"column {column.name!r} is not an input: it tells the time")
    if jumps.any():
        note(
            f"{layout.where(rows[jumps.argmax() + 1])}: {column.name!r} jumps, but rows are taken "
            "as evenly spaced; put an empty line wherever samples are missing"
        )
    return True


def _numbers_rows(column: Column) -> bool:
    values = column.values
    if fold(column.name) in ROW_NUMBER_NAMES:
        return bool((values % 1 == 0).all()) and len(np.unique(values)) == len(values)
    return len(values) > 3 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _refuse_totals(layout: Layout, inputs: list[Column]) -> None:
    def ends_in_total(values: Floats) -> bool:
        with np.errstate(over="ignore", invalid="ignore"):
            total = np.nansum(values[:-1])
        return bool(
            np.count_nonzero(values) > 5 and total and np.isclose(values[-1], total, atol=0)
        )

    if len(inputs) > 1 and all(ends_in_total(column.values) for column in inputs):
        raise WavelutError(f"{layout.where(inputs[0].rows - 1)} holds totals: remove that row")


def _is_classified(layout: Layout, targets: list[Column], task: Task | None) -> bool:
    target = targets[0]
    if len(targets) > 1:
        if task == "classification" or any(column.is_text for column in targets):
            raise WavelutError("several targets must all be numbers: a classifier has one target")
        return False
    if task:
        return task == "classification"
    if target.is_text:
        return True
    check_numbers(layout, targets)
    values = np.unique(target.values[~np.isnan(target.values)])
    if 2 < len(values) <= min(FEW_VALUES, target.numbers / 2) and (values % 1 == 0).all():
        raise WavelutError(
            f"target {target.name!r} has {len(values)} whole numbers, which may be classes or "
            "amounts: add --task classification or --task regression"
        )
    return len(values) <= 2


def _identity(label: str) -> tuple[float, str]:
    """What sorts a label, and makes `1` and `1.0` one class."""
    return (float(label.replace(",", ".")), "") if re.match(NUMBER, label) else (np.inf, label)


def class_position(label: str, classes: Sequence[str]) -> int | None:
    """The class that a label names, also if it is written another way."""
    for spelling in str, fold:
        known = [_identity(spelling(own)) for own in classes]
        if (wanted := _identity(spelling(label))) in known:
            return known.index(wanted)
    return None


def _labels(target: Column) -> tuple[list[str | None], Ints]:
    """The distinct labels as they first appear, None for a gap, and each row's among them."""
    encoded = target.texts.dictionary_encode()
    # Among words NA may be a class. Among numbers it is a gap.
    gaps = NO_LABEL if target.words else GAPS
    labels = [None if label.lower() in gaps else label for label in encoded.dictionary.to_pylist()]
    return labels, encoded.indices.to_numpy()


def _classes(layout: Layout, target: Column, inputs: list[Column], note: Note) -> tuple[str, ...]:
    """The labels of the complete rows."""
    labels, indices = _labels(target)
    present = np.unique(indices[_complete([column.values for column in inputs])])
    spellings: dict[tuple[float, str], str] = {}
    for label in filter(None, (labels[index] for index in present)):
        spellings.setdefault(_identity(label), label)
        if len(spellings) > MAX_CLASSES:
            raise WavelutError(
                f"target {target.name!r} of {layout.path} has more than {MAX_CLASSES} classes, "
                f"the limit: {listing(list(spellings.values()), 3)}"
            )
    classes = tuple(spellings[key] for key in sorted(spellings))
    stems = [fold(label).rstrip(".") for label in classes]
    if alike := [
        label for label, stem in zip(classes, stems, strict=True) if stems.count(stem) > 1
    ]:
        note(f"these labels look alike, and are classes of their own: {listing(alike)}")
    return classes


def _class_indices(layout: Layout, target: Column, classes: Sequence[str], rows: Mask) -> Floats:
    """Each row's class, or NaN. Each of `rows` that has a label must have a known one."""
    labels, indices = _labels(target)
    lookup = np.full(len(labels), np.nan)
    for index in np.unique(indices[rows]):
        if label := labels[index]:
            found = class_position(label, classes)
            if found is None:
                raise WavelutError(
                    f"{layout.where(int(np.argmax(indices == index)))}: {label[:40]!r} is none of "
                    f"the classes of the training table, {listing(classes)}"
                )
            lookup[index] = found
    return lookup[indices]


def _complete(columns: list[Floats]) -> Mask:
    return ~np.logical_or.reduce([np.isnan(values) for values in columns])


def _table(
    layout: Layout, inputs: list[Column], targets: list[Column], classes: Sequence[str]
) -> Dataset:
    """Every row, with NaN for an empty cell."""
    x = [column.values for column in inputs]
    y = [column.values for column in targets]
    if classes:
        y = [_class_indices(layout, targets[0], classes, _complete(x))]
    return Dataset(
        tuple(column.name for column in inputs),
        tuple(column.name for column in targets),
        np.column_stack(x) if x else np.empty((len(y[0]), 0)),
        np.column_stack(y),
        tuple(classes),
    )


def _complete_rows(layout: Layout, table: Dataset, series: Series | None, note: Note) -> Dataset:
    empty = np.hstack([np.isnan(table.x), np.isnan(table.y)])
    complete = np.count_nonzero(empty, axis=1) == 0
    if not complete.all():
        holed = np.count_nonzero(empty, axis=0)
        gaps = listing(list(compress(table.inputs + table.targets, holed)), 5)
        if not complete.any():
            raise WavelutError(f"every row of {layout.path} has an empty cell, in {gaps}")
        note(
            f"{'the history restarts after' if series else 'left out'} "
            f"{np.count_nonzero(~complete):,} of {len(complete):,} rows for empty cells "
            f"in {gaps}; the first is {layout.where(int(np.argmin(complete)))}"
        )
    if series:
        return frame(table, series)
    return table if complete.all() else table.take(complete)
