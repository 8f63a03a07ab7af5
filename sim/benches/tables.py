"""The bench of a tables core: it must compute its Program, as HDL and as a netlist."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from wavelut.hw.export import Probe
from wavelut.hw.interface import Interface
from wavelut.sim.run.failure import CheckFailed
from wavelut.sim.run.simulation import Passed, Simulation
from wavelut.sim.stimulus.coverage import control
from wavelut.sim.stimulus.cycles import REAL, Script
from wavelut.sim.stimulus.reference import Reference

from . import scoreboard
from .player import Outcome, play
from .replay import first_difference, replay

# About a hundred times what the slowest simulation takes, for each cycle and operation.
_STEP_SECONDS = 5e-4


@dataclass(frozen=True)
class TablesBench:
    """`probes` tells where the HDL holds each neuron. It is called only after a mismatch."""

    reference: Reference
    interface: Interface
    probes: Callable[[], Sequence[Probe]] = tuple

    @property
    def _cycle_seconds(self) -> float:
        return _STEP_SECONDS * len(self.reference.program.operations)

    def fits(self) -> bool:
        """Whether interface.json has the ports to which the Program's vectors belong."""
        with suppress(CheckFailed):
            scoreboard.check_ports(self.interface, self.reference.program, layout_only=True)
            return True
        return False

    def first_script(self) -> Script:
        return next(self.reference.scripts(self.interface))

    def coverage(self) -> dict[str, Any]:
        """The coverage of the first script, which every simulation plays."""
        found = self.reference.coverage
        return found | {"totals": found["totals"] | control(self.first_script())}

    def __call__(self, simulation: Simulation) -> Passed:
        reference, interface, program = self.reference, self.interface, self.reference.program
        scoreboard.check_ports(interface, program, layout_only=True)
        fast = simulation.simulator == "verilator"
        scripts = reference.scripts(interface, fast=fast)
        outcome = play(simulation, interface, scripts, self._cycle_seconds / (50 if fast else 1))
        if outcome.fault is not None:
            raise self._explain(simulation, outcome, outcome.fault, fast)
        # The core gave exactly the expected codes, so those are what a user would read.
        first = self.first_script()
        real = first.expected[first.due & (first.origin >= 0) & (first.kinds[first.origin] == REAL)]
        scoreboard.check_agreement(
            real, interface, program, reference.predictions, reference.bounds
        )
        scoreboard.check_ports(interface, program)
        scoreboard.check_timing(interface, program)
        detail = f"{outcome.results:,} samples match bit for bit"
        if reference.is_exhaustive(fast=fast):
            detail += f", with all {reference.combinations:,} combinations of inputs"
        if simulation.design.is_netlist:
            detail += "; functional, without delays"
        return Passed(detail, outcome.results, outcome.latency)

    def _explain(
        self, simulation: Simulation, outcome: Outcome, fault: int, fast: bool
    ) -> CheckFailed:
        interface, cycle = self.interface, fault - simulation.design.delay
        earlier: Counter[str] = Counter()
        for script in self.reference.scripts(interface, fast=fast):
            if cycle < len(script.due):
                break
            cycle -= len(script.due)
            earlier += script.samples()
        message, inputs = scoreboard.mismatch(script, cycle, outcome.found, interface, earlier)
        place = [f"cycle {fault}", f"seed {self.reference.seed}", inputs]
        message += f" ({'; '.join(filter(None, place))})"
        if outcome.disturbed:
            message = f"between two clock edges, with all inputs inverted: {message}"
            inputs = ""
        if outcome.latency not in (None, interface.latency):
            message = (
                f"the measured latency is {outcome.latency} cycles, "
                f"and interface.json says {interface.latency}"
            )
            inputs = ""
        # A probe counts cycles since the sample, and knows of no hold.
        is_traced = inputs and script.origin[cycle] == cycle - interface.latency
        if not simulation.explains:
            return CheckFailed(message)
        probes = self.probes() if is_traced and not simulation.design.is_netlist else ()
        signals = sorted({signal for probe in probes for _, signal, _, _ in probe.bits})
        waveform = None
        # Recording costs time, so only a failed script is repeated with it.
        with suppress(CheckFailed):
            waveform, observed = replay(
                simulation, interface, script, cycle, signals, self._cycle_seconds
            )
            program, start = self.reference.program, cycle - interface.latency
            if probes and (found := first_difference(program, probes, script, start, observed)):
                message += f"; {found}"
        return CheckFailed(message, waveform)
