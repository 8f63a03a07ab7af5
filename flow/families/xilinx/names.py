"""Xilinx part names, as ordering codes and as the tools spell them."""

import re

from wavelut.flow.family import Part

# What may follow a device's name: the letter of a low-voltage variant, the grade before or after
# the package, and a temperature range.
_GRADE = r"[lgh]?\d|1\d|\d[lhgi][lv]?"
SUFFIX = re.compile(
    rf"(?P<variant>[il]?)(?:-(?P<early>{_GRADE}))?(?:-?(?P<package>[a-z]{{2,4}}\d{{3,4}}))?"
    rf"(?:-(?P<late>{_GRADE}))?(?:-?(?P<temperature>[ceiqm]))?(?:-?(?P<sample>es\d?))?"
)


def vivado_pattern(part: Part) -> str:
    """A regular expression for Vivado's names of this part. It is open where the user's name is.

    Vivado writes xc7a35tcsg324-1 and xc7a35ticsg324-1L, but xcku5p-ffvb676-2-e.
    """
    named = SUFFIX.fullmatch(part.name, len(part.device))
    assert named
    grade, temperature, variant = part.grade or r"\d", named["temperature"], named["variant"]
    if part.family != "xc7":
        package, sample = part.package or r"[a-z]+\d+", named["sample"]
        ending = f"{temperature or '[a-z]'}{f'-{sample}' if sample else ''}"
        return f"^{part.device}-{package}-{grade}-{ending}$"
    if part.device.startswith("xc7s") and grade == "1L":
        grade = "1IL"
    elif grade == "1L" or (grade == "2L" and temperature == "i"):
        # The industrial low-power grades are devices of their own.
        variant = variant or "i"
    package = part.package or r"(?![il])[a-z]+\d+"
    return f"^{part.device}{variant}{package}-{grade}$"
