"""The choices that users have. Each step inherits the Options of the one before."""

from dataclasses import dataclass, replace
from typing import Any, Literal

STEPS = ("train", "quantize", "generate", "verify", "build")
STAGES = ("rtl", "synth", "placed")
SIMULATORS = ("verilator", "icarus", "ghdl")

Ports = Literal["binary", "codes"]
ClassOutput = Literal["index", "scores"]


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

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Options":
        return replace(cls(**stored), parts=tuple(stored["parts"]))
