"""The Xilinx families, from the first Virtex to UltraScale+.

Each class says how a generation differs from the one before. All are synthesized by Yosys and
handed over to ISE or Vivado, and the 7 series can also be placed with open tools.
"""

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar

from wavelut.flow import sites
from wavelut.flow.family import RAM_4K, RAM_18K, Delays, Dsp, Family, Pad, Part
from wavelut.flow.netlist import Module, Primitive
from wavelut.flow.wrapper import SERIAL_PORTS

from . import devices, handover, names, open_flow, placed, shaping, xdc


def _cell_costs(lut_inputs: int) -> dict[str, dict[str, int]]:
    luts = {
        "LUT[1-6]|LUT6_2|INV|SRLC?16E|SRLC32E|CFGLUT5|SLICE_LUTX": 1,
        "RAM32M|RAM64M": 4,
        "RAM32M16|RAM64M8|RAM32X16DR8|RAM64X8SW": 8,
    }
    # A dual-port LUT RAM takes twice the LUTs of a single-port one.
    for depth in 16, 32, 64, 128, 256, 512:
        single = max(depth >> lut_inputs, 1)
        luts |= {f"RAM{depth}X1S": single, f"RAM{depth}X1D": 2 * single}
    return {
        "luts": luts,
        "ffs": {"FD.*|SLICE_FFX": 1},
        "dsps": {"DSP48.*|MULT18X18.*": 1},
        "rams": {"RAMB(?!36).*|URAM.*": 1, "RAMB36.*": 2},
    }


class Virtex(Family):
    dsp = Dsp((18, 18), narrowest=9, signed_only=True)
    ram_shapes = RAM_4K
    multiplexer_luts = 0.35
    cell_costs = _cell_costs(4)
    extra_sites = staticmethod(sites.xilinx)
    cell_models = ("xilinx", "xilinx_dsp", "xilinx_ram")
    register = Primitive("FDRE", {"INIT": "0"}, {"C": "clock", "CE": "1", "R": "0", "D": "d"}, "Q")
    differential_buffer = Primitive("IBUFDS", {}, {"I": "p", "IB": "n"}, "O")
    vendor_tool = "ISE 10.1"
    vendor_script = "ise.sh"
    constraint_suffix = "ucf"

    def parse(self, name: str) -> Part | None:
        candidates = sorted(filter(name.startswith, self.devices), key=len, reverse=True)
        pattern = devices.PATTERNS.get(self.name)
        if pattern and (unlisted := re.match(pattern, name)):
            candidates.append(unlisted[0])
        for device in candidates:
            if match := names.SUFFIX.fullmatch(name, len(device)):
                # Ordering codes put the letter first (L2), and the tools put it last (2L).
                grade = re.sub(r"^(\D)(\d)", r"\2\1", match["early"] or match["late"] or "").upper()
                speed = int(grade.rstrip("GHILV")) if grade else None
                return self.part(name, device, match["package"], speed, grade or None)
        return None

    def recipe(self, part: Part | None, *, multiplies: bool) -> str:
        options = "-flatten -noiopad -noclkbuf -nobram" + " -nodsp" * (not multiplies)
        return f"synth_xilinx -family {self.name} {options}"

    def handover(
        self, module: Module, top: str, part: Part, pins: str | None, clock_mhz: float | None
    ) -> dict[str, str]:
        return handover.files(module, top, part, pins, clock_mhz)


class Virtex2(Virtex):
    ram_shapes = RAM_18K


class Virtex4(Virtex2):
    vendor_tool = "ISE 14.7"


class Virtex5(Virtex4):
    lut_inputs = 6
    multiplexer_luts = 0.55
    packing = sites.Packing(shared_inputs=6)
    cell_costs = _cell_costs(6)
    dsp = Virtex.dsp._replace(factors=(25, 18))


class Virtex6(Virtex5):
    ffs_per_lut = 2


class _VivadoFamily(Virtex6):
    vendor_tool = "Vivado"
    vendor_script = "vivado.tcl"
    constraint_suffix = "xdc"
    clocks = staticmethod(xdc.clocks)

    def pin_constraints(self, pads: Sequence[Pad], clock_mhz: float) -> Iterator[str]:
        for pad in pads:
            for name, value in {"LOC": pad.location, **pad.attributes}.items():
                yield f"set_property {name} {value} [get_ports {{{pad.port}}}]"
        yield handover.xdc_clock(pads[0].port, clock_mhz)


class Series7(_VivadoFamily):
    tools: ClassVar = open_flow.TOOLS
    extra_sites = staticmethod(sites.series7)
    packing = sites.Packing(chain_step=4, shared_inputs=4)
    xor = Primitive("LUT2", {"INIT": "0110"}, {"I0": "a", "I1": "b"}, "O")
    has_open_placer = True
    why_not_placeable = staticmethod(open_flow.why_not_placeable)
    placer = staticmethod(open_flow.placer)
    prepare_for_placer = staticmethod(shaping.for_placer)
    restore_primitives = staticmethod(placed.restore)

    def readable(self, constraints: str, module: Module) -> str:
        return xdc.for_placer(xdc.assignments(constraints, module))

    def spare_pins(self, part: Part, of_core: str | None) -> str:
        lent = {"clk": "input", "in_valid": "input", "out_valid": "output"}
        ports = {name: {"direction": way, "bits": [0]} for name, way in lent.items()}
        pins = xdc.assignments(of_core or "", {"ports": ports})
        return xdc.for_placer(dict(zip(SERIAL_PORTS, pins.values(), strict=True)))

    def handover(
        self, module: Module, top: str, part: Part, pins: str | None, clock_mhz: float | None
    ) -> dict[str, str]:
        files = super().handover(module, top, part, pins, clock_mhz)
        if pins is not None and part.package and part.speed:
            files |= open_flow.files(module, top, part, pins, clock_mhz)
        return files


class UltraScale(_VivadoFamily):
    dsp = Virtex.dsp._replace(factors=(27, 18))


FAMILIES = [
    Virtex("xcv", "Virtex", Delays(2.2, 2.3, 4.0, 0.1, 1.0, 4, 0.35), devices.XCV),
    Virtex("xcve", "Virtex-E", Delays(1.7, 1.8, 3.2, 0.08, 0.8, 4, 0.28), devices.XCVE),
    Virtex2("xc2v", "Virtex-II", Delays(1.2, 1.3, 2.4, 0.06, 0.6, 4, 0.2), devices.XC2V),
    Virtex2("xc2vp", "Virtex-II Pro", Delays(1.0, 1.1, 2.0, 0.05, 0.5, 4, 0.17), devices.XC2VP),
    Virtex4("xc4v", "Virtex-4", Delays(0.8, 0.85, 1.6, 0.045, 0.45, 4, 0.14), devices.XC4V),
    Virtex5("xc5v", "Virtex-5", Delays(0.8, 0.85, 1.4, 0.03, 0.4, 6, 0.1), devices.XC5V),
    Virtex6("xc6v", "Virtex-6", Delays(0.7, 0.7, 1.2, 0.03, 0.35, 6, 0.09), devices.XC6V),
    Series7("xc7", "7 series", Delays(0.6, 0.6, 1.1, 0.03, 0.3, 6, 0.08), devices.XC7),
    UltraScale("xcu", "UltraScale", Delays(0.4, 0.45, 0.8, 0.015, 0.25, 6, 0.06), devices.XCU),
    UltraScale("xcup", "UltraScale+", Delays(0.3, 0.35, 0.65, 0.01, 0.2, 6, 0.05), devices.XCUP),
]
