"""A search for input codes that drive each sum to its ends and each saturation to its onset."""

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.program import Product, Program, Sum, Window

from .vectors import trace_rows, traces, variations

_ROUNDS = 12
_SWEPT_CODES = 512


def extreme_codes(
    program: Program, known: Ints, boundaries: list[Ints], random: np.random.Generator
) -> Ints:
    """For each goal, the row that came nearest to it."""
    goals = _goals(program)
    if not (goals and boundaries):
        return known[:0]
    best, distances = _nearest(program, goals, known)

    def offer(codes: Ints) -> None:
        rows, found = _nearest(program, goals, codes)
        better = found < distances
        best[better], distances[better] = rows[better], found[better]

    # The terms of a first-layer sum are independent, so each input's best code can be found alone.
    combined = best.copy()
    for index, own in enumerate(boundaries):
        swept = random.permutation(own)[:_SWEPT_CODES]
        codes = np.tile(known[0], (len(swept), 1))
        codes[:, index] = swept
        combined[:, index] = _nearest(program, goals, codes)[0][:, index]
    offer(combined)
    for _ in range(_ROUNDS):
        offer(variations(best, boundaries, trace_rows(program), random))
    return np.unique(best, axis=0)


def _goals(program: Program) -> list[tuple[int, int]]:
    """Operations, each with a result to aim at."""
    goals = []
    for index, step in enumerate(program.operations):
        if isinstance(step, Sum | Product) and step.sources:
            goals += [(index, end) for end in program.ranges[index]]
        elif isinstance(step, Window):
            low, high = program.ranges[step.source]
            for onset in 0, 1 << step.bits + step.shift:
                if low < onset <= high:
                    goals += [(step.source, onset - 1), (step.source, onset)]
    return goals


def _nearest(program: Program, goals: list[tuple[int, int]], codes: Ints) -> tuple[Ints, Ints]:
    """For each goal the best row of `codes`, and how far off it is."""
    rows = np.zeros((len(goals), codes.shape[1]), np.int64)
    distances = np.full(len(goals), np.iinfo(np.int64).max)
    for block, trace in traces(program, codes):
        for number, (index, target) in enumerate(goals):
            off = np.abs(trace[index] - target)
            if off[row := off.argmin()] < distances[number]:
                rows[number], distances[number] = block[row], off[row]
    return rows, distances
