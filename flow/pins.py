"""Reading the constraint file in which a user assigns the pins."""

import re
from pathlib import Path

from wavelut.model.errors import WavelutError

from . import families
from .family import Part

MAX_BYTES = 10_000_000
# A clock constraint in any of the formats, outside a comment.
_CLOCK = re.compile(
    r"^[^#/\n]*\b(frequency|set_frequency|create_clock|period)\b", re.IGNORECASE | re.MULTILINE
)


def read(path: Path, part: Part) -> str:
    """The text of a pins file for this part."""
    suffix, wanted = path.suffix.lower().removeprefix("."), part.fabric.constraint_suffix
    formats = {family.constraint_suffix for family in families.known().values()}
    if suffix and suffix != wanted and suffix in formats:
        raise WavelutError(
            f"{part.name} takes its pins as {wanted.upper()}, and {path} is {suffix.upper()}"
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


def clock_to_meet(clocks: dict[str, float], port: str, clock_mhz: float | None) -> float | None:
    """The faster of `clock_mhz` and the one that a pins file gives the port, among its `clocks`.

    With neither, a clock on another name counts: the user has not renamed it, and the placer would
    pass it over.
    """
    own = [mhz for mhz in (clocks.get(port), clock_mhz) if mhz]
    return max(own or clocks.values(), default=None)
