"""One-bit outputs that say when a result deserves less trust."""

from collections.abc import Collection

from wavelut.model.errors import WavelutError
from wavelut.model.network import Network
from wavelut.model.port import Port
from wavelut.model.program import Input, Operation, Output, Program, Sum, Table, Warmup, Window

FLAGS = {
    "warmup": "for a result whose history is not yet full",
    "clamped": "for a result with an input outside the range that the network learned",
}


def with_flags(program: Program, network: Network, names: Collection[str]) -> Program:
    """`program`, which computes `network`, with a further output for each of the named FLAGS."""
    check_flags(names, series=program.series is not None)
    operations, outputs = list(program.operations), list(program.outputs)
    for name in (name for name in FLAGS if name in names):
        if name == "warmup":
            operations.append(Warmup(name, program.warmup))
        else:
            _append_clamped(operations, program, network)
        outputs.append(Output(len(operations) - 1, Port(name, 1), flag=True))
    return Program(tuple(operations), tuple(outputs), program.series) if names else program


def check_flags(names: Collection[str], *, series: bool) -> None:
    for name in names:
        if name not in FLAGS:
            raise WavelutError(f"there is no flag {name!r}: choose from {', '.join(FLAGS)}")
    if "warmup" in names and not series:
        raise WavelutError("the flag warmup is for a series, which needs --lags or --horizon")


def _append_clamped(operations: list[Operation], program: Program, network: Network) -> None:
    def add(operation: Operation) -> int:
        operations.append(operation)
        return len(operations) - 1

    taps = [program.unrolled.operations[position] for position in program.taps]
    ports = [tap.port for tap in taps if isinstance(tap, Input)]
    # The lags of a column have nearly the same range. With the widest, they share the comparisons.
    limits: dict[int, list[int]] = {}
    for port, (number, _) in zip(ports, program.taps.values(), strict=True):
        ends = port.encode(network.ranges[network.inputs.index(port.column)])
        limits.setdefault(number, []).extend(ends.tolist())
    outside = []
    for port, (position, (number, _)) in zip(ports, program.taps.items(), strict=True):
        low, high = min(limits[number]), max(limits[number])
        for side, threshold, entries in ("below", low, (1, 0)), ("above", high + 1, (0, 1)):
            if port.low < threshold <= port.high:
                # The top bit of this sum says whether the code has reached the threshold.
                name = f"{side} {port.column}"
                total = add(Sum(name, (position,), (1 << port.width) - threshold))
                outside.append(
                    add(Table(name, add(Window(name, total, port.width, 1)), 0, entries))
                )
    add(Window("clamped", add(Sum("outside", tuple(outside))), 0, 1))
