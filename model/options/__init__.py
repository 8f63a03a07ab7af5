"""How an option is declared: once, as a dataclass field with its default, domain and help.

The checks at construction and the flags of the command line are both derived from these fields.
This package must not import numpy, so that `--help` answers at once.
"""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, dataclass_transform

from wavelut.model.errors import WavelutError

from .domains import Domain


class Option(NamedTuple):
    """One declaration.

    The commands that run its step take it. `also` names further commands that do, and `but` names
    those that do not. `cores` lists the kinds of core that have it; empty means all. `flag` is
    needed only where it differs from the field's name, and `step` is filled in from the class.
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

    Construction checks each value, and turns lists into tuples. The class keyword `step` is `read`,
    `train`, `quantize`, `generate`, `verify` or `build`.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    step: ClassVar[str] = "train"

    def __init_subclass__(cls, step: str = "") -> None:
        cls.step = step or cls.step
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
