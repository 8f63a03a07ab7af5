"""A board's top level: the core, the link to a host and the self-test."""

from typing import Any

from amaranth.hdl import (
    Cat,
    ClockDomain,
    ClockSignal,
    Const,
    DomainRenamer,
    EnableInserter,
    Instance,
    Module,
    Mux,
)
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wavelut.hw.export import export_component
from wavelut.hw.instance import Exported
from wavelut.hw.interface import Interface
from wavelut.model.arrays import Ints
from wavelut.model.program import Program

from .catalog import Board
from .frames import FINGERPRINT_BITS, HELLO, HELLO_GROUPS, Protocol
from .link import Deframer, Framer
from .self_test import SelfTest, cycles
from .uart import Receiver, Transmitter


class System(wiring.Component):
    """Tests the exported core on `test_codes`, and then answers the frames on `rx`.

    It starts from its registers' initial values. Only the core has a reset, which the test drives.
    """

    def __init__(
        self, program: Program, protocol: Protocol, test_codes: Ints, clock_hz: float
    ) -> None:
        self._core = Exported(protocol.interface)
        self._protocol, self._clock_hz = protocol, clock_hz
        self._test = SelfTest(program, test_codes, *_test_timing(protocol.interface, clock_hz))
        super().__init__({"rx": In(1, init=1), "tx": Out(1), "led": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        protocol = self._protocol
        test, ready = self._test, self._core.in_ready
        m.submodules.test = EnableInserter(ready)(test) if self._core.fold > 1 else test
        m.submodules.receiver = receiver = Receiver(self._clock_hz)
        m.submodules.deframer = deframer = Deframer(protocol.sample_groups)
        m.submodules.framer = framer = Framer(max(protocol.result_groups, HELLO_GROUPS))
        m.submodules.transmitter = transmitter = Transmitter(self._clock_hz)
        m.domains.core = domain = ClockDomain(local=True)
        m.submodules.core = DomainRenamer("core")(self._core)
        m.d.comb += [domain.clk.eq(ClockSignal()), domain.rst.eq(test.reset)]

        (entered, *inputs), (arrived, *outputs) = self._core.inputs, self._core.outputs
        m.d.comb += [receiver.line.eq(self.rx), deframer.data.eq(receiver.data)]
        m.d.comb += deframer.valid.eq(receiver.valid & test.done)
        with m.If(ready | deframer.accepted if self._core.fold > 1 else 1):
            m.d.sync += entered.eq(~test.done | deframer.accepted)
            m.d.sync += Cat(inputs).eq(Mux(test.done, deframer.word, test.sample))
        m.d.comb += self.led.eq(test.led)
        # The test of a folded core takes a step only when that is ready, so a result waits for it.
        with m.If(arrived | ready if self._core.fold > 1 else 1):
            waits = m.d["sync" if self._core.fold > 1 else "comb"]
            waits += [test.valid.eq(arrived), test.result.eq(Cat(outputs))]

        hello = Cat(Const(protocol.fingerprint, FINGERPRINT_BITS), test.passed)
        m.d.comb += [
            framer.start.eq(deframer.greeted | arrived & test.done),
            framer.header.eq(Mux(deframer.greeted, HELLO, deframer.tag)),
            framer.word.eq(Mux(deframer.greeted, hello, Cat(outputs))),
            framer.groups.eq(Mux(deframer.greeted, HELLO_GROUPS, protocol.result_groups)),
            self.tx.eq(transmitter.line),
        ]
        wiring.connect(m, framer.o, transmitter.i)
        return m


def _test_timing(interface: Interface, clock_hz: float) -> tuple[int, float]:
    """The self-test's latency and rate, in its own steps, of which each takes a sample."""
    fold = interface.fold
    return 1 + interface.latency // fold + (fold > 1), clock_hz / fold


def self_test_cycles(program: Program, interface: Interface, clock_hz: float) -> int:
    """The clock cycles after which the self-test is over."""
    return interface.fold * cycles(program, *_test_timing(interface, clock_hz))


class Top(wiring.Component):
    """A System with a port for each of `board`'s pads."""

    def __init__(self, board: Board, system: System) -> None:
        self._board, self._system = board, system
        inputs = [*board.clock, board.rx]
        super().__init__({pad.port: (In if pad in inputs else Out)(1) for pad in board.pads})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        board = self._board
        m.domains.sync = sync = ClockDomain(reset_less=True)
        m.submodules.system = system = self._system
        if len(board.clock) == 2 and (buffer := board.part.fabric.differential_buffer):
            pins = {f"i_{pin}": getattr(self, f"clk_{half}") for pin, half in buffer.inputs.items()}
            m.submodules.clock = Instance(buffer.kind, **pins, **{f"o_{buffer.output}": sync.clk})
        else:
            m.d.comb += sync.clk.eq(self.clk)
        m.d.comb += [system.rx.eq(self.uart_rx), self.uart_tx.eq(system.tx)]
        if board.led:
            m.d.comb += self.led.eq(~system.led if board.led.inverted else system.led)
        return m


def top_name(core: str) -> str:
    return f"{core}_board"


def top_verilog(board: Board, program: Program, protocol: Protocol, test_codes: Ints) -> str:
    """The module `NAME_board`, which instantiates the exported core."""
    top = Top(board, System(program, protocol, test_codes, board.clock_hz))
    core = protocol.interface.top
    name = top_name(core)
    comments = [f"Generated by wavelut: {core} on {board.name}, with a UART and a self-test."]
    return export_component(top, name=name, comments=comments, own_clock=True)[f"{name}.v"]
