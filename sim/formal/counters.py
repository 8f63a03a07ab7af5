"""Follows one-bit tables, and the counters that add them up, through the HDL's own wires.

A sum of hundreds of votes is built from small tables and adders that no solver can match with
another order of adding. So the model takes over the HDL's wire for each vote, and then exchanges
the inputs of each counter for its outputs. Every exchange is an identity: that of an adder, or one
that is checked on all addresses of a table. What is not recognized stays in the sum as it was.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from .aig import FALSE, TRUE, Aig
from .circuit import Adder
from .sums import LinearForm, Terms, weighted

_MAX_ADDRESS_BITS = 8


class CounterTracer:
    """`wires` are the literals on the HDL's named signals, between which its tables lie."""

    def __init__(self, aig: Aig, wires: Iterable[int], adders: Sequence[Adder]) -> None:
        self.aig, self.adders = aig, adders
        self.wires = {literal & ~1 for literal in wires} - {FALSE}
        supports = aig.supports(self.wires, ())
        self._address: dict[int, frozenset[int]] = {}
        self._readers: defaultdict[int, list[int]] = defaultdict(list)
        for wire in sorted(self.wires):
            address = frozenset[int]().union(*map(supports, aig.operands(wire)))
            if 0 < len(address) <= _MAX_ADDRESS_BITS:
                self._address[wire] = address
                for bit in address:
                    self._readers[bit].append(wire)

    def _tables_on(self, address: frozenset[int]) -> list[int]:
        """The wires that read nothing but these."""
        readers = {wire for bit in address for wire in self._readers[bit]}
        return sorted(wire for wire in readers if self._address[wire] <= address)

    def wire_for(self, bit: int, address: Sequence[int]) -> int | None:
        """The HDL's literal that equals `bit`. Only a function of `address` is looked for."""
        read = frozenset(literal & ~1 for literal in address) - {FALSE}
        if bit <= TRUE or bit & ~1 in self.wires or bit & ~1 in read:
            return bit
        if not (wires := self._tables_on(read)):
            return None
        wanted, *found = self.aig.truth_tables([bit, *wires], sorted(read))
        for wire, table in zip(wires, found, strict=True):
            if len(set((table ^ wanted).tolist())) == 1:
                return wire ^ int(table[0] ^ wanted[0])
        return None

    def counted(self, terms: Terms, width: int) -> tuple[Terms, list[int]]:
        """The same sum in its lowest `width` bits, and lemmas: literals that must stay low."""
        form, lemmas = LinearForm(), list[int]()
        form.add(terms)
        adders, tried = list(self.adders), set[frozenset[int]]()
        while True:
            before = dict(form)
            addresses = {self._address[wire] for bit in form for wire in self._readers[bit]}
            for address in sorted(addresses - tried, key=lambda own: (-len(own), sorted(own))):
                if len(address) > 1 and address <= form.keys():
                    tried.add(address)
                    self._through_table(form, address, width)
            adders = [own for own in adders if not self._through_adder(form, own, width, lemmas)]
            if form == before:
                return list(form.items()), lemmas

    def _through_table(self, form: LinearForm, address: frozenset[int], width: int) -> None:
        inputs, outputs = sorted(address), self._tables_on(address)
        levels = self.aig.truth_tables([*inputs, *outputs, TRUE], inputs)
        total = np.array([form[bit] for bit in inputs]) @ levels[: len(inputs)]
        # A table leaves out the bits beyond the width of the whole sum.
        total, columns = (total - total.min()) % (1 << width) + total.min(), levels[len(inputs) :].T
        weights = np.rint(np.linalg.lstsq(columns, total)[0]).astype(np.int64)
        if np.array_equal(columns @ weights, total):
            form.add([(bit, form[bit]) for bit in inputs], -1)
            form.add(zip([*outputs, TRUE], weights.tolist(), strict=True))

    def _through_adder(self, form: LinearForm, adder: Adder, width: int, lemmas: list[int]) -> bool:
        # Low bits that nothing reads may be there only to bring a carry in.
        for start in range(len(adder.sums) - len(adder.result) + 1):
            inputs = LinearForm()
            for word in adder.first[start:], adder.second[start:], adder.carries[start : start + 1]:
                inputs.add(weighted(word))
            if not (bits := inputs.keys() - {TRUE}) or not bits <= form.keys():
                continue
            times = form[min(bits)] // inputs[min(bits)]
            if any((form[bit] - times * inputs[bit]) % (1 << width) for bit in bits):
                continue
            form.add(inputs.items(), -times)
            form.add(weighted(adder.sums[start:]), times)
            dropped, weight = adder.carries[-1], times << len(adder.sums) - start
            if weight % (1 << width) and self.aig.pattern(dropped):
                form.add([(dropped, weight)])
            elif weight % (1 << width):
                lemmas.append(dropped)
            return True
        return False
