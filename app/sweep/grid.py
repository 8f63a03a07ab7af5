"""The points of a sweep."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import product

from wavelut.flow import parts
from wavelut.model.errors import WavelutError
from wavelut.options import DEFAULT_METHOD
from wavelut.options.quantizing import Rounding
from wavelut.pipeline import methods

from . import AXES, MAX_POINTS

NETWORKS = "network"


@dataclass(frozen=True)
class Recipe:
    """The values that select a training. All points with the same recipe share its network."""

    method: str
    wavelet: str | None
    seed: int

    def __str__(self) -> str:
        return f"{' '.join(filter(None, (self.method, self.wavelet)))}, seed {self.seed}"

    @property
    def file(self) -> str:
        words = (str(own) for own in astuple(self) if own is not None)
        return f"{NETWORKS}-{'-'.join(words)}.json"


@dataclass(frozen=True)
class GridPoint:
    """One core. With neither `bits` nor `max_luts`, it is the one that `wavelut run` delivers."""

    recipe: Recipe
    part: str | None = None
    max_luts: int | None = None
    bits: int | None = None
    rounding: Rounding | None = None

    def __str__(self) -> str:
        budget = self.max_luts and f"within {self.max_luts} LUTs"
        word = self.bits and f"{self.bits} bits, {self.rounding}"
        return ", ".join(filter(None, (str(self.recipe), self.part, budget or word or None)))


def points(**values: Sequence) -> list[GridPoint]:
    """Every combination of the `values`, which are given by the names in AXES.

    A budget chooses its own word lengths, so `max_luts` and `bits` are not combined.
    """
    method, wavelet, seed, part, max_luts, bits, rounding = (values.get(a) or () for a in AXES)
    if rounding and not bits:
        raise WavelutError("--rounding is swept with --bits: give one word length or more")
    kinds = [(name, own) for name in method or [DEFAULT_METHOD] for own in _wavelets(name, wavelet)]
    if wavelet and not any(own for _, own in kinds):
        raise WavelutError(f"method {kinds[0][0]} has no --wavelet")
    sizes: list[tuple] = [(budget, None, None) for budget in sorted(max_luts)]
    sizes += product([None], sorted(set(bits)), dict.fromkeys(rounding or ["nearest"]))
    names = [parts.parse(name).name for name in part]
    given: list[Sequence] = [kinds, seed or [0], names or [None], sizes or [()]]
    axes = [list(dict.fromkeys(axis)) for axis in given]
    if (count := math.prod(map(len, axes))) > MAX_POINTS:
        raise WavelutError(f"these axes make {count:,} points; the limit is {MAX_POINTS:,}")
    return [
        GridPoint(Recipe(*kind, number), name, *size)  # type: ignore[call-arg]
        for kind, number, name, size in product(*axes)
    ]


def _wavelets(method: str, wanted: Sequence[str]) -> list[str | None]:
    default = methods.settings(method).get("wavelet")
    if not (default and wanted):
        return [default]
    return [methods.settings(method, wavelet=name)["wavelet"] for name in wanted]
