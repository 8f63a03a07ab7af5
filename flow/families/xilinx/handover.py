"""The files with which ISE or Vivado finishes a design: EDIF, constraints and a script."""

from wavelut.flow import tools
from wavelut.flow.family import Part
from wavelut.flow.netlist import Module, design_text
from wavelut.flow.pins import names_a_clock

from . import pads


def files(
    module: Module, top: str, part: Part, pins: str | None, clock_mhz: float | None
) -> dict[str, str]:
    """See `Family.handover`. A top level gets its I/O buffers here, in place."""
    if pinned := pins is not None:
        pads.add_buffers(module)
    suffix, constraints = part.fabric.constraint_suffix, pins or ""
    clock, script = (xdc_clock, _vivado) if suffix == "xdc" else (_ucf_clock, _ise)
    if clock_mhz and not names_a_clock(constraints) and (port := pads.clock_port(module)):
        constraints += clock(port, clock_mhz) + "\n"
    return {
        f"{top}.edif": _edif(module, top, for_ise=suffix == "ucf"),
        f"{top}.{suffix}": constraints or "# No --clock and no --pins were given.\n",
        str(part.fabric.vendor_script): script(top, part, pinned, names_a_clock(constraints)),
    }


def xdc_clock(port: str, clock_mhz: float) -> str:
    return f"create_clock -period {1000 / clock_mhz:.3f} [get_ports {{{port}}}]"


def _ucf_clock(port: str, clock_mhz: float) -> str:
    period = f'TIMESPEC "TS_clock" = PERIOD "clock" {1000 / clock_mhz:.3f} ns HIGH 50%;'
    return f'NET "{port}" TNM_NET = "clock";\n{period}'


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
