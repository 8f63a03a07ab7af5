from dataclasses import replace

import numpy as np
import pytest
from cores import reference_for
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import (
    Draft,
    layered_program,
    precise_program,
    random_joints,
    random_program,
    small_program,
    voting_program,
)

from wavelut.hw.export import interface
from wavelut.hw.interface import Interface
from wavelut.model.errors import WavelutError
from wavelut.model.program import Argmax, Joint, Sum, Table, Window
from wavelut.sim.stimulus.vectors import addresses, boundary_codes, every_code


def directed(reference):
    real = reference.program.encode(reference.x, reference.columns)
    return np.vstack([real, *reference.directed.values()])


def totals(reference):
    return reference.coverage["totals"]


def words_whose_errors_show(program, codes):
    """By brute force: the table words in which both +1 and -1 change an output."""
    expected, count = program.run(codes), 0
    for index, table in enumerate(program.operations):
        for address in range(len(table.entries) if isinstance(table, Table) else 0):
            shown = []
            for step in -1, 1:
                entries = list(table.entries)
                entries[address] += step
                operations = list(program.operations)
                operations[index] = replace(table, entries=tuple(entries))
                outputs = tuple(
                    replace(out, port=replace(out.port, width=20, signed=True))
                    for out in program.outputs
                )
                changed = replace(program, operations=tuple(operations), outputs=outputs)
                shown.append(np.any(changed.run(codes) != expected))
            count += all(shown)
    return count


def classifier():
    draft = Draft()
    scores = layered_program(3, inputs=4, hidden=(2,), outputs=3, fan_in=3)
    for operation in scores.operations:
        draft.add(operation)
    sources = []
    for output in scores.outputs:
        middle = sum(scores.ranges[output.source]) // 2
        sources.append(draft.add(Sum("centred", (output.source,), -middle)))
    return draft.finish(label=draft.add(Argmax("best", tuple(sources))))


def test_the_reported_coverage_is_true_even_behind_an_argmax():
    reference = reference_for(classifier())
    exposed = words_whose_errors_show(reference.program, directed(reference))
    assert exposed == totals(reference)["words_exposed"]
    assert exposed > 0.95 * totals(reference)["table_words"]


def test_the_reported_coverage_of_votes_is_true_behind_an_argmax():
    scores, draft = voting_program(0, 40, (4, 3), 3, 3, vote_bits=4), Draft()
    for operation in scores.operations:
        draft.add(operation)
    sums = tuple(output.source for output in scores.outputs)
    reference = reference_for(program := draft.finish(label=draft.add(Argmax("best", sums))))
    codes, shown = directed(reference), 0
    for index, joint in enumerate(steps := program.operations):
        for word in range(len(joint.entries) if isinstance(joint, Joint) else 0):
            entries = tuple(entry ^ (at == word) for at, entry in enumerate(joint.entries))
            wrong = (*steps[:index], replace(joint, entries=entries), *steps[index + 1 :])
            shown += np.any(replace(program, operations=wrong).run(codes) != program.run(codes))
    assert shown == totals(reference)["words_exposed"] > 300


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_no_word_of_a_joint_that_is_read_counts_as_out_of_reach(seed):
    reference = reference_for(program := random_joints(seed))
    trace = program.trace(directed(reference))
    joints = [step for step in program.operations if isinstance(step, Joint)]
    for joint, listed in zip(joints, reference.coverage["tables"], strict=True):
        assert listed["reachable"] - len(listed["not_read"]) == len(set(addresses(joint, trace)))


def test_a_comparison_of_a_port_is_swept_and_its_impossible_words_are_no_goals():
    draft = Draft()
    port = draft.input("a", 14)
    twice = draft.add(Joint("twice", (port,) * 3, (13, 9, 9), tuple(range(8))))
    program = draft.finish(y=twice)
    (codes,) = boundary_codes(program, np.random.default_rng(0))
    assert set(program.run(codes[:, None])[:, 0]) == {0, 1, 6, 7}
    assert totals(reference_for(program))["table_words"] == 4


def test_words_whose_small_errors_cannot_show_are_still_read():
    draft = Draft()
    total = draft.add(Sum("total", (draft.input("a", 7), draft.input("b", 6))))
    table = draft.add(Table("deep", total, 0, tuple(4 + 8 * (k % 5) for k in range(191))))
    reference = reference_for(draft.finish(y=draft.add(Window("y", table, 3, 3))))
    assert totals(reference)["words_exposed"] == 0
    assert set(directed(reference).sum(axis=1)) == set(range(191))


def test_every_word_of_a_small_core_is_exposed():
    found = totals(reference_for(small_program()))
    assert found["words_exposed"] == found["words_read"] == found["table_words"] > 200


def test_a_table_on_a_sliver_of_a_wide_port_is_swept():
    draft = Draft()
    shifted = draft.add(Sum("shifted", (draft.input("time", 40, signed=True),), -123_456_789))
    address = draft.add(Window("address", shifted, 3, 6))
    program = draft.finish(y=draft.add(Table("table", address, 0, tuple(range(64)))))
    (codes,) = boundary_codes(program, np.random.default_rng(0))
    assert set(program.run(codes[:, None])[:, 0]) == set(range(64))
    assert {123_456_789 + 7, 123_456_789 + 8} <= set(codes)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_codes_fit_their_ports_and_reach_both_ends(seed):
    reference = reference_for(random_program(seed))
    for port, codes in zip(reference.program.inputs, directed(reference).T, strict=True):
        assert (codes.min(), codes.max()) == (port.low, port.high)


def test_too_many_vectors():
    with pytest.raises(WavelutError, match="must be 0 to 10,000,000, not 20000000"):
        reference_for(small_program(), vectors=20_000_000)


@pytest.mark.parametrize("program", [small_program(), layered_program(1, 3, (3, 2), 1, fan_in=3)])
def test_coverage_agrees_with_all_inputs_tried_by_brute_force(program):
    reference = reference_for(program)
    everything = program.trace(every_code(program, 0, 1 << 15))
    driven = program.trace(directed(reference))
    tables = [step for step in program.operations if isinstance(step, Table)]
    for table, listed in zip(tables, reference.coverage["tables"], strict=True):
        reachable, read = (set(t[table.source] >> table.shift) for t in (everything, driven))
        assert read == reachable
        assert listed["reachable"] == len(read) + len(listed["not_read"])
        assert read.isdisjoint(listed["not_read"])
    sums = [
        values
        for step, values in zip(program.operations, everything, strict=True)
        if isinstance(step, Sum)
    ]
    for values, listed in zip(sums, reference.coverage["sums"], strict=True):
        assert listed["reached"] == [values.min(), values.max()]
        assert listed["bound"][0] <= values.min() and values.max() <= listed["bound"][1]


def test_a_saturation_that_needs_twelve_inputs_at_once_is_hit_and_an_impossible_one_is_listed():
    draft = Draft()
    inputs = [draft.input(f"x{index}", 5) for index in range(12)]
    peaks = [draft.add(Table("peak", x, 0, (0,) * 11 + (1,) + (0,) * 20)) for x in inputs]
    rare = draft.add(Window("rare", draft.add(Sum("rare", tuple(peaks), 4)), 0, 4))
    dip = draft.add(Table("dip", inputs[0], 0, (1,) * 11 + (0,) + (1,) * 20))
    never = draft.add(Window("never", draft.add(Sum("never", (peaks[0], dip))), 0, 1))
    assert reference_for(draft.finish(a=rare, b=never)).coverage["saturations"] == [
        {"name": "rare", "side": "high", "hit": True},
        {"name": "never", "side": "high", "hit": False},
    ]


def test_every_word_of_interpolated_synapses_on_18_bits_is_read():
    found = totals(reference_for(precise_program("mixed", 18)))
    assert found["words_read"] == found["table_words"] > 100


@pytest.mark.parametrize(("bits", "fast", "whole"), [(6, 0, 1), (8, 0, 0), (8, 1, 1), (11, 1, 0)])
def test_few_input_bits_are_driven_in_every_combination(bits, fast, whole):
    draft = Draft()
    terms = draft.input("a", bits, signed=True), draft.input("b", bits)
    program = draft.finish(y=draft.add(Sum("y", terms)))
    reference, described = reference_for(program), Interface.from_json(interface(program, "c", 1))
    codes = [script.codes[script.valid] for script in reference.scripts(described, fast=fast)]
    assert reference.is_exhaustive(fast=fast) == whole
    assert (len(np.unique(np.vstack(codes), axis=0)) == 4**bits) == whole
