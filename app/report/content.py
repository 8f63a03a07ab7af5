"""The report as types. A field's name is its key in report.json: see docs/run-folder.md.

A report gains fields with each step: Report after training, QuantizedReport after `quantize` and
CoreReport after `generate`. A field is filled from the key of its name in that step's record.
"""

from typing import Literal

from msgspec import Struct

from wavelut.flow.netlist import Cost
from wavelut.model.curves.errors import LargestError
from wavelut.model.dataset import Series
from wavelut.model.quantize.precision import Precision
from wavelut.model.scores import Scores
from wavelut.options import Options
from wavelut.records import Json
from wavelut.results import Stage

from .figures import Figures


class DataSummary(Struct):
    """The training table. `notes` say what was left out when it was read."""

    rows: int
    inputs: list[str]
    targets: list[str]
    classes: list[str]
    series: Series | None
    notes: list[str]
    categories: dict[str, list[str]] = {}


class ScoredRows(Struct):
    """The rows on which every model is scored, and the number of folds that training used."""

    on: Literal["test", "validation", "training", "given"]
    rows: int
    folds: int


class FrontPoint(Struct):
    """The size and the validation error of one float network."""

    estimated_luts: int
    validation_loss: float
    validation_accuracy: float | None
    inputs: list[str]
    neurons: int
    synapses: int
    depth: int


class ScoredPoint(FrontPoint):
    scores: Scores


class DetectionRates(Struct):
    """The area under the ROC curve, and the `true` and `false` positives in percent."""

    auc: float
    true: float
    false: float


class Detection(Struct):
    """`rates` are by "float" and "fixed". `threshold` is a probability of the `positive` class."""

    positive: str
    threshold: float | None
    rates: dict[str, DetectionRates]


class PartUse(Struct):
    """The bare core on one part. `use` has the amount used and the capacity of each resource."""

    cost: Cost
    use: dict[str, list[int]]
    placement: Json | None
    handover: list[str]


class BoardUse(Struct):
    """A board's top level. It has no `fmax_mhz` unless timing is established."""

    part: str
    clock_mhz: float | None
    cost: Cost
    fmax_mhz: float | None
    bitstream: str | None
    stages: list[Stage]


class ReloadableSummary(Struct, omit_defaults=True):
    """A programmable or learning core. The fields from `learns` on are a learning core's."""

    kind: str
    wavelet: str
    wavelets: int
    registers: int
    fold: int
    multipliers: int
    interval: int | float | None
    learns: list[str] | None = None
    beta: float | None = None
    update_delay: int | None = None
    turning: bool | None = None


class Report(Struct, kw_only=True, omit_defaults=True):
    """What is known after training. `figures` are added when the page is drawn."""

    made_from: str
    method: str
    settings: Json | None
    seed: int | None
    data: DataSummary
    scored: ScoredRows
    baseline: Scores
    persistence: Scores | None
    best: ScoredPoint
    front: list[FrontPoint]
    options: Options
    stages: list[Stage]
    largest_errors: dict[str, list[LargestError]] = {}
    figures: Figures | None = None

    @property
    def networks(self) -> dict[str, ScoredPoint]:
        """The float networks that have scores, by name. The page draws the last one."""
        delivered = {"delivered float": self.delivered} if isinstance(self, QuantizedReport) else {}
        return {"best float": self.best} | delivered


class QuantizedReport(Report, kw_only=True):
    """`rise` is the relative increase of the validation error that fixed point causes."""

    delivered: ScoredPoint
    fixed: Scores
    clamped_rows: int
    free_run: dict[str, Scores] | None
    rise: float
    measured_luts: int | None
    imitation: str | None = None
    budget: int | None = None
    floored: bool = False
    precision: Precision | None = None
    inputs_read: list[str] | None = None
    reloadable: ReloadableSummary | None = None
    detection: Detection | None = None


class CoreReport(QuantizedReport, kw_only=True):
    """`bus` is that of interface.json, with its `parts` and `stages`."""

    latency: int
    edited: list[str]
    parts: dict[str, PartUse]
    coverage: dict[str, int] = {}
    interface: Json = {}
    interface_changes: list[str] = []
    bus: Json = {}
    boards: dict[str, BoardUse] = {}

    @property
    def clocks(self) -> dict[str, float]:
        """The bare core's routed Fmax in MHz, on each part where its timing is established."""
        return {name: mhz for name, own in self.parts.items() if (mhz := fmax(own.placement))}


def fmax(placement: Json | None) -> float | None:
    """The routed Fmax in MHz, unless the placer had no delays for some of the cells."""
    return placement["fmax_mhz"] if placement and not placement.get("untimed") else None
