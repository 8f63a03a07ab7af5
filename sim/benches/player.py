"""Plays vectors from a file through an HDL wrapper, the player, so no clock costs a Python call.

Each cycle is one word of a file. Its lowest bits are rst, in_valid, the expected out_valid,
whether to compare, whether to disturb, ce and the expected in_ready. From the second byte on come
whole bytes for each input and each expected output. The player compares as it goes, just before
each rising edge. In a disturbed cycle it first drives all inputs inverted, and also compares at
both levels of the clock. Verilator, which plays without time, leaves that to the other simulators.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wavelut.flow import tools
from wavelut.hw.axi_stream import BeatLayout, Field
from wavelut.hw.interface import Interface
from wavelut.sim.run.failure import CheckFailed
from wavelut.sim.run.ports import output_widths, split
from wavelut.sim.run.simulation import DEFAULT_SECONDS, Simulation
from wavelut.sim.stimulus.cycles import FIRST_SAMPLE, Script
from wavelut.sim.templates import fill

_BLOCK_CYCLES = {"verilator": 100_000, "icarus": 256, "ghdl": 256}
_LONG_RUN_CYCLES = 1_500_000


@dataclass(frozen=True)
class Outcome:
    """What the player saw.

    `results` counts the compared results, and `latency` is that of the first sample, if its result
    came. `fault` is the first wrong cycle, and `found` has the bits of each output in that cycle.
    `disturbed` says that the inputs were inverted at that moment.
    """

    results: int
    latency: int | None
    fault: int | None
    found: dict[str, str]
    disturbed: bool


def play(
    simulation: Simulation, interface: Interface, scripts: Iterable[Script], cycle_seconds: float
) -> Outcome:
    """Play `scripts` one after another. A cycle may take up to `cycle_seconds`."""
    design, is_vhdl = simulation.design, simulation.simulator == "ghdl"
    fields, outputs = _word_fields(interface), output_widths(interface)
    size, start = 1 + sum(field.bytes for field in fields), FIRST_SAMPLE + design.delay
    cycles = due = held = 0
    # Without a register, outputs rightly follow the inputs.
    disturbs = interface.latency > 0 and not design.is_netlist
    with tools.workspace() as work:
        with (work / "words").open("wb") as file:
            for script in scripts:
                file.write(_words(script.delayed(design.delay), fields, size, disturbs).data)
                cycles += len(script.due)
                due += int(np.sum(script.due & script.compared))
                held += int(np.sum(script.due & script.compared & (script.origin < 0)))
        top, template = f"{design.top}_player", "player.vhd" if is_vhdl else "player.v"
        word = {"size": size, "lows": {field.port: 8 * field.byte for field in fields}}
        player = fill(template, **word, name=top, core=interface, outputs=outputs, start=start)
        source = design.source + player.encode()
        design = replace(
            design, top=top, name=design.top, source=source, runs_long=cycles > _LONG_RUN_CYCLES
        )
        # VHDL itself refuses a port of another width.
        sizes = {} if is_vhdl else {name: port.width for name, port in interface.ports.items()}
        stored, _ = replace(simulation, design=design).run(
            Path(__file__).with_name("player_bench.py"),
            {"cycles": cycles, "block": _BLOCK_CYCLES[simulation.simulator], "sizes": sizes},
            links=[work / "words"],
            seconds=DEFAULT_SECONDS + cycle_seconds * cycles,
        )
    latency = None if stored["first_result"] < 0 else stored["first_result"] - start
    fault = None if stored["fault"] < 0 else stored["fault"]
    if fault is None and stored["results"] != due:
        raise CheckFailed(f"the bench compared {stored['results']:,} of {due:,} results")
    found = split(stored["found"][::-1], outputs)
    return Outcome(stored["results"] - held, latency, fault, found, bool(stored["disturbed"]))


def _word_fields(interface: Interface) -> list[Field]:
    """Where the ports lie in a word: as on the bus, but above the byte of control bits."""
    return [field._replace(byte=field.byte + 1) for field in BeatLayout.of(interface.ports).fields]


def _words(script: Script, fields: list[Field], size: int, disturbs: bool) -> np.ndarray:
    """Bytes (cycles, `size`), the highest of each word first."""
    words = np.zeros((len(script.due), size), np.uint8)
    flags = script.reset, script.offered, script.due, script.compared, script.disturbed() & disturbs
    for bit, flag in enumerate((*flags, script.enabled, script.ready)):
        words[:, -1] |= flag.view(np.uint8) << bit
    for field, codes in zip(fields, [*script.codes.T, *script.expected.T], strict=True):
        for byte in range(field.bytes):
            words[:, -1 - field.byte - byte] = codes >> 8 * byte
    return words
