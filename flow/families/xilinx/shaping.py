"""Changes to a 7-series netlist that work around the limits of the open placers."""

from wavelut.flow.netlist import Module
from wavelut.model.errors import WavelutError

from . import pads, shift_registers
from .before_packing import TIED_PINS, ZERO_START


def for_placer(module: Module) -> None:
    shift_registers.unroll(module)
    pads.add_buffers(module)
    cells = module["cells"].values()
    for cell in cells:
        if cell["type"] == "DSP48E1":
            _request_tie_offs(cell)
    memories = (cell["parameters"] for cell in cells if cell["type"] in ("RAM32M", "RAM64M"))
    if not any("1" in own.get(f"INIT_{port}", "") for own in memories for port in "ABCD"):
        module.setdefault("attributes", {})[ZERO_START] = "1"


def _request_tie_offs(dsp: Module) -> None:
    """The placers write a tie-off for each pin that these attributes list.

    They would turn a low pin into a high one behind an inverter, so each is given to them high.
    """
    tied: dict[str, list[str]] = {"0": [], "1": []}
    for pin in TIED_PINS:
        bus, index = dsp["connections"][pin[:-1]], int(pin[-1])
        if bus[index] not in tied:
            raise WavelutError(f"the open placers cannot route a signal to pin {pin} of a DSP")
        tied[bus[index]].append(pin)
        bus[index] = "1"
    for level, name in ("0", "GND"), ("1", "VCC"):
        dsp["attributes"][f"DSP_{name}_PINS"] = " " + " ".join(tied[level])
