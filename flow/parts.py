"""The FPGAs that cores are built for, and the ways in which people write their names."""

import re
from dataclasses import dataclass

from wavelut.model.errors import WavelutError

from .netlist import Cost

_VIRTEX_LUTS = {
    "xc7v585t": 364_200,
    "xc7v2000t": 1_221_600,
    "xc7vx330t": 204_000,
    "xc7vx415t": 257_600,
    "xc7vx485t": 303_600,
    "xc7vx550t": 346_400,
    "xc7vx690t": 433_200,
    "xc7vx980t": 612_000,
    "xc7vx1140t": 712_000,
    "xc7vh580t": 362_800,
    "xc7vh870t": 547_600,
}
_VIRTEX_II_LUTS = {
    "xc2v40": 512,
    "xc2v80": 1024,
    "xc2v250": 3072,
    "xc2v500": 6144,
    "xc2v1000": 10_240,
    "xc2v1500": 15_360,
    "xc2v2000": 21_504,
    "xc2v3000": 28_672,
    "xc2v4000": 46_080,
    "xc2v6000": 67_584,
    "xc2v8000": 93_184,
}
# Each device's LUTs and packages. The first package is the default.
_ECP5 = {
    12: (12_144, ("cabga381", "cabga256", "csfbga285", "tqfp144")),
    25: (24_288, ("cabga381", "cabga256", "csfbga285", "tqfp144")),
    45: (43_848, ("cabga554", "cabga381", "cabga256", "csfbga285", "tqfp144")),
    85: (83_640, ("cabga756", "cabga554", "cabga381", "csfbga285")),
}
_ICE40 = {
    "lp384": (384, ("cm49", "cm36", "qn32")),
    "lp1k": (1280, ("cm121", "cb121", "qn84", "cm81", "cb81", "cm49", "cm36", "swg16tr")),
    "lp4k": (3520, ("cm225", "cm121", "cm81")),
    "lp8k": (7680, ("cm225", "cm121", "cm81")),
    "hx1k": (1280, ("tq144", "cb132", "vq100")),
    "hx4k": (3520, ("tq144", "cb132", "bg121")),
    "hx8k": (7680, ("ct256", "cm225", "cb132", "bg121")),
    "up3k": (2800, ("sg48", "uwg30")),
    "up5k": (5280, ("sg48", "uwg30")),
}
_ORDER_CODES = {"bg": "cabga", "mg": "csfbga", "tg": "tqfp"}
DEFAULT_SPEED = 8
# Routing gets hard in a fuller device, and the port registers need room too.
_COMFORTABLE_FILL = 0.75


@dataclass(frozen=True)
class Part:
    """A device and its capacity. `name` is the user's spelling in lower case, with no spaces."""

    name: str
    family: str
    device: str
    luts: int
    ffs: int
    package: str | None = None
    speed: int | None = None

    @property
    def lut_inputs(self) -> int:
        return 6 if self.family == "xc7" else 4

    def check_fits(self, cost: Cost, what: str = "the core") -> None:
        for unit, need, room in ("LUTs", cost.luts, self.luts), ("flip-flops", cost.ffs, self.ffs):
            if need > room:
                raise WavelutError(
                    f"{what} needs {need:,} {unit}, and {self.name} has {room:,}: "
                    "choose a larger part or a smaller core (--max-luts)"
                )


def parse(text: str) -> Part:
    """The part with a name such as xc7vx485t, LFE5U-85F-8BG756C or ice40hx8k-ct256."""
    name = "-".join(text.lower().split())
    if part := _virtex(name) or _virtex_ii(name) or _ecp5(name) or _ice40(name):
        return part
    raise WavelutError(
        f"unknown part {text!r}. The known parts, to which a speed grade and a package may be "
        f"added, are\n  Virtex-7: {', '.join(_VIRTEX_LUTS)}\n"
        f"  Virtex-II: {', '.join(_VIRTEX_II_LUTS)}\n"
        f"  ECP5: {', '.join(f'lfe5u-{size}f' for size in _ECP5)}, "
        "and from 25f on also lfe5um- and lfe5um5g-\n"
        f"  iCE40: {', '.join(f'ice40{device}' for device in _ICE40)}"
    )


def _virtex(name: str) -> Part | None:
    grade = r"(?:-[lg]?([123])l?)?"
    match = re.fullmatch(rf"(xc7v[xh]?\d+t){grade}(?:-?([a-z]{{2,3}}\d{{4}}))?{grade}[cei]?", name)
    if not match or match[1] not in _VIRTEX_LUTS:
        return None
    luts, speed = _VIRTEX_LUTS[match[1]], match[2] or match[4]
    return Part(name, "xc7", match[1], luts, 2 * luts, match[3], int(speed) if speed else None)


def _virtex_ii(name: str) -> Part | None:
    match = re.fullmatch(
        r"(xc2v\d+)(?:-([456]))?(?:-?([a-z]{2,3}\d{3,4}))?(?:-([456]))?[ci]?", name
    )
    if not match or match[1] not in _VIRTEX_II_LUTS:
        return None
    luts, speed = _VIRTEX_II_LUTS[match[1]], match[2] or match[4]
    return Part(name, "xc2v", match[1], luts, luts, match[3], int(speed) if speed else None)


def _ecp5(name: str) -> Part | None:
    pattern = r"lfe5(u|um|um5g)-?(\d\d)f?(?:-(\d))?(?:-?([a-z]+)(\d{3}))?(?:-(\d))?[ci]?"
    match = re.fullmatch(pattern, name)
    if not match or int(match[2]) not in _ECP5 or (match[1] != "u" and match[2] == "12"):
        return None
    variant, size, grade, style, balls, late_grade = match.groups()
    device, speed = f"lfe5{variant}-{size}f", int(grade or late_grade or DEFAULT_SPEED)
    speeds = (8,) if variant == "um5g" else (6, 7, 8)
    if speed not in speeds:
        raise WavelutError(
            f"{device} has no speed grade {speed}; it has {', '.join(map(str, speeds))}"
        )
    luts, packages = _ECP5[int(size)]
    if variant != "u":
        packages = tuple(package for package in packages if package != "tqfp144")
    package = _package(device, style and _ORDER_CODES.get(style, style) + balls, packages)
    return Part(name, "ecp5", device, luts, luts, package, speed)


def _ice40(name: str) -> Part | None:
    match = re.fullmatch(r"(?:ice40-?)?([a-z]{2}\d+k?)(?:-?([a-z]+\d+(?:tr)?)i?)?", name)
    if not match or match[1] not in _ICE40:
        return None
    device, (luts, packages) = f"ice40{match[1]}", _ICE40[match[1]]
    return Part(name, "ice40", device, luts, luts, _package(device, match[2], packages))


def _package(device: str, chosen: str | None, packages: tuple[str, ...]) -> str:
    if chosen and chosen not in packages:
        raise WavelutError(f"{device} has no package {chosen}; it comes in {', '.join(packages)}")
    return chosen or packages[0]


def smallest_ecp5(cost: Cost) -> Part:
    """The smallest ECP5 with room to route a core of this cost."""
    for size in _ECP5:
        part = parse(f"lfe5u-{size}f")
        if max(cost.luts, cost.ffs) <= _COMFORTABLE_FILL * part.luts:
            break
    part.check_fits(cost)
    return part


DEFAULT_VIRTEX = parse("xc7vx485t")
DEFAULT_ECP5 = parse("lfe5u-12f")
