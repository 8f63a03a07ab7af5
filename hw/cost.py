"""The size of a core, estimated without synthesis."""

from wavelut.model.program import Program

from .compile.area import AreaEstimate
from .compile.blocks import Blocks
from .compile.schedule import schedule

__all__ = ["AreaEstimate", "Blocks", "blocks", "estimate"]


def estimate(
    program: Program,
    *,
    clock_mhz: float | None = None,
    family: str | None = None,
    max_latency: int | None = None,
) -> AreaEstimate:
    """The LUT sites and flip-flops that the exported core is expected to occupy."""
    return schedule(program, clock_mhz=clock_mhz, family=family, max_latency=max_latency).cost


def blocks(program: Program, family: str | None = None) -> Blocks:
    """The DSP blocks and block RAMs that Yosys is expected to give the exported core."""
    return schedule(program, family=family).blocks
