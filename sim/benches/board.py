"""Checks a board's top level: the host driver talks to its simulation over a pseudo-terminal."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wavelut.boards import frames, host, top
from wavelut.boards.catalog import Board
from wavelut.boards.frames import Protocol
from wavelut.boards.uart import BAUD, BITS_PER_BYTE
from wavelut.flow import tools
from wavelut.model.arrays import Ints
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program
from wavelut.sim.run.failure import CheckFailed
from wavelut.sim.run.simulation import Passed, Simulation
from wavelut.sim.stimulus.reference import Reference
from wavelut.sim.stimulus.rows import mixed_codes

# The clock cycles that a check may spend on sending rows. Icarus is slow, but sees undefined bits.
CYCLES = {"icarus": 10_000, "verilator": 1_000_000}
_MAX_ROWS = 250
# A byte is dropped once in each direction. That takes two rows: the second answer shows the gap.
_LOSSES = ("to_board", "from_board")
_SECONDS = 1800
# A simulated board that has nothing to say ends the simulation, so this wait only guards a hang.
SILENCE_SECONDS = 120


def ask(link: host.Host, program: Program, codes: Ints) -> Ints:
    """A board's results for `codes`. A wrong result or a failed self-test raises CheckFailed."""
    if not link.greet():
        raise CheckFailed("the board failed its self-test")
    history = program.warmup
    results = link.run(codes, history)
    expected = program.run(np.pad(codes, ((history, 0), (0, 0))))[history:]
    if len(wrong := np.flatnonzero(np.any(results != expected, axis=1))):
        row = wrong[0]
        raise CheckFailed(
            f"{len(wrong):,} of {len(codes):,} answers differ from the reference. The first is row "
            f"{row + 1}: the codes {results[row].tolist()}, not {expected[row].tolist()}"
        )
    return results


@dataclass(frozen=True)
class BoardBench:
    """A Bench for the top level that `board` has around the core of `protocol`."""

    reference: Reference
    board: Board
    protocol: Protocol

    def __call__(self, simulation: Simulation) -> Passed:
        program, random = self.reference.program, np.random.default_rng(simulation.seed)
        row_cycles = self.protocol.row_bytes * BITS_PER_BYTE * self.board.clock_hz / BAUD
        count = int(np.clip(CYCLES[simulation.simulator] / row_cycles, 1, _MAX_ROWS))
        codes = mixed_codes(self.reference, count, random)
        losses = _LOSSES if count > 2 * len(_LOSSES) else ()
        with (
            self.plugged_in(simulation) as device,
            host.connect(str(device), self.protocol, SILENCE_SECONDS) as link,
        ):
            try:
                for loss in losses:
                    device.with_name(loss).touch()
                    ask(link, program, codes[:2])
                    codes = codes[2:]
                ask(link, program, codes)
            except WavelutError as error:
                raise CheckFailed(str(error).replace(str(device), "the terminal")) from error
        if link.repeats != len(losses):
            raise CheckFailed(f"the host began again {link.repeats} times, not {len(losses)}")
        rows = f"{count} rows match" if count > 1 else "a row matches"
        detail = f"the self-test passes, and {rows} through the host driver and the UART"
        return Passed(detail + ", with a byte lost each way" * bool(losses), count)

    @contextmanager
    def plugged_in(self, simulation: Simulation) -> Iterator[Path]:
        """The serial port of the simulated board, once its self-test is over."""
        board, interface = self.board, self.protocol.interface
        plan = {
            "clock": [pad.port for pad in board.clock],
            "cycles_per_bit": board.clock_hz / BAUD,
            "test_cycles": top.self_test_cycles(self.reference.program, interface, board.clock_hz),
            "lit": board.led and str(int(not board.led.inverted)),
            "answer_bytes": 2 + frames.HELLO_GROUPS + frames.CRC_GROUPS,
            "tags": [frames.HEADER | tag for tag in range(frames.TAGS)],
        }
        with tools.workspace() as meeting, ThreadPoolExecutor(1) as pool:
            bench, plan["folder"] = Path(__file__).with_name("board_bench.py"), str(meeting)
            running = pool.submit(simulation.run, bench, plan, seconds=_SECONDS)
            try:
                while not (meeting / "tty").exists() and not running.done():
                    wait([running], 0.05)
                if running.done():
                    running.result()
                yield meeting / "tty"
            except KeyboardInterrupt:
                with tools.stopping():
                    wait([running])
                raise
            finally:
                (meeting / "stop").touch()
                # The simulator's error names the cause, so it replaces any error of the host.
                running.result()
