"""Finding an FPGA by its name, however people write it."""

from wavelut.model.errors import WavelutError

from . import families
from .family import UNITS, Part
from .netlist import Cost

__all__ = ["DEFAULT_ECP5", "DEFAULT_VIRTEX", "UNITS", "Part", "parse", "smallest_ecp5"]

# Routing gets hard in a fuller device, and the port registers need room too.
_COMFORTABLE_FILL = 0.75


def parse(text: str) -> Part:
    """The part with a name such as xc7vx485t, LFE5U-85F-8BG756C or ice40hx8k-ct256."""
    name, known = "-".join(text.lower().split()), families.known().values()
    if matches := [part for family in known if (part := family.parse(name))]:
        # The longest device name wins: xcv50ecs144 is an xcv50e in a cs144, not an xcv50.
        return max(matches, key=lambda part: len(part.device))
    raise WavelutError(
        f"unknown part {text!r}. The known parts, to which a speed grade and a package may be "
        "added, are" + "".join(f"\n  {each.title}: {', '.join(each.devices)}" for each in known)
    )


def smallest_ecp5(cost: Cost) -> Part:
    """The smallest ECP5 with room to route a core of this cost."""
    # The devices without transceivers are listed first, and no other is larger.
    candidates = [parse(device) for device in DEFAULT_ECP5.fabric.devices]
    largest = max(candidates, key=lambda part: part.luts)
    largest.check_fits(cost)
    for part in candidates:
        has_blocks = cost.dsps <= part.dsps and cost.rams <= part.rams
        if has_blocks and max(cost.luts, cost.ffs) <= _COMFORTABLE_FILL * part.luts:
            return part
    return largest


DEFAULT_VIRTEX = parse("xc7vx485t")
DEFAULT_ECP5 = parse("lfe5u-12f")
