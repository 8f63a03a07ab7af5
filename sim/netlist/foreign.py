"""A Verilog netlist from another tool, joined with that tool's cell library into one text."""

import re
from collections.abc import Sequence
from pathlib import Path

from wavelut.flow import tools
from wavelut.flow.wrapper import PINNED, PORT_REGISTERS
from wavelut.model.errors import WavelutError
from wavelut.sim.run.simulators import HdlDesign

MAX_BYTES = 500_000_000
# The instances that vendors' cells reach by name. Xilinx's start-up reset is cut to 1 ns.
_GLOBALS = {
    "glbl": "glbl #(.ROC_WIDTH(1000)) glbl();",
    "GSR_INST": "GSR GSR_INST(1'b1);",
    "PUR_INST": "PUR PUR_INST(1'b1);",
}
# Without the definition, Yosys's iCE40 library is SystemVerilog.
_LANGUAGE = ("-g2005", "-DNO_ICE40_DEFAULT_ASSIGNMENTS")
_DEFAULTS = b"\n`resetall\n`timescale 1ns/1ns\n"


def read(netlist: Path, libraries: Sequence[Path], top: str) -> HdlDesign:
    """The module `top`, or `top`_pinned with its port registers, and every cell that it uses.

    A library is a Verilog file, or a folder with a file CELL.v for each cell.
    """
    text = _text(netlist)
    module = _top_module(text, top, netlist)
    body, rest = text[module.end(1) : module.end()], text[module.end() :]
    with tools.workspace() as work:
        options, files, names = _link(netlist, libraries, work)
        needed: list[str] = []
        while True:
            instances = " ".join(_GLOBALS[name] for name in needed)
            whole = f"`resetall {text[: module.start(1)]}{top}{body}{instances} {rest}"
            (work / "netlist.v").write_text(whole, encoding="utf-8")
            try:
                search = ["-s", top, "-Mmodule=used", "-t", "null"]
                tools.run("iverilog", [*options, *search, *files, "netlist.v"], work)
                break
            except tools.ToolFailure as failure:
                missed = [n for n in _GLOBALS if n not in needed and f"{n}." in failure.output]
                if not missed:
                    raise _refusal(netlist, failure, names) from failure
                needed += missed
        used = dict.fromkeys((work / "used").read_text(encoding="utf-8").splitlines())
        (work / "all.v").write_text("".join(f'`include "{name}"\n\n' for name in used), "utf-8")
        tools.run("iverilog", [*options, "-E", "-o", "whole.v", "all.v"], work)
        source = (work / "whole.v").read_bytes() + _DEFAULTS
    delay = 0 if module[1] == top else PORT_REGISTERS
    return HdlDesign(top, source, is_netlist=True, delay=delay, name=netlist.stem)


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise WavelutError(f"{path} is larger than {MAX_BYTES:,} bytes")
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise WavelutError(f"cannot read {path}: {error.strerror}") from error


def _top_module(text: str, top: str, netlist: Path) -> re.Match[str]:
    """The module's name and its text, up to its `endmodule`."""
    for name in top + PINNED, top:
        pattern = rf"^[^\n/]*?\bmodule\s+\\?({name})[\s(#].*?(?=\bendmodule\b)"
        if found := re.search(pattern, text, re.DOTALL | re.MULTILINE):
            return found
    raise WavelutError(f"{netlist} is not a Verilog netlist with a module {top} or {top}{PINNED}")


def _link(
    netlist: Path, libraries: Sequence[Path], work: Path
) -> tuple[list[str], list[str], dict[str, Path]]:
    """Icarus's options, the library files, and the user's path for each of the plain names."""
    (work / "beside").symlink_to(netlist.absolute().parent)
    options, files, names = [*_LANGUAGE, "-I", "beside"], [], {"netlist.v": netlist}
    for index, library in enumerate(libraries):
        if not library.exists():
            raise WavelutError(f"the library {library} does not exist")
        name, folder = f"library{index}.v", f"folder{index}"
        options += ["-I", folder]
        if library.is_dir():
            (work / folder).symlink_to(library.absolute())
            options += ["-y", folder]
            names[folder] = library
        else:
            (work / folder).symlink_to(library.absolute().parent)
            (work / name).write_text(_text(library), encoding="utf-8")
            files.append(name)
            names[name] = library
    return options, files, names


def _refusal(netlist: Path, failure: tools.ToolFailure, names: dict[str, Path]) -> WavelutError:
    if unknown := sorted(set(re.findall(r"Unknown module type: (\S+)", failure.output))):
        return WavelutError(
            f"there is no simulation model for {', '.join(unknown)} in {netlist}: "
            "name the tool's cell library with --library"
        )
    plain = rf"\b({'|'.join(map(re.escape, names))})\b"
    complaint = re.sub(plain, lambda name: str(names[name[0]]), tools.complaint(failure.output))
    return WavelutError(f"Icarus cannot compile {netlist}{complaint}")
