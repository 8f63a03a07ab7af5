"""A board as a target of the chain, and the way to a board that is plugged in."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from wavelut import kinds, records, results
from wavelut.boards import catalog, host, loader, self_test, top
from wavelut.boards.frames import Protocol
from wavelut.flow import placement
from wavelut.flow.netlist import Netlist
from wavelut.flow.placement import Placement
from wavelut.folder import Folder
from wavelut.hw.compile.schedule import DEFAULT_PERIODS_NS
from wavelut.hw.interface import Interface
from wavelut.model.arrays import Ints
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program
from wavelut.options import Options
from wavelut.plan import Plan
from wavelut.records import RTL, options_of
from wavelut.results import BITSTREAM, Stage, Status
from wavelut.sim.benches.board import CYCLES, BoardBench, ask
from wavelut.sim.benches.scoreboard import check_ports
from wavelut.sim.netlist.cells import netlist_verilog
from wavelut.sim.run.simulation import Bench
from wavelut.sim.run.simulators import HdlDesign
from wavelut.sim.stimulus.rows import real_codes

from .targets import Target

Progress = Callable[[str], None]
_NEEDS_PROGRAM = "a board's top level"


class BoardTarget(Target):
    """The core with a serial link and a self-test around it, on a board's pins and clock."""

    implementation = results.BoardImplementation
    pinned = wants_bitstream = True
    must_place = False

    def __init__(self, folder: Folder, options: Options, plan: Plan, name: str) -> None:
        self.board = catalog.find(name)
        super().__init__(folder, options, plan, self.board.part)
        kind = kinds.with_program(options.core, _NEEDS_PROGRAM)
        self.reference = kind.reference(records.stored_core(folder), Plan())
        self.protocol = _protocol(folder, self.reference.program)
        self.fabric, self.pins = self.part.fabric, self.board.constraints

    @property
    def name(self) -> str:
        return self.board.name

    @property
    def top(self) -> str:
        return top.top_name(self.options.name)

    @property
    def description(self) -> str:
        return f"with the link and self-test of {self.name}, the core"

    @property
    def clock_mhz(self) -> float:
        return self.board.clock_hz / 1e6

    def needs(self, stage: str) -> tuple[str, ...]:
        # The synthesized netlist needs a check of its own only if it may be handed to a vendor.
        return tuple(CYCLES) if stage != "synth" or self.fabric.vendor_script else ()

    def bench(self, of_core: Callable[[], Bench]) -> Bench:
        return BoardBench(self.reference, self.board, self.protocol)

    @cached_property
    def _top_level(self) -> str:
        program = self.reference.program
        rows = self_test.choose_rows(program, real_codes(self.reference))
        return top.top_verilog(self.board, program, self.protocol, rows)

    def verilog(self) -> str:
        return f"{super().verilog()}\n{self._top_level}"

    def files(self, netlist: Netlist) -> dict[str, bytes]:
        own = {"v": self._top_level, self.fabric.constraint_suffix: self.pins}
        files = {f"{self.top}.{suffix}": text.encode() for suffix, text in own.items()}
        return files | placement.handover_top(netlist, self.part, self.pins, self.clock_mhz)

    def place(self, netlist: Netlist) -> Placement:
        return placement.place_top(netlist, self.part, self.pins, self.clock_mhz)

    def design(self, netlist: Netlist) -> HdlDesign:
        return self._long_run(netlist_verilog(netlist).encode())

    def decoded(self, netlist: Netlist, bitstream: bytes) -> Callable[[], HdlDesign] | None:
        if not self.fabric.can_decode(netlist):
            return None
        where = self.part, self.board.pads, self.top
        return lambda: self._long_run(self.fabric.decode(bitstream, *where))

    def _long_run(self, source: bytes) -> HdlDesign:
        return HdlDesign(self.top, source, is_netlist=True, runs_long=True)

    def objection(self, placed: Placement | None) -> Stage | None:
        """A bitstream for a board gets loaded, so its timing must be established and met."""
        remedy = f"try `wavelut generate --part {self.part.name} --clock {self.clock_mhz:g}`"
        script = self.fabric.vendor_script
        if placed and not placed.met:
            why = f"{placed.fmax_mhz:g} MHz misses the board's {self.clock_mhz:g}: {remedy}"
        elif placed and not placed.untimed:
            return None
        elif placed and not script:
            why = f"{placed.untimed}: quantize without --use dsp"
        else:
            where = f"placement, since {placed.untimed}" if placed else "the verified netlist"
            detail = f"stopped at {where}: {self.name}/{script} has the remaining steps"
            detail += ", and fails on a missed clock"
            if self.options != suited(replace(self.options, clock_mhz=None), self.name):
                detail += f". If it does, {remedy}"
            return Stage(BITSTREAM, self.name, "", Status.NOT_RUN, detail)
        return Stage(BITSTREAM, self.name, "", Status.FAILED, f"none was written, since {why}")


def check_request(name: str, program: bool) -> None:
    """Refuse what cannot be done, before any work."""
    board = catalog.find(name)
    if program:
        if reason := placement.why_not_placeable(board.part, pinned=True):
            raise WavelutError(f"there will be no bitstream for --program: {reason}")
        loader.command(board)


def suited(options: Options, name: str) -> Options:
    """The options with the board's part, and with its clock if the default would be too slow."""
    kinds.with_program(options.core, _NEEDS_PROGRAM)
    board = catalog.find(name)
    demanding = 1e9 / board.clock_hz < max(DEFAULT_PERIODS_NS)
    clock = options.clock_mhz or (board.clock_hz / 1e6 if demanding else None)
    return replace(options, parts=(board.part.name,), clock_mhz=clock)


def program(folder: Folder, name: str, progress: Progress) -> None:
    board = catalog.find(name)
    built = results.load(folder).of("board").get(board.name)
    if not (built and built.bitstream):
        raise WavelutError(f"there is no bitstream for {board.name} to load")
    progress(f"Loading {folder.path / built.bitstream} with {loader.TOOL}")
    loader.load(board, folder.read_intact(built.bitstream, "build"))


@contextmanager
def connect(folder: Folder, device: str, progress: Progress) -> Iterator[Callable[[Ints], Ints]]:
    """What stands in for `Program.run`. It raises CheckFailed where the board differs from that."""
    options = options_of(RTL.load(folder))
    kind = kinds.with_program(options.core, _NEEDS_PROGRAM)
    reference = kind.program(records.load_core(folder), options)
    with host.connect(device, _protocol(folder, reference), host.SILENCE_SECONDS) as link:

        def run(codes: Ints) -> Ints:
            answers = ask(link, reference, codes)
            times = "once" if link.repeats == 1 else f"{link.repeats:,} times"
            losses = f"; bytes were lost {times}" if link.repeats else ""
            progress(f"All {len(codes):,} answers of the board equal the reference{losses}")
            return answers

        yield run


def _protocol(folder: Folder, program: Program) -> Protocol:
    interface = Interface.read(folder.path / "rtl")
    check_ports(interface, program, layout_only=True)
    return Protocol.of(interface, folder.read(f"rtl/{interface.top}.v"))
