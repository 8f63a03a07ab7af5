"""The FPGAs that cores are built for, and the ways in which people write their names."""

import re
from dataclasses import asdict, dataclass

from wavelut.model.errors import WavelutError

from .devices import ECP5, FABRICS, ICE40, XILINX, Capacity, Fabric
from .netlist import Cost

UNITS = {"luts": "LUTs", "ffs": "flip-flops", "dsps": "DSPs", "rams": "block RAMs"}
_ORDER_CODES = {"bg": "cabga", "mg": "csfbga", "tg": "tqfp"}
DEFAULT_SPEED = 8
# Routing gets hard in a fuller device, and the port registers need room too.
_COMFORTABLE_FILL = 0.75
# What may follow a Xilinx device: the grade before or after the package, and a temperature range.
_GRADE = r"[lgh]?\d|1\d|\d[lhgi][lv]?"
_XILINX_SUFFIX = re.compile(
    rf"[il]?(?:-(?P<early>{_GRADE}))?(?:-?(?P<package>[a-z]{{2,4}}\d{{3,4}}))?"
    rf"(?:-(?P<late>{_GRADE}))?(?:-?[ceiqm])?(?:-?es\d?)?"
)


@dataclass(frozen=True)
class Part:
    """A device and its capacity. `name` is the user's spelling in lower case, with no spaces.

    `grade` is a Xilinx speed grade as the placers spell it, such as 2 or 1L.
    """

    name: str
    family: str
    device: str
    luts: int
    ffs: int
    package: str | None = None
    speed: int | None = None
    dsps: int = 0
    rams: int = 0
    grade: str | None = None

    @property
    def fabric(self) -> Fabric:
        return FABRICS[self.family]

    @property
    def subfamily(self) -> str:
        """The family for which to schedule logic. The slower kinds of iCE40 have their own."""
        slower = (name for name in ("ice40lp", "ice40up") if self.device.startswith(name))
        return next(slower, self.family)

    @property
    def is_xilinx(self) -> bool:
        return self.family in XILINX

    @property
    def lut_inputs(self) -> int:
        return self.fabric.lut_inputs

    @property
    def dsp_bits(self) -> int:
        """The widest signed factors that one DSP multiplies, or 0 if the part has none."""
        return self.fabric.dsp_bits if self.dsps else 0

    @property
    def ram_bits(self) -> int:
        """The size of each of the `rams` blocks."""
        return self.fabric.ram_bits

    def use(self, cost: Cost) -> dict[str, list[int]]:
        """What is used and what there is, for each of UNITS."""
        return {unit: [need, getattr(self, unit)] for unit, need in asdict(cost).items()}

    def check_fits(self, cost: Cost, what: str = "the core") -> None:
        for unit, (need, room) in self.use(cost).items():
            if need > room:
                raise WavelutError(
                    f"{what} needs {need:,} {UNITS[unit]}, and {self.name} has {room:,}: "
                    "choose a larger part or a smaller core (--max-luts)"
                )


def parse(text: str) -> Part:
    """The part with a name such as xc7vx485t, LFE5U-85F-8BG756C or ice40hx8k-ct256."""
    name = "-".join(text.lower().split())
    if part := _xilinx(name) or _ecp5(name) or _ice40(name):
        return part
    known = {FABRICS[family].title: list(devices) for family, devices in XILINX.items()}
    known["ECP5 (from 25f on also lfe5um- and lfe5um5g-)"] = [f"lfe5u-{size}f" for size in ECP5]
    known["iCE40"] = [f"ice40{device}" for device in ICE40]
    raise WavelutError(
        f"unknown part {text!r}. The known parts, to which a speed grade and a package may be "
        "added, are" + "".join(f"\n  {title}: {', '.join(names)}" for title, names in known.items())
    )


def _part(
    name: str,
    family: str,
    device: str,
    capacity: Capacity,
    package: str | None,
    speed: int | None = None,
    grade: str | None = None,
) -> Part:
    luts, dsps, rams = capacity
    ffs = luts * FABRICS[family].ffs_per_lut
    return Part(name, family, device, luts, ffs, package, speed, dsps, rams, grade)


def _xilinx(name: str) -> Part | None:
    # The longest device wins: xcv50ecs144 is an xcv50e in a cs144.
    devices = [(device, family) for family in XILINX for device in XILINX[family]]
    for device, family in sorted(devices, key=lambda found: -len(found[0])):
        if name.startswith(device) and (match := _XILINX_SUFFIX.fullmatch(name, len(device))):
            # Ordering codes put the letter first (L2), and the tools put it last (2L).
            grade = re.sub(r"^(\D)(\d)", r"\2\1", match["early"] or match["late"] or "").upper()
            speed = int(grade.rstrip("GHILV")) if grade else None
            capacity = XILINX[family][device]
            return _part(name, family, device, capacity, match["package"], speed, grade or None)
    return None


def _ecp5(name: str) -> Part | None:
    pattern = r"lfe5(u|um|um5g)-?(\d\d)f?(?:-(\d))?(?:-?([a-z]+)(\d{3}))?(?:-(\d))?[ci]?"
    match = re.fullmatch(pattern, name)
    if not match or int(match[2]) not in ECP5 or (match[1] != "u" and match[2] == "12"):
        return None
    variant, size, grade, style, balls, late_grade = match.groups()
    device, speed = f"lfe5{variant}-{size}f", int(grade or late_grade or DEFAULT_SPEED)
    speeds = (8,) if variant == "um5g" else (6, 7, 8)
    if speed not in speeds:
        raise WavelutError(
            f"{device} has no speed grade {speed}; it has {', '.join(map(str, speeds))}"
        )
    capacity, packages = ECP5[int(size)]
    if variant != "u":
        packages = tuple(package for package in packages if package != "tqfp144")
    package = _package(device, style and _ORDER_CODES.get(style, style) + balls, packages)
    return _part(name, "ecp5", device, capacity, package, speed)


def _ice40(name: str) -> Part | None:
    match = re.fullmatch(r"(?:ice40-?)?([a-z]{2}\d+k?)(?:-?([a-z]+\d+(?:tr)?)i?)?", name)
    if not match or match[1] not in ICE40:
        return None
    device, (capacity, packages) = f"ice40{match[1]}", ICE40[match[1]]
    return _part(name, "ice40", device, capacity, _package(device, match[2], packages))


def _package(device: str, chosen: str | None, packages: tuple[str, ...]) -> str:
    if chosen and chosen not in packages:
        raise WavelutError(f"{device} has no package {chosen}; it comes in {', '.join(packages)}")
    return chosen or packages[0]


def smallest_ecp5(cost: Cost) -> Part:
    """The smallest ECP5 with room to route a core of this cost."""
    for size in ECP5:
        part = parse(f"lfe5u-{size}f")
        has_blocks = cost.dsps <= part.dsps and cost.rams <= part.rams
        if has_blocks and max(cost.luts, cost.ffs) <= _COMFORTABLE_FILL * part.luts:
            break
    part.check_fits(cost)
    return part


DEFAULT_VIRTEX = parse("xc7vx485t")
DEFAULT_ECP5 = parse("lfe5u-12f")
