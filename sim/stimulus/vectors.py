"""Input codes that provoke faults: random ones, corners, and the steps of table addresses."""

from collections.abc import Iterator

import numpy as np

from wavelut.model.arrays import Ints
from wavelut.model.program import Bits, Input, Joint, Program, Table, Window

Lookup = Table | Joint

# The most values of all operations that one trace may hold, which bounds memory and time.
_TRACE_VALUES = 16_000_000
# With fewer rows, Python takes longer than the arithmetic.
_LEAST_ROWS, _MOST_ROWS = 1024, 8192
_MANY_INPUTS = 32
_SCANNED_CODES = 1 << 16


def trace_rows(program: Program) -> int:
    return max(_LEAST_ROWS, min(_MOST_ROWS, _TRACE_VALUES // len(program.operations)))


def addresses(table: Lookup, trace: list[Ints]) -> Ints:
    """The word that a table reads in each row."""
    if isinstance(table, Joint):
        return table.address([trace[source] for source in table.sources])
    return trace[table.source] >> table.shift


def traces(program: Program, codes: Ints) -> Iterator[tuple[Ints, list[Ints]]]:
    """Some rows of `codes` at a time, each with every operation's result."""
    rows = trace_rows(program)
    for start in range(0, len(codes), rows):
        block = np.asfortranarray(codes[start : start + rows])
        yield block, program.trace(block)


class Sampler:
    """Draws random input codes, mostly from the range that the tables cover.

    Beyond that `live` range a wide port only saturates. `whole` is each port's full range.
    """

    def __init__(self, program: Program, boundaries: list[Ints]) -> None:
        """`boundaries` are those of the unrolled program."""
        ports = [port for port, _ in program.taps.values()]
        self.whole = _limits(program)
        self.live: list[tuple[int, int]] = []
        for number, ends in enumerate(self.whole):
            own = [codes for codes, port in zip(boundaries, ports, strict=True) if port == number]
            self.live.append(_live_range(np.unique(np.concatenate([ends, *own]))))

    def draw(self, count: int, random: np.random.Generator) -> Ints:
        """Codes (count, inputs)."""
        codes = np.empty((len(self.whole), count), np.int64)
        for column, (low, high), live in zip(codes, self.whole, self.live, strict=True):
            column[:] = random.integers(*live, count, endpoint=True)
            anywhere = random.integers(count or 1, size=count // 8)
            column[anywhere] = random.integers(low, high, len(anywhere), endpoint=True)
        return codes.T


def _live_range(boundaries: Ints) -> tuple[int, int]:
    """From a little below the first step to a little above the last."""
    low, *steps, high = boundaries.tolist()
    if len(steps) < 4:
        return low, high
    margin = (steps[-1] - steps[0]) // 16
    return max(steps[0] - margin, low), min(steps[-1] + margin, high)


def every_code(program: Program, start: int, stop: int) -> Ints:
    """Rows `start` to `stop` of the list of all combinations of input codes.

    An odd multiplier shuffles the list, so that all ports change from one sample to the next.
    """
    numbers = np.arange(start, stop) * 0x9E3779B1
    codes = np.empty((len(numbers), len(program.inputs)), np.int64, order="F")
    for column, port in zip(codes.T, program.inputs, strict=True):
        column[:] = port.low + numbers % (1 << port.width)
        numbers >>= port.width
    return codes


def corner_codes(program: Program, random: np.random.Generator) -> Ints:
    """All ports at the same extreme, each port against the others, and mixtures of extremes."""
    low, high = _limits(program).T
    levels = np.clip([low, high, low + 1, high - 1, low * 0, low * 0 - 1, low * 0 + 1], low, high)
    alone = np.eye(len(low), dtype=bool)
    mixed = np.take_along_axis(levels, random.integers(len(levels), size=(64, len(low))), axis=0)
    return np.vstack([levels, np.where(alone, high, low), np.where(alone, low, high), mixed])


def boundary_codes(program: Program, random: np.random.Generator) -> list[Ints]:
    """For each input, codes that read every word of the tables that depend on it alone."""
    readers = _readers(program)
    rising = [[s for s, cut in own if not (cut or isinstance(s, Joint))] for own in readers]
    scattered = [[s for s, cut in own if cut and isinstance(s, Lookup)] for own in readers]
    found = _bisect(program, rising)
    return _scan(program, scattered, found, random) if any(scattered) else found


def _readers(program: Program) -> list[list[tuple[Lookup | Window, bool]]]:
    """For each input the tables and saturations on it alone, and whether via a bit field."""
    readers: list[list[tuple[Lookup | Window, bool]]] = []
    origins: list[set[int]] = []
    cut: list[bool] = []
    for step in program.operations:
        origin = set().union(*(origins[source] for source in step.sources))
        cut.append(isinstance(step, Bits | Joint) or any(cut[source] for source in step.sources))
        if isinstance(step, Input):
            origin = {len(readers)}
            readers.append([])
        elif isinstance(step, Lookup | Window) and len(origin) == 1:
            readers[min(origin)].append((step, cut[-1]))
        origins.append(origin)
    return readers


def _bisect(program: Program, readers: list[list[Table | Window]]) -> list[Ints]:
    """The codes on both sides of every step of an address, and of each saturation's onset.

    These rise with the code, so bisection finds the steps in a port of any width.
    """
    found = list(_limits(program))
    while found:
        rows = max(map(len, found))
        trace = program.trace(np.column_stack([np.resize(codes, rows) for codes in found]))
        settled = True
        for index, codes in enumerate(found):
            steps = np.zeros(len(codes) - 1, bool)
            for reader in readers[index]:
                level = trace[reader.source][: len(codes)] >> reader.shift
                if isinstance(reader, Window):
                    level = np.sign(level >> reader.bits)
                steps |= np.diff(level) != 0
            below, above = codes[:-1][steps], codes[1:][steps]
            settled &= bool(np.all(above - below == 1))
            found[index] = np.unique(np.r_[codes[0], below, (below + above) >> 1, above, codes[-1]])
        if settled:
            break
    return found


def _scan(
    program: Program, tables: list[list[Lookup]], known: list[Ints], random: np.random.Generator
) -> list[Ints]:
    """`known`, and a code for each word of `tables`, whose addresses do not rise with the code."""
    columns, ranges = [], list(map(_live_range, known))
    widest = max(high - low for (low, high), own in zip(ranges, tables, strict=True) if own)
    count = min(widest + 1, _SCANNED_CODES)
    for low, high in ranges:
        if high - low < count:
            columns.append(np.resize(random.permutation(high - low + 1) + low, count))
        else:
            columns.append(random.integers(low, high, count, endpoint=True))
    unread = {id(table): np.ones(len(table.entries), bool) for own in tables for table in own}
    found = [[codes] for codes in known]
    for block, trace in traces(program, np.column_stack(columns)):
        for index, own in enumerate(tables):
            for table in own:
                read = addresses(table, trace)
                rows = np.flatnonzero(unread[id(table)][read])
                words, first = np.unique(read[rows], return_index=True)
                unread[id(table)][words] = False
                found[index].append(block[rows[first], index])
    return [np.unique(np.concatenate(parts)) for parts in found]


def sweep_codes(boundaries: list[Ints], random: np.random.Generator) -> Ints:
    """Rows in which each input takes each of its boundary codes."""
    rows = max(map(len, boundaries), default=0)
    columns = [random.permutation(np.resize(codes, rows)) for codes in boundaries]
    return np.array(columns, np.int64).reshape(len(columns), rows).T


def variations(
    parents: Ints, boundaries: list[Ints], count: int, random: np.random.Generator
) -> Ints:
    """Rows of `parents` with about one, two or all of their inputs drawn anew.

    Among many inputs so few would leave most addresses as they are, so some rows change a share.
    """
    inputs = len(boundaries)
    shares = [1 / inputs, 2 / inputs, 1, *[1 / 16, 1 / 4] * (inputs > _MANY_INPUTS)]
    redrawn = random.choice(shares, count)
    codes = np.asfortranarray(random.choice(parents, count))
    for column, own in zip(codes.T, boundaries, strict=True):
        rows = np.flatnonzero(random.random(count) < redrawn)
        column[rows] = random.choice(own, len(rows))
        column[rows[::4]] = random.integers(*_live_range(own), len(rows[::4]), endpoint=True)
    return codes


def _limits(program: Program) -> Ints:
    """The lowest and the highest code of each input, as (inputs, 2)."""
    return np.array([(port.low, port.high) for port in program.inputs], np.int64).reshape(-1, 2)
