"""Status outputs: one bit each, high when a result is less reliable."""

from collections.abc import Collection

from wavelut.model.errors import WavelutError
from wavelut.model.network import Network
from wavelut.model.port import Port
from wavelut.model.program import Input, OperationList, Output, Program, Sum, Table, Warmup, Window

FLAGS = {
    "warmup": "for a result whose history is not yet full",
    "clamped": "for a result with an input outside the range of the data, or the stated one",
}


def with_flags(program: Program, network: Network, names: Collection[str]) -> Program:
    """`program`, which computes `network`, with a further output for each of the named FLAGS."""
    check_flags(names, series=program.series is not None)
    steps, outputs = OperationList(program.operations, program.ranges), list(program.outputs)
    if "warmup" in names:
        outputs.append(Output(steps.add(Warmup("warmup", program.warmup)), Port("warmup", 1), True))
    if "clamped" in names:
        outputs.append(Output(_add_clamped(steps, program, network), Port("clamped", 1), True))
    return Program(tuple(steps.operations), tuple(outputs), program.series) if names else program


def check_flags(names: Collection[str], *, series: bool) -> None:
    for name in names:
        if name not in FLAGS:
            raise WavelutError(f"there is no flag {name!r}: choose from {', '.join(FLAGS)}")
    if "warmup" in names and not series:
        raise WavelutError("the flag warmup is for a series, which needs --lags or --horizon")


def _add_clamped(steps: OperationList, program: Program, network: Network) -> int:
    """Add the comparisons of every tap with its range, and return the position of the flag."""
    taps = [program.unrolled.operations[position] for position in program.taps]
    ports = [tap.port for tap in taps if isinstance(tap, Input)]
    # The lags of a column have nearly the same range. With the widest, they share the comparisons.
    limits: dict[int, list[int]] = {}
    for port, (number, _) in zip(ports, program.taps.values(), strict=True):
        ends = port.encode(network.data_ranges[network.inputs.index(port.column)])
        limits.setdefault(number, []).extend(ends.tolist())
    outside = []
    for port, (position, (number, _)) in zip(ports, program.taps.items(), strict=True):
        low, high = min(limits[number]), max(limits[number])
        for side, threshold, entries in ("below", low, (1, 0)), ("above", high + 1, (0, 1)):
            if port.low < threshold <= port.high:
                # The top bit of this sum says whether the code has reached the threshold.
                name = f"{side} {port.column}"
                total = steps.add(Sum(name, (position,), (1 << port.width) - threshold))
                top_bit = steps.add(Window(name, total, port.width, 1))
                outside.append(steps.add(Table(name, top_bit, 0, entries)))
    return steps.add(Window("clamped", steps.add(Sum("outside", tuple(outside))), 0, 1))
