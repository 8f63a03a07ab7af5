import pytest
from programs import Draft, layered_program, wave

from wavelut.flow.synthesis import reference_cost, synthesize
from wavelut.hw.cost import estimate
from wavelut.hw.export import verilog
from wavelut.model.program import Sum, Table, Window


def neuron(address_bits, value_bits, bias=0, window=None, zeros=0):
    draft = Draft()
    tables = []
    for k, bits in enumerate(address_bits):
        entries = tuple(entry << zeros for entry in wave(bits, value_bits, 1.7, k))
        tables.append(draft.add(Table(f"t{k}", draft.input(f"x{k}", bits), 0, entries)))
    result = draft.add(Sum("sum", tuple(tables), bias))
    return draft.finish(y=draft.add(Window("y", result, *window)) if window else result)


def test_adders_bias_and_saturation_take_no_luts_beside_the_tables(tools):
    program = neuron([6, *[5] * 11], 4, bias=-150, window=(2, 5), zeros=1)
    assert reference_cost(verilog(program, name="core"), "core").luts <= 12 * 4 + 2


def test_narrow_tables_share_their_luts():
    assert estimate(neuron([3, 3], 4)).luts <= 5


@pytest.mark.parametrize(
    ("clock_mhz", "family"),
    [
        (None, "xcup"),
        (350, None),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [(30, None), (150, None), (None, "xc7"), (None, "ecp5"), (None, "ice40")]
        ),
    ],
)
def test_the_estimate_is_close_to_synthesis(tools, clock_mhz, family):
    program = layered_program(2, 8, [5, 2], 1, address_bits=(3, 4, 5, 5, 5, 6))
    text = verilog(program, name="core", clock_mhz=clock_mhz, family=family)
    measured = synthesize(text, "core", family or "xcup").cost
    expected = estimate(program, clock_mhz=clock_mhz, family=family)
    assert expected.luts == pytest.approx(measured.luts, rel=0.1)
    assert expected.ffs == pytest.approx(measured.ffs, rel=0.1)
