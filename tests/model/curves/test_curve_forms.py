"""Every design must keep its band on every code, and its logic must equal its arithmetic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wavelut.model.curves.forms.band import Band
from wavelut.model.curves.forms.circuit import CurveCircuit, Terms
from wavelut.model.curves.forms.fabric import Fabric
from wavelut.model.curves.forms.multipartite import Multipartite
from wavelut.model.curves.forms.products import BoothRows, Factor
from wavelut.model.curves.forms.regions import Regions
from wavelut.model.curves.forms.search import designs
from wavelut.model.curves.forms.symmetry import Folded
from wavelut.model.port import Port
from wavelut.model.program import Input, Output, Program, Range

seeded = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def results(circuit, terms, codes):
    total = circuit.total("y", terms)
    output = Output.fitted(total, Port("y", 1), circuit.ranges)
    return Program(tuple(circuit.operations), (output,)).run(codes)[:, 0]


def values_of(design, bits):
    circuit = CurveCircuit()
    terms = design.build(circuit, "y", circuit.add(Input("x", Port("x", bits))))
    return design.step * results(circuit, terms, np.arange(1 << bits)[:, None])


@seeded
@given(
    bits=st.integers(2, 7),
    guard=st.integers(0, 2),
    width=st.integers(1, 7),
    signed=st.booleans(),
    rising=st.booleans(),
    lowered=st.integers(0, 7),
    sign=st.sampled_from([1, -1]),
)
def test_the_rows_of_a_product_equal_their_arithmetic(
    bits, guard, width, signed, rising, lowered, sign
):
    rows, word = BoothRows(bits, bits - 1 + guard, rising, lowered), Port("f", width, signed)
    circuit = CurveCircuit()
    wires = [circuit.add(Input(name, Port(name, n))) for name, n in (("f", width), ("t", bits))]
    terms = rows.build(circuit, "p", Factor(wires[0], Range(word.low, word.high)), wires[1], sign)
    factor, place = np.meshgrid(np.arange(word.low, word.high + 1), np.arange(1 << bits))
    expected = rows(factor, place)
    found = results(circuit, terms, np.c_[factor.ravel() % (1 << width), place.ravel()])
    assert np.array_equal(found, sign * expected.ravel())
    exact = factor * (place - rows.origin) / 2**rows.shift
    assert np.abs(expected - exact).max() <= len(rows.rows)
    if rising and not signed:
        assert np.diff(expected, axis=0).min() >= 0


@seeded
@given(
    seed=st.integers(0, 999),
    code_bits=st.integers(6, 13),
    index_bits=st.integers(0, 5),
    kept=st.integers(1, 8),
    lut_inputs=st.sampled_from([4, 6]),
)
def test_regions_are_found_and_stretched(seed, code_bits, index_bits, kept, lut_inputs):
    random = np.random.default_rng(seed)
    regions = Regions.split(code_bits, 1 << index_bits, lambda *_: random.random(), range(14))
    kept, circuit = min(kept, max(regions.levels)), CurveCircuit()
    code = circuit.add(Input("x", Port("x", code_bits)))
    word = regions.build(circuit, "x", code, kept, lut_inputs)
    codes = np.arange(1 << code_bits)
    index = np.searchsorted(regions.starts, codes, "right") - 1
    place = codes - regions.starts[index] << kept >> np.array(regions.levels)[index]
    assert np.array_equal(results(circuit, Terms((word,)), codes[:, None]), (index << kept) + place)


SHAPES = {
    "root": (np.sqrt, 1),
    "reciprocal": (lambda x: 0.1 / (x + 0.1), -1),
    "sigmoid": (lambda x: np.tanh(8 * x - 4), 1),
    "bell": (lambda x: np.exp(-((6 * x - 3) ** 2)), 0),
    "wave": (lambda x: np.sin(2 * np.pi * x), 0),
    "kink": (lambda x: np.abs(x - 0.3), 0),
    "line": (lambda x: 3 - 0.7 * x, -1),
}


@seeded
@given(
    shape=st.sampled_from(sorted(SHAPES)),
    bits=st.integers(2, 10),
    error=st.floats(2e-4, 0.1),
    ends=st.sampled_from([(0, 1), (0.07, 1), (0.3, 0.8)]),
    monotonic=st.booleans(),
    fabric=st.sampled_from([Fabric(6), Fabric(4), Fabric(6, dsp=True, ram=True)]),
)
def test_every_design_keeps_its_band(shape, bits, error, ends, monotonic, fabric):
    function, direction = SHAPES[shape]
    x = (np.arange(1 << bits) + 0.5) / (1 << bits)
    room = np.where((ends[0] <= x) & (x <= ends[1]), error, np.inf)
    band = Band(function(x) - room, function(x) + room, direction * monotonic)
    found = designs(band, fabric)
    assert found
    for design in found:
        values = values_of(design, bits)
        assert np.all(np.abs(values - function(x)) <= room)
        assert np.all(band.direction * np.diff(values) >= 0)


@pytest.mark.parametrize(
    ("function", "direction", "kind"),
    [
        (lambda x: 0.3137 * x, 1, Multipartite),
        (lambda x: np.cos(2 * np.pi * x), 0, Folded),
        (lambda x: np.cos(5 * (x - 0.5 + 2**-11)), 0, Folded),
        (lambda x: np.sin(4 * np.pi * x), 0, Folded),
    ],
    ids=["line", "even", "even between codes", "odd"],
)
def test_lines_get_sliced_tables_and_symmetric_curves_a_fold(function, direction, kind):
    middle = function(np.arange(1024) / 1024)
    band = Band(middle - 1e-4, middle + 1e-4, direction)
    found = [design for design in designs(band, Fabric(4)) if isinstance(design, kind)]
    assert found and all(band.holds(values_of(design, 10)) for design in found)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_band_that_turns_back_has_no_design(direction):
    middle = direction * np.array([0.0, 3, 1, 4])
    assert not designs(Band(middle - 0.5, middle + 0.5, direction), Fabric())
    assert designs(Band(middle - 1.01, middle + 1.01, direction), Fabric())
