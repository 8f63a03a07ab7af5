"""A failed script played again, a cycle at a time: for a waveform, and to find the first fault."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wavelut.hw.export import Probe
from wavelut.hw.interface import Interface
from wavelut.model.program import Program, Sum
from wavelut.sim.run.ports import input_widths
from wavelut.sim.run.simulation import DEFAULT_SECONDS, Simulation
from wavelut.sim.stimulus.cycles import FIRST_SAMPLE, Script

STEPPER = Path(__file__).with_name("stepper_bench.py")
_LEAD_CYCLES = 5000


def replay(
    simulation: Simulation,
    interface: Interface,
    script: Script,
    cycle: int,
    signals: Sequence[str],
    cycle_seconds: float,
) -> tuple[bytes | None, list[dict[str, str]]]:
    """The waveform until just after `cycle`, and `signals` since that cycle's sample went in."""
    ports, latency = input_widths(interface), interface.latency
    words = np.column_stack(script.driven(clock_enable=interface.clock_enable))
    words %= 1 << np.array(list(ports.values()))
    # A core forgets all but its last samples, so a long script can lose its middle.
    first = max(cycle - latency - interface.warmup * interface.fold - _LEAD_CYCLES, FIRST_SAMPLE)
    first += int(script.ready[first:].argmax())
    words = np.vstack([words[:FIRST_SAMPLE], words[first:]])
    cycle -= first - FIRST_SAMPLE
    words = words[: cycle + simulation.design.delay + 4]
    cycles: list[tuple] = [(dict(zip(ports, row, strict=True)), {}) for row in words.tolist()]
    plan = {"widths": ports, "cycles": cycles, "signals": signals, "record_from": cycle - latency}
    seconds = DEFAULT_SECONDS + cycle_seconds * cycle
    outcome, waveform = simulation.run(STEPPER, plan, seconds=seconds, waves=True)
    return waveform, outcome["observed"]


def first_difference(
    program: Program,
    probes: Sequence[Probe],
    script: Script,
    start: int,
    observed: list[dict[str, str]],
) -> str | None:
    """Names the first operation that is wrong for the sample that went in at cycle `start`."""
    history = next(cycles for cycles in script.histories() if start in cycles)
    history = history[history <= start][-program.warmup - 1 :]
    values = [int(results[-1]) for results in program.trace(script.codes[history])]
    for probe in sorted(probes, key=lambda probe: probe.operation):
        right = values[probe.operation]
        for position, signal, index, age in probe.bits:
            bits = observed[age].get(signal, "")[::-1] if age < len(observed) else ""
            if index < len(bits) and bits[index] != str(right >> position & 1):
                step = program.operations[probe.operation]
                kind = "neuron" if isinstance(step, Sum) else "value"
                return (
                    f"the first {kind} that differs is {step.name!r}, which should be {right}: "
                    f"its bit {position}, {signal}[{index}], is {bits[index]}"
                )
    return None
