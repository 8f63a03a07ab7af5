"""The expressions that both HDL writers can spell."""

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


class Constant(NamedTuple):
    value: int
    width: int


class Concat(NamedTuple):
    """Parts from the highest to the lowest."""

    parts: tuple[Slice | Constant, ...]


class Operation(NamedTuple):
    """`+`, `-` or `~`, with operands as wide as the result; `>` or `any`, which give one bit."""

    operator: str
    operands: tuple["Expression", ...]


class Choice(NamedTuple):
    condition: "Expression"
    chosen: "Expression"
    other: "Expression"


Expression = Concat | Operation | Choice
