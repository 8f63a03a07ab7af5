"""A Program as jobs: sums of tables, each of which reads a few bits of one stored word."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from wavelut.model import program as ops
from wavelut.model.arrays import Ints
from wavelut.model.port import Port, width_of
from wavelut.model.program import Output, Program, Range

# An input that more jobs read is worth the clocks that it takes to copy it into block RAM.
_FEW_READERS = 2


@dataclass(eq=False)
class Held:
    """A word that is computed once for each sample, and kept until it has been read."""

    name: str
    width: int


class HeldBit(NamedTuple):
    """Bit `place` of a held word, perhaps `inverted`. With no word, the constant `place`."""

    word: Held | None
    place: int
    inverted: bool = False


Number = tuple[HeldBit, ...]
_ZERO = HeldBit(None, 0)


class Term(NamedTuple):
    """`entries[address]`, where the address is made of these `bits` of `word`, lowest first."""

    word: Held
    bits: tuple[int, ...]
    entries: Ints

    def on(self, bits: Sequence[int | None]) -> Ints:
        """The entries for an address of other `bits`, which include this term's."""
        addresses = np.arange(1 << len(bits))
        own = ((addresses >> bits.index(bit) & 1) << k for k, bit in enumerate(self.bits))
        return self.entries[sum(own, 0 * addresses)]


@dataclass(eq=False)
class Sampled(Held):
    """The code that was on input number `port`, `lag` samples ago.

    Without a port, it is 1 until `lag` samples have passed since the reset.
    """

    port: int | None
    lag: int


@dataclass(eq=False)
class Job(Held):
    """The sum of `terms`, within `sums`. If it `saturates`, that is to an unsigned word."""

    terms: list[Term]
    sums: Range
    saturates: bool = False


@dataclass(eq=False)
class Ranking(Held):
    """The position of the largest of some unsigned words, which are compared one by one."""

    scores: list[Job]


@dataclass(eq=False)
class Unfolded(Held):
    """The result of a `program` of one operation on `operands`, in logic of its own."""

    program: Program
    operands: list[Number]


@dataclass
class JobList:
    """The held `words`, each after those that it reads, and the bits on each output port."""

    words: list[Held] = field(default_factory=list)
    outputs: list[Number] = field(default_factory=list)


def lower(program: Program, *, fold: int, address_bits: int, copy_inputs: bool) -> JobList:
    """Terms that read the same word are merged while they need at most `address_bits`."""
    lowering = _JobBuilder(program, fold, address_bits)
    work = lowering.work
    for output in program.outputs:
        work.outputs.append(lowering.extended(output.source, output.port.width))
    if copy_inputs:
        lowering.copy_inputs()
    return work


class _JobBuilder:
    def __init__(self, program: Program, fold: int, address_bits: int) -> None:
        self.steps, self.ranges = program.operations, program.ranges
        self.fold, self.address_bits, self.work = fold, address_bits, JobList()
        self.ports = [k for k, step in enumerate(self.steps) if isinstance(step, ops.Input)]
        self.number = cache(self._number)

    def hold(self, word: Held) -> Number:
        self.work.words.append(word)
        return tuple(HeldBit(word, index) for index in range(word.width))

    def extended(self, position: int, width: int) -> Number:
        bits = self.number(position)
        return (bits + (bits[-1] if self.ranges[position].signed else _ZERO,) * width)[:width]

    def _number(self, position: int) -> Number:
        """The bits of an operation's result, in two's complement if it can be negative."""
        step, found = self.steps[position], self.ranges[position]
        name, width = step.name, found.width
        if found.low == found.high:
            return _constant(found.low, width)
        match step:
            case ops.Input():
                return self.hold(Sampled(name, width, self.ports.index(position), 0))
            case ops.Delay():
                return self.hold(Sampled(name, width, self.ports.index(step.source), step.samples))
            case ops.Warmup():
                return self.hold(Sampled(name, 1, None, step.samples))
            case ops.Sum() | ops.Table():
                return self.job(name, position, width, saturates=False)
            case ops.Bits():
                bits = (_ZERO,) * step.zeros
                for start, count in step.fields:
                    own = self.extended(step.source, start + count)[start:]
                    bits += tuple(b._replace(inverted=b.inverted ^ step.inverted) for b in own)
                return bits[:width]
            case ops.Window():
                (low, high), top = self.ranges[step.source], step.shift + step.bits
                if low >= 0 and not high >> top:
                    return self.extended(step.source, step.shift + width)[step.shift :]
                return self.job(name, step.source, step.shift + width, saturates=True)[step.shift :]
            case ops.Argmax() if self.can_rank(step.sources):
                scores = [self.number(source)[0].word for source in step.sources]
                jobs = [score for score in scores if isinstance(score, Job)]
                if len(jobs) == len(scores):
                    return self.hold(Ranking(name, width, jobs))
        return self.unfolded(position)

    def can_rank(self, sources: Sequence[int]) -> bool:
        sums = all(isinstance(self.steps[k], ops.Sum) and self.ranges[k].low >= 0 for k in sources)
        return sums and len(sources) <= self.fold

    def unfolded(self, position: int) -> Number:
        step, steps = self.steps[position], ops.OperationList()
        moved = [0] * position
        for source in (sources := list(dict.fromkeys(step.sources))):
            found, name = self.ranges[source], f"{self.steps[source].name} {source}"
            moved[source] = steps.add(ops.Input(name, Port(name, found.width, found.signed)))
        result = steps.add(ops.renumbered(step, moved))
        output = Output.fitted(result, Port(step.name, 1), steps.ranges)
        program, operands = Program(tuple(steps.operations), (output,)), map(self.number, sources)
        return self.hold(Unfolded(step.name, self.ranges[position].width, program, [*operands]))

    def job(self, name: str, position: int, width: int, *, saturates: bool) -> Number:
        terms, bias = self.terms(position)
        if not terms:
            return _constant(min(max(bias, 0), (1 << width) - 1) if saturates else bias, width)
        terms = _centred(self.merged(terms), bias)
        return self.hold(Job(name, width, terms, self.ranges[position], saturates))

    def terms(self, position: int) -> tuple[list[Term], int]:
        """Terms and a constant that add up to an operation's result."""
        step, found = self.steps[position], self.ranges[position]
        if found.low == found.high:
            return [], found.low
        if isinstance(step, ops.Sum):
            parts = list(map(self.terms, step.sources))
            return [t for terms, _ in parts for t in terms], step.bias + sum(c for _, c in parts)
        if isinstance(step, ops.Table):
            low, high = (end >> step.shift for end in self.ranges[step.source])
            word, bits, addresses = _values(self.number(step.source)[step.shift :])
            entries = np.array(step.entries, np.int64)[np.clip(addresses, low, high)]
            return ([Term(word, bits, entries)], 0) if word else ([], int(entries[0]))
        terms, constant = [], 0
        for place, bit in enumerate(number := self.number(position)):
            weight = -1 << place if found.signed and place == len(number) - 1 else 1 << place
            word, bits, levels = _values((bit,))
            if word:
                terms.append(Term(word, bits, weight * levels))
            else:
                constant += weight * int(levels[0])
        return terms, constant

    def merged(self, terms: list[Term]) -> list[Term]:
        groups: list[Term] = []
        for term in sorted(terms, key=lambda term: (-len(term.bits), term.bits)):
            unions = [
                (len({*other.bits, *term.bits}) - len(other.bits), index)
                for index, other in enumerate(groups)
                if other.word is term.word
                and len({*other.bits, *term.bits}) <= max(self.address_bits, len(other.bits))
            ]
            if not unions:
                groups.append(term)
                continue
            other = groups[index := min(unions)[1]]
            bits = tuple(sorted({*other.bits, *term.bits}))
            groups[index] = Term(term.word, bits, other.on(bits) + term.on(bits))
        return groups

    def copy_inputs(self) -> None:
        words = self.work.words
        jobs = [word for word in words if isinstance(word, Job)]
        readers = Counter(word for job in jobs for word in {term.word for term in job.terms})
        for word in [w for w in words if isinstance(w, Sampled) and readers[w] > _FEW_READERS]:
            bits = [Term(word, (k,), np.array([0, 1 << k])) for k in range(word.width)]
            sums = Range(0, (1 << word.width) - 1)
            copy = Job(word.name, word.width, _centred(self.merged(bits), 0), sums)
            words.insert(words.index(word) + 1, copy)
            for job in jobs:
                job.terms = [t._replace(word=copy) if t.word is word else t for t in job.terms]


def _constant(value: int, width: int) -> Number:
    return tuple(HeldBit(None, value >> index & 1) for index in range(width))


def _values(number: Number) -> tuple[Held | None, tuple[int, ...], Ints]:
    """The one word that an unsigned `number` is made from, its bits, and the value for each."""
    word = next((bit.word for bit in number if bit.word), None)
    bits = tuple(sorted({bit.place for bit in number if bit.word}))
    addresses = np.arange(1 << len(bits))
    values = 0 * addresses
    for place, bit in enumerate(number):
        level = addresses >> bits.index(bit.place) & 1 if bit.word else bit.place
        values |= (level ^ bit.inverted) << place
    return word, bits, values


def _centred(terms: list[Term], bias: int) -> list[Term]:
    """The terms with `bias` spread over them, so that their entries need the fewest bits."""
    spans = [int(np.ptp(term.entries)) for term in terms]
    rest = bias + sum(int(term.entries.min()) for term in terms)
    half = 1 << width_of(0, max(spans)) - 1
    while not -half * len(terms) <= rest <= sum(half - 1 - span for span in spans):
        half *= 2
    rest += half * len(terms)
    centred = []
    for term, span in zip(terms, spans, strict=True):
        share = min(rest, 2 * half - 1 - span)
        centred.append(term._replace(entries=term.entries - term.entries.min() - half + share))
        rest -= share
    return centred
