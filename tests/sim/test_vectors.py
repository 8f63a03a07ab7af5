from dataclasses import replace

import numpy as np
import pytest
from cores import reference_for
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import Draft, layered_program, random_program, small_program

from wavelut.model.errors import WavelutError
from wavelut.model.program import Argmax, Sum, Table, Window
from wavelut.sim.vectors import boundary_codes


def directed(reference):
    real = reference.program.encode(reference.x, reference.columns)
    return np.vstack([real, *reference.directed.values()])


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
    assert exposed == reference.search.exposed
    assert exposed > 0.95 * reference.search.words


def test_words_whose_small_errors_cannot_show_are_still_read():
    draft = Draft()
    total = draft.add(Sum("total", (draft.input("a", 6), draft.input("b", 6))))
    table = draft.add(Table("deep", total, 0, tuple(4 + 8 * (k % 5) for k in range(127))))
    reference = reference_for(draft.finish(y=draft.add(Window("y", table, 3, 3))))
    assert reference.search.exposed == 0
    assert set(directed(reference).sum(axis=1)) == set(range(127))


def test_every_word_of_a_small_core_is_exposed():
    search = reference_for(small_program()).search
    assert search.exposed == search.words > 200


def test_a_table_on_a_sliver_of_a_wide_port_is_swept():
    draft = Draft()
    shifted = draft.add(Sum("shifted", (draft.input("time", 40, signed=True),), -123_456_789))
    address = draft.add(Window("address", shifted, 3, 6))
    program = draft.finish(y=draft.add(Table("table", address, 0, tuple(range(64)))))
    (codes,) = boundary_codes(program)
    assert set(program.run(codes[:, None])[:, 0]) == set(range(64))
    assert {123_456_789 + 7, 123_456_789 + 8} <= set(codes)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_codes_fit_their_ports_and_reach_both_ends(seed):
    reference = reference_for(random_program(seed))
    for port, codes in zip(reference.program.inputs, directed(reference).T, strict=True):
        assert (codes.min(), codes.max()) == (port.low, port.high)


def test_too_many_vectors():
    with pytest.raises(WavelutError, match="must be 0 to 1,000,000, not 2000000"):
        reference_for(small_program(), vectors=2_000_000)
