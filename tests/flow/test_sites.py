import json

import pytest
from programs import small_program

from wavelut.flow import sites, tools
from wavelut.flow.netlist import design_text
from wavelut.flow.synthesis import synthesize
from wavelut.hw.export import verilog


def module_of(*cells, outputs=()):
    """Cells are (type, inputs, outputs), with a list of nets for each pin."""
    return {
        "ports": {"y": {"direction": "output", "bits": list(outputs)}},
        "cells": {
            str(number): {
                "type": kind,
                "connections": read | driven,
                "port_directions": dict.fromkeys(read, "input") | dict.fromkeys(driven, "output"),
            }
            for number, (kind, read, driven) in enumerate(cells)
        },
    }


def lut(output, *inputs):
    return f"LUT{len(inputs)}", {f"I{k}": [bit] for k, bit in enumerate(inputs)}, {"O": [output]}


def test_a_carry_bit_takes_a_site_with_or_without_a_lut():
    chain = "CARRY4", {"S": [10, 11, 3, "0"], "DI": [1, 2, 3, "0"]}, {"O": [20, 21, 22, 23]}
    module = module_of(lut(10, 1, 4), lut(11, 2, 4, 5, 6, 7, 8), chain, outputs=[20, 21, 22])
    assert sites.xilinx(module) == 1
    # nextpnr also takes the unused bit, and cannot put the wide LUT beside its carry.
    assert sites.series7(module) == 3


def test_a_wide_multiplexer_takes_a_site_for_each_input():
    choice = "MUXF7", {"I0": [10], "I1": [3], "S": [4]}, {"O": [20]}
    assert sites.xilinx(module_of(lut(10, 1, 2), choice, outputs=[20])) == 1


@pytest.mark.usefixtures("tools")
def test_a_core_costs_the_sites_of_its_carry_chains():
    source = "module core(input a, input [15:0] b, output [15:0] y); assign y = b + a; endmodule"
    assert synthesize(source, "core", "xcup").cost.luts == 16


@pytest.mark.usefixtures("tools")
@pytest.mark.parametrize(
    ("family", "device", "cell"),
    [("ecp5", "--25k", "TRELLIS_COMB"), ("ice40", "--hx8k", "ICESTORM_LC")],
)
def test_the_sites_are_those_that_nextpnr_packs(family, device, cell):
    netlist = synthesize(verilog(small_program(), name="core", family=family), "core", family)
    with tools.workspace() as work:
        (work / "core.json").write_text(design_text(netlist.module(), "core"))
        options = [device, "--json", "core.json", "--pack-only", "--report", "use.json"]
        tools.run(f"nextpnr-{family}", options, work)
        packed = json.loads((work / "use.json").read_text())["utilization"][cell]["used"]
    assert netlist.cost.luts == pytest.approx(packed, rel=0.02)
