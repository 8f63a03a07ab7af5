"""Constraint files: the pins that a user gives, and the clock."""

import re
from pathlib import Path

from wavelut.model.errors import WavelutError

from .parts import Part

MAX_BYTES = 10_000_000
_KINDS = {"Diamond": "lpf", "iCEcube2": "pcf", "Vivado": "xdc", "ISE": "ucf"}
_CLOCK = re.compile(
    r"^[^#/\n]*\b(frequency|set_frequency|create_clock|period)\b", re.IGNORECASE | re.MULTILINE
)


def kind(part: Part) -> str:
    """The suffix of this part's constraint files: lpf, pcf, xdc or ucf."""
    return _KINDS[part.fabric.vendor_tool.split()[0]]


def read(path: Path, part: Part) -> str:
    """The text of a pins file for this part."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix in _KINDS.values() and suffix != kind(part):
        raise WavelutError(
            f"{part.name} takes its pins as {kind(part).upper()}, and {path} is {suffix.upper()}"
        )
    try:
        if path.stat().st_size > MAX_BYTES:
            raise WavelutError(f"the pins file {path} is larger than {MAX_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise WavelutError(f"cannot read the pins file {path}: {error.strerror}") from error
    if "\0" in text:
        raise WavelutError(f"the pins file {path} is not UTF-8 text: save it as that")
    return text.rstrip() + "\n"


def names_a_clock(constraints: str) -> bool:
    return bool(_CLOCK.search(constraints))


def with_clock(constraints: str, part: Part, port: str | None, clock_mhz: float | None) -> str:
    """An XDC or UCF with a constraint on the clock, unless it has one."""
    if not (port and clock_mhz) or names_a_clock(constraints):
        return constraints
    period = f"{1000 / clock_mhz:.3f}"
    if kind(part) == "xdc":
        return f"{constraints}create_clock -period {period} [get_ports {{{port}}}]\n"
    return (
        f'{constraints}NET "{port}" TNM_NET = "clock";\n'
        f'TIMESPEC "TS_clock" = PERIOD "clock" {period} ns HIGH 50%;\n'
    )
