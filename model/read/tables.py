"""Tables in files as Datasets.

Every row or column that is left out is reported through `note`. Ambiguous input is refused.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, Literal
from warnings import warn
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from wavelut.model.arrays import Floats, Ints, Mask
from wavelut.model.dataset import Dataset, Labels, Series
from wavelut.model.errors import WavelutError
from wavelut.model.series import choose_taps, frame

from .binary import Array, Parquet, Sheet
from .categories import MAX_LABELS, in_effect_order
from .clock import Clock, arranged
from .columns import Column, check_numbers, check_words, column_at, fill
from .inputs import choose_inputs
from .layout import Names, Note, Query, TableLayout, as_list, fold, listing
from .numerals import power_between
from .summaries import refuse_totals
from .text import TextFile
from .variables import Variables
from .wild import blank, wild_values

FEW_VALUES = 20
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
FORMATS: dict[str, Any] = {".parquet": Parquet, ".pq": Parquet, ".npy": Array}
FORMATS |= dict.fromkeys(WORKBOOKS, Sheet)
FORMATS |= dict.fromkeys((".mat", ".h5", ".hdf5", ".hdf", ".npz", ".wav"), Variables)

Task = Literal["regression", "classification"]


def read(
    path: str | PathLike[str],
    target: Names,
    *,
    task: Task | None = None,
    inputs: Names | None = None,
    ignore: Names = (),
    categories: Names | None = None,
    lags: int | None = None,
    column_lags: Mapping[str, int] | None = None,
    horizon: int | None = None,
    keep_wild: bool = False,
    missing: Sequence[str | float] | str | float = (),
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    like: Dataset | None = None,
    note: Note = warn,
) -> Dataset:
    """The complete rows of a table.

    Columns are given as one name, several, or several joined by commas. Without `inputs`, every
    column of measurements is an input, except those to `ignore`. Without `categories`, every column
    of text is a category. With any of `lags`, `column_lags` and `horizon` the table is a series, as
    for `lagged`. Overload codes, markers and glitches count as empty cells, unless `keep_wild`,
    and so does what is named as `missing`.

    Test rows are read `like` the training rows: with their columns, labels and lags.
    """
    written: dict = {"missing": missing, "encoding": encoding, "sheet": sheet, "decimal": decimal}
    if like is not None:
        return read_like(path, like, note=note, **written)
    timed = lags is not None or horizon is not None or bool(column_lags)
    expected = [name for text in as_list(target) for name in (text, *text.split(","))]
    with _opened(path, _query(expected, typed=True, timed=timed, **written), note) as layout:
        if not layout.has_header:
            note(f"{path} has no header, so its first row counts as data")
        counts = {layout.names[layout.find(name)]: n for name, n in (column_lags or {}).items()}
        columns, targets = _columns(layout, target, inputs, ignore, categories or (), counts)
        clock = Clock(layout, [at for at, own in columns.items() if own.asked or own in targets])

        def after(block: list[pa.Array]) -> None:
            _check_classes(layout, targets[0], task)
            clock.extend(block)

        fill(layout, columns, after)
        offered = [column for column in columns.values() if column not in targets]
        with_text = categories is None
        chosen = choose_inputs(
            layout, offered, targets, note, clock=clock.name, with_text=with_text
        )
        classified = _is_classified(layout, targets, task)
        if not chosen and (classified or not timed):
            raise WavelutError(f"{layout.path} has no column of numbers to predict from")
        table = _labelled_table(layout, chosen, targets, classified, note)
        copies = {column.name: column.values for column in chosen + targets}
        if not keep_wild and (wild := wild_values(table, timed=timed, copies=copies)):
            for name, values in wild.items():
                note(f"{blank(name, copies[name], values, layout.where)}. --keep-wild keeps them")
            # A label may have lost its only row.
            table = _labelled_table(layout, chosen, targets, classified, lambda _: None)
        series = None
        if timed:
            counts = {name: n for name, n in counts.items() if n or name in table.targets}
            lags, horizon = (1 if value is None else value for value in (lags, horizon))
            series = choose_taps(table, lags, horizon, counts)
        data = _complete_rows(layout, table, series, clock, note)
    for name, values in zip(data.targets, data.y.T, strict=True):
        if len(data) > 1 and values.min() == values.max():
            only = f"class, {data.classes[0]!r}" if classified else f"value, {values[0]:g}"
            raise WavelutError(f"target {name!r} has a single {only}: there is nothing to learn")
    return data


def read_like(
    path: str | PathLike[str], like: Dataset, *, note: Note = warn, **written: Any
) -> Dataset:
    """The complete rows of a test table, with the columns, categories and classes of `like`.

    `written` has the options of `read` that say how the file is written.
    """
    names = tuple(name for name in dict.fromkeys(like.columns) if name not in like.targets)
    labels = like.categories | ({like.targets[0]: like.classes} if like.classes else {})
    query = _query(names + like.targets, timed=bool(like.series), **written)
    with _opened(path, query, note) as layout:
        columns, clock = _named(layout, names + like.targets, labels, like.units)
        x = _numbers(layout, columns[: len(names)], labels, note, rows=columns[-1].rows)
        y = np.column_stack([column.values for column in columns[len(names) :]])
        if like.classes:
            y = columns[-1].codes(like.classes)[:, None]
            if (unknown := (y[:, 0] < 0) & _complete(x)).any():
                row = int(unknown.argmax())
                raise WavelutError(
                    f"{layout.where(row)}: {columns[-1].text(row)!r} is none of the classes of "
                    f"the training table, {listing(like.classes)}"
                )
            y[y < 0] = np.nan
        table = Dataset(names, like.targets, x, y, like.classes, categories=like.categories)
        return _complete_rows(layout, replace(table, units=like.units), like.series, clock, note)


def read_inputs(path: str | PathLike[str], names: Sequence[str], **how: Any) -> Floats:
    """The samples of `read_samples` alone."""
    return read_samples(path, names, **how)[0]


def read_samples(
    path: str | PathLike[str],
    names: Sequence[str],
    *,
    timed: bool = False,
    categories: Labels | None = None,
    units: Mapping[str, str] | None = None,
    offered: Sequence[str] = (),
    note: Note = warn,
    **written: Any,
) -> tuple[Floats, Ints]:
    """The named columns (samples, names), and which sample each row of the file is.

    A gap or an unknown label is NaN. The samples of a `timed` table are in time order, with a gap
    at each jump. A table without a header must have all columns that were `offered` to training, or
    else their positions may have shifted.
    """
    query = _query([*names, *offered], timed=timed, per_row=True, **written)
    with _opened(path, query, note) as layout:
        if not layout.has_header:
            layout.find_all(offered)
        if not names:
            rows = fill(layout, {})
            return np.empty((rows, 0)), np.arange(rows)
        columns, clock = _named(layout, names, categories or {}, units or {})
        x = _numbers(layout, columns, categories or {}, note, rows=columns[0].rows)
        places = clock.places(1, note)
        return (x, np.arange(len(x))) if places is None else (arranged(x, places), places)


def _query(expected: Sequence[str], missing: Any = (), **more: Any) -> Query:
    if more.get("decimal") not in (None, "point", "comma"):
        raise WavelutError(f"the decimal mark is 'point' or 'comma', not {more['decimal']!r}")
    return Query(expected, missing=tuple(map(str, np.ravel(missing).tolist())), **more)


@contextmanager
def _opened(name: str | PathLike[str], query: Query, note: Note) -> Iterator[TableLayout]:
    path = Path(name)
    if not path.is_file():
        raise WavelutError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    kind = FORMATS.get(path.suffix.lower(), TextFile)
    if query.sheet is not None and kind is not Sheet:
        raise WavelutError(f"--sheet is for workbooks, and {path} is none")
    if kind is not TextFile:
        query = replace(query, decimal=None)
    layout = None
    try:
        yield (layout := kind.of(path, query))
    except UnicodeError:
        raise WavelutError(
            f"{path} is not {query.encoding or 'UTF-8'} text: name its encoding, such as "
            "--encoding cp1252 for Western Windows, or --encoding utf-16"
        ) from None
    except (OSError, pa.ArrowException, BadZipFile) as error:
        raise WavelutError(f"{path} cannot be read: {error}") from None
    finally:
        # Also a refusal is easier to follow once the sheet is known.
        for message in layout.notes if layout else ():
            note(message)


def _columns(
    layout: TableLayout,
    target: Names,
    inputs: Names | None,
    ignore: Names,
    categories: Names,
    lags: Mapping[str, int],
) -> tuple[dict[int, Column], list[Column]]:
    """The columns to read, by position, and the targets among them."""
    targets, ignored, labelled = map(layout.find_all, (target, ignore, categories))
    named = layout.find_all(inputs or ())
    if len(set(targets)) < len(targets):
        raise WavelutError(f"the targets {listing(as_list(target))} name a column twice")
    for position in set(named + labelled) & set(targets):
        raise WavelutError(f"{layout.names[position]!r} cannot be both an input and a target")
    asked = named + labelled + [layout.find(name) for name, count in lags.items() if count]
    for position in ignored:
        if position in asked + targets:
            raise WavelutError(f"column {layout.names[position]!r} is both asked for and ignored")
    ignored += [layout.find(name) for name, count in lags.items() if not count]
    offered = asked if inputs is not None else range(len(layout.names))
    columns = {
        at: column_at(layout, at, labelled=at in labelled + targets, asked=at in asked)
        for at in [*(at for at in offered if at not in ignored), *targets]
    }
    return columns, [columns[position] for position in targets]


def _named(
    layout: TableLayout, names: Sequence[str], labels: Labels, units: Mapping[str, str]
) -> tuple[list[Column], Clock]:
    positions = [layout.find(name) for name in names]
    if len(set(positions)) < len(positions):
        twins = [name for name, at in zip(names, positions, strict=True) if positions.count(at) > 1]
        raise WavelutError(f"{layout.path} needs a column for each of {listing(twins)}")
    columns = [
        column_at(layout, at, labelled=name in labels, asked=True, name=name)
        for name, at in zip(names, positions, strict=True)
    ]
    for column in columns:
        trained = units.get(column.name, "")
        if column.unit and trained and power_between(column.unit, trained):
            raise WavelutError(
                f"column {column.name!r} of {layout.path} is in {column.unit}, and that of the "
                f"training table in {trained}"
            )
        column.unit = trained or column.unit
    clock = Clock(layout, positions)

    def check(block: list[pa.Array]) -> None:
        clock.extend(block)
        for column in columns:
            if column.labelled and not column.has_few_labels:
                raise _too_many(layout, column, "labels")

    fill(layout, dict(zip(positions, columns, strict=True)), check)
    check_numbers(layout, [column for column in columns if not column.labelled])
    return columns, clock


def _numbers(
    layout: TableLayout, columns: list[Column], labels: Labels, note: Note, *, rows: int
) -> Floats:
    """Values or codes (rows, columns), with NaN for a gap and for a label that has no code."""
    x = np.empty((rows, len(columns)))
    for values, column in zip(x.T, columns, strict=True):
        if column.name not in labels:
            values[:] = column.values
            continue
        values[:] = column.codes(labels[column.name])
        if (unknown := values < 0).any():
            values[unknown], row = np.nan, int(unknown.argmax())
            note(
                f"labels in {column.name!r} that training has not seen count as empty cells: "
                f"{np.count_nonzero(unknown):,}; the first is {column.text(row)!r} in "
                f"{layout.where(row)}"
            )
    return x


def _check_classes(layout: TableLayout, target: Column, task: Task | None) -> None:
    """Refuse too many classes at once, however long the table is."""
    is_classified = task == "classification" or (not task and target.is_text)
    if is_classified and not target.has_few_labels:
        raise _too_many(layout, target, "classes")


def _too_many(layout: TableLayout, column: Column, things: str) -> WavelutError:
    return WavelutError(
        f"column {column.name!r} of {layout.path} has more than {MAX_LABELS} {things}, the limit: "
        f"{listing([label[:40] for label in column.spellings][:3])} and so on"
    )


def _is_classified(layout: TableLayout, targets: list[Column], task: Task | None) -> bool:
    target = targets[0]
    if len(targets) > 1:
        if task == "classification" or any(column.is_text for column in targets):
            raise WavelutError("several targets must all be numbers: a classifier has one target")
        return False
    if task:
        return task == "classification"
    if target.is_text:
        return True
    check_words(layout, targets)
    values = np.unique(target.values[~np.isnan(target.values)])
    if 2 < len(values) <= min(FEW_VALUES, target.numbers / 2) and (values % 1 == 0).all():
        raise WavelutError(
            f"target {target.name!r} has {len(values)} whole numbers, which may be classes or "
            "amounts: add --task classification or --task regression"
        )
    return len(values) <= 2 and target.has_few_labels


def _labelled_table(
    layout: TableLayout, inputs: list[Column], targets: list[Column], classified: bool, note: Note
) -> Dataset:
    """Every row, with NaN for a gap. Only the labels of complete rows have a code."""
    texts = [each for each in inputs if each.labelled or (each.is_text and not each.is_date)]
    labelled = texts + targets * classified
    numeric = [column for column in inputs + targets if column not in labelled]
    check_numbers(layout, numeric)
    refuse_totals(layout, [column.values for column in numeric])
    complete = np.ones(targets[0].rows, bool)
    for column in inputs + targets:
        if column in labelled and not column.has_few_labels:
            raise _too_many(layout, column, "labels")
        complete &= ~np.isnan(column.codes(()) if column in labelled else column.values)
    labels = {column.name: _labels(layout, column, complete, note) for column in labelled}
    y = _numbers(layout, targets, labels, lambda _: None, rows=len(complete))
    x = _numbers(layout, inputs, labels, lambda _: None, rows=len(complete))
    classes = labels.pop(targets[0].name, ())
    x_names, y_names = (tuple(column.name for column in group) for group in (inputs, targets))
    units = {column.name: column.unit for column in numeric if column.unit}
    table = Dataset(x_names, y_names, x, y, classes, categories=labels, units=units)
    if complete.any():
        table = in_effect_order(table)
        for name, own in table.categories.items():
            note(f"column {name!r} is a category of {len(own)} labels: {listing(own, 3)}")
    return table


def _labels(layout: TableLayout, column: Column, rows: Mask, note: Note) -> tuple[str, ...]:
    labels = column.labels(rows)
    if len(labels) > MAX_LABELS:
        raise _too_many(layout, column, "labels" if column.asked else "classes")
    stems = [fold(label).rstrip(".") for label in labels]
    if alike := [label for label, stem in zip(labels, stems, strict=True) if stems.count(stem) > 1]:
        note(f"these labels of {column.name!r} look alike, and are kept apart: {listing(alike)}")
    return labels


def _complete(rows: Floats) -> Mask:
    return np.count_nonzero(np.isnan(rows), axis=1) == 0


def _complete_rows(
    layout: TableLayout, table: Dataset, series: Series | None, clock: Clock, note: Note
) -> Dataset:
    complete = _complete(table.x) & _complete(table.y)
    if not complete.all():
        holed = np.r_[np.isnan(table.x).any(axis=0), np.isnan(table.y).any(axis=0)]
        gaps = listing(list(compress(table.inputs + table.targets, holed)), 5)
        if not complete.any():
            raise WavelutError(f"every row of {layout.path} has an empty cell, in {gaps}")
        note(
            f"{'the history restarts after' if series else 'left out'} "
            f"{np.count_nonzero(~complete):,} of {len(complete):,} rows for empty cells "
            f"in {gaps}; the first is {layout.where(int(np.argmin(complete)))}"
        )
    if series:
        if (places := clock.places(max(series.horizon, 1), note)) is not None:
            table = replace(table, x=arranged(table.x, places), y=arranged(table.y, places))
        return frame(table, series)
    return table if complete.all() else table.take(complete)
