"""A made-up family is added as one module, with no change to any other file."""

import sys

import pytest
from programs import small_program

from wavelut.flow import families, parts, tools
from wavelut.flow.placement import handover_core, why_not_placeable
from wavelut.flow.synthesis import synthesize
from wavelut.hw.compile.schedule import schedule
from wavelut.hw.export import verilog
from wavelut.model.errors import WavelutError

# It has the iCE40's cells without the carry chain, and counts each LUT twice.
MODULE = """
from wavelut.flow.family import Delays, Device, Dsp, Family
from wavelut.flow.tools import Tool

class Acme(Family):
    dsp, multiplexer_luts = Dsp((8, 8), narrowest=4), 0.7
    subfamilies = {"acme-slow": 4.0}
    cell_costs = {"luts": {"SB_LUT4": 2}, "ffs": {"SB_DFF.*": 1}}
    cell_models = ("ice40",)
    tools = {"acmepack": Tool("ask Acme for it")}

    def recipe(self, part, *, multiplies):
        return "synth_ice40 -nobram -nocarry"

DEVICES = {"acme1": Device(2, 0, 0), "acme9": Device(9000, 0, 0)}
FAMILIES = [Acme("acme", "Acme", Delays(1, 1, 2, 0.1, 1, 4, 0.1), DEVICES)]
"""


@pytest.fixture(autouse=True)
def acme(tmp_path, monkeypatch):
    (tmp_path / "acme.py").write_text(MODULE)
    monkeypatch.setattr(families, "__path__", [*families.__path__, str(tmp_path)])
    families.known.cache_clear()
    yield
    families.known.cache_clear()
    sys.modules.pop(f"{families.__name__}.acme", None)


def test_its_parts_delays_and_tools_are_known():
    part = parts.parse("ACME9")
    assert (part.family, part.luts, part.lut_inputs) == ("acme", 9000, 4)
    assert why_not_placeable(part).startswith("no open placer knows Acme")
    with pytest.raises(WavelutError, match="Acme: acme1, acme9"):
        parts.parse("acme2")
    with pytest.raises(tools.MissingTool, match="ask Acme for it, or set ACMEPACK"):
        tools.find("acmepack")
    fast, slow = (schedule(small_program(), family=name) for name in ("acme", "acme-slow"))
    assert fast.latency < slow.latency


@pytest.mark.usefixtures("tools")
def test_a_core_goes_through_synthesis():
    part, program = parts.parse("acme9"), small_program()
    netlist = synthesize(verilog(program, name="core", family=part.subfamily), "core", part)
    kinds = [cell["type"] for cell in netlist.module()["cells"].values()]
    assert "SB_CARRY" not in kinds
    assert netlist.cost.luts == 2 * kinds.count("SB_LUT4") > 2
    assert handover_core(netlist, part, None, None) == {}
    with pytest.raises(WavelutError, match="LUT sites, and acme1 has 2"):
        parts.parse("acme1").check_fits(netlist.cost)
