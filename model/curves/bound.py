"""What the user asks of a core, and what the rows make impossible."""

from typing import NamedTuple

import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.port import Port

_LISTED_ROWS = 4


class Bound(NamedTuple):
    """No row may be off by more than `max_error`, and a `monotonic` core never turns back."""

    max_error: float | None = None
    monotonic: bool = False

    def check(self, data: Dataset) -> None:
        option = "--monotonic" if self.max_error is None else "--max-error"
        if data.classes:
            raise WavelutError(f"{option} is for numbers, and this core gives a class")
        if not (np.isfinite(data.x).all() and np.isfinite(data.y).all()):
            raise WavelutError("the rows hold values that are not finite")
        if not np.ptp(data.x, axis=0).any():
            raise WavelutError("every input column is constant, so there is nothing to learn from")


class OutOfReach(WavelutError):
    """No core keeps `target` within the bound. `least` is the smallest error that can be had."""

    def __init__(self, data: Dataset, target: int, least: float, rows: Ints, cause: str) -> None:
        self.least = least
        listed = "; ".join(describe_row(data, row, target) for row in rows[:_LISTED_ROWS])
        super().__init__(
            f"--max-error cannot be met: {cause}. The least error that can be had for "
            f"{data.targets[target]!r} is {_rounded_up(least):.3g}. In the way: {listed}"
        )


def _rounded_up(value: float) -> float:
    """To three digits, and strictly above, so that the figure can be given as the bound."""
    unit = 10.0 ** (np.floor(np.log10(value)) - 2)
    return float((np.floor(value / unit + 0.1) + 1) * unit)


def describe_row(data: Dataset, row: int, target: int) -> str:
    values = [*zip(data.inputs[:4], data.x[row], strict=False)]
    values.append((data.targets[target], data.y[row, target]))
    return f"row {row + 1:,} ({', '.join(f'{name} = {value:.7g}' for name, value in values)})"


def extremes(codes: Ints, values: Floats, count: int) -> tuple[Floats, Floats]:
    """The least and the greatest of the `values` at each of `count` codes. Both may be infinite."""
    least, greatest = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(least, codes, values)
    np.maximum.at(greatest, codes, values)
    return least, greatest


def check_rows_agree(
    data: Dataset, target: int, codes: Ints, direction: int, max_error: float, port: Port | None
) -> None:
    """Refuse a bound that no function of the `codes` meets in this `direction`, on `port`."""
    y = data.y[:, target]
    least, greatest = extremes(codes, y, int(codes.max()) + 1)
    cause = "rows with the same input codes differ"
    gaps = greatest - least
    if direction:
        greatest = np.maximum.accumulate(greatest[::direction])[::direction]
        if (greatest - least).max() > gaps.max():
            cause = "the rows turn back, and --monotonic forbids that"
    used = np.flatnonzero(np.isfinite(least))
    least, greatest = least[used], greatest[used]
    best: Floats = (least + greatest) / 2
    if port:
        unrounded = np.max(greatest - least) / 2
        best = port.decode(port.encode(best))
        cause = cause if unrounded > max_error else "the output's format has no code near enough"
    errors = np.maximum(greatest - best, best - least)
    if errors.max() > max_error:
        worst = errors.argmax()
        rows = [np.flatnonzero((y == least[worst]) & (codes == used[worst]))[0]]
        candidates = np.flatnonzero(y == greatest[worst])
        rows.append(candidates[np.abs(codes[candidates] - used[worst]).argmin()])
        raise OutOfReach(data, target, errors.max(), np.unique(rows), cause)
