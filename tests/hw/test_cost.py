import pytest
from programs import Draft, layered_program, wave

from wavelut.flow.synthesis import reference_cost, synthesize
from wavelut.hw.cost import estimate
from wavelut.hw.export import verilog
from wavelut.model.dataset import Series, Tap
from wavelut.model.program import Bits, Sum, Table, Window
from wavelut.model.series import streamed


def neuron(address_bits, value_bits, bias=0, window=None, zeros=0):
    draft = Draft()
    tables = []
    for k, bits in enumerate(address_bits):
        entries = tuple(entry << zeros for entry in wave(bits, value_bits, 1.7, k))
        tables.append(draft.add(Table(f"t{k}", draft.input(f"x{k}", bits), 0, entries)))
    result = draft.add(Sum("sum", tuple(tables), bias))
    return draft.finish(y=draft.add(Window("y", result, *window)) if window else result)


def test_a_neuron_takes_a_site_for_each_table_bit_and_few_more(tools):
    program = neuron([6, *[5] * 11], 4, bias=-150, window=(2, 5), zeros=1)
    text = verilog(program, name="core", clock_mhz=20)
    assert reference_cost(text, "core").luts <= 12 * (4 + 1) + 10


def test_bits_are_wires():
    draft = Draft()
    x, entries = draft.input("x", 12), wave(5, 4, 1.7, 0)
    fields = [((0, 2), (9, 3)), ((3, 5),), ((2, 2), (7, 3))]
    addresses = [draft.add(Bits("a", x, own, inverted=k == 1)) for k, own in enumerate(fields)]
    tables = tuple(draft.add(Table("t", address, 0, entries)) for address in addresses)
    program = draft.finish(y=draft.add(Sum("y", tables)), z=draft.add(Bits("z", x, fields[0], 3)))
    assert estimate(program).luts == estimate(neuron([5, 5, 5], 4)).luts


@pytest.mark.parametrize("family", ["xcup", pytest.param("ecp5", marks=pytest.mark.slow)])
def test_shifts_and_adds_are_as_small_as_by_hand(tools, family):
    draft = Draft()
    x = draft.input("x", 12)
    terms = [Bits("x", x, ((0, 12),), zeros, inverted=zeros == 3) for zeros in (0, 3, 6)]
    program = draft.finish(y=draft.add(Sum("y", tuple(map(draft.add, terms)), -4095 << 3)))
    assert program.run([[1000]]) == 57 * 1000
    by_hand = """module core(input clk, input [11:0] x, output reg [19:0] y);
        reg [18:0] sum; reg [11:0] late;
        always @(posedge clk) begin sum <= (x << 6) + x; late <= x; y <= sum - (late << 3); end
        endmodule"""
    ours = synthesize(verilog(program, name="core", family=family), "core", family).cost
    assert ours.luts <= synthesize(by_hand, "core", family).cost.luts


def test_lags_share_their_offset_and_saturation():
    def forecaster(offsets):
        draft, taps, tables = Draft(), [Tap("u", lag) for lag in range(len(offsets))], []
        for tap, offset in zip(taps, offsets, strict=True):
            shifted = draft.add(Sum("offset", (draft.input(tap.name, 16),), offset))
            code = draft.add(Window("code", shifted, 9 + tap.lag % 2, 5 - tap.lag % 2))
            tables.append(draft.add(Table("t", code, 0, wave(5, 4, 1.7, tap.lag))))
        program = draft.finish(y=draft.add(Sum("y", tuple(tables))))
        return estimate(streamed(program, Series(tuple(taps), 1)))

    shared, apart = forecaster([-5461] * 8), forecaster(range(-5461, -5445, 2))
    assert shared.luts < 0.6 * apart.luts
    assert shared.ffs < 0.5 * apart.ffs


def test_an_input_offset_takes_one_lut_for_each_limit():
    draft = Draft()
    shifted = draft.add(Sum("offset", (draft.input("x", 12),), -1152))
    table = Table("t", draft.add(Window("code", shifted, 5, 5)), 0, wave(5, 8, 1.7, 0))
    assert estimate(draft.finish(y=draft.add(table))).luts <= 8 + 4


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
