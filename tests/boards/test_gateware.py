from dataclasses import replace

import numpy as np
import pytest
from amaranth.hdl import Cat, Const, Module, ResetInserter
from amaranth.sim import Simulator
from programs import random_codes, series_program, small_program

from wavelut.boards import frames, self_test
from wavelut.boards.link import Deframer
from wavelut.boards.uart import BAUD, Receiver, Transmitter
from wavelut.hw.components import Network
from wavelut.model.program import Sum


def simulate(dut, clock_hz, bench, *others):
    simulator = Simulator(dut)
    simulator.add_clock(1 / clock_hz)
    simulator.add_testbench(bench)
    for other in others:
        simulator.add_testbench(other, background=True)
    simulator.run()


@pytest.mark.parametrize("clock_hz", [8e6, 12e6, 25e6])
@pytest.mark.parametrize("speed", [0.97, 1.03])
def test_the_receiver_takes_bytes_from_a_sender_that_is_three_percent_off(clock_hz, speed):
    dut, sent, found = Receiver(clock_hz), [0x00, 0xFF, 0x55, 0x80, 0x7F, 0xAA, 0x01] * 2, []
    period = 1 / (BAUD * speed)

    async def send(ctx):
        for level, bits in (1, 2), (0, 0.2), (1, 2), (0, 25), (1, 2):  # a glitch and a break
            ctx.set(dut.line, level)
            await ctx.delay(bits * period)
        for byte in sent:
            for level in 0, *(byte >> bit & 1 for bit in range(8)), 1:
                ctx.set(dut.line, level)
                await ctx.delay(period)
        await ctx.delay(period)

    async def collect(ctx):
        async for _, _, valid, data in ctx.tick().sample(dut.valid, dut.data):
            found.extend([data] * valid)

    simulate(dut, clock_hz, send, collect)
    assert found == sent


@pytest.mark.parametrize("clock_hz", [8e6, 12e6, 156e6])
def test_the_transmitters_edges_are_within_a_cycle_and_half_a_percent(clock_hz):
    dut, levels, bit = Transmitter(clock_hz), [], clock_hz / BAUD

    async def bench(ctx):
        ctx.set(dut.i.payload, 0x55)
        ctx.set(dut.i.valid, 1)
        for _ in range(round(10.7 * bit)):
            levels.append(ctx.get(dut.line))
            await ctx.tick()

    simulate(dut, clock_hz, bench)
    edges = np.flatnonzero(np.diff(levels))
    assert len(edges) == 11
    assert np.abs(edges - edges[0] - bit * np.arange(11))[:10].max() <= 1 + 0.05 * bit
    assert abs(edges[10] - edges[0] - 10 * bit) <= 2 + 0.05 * bit


def test_no_lost_byte_or_flipped_bit_costs_more_than_its_frame():
    dut, whole, accepted = Deframer(3), frames.frame(5, 0x12345, 3), []
    damaged = [whole[:at] + whole[at + 1 :] for at in range(len(whole))]
    for at, bit in np.ndindex(len(whole), 8):
        damaged.append(whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :])
    assert frames.word_in(whole, 3) == 0x12345
    pieces = [piece for frame in damaged for piece in frames.split(frame)]
    assert {frames.word_in(piece, 3) for piece in pieces} == {None}

    async def bench(ctx):
        for number, frame in enumerate(damaged):
            for byte in frame + frames.frame(number, 1000 * number, 3):
                ctx.set(dut.data, byte)
                for valid in 1, 0, 0:
                    ctx.set(dut.valid, valid)
                    *_, good = await ctx.tick().sample(dut.accepted)
                if good:
                    accepted.append((ctx.get(dut.tag), ctx.get(dut.word)))

    simulate(dut, 1e6, bench)
    assert accepted == [(number, 1000 * number) for number in range(len(damaged))]


@pytest.mark.parametrize("make", [small_program, series_program])
@pytest.mark.parametrize(("error", "shown"), [(0, [1]), (-1, [0, 1])])
def test_the_led_is_steady_for_a_right_core_and_blinks_for_a_wrong_one(
    monkeypatch, make, error, shown
):
    monkeypatch.setattr(self_test, "_BLINK_SECONDS", 1e-6)
    program = make()
    *steps, total = program.operations
    assert isinstance(total, Sum)
    outputs = [replace(o, port=replace(o.port, signed=True, width=8)) for o in program.outputs]
    program = replace(program, outputs=tuple(outputs))
    built = replace(program, operations=(*steps, replace(total, bias=total.bias + error)))
    rows = self_test.choose_rows(program, random_codes(program, 50))
    assert len(np.unique(program.run(rows))) > 8
    m, core, seen = Module(), Network(built), set()
    m.submodules.test = dut = self_test.SelfTest(program, rows, core.latency, 8e6)
    m.submodules.core = ResetInserter(dut.reset)(core)
    m.d.comb += Cat(core.inputs).eq(Cat(Const(1, 1), dut.sample))
    m.d.comb += Cat(dut.valid, dut.result).eq(Cat(core.outputs))

    async def bench(ctx):
        await ctx.tick().repeat(300)
        for _ in range(8):
            await ctx.tick().repeat(64)
            seen.add(ctx.get(dut.led))

    simulate(m, 8e6, bench)
    assert sorted(seen) == shown
