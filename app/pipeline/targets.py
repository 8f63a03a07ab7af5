"""What the chain takes from Verilog to a bitstream: a bare core, or a core with its bus."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

from wavelut.flow import parts, pins, placement
from wavelut.flow.netlist import Netlist, design_text
from wavelut.flow.parts import Part
from wavelut.flow.placement import Placement
from wavelut.flow.wrapper import CLOCK
from wavelut.folder import Folder
from wavelut.options import Options
from wavelut.plan import Plan
from wavelut.records import Json
from wavelut.results import AnyImplementation, BusImplementation, CoreImplementation, Stage, Status
from wavelut.sim.benches.axi_stream import AxisBench
from wavelut.sim.benches.tables import TablesBench
from wavelut.sim.handoff.testbench import netlist_file
from wavelut.sim.run.simulation import Bench, netlist_design
from wavelut.sim.run.simulators import HdlDesign

from . import signoff


@dataclass
class Target:
    """A design on one part. The defaults suit a bare core, and subclasses have what differs."""

    folder: Folder
    options: Options
    plan: Plan
    part: Part

    implementation: ClassVar[type[AnyImplementation]] = CoreImplementation
    # What comes before "synth" and "placed" in the names of its stages.
    stage_prefix: ClassVar[str] = ""

    @property
    def name(self) -> str:
        return self.part.name

    @property
    def home(self) -> str:
        """The subfolder for its netlists, logs and bitstream."""
        return self.name

    @property
    def top(self) -> str:
        return self.options.name

    @property
    def description(self) -> str:
        """How to name it in the message that it does not fit."""
        return "the core"

    @property
    def clock_mhz(self) -> float | None:
        return self.options.clock_mhz

    @property
    def pinned(self) -> bool:
        return bool(self.plan.pins)

    @property
    def wants_bitstream(self) -> bool:
        return self.plan.build

    @property
    def wants_placement(self) -> bool:
        return self.wants_bitstream or bool(self.plan.simulators_for("placed"))

    @property
    def must_place(self) -> bool:
        """Whether the lack of a placer is an error."""
        return self.plan.must_place(self.part)

    def bench(self, of_core: Callable[[], Bench]) -> Bench:
        return of_core()

    def constraints(self) -> str | None:
        return pins.read(self.plan.pins, self.part) if self.plan.pins else None

    def checks(self, stage: str) -> tuple[str, ...]:
        """The simulators for the netlist of a stage, and the proof if one is wanted."""
        return self.plan.checks_for(stage)

    def needs(self, stage: str) -> tuple[str, ...]:
        """The simulators for a netlist that a bitstream rests on, where the plan names none."""
        return ("icarus",)

    def placed_checks(
        self, bench: Callable[[], Bench], netlist: Netlist, placed: Json
    ) -> Iterable[signoff.Job]:
        """What a placed netlist takes besides its bench. `placed` is the Placement's summary."""
        return ()

    def settled(self, netlist: Netlist) -> "Target":
        """This target, on the part that suits its synthesized netlist."""
        return self

    def companions(self) -> list["Target"]:
        """Other designs that are implemented whenever this one is."""
        return []

    def unplaced(self, reason: str) -> Stage | None:
        """What the summary shows if there is no placer."""
        required = bool(self.plan.checks_for("placed")) and not self.plan.may_stay_unplaced
        return Stage("placed", self.name, "", Status.NOT_RUN, reason, required=required)

    def verilog(self) -> str:
        return self.folder.read(f"rtl/{self.options.name}.v").decode(errors="replace")

    def files(self, netlist: Netlist) -> dict[str, bytes]:
        """What a vendor's placer needs to go on from the synthesized netlist."""
        return placement.handover_core(netlist, self.part, self.constraints(), self.clock_mhz)

    def place(self, netlist: Netlist) -> Placement:
        return placement.place(
            netlist,
            self.part,
            clock_mhz=self.clock_mhz,
            pins=self.plan.pins,
            pack=self.wants_bitstream,
        )

    def design(self, netlist: Netlist) -> HdlDesign:
        """A synthesized or placed netlist, as its bench expects it."""
        return netlist_design(netlist, self.top)

    def netlist_files(self, stage: str, design: HdlDesign) -> dict[str, bytes]:
        """The files, by name, with which users can simulate a netlist themselves."""
        return {}

    def decoded(self, netlist: Netlist, bitstream: bytes) -> Callable[[], HdlDesign] | None:
        """The logic that the bitstream configures, where that can be simulated."""
        return None

    def objection(self, placed: Placement | None) -> Stage | None:
        """A reason of its own against a bitstream. `placed` is None if there is no placer."""
        return None


class CoreTarget(Target):
    """The bare core. Without a named part it takes the smallest ECP5 that holds it."""

    def settled(self, netlist: Netlist) -> Target:
        is_open = not self.plan.parts and self.part is parts.DEFAULT_ECP5
        return replace(self, part=parts.smallest_ecp5(netlist.cost)) if is_open else self

    def companions(self) -> list[Target]:
        bus = BusTarget(self.folder, self.options, self.plan, self.part)
        return [bus] if self.options.bus else []

    def placed_checks(
        self, bench: Callable[[], Bench], netlist: Netlist, placed: Json
    ) -> Iterable[signoff.Job]:
        return signoff.of_placed(self.folder, self.plan, bench, self.home, netlist, placed)

    def netlist_files(self, stage: str, design: HdlDesign) -> dict[str, bytes]:
        return {f"{stage}.v": netlist_file(design)}


class BusTarget(Target):
    """The core inside its bus wrapper. It is placed only for its timing, behind three pins."""

    implementation = BusImplementation
    stage_prefix = "bus "
    wants_bitstream = must_place = False
    description = "with its bus, the core"

    @property
    def home(self) -> str:
        return f"{self.options.bus}/{self.name}"

    @property
    def top(self) -> str:
        return f"{self.options.name}_{self.options.bus}"

    @property
    def wants_placement(self) -> bool:
        return self.plan.build or super().wants_placement

    def bench(self, of_core: Callable[[], Bench]) -> Bench:
        return bus_bench(of_core())

    def checks(self, stage: str) -> tuple[str, ...]:
        return self.plan.simulators_for(stage) if stage == "synth" else ()

    def unplaced(self, reason: str) -> Stage | None:
        row = Stage("bus timing", self.name, "", Status.NOT_RUN, reason)
        return row if self.clock_mhz else None

    def verilog(self) -> str:
        return super().verilog() + self.folder.read(f"rtl/{self.top}.v").decode(errors="replace")

    def files(self, netlist: Netlist) -> dict[str, bytes]:
        return {}

    def place(self, netlist: Netlist) -> Placement:
        # The placer's port registers look for the clock under the core's name for it.
        module = netlist.module()
        for names in module["ports"], module["netnames"]:
            names[CLOCK] = names.pop("aclk")
        renamed = replace(netlist, json=design_text(module, netlist.top))
        return placement.place(
            renamed,
            self.part,
            clock_mhz=self.clock_mhz,
            pins=self.plan.pins,
            wrapped=True,
            pack=False,
        )


def bus_bench(of_core: Bench) -> Bench:
    assert isinstance(of_core, TablesBench)
    return AxisBench(of_core.reference, of_core.interface)
