"""A search for input codes that drive each sum to its ends and each saturation to its onset."""

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.program import Product, Program, Sum, Window

from .vectors import trace_rows, traces, variations

# The search ends after so many rounds, or after so many in a row that gain nothing.
_ROUNDS, _PATIENCE = 12, 3
_SWEPT_CODES = 512


def extreme_codes(
    program: Program, known: Ints, boundaries: list[Ints], random: np.random.Generator
) -> Ints:
    """For each goal, the row that came nearest to it."""
    goals = _goals(program)
    if not (goals and boundaries):
        return known[:0]
    best, distances = _nearest(program, goals, known)

    def improves(codes: Ints) -> bool:
        """Whether `codes` come nearer to any goal that is not met yet."""
        unmet = np.flatnonzero(distances)
        rows, found = _nearest(program, [goals[number] for number in unmet], codes)
        better = found < distances[unmet]
        best[unmet[better]], distances[unmet[better]] = rows[better], found[better]
        return bool(better.any())

    improves(_combined(program, goals, known[0], boundaries, random))
    in_vain = 0
    for _ in range(_ROUNDS):
        if not distances.any() or in_vain == _PATIENCE:
            break
        candidates = variations(best[distances > 0], boundaries, trace_rows(program), random)
        in_vain = 0 if improves(candidates) else in_vain + 1
    return np.unique(best, axis=0)


def _combined(
    program: Program,
    goals: list[tuple[int, int]],
    start: Ints,
    boundaries: list[Ints],
    random: np.random.Generator,
) -> Ints:
    """For each goal, a row of the codes that serve it best while the others are as in `start`.

    The terms of a first-layer sum are independent, so each input's best code can be found alone.
    """
    length = min(max(map(len, boundaries)), _SWEPT_CODES)
    swept = np.array([np.resize(random.permutation(own), length) for own in boundaries])
    combined = np.empty((len(goals), len(start)), np.int64)
    together = trace_rows(program) // length
    for first in range(0, len(start), together):
        inputs = np.arange(first, min(first + together, len(start)))
        codes = np.tile(start, (len(inputs), length, 1))
        codes[inputs - first, :, inputs] = swept[inputs]
        trace = program.trace(np.asfortranarray(codes.reshape(-1, len(start))))
        for number, (index, target) in enumerate(goals):
            nearest = np.abs(trace[index] - target).reshape(-1, length).argmin(axis=1)
            combined[number, inputs] = swept[inputs, nearest]
    return combined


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
