"""Interpolated synapses, DSP blocks and block RAM, from the HDL to the placed netlist."""

from dataclasses import replace

import numpy as np
import pytest
from cores import Core, reference_for
from programs import Draft, precise_program, random_program

from wavelut.flow import parts
from wavelut.flow.placement import place
from wavelut.flow.synthesis import synthesize
from wavelut.hw.cost import blocks
from wavelut.hw.export import verilog
from wavelut.model.program import Product, Program, Sum, Table
from wavelut.sim.benches.tables import Reference

slow = pytest.mark.slow
FORMS = ["multipartite", "shifts", "horner", "ram"]
PARTS = ["xc7vx485t", "LFE5U-25F-6BG256C", "iCE40UP5K-SG48"]


def core_on_every_code(program, folder):
    (port,) = program.inputs
    x = np.arange(port.low, port.high + 1.0)[:, None]
    reference = Reference(
        program, ["x"], x, program.predict(x, ["x"]), [0] * len(program.outputs), 50
    )
    return Core(reference, folder)


def assert_passed(check, samples):
    if check.status == "skipped":
        pytest.skip(check.detail)
    assert check.status == "passed", check.detail
    assert check.samples >= samples


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("simulator", "bits"),
    [("icarus", 11), pytest.param("ghdl", 12, marks=slow), pytest.param("icarus", 18, marks=slow)],
)
def test_each_kind_of_synapse_is_right_for_every_code(tools, tmp_path, form, simulator, bits):
    core = core_on_every_code(precise_program(form, bits), tmp_path)
    assert_passed(core.check_rtl(simulator), 1 << bits)


@slow
@pytest.mark.parametrize("name", PARTS)
def test_a_core_with_dsps_and_ram_passes_every_stage(tools, tmp_path, name):
    program, part = precise_program("mixed"), parts.parse(name)
    core = core_on_every_code(program, tmp_path)
    netlist = synthesize(core.read("plant.v"), "plant", part)
    assert (netlist.cost.dsps, netlist.cost.rams) == blocks(program, part.family)
    assert min(blocks(program, part.family)) > 0
    assert_passed(core.check_netlist(netlist), 4096)
    if not part.family.startswith("xc"):
        assert_passed(core.check_netlist(place(netlist, part).netlist), 4096)


@slow
@pytest.mark.parametrize("name", PARTS)
def test_products_keep_their_signs_after_synthesis(tools, tmp_path, name):
    draft = Draft()
    x = draft.input("x", 10, signed=True)
    factors = [draft.add(Sum("constant", (), constant)) for constant in (7, -1, -512, -341)]
    factors += [x, draft.add(Sum("unsigned", (x,), 512))]
    products = {f"y{k}": draft.add(Product("p", (x, f), k % 3)) for k, f in enumerate(factors)}
    core = core_on_every_code(draft.finish(**products), tmp_path)
    netlist = synthesize(core.read("plant.v"), "plant", parts.parse(name))
    assert 3 <= netlist.cost.dsps <= len(products)
    assert_passed(core.check_netlist(netlist), 1024)


def test_only_a_table_that_asks_for_it_goes_to_ram(tools):
    stored = precise_program("ram")
    steps = [replace(s, in_ram=False) if isinstance(s, Table) else s for s in stored.operations]
    for program, rams in (stored, 2), (Program(tuple(steps), stored.outputs), 0):
        cost = synthesize(verilog(program, name="core", family="ice40"), "core", "ice40").cost
        assert (cost.dsps, cost.rams) == blocks(program, "ice40") == (0, rams)


@slow
@pytest.mark.parametrize("seed", range(6))
def test_random_programs_survive_synthesis(tools, tmp_path, seed):
    core = Core(reference_for(random_program(seed)), tmp_path)
    netlist = synthesize(core.read("plant.v"), "plant", parts.parse(PARTS[seed % 3]))
    assert_passed(core.check_netlist(netlist), 50)
