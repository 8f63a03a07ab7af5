"""A Program as one compiled loop, for long tables and for feeding results back.

`Program.trace` is the reference, and the tests hold this engine equal to it.
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, assert_never

import numpy as np

from wavelut.model import program as ops
from wavelut.model.arrays import Floats, Ints
from wavelut.model.errors import WavelutError
from wavelut.model.program import Operation, Program

from .hot_loop import run_loop

BLOCK_ROWS = 512
THREAD_ROWS = 128 * BLOCK_ROWS
SET, ADD, LOOK_UP, INSERT, MULTIPLY, SATURATE, CHALLENGE = range(7)


class Feedback(NamedTuple):
    """Feeds results back: column `i` of a row is result `outputs[i]` from `distances[i]` rows ago.

    `ages` counts, for each row, the rows since the last restart. A column keeps its measured value
    if its distance is 0, or greater than the row's age.
    """

    outputs: Ints
    distances: Ints
    ages: Ints


class _Step(NamedTuple):
    """One pass over a block of rows. `target`, `source` and `other` are registers."""

    kind: int
    target: int
    source: int = 0
    other: int = 0
    shift: int = 0
    constant: int = 0
    mask: int = 0


def evaluate(
    program: Program, x: Floats, columns: Sequence[str], feedback: Feedback | None = None
) -> Floats:
    """What `Program.predict` gives, for a program without Delays."""
    entries = [0]
    steps = list(_steps(program, entries))
    inputs = [
        (index, columns.index(step.port.column), step.port.low, step.port.high)
        for index, step in enumerate(program.operations)
        if isinstance(step, ops.Input)
    ]
    if x.ndim != 2 or x.shape[1] < len(columns):
        raise ValueError(f"{len(columns)} columns are named, but the rows have the shape {x.shape}")
    ports = [*program.inputs, *(output.port for output in program.outputs)]
    plan = (
        np.array(steps, np.int64).reshape(-1, len(_Step._fields)),
        np.array(entries, np.int64),
        np.array(inputs, np.int64).reshape(-1, 4),
        np.array([output.source for output in program.outputs], np.int64),
        np.array([(port.offset, port.scale) for port in ports], np.float64),
        feedback or Feedback(*np.empty((3, 0), np.int64)),
    )
    results = np.empty((len(x), len(program.outputs)))
    share, block = (len(x) + 1, 1) if feedback else (THREAD_ROWS, BLOCK_ROWS)

    def run(start: int) -> None:
        rows = slice(start, start + share)
        own = np.ascontiguousarray(x[rows], np.float64)
        if np.isnan(own).any():
            for port in program.inputs:
                if np.isnan(own[:, columns.index(port.column)]).any():
                    raise WavelutError(f"column {port.column!r} holds NaN, which has no code")
        registers = np.zeros((len(program.operations) + 1, block), np.int64)
        run_loop(_interpret, len(x) * len(steps), *plan, own, registers, results[rows])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(run, range(0, len(x), share)))
    return results


def _steps(program: Program, entries: list[int]) -> Iterator[_Step]:
    """Each operation has its own register, and one more is spare. Tables go into `entries`."""
    operations, spare = program.operations, len(program.operations)
    # A Sum looks its Tables up itself, so most Tables need no register.
    stored = {s for step in operations if not isinstance(step, ops.Sum) for s in step.sources}
    stored |= {output.source for output in program.outputs}

    def add(term: Operation, source: int, target: int) -> _Step:
        if not isinstance(term, ops.Table):
            return _Step(ADD, target, source)
        first = len(entries)
        entries.extend(term.entries)
        return _Step(LOOK_UP, target, term.source, shift=term.shift, constant=first)

    for target, operation in enumerate(operations):
        match operation:
            case ops.Input():
                pass
            case ops.Delay() | ops.Warmup():
                raise ValueError("the engine takes an unrolled program")
            case ops.Table():
                if target in stored:
                    yield from (_Step(SET, target), add(operation, target, target))
            case ops.Joint():
                yield from (_Step(SET, spare), _Step(SET, target))
                for position, source in enumerate(operation.sources):
                    yield _Step(INSERT, spare, source, position, operation.bits[position], mask=1)
                yield _Step(LOOK_UP, target, spare, constant=len(entries))
                entries.extend(operation.entries)
            case ops.Sum():
                yield _Step(SET, target, constant=operation.bias)
                yield from (add(operations[source], source, target) for source in operation.sources)
            case ops.Bits(source=source, zeros=position):
                yield _Step(SET, target)
                for start, bits in operation.fields:
                    mask = (1 << bits) - 1
                    flips = mask if operation.inverted else 0
                    yield _Step(INSERT, target, source, position, start, flips, mask)
                    position += bits
            case ops.Product(sources=sources, shift=shift):
                yield _Step(MULTIPLY, target, sources[0], sources[1], shift)
            case ops.Window(source=source, shift=shift, bits=bits):
                yield _Step(SATURATE, target, source, shift=shift, mask=(1 << bits) - 1)
            case ops.Argmax():
                yield _Step(SET, spare, constant=np.iinfo(np.int64).min)
                for index, source in enumerate(operation.sources):
                    yield _Step(CHALLENGE, target, source, spare, constant=index)
            case _:
                assert_never(operation)


def _interpret(
    steps: Ints,
    entries: Ints,
    inputs: Ints,
    outputs: Ints,
    formats: Floats,
    feedback: Feedback,
    x: Floats,
    registers: Ints,
    results: Floats,
) -> None:
    fed_outputs, distances, ages = feedback
    for start in range(0, len(x), registers.shape[1]):
        rows = min(registers.shape[1], len(x) - start)
        for port in range(len(inputs)):
            target, column, low, high = inputs[port]
            offset, scale = formats[port]
            is_fed = len(ages) > 0 and 0 < distances[column] <= ages[start]
            values = x[start:, column]
            if is_fed:
                values = results[start - distances[column] :, fed_outputs[column]]
            for row in range(rows):
                code = np.floor((values[row] - offset) / scale + 0.5)
                registers[target, row] = min(code, high) if code > low else low
        for step in range(len(steps)):
            kind, target, source, other, shift, constant, mask = steps[step]
            if kind == LOOK_UP:
                for row in range(rows):
                    address = np.uint64(constant + (registers[source, row] >> shift))
                    registers[target, row] += entries[address]
            elif kind == ADD:
                for row in range(rows):
                    registers[target, row] += registers[source, row]
            elif kind == SET:
                for row in range(rows):
                    registers[target, row] = constant
            elif kind == SATURATE:
                for row in range(rows):
                    registers[target, row] = min(max(registers[source, row] >> shift, 0), mask)
            elif kind == INSERT:
                for row in range(rows):
                    field = (registers[source, row] >> shift & mask) ^ constant
                    registers[target, row] |= field << other
            elif kind == MULTIPLY:
                for row in range(rows):
                    registers[target, row] = registers[source, row] * registers[other, row] >> shift
            else:
                for row in range(rows):
                    if registers[source, row] > registers[other, row]:
                        registers[other, row] = registers[source, row]
                        registers[target, row] = constant
        for port in range(len(outputs)):
            offset, scale = formats[len(inputs) + port]
            for row in range(rows):
                results[start + row, port] = offset + scale * registers[outputs[port], row]
