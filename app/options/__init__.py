"""The user's options. Each is declared once, as a field in the module of its step.

A new field gets its flag, its help and its checks from that declaration: see
`wavelut.model.options`. The options of the training methods are in
`wavelut.model.methods.options`.
"""

from dataclasses import replace
from typing import Any, Self

from wavelut.model.errors import WavelutError
from wavelut.model.methods.options import DEFAULT_METHOD as DEFAULT_METHOD
from wavelut.model.options import flag as flag

from . import like
from .bounding import BoundingOptions
from .checking import SIMULATORS as SIMULATORS
from .generating import GeneratingOptions
from .quantizing import QuantizingOptions

STEPS = ("train", "quantize", "generate", "verify", "build")
# What a run folder records as its method, if wavelut did not train the network.
IMPORTED, READ_BACK = "import", "readback"


class Options(BoundingOptions, QuantizingOptions, GeneratingOptions):
    """The options of quantizing and of generating. A run folder passes them from step to step.

    `max_luts` bounds the finished core on each of `parts`, or on UltraScale+ if there are none.
    The logic is shaped for the first part's family. `tolerance` is the relative increase of the
    validation error that fixed point may cause. Each of the formats is `[COL=]FORMAT`.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, own in self.declared().items():
            if own.cores and self.core not in own.cores and getattr(self, name) != own.default:
                raise WavelutError(
                    f"{own.flag} is for --core {' or '.join(own.cores)}, "
                    f"and this core is of the kind {self.core}"
                )
        if self.is_bounded and (self.max_luts or self.bits):
            raise WavelutError(
                "--max-error and --monotonic decide the size themselves: "
                "leave out --max-luts and --bits"
            )

    def overridden(self, **given: Any) -> Self:
        """These options with the `given` ones in place, and without those that they rule out."""
        core, declared = given.get("core", self.core), self.declared()
        dropped = [name for name, own in declared.items() if own.cores and core not in own.cores]
        # A word length and a budget exclude each other, so the given one replaces the other.
        if "bits" in given:
            dropped += ["max_luts"]
        elif "max_luts" in given:
            dropped += ["bits", "layer_bits", "rounding"]
        if given.keys() & {"max_error", "monotonic"}:
            dropped += ["max_luts", "bits", "layer_bits", "rounding"]
        elif given.keys() & {"max_luts", "bits"}:
            dropped += ["max_error", "monotonic"]
        if given.get("like"):
            dropped += [*like.SETTLED, "input_formats", "output_formats"]
        if given.keys() & {*like.THRESHOLDS, "like"}:
            dropped += like.THRESHOLDS
        return replace(self, **{name: declared[name].default for name in dropped} | given)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """An option that an earlier version did not store has its default."""
        return cls(**stored)
