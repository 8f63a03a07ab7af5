"""Gowin GW1N and GW2A, placed by nextpnr-himbaechel and packed by Project Apicula."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from importlib import resources
from itertools import islice
from typing import ClassVar

from wavelut.flow import sites, wrapper
from wavelut.flow.family import NEXTPNR_TIMING, Delays, Device, Dsp, Family, Pad, Part, Placer
from wavelut.flow.netlist import Module, Primitive, add_cell, add_pad_buffers, unused_nets
from wavelut.flow.tools import Tool
from wavelut.model.errors import WavelutError

_PLACER = "nextpnr-himbaechel-gowin"
_SMALL, _MEDIUM = Device(1152, 0, 4), Device(4608, 16, 10)
GW1N = {"gw1n-1": _SMALL, "gw1nz-1": _SMALL, "gw1n-4": _MEDIUM, "gw1nsr-4": _MEDIUM}
GW1N |= dict.fromkeys(("gw1n-9", "gw1nr-9"), Device(8640, 20, 26))
GW2A = dict.fromkeys(("gw2a-18", "gw2ar-18"), Device(20_736, 48, 46))
_WITHOUT_LUT_RAM = ("gw1n-1", "gw1n-4", "gw1nsr-4")
# A part number does not tell the die's revision. These are the revisions that the boards carry.
_DIES = {"gw1nsr-4": "GW1NS-4", "gw1n-9": "GW1N-9C", "gw1nr-9": "GW1N-9C"}
_DIES |= dict.fromkeys(GW2A, "GW2A-18C")
# The series, the supply, the size, the package and the speed grade, as in gw1nr-lv9qn88pc6/i5.
_NUMBER = re.compile(r"(gw\w+)-([luz]v)(\d+)([a-z]+\d+[a-z]*?)(c\d)[-/]?(i\d)")
_UNTIMED = {"MULT": "DSPs", r"LUT[1-3] |LUT4 .*_passthrough_lut": "the LUTs that it adds"}
# Pins of the configuration ports, which a design may use only if the tools are told so.
_SHARED_PINS = {
    "mspi": {"MCLK", "MCS_N", "MI", "MO", "FASTRD_N"},
    "sspi": {"SCLK", "SI", "SO", "SSPI_CS_N", "CLKHOLD_N"},
    "ready": {"READY"},
    "done": {"DONE"},
}


def _lone_flip_flops(module: Module) -> list[Module]:
    """A flip-flop reads only the LUT beside it. These are not sure to get their own LUT there."""
    cells = module["cells"].values()
    free = {cell["connections"]["F"][0] for cell in cells if cell["type"].startswith("LUT")}
    for cell in cells:
        if cell["type"].startswith("MUX2"):
            free -= {*cell["connections"]["I0"], *cell["connections"]["I1"]}
    flip_flops = [cell for cell in cells if cell["type"].startswith("DFF")]
    readers = Counter(cell["connections"]["D"][0] for cell in flip_flops)
    hosted = {bit for bit in free if readers[bit] == 1}
    return [cell for cell in flip_flops if cell["connections"]["D"][0] not in hosted]


def _extra_sites(module: Module) -> int:
    """nextpnr starts a carry chain with one more ALU, may end it with another, and pairs them."""
    pins = [(cell["type"], cell["connections"]) for cell in module["cells"].values()]
    if any(kind == "GOWIN_VCC" for kind, _ in pins):
        return 0
    carries = {own["COUT"][0]: own["CIN"][0] for kind, own in pins if kind == "ALU"}
    read = {bit for _, own in pins for pin, bits in own.items() if pin != "COUT" for bit in bits}
    extra = len(_lone_flip_flops(module))
    for bit in carries.keys() - carries.values():
        ends, length = 1 + (bit in read), 0
        while bit in carries:
            bit, length = carries[bit], length + 1
        extra += ends + (ends + length) % 2
    return extra


def _prepare(module: Module) -> None:
    """Add the pads, and leave no cell whose paths nextpnr would pass over without a word.

    It has delays only for the widest LUT and LUT RAM, and none for a LUT that it adds itself.
    """
    add_pad_buffers(module)
    nets = unused_nets(module)
    for cell in _lone_flip_flops(module):
        (source,), fed = cell["connections"]["D"], next(nets)
        add_cell(module, f"feed${fed}", "LUT1", {"INIT": "10"}, {"I0": source}, {"F": fed})
        cell["connections"]["D"] = [fed]
    for cell in module["cells"].values():
        pins = cell["connections"]
        if cell["type"] in ("LUT1", "LUT2", "LUT3"):
            inputs = int(cell["type"][-1])
            table = cell["parameters"]["INIT"].zfill(16)[-(1 << inputs) :]
            cell["type"], cell["parameters"] = "LUT4", {"INIT": table * (16 >> inputs)}
            for index in range(inputs, 4):
                pins[f"I{index}"], cell["port_directions"][f"I{index}"] = ["0"], "input"
        elif cell["type"] in ("RAM16SDP1", "RAM16SDP2"):
            cell["type"], spare = "RAM16SDP4", 4 - len(pins["DI"])
            pins["DI"] += ["0"] * spare
            pins["DO"] += islice(nets, spare)


class Gowin(Family):
    ffs_per_lut = Fraction(3, 4)
    dsp = Dsp((18, 18), narrowest=8)
    multiplexer_luts = 0.35
    packing = sites.Packing(chain_step=2, chain_ends=2, bypass=False)
    cell_costs: ClassVar = {
        "luts": {"LUT[1-4]|ALU": 1, "RAM16SDP[124]": 8},
        "ffs": {"DFF.*": 1},
        "dsps": {"MULT9X9|MULT18X18": 1, "MULT36X36": 4},
        "rams": {"(SP|S?DP)(X9)?B?": 1},
    }
    extra_sites = staticmethod(_extra_sites)
    cell_models = ("gowin",)
    register = Primitive("DFF", {}, {"CLK": "clock", "D": "d"}, "Q")
    xor = Primitive("LUT2", {"INIT": "0110"}, {"I0": "a", "I1": "b"}, "F")
    tools: ClassVar = {
        _PLACER: Tool(package=f"yowasp-{_PLACER}"),
        "gowin_pack": Tool(package="apycula", module="apycula.gowin_pack"),
    }
    has_open_placer = True
    constraint_suffix = "cst"
    bitstream_suffix = "fs"
    prepare_for_placer = staticmethod(_prepare)

    def parse(self, name: str) -> Part | None:
        match = _NUMBER.fullmatch(name)
        if not match or (device := f"{match[1]}-{match[3]}") not in self.devices:
            return super().parse(name)
        grade = f"{match[5]}/{match[6]}".upper()
        # The name is also that of a folder.
        return self.part(name.replace("/", "-"), device, match[4], int(grade[1]), grade)

    def recipe(self, part: Part | None, *, multiplies: bool) -> str:
        options = " -nodsp" * (not multiplies or bool(part and not part.dsps))
        options += " -nolutram" * bool(part and part.device in _WITHOUT_LUT_RAM)
        return f"synth_gowin -family {self.name} -noiopads -nobram{options}"

    def pin_constraints(self, pads: Sequence[Pad], clock_mhz: float) -> Iterator[str]:
        for pad in pads:
            yield f'IO_LOC "{pad.port}" {pad.location};'
            if settings := " ".join(map("=".join, pad.attributes.items())):
                yield f'IO_PORT "{pad.port}" {settings};'

    def why_not_placeable(self, part: Part, *, pinned: bool) -> str | None:
        needed = "the placer needs the whole part number, as in GW1NR-LV9QN88PC6/I5"
        return None if part.grade else needed

    def spare_pins(self, part: Part, of_core: str | None) -> str:
        pinout = _pinout(part)
        plain = [pin for pin, uses in pinout.items() if not uses]
        clocks = [pin for pin, uses in pinout.items() if [use[:5] for use in uses] == ["GCLKT"]]
        chosen = [*clocks[:1], *plain]
        if len(chosen) < len(wrapper.SERIAL_PORTS):
            raise WavelutError(f"{part.name} has too few plain pins to choose from: give --pins")
        pads = [Pad(port, pin, {}) for port, pin in zip(wrapper.SERIAL_PORTS, chosen, strict=False)]
        return "".join(f"{line}\n" for line in self.pin_constraints(pads, 0))

    def placer(self, part: Part, constraints: str) -> Placer:
        pinout, die = _pinout(part), _die(part)
        taken = re.findall(r'^\s*IO_LOC +"[^"]+" +(\w+)', constraints, re.MULTILINE)
        uses = {use for pin in taken for use in pinout.get(pin, ())}
        freed = [f"{port}_as_gpio" for port, own in _SHARED_PINS.items() if own & uses]
        options = ["--device", _number(part), "--vopt", f"family={die}", "--vopt", "cst=pins"]
        options += ["--vopt", "sspi_as_gpio"] * ("sspi_as_gpio" in freed)
        packer = ["gowin_pack", "-d", die, "-o", "core.bit", *(f"--{each}" for each in freed)]
        packers = [[*packer, "placed.json"]]
        return Placer(_PLACER, [*options, *NEXTPNR_TIMING], [], packers, _UNTIMED)


def _die(part: Part) -> str:
    return _DIES.get(part.device, part.device.upper())


def _number(part: Part) -> str:
    """The part number as Gowin prints it."""
    return re.sub(r"-?(I\d)$", r"/\1", part.name.upper())


@cache
def _pinout(part: Part) -> dict[str, list[str]]:
    """The special uses of each pin of the package, from the packer's database."""
    from apycula.chipdb import load_chipdb

    database = load_chipdb(str(resources.files("apycula") / f"{_die(part)}.msgpack.xz"))
    if _number(part) not in database.packages:
        raise WavelutError(f"the open Gowin tools know no part {_number(part)}: check its number")
    package, device, _ = database.packages[_number(part)]
    return {pin: list(uses) for pin, (_, uses) in database.pinout[device][package].items()}


# A register's delay includes the LUT before it.
FAMILIES = [
    Gowin("gw1n", "Gowin GW1N", Delays(2.2, 1.6, 2.6, 0.06, 0.5, 4, 0.25), GW1N),
    Gowin("gw2a", "Gowin GW2A", Delays(1.2, 0.9, 1.5, 0.035, 0.3, 4, 0.14), GW2A),
]
