"""Which parts, stages and simulators a command covers, and which of them must run."""

from wavelut.flow import parts, tools
from wavelut.flow.parts import Part
from wavelut.flow.placement import why_not_placeable
from wavelut.model.errors import WavelutError

from .options.checking import SIMULATORS, STAGES, BuildingOptions, VerifyingOptions

# A formal proof is listed among a stage's checks as if it were a simulator.
FORMAL = "formal"
# Two more stages: the core inside its bus wrapper, and a netlist that another tool wrote.
BUS, NETLIST = "bus", "netlist"


class Plan(VerifyingOptions, BuildingOptions):
    """The checks to run: each part at each stage on each simulator. An empty list means all.

    A check that cannot run fails the plan, unless it has `allow_skips`. A `lenient` plan, as `run`
    makes, does what the installed tools allow, and insists only on what the user named.
    `named_parts` says whether the user gave the parts to this very command.
    """

    parts: tuple[Part, ...] = ()
    named_parts: bool = False
    verify: bool = False
    build: bool = False
    must_build: bool = False
    lenient: bool = False
    seed: int = 0

    @property
    def targets(self) -> tuple[Part, ...]:
        return self.parts or (parts.DEFAULT_VIRTEX, parts.DEFAULT_ECP5)

    def simulators_for(self, stage: str) -> tuple[str, ...]:
        """Empty for a stage that is not checked."""
        if not self.verify or stage not in (self.stages or (() if self.netlist else STAGES)):
            return ()
        if stage == "rtl":
            return self.simulators or SIMULATORS
        return tuple(name for name in self.simulators or ("icarus",) if name != "ghdl")

    def checks_for(self, stage: str) -> tuple[str, ...]:
        simulators = self.simulators_for(stage)
        return (*simulators, FORMAL) if simulators and self.formal else simulators

    def may_skip(self, stage: str, tool: str) -> bool:
        was_asked_for = tool == FORMAL or stage in ("timing", "coverage")
        return self.allow_skips or (self.lenient and not was_asked_for)

    @property
    def may_stay_unplaced(self) -> bool:
        """Whether a missing placer is acceptable, as it is for parts that the user did not name."""
        return self.allow_skips or self.lenient or not self.named_parts

    def must_place(self, part: Part) -> bool:
        """Whether it is an error if this part cannot be placed."""
        asked = self.must_build or self.pins or ("placed" in self.stages and not self.allow_skips)
        others = (other for other in self.targets if other != part)
        another_serves = any(not why_not_placeable(other, pinned=False) for other in others)
        return bool(asked) and (self.named_parts or not another_serves)

    def check(self) -> None:
        """Refuse what cannot run, before any work is done."""
        from wavelut.sim.stimulus.reference import MAX_VECTORS

        if self.vectors and self.vectors > MAX_VECTORS:
            raise WavelutError(f"--vectors is at most {MAX_VECTORS:,}")
        for stage in self.stages:
            if not self.simulators_for(stage):
                raise WavelutError(f"ghdl simulates only VHDL, not the netlist of stage {stage}")
        if "ghdl" in self.simulators and not self.simulators_for("rtl"):
            raise WavelutError("ghdl simulates only stage rtl")
        if "ghdl" in self.simulators and not self.allow_skips:
            tools.find("ghdl")
        timing = self.timing or self.timing_clock
        wishes = (timing, "--timing", "placed"), (self.coverage, "--coverage", "rtl")
        for asked, flag, stage in wishes:
            if asked and not self.simulators_for(stage):
                raise WavelutError(
                    f"{flag} belongs to stage {stage}, which this command leaves out"
                )
        if timing and all(why_not_placeable(part, pinned=bool(self.pins)) for part in self.targets):
            raise WavelutError(
                "--timing needs a part that can be placed here, such as lfe5u-25f or ice40hx8k"
            )
        if self.libraries and not self.netlist:
            raise WavelutError("--library has the cell models for a --netlist: give one")
        if self.netlist and not self.stages and (self.formal or self.simulators):
            raise WavelutError(
                "a --netlist is simulated with Icarus: --sim and --formal need a --stage too"
            )
        if self.pins and len(self.parts) != 1:
            raise WavelutError("--pins belongs to one package: give exactly one --part")
        if self.pins and not self.pins.is_file():
            raise WavelutError(f"the pins file {self.pins} does not exist")
