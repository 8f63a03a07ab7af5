"""The AXI4-Lite subordinate, with the control registers: identity, command and frozen."""

from collections.abc import Sequence

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wavelut.model.reloadable.design import WORD_BITS
from wavelut.model.reloadable.registers import CAPTURE, COMMAND, COMMIT, FROZEN, IDENTITY

# The cycles that an idle core takes to raise `ready` for a request, and to respond to it.
READY_CYCLES, RESPONSE_CYCLES = 1, 3
SLVERR = 0b10


def axi_lite(address_bits: int) -> wiring.Signature:
    """The signals of AXI4-Lite, with their directions as a subordinate sees them."""
    members = {"awaddr": In(address_bits), "awvalid": In(1), "awready": Out(1)}
    members |= {"wdata": In(WORD_BITS), "wstrb": In(4), "wvalid": In(1), "wready": Out(1)}
    members |= {"bresp": Out(2), "bvalid": Out(1), "bready": In(1)}
    members |= {"araddr": In(address_bits), "arvalid": In(1), "arready": Out(1)}
    members |= {"rdata": Out(WORD_BITS), "rresp": Out(2), "rvalid": Out(1), "rready": In(1)}
    return wiring.Signature(members)


def any_of(values: Sequence[Value]) -> Value:
    """The bitwise OR, as a balanced tree."""
    middle = len(values) // 2
    return any_of(values[:middle]) | any_of(values[middle:]) if middle else values[0]


class Control:
    """Serves one access at a time, and none while a command is `busy`, so software need not poll.

    A `command` waits until the datapath has `taken` it, and is busy until that has `finished` it.
    An address without a register, or a write of less than a word, gets SLVERR and changes nothing.
    """

    def __init__(self, m: Module, axi: wiring.PureInterface, slot_bits: int) -> None:
        self.m, self._axi = m, axi
        self.command, self.taken, self.finished = Signal(2), Signal(), Signal()
        self.busy, self.frozen = Signal(), Signal()
        self.data = Signal(WORD_BITS, reset_less=True)
        address = self._address = Signal(len(axi.awaddr) - 2, name="address", reset_less=True)
        self.slot, self._bank = address[:slot_bits], address[slot_bits:]
        self._writes = Signal(name="writes")
        self._selected: list[Signal] = []
        self._words: list[Value] = []

    def attach(self, bank: int, slots: range, word: Value) -> Value:
        """Answer reads of these slots with `word`. The result is high while one is written."""
        selected = Signal(name="selected", reset_less=True)
        within = (self.slot >= slots.start) & (self.slot < slots.stop)
        self.m.d.sync += selected.eq((self._bank == bank) & within)
        self._selected.append(selected)
        self._words.append(Mux(selected, word, 0))
        return selected & self._writes

    def finish(self, identity: int, *, can_freeze: bool) -> None:
        m, axi = self.m, self._axi

        def own(address: int, word: Value) -> Value:
            return self.attach(0, range(address // 4, address // 4 + 1), word)

        own(IDENTITY, Const(identity, WORD_BITS))
        with m.If(self.taken):
            m.d.sync += self.command.eq(0)
        with m.If(self.finished):
            m.d.sync += self.busy.eq(0)
        is_command = (self.data == COMMIT) | (self.data == CAPTURE)
        with m.If(own(COMMAND, Const(0)) & is_command):
            m.d.sync += [self.command.eq(self.data), self.busy.eq(1)]
        if can_freeze:
            with m.If(own(FROZEN, self.frozen)):
                m.d.sync += self.frozen.eq(self.data.any())

        is_write, is_whole = Signal(reset_less=True), Signal(reset_less=True)
        answering, response = Signal(), Signal(2, reset_less=True)
        word = Signal(WORD_BITS, reset_less=True)
        active = Cat(axi.awready, axi.arready, answering, axi.bvalid, axi.rvalid, self.busy).any()
        writing = axi.awvalid & axi.wvalid
        with m.If(~active):
            m.d.sync += [
                self._address.eq(Mux(writing, axi.awaddr, axi.araddr)[2:]),
                self.data.eq(axi.wdata),
                is_write.eq(writing),
                is_whole.eq(axi.wstrb.all() | ~writing),
            ]
        m.d.sync += [
            axi.awready.eq(~active & writing),
            axi.arready.eq(~active & ~writing & axi.arvalid),
            answering.eq(axi.awready | axi.arready),
            self._writes.eq(axi.awready & is_whole),
            axi.bvalid.eq(answering & is_write | axi.bvalid & ~axi.bready),
            axi.rvalid.eq(answering & ~is_write | axi.rvalid & ~axi.rready),
        ]
        with m.If(answering):
            m.d.sync += response.eq(Mux(Cat(self._selected).any() & is_whole, 0, SLVERR))
            m.d.sync += word.eq(any_of(self._words))
        m.d.comb += [axi.wready.eq(axi.awready), axi.rdata.eq(word)]
        m.d.comb += [axi.bresp.eq(response), axi.rresp.eq(response)]
