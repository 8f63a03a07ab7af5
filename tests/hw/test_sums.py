"""Sums of every shape, lowered to cells and evaluated bit by bit."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import Draft, layered_program, random_codes, random_joints, wave

from wavelut.hw.compile.cells import Add, Force, Lookup, Register, Source, Subtract
from wavelut.hw.compile.schedule import schedule
from wavelut.hw.cost import estimate
from wavelut.model.program import Bits, Program, Sum, Table


def evaluate(program, codes, **options):
    """The outputs of cells that hold only tables, adders and registers, for valid samples."""
    logic = schedule(program, **options).logic()
    ports, values = iter([1, *codes.T]), {}

    def number(word):
        bits = (values[cell] >> index & 1 if cell else index for cell, index in word)
        return sum(bit << position for position, bit in enumerate(bits))

    for cell in logic.cells:
        operands = list(map(number, cell.operands))
        match cell:
            case Source():
                values[cell] = next(ports)
            case Lookup():
                values[cell] = np.array(cell.entries)[operands[0]]
            case Add() | Register():
                values[cell] = sum(operands)
            case Force():
                values[cell] = np.where(operands[1], -cell.level, operands[0])
            case Subtract():
                values[cell] = operands[0] - operands[1]
    return [number(word) for word in logic.outputs[1:]]


def random_sums(seed):
    rng, draft = random.Random(seed), Draft()
    inputs = [draft.input(f"x{k}", rng.choice((1, 2, 4, 5, 5, 5, 6))) for k in range(24)]
    widest = rng.choice((1, 3, 7, 15, 31, 200))

    def term():
        source, zeros = rng.choice(inputs), rng.choice((0, 0, 1, 1, 2))
        if rng.random() < 0.1:
            return draft.add(Bits("bits", source, ((0, 6),), zeros, rng.random() < 0.2))
        high, low = rng.randint(1, widest), rng.choice((0, 0, 0, -3, 5))
        entries = (rng.choice((0, high, rng.randint(0, high))) for _ in range(64))
        if rng.random() < 0.5:
            entries = wave(6, high.bit_length(), rng.uniform(0.3, 1), rng.uniform(0, 6))
        entries = tuple(low + (entry << zeros) for entry in entries)
        return draft.add(Table("table", source, 0, entries[: draft.ranges[source].high + 1]))

    def neuron():
        terms = tuple(term() for _ in range(rng.choice((2, 3, 4, 5, 6, 9, 20))))
        return draft.add(Sum("sum", terms, rng.choice((0, rng.randint(-8 * widest, 4 * widest)))))

    return draft.finish(**{f"y{k}": neuron() for k in range(3)})


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    clock_mhz=st.sampled_from([None, None, 20, 250, 400]),
    family=st.sampled_from([None, None, "xcup", "ecp5", "ice40"]),
)
def test_sums_of_any_shape_are_exact(seed, clock_mhz, family):
    program = random_sums(seed)
    codes = random_codes(program, 300)
    found = evaluate(program, codes, clock_mhz=clock_mhz, family=family)
    for ours, expected, output in zip(found, program.run(codes).T, program.outputs, strict=True):
        assert np.all(ours == expected % (1 << output.port.width))


@pytest.mark.parametrize("address_bits", [6, 7, 8])
def test_a_wide_table_is_exact_in_banks_on_an_ice40(address_bits):
    draft = Draft()
    entries = wave(address_bits, 12, 0.8, 1)
    program = draft.finish(y=draft.add(Table("t", draft.input("x", address_bits), 0, entries)))
    assert any(isinstance(c, Force) for c in schedule(program, family="ice40").logic().cells)
    (found,) = evaluate(program, np.arange(1 << address_bits)[:, None], family="ice40")
    assert np.array_equal(found, np.array(entries) % (1 << program.outputs[0].port.width))


def neuron(value_bits):
    draft = Draft()
    tables = (
        Table("t", draft.input(f"x{k}", 5), 0, wave(5, bits, 1.7, k))
        for k, bits in enumerate(value_bits)
    )
    return draft.finish(y=draft.add(Sum("y", tuple(map(draft.add, tables)))))


@pytest.mark.parametrize(("terms", "sites"), [(2, 9), (5, 26), (7, 36), (13, 69)])
def test_a_term_costs_about_its_bits_and_one_carry(terms, sites):
    assert estimate(neuron([4] * terms), clock_mhz=1).luts == sites


def test_a_table_of_one_bit_enters_by_a_carry_input():
    with_bit, without = (estimate(neuron([3, 3, 2, *more]), clock_mhz=1) for more in ([1], []))
    assert with_bit.luts == without.luts + 1


def test_adders_share_their_carry_chains_on_an_ecp5():
    def adders(family):
        cells = schedule(layered_program(0, 8, [6], 1), family=family).logic().cells
        return sum(isinstance(cell, Add) for cell in cells)

    assert adders("ecp5") < adders("ice40") / 2


def test_a_shared_adder_may_have_upper_bits_that_nothing_needs():
    draft = Draft()
    inputs = [draft.input(f"x{k}", 4) for k in range(4)]
    tables = [draft.add(Table(f"t{k}", x, 0, wave(4, 7, 1, k))) for k, x in enumerate(inputs)]
    sums = [draft.add(Sum(f"s{k}", tuple(tables[k::2]))) for k in range(2)]
    halves = [draft.add(Bits(f"half{k}", total, ((1, 7),))) for k, total in enumerate(sums)]
    low = draft.add(Bits("low", draft.add(Sum("total", tuple(halves))), ((0, 4),)))
    cells = schedule(draft.finish(y=low), family="ecp5").logic().cells
    assert {cell for each in cells for word in each.operands for cell, _ in word if cell} <= {
        *cells
    }


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    clock_mhz=st.sampled_from([None, None, 20, 400]),
    family=st.sampled_from([None, None, "xc7", "ecp5", "ice40"]),
)
def test_votes_add_up(seed, clock_mhz, family):
    program = random_joints(seed)
    program = Program(program.operations, program.outputs[:-1])
    codes = random_codes(program, 300)
    found = evaluate(program, codes, clock_mhz=clock_mhz, family=family)
    for bits, wanted, output in zip(found, program.run(codes).T, program.outputs, strict=True):
        assert np.all(bits == wanted % (1 << output.port.width))
