"""The options for generating the core's HDL."""

import math
from typing import Literal

from wavelut import kinds
from wavelut.model.options import Declared, domains, option
from wavelut.model.options.domains import number, one_of, or_none, repeated, several, text, whole

ClassOutput = Literal["index", "scores"]
Flag = Literal["warmup", "clamped"]
Adapted = Literal["centres", "widths", "alphas", "turning-points"]
TABLES, LEARNING = ("tables",), ("learning",)
_FLAGS, _ADAPTED = (or_none(several(one_of(names))) for names in (Flag, Adapted))
# The command line is stricter than Python, to catch a clock that was given in Hz.
_MHZ = domains.Domain("a positive number", lambda f: 0 < f < math.inf, number(1, 2000).read, "MHZ")


class GeneratingOptions(Declared, step="generate"):
    name: str = option(
        "wavelut_core", text("NAME"), "the module's name (default: from the table)", but=("sweep",)
    )
    parts: tuple[str, ...] = option(
        (),
        repeated(text("PART")),
        "the FPGA, such as xc7vx485t, lfe5u-85f or ice40hx8k; may be repeated",
        flag="--part",
        also=("verify", "build"),
    )
    clock_mhz: float | None = option(
        None, _MHZ, "the clock to pipeline for, which placement must then meet", flag="--clock"
    )
    class_output: ClassOutput = option(
        "index", one_of(ClassOutput), "a classifier gives the best class, or a score per class"
    )
    flags: tuple[Flag, ...] = option(
        (), _FLAGS, "outputs for a history not yet full, or clamping", cores=TABLES, but=("sweep",)
    )
    bus: str | None = option(
        None, or_none(one_of(["axis"])), "add an AXI4-Stream wrapper", cores=TABLES, but=("sweep",)
    )
    core: str = option(
        "tables",
        one_of(kinds.NAMES),
        "fixed tables, wavelets loaded at run time, or a neuron that learns",
        also=("train",),
        but=("sweep",),
    )
    fold: int | None = option(
        None,
        whole(1),
        "clocks per sample (default: the fewest that need at most 28 multipliers)",
        cores=("programmable", "learning"),
    )
    adapt: tuple[Adapted, ...] = option(
        (), _ADAPTED, "what a learning core adapts beside its weights", cores=LEARNING
    )
    beta: float | None = option(
        None, number(0, 1), "forgetting factor (default: training's --forgetting)", cores=LEARNING
    )
    update_delay: int | None = option(
        None,
        whole(0),
        "samples by which an update may lag, for a higher rate (default: the horizon minus 1)",
        cores=LEARNING,
    )
