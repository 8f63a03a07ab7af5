"""An and-inverter graph, the form in which ABC takes a proof. It is simulated as it grows.

A literal is twice a node's number, plus 1 if inverted. A word is a list of them, lowest bit first.
"""

import random
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cache, reduce

import numpy as np

from wavelut.model.arrays import Ints

FALSE, TRUE = 0, 1
# Each node's value is kept for this many assignments of the inputs, as the bits of one integer.
PATTERNS = 4096
_ALL = (1 << PATTERNS) - 1
Supports = Callable[[int], frozenset[int]]


def constant(value: int, width: int) -> list[int]:
    return [value >> bit & 1 for bit in range(width)]


def resized(word: Sequence[int], width: int, *, signed: bool = False) -> list[int]:
    return [*word[:width], *[word[-1] if signed and word else FALSE] * (width - len(word))]


def _packed(values: np.ndarray) -> int:
    return int.from_bytes(np.packbits(values & 1, bitorder="little").data, "little")


class Aig:
    def __init__(self) -> None:
        # An input has no operands.
        self._operands: list[tuple[int, ...]] = [()]
        self._patterns = [0]
        self._known: dict[tuple[int, int], int] = {}
        self._random = random.Random(0)

    def input(self, values: np.ndarray | None = None) -> int:
        """A free bit. It is simulated with the lowest bits of `values`, or else at random."""
        if values is None:
            return self._node((), self._random.getrandbits(PATTERNS))
        return self._node((), _packed(values))

    def _node(self, operands: tuple[int, ...], pattern: int) -> int:
        self._operands.append(operands)
        self._patterns.append(pattern)
        return 2 * len(self._operands) - 2

    def pattern(self, literal: int) -> int:
        pattern = self._patterns[literal >> 1]
        return pattern ^ _ALL if literal & 1 else pattern

    def by_pattern(self) -> dict[int, int]:
        """For each pattern so far, the first literal that has it."""
        return {self.pattern(bit): bit for bit in reversed(range(2 * len(self._operands)))}

    def assign(self, levels: Mapping[int, int], slot: int) -> None:
        """Simulate anew, with these `levels` of some inputs in one of the patterns."""
        for node, operands in enumerate(self._operands):
            if operands:
                self._patterns[node] = self.pattern(operands[0]) & self.pattern(operands[1])
            elif 2 * node in levels:
                self._patterns[node] = (
                    self._patterns[node] & ~(1 << slot) | levels[2 * node] << slot
                )

    def levels(self, literals: Sequence[int]) -> np.ndarray:
        """The simulated bits (literals, PATTERNS)."""
        raw = b"".join(self.pattern(bit).to_bytes(PATTERNS // 8, "little") for bit in literals)
        return np.unpackbits(np.frombuffer(raw, np.uint8), bitorder="little").reshape(-1, PATTERNS)

    def values(self, word: Sequence[int], *, signed: bool = False) -> Ints:
        """The word's simulated values (PATTERNS,)."""
        weights = 1 << np.arange(len(word))
        weights[-1:] *= -1 if signed else 1
        return weights @ self.levels(word)

    def evaluate(self, literal: int, levels: dict[int, int]) -> int:
        """Its level, given the `levels` of the literals that it reads. Other inputs are low."""
        if (plain := literal & ~1) not in levels:
            operands = [self.evaluate(each, levels) for each in self._operands[literal >> 1]]
            levels[plain] = min(operands, default=0)
        return levels[plain] ^ literal & 1

    def operands(self, literal: int) -> tuple[int, ...]:
        return self._operands[literal >> 1]

    def truth_tables(self, literals: Sequence[int], inputs: Sequence[int]) -> Ints:
        """Levels (literals, addresses) of literals that read only `inputs`, none inverted."""
        rows = 1 << len(inputs)
        known = {bit: _packed(np.arange(rows) >> k) for k, bit in enumerate(inputs)} | {FALSE: 0}

        def table(literal: int) -> int:
            if (plain := literal & ~1) not in known:
                first, second = self._operands[plain >> 1]
                known[plain] = table(first) & table(second)
            return ~known[plain] if literal & 1 else known[plain]

        tables = map(table, literals)
        return np.array([[own >> row & 1 for row in range(rows)] for own in tables], np.int64)

    def cone(self, literals: Iterable[int], cuts: Container[int] = ()) -> set[int]:
        """These literals and all that they read, as far as the `cuts`, without inversions."""
        found, pending = set(), list(literals)
        while pending:
            if (plain := pending.pop() & ~1) not in found:
                found.add(plain)
                pending += () if plain in cuts else self._operands[plain >> 1]
        return found

    def freed(self, literal: int, cuts: Container[int]) -> int:
        """A copy of a literal in which the `cuts` are free inputs. If it stays low, so do both."""
        copies = {FALSE: FALSE}
        for plain in sorted(self.cone([literal], cuts) - {FALSE}):
            if plain in cuts or not (operands := self._operands[plain >> 1]):
                copies[plain] = self.input()
            else:
                copies[plain] = self.both(*(copies[own & ~1] ^ own & 1 for own in operands))
        return copies[literal & ~1] ^ literal & 1

    def supports(self, cuts: Container[int], ignored: Container[int]) -> Supports:
        """A function for the `cuts` and inputs that a literal reads, but for the `ignored`."""
        known: dict[int, frozenset[int]] = {FALSE: frozenset()}

        def support(literal: int) -> frozenset[int]:
            pending = [literal & ~1]
            while pending:
                plain = pending[-1]
                operands = [each & ~1 for each in self._operands[plain >> 1]]
                if plain in known:
                    pending.pop()
                elif plain in ignored or plain in cuts or not operands:
                    known[plain] = frozenset([] if plain in ignored else [plain])
                elif missing := [each for each in operands if each not in known]:
                    pending += missing
                else:
                    known[plain] = known[operands[0]] | known[operands[1]]
            return known[literal & ~1]

        return cache(support)

    def both(self, a: int, b: int) -> int:
        a, b = (a, b) if a > b else (b, a)
        if b == FALSE or a ^ b == 1:
            return FALSE
        if b in (TRUE, a):
            return a
        if (found := self._known.get((a, b))) is None:
            found = self._known[a, b] = self._node((a, b), self.pattern(a) & self.pattern(b))
        return found

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def any(self, bits: Iterable[int]) -> int:
        return reduce(self.either, bits, FALSE)

    def differ(self, a: int, b: int) -> int:
        return self.choose(a & ~1, b & ~1, b | 1) ^ (a ^ b) & 1

    def choose(self, select: int, low: int, high: int) -> int:
        if low == high:
            return low
        return self.either(self.both(select, high), self.both(select ^ 1, low))

    def choose_word(self, select: int, low: Sequence[int], high: Sequence[int]) -> list[int]:
        return [self.choose(select, *pair) for pair in zip(low, high, strict=True)]

    def full_adder(self, a: int, b: int, carry: int) -> tuple[int, int]:
        odd = self.differ(a, b)
        return self.differ(odd, carry), self.either(self.both(a, b), self.both(odd, carry))

    def add(
        self, first: Sequence[int], second: Sequence[int], carry: int = FALSE
    ) -> tuple[list[int], list[int]]:
        """The sum of two words of one width, and the carry into each bit and out of the last."""
        sums, carries = [], [carry]
        for a, b in zip(first, second, strict=True):
            total, carry = self.full_adder(a, b, carry)
            sums.append(total)
            carries.append(carry)
        return sums, carries

    def multiply(self, first: Sequence[int], second: Sequence[int]) -> list[int]:
        """The low bits of the product of two words of one width.

        The factors are ordered by their values, so that equal products get equal gates. Otherwise
        no prover could match them.
        """
        first, second = sorted((first, second), key=lambda word: list(map(self.pattern, word)))
        total = constant(0, len(first))
        for shift, bit in enumerate(second):
            row = [self.both(bit, each) for each in first[: len(first) - shift]]
            total[shift:] = self.add(total[shift:], row)[0]
        return total

    def exhaust(self, output: int, inputs: Sequence[int]) -> dict[int, int] | None:
        """Levels of the `inputs`, which are all that it reads, at which `output` is high."""
        gates = [(plain, *self._operands[plain >> 1]) for plain in sorted(self.cone([output]))]
        rows = np.arange(PATTERNS)
        for start in range(0, 1 << len(inputs), PATTERNS):
            found = {bit: _packed(rows + start >> k) for k, bit in enumerate(inputs)}
            found |= {bit ^ 1: pattern ^ _ALL for bit, pattern in found.items()}
            for plain, *operands in gates:
                if operands:
                    found[plain] = both = found[operands[0]] & found[operands[1]]
                    found[plain ^ 1] = both ^ _ALL
            if found[output]:
                row = start + found[output].bit_length() - 1
                return {bit: row >> k & 1 for k, bit in enumerate(inputs)}
        return None

    def aiger(self, output: int) -> tuple[bytes, list[int]]:
        """The logic of `output` as a binary AIGER file, and the literals of that file's inputs."""
        used = (literal >> 1 for literal in self.cone([output]) if literal)
        nodes = sorted(used, key=lambda node: (bool(self._operands[node]), node))
        numbers = {node: 2 * number for number, node in enumerate([0, *nodes])}
        inputs = [2 * node for node in nodes if not self._operands[node]]
        counts = f"{len(nodes)} {len(inputs)} 0 1 {len(nodes) - len(inputs)}"
        text = bytearray(f"aig {counts}\n{numbers[output >> 1] | output & 1}\n".encode())
        for node in nodes[len(inputs) :]:
            low, high = sorted(numbers[each >> 1] | each & 1 for each in self._operands[node])
            for step in numbers[node] - high, high - low:
                while step >= 128:
                    text.append(step & 127 | 128)
                    step >>= 7
                text.append(step)
        return bytes(text), inputs
