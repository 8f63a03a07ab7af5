"""The expressions and statements that both HDL writers can write."""

from collections.abc import Mapping
from typing import NamedTuple


class Wire(NamedTuple):
    """A named word. A `scalar` is a single bit that is not a vector."""

    name: str
    width: int
    scalar: bool = False


class Slice(NamedTuple):
    wire: Wire
    start: int
    stop: int

    @property
    def width(self) -> int:
        return self.stop - self.start


class Constant(NamedTuple):
    value: int
    width: int


class Concat(NamedTuple):
    """Parts from the highest to the lowest."""

    parts: tuple[Slice | Constant, ...]

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)


# The operators that give one bit.
TESTS = frozenset(["any", "==", "!=", "<", "<=", ">", ">="])


class Operation(NamedTuple):
    """One of TESTS, or `+ - ~ & | ^ << >>` on words as wide as the result, or `*` on any words."""

    operator: str
    operands: tuple["Expression", ...]
    signed: bool = False


class Choice(NamedTuple):
    """The value of the first case whose condition holds, or else `other`."""

    cases: tuple[tuple["Expression", "Expression"], ...]
    other: "Expression"


class Element(NamedTuple):
    """A word of the Memory with that name."""

    memory: str
    address: Concat


Expression = Concat | Operation | Choice | Element


class Assignment(NamedTuple):
    wire: Wire
    value: Expression


class Rom(NamedTuple):
    """`wire` is `entries[address]`. The table is called `name`, and its VHDL type `kind`."""

    wire: Wire
    name: str
    kind: str
    address: Concat
    entries: tuple[int, ...]


class Flop(NamedTuple):
    """A register, which takes `value` on each clock on which `enable`, if there is one, is set."""

    wire: Wire
    value: Expression
    initial: Constant | None
    enable: Expression | None = None


class Write(NamedTuple):
    """`value` goes into the word at `address`, from bit `start` up, on a clock with `enable`."""

    enable: Expression
    address: Concat
    start: int
    value: Concat


class Memory(NamedTuple):
    """An array with the name and the word width of `wire`, initialized to `entries`.

    `kind` names its type in VHDL.
    """

    wire: Wire
    kind: str
    entries: tuple[int, ...]
    attributes: Mapping[str, str]
    writes: list[Write]


class Instance(NamedTuple):
    """An instance of another module. Each pair is one of its ports and what that connects to."""

    module: str
    name: str
    inputs: tuple[tuple[Wire, Slice], ...]
    outputs: tuple[tuple[Wire, Slice], ...]


Statement = Assignment | Rom | Flop | Memory | Instance
