"""The size of a core, estimated without synthesis."""

from wavelut.model.program import Program

from .area import Cost
from .schedule import schedule

__all__ = ["Cost", "estimate"]


def estimate(
    program: Program, *, clock_mhz: float | None = None, family: str | None = None
) -> Cost:
    """The LUTs and flip-flops that Yosys is expected to make of the exported core."""
    return schedule(program, clock_mhz=clock_mhz, family=family).cost
