"""A pipeline builder. Each value carries its stage, so delay registers are added as needed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib.memory import Memory

from wavelut.model.program import Range

# A pulse that waits longer than this is timed by a counter.
_SHIFTED_CYCLES = 16


@dataclass(frozen=True, eq=False)
class Timed:
    """A value, `stage` cycles after its pass began.

    A `held` value is the same for all slots of the pass. Any other may change in each slot.
    """

    value: Value
    stage: int
    held: bool = False

    def map(self, function: Callable[[Value], Value]) -> "Timed":
        """The result of combinational logic on this value, in the same stage."""
        return Timed(function(self.value), self.stage, self.held)


class Slots(NamedTuple):
    running: Value
    number: Value


class SlotPipeline:
    """Passes of `fold` slots. Each begins with a pulse on `start`, `fold` or more cycles apart.

    Nothing stalls: once begun, a pass moves on by a stage in each cycle.
    """

    def __init__(self, m: Module, start: Value, fold: int) -> None:
        self.m, self.fold = m, fold
        self._pulses = {0: start}
        self._delayed: dict[tuple[Timed, int], Timed] = {}
        self._slots: dict[int, Slots] = {}

    def pulse(self, stage: int) -> Value:
        """High when a pass's first slot is at `stage`."""
        while stage not in self._pulses:
            known = max(earlier for earlier in self._pulses if earlier < stage)
            wait, before = min(stage - known, self.fold), self._pulses[known]
            if wait <= _SHIFTED_CYCLES:
                wait = 1
            else:
                left = Signal(range(wait), name="cycles_left")
                self.m.d.sync += left.eq(Mux(before, wait - 1, left - left.any()))
                before = left == 1
            self._pulses[known + wait] = pulse = Signal(name=f"pulse_{known + wait}")
            self.m.d.sync += pulse.eq(before)
        return self._pulses[stage]

    def slots(self, stage: int) -> Slots:
        """Whether a pass is at `stage`, and the number of its slot there, or else 0."""
        if self.fold == 1:
            return Slots(self.pulse(stage), Const(0, 1))
        if stage not in self._slots:
            running, number = Signal(name="running"), Signal(range(self.fold), name="slot")
            goes_on = running & (number != self.fold - 1)
            self.m.d.sync += running.eq(self.pulse(stage - 1) | goes_on)
            self.m.d.sync += number.eq(Mux(goes_on, number + 1, 0))
            self._slots[stage] = Slots(running, number)
        return self._slots[stage]

    def at(self, timed: Timed, stage: int) -> Value:
        """The value, delayed until `stage`. All readers share one delay line."""
        assert stage >= timed.stage
        while timed.stage < stage and not isinstance(timed.value, Const):
            wait = min(stage - timed.stage, self.fold) if timed.held else 1
            if (timed, wait) not in self._delayed:
                enable = self.pulse(timed.stage + wait - 1) if wait > 1 else None
                later = self.register(_in_stage("delayed", timed.stage), timed.value, enable=enable)
                self._delayed[timed, wait] = Timed(later, timed.stage + wait, timed.held)
            timed = self._delayed[timed, wait]
        return timed.value

    def register(self, name: str, value: Value, *, enable: Value | None = None) -> Signal:
        register = Signal(value.shape(), name=name, reset_less=True)
        self.m.d.sync += register.eq(value if enable is None else Mux(enable, value, register))
        return register

    def step(self, name: str, function: Callable[..., Value], *operands: Timed) -> Timed:
        """Registered logic, in the first stage in which all its operands are ready."""
        stage = max(operand.stage for operand in operands)
        value = function(*(self.at(operand, stage) for operand in operands))
        register = self.register(_in_stage(name, stage), value)
        return Timed(register, stage + 1, all(o.held for o in operands))

    def kept(self, name: str, timed: Timed) -> Timed:
        """The same value, registered."""
        return self.step(name, lambda value: value, timed)

    def hold(self, name: str, timed: Timed) -> Timed:
        """The value of the first slot, kept until the next pass."""
        enable = self.pulse(timed.stage)
        register = self.register(_in_stage(name, timed.stage), timed.value, enable=enable)
        return Timed(register, timed.stage + 1, held=True)

    def sum(self, name: str, terms: Sequence[Timed]) -> Timed:
        """An adder tree with a stage for each level."""
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            odd = terms[len(terms) & ~1 :]
            terms = [*odd, *(self.step(name, lambda a, b: a + b, *pair) for pair in pairs)]
        return terms[0]

    def accumulate(self, name: str, term: Timed) -> Timed:
        """The sum over all slots of a pass. It is valid for one cycle."""
        if self.fold == 1:
            return term
        shape = Shape(len(term.value) + (self.fold - 1).bit_length(), term.value.shape().signed)
        partial = Signal(shape, name=name, reset_less=True)
        total = (partial + term.value)[: shape.width]
        self.m.d.sync += partial.eq(Mux(self.pulse(term.stage - 1), 0, total))
        total = total.as_signed() if shape.signed else total
        return Timed(self.register(name, total), term.stage + self.fold)

    def gated(self, name: str, value: Timed, gate: Timed) -> Timed:
        """`value` if `gate` is high, else 0. The register's reset does this without any LUT."""
        return self.step(name, lambda value, gate: Mux(gate, value, 0), value, gate)

    def look_up(self, entries: Sequence[int], address: Timed) -> Timed:
        """A table in LUTs, without a register."""
        table = Memory(shape=shape_of(entries), depth=len(entries), init=entries)
        self.m.submodules += table
        port = table.read_port(domain="comb")
        self.m.d.comb += port.addr.eq(address.value)
        return Timed(port.data, address.stage)


def shape_of(values: Sequence[int]) -> Shape:
    span = Range(min(values), max(values))
    return Shape(span.width, span.signed)


def as_signed(value: Value) -> Value:
    """The same number, in a signed word."""
    return value if value.shape().signed else Cat(value, 0).as_signed()


def narrowed(value: Value, bits: int) -> Value:
    """A signed value that is known to fit into `bits`."""
    return value[:bits].as_signed() if len(value) > bits else value


def fits(value: Value, bits: int) -> Value:
    top = value[bits - 1 :]
    return top.all() | ~top.any()


def saturated(value: Value, bits: int) -> Value:
    """A signed value, saturated to a signed word of `bits`."""
    if len(value) <= bits:
        return value
    limit = (1 << bits - 1) - 1
    nearest = Mux(value[-1], Const(~limit, signed(bits)), Const(limit, signed(bits)))
    return Mux(fits(value, bits), narrowed(value, bits), nearest)


def plus_halves(whole: Value, halves: Value) -> Value:
    """`whole + halves / 2` to the nearest, ties up, in one adder."""
    # A subtraction puts `halves` on the carry chain's data input. A multiplexer in front of
    # `whole` then fits into the adder's own LUTs.
    return (halves - Cat(Const(1, 1), ~as_signed(whole)).as_signed()).shift_right(1)


def magnitude(value: Value, most_bits: int | None = None) -> Value:
    """The absolute value, saturated to `most_bits`. To save an adder, -x is taken as ~x."""
    folded = value[:-1] ^ value[-1].replicate(len(value) - 1)
    if most_bits is None or most_bits >= len(folded):
        return folded
    return folded[:most_bits] | folded[most_bits:].any().replicate(most_bits)


def _in_stage(name: str, stage: int) -> str:
    return f"{name}_stage{stage + 1}"


def heading(name: str) -> tuple[float, str] | None:
    """The rank and the title of the section of the HDL in which a signal stands."""
    if name.startswith("s_axi"):
        return 0, "The registers' bus"
    found = re.search(r"_stage(\d+)$", name)
    return (int(found[1]), f"Stage {found[1]}") if found else None
