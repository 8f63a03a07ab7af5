"""From parsed arguments to Options and a Plan. What makes no sense is refused before any work."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from wavelut.flow import parts
from wavelut.hw.names import check_name, identifier
from wavelut.kinds import reloadable
from wavelut.model.errors import WavelutError
from wavelut.options import STEPS, Options
from wavelut.plan import Plan

from .arguments import NONE, flag_of

# The arguments of `run` that only a late step reads, by that step.
_LATE = {
    "verify": ("stages", "simulators", "vectors", "formal", "allow_skips", "timeout", "workers"),
    "build": ("pins", "board", "program"),
}


def _given(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Those of the named arguments that the user gave. Lists become tuples, without repeats."""
    values = {name: getattr(arguments, name, None) for name in names}
    return {
        name: tuple(dict.fromkeys(value)) if isinstance(value, list) else value
        for name, value in values.items()
        if value is not None and value is not False
    }


def _parts(names: Iterable[str]) -> tuple[parts.Part, ...]:
    return tuple(dict.fromkeys(map(parts.parse, names)))


def wanted_steps(arguments: Namespace) -> tuple[str, ...]:
    wanted = STEPS[: STEPS.index(arguments.until or "build") + 1]
    for step, names in _LATE.items():
        for name in _given(arguments, names) if step not in wanted else ():
            raise WavelutError(
                f"{flag_of(name)} is for {step}, which --until {arguments.until} leaves out"
            )
    return wanted


def new_options(arguments: Namespace) -> Options:
    """The options of a new run, whose core is named after its table."""
    table: Path = arguments.data
    stem = identifier(table.name.partition(".")[0])[:40].lstrip("0123456789_").rstrip("_")
    return options(arguments, Options(name=f"{stem}_core") if stem else Options())


def options(arguments: Namespace, inherited: Options) -> Options:
    """The inherited options, with those that this command was given in their place."""
    given = _given(arguments, (field.name for field in fields(Options)))
    if given.get("bus") == NONE:
        given["bus"] = None
    # A word length and a budget exclude each other, so the one that is given replaces the other.
    if "bits" in given:
        given = {"max_luts": None} | given
    elif "max_luts" in given:
        given = {"bits": None, "rounding": "nearest"} | given
    chosen = replace(reloadable.suited(inherited, given.get("core")), **given)
    reloadable.check_options(chosen)
    check_name(chosen.name)
    return replace(chosen, parts=tuple(part.name for part in _parts(chosen.parts)))


def plan(arguments: Namespace, part_names: Iterable[str], **settled: Any) -> Plan:
    """A checked Plan from the arguments that are named as its fields, and from `settled`."""
    given = _given(arguments, (field.name for field in fields(Plan)))
    settled |= {"parts": _parts(part_names), "named_parts": bool(arguments.parts)}
    made = Plan(**given | settled)
    made.check()
    return made


def check_board(arguments: Namespace) -> None:
    if not arguments.board:
        if arguments.program:
            raise WavelutError("--program loads a board's bitstream: give --board")
        return
    for name in _given(arguments, ("parts", "pins")):
        raise WavelutError(f"--board sets the part and the pins: leave out {flag_of(name)}")
    from wavelut.pipeline import board_builds

    board_builds.check_request(arguments.board, arguments.program)
