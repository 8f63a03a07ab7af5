"""Time series: rows that hold their own history, and the delay lines that replace it in a core."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .arrays import Floats
from .dataset import Dataset, Series, Tap
from .errors import WavelutError
from .port import Port
from .program import Delay, Input, Operation, Program, renumbered

MAX_TAPS = 1024
MAX_CELLS = 100_000_000


def lagged(
    table: Dataset, lags: int = 1, horizon: int = 1, *, column_lags: Mapping[str, int] | None = None
) -> Dataset:
    """Rows that forecast the targets `horizon` samples ahead from the last `lags` of each column.

    `table` has a row per sample, oldest first, and NaN for a gap. `column_lags` sets single
    columns, and 0 leaves one out. At horizon 0 a target is an input only through `column_lags`,
    and starts one sample back. Classes are never inputs.
    """
    return frame(table, choose_taps(table, lags, horizon, column_lags or {}))


def choose_taps(table: Dataset, lags: int, horizon: int, column_lags: Mapping[str, int]) -> Series:
    if min(lags, horizon, *column_lags.values()) < 0:
        raise WavelutError("lags and the horizon cannot be negative")
    counts = dict.fromkeys(table.inputs, lags)
    if not table.classes:
        counts |= dict.fromkeys(table.targets, lags if horizon else 0)
    for name, count in column_lags.items():
        if count and name not in counts:
            raise WavelutError(f"{name!r} cannot have lags: it is not a column of measurements")
        counts[name] = count
    if not (total := sum(counts.values())):
        raise WavelutError(
            "these lags leave no input; at horizon 0 a target's own past needs --lags TARGET=N"
        )
    if total > MAX_TAPS:
        raise WavelutError(f"these lags make {total:,} inputs; the limit is {MAX_TAPS:,}")
    first = dict.fromkeys(table.targets, 0 if horizon else 1)
    taps = (Tap(name, first.get(name, 0) + lag) for name, n in counts.items() for lag in range(n))
    return Series(tuple(taps), horizon)


def histories(samples: Floats, columns: Sequence[str], taps: Sequence[Tap], warmup: int) -> Floats:
    """The taps (rows, taps) at each row of `samples`, or NaN until `warmup` rows without a gap."""
    if len(samples) * len(taps) > MAX_CELLS:
        raise WavelutError(
            f"{len(samples):,} rows of {len(taps):,} lagged inputs exceed {MAX_CELLS:,} cells"
        )
    positions = [columns.index(tap.column) for tap in taps]
    gaps_before = np.r_[0, np.cumsum(np.isnan(samples[:, list(set(positions))]).any(axis=1))]
    rows = np.arange(warmup, len(samples))
    rows = rows[gaps_before[rows] == gaps_before[rows - warmup]]
    x = np.full((len(samples), len(taps)), np.nan)
    for index, (tap, position) in enumerate(zip(taps, positions, strict=True)):
        x[rows, index] = samples[rows - tap.lag, position]
    return x


def frame(table: Dataset, series: Series) -> Dataset:
    """The rows of `table` that have a full history and a known outcome."""
    samples, columns = np.hstack([table.x, table.y]), table.inputs + table.targets
    x = histories(samples, columns, series.taps, series.warmup)
    horizon, back = min(series.horizon, len(table)), int(not series.horizon)
    full, known = (np.count_nonzero(np.isnan(rows), axis=1) == 0 for rows in (x, table.y))
    times = np.arange(back, len(table) - horizon)
    times = times[full[times] & known[times + horizon] & known[times - back]]
    if not len(times):
        raise WavelutError(
            f"these lags and this horizon need {series.warmup + series.horizon + 1:,} rows on end "
            f"without a gap, which the {len(table):,} rows do not hold"
        )
    return replace(
        table,
        inputs=tuple(tap.name for tap in series.taps),
        x=x[times],
        y=table.y[times + horizon],
        series=series,
        times=times,
        latest=table.y[times - back],
    )


def streamed(program: Program, series: Series | None) -> Program:
    """Turn a program with a port per tap into one with a port per column, and Delays.

    The taps of one column must share a number format.
    """
    if not series:
        return program
    taps = {tap.name: tap for tap in series.taps}
    ports: dict[str, Port] = {}
    for port in program.inputs:
        shared = replace(port, column=taps[port.column].column)
        if ports.setdefault(shared.column, shared) != shared:
            raise ValueError(f"the taps of {shared.column} differ in their number format")
    operations: list[Operation] = [Input(column, port) for column, port in ports.items()]
    moved: list[int] = []
    for step in program.operations:
        if isinstance(step, Input):
            column, lag = taps[step.port.column]
            source = list(ports).index(column)
            if not lag:
                moved.append(source)
                continue
            step = Delay(step.name, source, lag)
        else:
            step = renumbered(step, moved)
        moved.append(len(operations))
        operations.append(step)
    outputs = tuple(replace(output, source=moved[output.source]) for output in program.outputs)
    return Program(tuple(operations), outputs, series)


def highest_sample_rate(horizon: int, latency: int, clock_mhz: float) -> float | None:
    """The highest rate, in MHz, at which a forecast is ready before its sample arrives.

    A core takes at most one sample a clock. Horizon 0 forecasts nothing, and has no such rate.
    """
    return clock_mhz * min(horizon / latency, 1) if horizon else None
