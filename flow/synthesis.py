"""Synthesis of a Verilog module with Yosys, into LUTs, carry chains and flip-flops alone."""

import json
import re

from wavelut.model.errors import WavelutError

from . import tools
from .netlist import Cost, Netlist

__all__ = ["Cost", "Netlist", "reference_cost", "synthesize"]

_XILINX = "-flatten -noiopad -noclkbuf -nobram -nodsp"
RECIPES = {
    "xc2v": f"synth_xilinx -family xc2v {_XILINX}",
    "xc7": f"synth_xilinx -family xc7 {_XILINX}",
    "xcup": f"synth_xilinx -family xcup {_XILINX}",
    "ecp5": "synth_lattice -family ecp5 -nobram -nodsp",
    "ice40": "synth_ice40 -nobram",
}


def check_module_name(top: str) -> None:
    """Refuse a name that a tool's script or command line would read as more than a name."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", top):
        raise WavelutError(f"{top!r} is not a module name: use letters, digits and underscores")


def synthesize(verilog: str, top: str, family: str) -> Netlist:
    """The netlist of module `top` in the text `verilog`, for one of the families in RECIPES."""
    check_module_name(top)
    if family not in RECIPES:
        raise WavelutError(f"unknown family {family!r}; the known ones are {', '.join(RECIPES)}")
    script = f"read_verilog core.v; {RECIPES[family]} -top {top}; json -o netlist.json {top}"
    with tools.workspace() as work:
        (work / "core.v").write_text(verilog, encoding="utf-8")
        log = tools.run("yosys", ["-p", script], work)
        design = json.loads((work / "netlist.json").read_bytes())
    return Netlist(family, top, json.dumps(design), log)


def reference_cost(verilog: str, top: str) -> Cost:
    """The cost on UltraScale+, the yardstick for a core that has no part yet."""
    return synthesize(verilog, top, "xcup").cost
