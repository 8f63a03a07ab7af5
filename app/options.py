"""The choices that users have. Each step inherits the Options of the one before."""

import math
from dataclasses import dataclass
from typing import Any, Literal, get_args

from wavelut.model.errors import WavelutError

STEPS = ("train", "quantize", "generate", "verify", "build")
STAGES = ("rtl", "synth", "placed")
SIMULATORS = ("verilator", "icarus", "ghdl")
DEFAULT_METHOD = "gmdh"
IMPORTED, READ_BACK = "import", "readback"

Ports = Literal["binary", "codes"]
ClassOutput = Literal["index", "scores"]
Block = Literal["dsp", "bram"]
Rounding = Literal["nearest", "floor", "ceil", "trunc"]
Kind = Literal["tables", "programmable", "learning"]
Flag = Literal["warmup", "clamped"]
Adapted = Literal["centres", "widths", "alphas", "turning-points"]
Bus = Literal["axis"]
LEAST_BITS, MOST_BITS = 2, 18


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


@dataclass(frozen=True, kw_only=True)
class Options:
    """`max_luts` bounds the finished core in each of `parts`, or on UltraScale+ without any.

    The logic is shaped for the first part's family. `tolerance` is the relative rise of the
    validation error that fixed point may cause. Each of the formats is `[COL=]FORMAT`.
    """

    name: str = "wavelut_core"
    max_luts: int | None = None
    tolerance: float = 0.01
    ports: Ports = "binary"
    class_output: ClassOutput = "index"
    clock_mhz: float | None = None
    parts: tuple[str, ...] = ()
    use: tuple[Block, ...] = ()
    bits: int | None = None
    rounding: Rounding = "nearest"
    input_formats: tuple[str, ...] = ()
    output_formats: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()
    core: Kind = "tables"
    bus: Bus | None = None
    fold: int | None = None
    adapt: tuple[Adapted, ...] = ()
    beta: float | None = None
    update_delay: int | None = None

    def __post_init__(self) -> None:
        valid = {
            "max_luts": self.max_luts is None or self.max_luts >= 1,
            "tolerance": 0 <= self.tolerance <= 1,
            "ports": self.ports in get_args(Ports),
            "class_output": self.class_output in get_args(ClassOutput),
            "clock_mhz": self.clock_mhz is None or 0 < self.clock_mhz < math.inf,
            "parts": not isinstance(self.parts, str),
            "use": set(self.use) <= set(get_args(Block)),
            "bits": self.bits is None or self.bits in range(LEAST_BITS, MOST_BITS + 1),
            "rounding": self.rounding in get_args(Rounding),
            "input_formats": not isinstance(self.input_formats, str),
            "output_formats": not isinstance(self.output_formats, str),
            "flags": set(self.flags) <= set(get_args(Flag)),
            "core": self.core in get_args(Kind),
            "bus": self.bus in (None, *get_args(Bus)),
            "fold": self.fold is None or self.fold >= 1,
            "adapt": set(self.adapt) <= set(get_args(Adapted)),
            "beta": self.beta is None or 0 <= self.beta <= 1,
            "update_delay": self.update_delay is None or self.update_delay >= 0,
        }
        for name, is_valid in valid.items():
            if not is_valid:
                raise WavelutError(f"option {name} cannot be {getattr(self, name)!r}")
        if self.bits and self.max_luts:
            raise WavelutError("--bits leaves nothing for --max-luts to choose: give one of them")
        if self.rounding != "nearest" and not self.bits:
            raise WavelutError("--rounding is for the tables of one word length: give --bits")

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Options":
        """An option that an earlier version did not store has its default."""
        tuples: dict[str, Any] = {
            name: tuple(value) for name, value in stored.items() if isinstance(value, list)
        }
        return cls(**stored | tuples)
