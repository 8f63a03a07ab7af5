"""Checks an AXI4-Stream core under stalls on both sides and resets in mid-stream."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from wavelut.hw.axi_stream import BeatLayout
from wavelut.hw.interface import Interface
from wavelut.model.port import Port
from wavelut.sim.run.simulation import DEFAULT_SECONDS, Passed, Simulation
from wavelut.sim.stimulus.reference import Reference
from wavelut.sim.stimulus.rows import mixed_codes

_PAUSES = (0.0, 0.3, 0.8)
_FULL_RATE_SAMPLES = 200
_TLAST_PROBABILITY = 0.25
# About a hundred times what the slowest simulation takes, for each sample and operation.
_SAMPLE_SECONDS = 5e-3


@dataclass(frozen=True)
class Scenario:
    """`reset` cycles of reset, and then `count` samples.

    In each cycle the source and the sink pause with the given probabilities. The sink also stalls
    for the first `blocked` cycles. With `cut`, the next reset comes after that many cycles.
    """

    name: str
    count: int
    source_pause: float = 0
    sink_pause: float = 0
    blocked: int = 0
    cut: int | None = None
    reset: int = 1


@dataclass(frozen=True)
class AxisBench:
    """A Bench for the module that `interface.bus` describes."""

    reference: Reference
    interface: Interface

    def __call__(self, simulation: Simulation) -> Passed:
        bus, random = self.interface.bus, np.random.default_rng(simulation.seed)
        assert bus
        scenarios = list(self._scenarios(bus["latency"], bus["fifo_depth"], random))
        plan = {side: bus[side]["bytes"] for side in ("s_axis", "m_axis")} | {
            "latency": bus["latency"],
            "fold": (fold := self.interface.fold),
            "disturbs": not simulation.design.is_netlist,
            "scenarios": [self._plan(scenario, bus, random) for scenario in scenarios],
        }
        work = sum(scenario.count for scenario in scenarios) * len(
            self.reference.program.operations
        )
        bench = Path(__file__).with_name("axi_stream_bench.py")
        count, _ = simulation.run(
            bench, plan, seconds=DEFAULT_SECONDS + _SAMPLE_SECONDS * work * fold
        )
        resets = sum(bool(scenario.cut) for scenario in scenarios)
        rate = f"every {fold} clocks" if fold > 1 else "a clock"
        return Passed(
            f"{count:,} transfers match bit for bit through cocotbext-axi, under stalls on both "
            f"sides and {resets} resets in mid-stream; one {rate} without stalls",
            count,
            bus["latency"],
        )

    def _scenarios(
        self, latency: int, depth: int, random: np.random.Generator
    ) -> Iterator[Scenario]:
        fold = self.interface.fold
        count, filled = 3 * depth + self.reference.program.warmup, depth * fold + 2 * latency
        yield Scenario("without stalls", count + _FULL_RATE_SAMPLES // fold, reset=2)
        yield Scenario("with a full FIFO", count, blocked=filled)
        yield Scenario("before a reset, with a full FIFO", count, blocked=filled, cut=filled)
        for number, (source, sink) in enumerate(product(_PAUSES, repeat=2)):
            name = f"source pausing {source:.0%}, sink {sink:.0%}"
            yield Scenario(f"after a reset, {name}", count, source, sink, reset=1 + number % 3)
            cut = int(random.integers(latency // 2, count * fold))
            yield Scenario(f"before a reset, {name}", count, source, sink, cut=cut)
        yield Scenario("after the last reset", count)

    def _plan(
        self, scenario: Scenario, bus: dict[str, Any], random: np.random.Generator
    ) -> dict[str, Any]:
        codes = mixed_codes(self.reference, scenario.count, random)
        ends = [
            *1 + np.flatnonzero(random.random(scenario.count - 1) < _TLAST_PROBABILITY),
            scenario.count,
        ]
        into, out_of = BeatLayout.from_json(bus["s_axis"]), BeatLayout.from_json(bus["m_axis"])
        samples = [_noisy(row, into, self.interface.inputs, random) for row in codes.tolist()]
        results = [_word(row, out_of) for row in self.reference.program.run(codes).tolist()]
        return asdict(scenario) | {
            "samples": [samples[start:end] for start, end in pairwise([0, *ends])],
            "results": [results[start:end] for start, end in pairwise([0, *ends])],
            "cycles": scenario.cut or scenario.blocked + 40 * scenario.count * self.interface.fold,
            "full_rate": not any(
                (scenario.source_pause, scenario.sink_pause, scenario.blocked, scenario.cut)
            ),
        }


def _word(codes: Sequence[int], layout: BeatLayout) -> int:
    pairs = zip(codes, layout.fields, strict=True)
    return sum(code % 256**field.bytes << 8 * field.byte for code, field in pairs)


def _noisy(
    codes: Sequence[int], layout: BeatLayout, ports: Mapping[str, Port], random: np.random.Generator
) -> int:
    """TDATA with random bits wherever the core must not look."""
    used = _word([(1 << ports[field.port].width) - 1 for field in layout.fields], layout)
    return _word(codes, layout) & used | int.from_bytes(random.bytes(layout.bytes)) & ~used
