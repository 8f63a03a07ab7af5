"""Placing and packing for the 7 series with open tools: nextpnr and Project X-Ray.

There are two placers, openXC7's nextpnr-xilinx and nextpnr-himbaechel, with different options.
"""

import os
import shlex
from pathlib import Path

from wavelut.flow import tools
from wavelut.flow.family import Part, Placer
from wavelut.flow.netlist import Module, design_text
from wavelut.flow.pins import clock_to_meet
from wavelut.flow.tools import Tool
from wavelut.flow.wrapper import CLOCK
from wavelut.model.errors import WavelutError

from . import before_packing, shaping, xdc
from .handover import shell_start

_PLACERS = {
    "nextpnr-xilinx": Tool("install the openXC7 toolchain", version_option=None),
    "nextpnr-himbaechel": Tool("build nextpnr with -DARCH=himbaechel -DHIMBAECHEL_UARCH=xilinx"),
}
_XRAY = Tool("install Project X-Ray, which openXC7 includes", version_option=None)
TOOLS = _PLACERS | {"fasm2frames": _XRAY, "xc7frames2bit": _XRAY}
# Where the databases lie if no variable names them, as in Amaranth's X-Ray flow.
_DATABASE, _CHIPS = "/usr/share/nextpnr/prjxray-db", "/usr/share/nextpnr/xilinx-chipdb"
_DATABASE_VARIABLES = ("DB_DIR", "PRJXRAY_DB_DIR")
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
    tool, database = _installed_placer(), _folder(_DATABASE_VARIABLES, _DATABASE)
    packers = _xray_packers(part, str(database), "core")
    _existing(_DATABASE_VARIABLES, [database / _xray_family(part) / _xray_name(part) / "part.yaml"])
    if _is_himbaechel(tool):
        options, untimed = _himbaechel_options(part, "pins", "core"), _UNTIMED
    else:
        folder = _folder(_chip_variables(part), _CHIPS)
        chips = _existing(_chip_variables(part), [folder / name for name in _chip_files(part)])
        options = _openxc7_options(str(chips), "pins", "core")
        untimed = _UNTIMED | {"RAMB": "block RAM"}
    return Placer(tool, options, [], packers, untimed, _check_fasm)


def _is_himbaechel(tool: str) -> bool:
    """Either placer may be installed under either name."""
    with tools.workspace() as work:
        try:
            return "--device" in tools.run(tool, ["--help"], work, timeout=60)
        except tools.ToolFailure:
            # The newest nextpnr-xilinx is a script with the old options, and has no help.
            return False


def _check_fasm(folder: Path) -> None:
    try:
        fasm = before_packing.checked_fasm((folder / "core.fasm").read_text())
    except before_packing.Unfit as fault:
        raise WavelutError(str(fault)) from None
    (folder / "core.fasm").write_text(fasm)


def files(
    module: Module, top: str, part: Part, pins: str, clock_mhz: float | None
) -> dict[str, str]:
    """openxc7.sh and its inputs. It takes the steps of `placer`, on a machine with the tools."""
    start = shell_start("openXC7, or nextpnr-himbaechel and Project X-Ray")
    try:
        shaping.for_placer(module)
        made = {f"{top}.open.xdc": xdc.for_placer(xdc.assignments(pins, module))}
        steps = _steps(top, part, clock_to_meet(xdc.clocks(pins), CLOCK, clock_mhz))
        made["before_packing.py"] = Path(before_packing.__file__).read_text()
    except WavelutError as error:
        # Vivado may still be able to finish the design.
        made, steps = {}, [f"echo {shlex.quote(str(error))} >&2", "exit 1"]
    script = "\n".join([*start, *steps, ""])
    return made | {f"{top}.json": design_text(module, top), "openxc7.sh": script}


def _steps(top: str, part: Part, clock_mhz: float | None) -> list[str]:
    def words(command: list[str]) -> str:
        return " ".join(f'"{word}"' if "$" in word else word for word in command)

    def first_set(variables: tuple[str, ...], default: str) -> str:
        return "".join(f"${{{name}:-" for name in variables) + default + "}" * len(variables)

    clock, pins = [f"{clock_mhz:g}"] if clock_mhz else [], f"{top}.open.xdc"
    common = ["$placer", "--json", f"{top}.json", "--write", f"{top}.routed.json"]
    common += ["--log", f"{top}.log", "--seed", "${SEED:-1}", "--timing-allow-fail"]
    common += ["--freq", *clock] if clock else []
    first, second = _chip_files(part)
    return [
        "# It stops at a missed clock, but the placers leave paths through DSPs and RAM untimed.",
        f'database="{first_set(_DATABASE_VARIABLES, _DATABASE)}"',
        f'folder="{first_set(_chip_variables(part), _CHIPS)}"',
        'placer="$(command -v nextpnr-xilinx || echo nextpnr-himbaechel)"',
        f'placer="{first_set(tuple(map(tools.variable, _PLACERS)), "$placer")}"',
        'if "$placer" --help 2>&1 | grep -q -e --device; then',
        "  " + words([*common, *_himbaechel_options(part, pins, top)]),
        "else",
        f'  chips="$folder/{first}"',
        f'  [ -f "$chips" ] || chips="$folder/{second}"',
        "  " + words([*common, *_openxc7_options("$chips", pins, top)]),
        "fi",
        words([f"python3 before_packing.py {top}.routed.json {top}.fasm {top}.log", *clock]),
        *(
            words([first_set((tools.variable(tool),), tool), *rest])
            for tool, *rest in _xray_packers(part, "$database", top)
        ),
    ]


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


def _chip_variables(part: Part) -> tuple[str, ...]:
    """Amaranth's variable for the chip databases, and that of openXC7's packages."""
    return "CHIPDB_DIR", f"{_xray_family(part).upper()}_CHIPDB"


def _folder(variables: tuple[str, ...], default: str) -> Path:
    return Path(next(filter(None, map(os.environ.get, variables)), default)).absolute()


def _existing(variables: tuple[str, ...], paths: list[Path]) -> Path:
    for path in paths:
        if path.is_file():
            return path
    raise tools.MissingTool(
        f"{' or '.join(map(str, paths))} is missing: set {' or '.join(variables)} to the folder "
        "of a database that has this part"
    )


def _xray_name(part: Part) -> str:
    return f"{part.device}{part.package}-{part.speed}"


def _xray_family(part: Part) -> str:
    return _XRAY_FAMILIES[part.device[3]]


def _chip_files(part: Part) -> tuple[str, str]:
    """The file names of a chip database, as openXC7's makefiles and as Amaranth give them."""
    return f"{part.device}{part.package}.bin", f"{part.device}.bin"


def _openxc7_options(chips: str, pins: str, stem: str) -> list[str]:
    return ["--chipdb", chips, "--xdc", pins, "--fasm", f"{stem}.fasm"]


def _himbaechel_options(part: Part, pins: str, stem: str) -> list[str]:
    named = ["-o", f"xdc={pins}", "-o", f"fasm={stem}.fasm"]
    return ["--device", _xray_name(part), *named, "--router", "router2"]


def _xray_packers(part: Part, database: str, stem: str) -> list[list[str]]:
    name, root = _xray_name(part), f"{database}/{_xray_family(part)}"
    return [
        ["fasm2frames", "--part", name, "--db-root", root, f"{stem}.fasm", f"{stem}.frames"],
        [
            *("xc7frames2bit", "--part_file", f"{root}/{name}/part.yaml", "--part_name", name),
            *("--frm_file", f"{stem}.frames", "--output_file", f"{stem}.bit"),
        ],
    ]
