"""The options for generating the core's HDL."""

import math
from os import PathLike
from typing import Any, Literal

from wavelut import kinds
from wavelut.model.errors import WavelutError
from wavelut.model.options import Declared, domains, option
from wavelut.model.options.domains import number, one_of, or_none, repeated, several, text, whole

from . import like

ClassOutput = Literal["index", "scores", "logit"]
Flag = Literal["warmup", "clamped"]
Adapted = Literal["centres", "widths", "alphas", "turning-points"]
TABLES, LEARNING = ("tables",), ("learning",)
_FLAGS, _ADAPTED = (or_none(several(one_of(names))) for names in (Flag, Adapted))
# The command line is stricter than Python, to catch a clock that was given in Hz.
_MHZ = domains.Domain("a positive number", lambda f: 0 < f < math.inf, number(1, 2000).read, "MHZ")
_SHARE = domains.Domain("a number between 0 and 1", lambda share: 0 < share < 1, float, "P")
_LIKE = domains.path()._replace(valid=lambda value: isinstance(value, str | PathLike | dict))
MAX_TABLE_FOLD = 256
_CYCLES = whole(1, 2000)
_LATENCY = domains.Domain(
    f"{_CYCLES.wanted}, or least",
    lambda value: value == "least" or _CYCLES.valid(value),
    lambda written: written if written == "least" else int(written),
    "N|least",
)
# These options can change which core is chosen, so they are taken from the first step on.
_EARLY: dict[str, Any] = {
    "cores": TABLES,
    "also": ("train", "import", "quantize"),
    "but": ("sweep",),
}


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
        "index", one_of(ClassOutput), "the best class, a score per class, or one class's log-odds"
    )
    positive: str | None = option(
        None, text("LABEL"), "which of two classes is detected (default: the rarer)", **_EARLY
    )
    threshold: float | None = option(
        None, or_none(_SHARE), "one bit: the positive class has at least this probability", **_EARLY
    )
    false_positives: float | None = option(
        None,
        or_none(_SHARE._replace(metavar="RATE")),
        "one bit, which takes this share of the negative validation rows for positive",
        **_EARLY,
    )
    like: Any = option(
        None, or_none(_LIKE), "keep the name, ports and latency of this interface.json", **_EARLY
    )
    latency: int | Literal["least"] | None = option(
        None, or_none(_LATENCY), "exactly N cycles from a sample to its result", **_EARLY
    )
    input_ranges: tuple[str, ...] = option(
        (),
        repeated(text("COL=LOW:HIGH")),
        "where the result must hold (default: in the data's range); may be repeated",
        flag="--input-range",
        **_EARLY,
    )
    clock_enable: bool = option(
        False, domains.SWITCH, "add a port ce that holds the core", cores=TABLES, but=("sweep",)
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
        "clocks per sample (default: 1 for tables, else the fewest for at most 28 multipliers)",
        but=("sweep",),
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

    def __post_init__(self) -> None:
        if isinstance(self.like, str | PathLike):
            self._take_over(like.read(self.like))
        super().__post_init__()
        for name, kept in like.settled(self.like).items() if self.like else ():
            own, flag = getattr(self, name), self.declared()[name].flag
            if not like.agree(name, own, kept):
                raise WavelutError(f"{flag} contradicts --like, whose interface has {kept!r}")
        self._check_decision()
        if self.clock_enable and self.bus:
            raise WavelutError("--clock-enable is for a bare core: the bus stalls by its handshake")
        if self.core in TABLES and (self.fold or 1) > MAX_TABLE_FOLD:
            raise WavelutError(f"--fold is at most {MAX_TABLE_FOLD} for a core of tables")

    def _take_over(self, interface: dict[str, Any]) -> None:
        """Keep the file's content, since the next run may overwrite the file."""
        values, declared = {"like": interface}, self.declared()
        settled = [{name: value} for name, value in like.settled(interface).items()]
        for group in settled + like.inherited(interface):
            if all(getattr(self, name) == declared[name].default for name in group):
                values |= group
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def _check_decision(self) -> None:
        one_bit = self.threshold or self.false_positives
        if self.threshold and self.false_positives:
            raise WavelutError("--threshold and --false-positives both set the threshold: give one")
        if one_bit and self.class_output != "index":
            raise WavelutError(f"a threshold gives one bit, not --class-output {self.class_output}")
        if self.class_output == "logit" and self.core not in TABLES:
            raise WavelutError("--class-output logit is for --core tables")
        if self.like and self.detects != ("positive" in self.like["outputs"][0]):
            kept = "has no threshold" if one_bit else "needs --threshold or --false-positives"
            raise WavelutError(f"the interface of --like {kept}")

    @property
    def detects(self) -> bool:
        """Whether the output is that of a positive class: its log-odds, or one bit."""
        return bool(self.class_output == "logit" or self.threshold or self.false_positives)

    @property
    def threshold_rule(self) -> dict[str, float]:
        """The option that sets a threshold, if any."""
        return {name: own for name in like.THRESHOLDS if (own := getattr(self, name))}

    @property
    def exact_latency(self) -> int | None:
        return None if self.latency == "least" else self.latency

    @property
    def is_folded(self) -> bool:
        return (self.fold or 1) > 1
