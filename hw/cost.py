"""The size of a core, estimated without synthesis."""

from wavelut.model.program import Program

from .compile.area import AreaEstimate
from .compile.blocks import Blocks
from .compile.schedule import schedule

__all__ = ["AreaEstimate", "Blocks", "blocks", "estimate"]


def estimate(
    program: Program, *, clock_mhz: float | None = None, family: str | None = None
) -> AreaEstimate:
    """The LUTs and flip-flops that Yosys is expected to make of the exported core."""
    return schedule(program, clock_mhz=clock_mhz, family=family).cost


def blocks(program: Program, family: str | None = None) -> Blocks:
    """The DSP blocks and block RAMs that Yosys is expected to give the exported core."""
    return schedule(program, family=family).blocks
