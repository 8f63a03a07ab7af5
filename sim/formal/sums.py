"""Rewrites a sum of the model in terms of the HDL's own adders.

No SAT solver can match two long sums that are added in different orders, but algebra can. We take
the model's terms less the HDL's result as a linear form in bits, and cancel adder after adder by
its identity, inputs = sum + carry. What is left are small, separate relations, such as a table and
its copy in the HDL. Simulation suggests these, and each becomes a lemma for the prover.

Whatever does not cancel stays in the sum. So if the lemmas hold, the result is the model's sum,
whatever the HDL looks like: a poor match makes the proof slow, and never wrong.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import product
from statistics import mode

import numpy as np

from wavelut.model.arrays import Ints

from .aig import FALSE, PATTERNS, TRUE, Aig, Supports
from .circuit import Adder

# Literals with their weights. TRUE carries the constant.
Terms = list[tuple[int, int]]
_MAX_CARRIES = 16


class LinearForm(dict[int, int]):
    """A linear form: the weight of each literal that is not inverted, and that of TRUE."""

    def add(self, terms: Iterable[tuple[int, int]], times: int = 1) -> None:
        for literal, weight in terms:
            if literal & 1:
                self[TRUE] = self.get(TRUE, 0) + times * weight
                literal, weight = literal ^ 1, -weight
            if literal and (total := self.pop(literal, 0) + times * weight):
                self[literal] = total

    def weight(self, literal: int) -> int:
        return -self.get(literal ^ 1, 0) if literal & 1 else self.get(literal, 0)


def weighted(word: Sequence[int], shift: int = 0) -> Terms:
    return [(bit, 1 << position) for position, bit in enumerate(word, shift)]


class SumRewriter:
    """`lemmas` are literals that must be proven to stay low. `control` bits are no data."""

    def __init__(self, aig: Aig, adders: Sequence[Adder], control: Iterable[int]) -> None:
        self.aig, self.adders, self.lemmas = aig, adders, list[int]()
        self._control = {literal & ~1 for literal in control}
        self._words = [aig.values(adder.result) for adder in adders]
        # The logic between these literals is small: a table, or a saturation and a table.
        self._cuts = {bit & ~1 for adder in adders for bit in adder.own_bits()}
        self._by_pattern = aig.by_pattern()

    def total(self, terms: Terms, width: int) -> list[int]:
        """The lowest `width` bits of the sum of `terms`."""
        if not (found := self._result_in_hdl(self._values(terms))):
            return self._binary(terms, width)
        result, shift = found
        rest = LinearForm()
        rest.add(terms)
        rest.add(weighted(result, shift), -1)
        earlier = self.aig.cone(literal for literal, _ in terms)
        supports = self.aig.supports(self._cuts, self._control)
        for adder in reversed(self.adders):
            if (own := {bit & ~1 for bit in adder.own_bits()}).isdisjoint(earlier):
                self._open_tables(rest, own, supports, width)
                self._cancel(rest, adder, width)
        for cluster in _clusters(rest, supports):
            self._use(rest, [(literal, rest[literal]) for literal in cluster], width)
        rest.add(weighted(result, shift))
        twins = dict(enumerate(result, shift))
        bits = self._binary(rest.items(), width)
        return [self.as_in_hdl(bit, twins.get(position)) for position, bit in enumerate(bits)]

    def _values(self, terms: Iterable[tuple[int, int]]) -> Ints:
        pairs = [(bit, (weight + (1 << 63)) % (1 << 64) - (1 << 63)) for bit, weight in terms]
        return np.array([w for _, w in pairs], np.int64) @ self.aig.levels([b for b, _ in pairs])

    def _result_in_hdl(self, total: Ints) -> tuple[list[int], int] | None:
        """The adder's result that holds the highest bits of `total` plus a constant, and where."""
        best, top = None, 0
        for adder, word in zip(self.adders, self._words, strict=True):
            width = len(adder.result)
            shifts = np.arange(max(top - width, 0), int(np.ptp(total)).bit_length())
            # A few patterns rule out most candidates.
            for count in 32, PATTERNS:
                gaps = (word[:count] << shifts[:, None]) - total[:count]
                half = 1 << np.minimum(shifts[:, None] + width, 62) - 1
                spread = np.ptp((gaps - gaps[:, :1] + half) % (2 * half), axis=1)
                shifts = shifts[spread < 1 << shifts]
            if len(shifts) and np.ptp(word):
                best, top = (adder.result, int(shifts[0])), int(shifts[0]) + width
        return best

    def _cancel(self, rest: LinearForm, adder: Adder, width: int) -> None:
        """Replace the adder's sum by its inputs."""
        own = set(adder.own_bits())
        read = [(k, rest.weight(bit)) for k, bit in enumerate(adder.sums) if bit in own]
        if not (read := [(k, weight) for k, weight in read if weight % (1 << width)]):
            return
        # Bits below the sum's own, such as one that brings a carry in, count by their carry only.
        unit, end = mode(Fraction(weight, 1 << k) for k, weight in read), len(adder.sums)
        start, times, carry = unit.denominator.bit_length() - 1, unit.numerator, adder.carries[end]
        rest.add(weighted([*adder.sums[start:], carry]), -times)
        for word in adder.first[start:], adder.second[start:], [adder.carries[start]]:
            rest.add(weighted(word), times)
        # A carry that is dropped is a constant, or follows from the signs of a signed sum.
        if (dropped := -times << end - start) % (1 << width):
            signs = adder.sums[-1], adder.first[-1], adder.second[-1]
            for factors in sorted(product((0, 1, -1), repeat=3), key=np.count_nonzero):
                relation = [(carry, 1), *zip(signs, factors, strict=True)]
                if self._use(rest, [(bit, k * dropped) for bit, k in relation], width):
                    break

    def _open_tables(self, rest: LinearForm, own: set[int], supports: Supports, width: int) -> None:
        """Replace a table that only adds up bits of adders, such as carries, by those bits."""
        if not any(bit not in own and not own.isdisjoint(supports(bit)) for bit in rest):
            return
        for cluster in _clusters(rest.keys() - self._cuts, supports):
            address = set().union(*map(supports, cluster))
            if not own.isdisjoint(address) and len(address) <= _MAX_CARRIES:
                table = [(bit, rest[bit]) for bit in cluster]
                base, *words = (
                    sum(weight * self.aig.evaluate(bit, levels) for bit, weight in table)
                    for high in (None, *address)
                    for levels in [{bit: int(bit == high) for bit in address}]
                )
                steps = [(bit, base - word) for bit, word in zip(address, words, strict=True)]
                self._use(rest, table + steps, width)

    def _use(self, rest: LinearForm, terms: Terms, width: int) -> bool:
        """If `terms` seem to be a constant, put that into `rest` in their place, with a lemma."""
        values = self._values(terms) % (1 << width)
        if values.min() < values.max():
            return False
        zero = [*terms, (TRUE, -int(values[0]))]
        self.lemmas += self._binary(zero, width)
        rest.add(zero, -1)
        return True

    def as_in_hdl(self, bit: int, twin: int | None = None) -> int:
        """The HDL's own literal for a bit, so that the next layer starts from the same signals."""
        pattern = self.aig.pattern(bit)
        if twin is not None and pattern in (self.aig.pattern(twin), self.aig.pattern(twin ^ 1)):
            same = twin ^ (pattern != self.aig.pattern(twin))
        elif PATTERNS / 32 < pattern.bit_count() < PATTERNS * 31 / 32:
            same = self._by_pattern.get(pattern, bit)
        else:
            return bit
        self.lemmas.append(self.aig.differ(bit, same))
        self._cuts.add(same & ~1)
        return same

    def _binary(self, terms: Iterable[tuple[int, int]], width: int) -> list[int]:
        """The lowest bits of a linear form, by full adders on each column."""
        form, columns = LinearForm(), defaultdict[int, list[int]](list)
        form.add(terms)
        bias, half = form.pop(TRUE, 0), 1 << width >> 1
        for literal, weight in form.items():
            if (weight := (weight + half - 1) % (1 << width) - half + 1) < 0:
                literal, weight, bias = literal ^ 1, -weight, bias + weight
            for position in range(weight.bit_length()):
                columns[position] += [literal] * (weight >> position & 1)
        bits = []
        for position in range(width):
            column = columns[position] + [TRUE] * (bias >> position & 1)
            while len(column) > 1:
                total, carry = self.aig.full_adder(*[*column, FALSE][:3])
                column[:3] = [total]
                columns[position + 1].append(carry)
            bits.append(column[0] if column else FALSE)
        return bits


def _clusters(literals: Iterable[int], supports: Supports) -> list[list[int]]:
    """The literals in groups that read nothing in common."""
    groups: list[tuple[frozenset[int], list[int]]] = []
    for literal in sorted(set(literals) - {TRUE}):
        support, members, apart = supports(literal), [literal], []
        for group in groups:
            if group[0].isdisjoint(support):
                apart.append(group)
            else:
                support, members = support | group[0], group[1] + members
        groups = [*apart, (support, members)]
    return [members for _, members in groups]
