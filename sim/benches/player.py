"""The HDL around a core that takes vectors in blocks, so that no clock costs a Python call.

Each cycle is one word of a file: a byte of control bits, then whole bytes for each input and each
expected output. The player compares as it goes.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np

from wavelut.flow import tools
from wavelut.hw.interface import Interface
from wavelut.sim.run.failure import CheckFailed
from wavelut.sim.run.ports import output_widths, spans, split
from wavelut.sim.run.simulation import DEFAULT_SECONDS, Simulation
from wavelut.sim.stimulus.cycles import FIRST_SAMPLE, Script
from wavelut.sim.templates import fill

_RESET, _VALID, _DUE, _COMPARE = range(4)
_BLOCK_CYCLES = {"verilator": 100_000, "icarus": 256, "ghdl": 256}
_LONG_RUN_CYCLES = 1_500_000


@dataclass(frozen=True)
class Outcome:
    """`results` were compared. `fault` is the first wrong cycle, and `found` its outputs' bits."""

    results: int
    first_result: int | None
    fault: int | None
    found: dict[str, str]


def play(
    simulation: Simulation, interface: Interface, scripts: Iterable[Script], cycle_seconds: float
) -> Outcome:
    """Play `scripts` one after another. A cycle may take up to `cycle_seconds`."""
    design, is_vhdl = simulation.design, simulation.simulator == "ghdl"
    cycles = due = 0
    with tools.workspace() as work:
        with (work / "words").open("wb") as file:
            for script in scripts:
                file.write(_words(script.delayed(design.delay), interface).data)
                cycles += len(script.due)
                due += int(np.sum(script.due & script.compared))
        top = f"{design.top}_player"
        source = design.source + _player(top, interface, design.delay, is_vhdl).encode()
        design = replace(
            design, top=top, name=design.top, source=source, runs_long=cycles > _LONG_RUN_CYCLES
        )
        plan = {
            "cycles": cycles,
            "block": _BLOCK_CYCLES[simulation.simulator],
            # VHDL itself refuses a port of another width.
            "sizes": {} if is_vhdl else _widths(interface),
        }
        written = replace(simulation, design=design).run(
            Path(__file__).with_name("player_bench.py"),
            {"words": work / "words", "plan.json": json.dumps(plan).encode()},
            results=["outcome.json"],
            seconds=DEFAULT_SECONDS + cycle_seconds * cycles,
        )
    stored = json.loads(written["outcome.json"])
    first_result, fault = (None if stored[k] < 0 else stored[k] for k in ("first_result", "fault"))
    if fault is None and stored["results"] != due:
        raise CheckFailed(f"the bench compared {stored['results']:,} of {due:,} results")
    found = split(stored["found"][::-1], output_widths(interface))
    return Outcome(stored["results"], first_result, fault, found)


def _widths(interface: Interface) -> dict[str, int]:
    return {name: port.width for name, port in (interface.inputs | interface.outputs).items()}


def _fields(interface: Interface) -> dict[str, tuple[int, int]]:
    """The highest and the lowest bit of each port in a word."""
    widths = _widths(interface)
    lows = accumulate((-(-width // 8) * 8 for width in widths.values()), initial=8)
    return {name: (low + widths[name] - 1, low) for name, low in zip(widths, lows, strict=False)}


def _word_bytes(interface: Interface) -> int:
    return max(high for high, _ in _fields(interface).values()) // 8 + 1


def _words(script: Script, interface: Interface) -> np.ndarray:
    """Bytes (cycles, bytes of a word), the highest first."""
    words = np.empty((len(script.due), _word_bytes(interface)), np.uint8)
    flags = {_RESET: script.reset, _VALID: script.valid, _DUE: script.due}
    words[:, -1] = script.compared.view(np.uint8) << _COMPARE
    for bit, flag in flags.items():
        words[:, -1] |= flag.view(np.uint8) << bit
    columns = [*script.codes.T, *script.expected.T]
    for (high, low), codes in zip(_fields(interface).values(), columns, strict=True):
        for shift in range(0, high - low + 1, 8):
            words[:, -1 - (low + shift) // 8] = codes >> shift
    return words


def _player(name: str, interface: Interface, delay: int, is_vhdl: bool) -> str:
    bit, span = ("{}({})", "{}({} downto {})") if is_vhdl else ("{}[{}]", "{}[{}:{}]")
    fields, outputs = _fields(interface), spans(output_widths(interface))
    wires = {
        "clk": "clk",
        "rst": bit.format("word", _RESET),
        "in_valid": bit.format("word", _VALID),
    }
    wires |= {port: span.format("word", *fields[port]) for port in interface.inputs}
    wires |= {port: span.format("outputs", *ends) for port, ends in outputs.items()}
    wires["out_valid"] = bit.format("outputs", 0)
    expected = [span.format("word", *fields[port]) for port in reversed(interface.outputs)]
    connection = "{} => {}" if is_vhdl else ".{}({})"
    return fill(
        "player.vhd" if is_vhdl else "player.v",
        player=name,
        top=interface.top,
        word_top=8 * _word_bytes(interface) - 1,
        last_byte=_word_bytes(interface) - 1,
        output_top=max(high for high, _ in outputs.values()),
        connections=", ".join(connection.format(*pair) for pair in wires.items()),
        expected=(" & " if is_vhdl else ", ").join([*expected, bit.format("word", _DUE)]),
        compare=_COMPARE,
        first_sample=FIRST_SAMPLE + delay,
        sizes="\n  ".join(
            f"wire [255:0] size{index} = {{1'b1, core.{port} & 1'b0}};"
            for index, port in enumerate(fields)
        ),
    )
