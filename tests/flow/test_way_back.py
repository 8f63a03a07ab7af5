"""Verilog netlists from another tool, simulated with that tool's cell library."""

import re

import pytest
from cores import Core, reference_for
from programs import Draft

from wavelut.flow import tools as runner
from wavelut.flow.parts import parse
from wavelut.flow.placement import handover_core
from wavelut.hw.interface import Interface
from wavelut.model.errors import WavelutError
from wavelut.model.program import Sum, Table
from wavelut.sim.benches.tables import TablesBench
from wavelut.sim.netlist import foreign
from wavelut.sim.run.simulation import carry_out

pytestmark = pytest.mark.usefixtures("tools")

# A flip-flop as vendors write it: in picoseconds, with a delay, held by a global start-up reset.
VENDOR_FLIP_FLOP = """`timescale 1ps/1ps
`include "delay.vh"
module FDRE(output Q, input C, CE, D, R); parameter INIT = 0; reg q; assign #`DELAY Q = q;
always @(posedge C or posedge glbl.GSR) q <= glbl.GSR ? INIT : R ? 0 : CE ? D : q;
endmodule"""
GLBL = """`timescale 1ps/1ps
module glbl(); parameter ROC_WIDTH = 100000; reg GSR;
initial begin #1 GSR = 1; #ROC_WIDTH GSR = 0; end endmodule"""


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    draft = Draft()
    table = draft.add(Table("t", draft.input("a", 3), 0, (5, 1, 7, 2, 0, 6, 3, 3)))
    program = draft.finish(y=draft.add(Sum("y", (table, draft.input("b", 2)))))
    return Core(reference_for(program), tmp_path_factory.mktemp("run") / "my dir" / "é")


@pytest.fixture(scope="module")
def exported(core):
    """What Yosys writes from the files for a pinned core, and Yosys's own cell library."""
    files = handover_core(core.synthesize("xc7"), parse("xc7a35tcsg324-1"), "", None)
    with runner.workspace() as work:
        (work / "in.json").write_bytes(files["plant_pinned.json"])
        script = "read_json in.json; write_verilog -noattr out.v; read_verilog +/xilinx/cells_sim.v"
        log = runner.run("yosys", ["-p", script], work)
        text = (work / "out.v").read_text()
    library = core.folder / "cells.v"
    library.symlink_to(re.search(r"from `(.*cells_sim\.v)'", log)[1])
    return text, library


def check(core, text, *libraries):
    path = core.folder / "routed netlist.v"
    path.write_text(text, encoding="utf-8")
    bench = TablesBench(core.reference, Interface.read(core.rtl))
    return carry_out(bench, "netlist", "icarus", lambda: foreign.read(path, libraries, "plant"))


def test_a_netlist_passes_with_its_library_and_fails_with_a_changed_lut(core, exported):
    text, library = exported
    passed = check(core, "\ufeff" + text.replace("\n", "\r\n"), library)
    assert passed.status == "passed", passed.detail
    changed = re.sub(r"(LUT3 #\(\s*\.INIT\()", r"\1~", text, count=1)
    assert changed != text
    assert check(core, changed, library).status == "failed"


def test_a_folder_of_cells_that_reach_for_a_global_reset(core, exported, tmp_path):
    text, library = exported
    for module in re.finditer(r"^module (\w+).*?^endmodule", library.read_text(), re.M | re.S):
        (tmp_path / f"{module[1]}.v").write_text(module[0])
    (tmp_path / "FDRE.v").write_text(VENDOR_FLIP_FLOP)
    (tmp_path / "delay.vh").write_text("`define DELAY 100\n")
    with pytest.raises(WavelutError, match="no simulation model for glbl"):
        check(core, text, tmp_path)
    passed = check(core, text + GLBL, tmp_path)
    assert passed.status == "passed", passed.detail


def test_a_cell_that_does_nothing_fails(core, exported):
    text, library = exported
    hollow = "module HOLLOW(input I, output O); endmodule\n" + text.replace("OBUF ", "HOLLOW ")
    assert check(core, hollow, library).status == "failed"


def test_refusals_name_their_cause(core, exported):
    text, library = exported
    with pytest.raises(WavelutError, match=r"no simulation model for BUFG, .*LUT3.*--library"):
        check(core, text)
    with pytest.raises(WavelutError, match="with a module plant or plant_pinned"):
        check(core, "// module plant(); endmodule\nmodule other(); endmodule", library)
    with pytest.raises(WavelutError, match=r"routed netlist\.v:2: syntax error"):
        check(core, "module plant();\nwire wire; endmodule")
    with pytest.raises(WavelutError, match=r"the library .*absent does not exist"):
        check(core, text, core.folder / "absent")
    with pytest.raises(WavelutError, match=r"cannot read .*absent\.v"):
        foreign.read(core.folder / "absent.v", (), "plant")
