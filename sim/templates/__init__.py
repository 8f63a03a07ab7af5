"""Templates of the generated benches, in the notation of `wavelut.hw.templates`."""

from pathlib import Path

from wavelut.hw.templates import filler
from wavelut.sim.run.ports import spans

fill = filler(Path(__file__).parent, spans=spans)
