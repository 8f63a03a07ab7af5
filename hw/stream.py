"""Back-pressure around a core that never stalls.

A stall signal would have to reach every register within one cycle. Here the core runs on, and a
sample is let in only while a FIFO behind the core is sure to have room for its result. That costs
16 or more results of LUT RAM and three cycles, and adds nothing to any path inside the core.

Amaranth's FIFOs do not serve here: they count with adders, and only what they already hold.
"""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from .components import Datapath
from .instance import Exported
from .pacing import PacedNetwork

# The input register, the FIFO's memory and the output register.
ADDED_LATENCY = 3
# `ready` falls late, so that this many samples can still enter past the limit.
_OVERSHOOT = 2


class Stream(wiring.Component):
    """`core` between two Amaranth streams. It moves a sample on every clock unless one stalls.

    The payload of `i` has a field for each input of the core, and that of `o` for each output,
    under the ports' names. Both have the bit `last`, which stays with its sample. Without stalls a
    result leaves `latency` cycles after its sample entered. A reset drops all that is in flight.
    Around a folded core, `i` is ready at most once in `fold` clocks.
    """

    def __init__(self, core: Datapath | PacedNetwork | Exported) -> None:
        self.core, self.fold = core, getattr(core, "fold", 1)
        self.latency = core.latency + ADDED_LATENCY
        # A folded core's turn may come just before the count of a result that has left falls.
        in_flight = -(-self.latency // self.fold) + (self.fold > 1)
        self.depth = 1 << (in_flight + _OVERSHOOT - 1).bit_length()
        super().__init__({"i": In(_signature(core.inputs)), "o": Out(_signature(core.outputs))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = self.core
        (entered, *inputs), (arrived, *outputs) = self.core.inputs, self.core.outputs

        sample = Signal(len(self.i.payload.as_value()), reset_less=True)
        m.d.sync += [entered.eq(self.i.valid & self.i.ready), sample.eq(self.i.payload)]
        m.d.comb += Cat(inputs).eq(sample)
        # A folded core is ready once in each round of clocks, and `last` moves on only then.
        lasts = Signal(-(-self.core.latency // self.fold), reset_less=True)
        with m.If(self.core.in_ready if self.fold > 1 else 1):
            m.d.sync += lasts.eq(Cat(sample[-1], lasts))

        m.submodules.fifo = fifo = Memory(
            shape=len(self.o.payload.as_value()), depth=self.depth, init=[]
        )
        write, read = fifo.write_port(), fifo.read_port(domain="comb")
        head, tail = Signal(range(self.depth)), Signal(range(self.depth))
        m.d.comb += [write.en.eq(arrived), write.data.eq(Cat(outputs, lasts[-1]))]
        m.d.comb += [write.addr.eq(head), read.addr.eq(tail)]

        # `stored` counts the results in the FIFO, and `owed` those in the core too. Both are
        # offset, so that their sign bits alone mean "empty" and "there is room".
        count = signed(len(head) + 1)
        stored = Signal(count, init=-1)
        owed = Signal(count, init=_OVERSHOOT - self.depth)
        result = Signal(len(read.data), reset_less=True)
        fetch, fetched = Signal(), Signal()
        with m.If(~self.o.valid | self.o.ready):
            m.d.comb += fetch.eq(~stored[-1])
            m.d.sync += [self.o.valid.eq(~stored[-1]), result.eq(read.data)]
        m.d.comb += self.o.payload.eq(result)
        room = owed[-1]
        if self.fold > 1:
            # This counts along with the core from the same reset. `ready` and the input register
            # each take a clock, so a sample's turn is decided two before the core is ready.
            step = Signal(range(self.fold))
            m.d.sync += step.eq(Mux(step == self.fold - 1, 0, step + 1))
            room &= step == self.fold - 2
        m.d.sync += [fetched.eq(fetch), self.i.ready.eq(room)]
        _count(m, head, up=arrived)
        _count(m, tail, up=fetch)
        _count(m, stored, up=arrived, down=fetch)
        _count(m, owed, up=entered, down=fetched)
        return m


def _count(m: Module, counter: Signal, up: Signal, down: Signal | int = 0) -> None:
    """An up/down counter made of gates, which for so few bits are faster than a carry chain."""
    flips = [
        up & ~down & counter[:bit].all() | down & ~up & ~counter[:bit].any()
        for bit in range(len(counter))
    ]
    m.d.sync += counter.eq(counter ^ Cat(flip[0] for flip in flips))


def _signature(ports: list[Signal]) -> stream.Signature:
    fields = {port.name: port.shape() for port in ports[1:]}
    return stream.Signature(data.StructLayout({**fields, "last": 1}))
