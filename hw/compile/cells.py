"""The word-level logic that a Program is lowered to."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Owner(NamedTuple):
    """The neuron that a cell is part of: its layer, and the position of its Sum in the Program."""

    layer: int
    neuron: int


@dataclass(eq=False, repr=False)
class Cell:
    """An unsigned word of `width` bits, computed `stage` cycles after the sample came in.

    It is expected to take `delay` nanoseconds, and to be done `ns` nanoseconds into that cycle.
    """

    name: str
    width: int
    operands: tuple["Word", ...]
    stage: int = field(default=0, kw_only=True)
    ns: float = field(default=0.0, kw_only=True)
    delay: float = field(default=0.0, kw_only=True)
    owner: Owner | None = field(default=None, kw_only=True)

    @property
    def start(self) -> int:
        """The stage in which the operands are read."""
        return self.stage

    @property
    def word(self) -> "Word":
        return tuple([(self, index) for index in range(self.width)])

    def reads(self, needed: int) -> tuple[int, ...]:
        """For each operand, the mask of bits on which the result bits in mask `needed` depend."""
        return (-1,) * len(self.operands)


# A bit is (cell, index), or (None, value) for a constant. A word begins with its lowest bit.
Bit = tuple[Cell | None, int]
Word = tuple[Bit, ...]
ZERO: Bit = (None, 0)
ONE: Bit = (None, 1)


def constant(value: int, width: int) -> Word:
    return tuple([ONE if value >> index & 1 else ZERO for index in range(width)])


class Source(Cell):
    """An input port."""


class Valid(Source):
    """The port that marks a sample. A reset clears its delay line."""


@dataclass(eq=False, repr=False)
class Lookup(Cell):
    """`entries[address]`."""

    entries: tuple[int, ...]


@dataclass(eq=False, repr=False)
class Ram(Cell):
    """`entries[address]` from block RAM, which takes a cycle."""

    entries: tuple[int, ...]

    @property
    def start(self) -> int:
        return self.stage - 1


@dataclass(eq=False, repr=False)
class Multiply(Cell):
    """`first * second`, wrapped. `signed` says which factors are in two's complement."""

    signed: tuple[bool, bool]


class Subtract(Cell):
    """`total - term`, wrapped."""

    def reads(self, needed: int) -> tuple[int, ...]:
        return ((1 << needed.bit_length()) - 1,) * 2


@dataclass(eq=False, repr=False)
class Add(Cell):
    """`total + term`, which overflows only if it `wraps`.

    If `folded`, Lookups that drive the term can lie in the adder's own LUTs.
    """

    folded: bool
    wraps: bool

    def reads(self, needed: int) -> tuple[int, ...]:
        return ((1 << needed.bit_length()) - 1,) * 2


@dataclass(eq=False, repr=False)
class Force(Cell):
    """`word`, or every bit at `level` if any of `flags` is set.

    Before a register this is the flip-flops' synchronous set or reset, and takes no LUT.
    """

    level: int

    def reads(self, needed: int) -> tuple[int, ...]:
        return needed, -1

    @property
    def follows_force(self) -> bool:
        """Whether this reads another Force of its own stage, as in a two-sided saturation."""
        return any(
            isinstance(cell, Force) and cell.stage == self.stage for cell, _ in self.operands[0]
        )


@dataclass(eq=False, repr=False)
class Greater(Cell):
    """`left > right`, unsigned. If it `subtracts`, it is the borrow of `right - left`."""

    subtracts: bool


class Select(Cell):
    """`chosen if condition else other`."""

    def reads(self, needed: int) -> tuple[int, ...]:
        return -1, needed, needed


@dataclass(eq=False, repr=False)
class Register(Cell):
    """Its operand, one cycle later."""

    resets: bool


@dataclass(eq=False, repr=False)
class Previous(Cell):
    """What `word` was when `valid` was last set, or `initial` if a reset came since."""

    initial: int

    def reads(self, needed: int) -> tuple[int, ...]:
        return needed, -1
