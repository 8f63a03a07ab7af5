"""Which parts, stages and simulators a command covers."""

from dataclasses import dataclass
from pathlib import Path

from wavelut.flow import parts, tools
from wavelut.flow.parts import Part
from wavelut.flow.placement import why_not_placeable
from wavelut.model.errors import WavelutError

from .options import SIMULATORS, STAGES


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What is named must run. What is left empty goes as far as the installed tools reach."""

    parts: tuple[Part, ...] = ()
    verify: bool = False
    build: bool = False
    must_build: bool = False
    stages: tuple[str, ...] = ()
    simulators: tuple[str, ...] = ()
    vectors: int | None = None
    pins: Path | None = None

    @property
    def targets(self) -> tuple[Part, ...]:
        return self.parts or (parts.DEFAULT_VIRTEX, parts.DEFAULT_ECP5)

    def simulators_for(self, stage: str) -> tuple[str, ...]:
        """Empty for a stage that is not checked."""
        if not self.verify or stage not in (self.stages or STAGES):
            return ()
        if stage == "rtl":
            return self.simulators or SIMULATORS
        return tuple(name for name in self.simulators or ("icarus",) if name != "ghdl")

    def check(self, *, named_parts: bool) -> None:
        """Refuse what cannot run, before any work is done."""
        from wavelut.sim.verify import MAX_VECTORS

        if self.vectors and self.vectors > MAX_VECTORS:
            raise WavelutError(f"--vectors is at most {MAX_VECTORS:,}")
        for stage in self.stages:
            if not self.simulators_for(stage):
                raise WavelutError(f"ghdl simulates only VHDL, not the netlist of stage {stage}")
        if "ghdl" in self.simulators and not self.simulators_for("rtl"):
            raise WavelutError("ghdl simulates only stage rtl")
        if "ghdl" in self.simulators:
            tools.find("ghdl")
        placeable = [part for part in self.targets if not why_not_placeable(part)]
        if self.must_build or self.pins or "placed" in self.stages:
            for part in self.targets:
                if part not in placeable and (named_parts or not placeable):
                    raise WavelutError(f"cannot place for {part.name}: {why_not_placeable(part)}")
        if self.pins and not (self.parts and len(placeable) == 1):
            raise WavelutError("--pins belongs to one package: give exactly one --part")
        if self.pins and not self.pins.is_file():
            raise WavelutError(f"the pins file {self.pins} does not exist")
