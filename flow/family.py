"""The interface of an FPGA family. The modules in `families/` implement it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import ClassVar, NamedTuple

from wavelut.model.errors import WavelutError

from . import families
from .netlist import Cost, Module, Netlist, Primitive
from .sites import Packing
from .tools import Tool

UNITS = {"luts": "LUT sites", "ffs": "flip-flops", "dsps": "DSPs", "rams": "block RAMs"}
# The shapes that a block RAM of 18 Kb or of 4 Kb can take, as {depth: width}.
RAM_18K = {512: 36, 1024: 18, 2048: 9, 4096: 4, 8192: 2, 16384: 1}
RAM_4K = {256: 16, 512: 8, 1024: 4, 2048: 2}
# These make nextpnr weigh timing more than it does by default, and write the routed delays.
NEXTPNR_TIMING = ("--placer-heap-timingweight", "30", "--sdf", "placed.sdf")


class Device(NamedTuple):
    """A device's capacity, from the data sheet that docs/parts.md names.

    `rams` counts the family's smallest block, so a 36 Kb block of Xilinx is two. The first of
    `packages` is the default. If none are listed, any package is accepted.
    """

    luts: int
    dsps: int
    rams: int
    packages: tuple[str, ...] = ()


@dataclass(frozen=True)
class Part:
    """A device in a package and a speed grade, with its capacity.

    `name` is the user's spelling in lower case, with no spaces. `family` is the name of the
    family. `grade` is the speed grade as the tools spell it, where it can have letters, as in 1L.
    A device that is not `listed` has no known capacity, and is planned for as its family's largest.
    """

    name: str
    family: str
    device: str
    luts: int
    ffs: int
    package: str | None = None
    speed: int | None = None
    dsps: int = 0
    rams: int = 0
    grade: str | None = None
    listed: bool = True

    @property
    def fabric(self) -> "Family":
        return families.find(self.family)

    @property
    def subfamily(self) -> str:
        """The `family` argument that schedules a core for this part's speed."""
        return self.fabric.subfamily(self)

    @property
    def lut_inputs(self) -> int:
        return self.fabric.lut_inputs

    @property
    def dsp_bits(self) -> int:
        """The widest signed factors that one DSP multiplies, or 0 if the part has none."""
        return min(self.fabric.dsp.factors) if self.dsps else 0

    @property
    def ram_bits(self) -> int:
        """The size of each of the `rams` blocks."""
        return max(depth * width for depth, width in self.fabric.ram_shapes.items())

    def use(self, cost: Cost) -> dict[str, list[int]]:
        """What is used and, if that is known, what there is, for each of UNITS."""
        return {
            unit: [need, getattr(self, unit)] if self.listed else [need]
            for unit, need in asdict(cost).items()
        }

    def check_fits(self, cost: Cost, what: str = "the core") -> None:
        for unit, (need, room) in self.use(cost).items() if self.listed else ():
            if need > room:
                raise WavelutError(
                    f"{what} needs {need:,} {UNITS[unit]}, and {self.name} has {room:,}: "
                    "choose a larger part or a smaller core (--max-luts)"
                )


@dataclass(frozen=True)
class Delays:
    """The delays that the scheduler assumes, in nanoseconds. Each includes the routing to it."""

    register: float
    lut: float
    adder: float
    carry_bit: float
    # Added for each address bit of a table beyond the `lut_inputs` that one LUT takes.
    wide_lut: float
    lut_inputs: int
    # Added for each doubling of the LUTs that one signal drives.
    fanout: float

    def table(self, address_bits: int, loads: int) -> float:
        beyond = max(address_bits - self.lut_inputs, 0)
        return self.lut + self.wide_lut * beyond + self.spread(loads)

    def add(self, width: int) -> float:
        return self.adder + self.carry_bit * width

    def times(self, factor: float) -> "Delays":
        delays = {name: value for name, value in asdict(self).items() if name != "lut_inputs"}
        return replace(self, **{name: factor * value for name, value in delays.items()})

    def spread(self, loads: int) -> float:
        """The extra delay of a signal that drives `loads` LUTs."""
        return self.fanout * loads.bit_length()


class Dsp(NamedTuple):
    """A multiplier block: the widths of its factors, and whether it takes only signed ones.

    Yosys builds a product from LUTs if its factors together have fewer bits than `narrowest`.
    """

    factors: tuple[int, int]
    narrowest: int
    signed_only: bool = False


class Pad(NamedTuple):
    """A port of a top level, on the package pin `location`."""

    port: str
    location: str
    attributes: dict[str, str]
    inverted: bool = False


class Placer(NamedTuple):
    """A nextpnr, its options, and the commands that pack its result into a bitstream.

    They run in a folder that holds `design.json` and the constraints `pins`, and leave `core.bit`
    there. `pins_options` are added if there are constraints. `untimed` describes the cells whose
    paths the timing analysis leaves out, by a regular expression for the start of "TYPE NAME".
    `before_packing` is called with the folder, and may mend or refuse what the placer left there.
    """

    tool: str
    options: list[str]
    pins_options: list[str]
    packers: list[list[str]]
    untimed: dict[str, str]
    before_packing: Callable[[Path], None] = lambda folder: None


@dataclass(frozen=True)
class Family:
    """Everything that differs between FPGA families.

    A subclass sets the class attributes and overrides the methods. Parsing, scheduling and
    synthesis need only the first three groups below. The others serve simulation, placement
    and boards. `name` is what users and stored runs call the family, and `title` is for messages.
    """

    name: str
    title: str
    delays: Delays
    devices: Mapping[str, Device]

    # The logic of a device.
    lut_inputs: ClassVar[int] = 4
    ffs_per_lut: ClassVar[int | Fraction] = 1
    dsp: ClassVar[Dsp]
    ram_shapes: ClassVar[dict[int, int]] = RAM_18K
    # The names that `subfamily` can give besides `name`, each with a factor on `delays`.
    subfamilies: ClassVar[dict[str, float]] = {}

    # For the estimate of a core's size: the LUTs that Yosys takes, on average, for each two-way
    # choice in a table that is too wide for one LUT, and to invert each bit that is subtracted.
    # The second applies where tables do not fold.
    multiplexer_luts: ClassVar[float]
    inverter_luts: ClassVar[int] = 1
    packing: ClassVar[Packing] = Packing()

    # For each of UNITS, what a cell takes of it, by a regular expression for the cell's type.
    cell_costs: ClassVar[dict[str, dict[str, int]]]

    # The modules of `sim/netlist/cells` that model the family's cells.
    cell_models: ClassVar[tuple[str, ...]]

    # The cells that `wrapper` puts around a core. A register has the roles "clock" and "d", and an
    # XOR "a" and "b". Only a family that can be placed without a pins file needs the XOR.
    register: ClassVar[Primitive]
    xor: ClassVar[Primitive]
    # An input buffer with the roles "p" and "n". Without one, the top level has a port only for
    # the positive half of a differential pair, and the placer finds the other.
    differential_buffer: ClassVar[Primitive | None] = None

    # The programs that the family runs besides Yosys, by name.
    tools: ClassVar[dict[str, Tool]] = {}
    has_open_placer: ClassVar[bool] = False
    constraint_suffix: ClassVar[str] = ""
    bitstream_suffix: ClassVar[str] = "bit"
    vendor_tool: ClassVar[str] = "the vendor's tool"
    # The script among the `handover` files that runs the vendor's tool, if there are such files.
    vendor_script: ClassVar[str | None] = None

    @property
    def folds(self) -> bool:
        """Whether synthesis merges a small table into the LUTs of the adder that it feeds."""
        return self.lut_inputs == 6

    @property
    def term_inputs(self) -> int:
        """The most address bits that a table can have and still be added to a sum at least cost."""
        return self.lut_inputs - self.folds

    def parse(self, name: str) -> Part | None:
        """The part with this name, which is in lower case, or None if it is of another family."""
        return self.part(name, name) if name in self.devices else None

    def part(
        self,
        name: str,
        device: str,
        package: str | None = None,
        speed: int | None = None,
        grade: str | None = None,
    ) -> Part:
        """For `parse`: a Part, with its package checked or filled in if `devices` lists any."""
        listed = device in self.devices
        luts, dsps, rams, packages = self.devices[device] if listed else max(self.devices.values())
        if packages and (package := package or packages[0]) not in packages:
            raise WavelutError(
                f"{device} has no package {package}; it comes in {', '.join(packages)}"
            )
        ffs = int(luts * self.ffs_per_lut)
        return Part(name, self.name, device, luts, ffs, package, speed, dsps, rams, grade, listed)

    def subfamily(self, part: Part) -> str:
        """The one of `subfamilies` whose delays suit a part, or else `name`."""
        return self.name

    def recipe(self, part: Part | None, *, multiplies: bool) -> str:
        """The Yosys command that synthesizes a design for `part`, or for any part of the family.

        It should use DSPs only if the design `multiplies`, since the DSP passes change the count
        of LUTs by some percent even where they find no product. It should have `-nobram`, under
        which Yosys uses block RAM only for a memory whose attribute asks for it.
        """
        raise NotImplementedError

    def cost(self, module: Module) -> Cost:
        """What a synthesized or placed module takes of a device."""
        used: Counter[str] = Counter()
        for kind, number in Counter(cell["type"] for cell in module["cells"].values()).items():
            for unit, costs in self.cell_costs.items():
                used[unit] += number * sum(n for key, n in costs.items() if re.fullmatch(key, kind))
        flip_flop_sites = -(-used["ffs"] // self.ffs_per_lut)
        used["luts"] = max(used["luts"] + self.extra_sites(module), flip_flop_sites)
        return Cost(*(used[unit] for unit in UNITS))

    def extra_sites(self, module: Module) -> int:
        """The LUT sites that packing takes beyond those of `cell_costs`: a function of `sites`."""
        return 0

    def pin_constraints(self, pads: Sequence[Pad], clock_mhz: float) -> Iterator[str]:
        """The lines of a constraint file that places `pads`, of which the first is the clock."""
        raise WavelutError(f"wavelut cannot write a board's constraints for {self.title}")

    def why_not_placeable(self, part: Part, *, pinned: bool) -> str | None:
        """Why a part cannot be placed on this machine, or None if it can. No tool is started."""
        reason = f"no open placer knows {self.title}; {self.vendor_tool} does"
        return None if self.has_open_placer else reason

    def clocks(self, constraints: str) -> dict[str, float]:
        """The MHz that a constraint file gives to each port or net."""
        return {}

    def readable(self, constraints: str, module: Module) -> str:
        """A top level's constraint file, in a form that the placer reads rightly."""
        return constraints

    def spare_pins(self, part: Part, of_core: str | None) -> str | None:
        """Constraints for the three ports of a serial wrapper, unless the placer picks pins.

        `of_core` is the user's constraint file for the bare core, if there is one.
        """
        return None

    def placer(self, part: Part, constraints: str) -> Placer:
        """The placer of a part that `why_not_placeable` accepts."""
        raise NotImplementedError

    def prepare_for_placer(self, module: Module) -> None:
        """Make the changes that the placer needs in a top level, in place."""

    def restore_primitives(self, module: Module) -> Module:
        """A placed module in terms of cells that `cell_models` knows."""
        return module

    def handover(
        self, module: Module, top: str, part: Part, pins: str | None, clock_mhz: float | None
    ) -> dict[str, str]:
        """The files, by name, with which tools that wavelut cannot install finish a design.

        With the constraints `pins` the module is a top level. Without, it is a bare core.
        """
        return {}

    def can_decode(self, netlist: Netlist) -> bool:
        """Whether `decode` works on the bitstream of this synthesized netlist."""
        return False

    def decode(self, bitstream: bytes, part: Part, pads: Sequence[Pad], top: str) -> bytes:
        """The logic that a bitstream configures, as a Verilog module with a port for each pad."""
        raise NotImplementedError
