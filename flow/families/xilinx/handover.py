"""What a vendor's placer, or an open one on another machine, needs to finish a Xilinx design."""

from wavelut.flow import pins, placers, tools, wrapper
from wavelut.flow.netlist import Module, Netlist, design_text
from wavelut.flow.parts import Part

from . import pads, shift_registers

PINNED = "_pinned"


def core_files(
    netlist: Netlist, part: Part, constraints: str | None, clock_mhz: float | None
) -> dict[str, bytes]:
    """The files for a core, by name.

    Without `constraints` the EDIF is the bare core, for a design of the user's. With them it is
    the top level NAME_pinned, in which every port has a register and a pad.
    """
    if constraints is None:
        return _files(netlist.module(), netlist.top, part, "", clock_mhz, pinned=False)
    module = wrapper.with_parallel_ports(netlist)
    return _files(module, netlist.top + PINNED, part, constraints, clock_mhz, pinned=True)


def top_files(
    netlist: Netlist, part: Part, constraints: str, clock_mhz: float | None
) -> dict[str, bytes]:
    """The files for a top level whose pins `constraints` places, by name."""
    return _files(netlist.module(), netlist.top, part, constraints, clock_mhz, pinned=True)


def vendor_script(part: Part) -> str:
    """The name of the script that runs the vendor's tools."""
    return "vivado.tcl" if pins.kind(part) == "xdc" else "ise.sh"


def _files(
    module: Module, top: str, part: Part, constraints: str, clock_mhz: float | None, *, pinned: bool
) -> dict[str, bytes]:
    if pinned:
        pads.add_buffers(module)
    kind = pins.kind(part)
    constraints = pins.with_clock(constraints, part, pads.clock_port(module), clock_mhz)
    script = _vivado if kind == "xdc" else _ise
    files = {
        f"{top}.edif": _edif(module, top, for_ise=kind == "ucf"),
        f"{top}.{kind}": constraints or "# No --clock and no --pins were given.\n",
        vendor_script(part): script(top, part, pinned, pins.names_a_clock(constraints)),
    }
    if pinned and part.family == "xc7" and part.package and part.speed:
        shift_registers.unroll(module)
        files[f"{top}.json"] = design_text(module, top)
        files["openxc7.sh"] = _open_flow(top, part, constraints)
    return {name: text.encode() for name, text in files.items()}


def _edif(module: Module, top: str, *, for_ise: bool) -> str:
    script = [
        "read_verilog -lib +/xilinx/cells_sim.v +/xilinx/cells_xtra.v",
        "read_json design.json",
        # ISE knows no IS_..._INVERTED parameters.
        *["extractinv -inv INV O:I"] * for_ise,
        f"hierarchy -purge_lib -top {top}",
        "write_edif -pvector bra design.edif",
    ]
    with tools.workspace() as work:
        (work / "design.json").write_text(design_text(module, top), encoding="utf-8")
        tools.run("yosys", ["-p", "; ".join(script)], work)
        return (work / "design.edif").read_text(encoding="utf-8")


def _vivado(top: str, part: Part, pinned: bool, timed: bool) -> str:
    pattern = f"{part.device}*{part.package or ''}-{part.grade or ''}*"
    lines = [
        "# Run: vivado -mode batch -source vivado.tcl",
        "cd [file dirname [file normalize [info script]]]",
        f"read_edif {top}.edif",
        f"link_design -top {top} -part [lindex [lsort [get_parts {pattern}]] 0]"
        + " -mode out_of_context" * (not pinned),
        f"read_xdc {top}.xdc",
        *("opt_design", "place_design", "route_design"),
        f"report_timing_summary -file {top}.timing.txt",
        f"write_verilog -force -mode funcsim {top}.routed.v",
    ]
    if timed:
        lines += [
            "foreach check {-setup -hold} {",
            "  if {[get_property SLACK [get_timing_paths $check]] < 0} {",
            f'    error "the clock is missed: see {top}.timing.txt"',
            "  }",
            "}",
        ]
    return "\n".join([*lines, *[f"write_bitstream -force {top}.bit"] * pinned, ""])


def _ise(top: str, part: Part, pinned: bool, timed: bool) -> str:
    name = "-".join(filter(None, (part.device, part.package, part.grade)))
    lines = [
        *_shell_start(f"{part.fabric.vendor_tool} on PATH"),
        f'ngdbuild {"" if pinned else "-a "}-p "${{PART:-{name}}}" -uc {top}.ucf {top}.edif',
        f"map -w -o {top}.mapped.ncd {top}.ngd {top}.pcf",
        f"par -w {top}.mapped.ncd {top}.ncd {top}.pcf",
        f"netgen -w -sim -ofmt verilog -tm {top} {top}.ncd {top}.routed.v",
    ]
    if timed:
        missed = f'echo "the clock is missed: see {top}.par" >&2; exit 1'
        lines.append(f'grep -q "All constraints were met" {top}.par || {{ {missed}; }}')
    return "\n".join([*lines, *[f"bitgen -w {top}.ncd {top}.bit"] * pinned, ""])


def _open_flow(top: str, part: Part, constraints: str) -> str:
    def words(command: list[str]) -> str:
        return " ".join(f'"{word}"' if "$" in word else word for word in command)

    def program(name: str) -> str:
        return f"${{{tools.variable(name)}:-{name}}}"

    common = ["$placer", "--json", f"{top}.json", "--write", f"{top}.routed.json"]
    # Without a constraint nextpnr would fail at a clock of its own choice.
    common += [] if pins.names_a_clock(constraints) else ["--timing-allow-fail"]
    first, second = placers.chip_files(part)
    lines = [
        *_shell_start("openXC7, or nextpnr-himbaechel and Project X-Ray"),
        "# nextpnr stops at a missed clock, but leaves paths through DSPs and RAM untimed.",
        *(f': "${{{variable}:={folder}}}"' for variable, folder in placers.FOLDERS.items()),
        'placer="${NEXTPNR_XILINX:-$(command -v nextpnr-xilinx || echo nextpnr-himbaechel)}"',
        'if "$placer" --help 2>&1 | grep -q -e --device; then',
        "  " + words([*common, *placers.himbaechel_options(part, f"{top}.xdc", top)]),
        "else",
        f'  chips="$CHIPDB_DIR/{first}"',
        f'  [ -f "$chips" ] || chips="$CHIPDB_DIR/{second}"',
        "  " + words([*common, *placers.openxc7_options("$chips", f"{top}.xdc", top)]),
        "fi",
        *(
            words([program(tool), *rest])
            for tool, *rest in placers.xray_packers(part, "$DB_DIR", top)
        ),
    ]
    return "\n".join([*lines, ""])


def _shell_start(needs: str) -> list[str]:
    return ["#!/bin/sh", f"# Run with sh. It needs {needs}.", "set -e", 'cd "$(dirname "$0")"']
