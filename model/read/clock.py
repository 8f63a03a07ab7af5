"""The column that tells the time of a series, and so the order of its rows and its gaps."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelut.model.arrays import Floats, Ints, Mask

from .layout import Note, TableLayout, fold
from .numerals import decimals

DAY = 86400
# With fewer even steps than this, as on working days, the uneven ones are the rule and no gaps.
EVEN_SHARE = 0.85
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
DATE = re.compile(
    r"\d{4}[-/]\d\d\b|\d{1,4}[-/.]\d\d?[-/.]\d\d|\d\d?:\d\d"
    rf"|\d\d?[-. ]+({_MONTHS})[a-z]*[-., ]+\d|({_MONTHS})[a-z]*[-. ]+\d\d?\b",
    re.IGNORECASE,
)
_NAME = re.compile(r"time|date|epoch|zeit|^(t|year|day|hour|sec|second|ms|sample|index)s?\b")
_CALENDAR = (
    r"^(?P<first>\d{1,4})[-/., ]+(?P<second>\d{1,4})(?:[-/., ]+(?P<third>\d{1,4})(?:[^:\d]|$))?"
)
_TIME = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"


class Clock:
    """Gathers the first column of dates or times, of a table that is timed.

    Failing that it takes numbers under a name such as `time`, or any that rise in equal steps. The
    columns at the positions `measured` are not the time.
    """

    def __init__(self, layout: TableLayout, measured: Collection[int]) -> None:
        self._layout, self._measured = layout, measured
        self._positions: list[int] | None = None if layout.query.timed else []
        self._blocks: list[list[pa.Array]] = []

    @property
    def name(self) -> str | None:
        return self._layout.names[self._positions[0]] if self._positions else None

    def extend(self, block: list[pa.Array]) -> None:
        if self._positions is None:
            self._positions = self._choose(block)
        self._blocks.append([block[position] for position in self._positions])

    def _choose(self, block: list[pa.Array]) -> list[int]:
        """One position, or those of a date and of a time of day."""
        free = {at: cells for at, cells in enumerate(block) if at not in self._measured}
        firsts = {at: str(cells[0].as_py()).strip() for at, cells in free.items()}
        if dated := [at for at, text in firsts.items() if DATE.match(text)]:
            is_pair = [":" in firsts[at] for at in dated[:2]] == [False, True]
            return dated[: 1 + is_pair]
        for at in sorted(free, key=lambda at: not self._is_named(at)):
            values = _numbers(free[at][:4096])
            if rises_evenly(values) or (self._is_named(at) and rises_evenly(-values)):
                return [at]
        return []

    def _is_named(self, position: int) -> bool:
        return bool(_NAME.search(fold(self._layout.names[position])))

    def places(self, longest_gap: int, note: Note) -> Ints | None:
        """Where each row lies among samples that are evenly spaced. None if the rows are those.

        A jump leaves out as many places as samples are missing, and at most `longest_gap`.
        """
        if not self._positions:
            return None
        parts = [pa.concat_arrays(blocks) for blocks in zip(*self._blocks, strict=True)]
        times = max(_readings(parts), key=_regularity)
        order, what = np.arange(len(times)), f"{self._layout.path}: {self.name!r}"
        steps, _ = _steps(times)
        if len(steps) < 2:
            return None
        if np.count_nonzero(steps < 0) > 3 * np.count_nonzero(steps > 0):
            order = order[::-1]
            note(f"{what} runs from the newest row to the oldest, so the rows are turned round")
        elif (steps < 0).any() and _regularity(np.sort(times)) > max(
            _regularity(times), EVEN_SHARE
        ):
            order = np.argsort(times, kind="stable")
            note(f"{what} is out of order, so the rows are sorted by it")
        steps, rows = _steps(times[order])
        usual, missing = np.median(steps), np.zeros(len(times), np.int64)
        jumps = _jumps(steps)
        if usual <= 0 or 1 - jumps.mean() < EVEN_SHARE:
            note(f"{what} has uneven steps, but the rows are taken as evenly spaced")
        elif jumps.any():
            # After an empty row the history starts again in any case.
            counts = np.where(steps > usual, np.round(steps / usual) - 1, longest_gap)
            missing[rows[jumps]] = np.clip(counts[jumps], 1, longest_gap)
            note(
                f"{self._layout.where(int(order[rows[jumps][0]]))}: {self.name!r} jumps, so the "
                f"history restarts; jumps: {np.count_nonzero(jumps):,}"
            )
        places = np.empty(len(times), np.int64)
        places[order] = np.arange(len(times)) + np.cumsum(missing)
        return None if (places == np.arange(len(times))).all() else places


def arranged(rows: Floats, places: Ints) -> Floats:
    """The rows at their places, with NaN between them."""
    samples = np.full((places.max() + 1, rows.shape[1]), np.nan)
    samples[places] = rows
    return samples


def rises_evenly(values: Floats) -> bool:
    steps, _ = _steps(values)
    if len(steps) < 4 or not np.median(steps) > 0:
        return False
    with np.errstate(all="ignore"):
        return bool(np.isclose(steps, np.median(steps), rtol=0.25, atol=0).mean() >= 0.9)


def _steps(times: Floats) -> tuple[Floats, Ints]:
    """The time from row to row, and the rows at which each step ends. An empty row is a sample."""
    rows = np.flatnonzero(np.isfinite(times))
    with np.errstate(over="ignore"):
        return np.diff(times[rows]) / np.diff(rows), rows[1:]


def _jumps(steps: Floats) -> Mask:
    with np.errstate(all="ignore"):
        return ~(np.abs(steps / np.median(steps) - 1) < 0.5)


def _regularity(times: Floats) -> float:
    """The share of steps that are the usual one, with a row that has no time as a miss."""
    steps, _ = _steps(times)
    return np.count_nonzero(~_jumps(steps)) / (len(times) - 1) if len(steps) else 0.0


def _numbers(cells: pa.Array) -> Floats:
    try:
        return np.array(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return decimals(pc.utf8_trim_whitespace(cells))


def _readings(parts: list[pa.Array]) -> list[Floats]:
    """The times in a column, or in a date and a time: once for each order of day and month."""
    if not DATE.match(str(parts[0][0].as_py()).strip()):
        return [_numbers(parts[0])]
    text = pc.ascii_lower(pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, " ")))
    if re.search(_MONTHS, text[0].as_py()):
        for number, month in enumerate(_MONTHS.split("|"), 1):
            text = pc.replace_substring_regex(text, f"{month}[a-z]*", str(number))
    *digits, half = pc.extract_regex(text, _TIME).flatten()
    hour, minute, second = map(decimals, digits)
    is_am, is_pm = (np.array(pc.equal(half.fill_null(""), own)) for own in ("am", "pm"))
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    seconds = 3600 * hour + 60 * minute + np.nan_to_num(second)
    first, middle, last = map(decimals, pc.extract_regex(text, _CALENDAR).flatten())
    if np.isnan(first).all():
        known = ~np.isnan(seconds)
        seconds[known] = np.unwrap(seconds[known], period=DAY)
        return [seconds]
    if np.isnan(last).all():
        return [12 * first + middle, first + 12 * middle]
    orders = [(first, middle, last), (last, middle, first), (last, first, middle)]
    return [DAY * _days(*order) + np.nan_to_num(seconds) for order in orders]


def _days(year: Floats, month: Floats, day: Floats) -> Floats:
    is_valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & ~np.isnan(year)
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
    months = np.where(is_valid, 12 * (year - 1970) + month - 1, 0).astype(np.int64)
    starts = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    return np.where(is_valid, starts + day, np.nan)
