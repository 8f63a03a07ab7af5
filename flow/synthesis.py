"""Synthesis of a Verilog module with Yosys."""

import json
import re
from importlib.resources import files

from wavelut.model.errors import WavelutError

from . import families, tools
from .family import Part
from .netlist import Cost, Netlist

__all__ = ["Cost", "Netlist", "reference_cost", "synthesize"]

LOOK_UP_RULE = files(__package__).joinpath("look_up.v").read_text(encoding="utf-8")
# The places where a `*` is no multiplication: sensitivity lists, attributes and comments.
_OTHER_STARS = re.compile(r"@\s*\(?\s*\*|\(\*.*?\*\)|/\*.*?\*/|//[^\n]*", re.DOTALL)


def check_module_name(top: str) -> None:
    """Refuse a name that a tool's script or command line would read as more than a name."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", top):
        raise WavelutError(f"{top!r} is not a module name: use letters, digits and underscores")


def synthesize(verilog: str, top: str, target: Part | str) -> Netlist:
    """The netlist of module `top` in the text `verilog`, for a part or a family.

    Products go to DSPs. Since most iCE40 have none, there the target must be a part that has some.
    A memory goes to block RAM if it has the attribute `rom_style = "block"` or
    `ram_style = "block"`, and else to LUTs.
    """
    check_module_name(top)
    part, name = (None, target) if isinstance(target, str) else (target, target.family)
    recipe = families.find(name).recipe(part, multiplies="*" in _OTHER_STARS.sub("", verilog))
    script = [
        "read_verilog core.v",
        # The reference count is that of the plain recipe, which is slow on thousands of look-ups.
        *["techmap -map look_up.v t:$shiftx", "bmuxmap"] * bool(part),
        f"{recipe} -top {top}",
        # Beside a DSP, Yosys can leave a zero start value undefined.
        "setundef -zero -params",
        f"json -o netlist.json {top}",
    ]
    text, log = tools.yosys(script, {"core.v": verilog, "look_up.v": LOOK_UP_RULE}, "netlist.json")
    return Netlist(name, top, json.dumps(json.loads(text)), log)


def reference_cost(verilog: str, top: str) -> Cost:
    """The cost on UltraScale+, by which a core is measured when no part is named."""
    return synthesize(verilog, top, "xcup").cost
