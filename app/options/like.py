"""The options that an interface.json settles, for `--like`."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

from wavelut.model.errors import WavelutError

# These must be as the interface has them.
SETTLED = ("name", "latency", "fold", "clock_enable", "bus", "flags", "class_output", "positive")
THRESHOLDS = ("threshold", "false_positives")


def read(file: str | PathLike[str]) -> dict[str, Any]:
    """The content of an interface.json, once it is known to describe a core of tables."""
    from wavelut.hw.interface import Interface

    path = Path(file)
    if path.is_dir():
        raise WavelutError(f"--like takes a file, such as {path / 'rtl' / 'interface.json'}")
    interface, stored = Interface.from_file(path), json.loads(path.read_bytes())
    if stored.get("core", "tables") != "tables" or not interface.outputs:
        raise WavelutError(f"--like needs the interface of a core of tables, and {path} is none")
    if stored.get("format", 1) != 1:
        raise WavelutError(f"{path} has format {stored['format']}, and this wavelut reads format 1")
    try:
        settled(stored), inherited(stored)
    except (KeyError, IndexError, TypeError, AttributeError, ValueError):
        raise WavelutError(f"{path} is damaged: it is no interface.json of wavelut") from None
    return stored


def settled(like: dict[str, Any]) -> dict[str, Any]:
    """The value of each of SETTLED. The positive class is free unless a port names it."""
    result = like["outputs"][0]
    is_logit = "positive" in result and "classes" not in result
    return {
        "name": like["top"],
        "latency": like["latency"],
        "fold": like.get("fold"),
        "clock_enable": like.get("clock_enable", False),
        "bus": like["bus"]["protocol"] if "bus" in like else None,
        "flags": tuple(flag["column"] for flag in like.get("flags", ())),
        "class_output": "scores" if "class" in result else "logit" if is_logit else "index",
        **({"positive": result["positive"]} if "positive" in result else {}),
    }


def inherited(like: dict[str, Any]) -> list[dict[str, Any]]:
    """Groups of options that hold again, unless the user gives one of the group."""
    groups = (like, ("clock_mhz",)), (like.get("decision", {}), THRESHOLDS)
    return [
        {name: None if own.get(name) is None else float(own[name]) for name in names}
        for own, names in groups
    ]


def agree(name: str, given: Any, kept: Any) -> bool:
    """Whether two values of one of SETTLED give the same interface."""
    if name == "flags":
        return set(given) == set(kept)
    return (given or 1) == (kept or 1) if name == "fold" else given == kept
