"""Small pieces of logic that all forms are made of."""

import operator
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import msgspec
import numpy as np

from wavelut.model.arrays import Floats, Ints
from wavelut.model.program import Bits, Operation, OperationList, Range, Sum, Table

Field = tuple[int, int]


class Terms(NamedTuple):
    """`bias` plus the results of the operations `sources`."""

    sources: tuple[int, ...] = ()
    bias: int = 0

    def plus(self, other: "Terms") -> "Terms":
        return Terms(self.sources + other.sources, self.bias + other.bias)


class CurveCircuit(OperationList):
    """Operations under construction. Each method returns the position of its result."""

    def add(self, step: Operation) -> int:
        # The searches count in numpy's integers, which can overflow in a range and are not JSON.
        plain = msgspec.to_builtins(step, enc_hook=operator.index)
        return super().add(msgspec.convert(plain, type(step)))

    def fields(self, name: str, source: int, *fields: Field, zeros: int = 0) -> int:
        """Fields (lowest bit, number of bits) of `source`, the first one lowest."""
        kept = tuple(field for field in fields if field[1] > 0)
        return self.add(Bits(name, source, kept, zeros) if kept else Sum(name, ()))

    def joined(self, name: str, upper: int, lower: int, lower_bits: int) -> int:
        """The bits of `upper` above the `lower_bits` lowest bits of `lower`."""
        top = self.fields(name, upper, (0, self.ranges[upper].width), zeros=lower_bits)
        return self.add(Sum(name, (top, self.fields(name, lower, (0, lower_bits)))))

    def table(self, name: str, address: int, entries: Ints, *, in_ram: bool = False) -> int:
        return self.add(Table(name, address, 0, tuple(entries.tolist()), in_ram))

    def term(self, name: str, address: int, entries: Ints, *, in_ram: bool = False) -> Terms:
        """A table to add, with its least entry moved into the bias."""
        least = int(entries.min())
        if entries.max() == least:
            return Terms((), least)
        return Terms((self.table(name, address, entries - least, in_ram=in_ram),), least)

    def word(self, name: str, parts: Sequence[Terms]) -> Terms:
        """The sum of tables that each set other bits. It is wiring, and takes a single adder."""
        sources = tuple(source for part in parts for source in part.sources)
        joined = (self.add(Sum(name, sources)),) if len(sources) > 1 else sources
        return Terms(joined, sum(part.bias for part in parts))

    def total(self, name: str, terms: Terms) -> int:
        return self.add(Sum(name, *terms))

    def wrapped(self, name: str, terms: Terms, bits: int) -> int:
        """The lowest `bits` bits of a sum. The adders then need no bits above those."""
        found = Sum(name, *terms).range([self.ranges[source] for source in terms.sources])
        total = self.total(name, terms.plus(Terms((), -(found.low >> bits << bits))))
        return self.fields(name, total, (0, bits)) if self.ranges[total].high >> bits else total

    def narrowed(self, name: str, terms: Terms, known: Range) -> int:
        """A sum whose values are `known` to lie in a range, as a word that is just wide enough."""
        lift = known.signed << known.width - 1
        word = self.wrapped(name, terms.plus(Terms((), lift)), known.width)
        return self.offset(name, word, -lift)


class CurveDesign(Protocol):
    """A curve as logic, in whole multiples of `step`."""

    @property
    def step(self) -> float: ...

    @property
    def rough_sites(self) -> float: ...

    def build(self, circuit: CurveCircuit, name: str, code: int) -> Terms:
        """Add the operations that compute the curve of the unsigned `code`."""


def span(values: Ints | Floats) -> Range:
    return Range(int(np.min(values)), int(np.max(values)))
