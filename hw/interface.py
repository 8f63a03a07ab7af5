"""An exported core as its interface.json describes it to users."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wavelut.flow.synthesis import check_module_name
from wavelut.model.errors import WavelutError
from wavelut.model.port import Port

MAX_LATENCY = 10_000
_FORMAT = ("column", "width", "signed", "scale", "offset", "classes", "class", "positive")
_TITLES = {
    "core": "kind of core",
    "top": "name",
    "latency": "latency",
    "fold": "clocks per sample",
    "clock_enable": "clock enable",
    "horizon": "horizon",
    "warmup": "warm-up",
}


@dataclass(frozen=True)
class Interface:
    """`inputs` and `outputs` map each HDL port's name to its number format. Flags come last.

    A core with a `clock_enable` has the input `ce`. With a `fold` above 1 it has the output
    `in_ready`, which is high on the first clock after a reset and on every `fold`-th from then on.
    """

    top: str
    latency: int
    inputs: dict[str, Port]
    outputs: dict[str, Port]
    horizon: int | None = None
    warmup: int = 0
    bus: dict[str, Any] | None = None
    clock_enable: bool = False
    fold: int = 1

    @property
    def ports(self) -> dict[str, Port]:
        return self.inputs | self.outputs

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Interface":
        check_module_name(stored["top"])
        latency = stored["latency"]
        if not isinstance(latency, int) or not 0 <= latency <= MAX_LATENCY:
            raise ValueError(f"the latency is not a whole number from 0 to {MAX_LATENCY}")
        ports = _ports(stored["inputs"]), _ports(stored["outputs"] + stored.get("flags", []))
        series = stored.get("horizon"), stored.get("warmup", 0)
        enable, fold = bool(stored.get("clock_enable")), stored.get("fold", 1)
        if not isinstance(fold, int) or not 1 <= fold <= MAX_LATENCY:
            raise ValueError(f"the fold is not a whole number from 1 to {MAX_LATENCY}")
        return cls(stored["top"], latency, *ports, *series, stored.get("bus"), enable, fold)

    @classmethod
    def read(cls, rtl: Path) -> "Interface":
        return cls.from_file(rtl / "interface.json")

    @classmethod
    def from_file(cls, path: Path) -> "Interface":
        try:
            return cls.from_json(json.loads(path.read_bytes()))
        except OSError as error:
            raise WavelutError(f"cannot read {path}: {error.strerror}") from error
        except KeyError as error:
            raise WavelutError(f"{path} is damaged: it lacks the key {error}") from error
        except (ValueError, TypeError, WavelutError) as error:
            raise WavelutError(f"{path} is damaged: {error}") from error


def _ports(entries: list[dict[str, Any]]) -> dict[str, Port]:
    return {str(entry["port"]): _port(entry) for entry in entries}


def _port(entry: dict[str, Any]) -> Port:
    classes = tuple(map(str, entry["classes"])) if "classes" in entry else ()
    # A class index needs no scale.
    entry = {"scale": 1, "offset": 0, **entry} if classes else entry
    scale, offset = float(entry["scale"]), float(entry["offset"])
    if not (scale and math.isfinite(scale) and math.isfinite(offset)):
        raise ValueError(f"port {entry['port']} has no usable scale and offset")
    texts = (str(entry[key]) if key in entry else None for key in ("class", "positive", "unit"))
    for key, kind in ("column", str), ("width", int), ("signed", bool):
        if not isinstance(entry[key], kind):
            raise ValueError(f"port {entry['port']} cannot have the {key} {entry[key]!r}")
    port = Port(entry["column"], entry["width"], entry["signed"], scale, offset, classes)
    label, positive, unit = texts
    low, high = map(float, entry.get("range", (0, 0)))
    span = (low, high) if "range" in entry else None
    return replace(port, label=label, positive=positive, unit=unit, span=span)


def differences(earlier: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """What a design that was built around the `earlier` interface.json would notice, in words."""
    found = [
        f"{title}: {_shown(earlier.get(key))} -> {_shown(now.get(key))}"
        for key, title in _TITLES.items()
        if earlier.get(key) != now.get(key)
    ]
    old, new = (
        {
            own["port"]: own
            for side in ("inputs", "outputs", "flags")
            for own in stored.get(side, ())
        }
        for stored in (earlier, now)
    )
    found += [f"port {name} is gone" for name in old if name not in new]
    found += [f"port {name} is new" for name in new if name not in old]
    for name in (shared := [name for name in old if name in new]):
        changes = [
            f"{key} {_shown(old[name].get(key))} -> {_shown(new[name].get(key))}"
            for key in _FORMAT
            if old[name].get(key) != new[name].get(key)
        ]
        found += [f"port {name}: {', '.join(changes)}"] if changes else []
    if shared != [name for name in new if name in old]:
        found.append("the ports are in another order")
    buses = [stored.get("bus", {}) for stored in (earlier, now)]
    if bool(buses[0]) != bool(buses[1]):
        return [*found, "the bus is new" if buses[1] else "the bus is gone"]
    moved = [side for side in ("s_axis", "m_axis") if buses[0].get(side) != buses[1].get(side)]
    return found + [f"the fields of {side}_tdata have moved" for side in moved]


def _shown(value: Any) -> str:
    return "none" if value is None else json.dumps(value)
