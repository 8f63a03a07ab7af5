"""interface.json and registers.json must say what is true of the core."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from fxpmath import Fxp

from wavelut.model.errors import WavelutError
from wavelut.sim.run.failure import CheckFailed

# Every simulation holds the HDL to these keys, so they may follow an edit of it.
_SIMULATED = ("latency", "true_latency", "update_latency", "command_latency", "interval", "port")
# Users rely on the absence of these. Any other key that was added is the user's own note.
_OPTIONAL = (
    *("class", "classes", "positive"),
    *("horizon", "warmup", "flags", "bus", "fold", "clock_enable", "frozen"),
)
_ABSENT = "absent"


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise WavelutError(f"cannot read {path}: {error}") from error


def check_keys(name: str, found: Any, true: Any) -> None:
    """The JSON file `name` must hold the `true` values."""
    for key, given, value in _differences("", found, true):
        raise CheckFailed(f"in {name}, {key} is {given}, and the core has {value}")


def _differences(key: str, found: Any, true: Any) -> Iterator[tuple[str, str, str]]:
    if isinstance(found, dict) and isinstance(true, dict):
        for name in [*true, *(name for name in _OPTIONAL if name in found)]:
            inner = f"{key}.{name}".lstrip(".")
            if name not in found or name not in true:
                given, value = (_shown(side.get(name, _ABSENT)) for side in (found, true))
                yield inner, given, value
            elif name not in _SIMULATED:
                yield from _differences(inner, found[name], true[name])
    elif isinstance(found, list) and isinstance(true, list) and len(found) == len(true):
        for index, pair in enumerate(zip(found, true, strict=True)):
            yield from _differences(f"{key}[{index}]", *pair)
    elif found != true:
        yield key or "the content", _shown(found), _shown(true)


def _shown(value: Any) -> str:
    return value if value is _ABSENT else json.dumps(value, ensure_ascii=False)[:80]


def check_formats(interface: Mapping[str, Any]) -> None:
    """fxpmath, given a port's `fxp`, must read its codes as `scale` and `offset` say."""
    for entry in (*interface["inputs"], *interface["outputs"], *interface.get("flags", ())):
        if "fxp" not in entry:
            continue
        try:
            word = Fxp(None, dtype=entry["fxp"])
            meaning = word.signed, word.n_word, 2.0**-word.n_frac, 0
        except (ValueError, TypeError, AttributeError, OverflowError):
            meaning = None
        if meaning != tuple(entry.get(key) for key in ("signed", "width", "scale", "offset")):
            raise CheckFailed(
                f"in interface.json, the fxp {entry['fxp']!r} of port {entry['port']} "
                "contradicts its width, sign, scale or offset"
            )
