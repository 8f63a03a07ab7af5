"""A Program as gates, written straight from the definitions of its operations.

Nothing here comes from the generator, nor from the Program's own ranges, on which that relies.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wavelut.model import program as ops
from wavelut.sim.run.failure import Undecided

from .aig import FALSE, TRUE, Aig, constant, resized
from .counters import CounterTracer
from .sums import SumRewriter, weighted


class BoundedWord(NamedTuple):
    """An integer from `low` to `high`, in two's complement. The last of its `bits` is the sign."""

    bits: list[int]
    low: int
    high: int

    def word(self, width: int, shift: int = 0) -> list[int]:
        """`width` bits from position `shift` up."""
        return resized(self.bits, shift + width, signed=True)[shift:]


def _width(low: int, high: int) -> int:
    return max(~low, low, ~high, high).bit_length() + 1


def _number(bits: Sequence[int], low: int, high: int) -> BoundedWord:
    """The number in these bits, which must be at least as many as its range needs."""
    if low == high:
        return BoundedWord(constant(low, _width(low, high)), low, high)
    sign = FALSE if low >= 0 else bits[_width(low, high) - 1]
    return BoundedWord([*bits[: _width(low, high) - 1], sign], low, high)


def number_of(word: Sequence[int], *, signed: bool = False) -> BoundedWord:
    """Any number that these bits can hold."""
    low = -(1 << len(word) - 1) if signed else 0
    return _number(word, low, low + (1 << len(word)) - 1)


class ProgramModel:
    """`given` has the result of each Input, Delay and Warmup, by its position in the Program."""

    def __init__(
        self,
        aig: Aig,
        program: ops.Program,
        given: Mapping[int, BoundedWord],
        sums: SumRewriter,
        counters: CounterTracer,
    ) -> None:
        self.aig, self.operations = aig, program.operations
        self.sums, self.counters = sums, counters
        self.results: list[BoundedWord] = []
        # The HDL's wires that are known, without a lemma, to be the results of joints.
        self.votes: set[int] = set()
        for position, step in enumerate(program.operations):
            self.results.append(given[position] if position in given else self._compute(step))

    def sum_bits(self) -> set[int]:
        pairs = zip(self.operations, self.results, strict=True)
        return {bit & ~1 for step, own in pairs if isinstance(step, ops.Sum) for bit in own.bits}

    def check_against_interpreter(self) -> None:
        """Each operation must give what the interpreter's does, on all simulated patterns."""
        values = [self.aig.values(number.bits, signed=True) for number in self.results]
        for step, found in zip(self.operations, values, strict=True):
            if isinstance(step, ops.Input | ops.Delay | ops.Warmup):
                continue
            if np.any(found != step.apply([values[k] for k in step.sources])):
                raise Undecided(f"not proven: the model of {step.name} is not the interpreter's")

    def _compute(self, step: ops.Operation) -> BoundedWord:
        operands = [self.results[source] for source in step.sources]
        match step:
            case ops.Table():
                return self._table(step, *operands)
            case ops.Joint():
                return self._joint(step, operands)
            case ops.Bits():
                return self._bits(step, *operands)
            case ops.Product():
                return self._product(step, *operands)
            case ops.Sum():
                return self._sum(*self._terms(step))
            case ops.Window():
                return self._window(step, *operands)
            case ops.Argmax():
                return self._argmax(operands, 0)[0]
        raise TypeError(f"there is no model of {type(step).__name__}")

    def _table(self, step: ops.Table, source: BoundedWord) -> BoundedWord:
        first, last = source.low >> step.shift, source.high >> step.shift
        # Entries out of reach repeat the nearest one. An address beyond them has no defined result.
        first, last = (min(max(end, 0), len(step.entries) - 1) for end in (first, last))
        address = source.word(last.bit_length(), step.shift)
        entries = [step.entries[min(max(at, first), last)] for at in range(1 << len(address))]
        return self._look_up(entries, address)

    def _joint(self, step: ops.Joint, operands: Sequence[BoundedWord]) -> BoundedWord:
        """Its address and its result are the HDL's own wires, as far as those can be found."""
        address = [own.word(1, bit)[0] for own, bit in zip(operands, step.bits, strict=True)]
        address = [self._in_hdl(bit, ()) for bit in address]
        word = self._look_up(step.entries, address)
        return word._replace(bits=[self._in_hdl(bit, address) for bit in word.bits])

    def _in_hdl(self, bit: int, address: Sequence[int]) -> int:
        if (wire := self.counters.wire_for(bit, address)) is None:
            return self.sums.as_in_hdl(bit)
        self.votes.update([wire & ~1] if address and wire > TRUE else [])
        return wire

    def _look_up(self, entries: Sequence[int], address: Sequence[int]) -> BoundedWord:
        low, high = min(entries), max(entries)
        words = [constant(entry, _width(low, high)) for entry in entries]
        for bit in address:
            pairs = zip(words[::2], words[1::2], strict=True)
            words = [self.aig.choose_word(bit, *pair) for pair in pairs]
        return _number(words[0], low, high)

    def _bits(self, step: ops.Bits, source: BoundedWord) -> BoundedWord:
        bits, low, high = [FALSE] * step.zeros, 0, 0
        for start, count in step.fields:
            full = (1 << count) - 1
            wraps = source.low < 0 or source.high >> start > full
            ends = (0, full) if wraps else (source.low >> start, source.high >> start)
            ends = (full - ends[1], full - ends[0]) if step.inverted else ends
            low, high = low + (ends[0] << len(bits)), high + (ends[1] << len(bits))
            bits += [bit ^ step.inverted for bit in source.word(count, start)]
        return _number(bits, low, high)

    def _product(self, step: ops.Product, first: BoundedWord, second: BoundedWord) -> BoundedWord:
        corners = [a * b for a in first[1:] for b in second[1:]]
        low, high = min(corners), max(corners)
        width = _width(low, high)
        product = BoundedWord(self.aig.multiply(first.word(width), second.word(width)), low, high)
        return _number(product.word(width, step.shift), low >> step.shift, high >> step.shift)

    def _terms(self, step: ops.Sum) -> tuple[list[BoundedWord], int]:
        """The terms and the bias, with those of the sums within."""
        terms, bias = list[BoundedWord](), step.bias
        for source in step.sources:
            inner = self.operations[source]
            own = self._terms(inner) if isinstance(inner, ops.Sum) else ([self.results[source]], 0)
            terms, bias = terms + own[0], bias + own[1]
        return terms, bias

    def _sum(self, terms: list[BoundedWord], bias: int) -> BoundedWord:
        low, high = bias + sum(t.low for t in terms), bias + sum(t.high for t in terms)
        bits = [(TRUE, bias)]
        for term in terms:
            bits += [*weighted(term.bits[:-1]), (term.bits[-1], -1 << len(term.bits) - 1)]
        width = _width(low, high) - (low >= 0)
        if self.counters.wires:
            bits, lemmas = self.counters.counted(bits, width)
            self.sums.lemmas += lemmas
        return _number(self.sums.total(bits, width), low, high)

    def _window(self, step: ops.Window, source: BoundedWord) -> BoundedWord:
        aig, top = self.aig, (1 << step.bits) - 1
        low, high = source.low >> step.shift, source.high >> step.shift
        above = aig.any(source.bits[step.shift + step.bits : -1]) if high > top else FALSE
        word = source.word(step.bits, step.shift)
        bits = [aig.both(source.bits[-1] ^ 1, aig.either(above, bit)) for bit in word]
        return _number(bits, min(max(low, 0), top), min(max(high, 0), top))

    def _argmax(self, scores: Sequence[BoundedWord], first: int) -> tuple[BoundedWord, BoundedWord]:
        """The position of the first of the largest `scores`, from `first` on, and its score."""
        if len(scores) == 1:
            return _number([], first, first), scores[0]
        half = 1 << (len(scores) - 1).bit_length() - 1
        early, late = self._argmax(scores[:half], first), self._argmax(scores[half:], first + half)
        width = max(len(early[1].bits), len(late[1].bits)) + 1
        minus_late = [bit ^ 1 for bit in late[1].word(width)]
        late_wins = self.aig.add(early[1].word(width), minus_late, TRUE)[0][-1]
        return self._choose(late_wins, early[0], late[0]), self._choose(
            late_wins, early[1], late[1]
        )

    def _choose(self, select: int, first: BoundedWord, second: BoundedWord) -> BoundedWord:
        low, high = min(first.low, second.low), max(first.high, second.high)
        words = (each.word(_width(low, high)) for each in (first, second))
        return _number(self.aig.choose_word(select, *words), low, high)
