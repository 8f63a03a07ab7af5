import random
from types import SimpleNamespace

import pytest
from amaranth.hdl import Cat, Elaboratable, Module, Signal
from amaranth.lib import stream
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import random_codes, series_program
from systems import awkward_program

from wavelut.hw.components import Network
from wavelut.hw.stream import Stream


class Pipe(Elaboratable):
    """Gives back its input after any latency."""

    def __init__(self, latency):
        self.latency = latency
        self.inputs = [Signal(), Signal(8, name="x")]
        self.outputs = [Signal(), Signal(8, name="y")]

    def elaborate(self, platform):
        m, line = Module(), Signal(9 * self.latency)
        m.d.sync += line.eq(Cat(self.inputs, line))
        m.d.comb += Cat(self.outputs).eq(line[-9:])
        return m


def pump(dut, samples, offers, takes):
    """The payloads that leave, and the cycles until the last one has."""
    seen = SimpleNamespace(results=[], cycles=0)

    async def bench(ctx):
        sent, offered = 0, False
        await ctx.tick()
        while len(seen.results) < len(samples):
            assert seen.cycles < 100 * len(samples)
            offered = sent < len(samples) and (offered or offers(seen.cycles))
            ctx.set(dut.i.valid, offered)
            ctx.set(dut.i.payload, samples[min(sent, len(samples) - 1)])
            ctx.set(dut.o.ready, takes(seen.cycles))
            if ctx.get(dut.o.valid & dut.o.ready):
                seen.results.append(ctx.get(dut.o.payload))
            if offered and ctx.get(dut.i.ready):
                sent, offered = sent + 1, False
            await ctx.tick()
            seen.cycles += 1

    simulator = Simulator(dut)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return seen


def always(cycle):
    return True


# At 3, 11 and 27 cycles the FIFO has no word to spare.
@pytest.mark.parametrize("latency", [1, 3, 4, 11, 12, 27])
def test_the_fifo_is_deep_enough_for_the_full_rate_and_for_a_full_stop(latency):
    samples = [{"x": k, "last": k % 3 == 0} for k in range(90)]
    free = pump(dut := Stream(Pipe(latency)), samples, always, always)
    assert free.cycles == len(samples) + dut.latency
    stopped = pump(Stream(Pipe(latency)), samples, always, lambda cycle: cycle > 80)
    for seen in free, stopped:
        assert [{"x": result.y, "last": result.last} for result in seen.results] == samples


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.sampled_from([awkward_program, series_program]), st.integers(0, 99))
def test_a_network_gives_its_programs_results_under_random_stalls(make, seed):
    program, chance = make(), random.Random(seed).random
    dut, codes = Stream(Network(program)), random_codes(program, 60, seed)
    assert isinstance(dut.o.signature, stream.Signature)
    names = [port.name for port in dut.core.inputs[1:]]
    samples = [dict(zip(names, row, strict=True)) for row in codes.tolist()]
    seen = pump(dut, samples, lambda _: chance() < 0.7, lambda _: chance() < 0.4)
    found = [[result[port.name] for port in dut.core.outputs[1:]] for result in seen.results]
    assert found == program.run(codes).tolist()
