"""Reads the pins and clocks of an XDC file, and writes them in the form that nextpnr can read.

Vivado runs the file as Tcl. The open placers split each line at its spaces, and know no patterns.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from wavelut.flow.netlist import Module
from wavelut.model.errors import WavelutError

Ports = dict[str, dict[str, str]]
_PLAIN = re.compile(r"[\w.+-]+", re.ASCII)
# With these a file could set pins in ways that only Tcl can work out.
_PROGRAMMING = ("for", "foreach", "while", "if", "proc", "source", "eval")
_TOKEN = re.compile(r'\\.|"[^"\n]*"|[][{};#\n]|[^\S\n]+|[^][{};#\s\\"]+|.', re.DOTALL)


class Command(NamedTuple):
    line: int
    words: list[str]

    def refusal(self, why: str) -> WavelutError:
        return WavelutError(f"line {self.line} of the pins file {why}")


def commands(text: str) -> Iterator[Command]:
    """The commands of a Tcl text. A word keeps its braces, brackets or quotes."""
    words, depth, line, first_line, in_comment = [""], 0, 1, 1, False
    for token in _TOKEN.findall(text + "\n"):
        if not any(words):
            first_line = line
        line += token.count("\n")
        if in_comment and token != "\n":
            continue
        if depth == 0 and token in (";", "\n"):
            if any(words):
                yield Command(first_line, list(filter(None, words)))
            words, in_comment = [""], False
        elif depth == 0 and token == "#" and not words[-1]:
            in_comment = True
        elif depth == 0 and (token.isspace() or token == "\\\n"):
            words.append("")
        else:
            depth += (token in ("[", "{")) - (token in ("]", "}"))
            words[-1] += " " if token == "\\\n" else token
    if depth:
        raise Command(first_line, []).refusal("has a bracket or a brace without its partner")


def _items(word: str) -> list[str]:
    """The elements of a list. Braces and quotes only group, and no name has a space."""
    return re.sub(r'[{}"\\]', "", word).split()


def _patterns(target: str, command: Command) -> list[str] | None:
    """The port patterns of a query such as [get_ports {a b*}]. None if it is not for ports."""
    query, *arguments = _items(target[1:-1]) or [""]
    if target[0] == "[" and query in ("all_inputs", "all_outputs"):
        return [query]
    if target[0] == "[" and query != "get_ports":
        return None
    arguments = [word for word in arguments if word != "-quiet"]
    if target[0] != "[" or any(word[0] in "-[" or "$" in word for word in arguments):
        raise command.refusal(f"names ports as {target}: list them in a plain [get_ports {{...}}]")
    return arguments or ["*"]


def _matches(pattern: str, name: str) -> bool:
    wildcards = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    return bool(re.fullmatch(wildcards, name))


def assignments(text: str, module: Module) -> Ports:
    """The properties of each bit of the module's ports. Each has its own LOC and an IOSTANDARD."""
    # The names to which each bit answers. The first is nextpnr's.
    aliases = {}
    for name, port in module["ports"].items():
        for index in range(width := len(port["bits"])):
            own = f"{name}[{index}]"
            aliases[own if width > 1 else name] = own, name, f"all_{port['direction']}s"
    ports: Ports = {name: {} for name in aliases}
    for command in commands(text):
        for pattern, properties in _settings(command):
            for name, names in aliases.items():
                if any(_matches(pattern, alias) for alias in names):
                    ports[name] |= properties
    for key, what in ("LOC", "PACKAGE_PIN"), ("IOSTANDARD", "IOSTANDARD"):
        if bare := [name for name, properties in ports.items() if key not in properties]:
            others = f", nor for {len(bare) - 1} more" * (len(bare) > 1)
            raise WavelutError(f"the pins file gives no {what} for port {bare[0]}{others}")
    owners: dict[str, str] = {}
    for name, properties in ports.items():
        if (owner := owners.setdefault(properties["LOC"], name)) != name:
            raise WavelutError(f"the pins file puts {owner} and {name} on pin {properties['LOC']}")
    return ports


def _settings(command: Command) -> Iterator[tuple[str, dict[str, str]]]:
    """Each port pattern of a `set_property`, with the properties that it gets."""
    verb, *words = (word for word in command.words if word != "-quiet")
    if verb in _PROGRAMMING:
        raise command.refusal(f"uses Tcl's {verb}, which the open placers cannot run")
    if verb != "set_property":
        return
    if len(words) < 3:
        raise command.refusal("needs a property, a value and a port")
    for target in words[2:]:
        for pattern in _patterns(target, command) or ():
            pairs = _items(words[1] if words[0] == "-dict" else f"{words[0]} {words[1]}")
            if len(pairs) % 2 or not all(map(_PLAIN.fullmatch, pairs)):
                raise command.refusal("does not give each property one plain value")
            pairs = ["LOC" if word == "PACKAGE_PIN" else word for word in map(str.upper, pairs)]
            yield pattern, dict(zip(pairs[::2], pairs[1::2], strict=True))


def clocks(constraints: str) -> dict[str, float]:
    """The MHz that the file gives to each port or net. A virtual clock is left out."""
    found: dict[str, float] = {}
    for command in commands(constraints):
        if command.words[0] != "create_clock":
            continue
        words, period = command.words, 0.0
        with suppress(ValueError, IndexError):
            period = float(*_items(words[words.index("-period") + 1]))
        if not period > 0:
            raise command.refusal("has a clock whose -period is not a plain number of ns")
        for before, word in pairwise(words):
            if before not in ("-period", "-name", "-waveform") and word[0] != "-":
                names = _items(word[1:-1])[1:] if word[0] == "[" else _items(word)
                found |= dict.fromkeys(names, round(1000 / period, 3))
    return found


def for_placer(ports: Ports) -> str:
    """One line for each port. The clock goes on the command line, where no placer loses it."""
    return "".join(
        f"set_property -dict {{{' '.join(map(' '.join, properties.items()))}}} "
        f"[get_ports {{{name}}}]\n"
        for name, properties in ports.items()
    )
