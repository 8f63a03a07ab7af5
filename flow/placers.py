"""The command lines of the open placers and bitstream packers, for each kind of part."""

import os
from dataclasses import dataclass
from pathlib import Path

from wavelut.model.errors import WavelutError

from . import tools
from .parts import Part

# The names and defaults are those of Amaranth's X-Ray flow.
FOLDERS = {
    "CHIPDB_DIR": "/usr/share/nextpnr/xilinx-chipdb",
    "DB_DIR": "/usr/share/nextpnr/prjxray-db",
}
XILINX_PLACERS = ("nextpnr-xilinx", "nextpnr-himbaechel")
_XRAY_FAMILIES = {"a": "artix7", "k": "kintex7", "s": "spartan7", "v": "virtex7", "z": "zynq7"}
_LATTICE_EFFORT = ("--placer-heap-timingweight", "30", "--sdf", "placed.sdf")
_DSPS = {"DSP48": "DSPs"}
_LUT_MEMORIES = {"SRL": "shift registers", "RAMD": "LUT RAM", "RAMS": "LUT RAM"}


@dataclass(frozen=True)
class Placer:
    """Commands that run in a folder with `design.json` and `pins`, and leave `core.bit` there.

    `untimed` names the cells, by how their type starts, whose paths the placer leaves out.
    """

    tool: str
    options: list[str]
    pins_options: list[str]
    packers: list[list[str]]
    untimed: dict[str, str]


def why_not_placeable(part: Part, *, pinned: bool = True) -> str | None:
    """Why this part cannot be placed here, if it cannot. No tool is started."""
    if not part.is_xilinx:
        return None
    if part.family != "xc7":
        return f"no open placer knows {part.fabric.title}; {part.fabric.vendor_tool} does"
    try:
        _xilinx_placer()
        for packer in "fasm2frames", "xc7frames2bit":
            tools.find(packer)
    except WavelutError as missing:
        return str(missing)
    if not (part.package and part.speed):
        return "the placer needs the package and the speed grade, as in xc7vx485tffg1761-2"
    return None if pinned else "the Xilinx placers need --pins or --board"


def choose(part: Part) -> Placer:
    """The placer of a part that `why_not_placeable` does not object to."""
    package = str(part.package)
    if part.family == "ice40":
        device = [f"--{part.device.removeprefix('ice40')}", "--package", package]
        return Placer(
            "nextpnr-ice40",
            [*device, "--asc", "config", *_LATTICE_EFFORT],
            ["--pcf", "pins"],
            [["icepack", "config", "core.bit"]],
            {"ICESTORM_DSP": "DSPs"},
        )
    if part.family == "ecp5":
        size = part.device.removeprefix("lfe5").removeprefix("u-").replace("f", "k")
        device = [f"--{size}", "--package", package.upper(), "--speed", str(part.speed)]
        return Placer(
            "nextpnr-ecp5",
            [*device, "--textcfg", "config", *_LATTICE_EFFORT],
            ["--lpf", "pins"],
            [["ecppack", "config", "core.bit"]],
            {},
        )
    return _xilinx(part)


def _xilinx(part: Part) -> Placer:
    tool = _xilinx_placer()
    database = _folder("DB_DIR")
    packers = xray_packers(part, str(database), "core")
    _existing("DB_DIR", [database / xray_family(part) / xray_name(part) / "part.yaml"])
    with tools.workspace() as work:
        # Either placer may be installed under either name.
        is_himbaechel = "--device" in tools.run(tool, ["--help"], work, timeout=60)
    if is_himbaechel:
        options = himbaechel_options(part, "pins", "core")
        return Placer(tool, options, [], packers, _DSPS | _LUT_MEMORIES)
    chips = _existing("CHIPDB_DIR", [_folder("CHIPDB_DIR") / name for name in chip_files(part)])
    untimed = _DSPS | _LUT_MEMORIES | {"RAMB": "block RAM"}
    return Placer(tool, openxc7_options(str(chips), "pins", "core"), [], packers, untimed)


def _xilinx_placer() -> str:
    for name in sorted(XILINX_PLACERS, key=lambda name: not os.environ.get(tools.variable(name))):
        try:
            tools.find(name)
        except tools.MissingTool:
            continue
        return name
    raise tools.MissingTool(
        "no Xilinx placer is installed: put openXC7's nextpnr-xilinx or nextpnr-himbaechel on "
        "PATH, or set NEXTPNR_XILINX"
    )


def _folder(variable: str) -> Path:
    return Path(os.environ.get(variable) or FOLDERS[variable]).absolute()


def _existing(variable: str, paths: list[Path]) -> Path:
    for path in paths:
        if path.is_file():
            return path
    raise tools.MissingTool(
        f"{' or '.join(map(str, paths))} is missing: set {variable} to the folder of a database "
        "that has this part"
    )


def xray_name(part: Part) -> str:
    return f"{part.device}{part.package}-{part.speed}"


def xray_family(part: Part) -> str:
    return _XRAY_FAMILIES[part.device[3]]


def chip_files(part: Part) -> tuple[str, str]:
    """What openXC7's makefiles and Amaranth call a chip database."""
    return f"{part.device}{part.package}.bin", f"{part.device}.bin"


def openxc7_options(chips: str, xdc: str, stem: str) -> list[str]:
    return ["--chipdb", chips, "--xdc", xdc, "--fasm", f"{stem}.fasm"]


def himbaechel_options(part: Part, xdc: str, stem: str) -> list[str]:
    files = ["-o", f"xdc={xdc}", "-o", f"fasm={stem}.fasm"]
    return ["--device", xray_name(part), *files, "--router", "router2"]


def xray_packers(part: Part, database: str, stem: str) -> list[list[str]]:
    name, root = xray_name(part), f"{database}/{xray_family(part)}"
    return [
        ["fasm2frames", "--part", name, "--db-root", root, f"{stem}.fasm", f"{stem}.frames"],
        [
            *("xc7frames2bit", "--part_file", f"{root}/{name}/part.yaml", "--part_name", name),
            *("--frm_file", f"{stem}.frames", "--output_file", f"{stem}.bit"),
        ],
    ]
