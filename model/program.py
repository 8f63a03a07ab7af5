"""A network as a flat list of integer operations: the reference for all hardware.

An operation refers to earlier ones by their position in the list. Each has a range that holds for
every input code, and hardware takes its widths from those ranges, so nothing can overflow.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, get_args

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Ints, address_of
from .dataset import Series, Tap, by_name
from .port import MAX_WIDTH, Port, width_of

BLOCK_ROWS = 8192
# For fewer rows, loading the compiled engine takes longer than it saves.
ENGINE_FROM_ROWS = 100_000
MAX_JOINT_BITS = 6
# The most results of all operations that `run` holds at once.
BLOCK_VALUES = 16_000_000


class Range(NamedTuple):
    """The integers from `low` to `high`, both included."""

    low: int
    high: int

    @property
    def signed(self) -> bool:
        return self.low < 0

    @property
    def width(self) -> int:
        return width_of(self.low, self.high)


@dataclass(frozen=True)
class _Unary:
    """An operation on the result of one other."""

    name: str
    source: int

    @property
    def sources(self) -> tuple[int, ...]:
        return (self.source,)


@dataclass(frozen=True)
class Input:
    """The code on an input port."""

    name: str
    port: Port
    sources: ClassVar[tuple[int, ...]] = ()

    def range(self, operands: Sequence[Range]) -> Range:
        return Range(self.port.low, self.port.high)


@dataclass(frozen=True)
class Delay(_Unary):
    """The code that Input `source` had `samples` samples ago, or 0 if a reset came since."""

    samples: int

    def range(self, operands: Sequence[Range]) -> Range:
        return operands[0]

    def apply(self, operands: Sequence[Ints]) -> Ints:
        return np.pad(operands[0], (self.samples, 0))[: len(operands[0])]


@dataclass(frozen=True)
class Warmup:
    """1 for the first `samples` samples after a reset, and then 0."""

    name: str
    samples: int
    sources: ClassVar[tuple[int, ...]] = ()

    def range(self, operands: Sequence[Range]) -> Range:
        return Range(0, 1)


@dataclass(frozen=True)
class Table(_Unary):
    """A synapse or a part of one: `entries[source >> shift]`. The source is never negative.

    Hardware holds it in block RAM if `in_ram`, and otherwise in LUTs.
    """

    shift: int
    entries: tuple[int, ...]
    in_ram: bool = False

    def range(self, operands: Sequence[Range]) -> Range:
        low, high = (end >> self.shift for end in operands[0])
        if low < 0 or high >= len(self.entries):
            raise ValueError(f"table {self.name} has no entry for some addresses {low} to {high}")
        reachable = self.entries[low : high + 1]
        return Range(min(reachable), max(reachable))

    def apply(self, operands: Sequence[Ints]) -> Ints:
        return self._lookup[operands[0] >> self.shift]

    @cached_property
    def _lookup(self) -> Ints:
        return np.array(self.entries, np.int64)


@dataclass(frozen=True)
class Joint:
    """`entries[address]`, where bit `k` of the address is bit `bits[k]` of `sources[k]`.

    It is a synapse of several signals, or a comparison. A source may be in two's complement.
    """

    name: str
    sources: tuple[int, ...]
    bits: tuple[int, ...]
    entries: tuple[int, ...]

    def range(self, operands: Sequence[Range]) -> Range:
        count = len(operands)
        if not (0 < count == len(self.bits) <= MAX_JOINT_BITS and len(self.entries) == 1 << count):
            raise ValueError(f"{self.name} needs 1 to {MAX_JOINT_BITS} bits, and all their entries")
        return Range(min(self.entries), max(self.entries))

    def address(self, operands: Sequence[Ints]) -> Ints:
        pairs = zip(operands, self.bits, strict=True)
        shifted = (word >> bit if bit else word for word, bit in pairs)
        return address_of([word.astype(np.uint8) & 1 for word in shifted])

    def apply(self, operands: Sequence[Ints]) -> Ints:
        return self._lookup.take(self.address(operands))

    @cached_property
    def _lookup(self) -> Ints:
        return np.array(self.entries, np.int64)


@dataclass(frozen=True)
class Bits(_Unary):
    """Bit fields of a non-negative source, concatenated above `zeros` zero bits. It is only wiring.

    A field is `(lowest bit, number of bits)`, and the first field lands lowest. If `inverted`,
    every bit of the fields is complemented.
    """

    fields: tuple[tuple[int, int], ...]
    zeros: int = 0
    inverted: bool = False

    def range(self, operands: Sequence[Range]) -> Range:
        low, high = operands[0]
        if low < 0:
            raise ValueError(f"{self.name} takes bits of a number that can be negative")
        ends = [
            np.array([low, high]) >> start if high >> start + bits == 0 else np.array([0, -1])
            for start, bits in self.fields
        ]
        return Range(*sorted(self._joined(ends).tolist()))

    def apply(self, operands: Sequence[Ints]) -> Ints:
        return self._joined([operands[0] >> start for start, _ in self.fields])

    def _joined(self, shifted: Sequence[Ints]) -> Ints:
        word, position = np.zeros_like(shifted[0]), self.zeros
        for own, (_, bits) in zip(shifted, self.fields, strict=True):
            word |= ((~own if self.inverted else own) & (1 << bits) - 1) << position
            position += bits
        return word


@dataclass(frozen=True)
class Product:
    """`first * second >> shift`, in a DSP block where the part has one."""

    name: str
    sources: tuple[int, ...]
    shift: int

    def range(self, operands: Sequence[Range]) -> Range:
        first, second = operands
        if first.width + second.width > 62:
            raise ValueError(f"the factors of {self.name} are too wide")
        corners = [a * b >> self.shift for a in first for b in second]
        return Range(min(corners), max(corners))

    def apply(self, operands: Sequence[Ints]) -> Ints:
        return operands[0] * operands[1] >> self.shift


@dataclass(frozen=True)
class Sum:
    """A neuron: `bias` plus all sources. Without sources it is a constant.

    A hidden neuron's result stands for `meaning[0] + meaning[1] * result`. Only reports read that.
    """

    name: str
    sources: tuple[int, ...]
    bias: int = 0
    meaning: tuple[float, float] | None = field(default=None, compare=False)

    def range(self, operands: Sequence[Range]) -> Range:
        low, high = sum(each.low for each in operands), sum(each.high for each in operands)
        return Range(self.bias + low, self.bias + high)

    def apply(self, operands: Sequence[Ints]) -> Ints:
        return sum(operands, np.array(self.bias, np.int64))


@dataclass(frozen=True)
class Window(_Unary):
    """`source >> shift`, saturated to an unsigned word of `bits` bits."""

    shift: int
    bits: int

    def range(self, operands: Sequence[Range]) -> Range:
        return Range(*self.apply([np.array(operands[0])]).tolist())

    def apply(self, operands: Sequence[Ints]) -> Ints:
        return np.clip(operands[0] >> self.shift, 0, (1 << self.bits) - 1)


@dataclass(frozen=True)
class Argmax:
    """The position of the largest source, the first one on a tie."""

    name: str
    sources: tuple[int, ...]

    def range(self, operands: Sequence[Range]) -> Range:
        return Range(0, len(operands) - 1)

    def apply(self, operands: Sequence[Ints]) -> Ints:
        return np.argmax(np.broadcast_arrays(*operands), axis=0)


Operation = Input | Delay | Warmup | Table | Joint | Bits | Product | Sum | Window | Argmax
_KINDS = {kind.__name__.lower(): kind for kind in get_args(Operation)}


def renumbered(step: Operation, positions: Sequence[int]) -> Operation:
    """`step` for a list in which the operation that was at `k` now lies at `positions[k]`."""
    if isinstance(step, Input | Warmup):
        return step
    if isinstance(step, Joint | Product | Sum | Argmax):
        return replace(step, sources=tuple(positions[source] for source in step.sources))
    return replace(step, source=positions[step.source])


class OperationList:
    """The operations of a Program under construction, with the range of each."""

    def __init__(self, operations: Sequence[Operation] = (), ranges: Sequence[Range] = ()) -> None:
        self.operations, self.ranges = list(operations), list(ranges)

    def add(self, step: Operation) -> int:
        """Append an operation, and return its position."""
        self.ranges.append(step.range([self.ranges[source] for source in step.sources]))
        self.operations.append(step)
        return len(self.operations) - 1

    def offset(self, name: str, code: int, bias: int) -> int:
        """The position of `code + bias`. A bias of 0 needs no operation."""
        return self.add(Sum(name, (code,), bias)) if bias else code


@dataclass(frozen=True)
class Output:
    """The result of operation `source`, as the code on an output port.

    A `flag` is a status bit, such as `clamped`, and not a prediction. Flags come last.
    """

    source: int
    port: Port
    flag: bool = False

    @classmethod
    def fitted(cls, source: int, port: Port, ranges: Sequence[Range]) -> "Output":
        """The output on `port`, made just wide enough for the range of its source."""
        return cls(source, replace(port, width=ranges[source].width, signed=ranges[source].signed))


@dataclass(frozen=True)
class Program:
    """Operations in the order of evaluation, and the outputs. Names only serve the reader.

    Only the program of a `series` has Delays. It treats rows of input codes as consecutive samples,
    starting from a reset.
    """

    operations: tuple[Operation, ...]
    outputs: tuple[Output, ...]
    series: Series | None = None

    def __post_init__(self) -> None:
        ranges = self.ranges
        for output in self.outputs:
            low, high = ranges[output.source]
            if low < output.port.low or high > output.port.high:
                raise ValueError(f"port {output.port.column} cannot hold {low} to {high}")
        for step in self.operations:
            if isinstance(step, Delay) and not (
                isinstance(self.operations[step.source], Input) and 0 < step.samples <= self.warmup
            ):
                raise ValueError(f"{step.name} must delay an input, within the series' warm-up")
            if isinstance(step, Warmup) and step.samples > self.warmup:
                raise ValueError(f"{step.name} outlasts the series' warm-up")

    @cached_property
    def ranges(self) -> tuple[Range, ...]:
        """For each operation, the range that its result keeps for every input code."""
        earlier = OperationList()
        for position, operation in enumerate(self.operations):
            if not all(0 <= source < position for source in operation.sources):
                raise ValueError(f"{operation.name} reads an operation that does not precede it")
            if earlier.ranges[earlier.add(operation)].width > MAX_WIDTH:
                raise ValueError(f"{operation.name} is wider than {MAX_WIDTH} bits")
        return tuple(earlier.ranges)

    @property
    def inputs(self) -> tuple[Port, ...]:
        return tuple(step.port for step in self.operations if isinstance(step, Input))

    @property
    def results(self) -> tuple[Output, ...]:
        """The outputs that are not flags."""
        return tuple(output for output in self.outputs if not output.flag)

    @property
    def warmup(self) -> int:
        return self.series.warmup if self.series else 0

    @cached_property
    def taps(self) -> dict[int, tuple[int, int]]:
        """For each Delay, and each Input that is read undelayed: its port's number and its lag."""
        read = {s for step in self.operations if not isinstance(step, Delay) for s in step.sources}
        read |= {output.source for output in self.outputs}
        ports: dict[int, int] = {}
        taps = {}
        for index, step in enumerate(self.operations):
            if isinstance(step, Input):
                ports[index] = len(ports)
                if index in read or not self.series:
                    taps[index] = ports[index], 0
            elif isinstance(step, Delay):
                taps[index] = ports[step.source], step.samples
        return taps

    @property
    def depths(self) -> list[int]:
        """For each input, the samples that its delay line holds."""
        depths = [0] * len(self.inputs)
        for port, lag in self.taps.values():
            depths[port] = max(depths[port], lag)
        return depths

    @property
    def depth(self) -> int:
        return max(self.depths, default=0)

    @cached_property
    def unrolled(self) -> "Program":
        """This program without delay lines: each tap is an Input of its own, as in a Dataset."""
        if not self.series:
            return self
        operations: list[Operation] = [
            Sum(step.name, ()) if isinstance(step, Input | Warmup) else step
            for step in self.operations
        ]
        for index, (number, lag) in self.taps.items():
            port = self.inputs[number]
            name = Tap(port.column, lag).name
            operations[index] = Input(name, replace(port, column=name))
        return Program(tuple(operations), self.outputs)

    def trace(self, codes: Ints) -> list[Ints]:
        """Every operation's result (rows,) for input codes (rows, inputs)."""
        columns = iter(codes.T)
        results: list[Ints] = []
        for operation in self.operations:
            if isinstance(operation, Input):
                results.append(next(columns))
            elif isinstance(operation, Warmup):
                results.append((np.arange(len(codes)) < operation.samples).astype(np.int64))
            else:
                result = operation.apply([results[source] for source in operation.sources])
                results.append(result if np.ndim(result) else np.broadcast_to(result, len(codes)))
        return results

    def run(self, codes: ArrayLike) -> Ints:
        """Output codes (rows, outputs) for input codes (rows, inputs)."""
        codes = np.asarray(codes, np.int64)
        results = np.empty((len(codes), len(self.outputs)), np.int64)
        rows = min(BLOCK_ROWS, BLOCK_VALUES // len(self.operations) + 1)
        for start in range(0, len(codes), rows):
            past, end = min(self.warmup, start), start + rows
            trace = self.trace(np.asfortranarray(codes[start - past : end]))
            for index, output in enumerate(self.outputs):
                results[start:end, index] = trace[output.source][past:]
        return results

    def encode(self, x: ArrayLike, columns: Sequence[str]) -> Ints:
        """Input codes (rows, inputs) for values `x` whose columns have the given names."""
        x = np.asarray(x, np.float64)
        codes = np.empty((len(x), len(self.inputs)), np.int64, order="F")
        for index, port in enumerate(self.inputs):
            codes[:, index] = port.encode(x[:, columns.index(port.column)])
        return codes

    def predict(self, x: Any, columns: Sequence[str] | None = None) -> Floats:
        """Decoded outputs (rows, outputs): targets, class scores or a class index.

        `x` is a Dataset, a data frame, or an array with these `columns`. Columns and labels are
        matched by name. Each row of a series holds its own history, as in a Dataset.
        """
        ports = self.unrolled.inputs
        labels = {port.column: port.classes for port in ports if port.classes}
        x, columns = by_name(x, columns, [port.column for port in ports], labels)
        if len(x) >= ENGINE_FROM_ROWS:
            from .run.engine import evaluate

            return evaluate(self.unrolled, x, columns)
        codes = self.unrolled.run(self.unrolled.encode(x, columns))
        return np.column_stack([out.port.decode(codes[:, k]) for k, out in enumerate(self.outputs)])

    def finished(self, class_output: str) -> "Program":
        """This program with the hardware's outputs: a classifier gives its `index` or `scores`."""
        classifies = self.outputs[0].port.label is not None
        return self.with_class_index() if classifies and class_output == "index" else self

    def with_class_index(self) -> "Program":
        """This classifier with the index of the best class in place of the scores.

        Each score must be a Sum of its own, and all must share one scale.
        """
        ports = [output.port for output in self.outputs]
        sources = tuple(output.source for output in self.outputs)
        operations = list(self.operations)
        scores = []
        for source, port in zip(sources, ports, strict=True):
            score = operations[source]
            assert isinstance(score, Sum)
            scores.append(replace(score, bias=score.bias + round(port.offset / port.scale)))
        ranges = [score.range([self.ranges[term] for term in score.sources]) for score in scores]
        column = ports[0].column
        if len(scores) == 2 and not scores[0].sources and sources[0] < sources[1]:
            # Against a constant, the comparison is the top bit of a suitably biased sum.
            threshold = scores[0].bias + 1
            shift = max(threshold - ranges[1].low - 1, ranges[1].high - threshold, 0).bit_length()
            bias = scores[1].bias - threshold + (1 << shift)
            operations[sources[1]] = replace(scores[1], bias=bias)
            operations.append(Window(column, sources[1], shift, 1))
        else:
            lowest = min(found.low for found in ranges)
            for source, score in zip(sources, scores, strict=True):
                operations[source] = replace(score, bias=score.bias - lowest)
            operations.append(Argmax(column, sources))
        classes = tuple(str(port.label) for port in ports)
        index = Port(column, width_of(0, len(classes) - 1), classes=classes)
        return Program(tuple(operations), (Output(len(operations) - 1, index),), self.series)

    def to_json(self) -> dict[str, Any]:
        steps = [{"kind": type(step).__name__.lower(), **asdict(step)} for step in self.operations]
        outputs, series = list(map(asdict, self.outputs)), self.series and asdict(self.series)
        return {"operations": steps, "outputs": outputs, "series": series}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Program":
        steps = tuple(msgspec.convert(step, _KINDS[step["kind"]]) for step in stored["operations"])
        outputs = msgspec.convert(stored["outputs"], tuple[Output, ...])
        return cls(steps, outputs, Series.from_json(stored.get("series")))
