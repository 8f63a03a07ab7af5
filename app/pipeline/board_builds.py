"""From the core in rtl/ to a board: the top level, its checks, the bitstream and the link."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache, partial

from wavelut import records
from wavelut.boards import catalog, host, loader, self_test, top
from wavelut.boards.constraints import constraints
from wavelut.boards.decoding import decode
from wavelut.boards.frames import Protocol
from wavelut.flow import placement, synthesis
from wavelut.flow.families.xilinx import handover
from wavelut.flow.netlist import Netlist
from wavelut.flow.placement import Placement, why_not_placeable
from wavelut.folder import Folder
from wavelut.hw.compile.schedule import DEFAULT_PERIODS_NS
from wavelut.hw.interface import Interface
from wavelut.model.arrays import Ints
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program
from wavelut.options import Options
from wavelut.plan import Plan
from wavelut.records import RESULTS, RTL, Json, options_of
from wavelut.sim.benches.board import CYCLES, BoardBench, ask
from wavelut.sim.benches.scoreboard import check_ports
from wavelut.sim.netlist.cells import netlist_verilog
from wavelut.sim.run.simulation import carry_out
from wavelut.sim.run.simulators import HdlDesign
from wavelut.sim.stimulus.rows import real_codes

from . import benches, cores
from .board_results import BITSTREAM, FAILED, NOT_RUN, PASSED, record, stage_row
from .jobs import Jobs

Progress = Callable[[str], None]
_VERILOG_SIMULATORS = ("icarus", "verilator")


def check_request(name: str, program: bool) -> None:
    """Refuse what cannot be done, before any work."""
    board = catalog.find(name)
    if program:
        if reason := why_not_placeable(board.part, pinned=True):
            raise WavelutError(f"there will be no bitstream for --program: {reason}")
        loader.command(board)


def suited(options: Options, name: str) -> Options:
    """The options with the board's part, and with its clock if the default would be too slow."""
    _check_kind(options)
    board = catalog.find(name)
    demanding = 1e9 / board.clock_hz < max(DEFAULT_PERIODS_NS)
    clock = options.clock_mhz or (board.clock_hz / 1e6 if demanding else None)
    return replace(options, parts=(board.part.name,), clock_mhz=clock)


def build(folder: Folder, name: str, progress: Progress) -> bool:
    """Leave the board's files in the folder. Tells whether every check passed."""
    return _Build(folder, catalog.find(name), progress).run()


def program(folder: Folder, name: str, progress: Progress) -> None:
    board = catalog.find(name)
    if not (bitstream := record(board.name).load(folder)["bitstream"]):
        raise WavelutError(f"there is no bitstream for {board.name} to load")
    progress(f"Loading {folder.path / bitstream} with {loader.TOOL}")
    loader.load(board, folder.read_intact(bitstream, "build"))


@contextmanager
def connect(folder: Folder, device: str, progress: Progress) -> Iterator[Callable[[Ints], Ints]]:
    """What stands in for `Program.run`. It raises CheckFailed where the board differs from that."""
    options = options_of(RTL.load(folder))
    _check_kind(options)
    reference = cores.finished(records.load_core(folder), options)
    with host.connect(device, _protocol(folder, reference), host.SILENCE_SECONDS) as link:

        def run(codes: Ints) -> Ints:
            results = ask(link, reference, codes)
            times = "once" if link.repeats == 1 else f"{link.repeats:,} times"
            losses = f"; bytes were lost {times}" if link.repeats else ""
            progress(f"All {len(codes):,} answers of the board equal the reference{losses}")
            return results

        yield run


def _check_kind(options: Options) -> None:
    if options.core != "tables":
        raise WavelutError(f"a board's top level holds a --core tables, not {options.core}")


def _protocol(folder: Folder, program: Program) -> Protocol:
    interface = Interface.read(folder.path / "rtl")
    check_ports(interface, program, layout_only=True)
    return Protocol.of(interface, folder.read(f"rtl/{interface.top}.v"))


class _Build:
    def __init__(self, folder: Folder, board: catalog.Board, progress: Progress) -> None:
        self.folder, self.board, self.progress = folder, board, progress
        self.options = options_of(RTL.load(folder))
        _check_kind(self.options)
        self.origin = RESULTS.origin(folder)
        reference = benches.reference(folder, Plan())
        self.bench = BoardBench(reference, board, _protocol(folder, reference.program))
        self.top = top.top_name(self.options.name)
        self.clock_mhz = board.clock_hz / 1e6
        self.suffix, self.pins = constraints(board)
        self.files: dict[str, bytes] = {}
        self.stages: list[Json] = []
        self.placed: Placement | None = None

    @property
    def sound(self) -> bool:
        return all(row["status"] != FAILED for row in self.stages)

    def run(self) -> bool:
        netlist = self._synthesize()
        if not self._core_passes():
            self._note(BITSTREAM, FAILED, "none was written, since the core's Verilog fails")
        elif self.board.part.is_xilinx:
            self._hand_over(netlist)
        else:
            self._place(netlist)
        self._save(netlist)
        return self.sound

    def _synthesize(self) -> Netlist:
        reference, board = self.bench.reference, self.board
        rows = self_test.choose_rows(reference.program, real_codes(reference))
        text = top.top_verilog(board, reference.program, self.bench.protocol, rows)
        core = self.folder.read(f"rtl/{self.options.name}.v").decode(errors="replace")
        self.progress(f"Synthesizing the top level for {board.name}")
        netlist = synthesis.synthesize(f"{core}\n{text}", self.top, board.part)
        board.part.check_fits(
            netlist.cost, f"with the link and self-test of {board.name}, the core"
        )
        self.files[f"{self.top}.v"] = text.encode()
        self.files[f"{self.top}.{self.suffix}"] = self.pins.encode()
        self.files["synth.log"] = netlist.log.encode()
        return netlist

    def _core_passes(self) -> bool:
        """The UART is too slow for all the vectors that the core's own bench has."""

        def outcomes() -> set[str]:
            checks = (RESULTS.current(self.folder) or {}).get("rtl", {})
            return {checks[name]["status"] for name in _VERILOG_SIMULATORS if name in checks}

        if PASSED not in outcomes():
            plan = Plan(verify=True, stages=("rtl",), simulators=_VERILOG_SIMULATORS[:1])
            for error in Jobs(self.folder, plan, self.progress).run():
                raise error
        return PASSED in outcomes() and FAILED not in outcomes()

    def _hand_over(self, netlist: Netlist) -> None:
        part = self.board.part
        self._check("synth", partial(_verilog, netlist))
        if not self.sound:
            self._note(BITSTREAM, NOT_RUN, "a check failed")
            return
        self.files |= handover.top_files(netlist, part, self.pins, self.clock_mhz)
        if reason := why_not_placeable(part, pinned=True):
            self._note("placed", NOT_RUN, reason)
            self._stop("the verified netlist")
        else:
            self._place(netlist)

    def _stop(self, where: str) -> None:
        script = f"{self.board.name}/{handover.vendor_script(self.board.part)}"
        detail = (
            f"stopped at {where}: {script} has the remaining steps, and fails on a missed clock"
        )
        if self.options != suited(replace(self.options, clock_mhz=None), self.board.name):
            detail += f". If it does, {self._remedy()}"
        self._note(BITSTREAM, NOT_RUN, detail)

    def _remedy(self) -> str:
        return f"try `wavelut generate --part {self.board.part.name} --clock {self.clock_mhz:g}`"

    def _place(self, netlist: Netlist) -> None:
        board = self.board
        self.progress(f"Placing and routing for {board.name}")
        placed = self.placed = placement.place_top(netlist, board.part, self.pins, self.clock_mhz)
        self.files |= {
            "placed.json": placed.netlist.json.encode(),
            "placed.log": placed.log.encode(),
        }
        if not placed.bitstream:
            missed = f"{placed.fmax_mhz:g} MHz misses the board's {self.clock_mhz:g}"
            self._note(BITSTREAM, FAILED, f"none was written, since {missed}: {self._remedy()}")
            return
        self._check("placed", partial(_verilog, placed.netlist))
        if board.part.family == "ice40" and not netlist.cost.dsps:
            self._check(
                "decoded", partial(decode, placed.bitstream, board, self.top), optional=True
            )
        if not self.sound:
            self._note(BITSTREAM, NOT_RUN, "a check failed")
        elif placed.untimed and board.part.is_xilinx:
            self._stop(f"placement, since {placed.untimed}")
        elif placed.untimed:
            why = f"{placed.untimed}: quantize without --use dsp"
            self._note(BITSTREAM, FAILED, f"none was written, since {why}")
        else:
            self.files[placed.bitstream_name] = placed.bitstream
            self._note(BITSTREAM, PASSED, f"{board.name}/{placed.bitstream_name}")

    def _check(self, stage: str, source: Callable[[], bytes], *, optional: bool = False) -> None:
        self.progress(f"Simulating: {stage}, {self.board.name}, with the host driver")

        @cache
        def design() -> HdlDesign:
            return HdlDesign(self.top, source(), is_netlist=True, runs_long=True)

        for simulator in CYCLES:
            found = carry_out(self.bench, stage, simulator, design)
            if found.status == "skipped" and not optional:
                raise WavelutError(f"the top level cannot be checked: {found.detail}")
            status = NOT_RUN if found.status == "skipped" else found.status
            self._note(stage, status, found.detail, simulator)
            if status != PASSED:
                break

    def _note(self, stage: str, status: str, detail: str, simulator: str = "") -> None:
        self.stages.append(stage_row(stage, self.board.name, simulator, status, detail))

    def _save(self, netlist: Netlist) -> None:
        folder, name = self.folder, self.board.name
        if RESULTS.origin(folder) != self.origin:
            raise WavelutError(f"{folder.path / 'rtl'} changed while the tools were running")
        for old in folder.names():
            if old.startswith(f"{name}/"):
                folder.remove(old)
        for file, data in self.files.items():
            folder.put(f"{name}/{file}", data)
        last = self.stages[-1]
        content = {
            "part": self.board.part.name,
            "clock_mhz": self.clock_mhz,
            "cost": asdict(netlist.cost),
            "fmax_mhz": self.placed.fmax_mhz if self.placed and not self.placed.untimed else None,
            "bitstream": last["detail"] if last["status"] == PASSED else None,
            "stages": self.stages,
        }
        record(name).save(folder, content)


def _verilog(netlist: Netlist) -> bytes:
    return netlist_verilog(netlist).encode()
