"""Each kind of fault in the HDL or in interface.json fails the check, and is named."""

import re

import numpy as np
import pytest
from cores import Core, reference_for
from programs import Draft, small_program

from wavelut.model.errors import WavelutError
from wavelut.model.port import Port
from wavelut.model.program import Output, Program, Sum
from wavelut.sim.run import simulation
from wavelut.sim.run.failure import CheckFailed
from wavelut.sim.stimulus.reference import Reference

pytestmark = pytest.mark.usefixtures("tools")

# A core that passes its input on after two cycles. Each fault replaces a piece of it.
DELAY = """module plant(input clk, rst, in_valid, input [3:0] x_a,
  output out_valid, output [3:0] y_y);
reg first = 0, second = 0; reg [3:0] a, b;
always @(posedge clk) begin
  first <= in_valid && !rst; second <= first && !rst;
  a <= x_a; b <= a;
end
assign out_valid = second, y_y = b;
endmodule"""


@pytest.fixture
def core(tmp_path):
    return Core(reference_for(small_program()), tmp_path)


@pytest.fixture
def delay(tmp_path):
    draft = Draft()
    core = Core(reference_for(draft.finish(y=draft.input("a", 4))), tmp_path)
    core.edit("plant.v", lambda text: DELAY)
    core.edit_interface(lambda interface: interface.update(latency=2))
    return core


def assert_fails(check, message):
    assert check.status == "failed"
    assert re.search(message, check.detail, re.DOTALL), check.detail


def test_the_sound_core_passes(delay):
    check = delay.check_rtl()
    assert (check.status, check.latency) == ("passed", 2)


@pytest.mark.parametrize(
    ("sound", "faulty", "message"),
    [
        ("in_valid && !rst", "in_valid", "during a reset 0.*out_valid is 1, expected 0 after a"),
        ("first && !rst", "first", "before a reset.*out_valid is 1, expected 0 after a reset"),
        (
            "in_valid && !rst",
            "(in_valid || first && &x_a) && !rst",
            "no sample: port out_valid is 1",
        ),
        ("= second,", "= first,", "measured latency is 1 cycles, and interface.json says 2"),
        ("= second,", "= 0,", r"sample 0 .*out_valid is 0, expected 1"),
        ("= second,", "= 1'bx,", "out_valid is X"),
        ("b <= a", "if (a) b <= a", r"all-zero sample 0\): port y_y is XXXX, expected 0"),
        ("b <= a", "if (in_valid || !a) b <= a", r"port y_y is \d+, expected \d+"),
        ("= second,", "= second && !rst,", "out_valid is 0, expected 1"),
        ("posedge clk", "posedge clk or posedge rst", "port"),
        ("y_y = b;", "y_y = clk ? b ^ x_a[0] : b;", "port y_y is"),
        ("y_y = b;", "y_y = b ^ (rst && !in_valid && clk);", "between two clock edges"),
        ("endmodule", "always @(posedge rst) a <= 0; endmodule", "port y_y is 0"),
        ("b <= a;", 'b <= a; if (a == 5) $error("five");', "the HDL reports an error.*five"),
        ("[3:0] y_y", "[4:0] y_y", "port y_y has 5 bits, and interface.json says 4"),
        ("x_a", "x_b", "does not compile.*x_a.* is not a port"),
        ("endmodule", "", r"does not compile.*plant\.v.*syntax error"),
        ("endmodule", "initial #100 $finish; endmodule", "the bench failed"),
    ],
)
def test_faulty_verilog(delay, sound, faulty, message):
    delay.edit("plant.v", lambda text: text.replace(sound, faulty))
    assert_fails(delay.check_rtl(), message)


@pytest.mark.slow
def test_a_fault_far_into_a_long_run_is_placed_and_replays_with_its_seed(delay):
    late = "integer n = 0; always @(posedge clk) n <= n + 1; assign y_y = b ^ (n > 40000);"
    delay.edit("plant.v", lambda text: text.replace(", y_y = b;", f"; {late}"))
    details = []
    for seed in 1, 1, 2:
        delay.reference = reference_for(delay.reference.program, vectors=50_000, seed=seed)
        details.append(delay.check_rtl().detail)
        assert re.search(rf"random vector 39\d+\).*\(cycle 4000\d; seed {seed}; x_a", details[-1])
    assert details[0] == details[1] != details[2].replace("seed 2", "seed 1")


@pytest.mark.parametrize(("simulator", "file"), [("verilator", "plant.v"), ("ghdl", "plant.vhd")])
def test_hdl_that_does_not_compile(core, simulator, file):
    core.edit(file, lambda text: text + "nonsense (")
    check = core.check_rtl(simulator)
    if check.status == "skipped":
        pytest.skip(check.detail)
    assert_fails(check, f"does not compile.*{file}:")


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        ("assert in_valid = '0' severity warning;", "passed"),
        ("assert in_valid = '0' report \"my own check\";", "failed"),
    ],
)
def test_a_failed_assertion_in_the_vhdl(core, statement, status):
    core.edit("plant.vhd", lambda text: text.replace("end architecture", f"{statement} end"))
    check = core.check_rtl("ghdl")
    if check.status == "skipped":
        pytest.skip(check.detail)
    assert check.status == status and ("my own check" in check.detail) == (status == "failed")


def test_a_reset_between_edges_in_the_vhdl(core):
    gated = r"\1 and not rst;"
    core.edit("plant.vhd", lambda text: re.sub(r"(out_valid <= .*);", gated, text))
    if (check := core.check_rtl("ghdl")).status == "skipped":
        pytest.skip(check.detail)
    assert_fails(check, "out_valid is 0, expected 1")


def test_the_users_cocotb_variables_do_not_reach_the_bench(delay, monkeypatch):
    variables = {"COCOTB_TEST_FILTER": "other", "COCOTB_LIST_TESTS": "1", "GPI_EXTRA": "none"}
    for name, value in (variables | {"COVERAGE": "1", "PYTHONWARNINGS": "error"}).items():
        monkeypatch.setenv(name, value)
    assert delay.check_rtl().status == "passed"


def test_a_simulation_that_hangs(delay):
    delay.edit("plant.v", lambda text: text.replace("b <= a;", "while (1) b = a;"))
    assert_fails(delay.check_rtl(timeout=1), "did not finish within 1 s")


def test_no_result_file_and_no_test_are_failures(tmp_path):
    with pytest.raises(CheckFailed, match="the bench left no result:\n  last words"):
        simulation.read_results(tmp_path, "last words")
    for cases in "", "<testcase><skipped/></testcase>":
        (tmp_path / "results.xml").write_text(f"<testsuite>{cases}</testsuite>")
        with pytest.raises(CheckFailed, match="the bench ran no test"):
            simulation.read_results(tmp_path, "")


def test_a_simulator_that_is_not_installed_is_skipped(core, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("GHDL", raising=False)
    check = core.check_rtl("ghdl")
    assert check.status == "skipped"
    assert "apt install ghdl" in check.detail


@pytest.mark.parametrize(
    ("side", "change", "message"),
    [
        ("outputs", {"scale": 2}, "read through interface.json, port y_y lies"),
        ("outputs", {"offset": 1}, r"from the float network .* the bound is 0\.5"),
        ("inputs", {"scale": 0.5}, "from the float network"),
        ("inputs", {"offset": 1}, "from the float network"),
        ("outputs", {"scale": 1.0001}, r"port y_y the scale 1\.0001, and the model has 1\.0"),
        ("inputs", {"signed": True}, "port x_a the signed True, and the model has False"),
        ("inputs", {"column": "other"}, "port x_a the column 'other'"),
    ],
)
def test_a_wrong_format_in_interface_json(core, side, change, message):
    core.edit_interface(lambda interface: interface[side][0].update(change))
    assert_fails(core.check_rtl(), message)


def test_a_program_that_strays_from_the_float_network(core):
    core.reference.predictions[7] += 3
    assert_fails(core.check_rtl(), "from the float network")


@pytest.mark.parametrize("as_index", [True, False])
def test_reordered_class_labels(tmp_path, as_index):
    draft = Draft()
    columns = ["a", "b", "c"]
    scores = [draft.add(Sum(name, (draft.input(name, 3),))) for name in columns]
    outputs = [
        Output(at, Port("kind", 3, label=name)) for at, name in zip(scores, columns, strict=True)
    ]
    program = Program(tuple(draft.operations), tuple(outputs))
    program = program.with_class_index() if as_index else program
    x = np.random.default_rng(0).integers(8, size=(20, 3))
    core = Core(Reference(program, columns, x, x, [0.05] * len(program.outputs), 10), tmp_path)
    assert core.check_rtl().status == "passed"

    def swap(interface):
        first, *others = interface["outputs"]
        if as_index:
            first["classes"].reverse()
        else:
            first["class"], others[0]["class"] = others[0]["class"], first["class"]

    core.edit_interface(swap)
    assert_fails(core.check_rtl(), "from the float network")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda interface: interface.pop("inputs"), "damaged: it lacks the key 'inputs'"),
        (lambda interface: interface.update(latency=-1), "damaged: the latency is not"),
        (lambda interface: interface.update(top="../x"), "damaged: '../x' is not a module name"),
        (lambda interface: interface.update(top="other"), r"cannot read .*other\.v"),
        (lambda interface: interface["inputs"][0].update(scale=0), "x_a has no usable scale"),
    ],
)
def test_a_damaged_rtl_folder(core, damage, message):
    core.edit_interface(damage)
    with pytest.raises(WavelutError, match=message):
        core.check_rtl()
