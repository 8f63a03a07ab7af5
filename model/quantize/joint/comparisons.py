"""The port of an input that joints read, and the logic that compares it with their thresholds."""

import math
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wavelut.model.network import Network, Neuron
from wavelut.model.port import Port, width_of
from wavelut.model.program import MAX_JOINT_BITS, Joint, OperationList, Sum, Window

# Thresholds that lie on no common grid get a port with this many steps over the input's range.
FINEST_STEPS = 1 << 40
# The sites that a window on a port takes, besides one for each bit of its adder.
WINDOW_SITES = 3


class Literal(NamedTuple):
    """Bit `bit` of the result of operation `source`, or its inverse."""

    source: int
    bit: int = 0
    inverted: bool = False


def port_for(
    name: str, thresholds: Collection[float], low: float, high: float, *, binary: bool
) -> Port:
    """A port for values from `low` to `high`, whose codes change at each of the `thresholds`.

    One that is not `binary` is the narrowest such port.
    """
    span = high - low or 1.0
    # A code changes halfway between two steps, so a threshold is an odd number of half steps.
    halves = {_lowest_bit(threshold) for threshold in thresholds}
    scale = 2 * halves.pop() if len(halves) == 1 else 0.0
    if scale < span / FINEST_STEPS:
        scale = 2.0 ** math.floor(math.log2(span / FINEST_STEPS))
    if binary:
        ends = [math.floor(end / scale + 0.5) for end in (low, high)]
        return Port(name, width_of(*ends), ends[0] < 0, scale)
    first = min(thresholds, default=low)
    places = [round((threshold - first) / scale) for threshold in thresholds]
    if not (spacing := math.gcd(*places)):
        # Any step would do. With this one, each of the two codes lies amid its values.
        step = 2.0 ** math.ceil(math.log2(span / 2))
        return Port(name, 1, False, step, first - step / 2)
    step = spacing * scale
    return Port(name, width_of(0, max(places) // spacing + 1), False, step, first - step / 2)


def within_ports(network: Network, ports: Mapping[int, Port]) -> Network:
    """`network`, with each threshold that lies beyond its input's port moved to the port's end.

    Such a comparison would be constant, and an earlier core's port may have a single bit.
    """
    reach = {
        source: sorted(port.decode([port.low + 0.5, port.high - 0.5]).tolist())
        for source, port in ports.items()
    }

    def moved(source: int, threshold: float) -> float:
        low, high = reach.get(source, (-math.inf, math.inf))
        return min(max(threshold, low), high)

    def changed(neuron: Neuron) -> Neuron:
        own = (
            replace(j, thresholds=(*map(moved, j.sources, j.thresholds),)) for j in neuron.joints
        )
        return replace(neuron, joints=tuple(own))

    return replace(network, neurons=tuple(map(changed, network.neurons)))


def _lowest_bit(number: float) -> float:
    numerator, denominator = number.as_integer_ratio()
    return (numerator & -numerator) / denominator


def add_comparisons(
    steps: OperationList, code: int, port: Port, thresholds: Sequence[float]
) -> list[Literal]:
    """For each threshold, whether the value of `code`, which lies on `port`, has reached it."""
    offset, scale, codes = port.offset, port.scale, range(port.low, port.high + 1)

    def first_code(threshold: float) -> int:
        """With a negative scale, the codes that reach a threshold are those below this one."""
        return port.low + bisect_left(
            codes, True, key=lambda own: (offset + scale * own >= threshold) == (scale > 0)
        )

    firsts = list(map(first_code, thresholds))
    inner = sorted({first for first in firsts if port.low < first <= port.high})
    found = dict(zip(inner, _at_least(steps, code, port.column, inner), strict=True))
    literals = []
    for first in firsts:
        own = found.get(first) or constant(steps, holds=first <= port.low)
        literals.append(own._replace(inverted=own.inverted != (scale < 0)))
    return literals


def constant(steps: OperationList, *, holds: bool) -> Literal:
    return Literal(steps.add(Sum("constant", (), int(holds))))


def add_joint(
    steps: OperationList, name: str, address: Sequence[Literal], entries: Sequence[int]
) -> int:
    flips = sum(literal.inverted << position for position, literal in enumerate(address))
    if flips:
        entries = [entries[index ^ flips] for index in range(len(entries))]
    sources, bits, _ = zip(*address, strict=True)
    return steps.add(Joint(name, sources, bits, tuple(entries)))


def _at_least(steps: OperationList, code: int, name: str, firsts: list[int]) -> list[Literal]:
    """Whether `code` is at least each of `firsts`, which rise.

    If many comparisons are too wide for one table, they share a narrow window on the code.
    """
    whole = steps.ranges[code]
    tables = sum(len(_digits(whole.width, first - whole.low)) for first in firsts)
    if tables > len(firsts) + whole.width + WINDOW_SITES:
        spacing = int(_lowest_bit(math.gcd(*(first - firsts[0] for first in firsts))))
        start = firsts[0] - spacing
        if (bits := ((firsts[-1] - start) // spacing).bit_length()) <= MAX_JOINT_BITS:
            moved = steps.offset(f"{name} offset", code, -start)
            code = steps.add(Window(f"{name} code", moved, spacing.bit_length() - 1, bits))
            narrow = [(first - start) // spacing for first in firsts]
            return [_compared(steps, code, name, first) for first in narrow]
    return [_compared(steps, code, name, first) for first in firsts]


def _compared(steps: OperationList, code: int, name: str, first: int) -> Literal:
    """Whether `code` is at least `first`: a bit of the code, or tables from its low bits up."""
    whole = steps.ranges[code]
    top = whole.width - 1
    # With its sign bit inverted, a number in two's complement compares like an unsigned one.
    level = first + (whole.signed << top)
    found: list[Literal] = []
    for digits in _digits(whole.width, level):
        address = [*found, *(Literal(code, bit, whole.signed and bit == top) for bit in digits)]
        own = level >> digits.start & (1 << len(digits)) - 1
        entries = np.arange(1 << len(address)) >= (2 * own + 1 if found else own)
        found = [Literal(add_joint(steps, f"{name} ge {first}", address, [*map(int, entries)]))]
    return found[0] if found else Literal(code, top, whole.signed)


def _digits(width: int, level: int) -> list[range]:
    """The bits that each table reads to compare a word with `level`. Its top bit needs none."""
    lowest = int(_lowest_bit(level)).bit_length() - 1
    if lowest == width - 1:
        return []
    starts = [lowest, *range(lowest + MAX_JOINT_BITS, width, MAX_JOINT_BITS - 1)]
    return [*map(range, starts, [*starts[1:], width])]
