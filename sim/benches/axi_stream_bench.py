"""The cocotb test of an AXI4-Stream core, with cocotbext-axi's source and sink.

It runs inside the simulator. plan.json lists scenarios: each is a reset and some packets.
"""

import json
import logging
import random
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from .steadiness import disturb

# A transfer: the cycle, TDATA and TLAST.
Transfer = tuple[int, int, int]


def _pauses(chance: float, first: int = 0) -> Iterator[bool]:
    return chain(repeat(True, first), iter(lambda: random.random() < chance, None))


class Bench:
    def __init__(self, dut: Any, plan: dict[str, Any]) -> None:
        self.dut, self.latency, self.fold = dut, plan["latency"], plan["fold"]
        for side in "s_axis", "m_axis":
            logging.getLogger(f"cocotb.{dut._name}.{side}").setLevel(logging.ERROR)
            bits, stated = len(getattr(dut, f"{side}_tdata")), 8 * plan[side]
            assert bits == stated, f"{side}_tdata has {bits} bits, and interface.json says {stated}"
        dut.aresetn.value = 0
        into, out_of = (AxiStreamBus.from_prefix(dut, side) for side in ("s_axis", "m_axis"))
        # They are not given aresetn, since they would heed its pulses between the edges.
        self.source = AxiStreamSource(into, dut.aclk, byte_lanes=1)
        self.sink = AxiStreamSink(out_of, dut.aclk, byte_lanes=1)
        self.inputs = dut.aresetn, into.tvalid, into.tdata, into.tlast, out_of.tready
        self.outputs = into.tready, out_of.tvalid, out_of.tdata, out_of.tlast
        self.disturbs = plan["disturbs"]
        Clock(dut.aclk, 10, "ns").start(start_high=False)

    def read(self, name: str) -> int:
        value = getattr(self.dut, name).value
        assert value.is_resolvable, f"{name} is {value}"
        return int(value)

    async def reset(self, cycles: int) -> None:
        self.dut.aresetn.value = 0
        for end in self.source, self.sink:
            end.assert_reset(True)
        await ClockCycles(self.dut.aclk, cycles)
        for end in self.source, self.sink:
            end.clear()
            end.assert_reset(False)
        self.dut.aresetn.value = 1

    async def watch(self, cycles: int, count: int) -> tuple[list[int], list[Transfer]]:
        """Check the handshakes. Returns the cycles in which samples entered, and the results."""
        entered: list[int] = []
        left: list[Transfer] = []
        held = None
        for cycle in range(cycles):
            if self.disturbs and cycle % 13 == 7:
                change = await disturb(self.inputs, self.outputs)
                assert not change, change
            await RisingEdge(self.dut.aclk)
            # The first edge still shows the reset's state. A sample taken in reset would be lost.
            assert cycle or not self.read("s_axis_tready"), "s_axis_tready is high during reset"
            if self.read("s_axis_tready") and self.read("s_axis_tvalid"):
                entered.append(cycle)
            valid = self.read("m_axis_tvalid")
            offered = (self.read("m_axis_tdata"), self.read("m_axis_tlast")) if valid else None
            assert held in (None, offered), f"result {len(left)} changed while it was stalled"
            due = len(left) < len(entered) and cycle >= entered[len(left)] + self.latency
            assert valid or not due, f"result {len(left)} is not offered after the stated latency"
            assert due or not valid, f"result {len(left)} is offered before its sample is through"
            held = offered
            if offered and self.read("m_axis_tready"):
                left.append((cycle, *offered))
                held = None
            if len(left) == count and cycle > left[-1][0] + 2 * self.latency:
                break
        return entered, left

    async def play(self, scenario: dict[str, Any]) -> int:
        """The number of results that came, all of them right."""
        await self.reset(scenario["reset"])
        self.source.set_pause_generator(_pauses(scenario["source_pause"]))
        self.sink.set_pause_generator(_pauses(scenario["sink_pause"], scenario["blocked"]))
        for packet in scenario["samples"]:
            self.source.send_nowait(packet)
        packets = scenario["results"]
        expected = [(word, k == len(p)) for p in packets for k, word in enumerate(p, 1)]
        entered, left = await self.watch(scenario["cycles"], len(expected))
        for number, ((_, word, last), wanted) in enumerate(zip(left, expected, strict=False)):
            assert word == wanted[0], f"result {number} is {word:#x}, not {wanted[0]:#x}"
            assert last == wanted[1], f"TLAST of result {number} is {last}, unlike its sample's"
        if not scenario["cut"]:
            assert len(left) == len(expected), f"{len(left)} of {len(expected)} results came"
            received = [list(self.sink.recv_nowait().tdata) for _ in range(self.sink.count())]
            assert received == packets, "the sink received other packets than were due"
        if scenario["full_rate"]:
            cycles = left[-1][0] - entered[0] - self.latency + self.fold
            assert cycles == len(left) * self.fold, f"{len(left)} samples took {cycles} cycles"
        return len(left)


@cocotb.test()
async def scenarios(dut: Any) -> None:
    plan = json.loads(Path("plan.json").read_bytes())
    bench, results = Bench(dut, plan), 0
    for scenario in plan["scenarios"]:
        try:
            results += await bench.play(scenario)
        except AssertionError as fault:
            raise AssertionError(f"{scenario['name']}: {fault}") from fault
    Path("outcome.json").write_text(str(results))
