"""Single faults in a core's Verilog or in its placed netlist."""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from wavelut.flow.netlist import Netlist
from wavelut.sim.run.simulation import netlist_design
from wavelut.sim.run.simulators import HdlDesign


@dataclass(frozen=True)
class Sound:
    """A core without a fault, with an ECP5 placement."""

    verilog: HdlDesign
    placed: Netlist

    def edited(self, found: re.Match[str], text: str, before: str = "") -> HdlDesign:
        source = (before or found.string[: found.start()]) + text + found.string[found.end() :]
        return replace(self.verilog, source=source.encode())

    def any_of(self, pattern: str, rng: random.Random) -> re.Match[str]:
        return rng.choice(list(re.finditer(pattern, self.verilog.source.decode())))


def table_bit(core: Sound, rng: random.Random) -> tuple[str, HdlDesign]:
    word = core.any_of(r"(\d+)'d(\d+)(;? +// (\d+))", rng)
    bit = rng.randrange(int(word[1]))
    table = re.findall(r"function \S+ (\w+)", word.string[: word.start()])[-1]
    flipped = f"{word[1]}'d{int(word[2]) ^ 1 << bit}{word[3]}"
    return f"bit {bit} of word {word[4]} of {table}", core.edited(word, flipped)


def adder_width(core: Sound, rng: random.Random) -> tuple[str, HdlDesign]:
    adder = core.any_of(r"assign (add_\w+) = (.*);", rng)
    top = re.findall(rf"wire \[(\d+):0\] {adder[1]};", adder.string)[0]
    narrow = f"assign {adder[1]} = ({adder[2]}) & {{{top}{{1'b1}}}};"
    return f"{adder[1]} without bit {top}", core.edited(adder, narrow)


def lost_register(core: Sound, rng: random.Random) -> tuple[str, HdlDesign]:
    flop = core.any_of(r"always @\(posedge clk\) (\w+) <= (.*);", rng)
    before = re.sub(
        rf"reg +(\[\d+:0\] {flop[1]})( = .*)?;", r"wire \1;", flop.string[: flop.start()]
    )
    return f"{flop[1]} as a wire", core.edited(flop, f"assign {flop[1]} = {flop[2]};", before)


def lut_bit(core: Sound, rng: random.Random) -> tuple[str, HdlDesign]:
    """Flips one LUT bit that the connected inputs can address. Any other would be no fault."""
    sound = netlist_design(core.placed, core.verilog.top)
    while True:
        module = core.placed.module()
        luts = sorted(name for name, cell in module["cells"].items() if _table(cell))
        name, bit = rng.choice(luts), rng.randrange(16)
        cell = module["cells"][name]
        cell["parameters"]["INITVAL"] = f"{int(_table(cell), 2) ^ 1 << bit:016b}"
        netlist = replace(core.placed, json=json.dumps({"modules": {"top": module}}))
        if (design := netlist_design(netlist, sound.top)) != sound:
            return f"bit {bit} of LUT {name[:40]}", design


def _table(cell: dict) -> str:
    return cell["parameters"].get("INITVAL", "") if cell["type"] == "TRELLIS_COMB" else ""


KINDS: dict[str, Callable[[Sound, random.Random], tuple[str, HdlDesign]]] = {
    "table bit": table_bit,
    "adder width": adder_width,
    "lost register": lost_register,
    "placed LUT bit": lut_bit,
}
