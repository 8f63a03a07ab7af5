# amaranth: UnusedElaboratable=no
"""Any component, exported in either language, behaves as it does in Amaranth's simulator."""

import random
import shutil
import subprocess

import pytest
from amaranth.hdl import (
    Array,
    Cat,
    ClockDomain,
    ClockSignal,
    EnableInserter,
    Instance,
    Module,
    Mux,
    ResetSignal,
    Signal,
    signed,
)
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from wavelut.flow import tools as eda
from wavelut.hw.export import export_component
from wavelut.model.errors import WavelutError

INPUT_BITS = 24


class Design(wiring.Component):
    """`y` holds the values that `build` makes of `x`, side by side."""

    def __init__(self, build):
        self.module, x = Module(), Signal(INPUT_BITS)
        values = Cat(build(self.module, x))
        super().__init__({"x": In(INPUT_BITS), "y": Out(len(values))})
        self.module.d.comb += [x.eq(self.x), self.y.eq(values)]

    def elaborate(self, platform):
        return self.module


def arithmetic(m, x):
    signals = Signal(signed(7)), Signal(signed(1))
    words = [x[:5], *signals, x[13], Cat(x[14:16], x[15], x[15])]
    m.d.comb += Cat(signals).eq(x[5:13])
    results = []
    for a in words:
        results += [-a, ~a, abs(a), a.any(), a.all(), a.xor(), a * -7, a * 0, a * 4, (a * a)[:3]]
        results += [a << x[16:18], a >> x[16:20], a.bit_select(x[16:19], 6)]
        results += [a.word_select(x[16:18], 3), a.word_select(x[16:18], 2)]
        for b in words:
            results += [a + b, a - b, a * b, a & b, a | ~b, a ^ b, Mux(a, b, a), (a * b)[2:5]]
            results += [a == b, a != b, a < b, a <= b, a > b, a >= b]
    return results


def control(m, x):
    count, plain = Signal(signed(5), init=-3), Signal(6, init=9)
    free, picked = Signal(3, reset_less=True), Signal(4)
    bank = Array(Signal(3, init=k, name=f"{k}") for k in range(5))
    m.d.sync += [
        free.eq(free + 1),
        bank[x[20:23]].eq(x[:3]),
        picked.bit_select(x[3:5], 2).eq(x[5:7]),
    ]
    with m.FSM() as fsm:
        with m.State("wait"), m.If(x[0]):
            m.next = "count"
        with m.State("count"):
            with m.If(x[1:3]):
                m.d.sync += count.eq(count + x[3:6].as_signed())
            with m.Elif(count < 0):
                m.d.sync += count[1:4].eq(x[6:9])
            with m.Else():
                m.next = "wait"
    with m.Switch(x[8:12]):
        with m.Case(1, 2, "11-0"):
            m.d.comb += plain.eq(x[12:18])
        with m.Case("1---"), m.If(~x[19]):
            m.d.comb += plain[2:].eq(count)
        with m.Case():
            m.d.comb += plain.eq(1)
        with m.Default():
            m.d.comb += plain[:3].eq(free)
    table = Array(k * k % 61 for k in range(600))
    return [count, plain, free, picked, bank[x[9:12]], table[x[:10]], fsm.ongoing("wait")]


def memories(m, x):
    m.submodules.ram = ram = Memory(
        shape=signed(6), depth=4, init=[-5, 7], attrs={"ram_style": "auto"}
    )
    m.submodules.lanes = lanes = Memory(shape=6, depth=4, init=[])
    m.submodules.rom = rom = Memory(shape=signed(4), depth=3, init=[1, -2, 3])
    m.submodules.fifo = fifo = EnableInserter(x[23] | x[22])(SyncFIFO(width=3, depth=3))
    m.d.comb += [fifo.w_data.eq(x), fifo.w_en.eq(x[4]), fifo.r_en.eq(x[5])]
    results = [Mux(fifo.r_rdy, fifo.r_data, 0), fifo.level]
    started = Signal()
    m.d.sync += started.eq(1)
    for memory, granularity in (ram, None), (lanes, 2), (rom, None):
        writers = [memory.write_port(granularity=granularity)] if memory is not rom else []
        for port in writers:
            m.d.comb += [port.addr.eq(x[:2]), port.data.eq(x[2:8]), port.en.eq(x[8:11])]
        for options in {"domain": "comb"}, {}, {"transparent_for": writers}:
            port = memory.read_port(**options)
            m.d.comb += port.addr.eq(x[11:13])
            if not options:
                m.d.comb += port.en.eq(x[13] | ~started)
            results.append(Mux(started, port.data, 0))
    return results


def expected(build, cycles):
    top, design, seen = Module(), Design(build), []
    top.domains.sync = sync = ClockDomain()
    top.submodules.design = design

    async def bench(ctx):
        for reset, x in cycles:
            ctx.set(sync.rst, reset)
            ctx.set(design.x, x)
            seen.append(f"{ctx.get(design.y):0{len(design.y)}b}")
            await ctx.tick()

    simulator = Simulator(top)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return seen


def in_verilog(files, cycles, width, work):
    steps = "".join(
        f'rst = {reset}; x = {x}; #1 $display("%b", y); clk = 1; #1 clk = 0;\n'
        for reset, x in cycles
    )
    bench = f"""module bench; reg clk = 0, rst; reg [{INPUT_BITS - 1}:0] x; wire [{width - 1}:0] y;
        top top(.clk(clk), .rst(rst), .x(x), .y(y)); initial begin {steps} end endmodule"""
    (work / "all.v").write_text(
        "".join(t for name, t in files.items() if name.endswith(".v")) + bench
    )
    eda.run("iverilog", ["-g2005", "-s", "bench", "all.v"], work)
    return eda.run("vvp", ["-n", "a.out"], work).split()


def in_vhdl(files, cycles, width, work):
    if not shutil.which("ghdl"):
        pytest.skip("GHDL is not installed")
    steps = "".join(
        f"""rst <= '{reset}'; x <= "{x:0{INPUT_BITS}b}"; wait for 1 ns; write(l, to_bitvector(y));
        assert not is_x(y) severity failure;
        writeline(output, l); clk <= '1'; wait for 1 ns; clk <= '0';\n"""
        for reset, x in cycles
    )
    bench = f"""library ieee; use ieee.std_logic_1164.all; use std.textio.all;
        entity bench is end; architecture a of bench is signal clk, rst : std_logic := '0';
        signal x : std_logic_vector({INPUT_BITS - 1} downto 0);
        signal y : std_logic_vector({width - 1} downto 0);
        begin top : entity work.top port map (clk => clk, rst => rst, x => x, y => y);
        process variable l : line; begin {steps} wait; end process; end;"""
    (work / "all.vhd").write_text(
        "".join(t for name, t in files.items() if name.endswith("d")) + bench
    )
    command = ["ghdl", "-c", "--std=93", "all.vhd", "-r", "bench", "--ieee-asserts=disable"]
    done = subprocess.run(command, cwd=work, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.split()


def assert_exports(files, build, simulate):
    rng = random.Random(0)
    cycles = [(int(k % 70 == 69), rng.getrandbits(INPUT_BITS)) for k in range(200)]
    due = expected(build, cycles)
    with eda.workspace() as work:
        assert simulate(files, cycles, len(due[0]), work) == due


both_languages = pytest.mark.parametrize("simulate", [in_verilog, in_vhdl])


@both_languages
@pytest.mark.parametrize("build", [arithmetic, control, memories])
def test_a_component_behaves_as_in_amaranth(tools, build, simulate):
    assert_exports(export_component(Design(build), name="top"), build, simulate)


@both_languages
def test_an_exported_module_can_be_instantiated(tools, simulate):
    def inner(m, x):
        total = Signal(7)
        m.d.sync += total.eq(total + x)
        return [total]

    def outer(m, x):
        y, sync = Signal(7), {"i_clk": ClockSignal(), "i_rst": ResetSignal()}
        m.submodules.inner = Instance("inner", i_x=~x, o_y=y, **sync)
        return [y]

    files = export_component(Design(inner), name="inner") | export_component(
        Design(outer), name="top"
    )
    assert_exports(files, lambda m, x: inner(m, ~x), simulate)


def test_nested_signatures_become_flat_ports():
    class Wires(wiring.Component):
        sink: In(stream.Signature(1))
        source: Out(stream.Signature(1))

        def elaborate(self, platform):
            m = Module()
            wiring.connect(m, wiring.flipped(self.sink), wiring.flipped(self.source))
            return m

    text = export_component(Wires(), name="top")["top.v"]
    assert "input  wire sink_payload," in text
    assert "assign sink_ready = source_ready;" in text


def second_clock(m, x):
    m.domains.slow = slow = ClockDomain()
    first, second = Signal(), Signal()
    m.d.comb += slow.clk.eq(x[0])
    m.d.sync += first.eq(x[1])
    m.d.slow += second.eq(first)
    return [second]


@pytest.mark.parametrize(
    ("build", "message"),
    [(second_clock, "one rising clock"), (lambda m, x: [x // x[:3]], r"no form for \(u//")],
)
def test_what_has_no_form_is_refused(build, message):
    with pytest.raises(WavelutError, match=message):
        export_component(Design(build), name="top")
