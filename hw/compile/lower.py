"""Lowers a Program to cells, in one of several styles."""

import sys
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wavelut.flow.family import Family
from wavelut.model.program import (
    Argmax,
    Bits,
    Delay,
    Input,
    Joint,
    Product,
    Program,
    Range,
    Sum,
    Table,
    Warmup,
    Window,
)

from .adders.counters import count_votes
from .adders.joins import joining_sums
from .adders.sums import lower_sum
from .builder import Builder, joined, registered
from .cells import ZERO, Cell, Owner, Source, Word, constant
from .history import DelayLine, shared_lines
from .saturation import (
    rotatable_inputs,
    rotatable_neurons,
    saturate,
    saturate_input,
    saturate_rotated,
)
from .values import START, Complement, Number, PendingJoint, PendingTable, PendingWord, Value


@dataclass(frozen=True)
class Style:
    """The choices that trade LUTs against flip-flops and latency.

    `period` is the clock period in nanoseconds. `chain` is the most tables in one chain of adders.
    If `patient`, a chain may wait for a late table that is cheapest as its first term.
    `clamp_stages` is the most registers that a saturation gets: before a register, it uses the
    flip-flops' set or reset and takes no LUTs. If `rotated`, those that can do with one
    register and one LUT. If `retimed`, cells then move to the stages in which
    they need the fewest flip-flops. With `bank_bits`, a wide table that has a stage to spare is
    split into banks, and one of at least so many address bits gets a stage for that. If
    `held_joins`, a table has a register before its bits become part of an address.
    """

    period: float
    chain: int = sys.maxsize
    patient: bool = True
    clamp_stages: int = 2
    rotated: bool = False
    retimed: bool = False
    bank_bits: int = 0
    held_joins: bool = True


@dataclass(frozen=True)
class Logic:
    """Cells in the order of evaluation, and the word on each output port, the valid bit first.

    `results` has the wires of the Program's operations that have any, by position.
    """

    cells: list[Cell]
    outputs: list[Word]
    results: dict[int, Word]


def lower(program: Program, family: Family, style: Style) -> Logic:
    return _Lowering(program, Builder(family, style.period, style.bank_bits), style).logic()


class _Lowering:
    def __init__(self, program: Program, builder: Builder, style: Style) -> None:
        self.program = program
        self.builder = builder
        self.style = style
        self.values: dict[int, Value | Complement] = {}
        self.owners = _owners(program)
        self.built: dict[int, Number] = {}
        self.shared = shared_lines(program)
        self.rotatable = rotatable_inputs(program) - self.shared.keys()
        self.rotatable |= (
            rotatable_neurons(program) if style.rotated and style.clamp_stages else set()
        )
        # For each rotated Window, what must be added to its wires to get its result.
        self.rotated: dict[int, int] = {}
        self.joins = joining_sums(program)
        self.lines: dict[Hashable, list[Number]] = {}
        # `roots` has, for each operation, the one that drives its wires: a Bits only selects wires.
        # `loads` has, for each root, the number of table output bits that it addresses.
        self.roots: list[int] = []
        self.loads: Counter[int] = Counter()
        for position, step in enumerate(program.operations):
            self.roots.append(self.roots[step.source] if isinstance(step, Bits) else position)
            if isinstance(step, Table) and not step.in_ram:
                self.loads[self.roots[step.source]] += program.ranges[position].width
        self.joint_loads = Counter(
            read
            for step in program.operations
            if isinstance(step, Joint)
            for read in zip(step.sources, step.bits, strict=True)
        )

    def logic(self) -> Logic:
        inner = _inner_sums(self.program, self.joins)
        inner |= {self.program.operations[window].sources[0] for window in self.rotatable}
        for position, owner in enumerate(self.owners):
            if position not in inner:
                self.builder.owner = owner
                self.values[position] = self.lower(position)
        outputs = [self.wires(out.source).extended(out.port.width) for out in self.program.outputs]
        plain = ((at, value) for at, value in self.values.items() if at not in self.rotated)
        results = {at: value.bits for at, value in plain if isinstance(value, Number)}
        return Logic(self.builder.cells, [self.builder.valid.word, *outputs], results)

    def wires(self, source: int) -> Number:
        """The result of an operation on wires, which all its readers share."""
        if source not in self.built:
            reader, self.builder.owner = self.builder.owner, self.owners[source]
            value = self.values[source]
            if isinstance(value, Complement):
                ones = Number.of((), value.ones, value.ones)
                value = self.builder.subtract(
                    self.program.operations[source].name, ones, value.plain
                )
            self.built[source] = self.builder.wires(value)
            self.builder.owner = reader
        return self.built[source]

    def value(self, source: int) -> Number | PendingTable:
        value = self.values[source]
        return self.wires(source) if isinstance(value, Complement | PendingWord) else value

    def lower(self, position: int) -> Value | Complement:
        match operation := self.program.operations[position]:
            case Input(name, port):
                word = self.builder.place(Source(f"x {name}", port.width, ()), START)
                return Number(word, port.low, port.high)
            case Delay(_, source, samples):
                self.lines.setdefault(source, [self.wires(source)])
                return self.past(source, f"x {self.program.operations[source].name}", samples, 0)
            case Warmup(_, samples):
                self.lines.setdefault(Warmup, [Number((ZERO,), 0, 1)])
                return self.past(Warmup, "warmup", samples, 1)
            case Table():
                table = self.table(operation)
                return self.builder.ram(table) if operation.in_ram else table
            case Joint():
                return self.joint(operation)
            case Bits():
                return self.bits(operation)
            case Product(name, sources, shift):
                return self.builder.multiply(name, *map(self.wires, sources)).shifted(shift)
            case Sum(_, sources) if position in self.joins:
                return self.join(sources)
            case Sum(name):
                return self.sum(name, *self.terms(operation))
            case Window() if position in self.shared:
                return self.shared_window(operation, *self.shared[position])
            case Window() if position in self.rotatable:
                return self.rotated_window(position, operation)
            case Window():
                return self.window(operation, self.value(operation.source))
            case Argmax():
                return self.argmax(operation)

    def past(self, key: Hashable, name: str, lag: int, initial: int) -> Number:
        """A tap of the delay line `key`, which grows as it is read."""
        line = self.lines[key]
        while len(line) <= lag:
            line.append(self.builder.previous(f"{name} lag{len(line)}", line[-1], initial))
        return line[lag]

    def shared_window(self, own: Window, line: DelayLine, lag: int) -> Number:
        window, bias = line
        if line not in self.lines:
            total = self.sum(f"{window.name} offset", [self.values[window.source]], bias)
            self.lines[line] = [self.builder.wires(self.window(window, total))]
        initial = int(window.apply([np.array(bias)]))
        return self.past(line, f"code {window.name}", lag, initial).shifted(
            own.shift - window.shift
        )

    def terms(self, total: Sum) -> tuple[list[Value | Complement], int]:
        """The terms and the bias of a Sum, with those of the inner Sums that it reads."""
        terms: list[Value | Complement] = []
        bias = total.bias
        for source in total.sources:
            inner = self.program.operations[source]
            if isinstance(inner, Sum) and source not in self.values:
                more, offset = self.terms(inner)
                terms, bias = terms + more, bias + offset
            else:
                terms.append(self.values[source])
        return terms, bias

    def sum(self, name: str, terms: Sequence[Value | Complement], bias: int) -> Value:
        chain, patient = self.style.chain, self.style.patient
        votes = [term for term in terms if isinstance(term, PendingJoint)]
        if len(votes) > 1:
            total = count_votes(self.builder, name, votes, bias, held=self.style.clamp_stages > 0)
            others = [term for term in terms if not isinstance(term, PendingJoint)]
            terms, bias = [total, *others], 0
        return lower_sum(self.builder, name, terms, bias, chain=chain, patient=patient)

    def join(self, sources: Sequence[int]) -> Value:
        """A Sum that is only wiring. If all its parts are tables, they can fold into an adder."""
        tables = [part for part in map(self.values.get, sources) if isinstance(part, PendingTable)]
        if len(tables) == len(sources):
            return PendingWord(tuple(tables))
        parts = []
        for source in sources:
            # Without a register, synthesis copies a table into the tables that it addresses.
            held = isinstance(self.values[source], PendingTable | PendingWord)
            wires = self.wires(source)
            parts.append(registered(wires) if held and self.style.held_joins else wires)
        return joined(parts)

    def table(self, table: Table) -> PendingTable:
        source, entries = self.values[table.source], table.entries
        if table.source in self.rotated:
            size = self.wires(table.source).high + 1 >> table.shift
            turn, last = self.rotated[table.source] >> table.shift, len(entries) - 1
            entries = tuple([entries[min((code + turn) % size, last)] for code in range(size)])
        if isinstance(source, PendingTable):
            own_bits = (source.high >> table.shift).bit_length()
            if len(source.address) <= max(self.builder.family.term_inputs, own_bits):
                entries = tuple(entries[entry >> table.shift] for entry in source.entries)
                return replace(source, name=table.name, entries=entries)
        if isinstance(source, Complement):
            index, ones = source.plain, source.ones >> table.shift
            addresses = range((index.high >> table.shift) + 1)
            entries = tuple([entries[min(k ^ ones, len(entries) - 1)] for k in addresses])
        else:
            index = self.wires(table.source)
        if isinstance(source, PendingTable | PendingWord) and self.style.clamp_stages:
            # Without a register, synthesis copies a table into the tables that it addresses.
            index = registered(index)
        function = PendingTable.of(table.name, index.shifted(table.shift), entries)
        for wire in function.address:
            self.builder.loads[wire] = self.loads[self.roots[table.source]]
        return function

    def joint(self, joint: Joint) -> PendingTable:
        wires, ready = [], START
        for source, bit in zip(joint.sources, joint.bits, strict=True):
            number = self.wires(source)
            if self.style.clamp_stages and not isinstance(self.values[source], Number):
                # Without a register, synthesis copies a table into the tables that it addresses.
                number = registered(number)
            wires.append(number.extended(bit + 1)[bit])
            self.builder.loads[wires[-1]] = self.joint_loads[source, bit]
            ready = max(ready, number.ready)
        index = Number(tuple(wires), 0, len(joint.entries) - 1, ready)
        return PendingJoint.of(joint.name, index, joint.entries)

    def bits(self, bits: Bits) -> Value | Complement:
        source = self.value(bits.source)
        if isinstance(source, PendingTable):
            return source.holding(bits.apply([np.array(source.entries)]).tolist())
        word = constant(0, bits.zeros)
        for start, count in bits.fields:
            word += source.extended(start + count)[start:]
        low, high = replace(bits, inverted=False).range([Range(source.low, source.high)])
        plain = Number.of(word, low, high, source.ready)
        return Complement(plain, (1 << len(word)) - (1 << bits.zeros)) if bits.inverted else plain

    def window(self, window: Window, source: Value) -> Value:
        limit = (1 << window.bits) - 1
        if isinstance(source, PendingWord):
            source = self.builder.wires(source)
        if isinstance(source, PendingTable):
            return source.holding(min(max(e >> window.shift, 0), limit) for e in source.entries)
        return saturate(self.builder, window, source, self.style.clamp_stages)

    def rotated_window(self, position: int, window: Window) -> Value:
        total = self.program.operations[window.source]
        assert isinstance(total, Sum)
        if len(total.sources) == 1:
            self.rotated[position] = total.bias >> window.shift
            code, registers = self.wires(total.sources[0]), self.style.clamp_stages
            return saturate_input(self.builder, window, code, total.bias, registers)
        terms, bias = self.terms(total)
        raised = self.sum(total.name, terms, bias + (1 << window.shift))
        above = raised.high >> window.shift + window.bits
        if isinstance(raised, Number) and raised.low < 0 < above:
            self.rotated[position] = -1
            return saturate_rotated(self.builder, window, raised)
        # Merged tables have left one table, or a sum that needs no two limits.
        return self.window(window, self.sum(total.name, terms, bias))

    def argmax(self, argmax: Argmax) -> Number:
        """A tree of comparisons between neighbours. On a tie the lower index wins."""
        entries = [
            (self.wires(source), Number.of((), position, position))
            for position, source in enumerate(argmax.sources)
        ]
        while len(entries) > 1:
            pairs = zip(entries[::2], entries[1::2], strict=False)
            unpaired = entries[len(entries) // 2 * 2 :]
            entries = [self.higher(argmax.name, *pair) for pair in pairs] + unpaired
        return entries[0][1]

    def higher(
        self, name: str, first: tuple[Number, Number], second: tuple[Number, Number]
    ) -> tuple[Number, Number]:
        """Of two pairs (score, index), the one with the higher score."""
        if second[0].high <= first[0].low:
            return first
        if second[0].low > first[0].high:
            return second
        wins = self.builder.greater(name, second[0], first[0])
        return (
            self.builder.select(f"best {name}", wins, second[0], first[0]),
            self.builder.select(f"index {name}", wins, second[1], first[1]),
        )


def _inner_sums(program: Program, joins: set[int]) -> set[int]:
    """The Sums whose only reader is another Sum. Merged into it, they share its chain and bias."""
    steps = program.operations
    readers = Counter(source for step in steps for source in step.sources)
    readers.update(output.source for output in program.outputs)
    adding = {at for at, step in enumerate(steps) if isinstance(step, Sum)} - joins
    return {term for at in adding for term in steps[at].sources if readers[term] == 1} & adding


def _owners(program: Program) -> list[Owner | None]:
    """For each operation its neuron: a Sum of synapses, with the Windows on that Sum."""
    owners: list[Owner | None] = []
    depths: list[int] = []
    for position, operation in enumerate(program.operations):
        depth = max((depths[source] for source in operation.sources), default=0)
        read = (program.operations[source] for source in operation.sources)
        if isinstance(operation, Sum) and any(isinstance(t, Table | Bits | Product) for t in read):
            owners.append(Owner(depth, position))
            depth += 1
        else:
            owners.append(owners[operation.source] if isinstance(operation, Window) else None)
        depths.append(depth)
    return owners
