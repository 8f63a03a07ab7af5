# amaranth: UnusedElaboratable=no
import runpy
from pathlib import Path

import numpy as np
import pytest
from amaranth.back import rtlil
from amaranth.hdl import ClockDomain, Module
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import (
    Draft,
    layered_program,
    network_over,
    random_codes,
    random_program,
    random_series,
    small_program,
)

from wavelut.hw.components import Layer, Network, Neuron, Synapse
from wavelut.model.errors import WavelutError
from wavelut.model.program import Argmax, Sum, Table, Window
from wavelut.model.quantize.words.flags import FLAGS, with_flags


def stream(core, codes, valid, resets=()):
    """The outputs of every cycle in which `out_valid` is high, by cycle."""
    top = Module()
    top.domains.sync = sync = ClockDomain()
    top.submodules.core = core
    seen = {}

    async def bench(ctx):
        for cycle in range(len(codes) + core.latency + 2):
            row = [valid[cycle], *codes[cycle]] if cycle < len(codes) else [0]
            for port, code in zip(core.inputs, row, strict=False):
                ctx.set(port, int(code))
            ctx.set(sync.rst, cycle in resets)
            if ctx.get(core.out_valid):
                seen[cycle] = [ctx.get(port) for port in core.outputs[1:]]
            await ctx.tick()

    simulator = Simulator(top)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return seen


def assert_computes(core, codes, expected):
    valid = [cycle % 5 != 3 for cycle in range(len(codes))]
    due = {k + core.latency: list(row) for k, row in enumerate(expected) if valid[k]}
    assert stream(core, codes, valid) == due


def assert_matches(program, rows=30, **options):
    codes = random_codes(program, rows)
    assert_computes(Network(program, **options), codes, program.run(codes))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    clock_mhz=st.sampled_from([None, 10, 150, 350, 5000]),
    family=st.sampled_from([None, None, "xcup", "xc7", "xc2v", "ecp5", "ice40"]),
)
def test_random_programs_match_the_interpreter(seed, clock_mhz, family):
    assert_matches(random_program(seed), clock_mhz=clock_mhz, family=family)


@pytest.mark.parametrize("clock_mhz", [None, 40, 200, 350])
def test_deep_networks_match_the_interpreter(clock_mhz):
    program = layered_program(3, 7, [6, 3], 2, address_bits=(2, 3, 5, 5, 6))
    assert_matches(program, clock_mhz=clock_mhz)


@pytest.mark.parametrize("clock_mhz", [None, 20, 350])
def test_saturation_is_right_for_every_code(clock_mhz):
    draft = Draft()
    wide = draft.add(Sum("shifted", (draft.input("x", 8, signed=True),), 13))
    program = draft.finish(y=draft.add(Window("narrow", wide, 1, 4)))
    codes = np.arange(-128, 128)[:, None]
    assert_computes(Network(program, clock_mhz=clock_mhz), codes, np.clip(codes + 13 >> 1, 0, 15))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    bits=st.integers(1, 6),
    shift=st.integers(0, 1),
    below=st.integers(0, 70),
    above=st.integers(0, 70),
    family=st.sampled_from([None, "ice40"]),
    max_latency=st.sampled_from([None, 2]),
)
def test_every_sum_is_saturated(bits, shift, below, above, family, max_latency):
    """A latency of 2 leaves one register for both limits."""
    draft, highest = Draft(), ((1 << bits) - 1 + above + below) << shift
    ramp = Table("ramp", draft.input("x", 9), 0, tuple(min(k, highest) for k in range(512)))
    total = draft.add(Sum("sum", (draft.add(ramp), draft.input("z", 1)), -below << shift))
    window = draft.add(Window("window", total, shift, bits))
    program = draft.finish(y=draft.add(Table("y", window, 0, tuple(range(1 << bits))[::-1])))
    codes = np.column_stack([np.arange(highest + 1), np.arange(highest + 1) == highest]).astype(int)
    core = Network(program, clock_mhz=20, family=family, max_latency=max_latency)
    assert_computes(core, codes, program.run(codes))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    offset=st.integers(-70, 40),
    shift=st.integers(0, 2),
    bits=st.integers(2, 6),
    signed=st.booleans(),
    family=st.sampled_from([None, "ice40"]),
    max_latency=st.sampled_from([None, 1, 2]),
)
def test_every_input_code_is_offset_and_saturated(offset, shift, bits, signed, family, max_latency):
    draft = Draft()
    total = draft.add(Sum("offset", (draft.input("x", 8, signed),), offset << shift))
    window, skipped = draft.add(Window("code", total, shift, bits)), 1 - offset % 2
    fine, coarse = (Table("t", window, k, tuple(range(1 << bits - k))) for k in (0, skipped))
    program = draft.finish(y=draft.add(fine), z=draft.add(coarse))
    codes = np.arange(256)[:, None] - 128 * signed
    core = Network(program, family=family, max_latency=max_latency)
    assert_computes(core, codes, program.run(codes))


def test_argmax_takes_the_first_of_equal_scores():
    draft = Draft()
    scores = tuple(draft.input(f"x{k}", 1 + k % 2, signed=k == 3) for k in range(5))
    assert_matches(draft.finish(y=draft.add(Argmax("best", scores))), rows=200, clock_mhz=350)


def test_tables_share_a_compander():
    draft = Draft()
    code = draft.add(Table("code", draft.input("x", 8), 0, tuple(int(k**0.5) for k in range(256))))
    up = draft.add(Table("up", code, 0, tuple(k * k for k in range(16))))
    down = draft.add(Table("down", code, 1, tuple(range(8, 0, -1))))
    assert_matches(draft.finish(y=draft.add(Sum("y", (up, down, code), 5)), z=up), rows=200)


def test_reset_drops_the_samples_in_flight_and_no_others():
    program = small_program()
    core, codes = Network(program, clock_mhz=350), random_codes(program, 40)
    kept = [k for k in range(40) if not k <= 20 < k + core.latency]
    due = {k + core.latency: list(program.run(codes)[k]) for k in kept}
    assert stream(core, codes, [1] * 40, resets=[20]) == due


@settings(max_examples=25, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), clock_mhz=st.sampled_from([None, 10, 350]))
def test_a_history_skips_idle_cycles_and_restarts_on_reset(seed, clock_mhz):
    program = random_series(seed)
    program = with_flags(program, network_over(program), FLAGS)
    core, codes = Network(program, clock_mhz=clock_mhz), random_codes(program, 50)
    valid, due = np.arange(50) % 4 != 2, {}
    for cycles in np.split(np.flatnonzero(valid), [np.count_nonzero(valid[:26])]):
        results = zip(cycles + core.latency, program.run(codes[cycles]), strict=True)
        due |= {at: list(row) for at, row in results if not at - core.latency <= 25 < at}
    assert stream(core, codes, valid, resets=[25]) == due


def test_a_network_is_made_of_layers_neurons_and_synapses():
    modules = rtlil.convert(Network(small_program()))
    assert "module \\top.layer0.neuron5.synapse0\n" in modules
    assert "module \\top.layer1.neuron14.synapse2\n" in modules


def test_synapse_gives_every_entry():
    entries = [3, -8, 0, 7]
    synapse, seen = Synapse(entries), []

    async def bench(ctx):
        for address in range(4):
            ctx.set(synapse.address, address)
            seen.append(ctx.get(synapse.value))

    simulator = Simulator(synapse)
    simulator.add_testbench(bench)
    simulator.run()
    assert (seen, synapse.latency) == (entries, 0)


def test_neuron_and_layer_add_their_tables():
    rng = np.random.default_rng(0)
    tables, codes = rng.integers(-20, 20, (2, 3, 32)), rng.integers(0, 32, (40, 3))
    sums = tables[:, np.arange(3), codes].sum(axis=2).T + np.array([7, -100])
    assert_computes(Layer.from_tables(tables, biases=np.array([7, -100])), codes, sums)
    assert_computes(Neuron.from_tables(tables[0], bias=7, clock_mhz=300), codes, sums[:, :1])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Synapse([1, 2, 3]), "needs 2, 4, 8, ... entries, not 3"),
        (lambda: Neuron.from_tables([[]]), "needs 2, 4, 8, ... entries, not 0"),
        (lambda: Neuron.from_tables([[0.5, 1]]), "whole numbers"),
        (lambda: Neuron.from_tables([[0, 1]], bias=0.5), "whole numbers"),
        (lambda: Neuron.from_tables([[0, 1 << 60]]), "wider than 52 bits"),
        (lambda: Layer.from_tables([[[0, 1]], [[0, 1, 2, 3]]]), "tables of the same sizes"),
        (lambda: Layer.from_tables([[[0, 1]]], biases=[1, 2]), "needs a bias"),
    ],
)
def test_bad_tables_are_refused(build, message):
    with pytest.raises(WavelutError, match=message):
        build()


def test_the_example_raises_its_alarm_on_the_third_sample(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "alarm.py"), run_name="__main__")
    assert [line[-1] for line in capsys.readouterr().out.splitlines()] == ["0", "0", "1"]
