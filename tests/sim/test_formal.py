"""Proofs hold for correct cores, fail for wrong ones, and never pass without a verdict."""

import re

import pytest
from cores import Core, change_one_word, passed, reference_for
from programs import Draft, precise_program, random_program, series_program, small_program

from wavelut.flow.parts import parse
from wavelut.flow.placement import place
from wavelut.model.program import Sum, Table
from wavelut.sim.formal.equivalence import prove
from wavelut.sim.run.simulation import attempt, netlist_design, rtl_design

pytestmark = pytest.mark.usefixtures("tools")
slow = pytest.mark.slow


@pytest.fixture
def core(tmp_path):
    return Core(reference_for(small_program()), tmp_path / "my dir" / "é")


def proof(core, netlist=None, **options):
    """The proof for the netlist, or without one for the VHDL."""
    design = netlist_design(netlist, "plant") if netlist else rtl_design(core.rtl, "plant", "ghdl")
    check = attempt("", "", lambda: prove(core.rtl, design, in_vhdl=not netlist, **options))
    if "ghdl is not installed" in check.detail:
        pytest.skip(check.detail)
    return check


def test_the_vhdl_and_a_netlist_are_proven_until_a_table_word_changes(core):
    netlist = core.synthesize("ecp5")
    assert "the VHDL is proven equal" in passed(proof(core)).detail
    assert "the netlist is proven equal" in passed(proof(core, netlist)).detail
    change_one_word(core, files=["plant.v"])
    for check in proof(core), proof(core, netlist):
        assert check.status == "failed"
        assert re.search(r"differs from the Verilog: .* x_a=\d+, x_b=63, x_c=\d+", check.detail)


def test_a_fault_that_simulation_cannot_find(tmp_path):
    draft = Draft()
    terms = draft.input("a", 32, signed=True), draft.input("b", 3)
    core = Core(reference_for(draft.finish(y=draft.add(Sum("y", terms)))), tmp_path)
    trap = "wire [31:0] a = x_a ^ (x_a == -32'sd123456789);\n"

    def add_trap(text):
        head, body = text.split("\n);\n")
        return f"{head}\n);\n{trap}{body.replace('x_a', 'a')}"

    core.edit("plant.v", add_trap)
    passed(core.check_rtl())
    assert "for the sample x_a=-123456789, x_b=" in proof(core).detail


def test_a_bit_that_nothing_drives_or_reads_does_not_void_the_proof(core):
    # Once the unread gate is gone, two bits of the word are copies of nothing.
    word = "wire [1:0] pair = ~{x_a[0], rst}; wire [2:0] a_word = {pair[1], pair};"

    def with_word(text):
        head, body = text.split("\n);\n")
        return f"{head}\n);\n{word}\n" + re.sub(r"\brst\b", "(~a_word[0])", body)

    core.edit("plant.v", with_word)
    passed(proof(core))


def test_constants_of_over_32_bits_keep_their_value_in_vhdl(tmp_path):
    draft = Draft()
    total = draft.add(Sum("y", (draft.input("a", 36),), 0x5_1234_5677))
    passed(proof(Core(reference_for(draft.finish(y=total)), tmp_path)))


def test_tables_with_long_runs_of_equal_bits_keep_their_words_in_vhdl(tmp_path):
    draft, outputs = Draft(), {}
    address = draft.input("a", 7)
    for shift, bits in (2, 2), (1, 1), (0, 1), (2, 3), (0, 4):
        half, top = 64 >> shift, (1 << bits) - 1
        varied = tuple(k * k // 3 & top for k in range(half))
        for run in (0,) * half, (top,) * half:
            for entries in varied + run, run + varied:
                outputs[f"y{len(outputs)}"] = draft.add(Table("t", address, shift, entries))
    passed(proof(Core(reference_for(draft.finish(**outputs)), tmp_path)))


def test_delay_lines_are_proven_and_one_that_ignores_gaps_is_not(tmp_path):
    core = Core(reference_for(series_program()), tmp_path)
    passed(proof(core))
    core.edit("plant.v", lambda text: re.sub(r"(_lag3 <= .*?)\bin_valid\b", r"\g<1>1'b1", text))
    assert proof(core).status == "failed"


def test_a_proof_that_runs_out_of_time_says_so(core):
    check = proof(core, timeout=0.001)
    assert check.status == "skipped"
    assert "not proven: the proof ran out of time after 0.001 s" in check.detail


@pytest.mark.parametrize("clock", ["negedge clk", "posedge in_valid"])
def test_a_register_on_another_clock_is_not_proven(core, clock):
    core.edit("plant.v", lambda text: text.replace("posedge clk", clock, 1))
    assert "only plain registers on the rising edge of clk" in proof(core).detail


@slow
@pytest.mark.parametrize("name", ["lfe5u-12f", "hx8k"])
def test_a_placed_netlist_is_proven(core, name):
    part = parse(name)
    passed(proof(core, place(core.synthesize(part.family), part).netlist))


@slow
@pytest.mark.parametrize("program", [precise_program("mixed"), *map(random_program, range(3))])
def test_every_operation_is_proven_in_vhdl(tmp_path, program):
    passed(proof(Core(reference_for(program), tmp_path), timeout=300))
