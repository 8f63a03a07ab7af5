"""Placing and packing for the 7 series with open tools: nextpnr and Project X-Ray.

There are two placers, openXC7's nextpnr-xilinx and nextpnr-himbaechel, with different options.
"""

import os
from pathlib import Path

from wavelut.flow import tools
from wavelut.flow.family import Part, Placer
from wavelut.flow.pins import names_a_clock
from wavelut.flow.tools import Tool
from wavelut.model.errors import WavelutError

from .handover import shell_start

_PLACERS = {
    "nextpnr-xilinx": Tool("install the openXC7 toolchain"),
    "nextpnr-himbaechel": Tool("build nextpnr with -DARCH=himbaechel -DHIMBAECHEL_UARCH=xilinx"),
}
_XRAY = Tool("install Project X-Ray, which openXC7 includes", version_option=None)
TOOLS = _PLACERS | {"fasm2frames": _XRAY, "xc7frames2bit": _XRAY}
# The variables that name the databases, with their defaults, as in Amaranth's X-Ray flow.
_FOLDERS = {
    "CHIPDB_DIR": "/usr/share/nextpnr/xilinx-chipdb",
    "DB_DIR": "/usr/share/nextpnr/prjxray-db",
}
_XRAY_FAMILIES = {"a": "artix7", "k": "kintex7", "s": "spartan7", "v": "virtex7", "z": "zynq7"}
# The cells whose paths neither placer times, by the start of their type.
_UNTIMED = {"DSP48": "DSPs", "SRL": "shift registers", "RAMD": "LUT RAM", "RAMS": "LUT RAM"}


def why_not_placeable(part: Part, *, pinned: bool) -> str | None:
    try:
        _installed_placer()
        for packer in "fasm2frames", "xc7frames2bit":
            tools.find(packer)
    except WavelutError as missing:
        return str(missing)
    if not (part.package and part.speed):
        return "the placer needs the package and the speed grade, as in xc7vx485tffg1761-2"
    return None if pinned else "the Xilinx placers need --pins or --board"


def placer(part: Part, constraints: str) -> Placer:
    tool = _installed_placer()
    database = _folder("DB_DIR")
    packers = _xray_packers(part, str(database), "core")
    _existing("DB_DIR", [database / _xray_family(part) / _xray_name(part) / "part.yaml"])
    with tools.workspace() as work:
        # Either placer may be installed under either name.
        is_himbaechel = "--device" in tools.run(tool, ["--help"], work, timeout=60)
    if is_himbaechel:
        return Placer(tool, _himbaechel_options(part, "pins", "core"), [], packers, _UNTIMED)
    chips = _existing("CHIPDB_DIR", [_folder("CHIPDB_DIR") / name for name in _chip_files(part)])
    untimed = _UNTIMED | {"RAMB": "block RAM"}
    return Placer(tool, _openxc7_options(str(chips), "pins", "core"), [], packers, untimed)


def script(top: str, part: Part, constraints: str) -> str:
    """A shell script that runs the same steps as `placer`, on a machine that has the tools."""

    def words(command: list[str]) -> str:
        return " ".join(f'"{word}"' if "$" in word else word for word in command)

    def program(name: str) -> str:
        return f"${{{tools.variable(name)}:-{name}}}"

    common = ["$placer", "--json", f"{top}.json", "--write", f"{top}.routed.json"]
    # Without a constraint nextpnr would fail at a clock of its own choice.
    common += [] if names_a_clock(constraints) else ["--timing-allow-fail"]
    first, second = _chip_files(part)
    lines = [
        *shell_start("openXC7, or nextpnr-himbaechel and Project X-Ray"),
        "# nextpnr stops at a missed clock, but leaves paths through DSPs and RAM untimed.",
        *(f': "${{{variable}:={folder}}}"' for variable, folder in _FOLDERS.items()),
        'placer="${NEXTPNR_XILINX:-$(command -v nextpnr-xilinx || echo nextpnr-himbaechel)}"',
        'if "$placer" --help 2>&1 | grep -q -e --device; then',
        "  " + words([*common, *_himbaechel_options(part, f"{top}.xdc", top)]),
        "else",
        f'  chips="$CHIPDB_DIR/{first}"',
        f'  [ -f "$chips" ] || chips="$CHIPDB_DIR/{second}"',
        "  " + words([*common, *_openxc7_options("$chips", f"{top}.xdc", top)]),
        "fi",
        *(words([program(tool), *rest]) for tool, *rest in _xray_packers(part, "$DB_DIR", top)),
    ]
    return "\n".join([*lines, ""])


def _installed_placer() -> str:
    """The name of a placer that is installed. One that a variable names is preferred."""
    for name in sorted(_PLACERS, key=lambda name: not os.environ.get(tools.variable(name))):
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
    return Path(os.environ.get(variable) or _FOLDERS[variable]).absolute()


def _existing(variable: str, paths: list[Path]) -> Path:
    for path in paths:
        if path.is_file():
            return path
    raise tools.MissingTool(
        f"{' or '.join(map(str, paths))} is missing: set {variable} to the folder of a database "
        "that has this part"
    )


def _xray_name(part: Part) -> str:
    return f"{part.device}{part.package}-{part.speed}"


def _xray_family(part: Part) -> str:
    return _XRAY_FAMILIES[part.device[3]]


def _chip_files(part: Part) -> tuple[str, str]:
    """The file names of a chip database, as openXC7's makefiles and as Amaranth give them."""
    return f"{part.device}{part.package}.bin", f"{part.device}.bin"


def _openxc7_options(chips: str, xdc: str, stem: str) -> list[str]:
    return ["--chipdb", chips, "--xdc", xdc, "--fasm", f"{stem}.fasm"]


def _himbaechel_options(part: Part, xdc: str, stem: str) -> list[str]:
    files = ["-o", f"xdc={xdc}", "-o", f"fasm={stem}.fasm"]
    return ["--device", _xray_name(part), *files, "--router", "router2"]


def _xray_packers(part: Part, database: str, stem: str) -> list[list[str]]:
    name, root = _xray_name(part), f"{database}/{_xray_family(part)}"
    return [
        ["fasm2frames", "--part", name, "--db-root", root, f"{stem}.fasm", f"{stem}.frames"],
        [
            *("xc7frames2bit", "--part_file", f"{root}/{name}/part.yaml", "--part_name", name),
            *("--frm_file", f"{stem}.frames", "--output_file", f"{stem}.bit"),
        ],
    ]
