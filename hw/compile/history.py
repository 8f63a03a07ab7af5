"""Finds the offsets and saturations that several lags of a column have in common.

If they are applied once, before the delay line, all lags share their LUTs, and the delay line
holds fewer bits.
"""

from collections import defaultdict
from typing import NamedTuple

from wavelut.model.program import Delay, Input, Program, Sum, Window


class DelayLine(NamedTuple):
    """A delay line of `window`, applied to the sum of `bias` and the Input that it names."""

    window: Window
    bias: int


def shared_lines(program: Program) -> dict[int, tuple[DelayLine, int]]:
    """For each Window that can be read off a shared line, by position: the line and the lag."""
    operations = program.operations
    groups: dict[tuple[int, int, int], list[tuple[int, Window, int]]] = defaultdict(list)
    for position, window in enumerate(operations if program.series else ()):
        if not isinstance(window, Window):
            continue
        source, bias, top = window.source, 0, window.shift + window.bits
        low, high = program.ranges[source]
        while isinstance(step := operations[source], Sum) and len(step.sources) == 1:
            source, bias = step.sources[0], bias + step.bias
        source, lag = (step.source, step.samples) if isinstance(step, Delay) else (source, 0)
        if isinstance(operations[source], Input) and (bias or low < 0 or high >> top):
            groups[source, bias, top].append((position, window, lag))
    shared: dict[int, tuple[DelayLine, int]] = {}
    for (source, bias, top), members in groups.items():
        if len({lag for _, _, lag in members}) > 1:
            shift = min(window.shift for _, window, _ in members)
            line = DelayLine(Window(operations[source].name, source, shift, top - shift), bias)
            shared |= {position: (line, lag) for position, _, lag in members}
    return shared
