"""The two halves of a UART: 8 data bits, no parity, 1 stop bit."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

# The fastest rate that both FTDI's bridges and the CP2103 of Xilinx's boards offer.
BAUD = 921_600
BITS_PER_BYTE = 10
MIN_CYCLES_PER_BIT = 8


class Receiver(wiring.Component):
    """`valid` is high for one cycle with each byte whose stop bit is right."""

    line: In(1, init=1)  # type: ignore[valid-type]
    data: Out(8)  # type: ignore[valid-type]
    valid: Out(1)  # type: ignore[valid-type]

    def __init__(self, clock_hz: float) -> None:
        self._clock_hz = clock_hz
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # Two registers against metastability, and one to see the start bit's edge.
        history = Signal(3)
        m.d.sync += [history.eq(Cat(self.line, history)), self.valid.eq(0)]
        left = Signal(range(BITS_PER_BYTE + 1))
        middle = _ticks(m, self._clock_hz, idle=left == 0, first=0.5)
        with m.If(left == 0):
            m.d.sync += left.eq(Mux(history[2] & ~history[1], BITS_PER_BYTE, 0))
        with m.Elif(middle):
            m.d.sync += left.eq(left - 1)
            with m.If((left == BITS_PER_BYTE) & history[1]):
                m.d.sync += left.eq(0)  # a glitch, not a start bit
            with m.Elif(left == 1):
                m.d.sync += self.valid.eq(history[1])
            with m.Else():
                m.d.sync += self.data.eq(Cat(self.data[1:], history[1]))
        return m


class Transmitter(wiring.Component):
    """Sends each byte of the stream `i` on `line`."""

    i: In(stream.Signature(8))  # type: ignore[valid-type]
    line: Out(1)  # type: ignore[valid-type]

    def __init__(self, clock_hz: float) -> None:
        self._clock_hz = clock_hz
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bits = Signal(9, init=1)
        left = Signal(range(BITS_PER_BYTE + 1))
        m.d.comb += [self.i.ready.eq(left == 0), self.line.eq(bits[0])]
        end = _ticks(m, self._clock_hz, idle=self.i.ready, first=1)
        with m.If(self.i.ready & self.i.valid):
            m.d.sync += [bits.eq(Cat(Const(0, 1), self.i.payload)), left.eq(BITS_PER_BYTE)]
        with m.Elif(end & ~self.i.ready):
            m.d.sync += [bits.eq(Cat(bits[1:], Const(1, 1))), left.eq(left - 1)]
        return m


def _ticks(m: Module, clock_hz: float, *, idle: Value, first: float) -> Signal:
    """A pulse for each bit, from `first` bits after `idle` falls.

    A phase accumulator keeps the rate within 0.4% also where the clock is no multiple of it.
    """
    width = round(clock_hz / BAUD).bit_length() + 7
    step = round(BAUD / clock_hz * (1 << width))
    phase, tick = Signal(width), Signal()
    with m.If(idle):
        # Start early, since the pulse and the reaction to it each take a cycle.
        m.d.sync += Cat(phase, tick).eq(round((1 - first) * (1 << width)) + 3 * step // 2)
    with m.Else():
        m.d.sync += Cat(phase, tick).eq(phase + step)
    return tick
