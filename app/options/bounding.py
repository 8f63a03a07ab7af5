"""The options that a core must meet on every row and every code: docs/curves.md."""

import math

from wavelut.model.options import Declared, option
from wavelut.model.options.domains import SWITCH, Domain, number

from .generating import TABLES

# What a run folder records as its method, if the network is made of splines.
SPLINES = "splines"

_REAL = number(0, math.inf)
_ERROR = Domain("a positive number", lambda e: _REAL.valid(e) and e > 0, float, "E")


class BoundingOptions(Declared, step="quantize"):
    max_error: float | None = option(
        None,
        _ERROR,
        "deliver the smallest core whose error is at most E on every row",
        cores=TABLES,
        also=("train",),
        but=("sweep",),
    )
    monotonic: bool = option(
        False,
        SWITCH,
        "no reversal between neighbouring codes of any input",
        cores=TABLES,
        also=("train",),
        but=("sweep",),
    )

    @property
    def is_bounded(self) -> bool:
        return self.max_error is not None or self.monotonic
