# amaranth: UnusedElaboratable=no
from dataclasses import replace

import numpy as np
import pytest
from amaranth.sim import Simulator
from hypothesis import example, given, settings
from hypothesis import strategies as st
from programs import (
    layered_program,
    network_over,
    precise_program,
    random_codes,
    random_joints,
    random_program,
    random_series,
)

from wavelut.hw.folding.core import FoldedNetwork
from wavelut.model.quantize.words.flags import FLAGS, with_flags

SEEDED = settings(max_examples=12, deadline=None, derandomize=True, database=None)


def check(program, fold, samples=8, **options):
    """Offer a sample in most rounds, with noise in between, and compare results and their times."""
    core = FoldedNetwork(program, fold, family="ice40", **options)
    cycles = samples * fold + core.latency + 1
    codes = random_codes(program, cycles)
    valid = (np.random.default_rng(1).random(cycles) < 0.8) & (np.arange(cycles) < samples * fold)
    taken = [cycle for cycle in range(0, cycles, fold) if valid[cycle]]
    found = []

    async def bench(ctx):
        for cycle in range(cycles):
            for port, code in zip(core.inputs, [valid[cycle], *codes[cycle]], strict=True):
                ctx.set(port, int(code))
            assert ctx.get(core.in_ready) == (cycle % fold == 0)
            if ctx.get(core.out_valid):
                found.append([cycle - core.latency, *map(ctx.get, core.outputs[1:])])
            await ctx.tick()

    simulator = Simulator(core)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert taken
    assert found == np.c_[taken, program.run(codes[taken])].tolist()
    return core


@SEEDED
@given(st.integers(0, 9999), st.sampled_from([2, 3, 7, 16]), st.sampled_from([0, 2, 200]))
def test_a_folded_core_computes_any_program(seed, fold, blocks):
    check(random_program(seed), fold, blocks=blocks)


@SEEDED
@given(st.integers(0, 9999), st.sampled_from([2, 5, 12]), st.sampled_from([0, 30]))
@example(0, 12, 30)
def test_a_folded_series_keeps_its_history_and_flags(seed, fold, blocks):
    plain = random_series(seed)
    check(with_flags(plain, network_over(plain), FLAGS), fold, samples=14, blocks=blocks)


@pytest.mark.parametrize("form", ["multipartite", "shifts", "horner", "ram"])
def test_every_form_of_synapse_folds(form):
    check(precise_program(form), 6, blocks=10)


@pytest.mark.parametrize("fold", [19, 32, 100])
def test_a_classifier_keeps_its_words_in_ram_and_compares_one_by_one(fold):
    scores = layered_program(0, 6, (6, 4), 5)
    outputs = [replace(out, port=replace(out.port, label="c")) for out in scores.outputs]
    program = replace(scores, outputs=tuple(outputs)).with_class_index()
    layout = check(program, fold, samples=6, blocks=30).layout
    assert layout.timetable.in_ram
    assert layout.rankings
    assert layout.used <= 30


def test_a_latency_is_met_exactly_or_not_at_all():
    program = random_series(3)
    least = FoldedNetwork(program, 8, latency=1).latency
    assert least > 1
    for latency in least, least + 1, least + 17:
        assert check(program, 8, latency=latency).latency == latency


def test_tables_of_several_signals_keep_their_results():
    check(random_joints(4), 3)
