"""Placement, routing and the bitstream, with nextpnr and the packers."""

import json
import math
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from wavelut.model.errors import WavelutError

from . import tools, wrapper
from .netlist import Cost, Netlist
from .parts import Part

# While a given clock is missed, the placer tries the next seed. The fastest result is kept.
SEEDS = (1, 2, 3, 4)
# A seed moves Fmax by some percent, so a result this far below the clock ends the search.
_HOPELESS = 0.5
_PACKERS = {"ecp5": "ecppack", "ice40": "icepack"}


@dataclass(frozen=True)
class Placement:
    """A routed core. `netlist` is what nextpnr wrote, and includes the port registers."""

    part: Part
    netlist: Netlist
    fmax_mhz: float
    clock_mhz: float | None
    pinned: bool
    seed: int
    bitstream: bytes | None = field(repr=False)

    @property
    def met(self) -> bool:
        return _meets(self.fmax_mhz, self.clock_mhz)

    @property
    def wrapped(self) -> bool:
        """Whether the ports are shifted through two pins, as they are without a pins file."""
        return not self.pinned

    @property
    def bitstream_name(self) -> str:
        return f"{self.netlist.top}.bit" if self.pinned else f"{self.netlist.top}.unpinned.bit"

    @property
    def cost(self) -> Cost:
        return self.netlist.cost

    @property
    def log(self) -> str:
        return self.netlist.log

    def summary(self) -> dict[str, Any]:
        return {
            "device": self.part.device,
            "package": self.part.package,
            "speed": self.part.speed,
            "fmax_mhz": self.fmax_mhz,
            "clock_mhz": self.clock_mhz,
            "met": self.met,
            "wrapped": self.wrapped,
            "pinned": self.pinned,
            "seed": self.seed,
            "cost": asdict(self.cost),
            "bitstream": self.bitstream_name if self.bitstream else None,
        }


def why_not_placeable(part: Part) -> str | None:
    """The reason why `place` would refuse this part, if it would."""
    if part.family in _PACKERS:
        return None
    vendor_tool = "ISE 10.1" if part.family == "xc2v" else "Vivado"
    return f"wavelut has no placer for Xilinx parts; place the exported HDL with {vendor_tool}"


def place(
    netlist: Netlist, part: Part, *, clock_mhz: float | None = None, pins: Path | None = None
) -> Placement:
    """Place and route a core that has one clock, `clk`, with a register on every other port.

    `pins` is an LPF file for an ECP5 or a PCF file for an iCE40. Without it the core sits in a
    serial wrapper, so that neither the number of pins nor their distance limits it.
    """
    if reason := why_not_placeable(part):
        raise WavelutError(f"cannot place for {part.name}: {reason}")
    if netlist.family != part.family:
        raise WavelutError(f"a netlist for {netlist.family} cannot be placed on {part.name}")
    if clock_mhz is not None and not 0 < clock_mhz < math.inf:
        raise WavelutError(f"the clock must be a positive number of MHz, not {clock_mhz}")
    part.check_fits(netlist.cost)
    module = wrapper.with_parallel_ports(netlist) if pins else wrapper.with_serial_ports(netlist)
    part.check_fits(Cost.of(module), "with its port registers, the core")
    with tools.workspace() as work:
        design = json.dumps({"modules": {netlist.top: module}})
        (work / "design.json").write_text(design, encoding="utf-8")
        options = ["--json", "../design.json", "--top", netlist.top, *_device_options(part)]
        if pins:
            _copy_pins(pins, work / "pins")
            options += ["--lpf" if part.family == "ecp5" else "--pcf", "../pins"]
        if clock_mhz:
            options += ["--freq", str(clock_mhz)]
        found: dict[int, float] = {}
        for seed in SEEDS:
            found[seed] = _route(part, [*options, "--seed", str(seed)], work / str(seed))
            if _meets(found[seed], clock_mhz) or not _meets(found[seed] / _HOPELESS, clock_mhz):
                break
        seed = max(found, key=found.__getitem__)
        best = work / str(seed)
        bitstream = _pack(part, best) if _meets(found[seed], clock_mhz) else None
        text, log = (
            (best / name).read_text(encoding="utf-8")
            for name in ("placed.json", f"nextpnr-{part.family}.log")
        )
    placed = Netlist(part.family, netlist.top, text, log)
    return Placement(part, placed, found[seed], clock_mhz, bool(pins), seed, bitstream)


def _meets(fmax_mhz: float, clock_mhz: float | None) -> bool:
    return clock_mhz is None or fmax_mhz >= clock_mhz


def _copy_pins(pins: Path, copy: Path) -> None:
    try:
        copy.write_bytes(pins.read_bytes())
    except OSError as error:
        raise WavelutError(f"cannot read the pins file {pins}: {error.strerror}") from error


def _device_options(part: Part) -> list[str]:
    package = str(part.package)
    if part.family == "ice40":
        return [f"--{part.device.removeprefix('ice40')}", "--package", package, "--asc", "config"]
    device = part.device.removeprefix("lfe5").removeprefix("u-").replace("f", "k")
    speed = str(part.speed)
    return [f"--{device}", "--package", package.upper(), "--speed", speed, "--textcfg", "config"]


def _route(part: Part, options: list[str], folder: Path) -> float:
    """Run nextpnr in a new folder and return the Fmax in MHz."""
    folder.mkdir()
    outputs = ["--write", "placed.json", "--report", "report.json"]
    effort = ["--placer-heap-timingweight", "30", "--timing-allow-fail"]
    try:
        tools.run(f"nextpnr-{part.family}", [*options, *outputs, *effort], folder)
    except tools.ToolFailure as failure:
        _check_utilisation(part, failure.output)
        raise
    clocks = json.loads((folder / "report.json").read_bytes())["fmax"]
    if len(clocks) != 1:
        raise WavelutError(f"timing is not established: nextpnr timed {len(clocks)} clocks, not 1")
    (clock,) = clocks.values()
    return round(clock["achieved"], 2)


def _check_utilisation(part: Part, log: str) -> None:
    """Packing can need more cells than synthesis counted."""
    for kind, need, room in re.findall(r"(\w+):\s+(\d+)/\s*(\d+)\s+\d+%", log):
        if int(need) > int(room):
            raise WavelutError(
                f"once packed, the core needs {int(need):,} {kind} cells, and {part.name} has "
                f"{int(room):,}: choose a larger part or a smaller core (--max-luts)"
            )


def _pack(part: Part, folder: Path) -> bytes:
    tools.run(_PACKERS[part.family], ["config", "core.bit"], folder)
    return (folder / "core.bit").read_bytes()
