"""What the vectors reach inside a core, measured on the Program's interpreter."""

from typing import Any

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.program import Input, Joint, Product, Program, Range, Sum, Warmup, Window

from .cycles import FIRST_SAMPLE, Stimulus
from .vectors import Lookup, addresses, traces

Json = dict[str, Any]
_MAX_LISTED = 1 << 18


def measure(
    program: Program, codes: Ints, exposed: dict[int, np.ndarray], *, exhaustive: bool
) -> Json:
    """The goals that `codes` hit and those that they miss, for a program without memory.

    A goal that no input can reach is not counted. If the codes are `exhaustive`, that is each goal
    which they miss. Otherwise it is what follows from the values that each operation can take.
    """
    read = {index: np.zeros(len(words), bool) for index, words in exposed.items()}
    lows, highs = [], []
    for _, trace in traces(program, codes):
        lows.append([int(values.min()) for values in trace])
        highs.append([int(values.max()) for values in trace])
        for index, words in read.items():
            table = program.operations[index]
            assert isinstance(table, Lookup)
            words[addresses(table, trace)] = True
    reached = list(map(Range, np.min(lows, axis=0).tolist(), np.max(highs, axis=0).tolist()))
    possible = _possible_values(program)
    bounds = reached if exhaustive else list(map(_ends, possible, program.ranges))
    tables: list[Json] = []
    saturations: list[Json] = []
    sums: list[Json] = []
    for index, step in enumerate(program.operations):
        if isinstance(step, Lookup):
            reachable = read[index] if exhaustive else _reachable(program, step, possible)
            tables.append(_table(step, reachable, read[index], exposed[index]))
        elif isinstance(step, Window):
            hit = _saturated(step, reached[step.source])
            for side in _saturated(step, bounds[step.source]):
                saturations.append({"name": step.name, "side": side, "hit": side in hit})
        elif isinstance(step, Sum | Product) and bounds[index].low < bounds[index].high:
            ends = {"reached": list(reached[index]), "bound": list(bounds[index])}
            sums.append({"name": step.name} | ends)
    totals = {
        "table_words": sum(table["reachable"] for table in tables),
        "words_read": sum(table["reachable"] - len(table["not_read"]) for table in tables),
        "words_exposed": sum(int(words.sum()) for words in exposed.values()),
        "saturations": len(saturations),
        "saturations_hit": sum(found["hit"] for found in saturations),
        "sum_ends": 2 * len(sums),
        "sum_ends_hit": sum(int(np.equal(s["reached"], s["bound"]).sum()) for s in sums),
    }
    details = {"tables": tables, "saturations": saturations, "sums": sums}
    return {"exhaustive": exhaustive, "totals": totals} | details


def control(stimulus: Stimulus) -> Json:
    """The gaps in in_valid and the resets after the first."""

    def starts(flags: np.ndarray) -> Ints:
        return np.flatnonzero(flags[FIRST_SAMPLE:] & ~flags[FIRST_SAMPLE - 1 : -1]) + FIRST_SAMPLE

    resets = starts(stimulus.reset)
    return {
        "gaps": len(starts(~stimulus.valid)),
        "resets": len(resets),
        "resets_with_in_valid": int(stimulus.valid[resets].sum()),
    }


def _table(table: Lookup, reachable: np.ndarray, read: np.ndarray, exposed: np.ndarray) -> Json:
    return {
        "name": table.name,
        "words": len(table.entries),
        "reachable": int(reachable.sum()),
        "not_read": np.flatnonzero(reachable & ~read).tolist(),
        "read_but_not_exposed": np.flatnonzero(read & ~exposed).tolist(),
    }


def _saturated(window: Window, source: Range) -> list[str]:
    low, high = (end >> window.shift + window.bits for end in source)
    return ["low"] * (low < 0) + ["high"] * (high > 0)


def _reachable(program: Program, table: Lookup, possible: list[Ints | None]) -> np.ndarray:
    if isinstance(table, Joint):
        return _reachable_jointly(table, possible)
    reachable = np.zeros(len(table.entries), bool)
    if (values := possible[table.source]) is None:
        low, high = (end >> table.shift for end in program.ranges[table.source])
        reachable[low : high + 1] = True
    else:
        reachable[values >> table.shift] = True
    return reachable


def _reachable_jointly(joint: Joint, possible: list[Ints | None]) -> np.ndarray:
    """The words whose address has, from each source, bits that can occur together."""
    words, reachable = np.arange(len(joint.entries)), np.ones(len(joint.entries), bool)
    for source in set(joint.sources):
        if (values := possible[source]) is not None:
            own = sum(1 << place for place, each in enumerate(joint.sources) if each == source)
            occurs = np.zeros(len(words), bool)
            occurs[joint.address([values] * len(joint.sources)) & own] = True
            reachable &= occurs[words & own]
    return reachable


def _ends(values: Ints | None, whole: Range) -> Range:
    return whole if values is None else Range(int(values[0]), int(values[-1]))


def _possible_values(program: Program) -> list[Ints | None]:
    """For each operation a sorted list that holds every result it can give, unless that is long."""
    possible: list[Ints | None] = []
    for step, whole in zip(program.operations, program.ranges, strict=True):
        if isinstance(step, Joint):
            possible.append(np.unique(np.array(step.entries)[_reachable_jointly(step, possible)]))
            continue
        operands = [possible[source] for source in step.sources]
        if len(operands) == 1 and operands[0] is not None and not isinstance(step, Input | Warmup):
            possible.append(np.unique(step.apply([operands[0]])))
            continue
        ends = [_ends(possible[source], program.ranges[source]) for source in step.sources]
        low, high = step.range(ends) if ends else whole
        possible.append(np.arange(low, high + 1) if high - low < _MAX_LISTED else None)
    return possible
