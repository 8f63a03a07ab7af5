"""Placement, routing and the bitstream with open tools, or the files for a vendor's tools."""

import math
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from wavelut.model.errors import WavelutError

from . import pins as pin_files
from . import tools, wrapper
from .family import Part, Placer
from .netlist import Cost, Module, Netlist, design_text

# While a given clock is missed, the placer tries the next seed. The fastest result is kept.
SEEDS = (1, 2, 3, 4)
# Another seed changes Fmax by only some percent, so below this share of the clock none is tried.
_HOPELESS = 0.5
_TIMING = re.compile(r"Max frequency for clock +'(.*)': ([\d.]+) MHz \(\w+ at ([\d.]+) MHz")


@dataclass(frozen=True)
class Placement:
    """A routed core. `netlist` is what nextpnr wrote, and includes the port registers.

    `untimed` says which paths `fmax_mhz` leaves out. Timing is established only if it is None.
    """

    part: Part
    netlist: Netlist
    fmax_mhz: float
    clock_mhz: float | None
    pinned: bool
    seed: int
    bitstream: bytes | None = field(repr=False)
    untimed: str | None = None
    sdf: bytes | None = field(default=None, repr=False)

    @property
    def met(self) -> bool:
        return _meets(self.fmax_mhz, self.clock_mhz)

    @property
    def wrapped(self) -> bool:
        """Whether the ports are shifted through two pins, as they are without a pins file."""
        return not self.pinned

    @property
    def bitstream_name(self) -> str:
        stem = self.netlist.top + ".unpinned" * (not self.pinned)
        return f"{stem}.{self.part.fabric.bitstream_suffix}"

    @property
    def cost(self) -> Cost:
        return self.netlist.cost

    def summary(self) -> dict[str, Any]:
        return {
            "device": self.part.device,
            "package": self.part.package,
            "speed": self.part.speed,
            "fmax_mhz": self.fmax_mhz,
            "clock_mhz": self.clock_mhz,
            "met": self.met,
            "untimed": self.untimed,
            "wrapped": self.wrapped,
            "pinned": self.pinned,
            "seed": self.seed,
            "cost": asdict(self.cost),
            "bitstream": self.bitstream_name if self.bitstream else None,
        }


def why_not_placeable(part: Part, *, pinned: bool = True) -> str | None:
    """Why a part cannot be placed on this machine, or None if it can. No tool is started."""
    return part.fabric.why_not_placeable(part, pinned=pinned)


def why_unplaced(part: Part, home: str, *, pinned: bool = False) -> str | None:
    """`why_not_placeable`, with a pointer to the vendor's script in the folder `home`."""
    reason, script = why_not_placeable(part, pinned=pinned), part.fabric.vendor_script
    return f"{reason}; {home}/{script} has the other steps" if reason and script else reason


def place(
    netlist: Netlist,
    part: Part,
    *,
    clock_mhz: float | None = None,
    pins: Path | None = None,
    wrapped: bool = False,
    pack: bool = True,
) -> Placement:
    """Place and route a core that has one clock, `clk`, with a register on every other port.

    `pins` is an LPF, PCF, CST or XDC file. Without it the core sits in a serial wrapper, so that
    neither the number of pins nor their distance limits it. A `wrapped` design does so in any
    case, and borrows three of the `pins` if its placer cannot pick any. Without `pack` no
    bitstream is made.
    """
    _check(netlist, part, clock_mhz, pinned=bool(pins))
    wrapped = wrapped or not pins
    module = (wrapper.with_serial_ports if wrapped else wrapper.with_parallel_ports)(netlist)
    part.check_fits(part.fabric.cost(module), "with its port registers, the core")
    constraints = pin_files.read(pins, part) if pins else None
    if wrapped:
        constraints = part.fabric.spare_pins(part, constraints)
    return _place(module, netlist.top, part, constraints, clock_mhz, pack=pack)


def place_top(netlist: Netlist, part: Part, constraints: str, clock_mhz: float | None) -> Placement:
    """Place and route a top level with one clock, as it is. `constraints` places its pins."""
    _check(netlist, part, clock_mhz, pinned=True)
    return _place(netlist.module(), netlist.top, part, constraints, clock_mhz)


def handover_core(
    netlist: Netlist, part: Part, constraints: str | None, clock_mhz: float | None
) -> dict[str, bytes]:
    """The files, by name, with which other tools finish a core. Not every family has any.

    Without `constraints` they hold the bare core, for a design of the user's. With them they hold
    the top level NAME_pinned, in which every port has a register and a pad.
    """
    if constraints is not None:
        top = netlist.top + wrapper.PINNED
        netlist = Netlist(part.family, top, design_text(wrapper.with_parallel_ports(netlist), top))
    return handover_top(netlist, part, constraints, clock_mhz)


def handover_top(
    netlist: Netlist, part: Part, constraints: str | None, clock_mhz: float | None
) -> dict[str, bytes]:
    """As `handover_core`, for a module to which no registers are to be added."""
    files = part.fabric.handover(netlist.module(), netlist.top, part, constraints, clock_mhz)
    return {name: text.encode() for name, text in files.items()}


def _check(netlist: Netlist, part: Part, clock_mhz: float | None, *, pinned: bool) -> None:
    if reason := why_not_placeable(part, pinned=pinned):
        raise WavelutError(f"cannot place for {part.name}: {reason}")
    if netlist.family != part.family:
        raise WavelutError(f"a netlist for {netlist.family} cannot be placed on {part.name}")
    if clock_mhz is not None and not 0 < clock_mhz < math.inf:
        raise WavelutError(f"the clock must be a positive number of MHz, not {clock_mhz}")
    part.check_fits(netlist.cost)


def _place(
    module: Module,
    top: str,
    part: Part,
    constraints: str | None,
    clock_mhz: float | None,
    *,
    pack: bool = True,
) -> Placement:
    fabric = part.fabric
    if constraints is not None:
        clock_mhz = pin_files.clock_to_meet(fabric.clocks(constraints), wrapper.CLOCK, clock_mhz)
        constraints = fabric.readable(constraints, module)
    placer = fabric.placer(part, constraints or "")
    pinned = set(module["ports"]) != set(wrapper.SERIAL_PORTS)
    fabric.prepare_for_placer(module)
    files = {"design.json": design_text(module, top), "pins": constraints or ""}
    options = placer.pins_options * pinned + ["--freq", str(clock_mhz)] * bool(clock_mhz)
    with tools.workspace() as work:
        found: dict[int, float] = {}
        for seed in SEEDS:
            found[seed], aim = _route(
                placer, part, files, [*options, "--seed", str(seed)], work / str(seed)
            )
            # The placer may have understood a constraint on one of the clock's inner nets.
            if clock_mhz and pin_files.names_a_clock(files["pins"]):
                clock_mhz = max(aim, clock_mhz)
            if _meets(found[seed], clock_mhz) or not _meets(found[seed] / _HOPELESS, clock_mhz):
                break
        seed = max(found, key=found.__getitem__)
        best = work / str(seed)
        text, log = (
            (best / name).read_text(encoding="utf-8", errors="replace")
            for name in ("placed.json", f"{placer.tool}.log")
        )
        placed = Netlist(part.family, top, text, log)
        untimed = _untimed(placer, placed)
        bitstream = _pack(placer, best) if pack and _meets(found[seed], clock_mhz) else None
        sdf = (best / "placed.sdf").read_bytes() if "--sdf" in placer.options else None
    return Placement(part, placed, found[seed], clock_mhz, pinned, seed, bitstream, untimed, sdf)


def _meets(fmax_mhz: float, clock_mhz: float | None) -> bool:
    return clock_mhz is None or fmax_mhz >= clock_mhz


def _route(
    placer: Placer, part: Part, files: dict[str, str], options: list[str], folder: Path
) -> tuple[float, float]:
    """Run nextpnr in a new folder. Returns the Fmax and the clock that it aimed at, in MHz."""
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    common = ["--json", "design.json", "--write", "placed.json", "--timing-allow-fail"]
    try:
        log = tools.run(placer.tool, [*common, *placer.options, *options], folder)
    except tools.ToolFailure as failure:
        _check_utilisation(part, failure.output)
        raise
    # openXC7 writes no report. The log's last figure for a clock is that of the routed design.
    clocks = {
        name: (float(fmax), float(aim))
        for name, fmax, aim in _TIMING.findall(log)
        if "$PACKER_" not in name
    }
    if len(clocks) != 1:
        raise WavelutError(f"timing is not established: nextpnr timed {len(clocks)} clocks, not 1")
    (clock,) = clocks.values()
    return clock


def _check_utilisation(part: Part, log: str) -> None:
    """Explain a failure that is due to size: packing can need more cells than synthesis counted."""
    for kind, need, room in re.findall(r"(\w+):\s+(\d+)/\s*(\d+)\s+\d+%", log):
        if int(need) > int(room):
            raise WavelutError(
                f"once packed, the core needs {int(need):,} {kind} cells, and {part.name} has "
                f"{int(room):,}: choose a larger part or a smaller core (--max-luts)"
            )


def _untimed(placer: Placer, placed: Netlist) -> str | None:
    cells = [f"{cell['type']} {name}" for name, cell in wrapper.primitives(placed)["cells"].items()]
    blocks = {
        what for start, what in placer.untimed.items() for cell in cells if re.match(start, cell)
    }
    if not blocks:
        return None
    return f"{placer.tool} does not time the paths through {' and '.join(sorted(blocks))}"


def _pack(placer: Placer, folder: Path) -> bytes:
    placer.before_packing(folder)
    for tool, *arguments in placer.packers:
        tools.run(tool, arguments, folder)
    return (folder / "core.bit").read_bytes()
