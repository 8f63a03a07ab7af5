"""The domains of options: numbers in a range, choices, text, and lists of those."""

import math
from collections.abc import Callable
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple, get_args

from wavelut.model.errors import WavelutError


class Domain(NamedTuple):
    """The values that an option can take, and how they are written on the command line.

    `wanted` completes the sentence "It must be ...". `metavar` and `action` are argparse's.
    """

    wanted: str
    valid: Callable[[Any], object] = lambda value: True
    parse: Callable[[str], Any] = str
    metavar: str | None = None
    action: str = "store"

    def read(self, text: str) -> Any:
        """The value that `text` stands for, checked."""
        with suppress(ValueError):
            if self.valid(value := self.parse(text)):
                return value
        raise WavelutError(f"{text!r} is not {self.wanted}")


SWITCH = Domain("true or false", lambda value: value in (True, False), action="store_true")


def text(metavar: str, parse: Callable[[str], Any] = str) -> Domain:
    """Any text that `parse` accepts."""
    return Domain(f"of the form {metavar}", parse=parse, metavar=metavar)


def path(metavar: str = "FILE") -> Domain:
    return text(metavar, Path)


def number(least: float, most: float = math.inf, metavar: str = "X") -> Domain:
    """A finite number. Both bounds are included."""

    def valid(value: Any) -> bool:
        return isinstance(value, Real) and least <= float(value) <= most and value != math.inf

    span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    return Domain(f"a number {span}", valid, float, metavar)


def whole(least: int, most: float = math.inf, metavar: str = "N") -> Domain:
    real = number(least, most)
    wanted = real.wanted.replace("number", "whole number")
    return Domain(wanted, lambda n: isinstance(n, Integral) and real.valid(n), int, metavar)


def one_of(choices: Any) -> Domain:
    """`choices` is a Literal type, or a collection of names."""
    names = get_args(choices) or tuple(choices)
    return Domain(f"one of {', '.join(names)}", names.__contains__, str, "|".join(names))


def several(item: Domain) -> Domain:
    """A tuple of items, written with commas. A repeated flag adds to it."""

    def parse(text: str) -> tuple:
        return tuple(item.read(word.strip()) for word in text.lower().split(","))

    def valid(value: Any) -> bool:
        return isinstance(value, tuple) and all(map(item.valid, value))

    return Domain(f"a list, each {item.wanted}", valid, parse, f"{item.metavar},...", "extend")


def repeated(item: Domain) -> Domain:
    """A tuple of items that may contain commas, so the flag is repeated for each."""
    return several(item)._replace(parse=lambda text: (item.read(text),), metavar=item.metavar)


def or_none(domain: Domain) -> Domain:
    """Also the word `none`, parsed as (), which undoes what an earlier step was given."""
    return domain._replace(
        valid=lambda value: value == () or domain.valid(value),
        parse=lambda text: () if text == "none" else domain.parse(text),
    )
