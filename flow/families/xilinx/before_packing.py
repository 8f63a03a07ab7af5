"""Refuses a design that nextpnr has routed without complaint, but that would fail on the chip.

Run: python3 before_packing.py ROUTED.json DESIGN.fasm PLACER.log [MHZ]

wavelut copies this file beside openxc7.sh, so it imports only the standard library.
"""

import json
import re
import sys
from pathlib import Path

# The router has no way to these pins of a DSP48E1. Each needs a tie-off bit in its tile.
TIED_PINS = (*(f"INMODE{k}" for k in range(5)), "ALUMODE2", "ALUMODE3", "OPMODE6")
# The attribute of a design whose LUT RAM has only zeros to start with.
ZERO_START = "lut_ram_starts_at_zero"
_TIMING = re.compile(r"Max frequency for clock +'(.*)': ([\d.]+) MHz")


class Unfit(Exception):
    """The message says what would be wrong on the chip."""


def checked_fasm(fasm: str) -> str:
    """The FASM, in which each of TIED_PINS has one tie-off and no inverter, as Vivado sets them.

    A pin that must be low reaches the placer as high, with a request for the tie-off to ground.
    A placer that knows these pins adds the tie-off to VCC, which is taken out again here.
    """
    features = set(fasm.split())
    for tile, side, dsp in sorted(set(re.findall(r"^(DSP_(.)_\w+)\.DSP48\.(DSP_.)", fasm, re.M))):
        for pin in TIED_PINS:
            low, high = (f"{tile}.{dsp}_{pin}.DSP_{level}_{side}" for level in ("GND", "VCC"))
            straight = f"{tile}.DSP48.{dsp}.ZIS_{pin[:-1]}_INVERTED[{pin[-1]}]"
            if straight not in features or not features & {low, high}:
                raise Unfit(
                    f"the placer's FASM lacks the constant on {pin} of {tile}.{dsp}, so on the "
                    "chip that DSP would compute wrongly: quantize without --use dsp"
                )
            if low in features:
                fasm = fasm.replace(f"{high}\n", "")
    return fasm


def check_start_values(module: dict) -> None:
    """nextpnr-himbaechel looks for INITA in place of INIT_A, and fills the memory with zeros."""
    for name, cell in module["cells"].items():
        is_memory = cell.get("attributes", {}).get("X_ORIG_TYPE", "").startswith("RAMD")
        lost = is_memory and "INIT" not in cell["parameters"]
        if lost and ZERO_START not in module.get("attributes", {}):
            raise Unfit(
                f"the placer dropped the start values of LUT RAM, such as {name}: "
                "nextpnr-himbaechel loses those of RAM32M and RAM64M. Use Vivado, or a placer "
                "that reads INIT_A"
            )


def check_clock(log: str, clock_mhz: float) -> None:
    """The placer's own verdict may be on another clock. Its last figure is the routed design's."""
    reached = {name: float(mhz) for name, mhz in _TIMING.findall(log) if "$PACKER_" not in name}
    if not reached:
        raise Unfit("timing is not established: the placer timed no clock")
    if (fmax := min(reached.values())) < clock_mhz:
        raise Unfit(f"{fmax:g} MHz misses the clock of {clock_mhz:g} MHz")


def main(routed: str, fasm: str, log: str, clock_mhz: str = "") -> None:
    try:
        if clock_mhz:
            check_clock(Path(log).read_text(errors="replace"), float(clock_mhz))
        for module in json.loads(Path(routed).read_bytes())["modules"].values():
            check_start_values(module)
        Path(fasm).write_text(checked_fasm(Path(fasm).read_text()))
    except Unfit as fault:
        sys.exit(str(fault))


if __name__ == "__main__":
    main(*sys.argv[1:])
