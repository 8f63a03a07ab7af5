"""The choices that users have. Each step inherits the Options of the one before."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from wavelut.model.errors import WavelutError

STEPS = ("train", "quantize", "generate", "verify", "build")
STAGES = ("rtl", "synth", "placed")
SIMULATORS = ("verilator", "icarus", "ghdl")
DEFAULT_METHOD = "gmdh"
IMPORTED = "import"

Ports = Literal["binary", "codes"]
ClassOutput = Literal["index", "scores"]


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


@dataclass(frozen=True, kw_only=True)
class Options:
    """`max_luts` bounds the finished core in each of `parts`, or on UltraScale+ without any.

    The logic is shaped for the first part's family. `tolerance` is the relative rise of the
    validation error that fixed point may cause.
    """

    name: str = "wavelut_core"
    max_luts: int | None = None
    tolerance: float = 0.01
    ports: Ports = "binary"
    class_output: ClassOutput = "index"
    clock_mhz: float | None = None
    parts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        valid = {
            "max_luts": self.max_luts is None or self.max_luts >= 1,
            "tolerance": 0 <= self.tolerance <= 1,
            "ports": self.ports in get_args(Ports),
            "class_output": self.class_output in get_args(ClassOutput),
            "clock_mhz": self.clock_mhz is None or 0 < self.clock_mhz < math.inf,
            "parts": not isinstance(self.parts, str),
        }
        for name, is_valid in valid.items():
            if not is_valid:
                raise WavelutError(f"option {name} cannot be {getattr(self, name)!r}")

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Options":
        return replace(cls(**stored), parts=tuple(stored["parts"]))
