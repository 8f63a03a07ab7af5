"""Synthesis of a Verilog module with Yosys."""

import json
import re

from wavelut.model.errors import WavelutError

from . import tools
from .devices import XILINX
from .netlist import Cost, Netlist
from .parts import Part

__all__ = ["Cost", "Netlist", "reference_cost", "synthesize"]

# Even under -nobram, Yosys obeys an attribute that asks for block RAM.
_RECIPES = {
    **{
        family: f"synth_xilinx -family {family} -flatten -noiopad -noclkbuf -nobram"
        for family in XILINX
    },
    "ecp5": "synth_lattice -family ecp5 -nobram",
    "ice40": "synth_ice40 -nobram",
}
_OTHER_STARS = re.compile(r"@\s*\(?\s*\*|\(\*.*?\*\)|/\*.*?\*/|//[^\n]*", re.DOTALL)


def check_module_name(top: str) -> None:
    """Refuse a name that a tool's script or command line would read as more than a name."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", top):
        raise WavelutError(f"{top!r} is not a module name: use letters, digits and underscores")


def synthesize(verilog: str, top: str, target: Part | str) -> Netlist:
    """The netlist of module `top` in the text `verilog`, for a part or a family.

    Products go to DSPs, which among the iCE40 only a Part can have. A memory goes to block RAM
    if it has the attribute `rom_style = "block"` or `ram_style = "block"`, and else to LUTs.
    """
    check_module_name(top)
    family = target if isinstance(target, str) else target.family
    if family not in _RECIPES:
        raise WavelutError(f"unknown family {family!r}; the known ones are {', '.join(_RECIPES)}")
    # The DSP passes move the count of LUTs by some percent even where they find nothing to do.
    multiplies = "*" in _OTHER_STARS.sub("", verilog)
    if family == "ice40":
        dsps = "-dsp" if multiplies and isinstance(target, Part) and target.dsps else ""
    else:
        dsps = "" if multiplies else "-nodsp"
    script = [
        "read_verilog core.v",
        f"{_RECIPES[family]} {dsps} -top {top}",
        # Beside a DSP, Yosys can leave a zero start value undefined.
        "setundef -zero -params",
        f"json -o netlist.json {top}",
    ]
    with tools.workspace() as work:
        (work / "core.v").write_text(verilog, encoding="utf-8")
        log = tools.run("yosys", ["-p", "; ".join(script)], work)
        design = json.loads((work / "netlist.json").read_bytes())
    return Netlist(family, top, json.dumps(design), log)


def reference_cost(verilog: str, top: str) -> Cost:
    """The cost on UltraScale+, the yardstick for a core that has no part yet."""
    return synthesize(verilog, top, "xcup").cost
