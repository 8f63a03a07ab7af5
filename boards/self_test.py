"""The test that a board runs on its core, at full speed, as soon as it is configured."""

import math
from typing import Any

import numpy as np
from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wavelut.hw.components import Synapse
from wavelut.model.arrays import Ints
from wavelut.model.program import Program

from .frames import pack

# A table of this many words is one LUT4 for each bit.
ROWS = 16
# The block RAM of an iCE40 reads as zero for some microseconds after configuration.
_SETTLING_SECONDS = 20e-6
_BLINK_SECONDS = 0.25


def choose_rows(program: Program, codes: Ints) -> Ints:
    """ROWS of `codes`, spread over the different results that they give."""
    _, kinds = np.unique(program.run(codes), axis=0, return_inverse=True)
    groups = [np.flatnonzero(kinds.ravel() == kind) for kind in range(kinds.max() + 1)]
    wanted = np.linspace(0, len(groups) - 1, ROWS).round().astype(int)
    return codes[[groups[kind][turn % len(groups[kind])] for turn, kind in enumerate(wanted)]]


def cycles(program: Program, latency: int, clock_hz: float) -> int:
    """The test's cycles. Its rounds of ROWS cycles reset, fill the core, compare, reset again."""
    filling = _SETTLING_SECONDS * clock_hz + program.warmup + latency
    return ROWS * (math.ceil(filling / ROWS) + 3)


class SelfTest(wiring.Component):
    """Offers `codes` (ROWS, inputs) round after round on `sample`, and checks one round's results.

    They must come on `result`, with `valid`, `latency` cycles later. `reset` is for the core, and
    leaves it empty when `done` rises. `led` is then steady if the test `passed`, and else blinks.
    """

    def __init__(self, program: Program, codes: Ints, latency: int, clock_hz: float) -> None:
        self._rounds = cycles(program, latency, clock_hz) // ROWS
        self._width = max(round(2 * _BLINK_SECONDS * clock_hz), self._rounds * ROWS).bit_length()
        ports = [output.port for output in program.outputs]
        # Once a series core's history is full, its results are the same in every round.
        results = program.run(np.tile(codes, (self._rounds, 1)))[-ROWS:]
        self._samples = [pack(row, program.inputs) for row in codes]
        self._results = [pack(row, ports) for row in np.roll(results, latency, axis=0)]
        super().__init__(
            {
                "sample": Out(sum(port.width for port in program.inputs)),
                "result": In(sum(port.width for port in ports)),
                "valid": In(1),
                **dict.fromkeys(("reset", "done", "passed", "led"), Out(1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        cycle = Signal(self._width)
        row, round_ = cycle[:4], cycle[4:][: self._rounds.bit_length()]

        def read(words: list[int], name: str) -> Value:
            m.submodules[name] = table = Synapse(words, name=name)
            m.d.comb += table.address.eq(row)
            return table.value

        wrong, counts, right = Signal(), Signal(), Signal(init=1)
        m.d.comb += self.sample.eq(read(self._samples, "test_sample"))
        m.d.sync += [
            cycle.eq(cycle + 1),
            wrong.eq(~self.valid | (self.result != read(self._results, "test_result"))),
            counts.eq(~self.done & (round_ == self._rounds - 2)),
            self.reset.eq(~self.done & ((round_ == 0) | (round_ == self._rounds - 1))),
            self.passed.eq(self.done & right),
            self.led.eq(Mux(right, self.done, cycle[-1])),
        ]
        with m.If(counts & wrong):
            m.d.sync += right.eq(0)
        with m.If((round_ == self._rounds - 1) & (row == ROWS // 2)):
            m.d.sync += self.done.eq(1)
        return m
