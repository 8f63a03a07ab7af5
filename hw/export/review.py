"""What a reader of the HDL needs: its statements in sections, and the bits that nothing reads."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from .expressions import Instance, Memory, Slice, Statement, Wire
from .netlist import HdlModule


def sections(netlist: HdlModule) -> Iterator[tuple[str, list[Statement]]]:
    """The statements under their headings, in order. Those without one come last."""

    def heading(statement: Statement) -> tuple[float, str]:
        name = statement.name if isinstance(statement, Instance) else statement.wire.name
        return netlist.headings.get(name, (float("inf"), ""))

    for (_, title), own in groupby(sorted(netlist.statements, key=heading), heading):
        yield title, list(own)


def unread(netlist: HdlModule) -> Iterator[Slice]:
    """Each run of bits, on an input or on a wire, that no statement reads."""
    read: dict[Wire, int] = defaultdict(int)

    def note(part: Any) -> None:
        if isinstance(part, Slice):
            read[part.wire] |= (1 << part.stop) - (1 << part.start)
        elif isinstance(part, Instance):
            note(part.inputs)
        elif isinstance(part, Memory):
            note(part.writes)
        elif isinstance(part, tuple | list):
            for inner in part:
                note(inner)

    note([netlist.clock, *netlist.statements, *netlist.results])
    wires = [pin.wire for pin in netlist.inputs]
    for statement in netlist.statements:
        if isinstance(statement, Instance):
            wires += [result.wire for _, result in statement.outputs]
        elif not isinstance(statement, Memory):
            wires.append(statement.wire)
    for wire in wires:
        for is_read, run in groupby(range(wire.width), lambda bit: read[wire] >> bit & 1):  # noqa: B023
            if not is_read:
                bits = list(run)
                yield Slice(wire, bits[0], bits[-1] + 1)
