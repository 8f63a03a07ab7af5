"""Single faults in a core's HDL or in its placed netlist.

They go by the languages' syntax and by what a signal feeds, and not by the generator's names.
"""

import json
import random
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from wavelut.flow.netlist import Netlist
from wavelut.sim.run.simulation import netlist_design
from wavelut.sim.run.simulators import HdlDesign

# What is replaced, and by what. A function makes the replacement of a match at random.
Edit = tuple[str, str | Callable[[re.Match[str], random.Random], str]]


def _flipped(bits: re.Match[str], rng: random.Random) -> str:
    return f"{int(bits[0], 2) ^ 1 << rng.randrange(len(bits[0])):0{len(bits[0])}b}"


def _flipped_decimal(word: re.Match[str], rng: random.Random) -> str:
    return f"{word[1]}'d{int(word[2]) ^ 1 << rng.randrange(int(word[1]))}"


def _swaps(*pairs: str) -> list[Edit]:
    return [(f" {re.escape(old)} ", f" {new} ") for old, new in map(str.split, pairs)]


_ARITHMETIC = _swaps("+ -", "- +", "< <=", "<= <", "> >=", ">= >")
_VERILOG: list[Edit] = [
    (r"(?<='b)[01]+", _flipped),
    (r"(\d+)'d(\d+)", _flipped_decimal),
    ("~", ""),
    (r"\b[A-Za-z]\w*(\[\d+\])?(?= \?)", lambda _, rng: rng.choice(["1'b0", "1'b1"])),
    *_ARITHMETIC,
    *_swaps("& |", "| &", "^ |", "== !=", "!= ==", ">>> >>"),
]
_VHDL: list[Edit] = [
    (r'(?<=")[01]+(?=")', _flipped),
    (r"\bnot ", ""),
    (r"\b\w+(\(\d+\))? = '1'", lambda _, rng: rng.choice(["false", "true"])),
    *_ARITHMETIC[:2],
    *_swaps("and or", "or and", "xor or", "= /="),
]
# A signal, and the text that gives it its value. A table or a memory's content is one statement.
_STATEMENT = re.compile(
    r"(?:assign|initial|always @\(.*?\)|^ +(?=if))\s+(?P<guard>if \([^\n]*?\) )?"
    r"(?P<name>\w+)(?P<index>\[[^=\n]*\])? <?= (?P<value>[^;]*);"
    r"|function \S+ (?P<table>\w+)\([^;]*;\s+\w+ =(?P<words>[^;]*);",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Statement:
    """`text[start:end]` is the value of the signal `name`. A `clocked` one is a register's.

    `word` is the address, if it is what a memory holds at power-up.
    """

    name: str
    start: int
    end: int
    reads: frozenset[str]
    clocked: bool
    is_content: bool
    word: int | None


class Verilog:
    def __init__(self, text: str) -> None:
        self.text, self.statements = text, []
        for found in _STATEMENT.finditer(text):
            is_initial = found[0].startswith("initial")
            # A register's value at power-up does not outlast the reset.
            if is_initial and not found["index"]:
                continue
            span = found.span("words" if found["table"] else "value")
            reads = frozenset(
                re.findall(
                    r"\b[A-Za-z]\w*",
                    found[0][found[0].index("=") :]
                    + (found["guard"] or "")
                    + (found["index"] or ""),
                )
            )
            clocked, is_content = (
                " <= " in found[0][: span[0] - found.start()],
                is_initial or bool(found["table"]),
            )
            name, word = (
                found["name"] or found["table"],
                int(found["index"][1:-1]) if is_initial else None,
            )
            self.statements.append(Statement(name, *span, reads, clocked, is_content, word))

    def feeding(self, signals: Iterable[str]) -> set[str]:
        """These signals, and all that they depend on."""
        found = set(signals)
        while (
            more := {n for each in self.statements if each.name in found for n in each.reads}
            - found
        ):
            found |= more
        return found

    def mutant(self, among: list[Statement], rng: random.Random) -> tuple[str, str]:
        """A description and the text. Each signal is as likely to be hit as any other."""
        while True:
            name = rng.choice(sorted({each.name for each in among}))
            own = rng.choice([each for each in among if each.name == name])
            edits = _VERILOG[1:2] if own.is_content else _VERILOG
            declared = re.search(rf"(?:wire|reg) +(?:\[(\d+):0\] )?{name}\b", self.text)
            if declared and not own.is_content:
                edits = [*edits, (r"(?s)\A.*\Z", _stuck_bit(int(declared[1] or 0) + 1))]
            if made := _edited(self.text, own.start, own.end, edits, rng):
                return f"{name}: {made[0]}", made[1]

    def without_register(self, among: list[Statement], rng: random.Random) -> tuple[str, str]:
        own = rng.choice([each for each in among if each.clocked and each.name not in each.reads])
        head, _, tail = self.text[: own.start].rpartition("@(posedge clk)")
        return f"{own.name} as a wire", f"{head}@*{tail}{self.text[own.start :]}"


def _stuck_bit(width: int) -> Callable[[re.Match[str], random.Random], str]:
    def stick(value: re.Match[str], rng: random.Random) -> str:
        # A signed mask leaves a signed product signed.
        mask = f"{width}'sh{1 << rng.randrange(width):x}"
        return f"({value[0]}) {rng.choice(['|', '& ~'])} {mask}"

    return stick


def _edited(
    text: str, start: int, end: int, edits: list[Edit], rng: random.Random
) -> tuple[str, str] | None:
    """One of the `edits` that apply between `start` and `end`, at one of its places."""
    part = text[start:end]
    if not (options := [(m, new) for old, new in edits if (m := list(re.finditer(old, part)))]):
        return None
    places, new = rng.choice(options)
    old = rng.choice(places)
    new = new if isinstance(new, str) else new(old, rng)
    line = text.count("\n", 0, start + old.start()) + 1
    what = f"line {line}: {old[0].strip()[-30:]} -> {new.strip()[-50:] or 'nothing'}"
    return what, text[: start + old.start()] + new + text[start + old.end() :]


def vhdl_mutant(text: str, rng: random.Random) -> tuple[str, str]:
    """A fault in a constant table, or in a statement."""
    body = text.index("\nbegin\n")
    tables = [found.span(1) for found in re.finditer(r"constant \w+ : \w+ := \(([^;]*);", text)]
    lines = [found.span() for found in re.compile(r"(?m)^ +[^-\n].* <= .*;").finditer(text, body)]
    while not (made := _edited(text, *rng.choice(tables + lines), _VHDL, rng)):
        pass
    return made


def lut_mutant(placed: Netlist, sound: HdlDesign, rng: random.Random) -> tuple[str, HdlDesign]:
    """Flips one ECP5 LUT bit that the connected inputs can address. Any other would be no fault."""
    while True:
        module = placed.module()
        luts = sorted(name for name, cell in module["cells"].items() if _table(cell))
        name, bit = rng.choice(luts), rng.randrange(16)
        cell = module["cells"][name]
        cell["parameters"]["INITVAL"] = f"{int(_table(cell), 2) ^ 1 << bit:016b}"
        netlist = replace(placed, json=json.dumps({"modules": {"top": module}}))
        if (design := netlist_design(netlist, sound.top)) != sound:
            return f"bit {bit} of LUT {name[:40]}", design


def _table(cell: dict) -> str:
    return cell["parameters"].get("INITVAL", "") if cell["type"] == "TRELLIS_COMB" else ""
