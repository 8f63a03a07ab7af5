"""An exported core as its interface.json describes it to users."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wavelut.flow.synthesis import check_module_name
from wavelut.model.errors import WavelutError
from wavelut.model.port import Port

MAX_LATENCY = 10_000


@dataclass(frozen=True)
class Interface:
    """`inputs` and `outputs` map each HDL port's name to its number format. Flags come last."""

    top: str
    latency: int
    inputs: dict[str, Port]
    outputs: dict[str, Port]
    horizon: int | None = None
    warmup: int = 0
    bus: dict[str, Any] | None = None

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
        return cls(stored["top"], latency, *ports, *series, stored.get("bus"))

    @classmethod
    def read(cls, rtl: Path) -> "Interface":
        path = rtl / "interface.json"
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
    label = str(entry["class"]) if "class" in entry else None
    return Port(entry["column"], entry["width"], entry["signed"], scale, offset, classes, label)
