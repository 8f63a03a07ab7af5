"""Lowers a Program to cells, in one of several styles."""

import sys
from dataclasses import dataclass, replace

from wavelut.model.program import Argmax, Input, Operation, Program, Sum, Table, Window

from .builder import Builder, next_stage, registered
from .cells import Cell, Owner, Source, Word
from .families import Family
from .sums import lower_sum
from .values import START, Function, Number, Value


@dataclass(frozen=True)
class Style:
    """The choices that trade LUTs against flip-flops and latency.

    `period` is the clock's, in nanoseconds. `chain` is the most tables in one chain of adders, and
    `patient` lets a chain wait for its best head. `clamp_stages` is the most registers that a
    saturation gets so as to need no LUTs. If `late`, neurons run just before they are read, so that
    their inputs wait and not their results.
    """

    period: float
    chain: int = sys.maxsize
    patient: bool = True
    clamp_stages: int = 2
    late: bool = False


@dataclass(frozen=True)
class Logic:
    """Cells in the order of evaluation, and the word on each output port, the valid bit first."""

    cells: list[Cell]
    outputs: list[Word]


def lower(program: Program, family: Family, style: Style) -> Logic:
    return _Lowering(program, Builder(family, style.period), style).logic()


class _Lowering:
    def __init__(self, program: Program, builder: Builder, style: Style) -> None:
        self.program = program
        self.builder = builder
        self.style = style
        self.values: list[Value] = []
        self.owners = _owners(program)
        self.built: dict[int, Number] = {}
        self.loads = [0] * len(program.operations)
        for operation, found in zip(program.operations, program.ranges, strict=True):
            if isinstance(operation, Table):
                self.loads[operation.source] += found.width

    def logic(self) -> Logic:
        for operation, owner in zip(self.program.operations, self.owners, strict=True):
            self.builder.owner = owner
            self.values.append(self.lower(operation))
        outputs = [self.wires(out.source).extended(out.port.width) for out in self.program.outputs]
        return Logic(self.builder.cells, [self.builder.valid.word, *outputs])

    def wires(self, source: int) -> Number:
        """The result of an operation on wires, which all its readers share."""
        if source not in self.built:
            reader, self.builder.owner = self.builder.owner, self.owners[source]
            self.built[source] = self.builder.wires(self.values[source])
            self.builder.owner = reader
        return self.built[source]

    def lower(self, operation: Operation) -> Value:
        match operation:
            case Input(name, port):
                word = self.builder.place(Source(f"x {name}", port.width, ()), START)
                return Number(word, port.low, port.high)
            case Table():
                return self.table(operation)
            case Sum(name, sources, bias):
                terms = [self.values[source] for source in sources]
                chain, patient = self.style.chain, self.style.patient
                return lower_sum(self.builder, name, terms, bias, chain=chain, patient=patient)
            case Window():
                return self.window(operation)
            case Argmax():
                return self.argmax(operation)
        raise TypeError(f"{operation.name} has memory, and a pipeline has none")

    def table(self, table: Table) -> Function:
        source = self.values[table.source]
        if isinstance(source, Function):
            own_bits = (source.high >> table.shift).bit_length()
            if len(source.address) <= max(self.builder.family.term_inputs, own_bits):
                entries = tuple(table.entries[entry >> table.shift] for entry in source.entries)
                return replace(source, name=table.name, entries=entries)
        index = self.wires(table.source)
        if isinstance(source, Function) and self.style.clamp_stages:
            # Without a register, synthesis copies a table into the tables that it addresses.
            index = registered(index)
        function = Function.of(table.name, index.shifted(table.shift), table.entries)
        for wire in function.address:
            self.builder.loads[wire] = self.loads[table.source]
        return function

    def window(self, window: Window) -> Value:
        source, limit = self.values[window.source], (1 << window.bits) - 1
        if isinstance(source, Function):
            return source.holding(min(max(e >> window.shift, 0), limit) for e in source.entries)
        source = source.shifted(window.shift)
        low, high = (min(max(end, 0), limit) for end in (source.low, source.high))
        if low == high:
            return Function(window.name, (), (low,))
        word, time = source.extended(high.bit_length()), source.ready
        negative = source.bits[-1:] if source.low < 0 else ()
        beyond = source.bits[window.bits : len(source.bits) - len(negative)]
        # Zeros come last, since a negative source may also have bits set beyond the window.
        sides = [("capped", beyond, 1)] if source.high > limit else []
        sides += [("clamped", negative, 0)] if negative else []
        for position, (label, flags, level) in enumerate(sides):
            word, time = self.builder.force(f"{label} {window.name}", word, flags, level, time)
            if len(sides) - position <= self.style.clamp_stages:
                time = next_stage(time)
        return Number.of(word, low, high, time)

    def argmax(self, argmax: Argmax) -> Number:
        """A tournament between neighbours, which the earlier one wins on a tie."""
        players = [
            (self.wires(source), Number.of((), position, position))
            for position, source in enumerate(argmax.sources)
        ]
        while len(players) > 1:
            pairs = zip(players[::2], players[1::2], strict=False)
            bye = players[len(players) // 2 * 2 :]
            players = [self.match(argmax.name, *pair) for pair in pairs] + bye
        return players[0][1]

    def match(
        self, name: str, first: tuple[Number, Number], second: tuple[Number, Number]
    ) -> tuple[Number, Number]:
        """The score and the position of the better of two players."""
        if second[0].high <= first[0].low:
            return first
        if second[0].low > first[0].high:
            return second
        wins = self.builder.greater(name, second[0], first[0])
        return (
            self.builder.select(f"best {name}", wins, second[0], first[0]),
            self.builder.select(f"index {name}", wins, second[1], first[1]),
        )


def _owners(program: Program) -> list[Owner | None]:
    """For each operation its neuron: a Sum of Tables, with the Windows on that Sum."""
    owners: list[Owner | None] = []
    depths: list[int] = []
    for position, operation in enumerate(program.operations):
        depth = max((depths[source] for source in operation.sources), default=0)
        read = (program.operations[source] for source in operation.sources)
        if isinstance(operation, Sum) and any(isinstance(term, Table) for term in read):
            owners.append(Owner(depth, position))
            depth += 1
        else:
            owners.append(owners[operation.source] if isinstance(operation, Window) else None)
        depths.append(depth)
    return owners
