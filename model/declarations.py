"""How an option is declared: once, as a dataclass field with its default, domain and help.

The checks at construction and the flags of the command line are both derived from these fields.
This module must not import numpy, so that `--help` answers at once.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, dataclass_transform, get_args

from .errors import WavelutError


@dataclass(frozen=True)
class Domain:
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
    return replace(several(item), parse=lambda text: (item.read(text),), metavar=item.metavar)


def or_none(domain: Domain) -> Domain:
    """Also the word `none`, parsed as (), which undoes what an earlier step was given."""
    return replace(
        domain,
        valid=lambda value: value == () or domain.valid(value),
        parse=lambda text: () if text == "none" else domain.parse(text),
    )


class Option(NamedTuple):
    """One declaration.

    The commands of its class's step take it, and so do those in `also`, but not those in `but`.
    `cores` lists the kinds of core that have it; empty means all.
    """

    default: Any
    domain: Domain
    help: str
    flag: str = ""
    cores: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    but: tuple[str, ...] = ()
    step: str = ""


def option(default: Any, domain: Domain, help_: str, **more: Any) -> Any:
    """A dataclass field that holds an Option. The flag defaults to the field's name."""
    return field(default=default, metadata={"option": Option(default, domain, help_, **more)})


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Declared:
    """The base of every class of options, which it makes a frozen, keyword-only dataclass.

    Construction checks each value, and turns lists into tuples. `step` is one of `read`, `train`,
    `quantize`, `generate`, `verify` and `build`, and decides which commands take the options.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    step: ClassVar[str] = "train"

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def declared(cls) -> dict[str, Option]:
        """The options by field name, each with its flag and the step of the class that adds it."""
        found = {}
        for own in fields(cls):
            if declared := own.metadata.get("option"):
                home: Any = next(base for base in cls.__mro__ if own.name in vars(base))
                spelled = declared.flag or flag(own.name)
                found[own.name] = declared._replace(flag=spelled, step=home.step)
        return found

    def __post_init__(self) -> None:
        for name, (default, domain, *_) in self.declared().items():
            if isinstance(value := getattr(self, name), list):
                object.__setattr__(self, name, value := tuple(value))
            if value is not default and not domain.valid(value):
                raise WavelutError(f"option {name} must be {domain.wanted}, not {value!r}")
