"""The files with which ISE or Vivado finishes a design: EDIF, constraints and a script."""

from wavelut.flow import tools
from wavelut.flow.family import Part
from wavelut.flow.netlist import Module, design_text
from wavelut.flow.pins import clock_to_meet, names_a_clock
from wavelut.model.errors import WavelutError

from . import names, pads, xdc


def files(
    module: Module, top: str, part: Part, pins: str | None, clock_mhz: float | None
) -> dict[str, str]:
    """See `Family.handover`. A top level gets its I/O buffers here, in place."""
    if pinned := pins is not None:
        pads.add_buffers(module)
    suffix, constraints = part.fabric.constraint_suffix, pins or ""
    clock, script = (_xdc_addition, _vivado) if suffix == "xdc" else (_ucf_addition, _ise)
    if port := pads.clock_port(module):
        constraints += clock(constraints, port, clock_mhz)
    return {
        f"{top}.edif": _edif(module, top, for_ise=suffix == "ucf"),
        f"{top}.{suffix}": constraints or "# No --clock and no --pins were given.\n",
        str(part.fabric.vendor_script): script(top, part, pinned, names_a_clock(constraints)),
    }


def xdc_clock(port: str, clock_mhz: float) -> str:
    return f"create_clock -period {1000 / clock_mhz:.3f} [get_ports {{{port}}}]"


def _xdc_addition(constraints: str, port: str, clock_mhz: float | None) -> str:
    """A clock for the port, unless it has a fast enough one. In Vivado the last one counts."""
    try:
        given = xdc.clocks(constraints)
    except WavelutError:  # only Vivado can work the file's period out
        return ""
    wanted = clock_to_meet(given, port, clock_mhz)
    line = f"{xdc_clock(port, wanted)}\n" if wanted and wanted != given.get(port) else ""
    return "" if line in constraints else line


def _ucf_addition(constraints: str, port: str, clock_mhz: float | None) -> str:
    if not clock_mhz or names_a_clock(constraints):
        return ""
    period = f'TIMESPEC "TS_clock" = PERIOD "clock" {1000 / clock_mhz:.3f} ns HIGH 50%;'
    return f'NET "{port}" TNM_NET = "clock";\n{period}\n'


def _edif(module: Module, top: str, *, for_ise: bool) -> str:
    script = [
        "read_verilog -lib +/xilinx/cells_sim.v +/xilinx/cells_xtra.v",
        "read_json design.json",
        # ISE knows no IS_..._INVERTED parameters.
        *["extractinv -inv INV O:I"] * for_ise,
        f"hierarchy -purge_lib -top {top}",
        "write_edif -pvector bra design.edif",
    ]
    return tools.yosys(script, {"design.json": design_text(module, top)}, "design.edif")[0]


def _vivado(top: str, part: Part, pinned: bool, timed: bool) -> str:
    lines = [
        "# Run: vivado -mode batch -source vivado.tcl",
        "cd [file dirname [file normalize [info script]]]",
        *_vivado_part(part, pinned),
        f"read_edif {top}.edif",
        f"link_design -top {top} -part $part" + " -mode out_of_context" * (not pinned),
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


def _vivado_part(part: Part, pinned: bool) -> list[str]:
    """Lines that set `part`. Of the names that fit the user's, the first has the slowest grade."""
    known = f"[lsort [get_parts -quiet {part.device}*]]"
    lines = [
        f"set part [lsearch -inline -regexp {known} {{{names.vivado_pattern(part)}}}]",
        "if {[info exists env(PART)]} {set part $env(PART)}",
        f'if {{$part eq ""}} {{error "Vivado has no {part.name}: set PART to one of {known}"}}',
    ]
    if pinned and not part.package:
        lines[0] = 'set part ""'
        lines[2] = f'if {{$part eq ""}} {{error "pins need a package: set PART to one of {known}"}}'
    return [*lines, 'puts "Placing for $part"']


def _ise(top: str, part: Part, pinned: bool, timed: bool) -> str:
    name = "-".join(filter(None, (part.device, part.package, part.grade)))
    lines = [
        *shell_start(f"{part.fabric.vendor_tool} on PATH"),
        f'ngdbuild {"" if pinned else "-a "}-p "${{PART:-{name}}}" -uc {top}.ucf {top}.edif',
        f"map -w -o {top}.mapped.ncd {top}.ngd {top}.pcf",
        f"par -w {top}.mapped.ncd {top}.ncd {top}.pcf",
        f"netgen -w -sim -ofmt verilog -tm {top} {top}.ncd {top}.routed.v",
    ]
    if timed:
        missed = f'echo "the clock is missed: see {top}.par" >&2; exit 1'
        lines.append(f'grep -q "All constraints were met" {top}.par || {{ {missed}; }}')
    return "\n".join([*lines, *[f"bitgen -w {top}.ncd {top}.bit"] * pinned, ""])


def shell_start(needs: str) -> list[str]:
    return ["#!/bin/sh", f"# Run with sh. It needs {needs}.", "set -e", 'cd "$(dirname "$0")"']
